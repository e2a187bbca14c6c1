//! `report`, and `opt` on many shaders, through the command line. The rules are the tests' own, so that the figures
//! do not move with the library.

mod browser;
mod figures;
mod many;
mod saved;
#[path = "../support/mod.rs"]
mod support;
mod targets;

use std::fs;
use std::path::PathBuf;

use serde_json::Value;
use tempfile::TempDir;

const RULES: &str = "
option shrink: bool
option grow: bool
option spin: bool
option level: int = 0
(('ineg', ('ineg', a)), a, 'options->shrink || options->level > 0'),
(('isub', a, b), ('iadd', a, ('inot', ('iadd', b, -1))), 'options->grow || options->level > 1'),
(('fneg', a), ('fmul', a, -1.0), 'options->grow'),
(('isub', a, b), ('isub', b, a), 'options->spin'),
";

/// Both sides run `RULES`. With `shrink` two `ineg` cost nothing; with `grow` an `isub` costs 3, and an `fneg` 1.
const SIDES: &str = "--rules test.rules --base-rules test.rules";

/// A function that applies each opcode, so many times, to the result of the last.
fn chain(name: &str, runs: &[(&str, usize)]) -> String {
    let mut text = format!("func @{name} {{\n  %0:32 = input 0\n  %1:32 = input 1\n");
    let mut last = 1;
    for &(opcode, count) in runs {
        for _ in 0..count {
            let second = if opcode.ends_with("neg") { "" } else { ", %0" };
            text += &format!("  %{}:32 = {opcode} %{last}{second}\n", last + 1);
            last += 1;
        }
    }
    text + &format!("  output 0, %{last}\n}}\n")
}

struct Folder(TempDir);

struct Run {
    status: i32,
    out: String,
    errors: String,
}

impl Folder {
    fn new() -> Folder {
        let folder = Folder(TempDir::new().unwrap());
        folder.write("test.rules", RULES);
        folder
    }

    /// With `shrink` and `grow`: 20 -> 18, 10 -> 4 and 2 -> 0; 0 -> 1 and 5 -> 7; and 3 and 0 stay.
    fn with_shaders() -> Folder {
        let folder = Folder::new();
        let twins = chain("main", &[("imul", 18), ("ineg", 2)]) + &chain("main", &[("imul", 4), ("ineg", 6)]);
        folder.write("s/a/twins.nir", twins);
        folder.write("s/a.nir", chain("vanishes", &[("ineg", 2)]) + &chain("appears", &[("fneg", 1)]));
        folder.write("s/b.nir", chain("grows", &[("imul", 4), ("isub", 1)]) + &chain("stays", &[("imul", 3)]));
        folder.write("s/c.nir", chain("empty", &[]));
        folder.write("s/notes.txt", "no shader");
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn run(&self, command: &str) -> Run {
        let output = support::nir_rules(self.0.path(), &command.split_whitespace().collect::<Vec<_>>());
        let [out, errors] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Run { status: output.status.code().unwrap(), out, errors }
    }

    /// The output of a command that must succeed in silence.
    #[track_caller]
    fn output(&self, command: &str) -> String {
        let Run { status, out, errors } = self.run(command);
        assert_eq!((status, &*errors), (0, ""), "{command}");
        out
    }

    #[track_caller]
    fn refuses(&self, command: &str, message: &str) {
        let Run { status, out, errors } = self.run(command);
        assert!(status == 2 && out.is_empty() && errors.contains(message), "{command}: {status}\n{errors}{out}");
    }
}

fn objects(lines: &str) -> Vec<Value> {
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no `{part}` in\n{text}");
}
