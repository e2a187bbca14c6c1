//! Finding and parsing `.clif` files.

use std::io;
use std::path::{Path, PathBuf};

use cranelift_codegen::ir::Function;
use cranelift_reader::{Details, ParseOptions, TestFile};
use walkdir::WalkDir;

use super::{Status, catch};

/// A parsed file.
pub struct File<'a> {
    pub path: &'a Path,
    pub text: &'a str,
    /// Whether it has `test run` and no `test interpret`.
    pub is_only_compiled: bool,
    pub functions: Vec<(Function, Details<'a>)>,
}

impl File<'_> {
    /// `path:line: name` of a function.
    pub fn place_of(&self, (function, details): &(Function, Details<'_>)) -> String {
        format!("{}:{}: {}", self.path.display(), details.location.line_number, function.name)
    }
}

/// Visits the files among `paths`, and the `.clif` files below its folders by name. What cannot be read is reported,
/// and the rest goes on.
pub fn for_each(paths: &[PathBuf], mut visit: impl FnMut(&File<'_>) -> io::Result<Status>) -> io::Result<Status> {
    let mut status = Status::Success;
    for root in paths {
        let is_wanted = |entry: &walkdir::DirEntry| {
            !entry.file_type().is_dir() && (entry.depth() == 0 || entry.path().extension() == Some("clif".as_ref()))
        };
        let entries = WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter();
        let mut entries = entries.filter(|entry| entry.as_ref().map_or(true, is_wanted)).peekable();
        if entries.peek().is_none() {
            status = unreadable(&format!("{}: there is no `.clif` file in this folder", root.display()));
        }
        for entry in entries {
            let outcome = entry.map_err(|error| error.to_string()).and_then(|entry| read(entry.path(), &mut visit));
            status = status.max(outcome.unwrap_or_else(|message| Ok(unreadable(&message)))?);
        }
    }
    Ok(status)
}

/// Reports input that cannot be read.
pub fn unreadable(message: &str) -> Status {
    eprintln!("error: {message}");
    Status::Unreadable
}

fn read<T>(path: &Path, visit: impl FnOnce(&File<'_>) -> T) -> Result<T, String> {
    let text = std::fs::read_to_string(path).map_err(|error| format!("{}: {error}", path.display()))?;
    // Few back ends are compiled in, and the reader refuses the settings of a target that it has skipped.
    let is_setting = |line: &str| matches!(line.split_whitespace().next(), Some("set" | "target"));
    let text = &String::from_iter(text.split_inclusive('\n').map(|line| if is_setting(line) { "\n" } else { line }));
    let parsed = catch(|| cranelift_reader::parse_test(text, ParseOptions::default()));
    let parsed = parsed.map_err(|panic| format!("{}: Cranelift's reader fails: {panic}", path.display()))?;
    let TestFile { commands, functions, .. } = parsed.map_err(|error| format!("{}:{error}", path.display()))?;
    let has = |name: &str| commands.iter().any(|it| it.command == name);
    Ok(visit(&File { path, text, is_only_compiled: has("run") && !has("interpret"), functions }))
}
