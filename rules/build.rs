//! Lists the rule files.

use std::path::Path;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=.");
    let mut paths = Vec::new();
    add_rule_files("", &mut paths)?;
    paths.sort();
    let entry = |path: &String| {
        let name = format!("rules/{path}");
        format!(r#"({name:?}, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/", {path:?}))),"#)
    };
    let folder = env::var_os("OUT_DIR").ok_or_else(|| io::Error::other("Cargo sets `OUT_DIR`"))?;
    fs::write(Path::new(&folder).join("files.rs"), format!("&[{}]", paths.iter().map(entry).collect::<String>()))
}

/// `folder` is empty, or ends in a slash.
fn add_rule_files(folder: &str, paths: &mut Vec<String>) -> io::Result<()> {
    for entry in fs::read_dir(Path::new(".").join(folder))? {
        let entry = entry?;
        let path = format!("{folder}{}", entry.file_name().display());
        if entry.file_type()?.is_dir() {
            add_rule_files(&format!("{path}/"), paths)?;
        } else if path.ends_with(".rules") && entry.path().is_file() {
            paths.push(path);
        }
    }
    Ok(())
}
