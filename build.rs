//! Checks every file under `rules/`, even one that no pass includes, and lists them for the command line to embed.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs, io};

use rules_dsl::{Checked, Disk};

fn main() -> io::Result<ExitCode> {
    println!("cargo::rerun-if-changed=rules");
    let standard = check(Path::new("rules/standard.rules"), None)?;
    // A file's errors come again with each file that includes it.
    let mut errors: BTreeSet<String> = rendered_errors(&standard).collect();
    let is_standard = |path: &PathBuf| standard.set.sources.files().any(|file| file.path == *path);
    let mut paths = rule_files(Path::new("rules"))?;
    paths.retain(|path| !is_standard(path));
    paths.sort();
    for path in &paths {
        errors.extend(rendered_errors(&check(path, Some(&standard))?));
    }
    write_list(&paths)?;
    errors.iter().for_each(|error| eprintln!("{error}\n"));
    Ok(if errors.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn write_list(paths: &[PathBuf]) -> io::Result<()> {
    let entry =
        |path: &PathBuf| format!(r#"({path:?}, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/", {path:?}))),"#);
    let folder = env::var_os("OUT_DIR").ok_or_else(|| io::Error::other("Cargo sets `OUT_DIR`"))?;
    fs::write(Path::new(&folder).join("rule_files.rs"), format!("&[{}]", paths.iter().map(entry).collect::<String>()))
}

fn check(path: &Path, prelude: Option<&Checked>) -> io::Result<Checked> {
    rules_dsl::check(&Disk::default(), path, prelude.map(|prelude| &prelude.set))
        .map_err(|error| io::Error::other(format!("cannot read `{}`: {error}", path.display())))
}

fn rendered_errors(checked: &Checked) -> impl Iterator<Item = String> {
    checked.errors().map(|error| error.render(&checked.set.sources, false))
}

fn rule_files(directory: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(directory)? {
        let (path, is_directory) = entry.and_then(|entry| Ok((entry.path(), entry.file_type()?.is_dir())))?;
        if is_directory {
            files.extend(rule_files(&path)?);
        } else if path.extension().is_some_and(|extension| extension == "rules") && path.is_file() {
            files.push(path);
        }
    }
    Ok(files)
}
