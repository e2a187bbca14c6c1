//! The formatter, the language server, `expand`, `explain`, output for CI, and the limits.

mod annotations;
mod client;
mod expand;
mod explain;
mod fmt;
mod keywords;
#[cfg(unix)]
mod limits;
mod lsp_diagnostics;
mod lsp_protocol;
mod lsp_requests;
mod saved;
#[path = "../support/mod.rs"]
mod support;
mod targets;

use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

/// A folder of files in which the command line runs.
struct Folder(TempDir);

#[derive(Debug, PartialEq)]
struct Ran {
    status: i32,
    out: String,
    errors: String,
}

impl From<std::process::Output> for Ran {
    fn from(output: std::process::Output) -> Ran {
        let [out, errors] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Ran { status: output.status.code().unwrap_or_else(|| panic!("{}: {errors}", output.status)), out, errors }
    }
}

impl Folder {
    fn with(files: &[(&str, &str)]) -> Folder {
        let folder = Folder(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, text)| folder.write(name, text));
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn run(&self, arguments: &[&str]) -> Ran {
        support::nir_rules(self.0.path(), arguments).into()
    }

    /// Runs it after shell commands that set limits.
    #[cfg(unix)]
    fn run_within(&self, limits: &str, arguments: &[&str]) -> Ran {
        let mut shell = std::process::Command::new("sh");
        shell.args(["-c", &format!("{limits}; exec \"$0\" \"$@\""), env!("CARGO_BIN_EXE_nir-rules")]);
        shell.args(arguments).current_dir(self.0.path()).output().unwrap().into()
    }
}

/// The project's files under `folder` that have that extension.
fn project_files(folder: &str, extension: &str) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)).sort_by_file_name();
    let paths = entries.into_iter().map(|entry| entry.unwrap().into_path());
    paths.filter(|path| path.extension().is_some_and(|found| found == extension)).collect()
}
