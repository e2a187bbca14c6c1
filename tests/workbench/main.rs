//! `opt --trace`, `opt --limit`, `why`, `coverage` and `suggest`, from outside; and how every command ends when
//! something around it fails.

mod configuration;
mod coverage;
mod declared;
#[cfg(target_os = "linux")]
mod endings;
#[cfg(target_os = "linux")]
mod outputs;
mod passes;
mod scalarise;
mod selection;
mod suggest;
#[path = "../support/mod.rs"]
mod support;
#[cfg(unix)]
mod text;
mod trace;
mod typed_text;
mod unreadable;
mod verify;
mod why;

use std::fs;
use std::path::Path;

use serde_json::Value;
use tempfile::TempDir;

struct Ran {
    status: i32,
    out: String,
    errors: String,
}

impl Ran {
    fn records(&self) -> Vec<Value> {
        self.out.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    folder
}

/// Runs the command line with arguments that are parted by spaces.
fn run(folder: impl AsRef<Path>, arguments: &str) -> Ran {
    let output = support::nir_rules(&folder, &arguments.split(' ').collect::<Vec<_>>());
    let [out, errors] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Ran { status: output.status.code().unwrap(), out, errors }
}

fn succeed(folder: impl AsRef<Path>, arguments: &str) -> Ran {
    let ran = run(folder, arguments);
    assert_eq!(ran.status, 0, "{arguments}: {}", ran.errors);
    ran
}

/// A function with the 32-bit inputs `%0` to `%2`, these lines parted by `;`, and the last value as its output.
fn shader(name: &str, lines: &str) -> String {
    let last = lines.rsplit(';').find_map(|line| line.split_once(':')).unwrap().0.trim();
    let inputs = "%0:32 = input 0\n%1:32 = input 1\n%2:32 = input 2";
    format!("func @{name} {{\n{inputs}\n{}\noutput 0, {last}\n}}\n", lines.replace(';', "\n"))
}

/// Installs `solver`, which passes the first trial, and runs `script` for each `$query`.
#[cfg(unix)]
fn install_solver(folder: &TempDir, script: &str) {
    use std::os::unix::fs::PermissionsExt;
    let text = format!(
        r#"#!/bin/sh
while read -r line; do
  query="$query $line"
  case $query in
    *:version*end-of-answer*) printf '(:version "0")\nsat\nunsat\nend-of-answer\n'; query=;;
    *end-of-answer*) {script}; query=;;
  esac
done
"#
    );
    let path = folder.path().join("solver");
    fs::write(&path, text).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}
