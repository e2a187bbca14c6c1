//! `nir-rules import`, on small Python files. These tests need `python3`.

mod faults;
mod files;
mod gate;
mod meanings;
mod opcodes;
mod options;

use std::fs;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

struct Run {
    status: i32,
    stdout: String,
    stderr: String,
}

fn nir_rules(directory: &Path, arguments: &[&str]) -> Run {
    let output = Command::new(env!("CARGO_BIN_EXE_nir-rules")).current_dir(directory).args(arguments).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Run { status: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
}

/// An import of `in.py` to `out.rules`, in a directory of its own.
struct Import {
    directory: TempDir,
    run: Run,
}

/// A file with one pass, whose rules start on line 2.
fn file_of(rules: &str) -> String {
    format!("from nir_algebraic import *; a, b, c = 'abc'; AlgebraicPass('p', [\n{rules}\n])\n")
}

impl Import {
    fn of_file(python: &str, arguments: &[&str]) -> Import {
        Import::of_files(&[("in.py", python)], arguments)
    }

    fn of_files(files: &[(&str, &str)], arguments: &[&str]) -> Import {
        let directory = TempDir::new().unwrap();
        files.iter().for_each(|(name, text)| fs::write(directory.path().join(name), text).unwrap());
        let run = nir_rules(directory.path(), &[&["import", "in.py", "-o", "out.rules"], arguments].concat());
        Import { directory, run }
    }

    fn of_rules(rules: &str) -> Import {
        Import::of_file(&file_of(rules), &[])
    }

    /// The output, which `check` must accept.
    fn text(&self) -> String {
        assert_eq!(self.run.status, 0, "{}", self.run.stderr);
        let check = nir_rules(self.directory.path(), &["check", "out.rules"]);
        assert!(check.status == 0 && !check.stderr.contains("no-effect"), "{}", check.stderr);
        fs::read_to_string(self.directory.path().join("out.rules")).unwrap()
    }

    fn rules(&self) -> Vec<String> {
        self.text().lines().filter_map(|line| line.strip_prefix("  ")).map(str::to_owned).collect()
    }

    /// Whether the imported rules remove `op` from a function whose last value is `%9`.
    fn removes(&self, op: &str, body: &str, settings: &[&str]) -> bool {
        fs::write(self.directory.path().join("f.nir"), format!("func @f {{\n{body}\noutput 0, %9\n}}\n")).unwrap();
        let mut arguments = vec!["opt", "f.nir", "--rules", "out.rules"];
        arguments.extend(settings.iter().flat_map(|setting| ["--set", setting]));
        let run = nir_rules(self.directory.path(), &arguments);
        assert_eq!(run.status, 0, "{}{}", self.run.stderr, run.stderr);
        !run.stdout.contains(op)
    }

    /// What an import says that fails, and so writes nothing.
    fn failure(&self) -> &str {
        assert_eq!(self.run.status, 1, "{}", self.run.stderr);
        assert!(!self.directory.path().join("out.rules").exists());
        &self.run.stderr
    }
}
