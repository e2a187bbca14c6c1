//! Checks every file under `rules/`, even one that no pass includes.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use nir_library::FILES;
use rules_dsl::{Checked, Embedded};

fn main() -> io::Result<ExitCode> {
    println!("cargo::rerun-if-changed=build.rs");
    let standard = rules_dsl::check(&Embedded(FILES), "rules/standard.rules".as_ref(), None)?;
    // A file's errors come again with each file that includes it.
    let mut errors: BTreeSet<String> = rendered_errors(&standard).collect();
    let mut seen: BTreeSet<PathBuf> = paths(&standard).collect();
    // `x.rules` comes before the parts in `x/` that it includes, which may need its declarations.
    for path in FILES.iter().map(|(path, _)| Path::new(path)) {
        if !seen.contains(path) {
            let checked = rules_dsl::check(&Embedded(FILES), path, Some(&standard.set))?;
            errors.extend(rendered_errors(&checked));
            seen.extend(paths(&checked));
        }
    }
    errors.iter().for_each(|error| eprintln!("{error}\n"));
    Ok(if errors.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn paths(checked: &Checked) -> impl Iterator<Item = PathBuf> {
    checked.set.sources.files().map(|file| file.path.clone())
}

fn rendered_errors(checked: &Checked) -> impl Iterator<Item = String> {
    checked.errors().map(|error| error.render(&checked.set.sources, false))
}
