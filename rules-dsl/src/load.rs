//! Reads and parses a file and all that it includes, each once.

use std::io;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use crate::diagnostic::{Diagnostic, Findings};
use crate::files::Files;
use crate::limits;
use crate::source::{FileId, Sources};
use crate::syntax::ast::{Item, ItemKind, Name};
use crate::syntax::{self, Fallible, SyntaxTree};

/// The items of each file. Includes form no cycle.
pub struct Parsed {
    pub root: FileId,
    pub files: FxHashMap<FileId, Vec<Item>>,
}

pub fn parse_files(
    files: &dyn Files,
    root: &Path,
    sources: &mut Sources,
    findings: &mut Findings,
) -> io::Result<Parsed> {
    let (known, items, path) = Default::default();
    let mut loader = Loader { files, sources, findings, known, items, path };
    let root = loader.file(root)?;
    Ok(Parsed { root, files: loader.items })
}

struct Loader<'a> {
    files: &'a dyn Files,
    sources: &'a mut Sources,
    findings: &'a mut Findings,
    known: FxHashMap<PathBuf, FileId>,
    items: FxHashMap<FileId, Vec<Item>>,
    /// The files that are being read, each included by the one before.
    path: Vec<FileId>,
}

impl Loader<'_> {
    fn file(&mut self, path: &Path) -> io::Result<FileId> {
        let identity = self.files.identity(path);
        if let Some(&file) = self.known.get(&identity) {
            return Ok(file);
        }
        let file = self.sources.add(path, &self.files.read(path)?);
        self.known.insert(identity, file);
        let mut items = syntax::lower(file, &SyntaxTree::parse(&self.sources.file(file).text), self.findings);
        self.path.push(file);
        self.follow_includes(&mut items);
        self.path.pop();
        self.items.insert(file, items);
        Ok(file)
    }

    fn follow_includes(&mut self, items: &mut [Item]) {
        for item in items {
            match &mut item.kind {
                ItemKind::Include(name, file) => match self.include(name) {
                    Ok(included) => *file = Some(included),
                    Err(diagnostic) => self.findings.push(*diagnostic),
                },
                ItemKind::Pass(_, body) | ItemKind::For(_, _, body) | ItemKind::If(_, body) => {
                    self.follow_includes(body)
                }
                ItemKind::Declaration(_)
                | ItemKind::Let(_)
                | ItemKind::Rules(_)
                | ItemKind::Omit(_)
                | ItemKind::Standalone => {}
            }
        }
    }

    fn include(&mut self, name: &Name) -> Fallible<FileId> {
        if self.path.len() > limits::NESTING {
            return Err(syntax::too_deep(name.span));
        }
        let path = self.sources.file(name.span.file).path.with_file_name("").join(&*name.text);
        let file = self.file(&path).map_err(|error| {
            Diagnostic::error("include-unreadable", name.span, format!("cannot read `{}`: {error}", path.display()))
        })?;
        let Some(first) = self.path.iter().position(|&open| open == file) else { return Ok(file) };
        let cycle = self.path[first..].iter().chain([&file]).map(|&id| self.sources.file(id).path.to_string_lossy());
        let error = Diagnostic::error("include-cycle", name.span, format!("`{}` includes itself", name.text));
        Err(Box::new(error.note(cycle.collect::<Vec<_>>().join(" includes "))))
    }
}
