//! The open documents, and what `check` makes of them.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rules_dsl::{Checked, Diagnostic, Disk, FileId, Files, Sources};

use super::roots::Roots;
use super::{prelude, protocol};
use crate::files::STANDARD;

#[derive(Default)]
pub struct Document {
    pub uri: String,
    pub text: String,
    pub version: i64,
    /// The byte at which it was last changed.
    pub edited_at: usize,
    /// What the prover has found since it was last saved.
    pub proofs: Earlier,
    /// The prover works for as long as this lives.
    pub ticket: Arc<()>,
    root: PathBuf,
}

/// Diagnostics of texts that may have been edited since.
#[derive(Default)]
pub struct Earlier {
    pub sources: Sources,
    pub diagnostics: Vec<Diagnostic>,
}

/// A file that was checked, with all that it includes.
pub struct Analysis {
    pub checked: Arc<Checked>,
    /// Those files by their identities. The prelude's are not among them.
    pub files: HashMap<PathBuf, FileId>,
    pub lints: Earlier,
}

/// Files are known by their identities.
#[derive(Default)]
pub struct Workspace {
    pub folders: Vec<PathBuf>,
    pub documents: BTreeMap<PathBuf, Document>,
    /// By their roots.
    pub analyses: BTreeMap<PathBuf, Analysis>,
    /// The documents that were edited since the last refresh.
    edited: BTreeSet<PathBuf>,
    /// Whether any file may have changed, come or gone.
    pub is_stale: bool,
}

pub fn identity(uri: &str) -> PathBuf {
    Disk::default().identity(&protocol::path_of(uri))
}

impl Files for Workspace {
    fn read(&self, path: &Path) -> io::Result<String> {
        match self.documents.get(&self.identity(path)) {
            // The editor counts a byte-order mark as a column, so a blank of the same width takes its place.
            Some(document) => Disk::read_stream(document.text.as_bytes())
                .map(|text| text.strip_prefix('\u{feff}').map(|rest| format!(" {rest}")).unwrap_or(text)),
            None if path.metadata()?.is_file() => Disk::default().read(path),
            // A pipe would block the server, or be its own input.
            None => Err(io::Error::other("it is no regular file")),
        }
    }

    fn identity(&self, path: &Path) -> PathBuf {
        Disk::default().identity(path)
    }
}

impl Workspace {
    pub fn open(&mut self, uri: String, text: String, version: i64) {
        self.documents.insert(identity(&uri), Document { uri, text, version, ..Document::default() });
        self.is_stale = true;
    }

    /// The key of an open document. Saving a new file may give it another identity than it was opened with.
    pub fn path(&self, uri: &str) -> Option<PathBuf> {
        self.documents.iter().find(|(_, document)| document.uri == uri).map(|(path, _)| path.clone())
    }

    pub fn edit(&mut self, uri: &str, text: String, version: i64) -> Option<()> {
        let path = self.path(uri)?;
        let document = self.documents.get_mut(&path)?;
        document.edited_at = text.bytes().zip(document.text.bytes()).take_while(|(new, old)| new == old).count();
        (document.text, document.version) = (text, version);
        self.edited.insert(path);
        Some(())
    }

    pub fn close(&mut self, uri: &str) {
        self.documents.retain(|_, document| document.uri != uri);
        self.is_stale = true;
    }

    /// Checks again what has changed. Returns the roots that it checked, each with why it failed, if it did.
    pub fn refresh(&mut self) -> Vec<(PathBuf, io::Result<()>)> {
        let (edited, is_stale) = (std::mem::take(&mut self.edited), std::mem::take(&mut self.is_stale));
        if is_stale {
            let documents = std::mem::take(&mut self.documents).into_values();
            self.documents = documents.map(|document| (identity(&document.uri), document)).collect();
            self.find_roots();
        }
        let is_current =
            |analysis: &Analysis| !is_stale && !edited.iter().any(|path| analysis.files.contains_key(path));
        let due =
            |root: &PathBuf| self.analyses.get(root).map_or(is_stale || edited.contains(root), |old| !is_current(old));
        let roots: Vec<PathBuf> = self.roots().into_iter().filter(due).collect();
        let mut outcomes: Vec<_> = roots.into_iter().map(|root| (root.clone(), self.analyse(root))).collect();
        // An edit may have taken away the `include` that led to a document.
        let orphans =
            self.documents.iter().filter(|(path, document)| **path != document.root && self.analysis(path).is_none());
        for orphan in orphans.map(|(path, _)| path.clone()).collect::<Vec<_>>() {
            self.documents.entry(orphan.clone()).and_modify(|document| document.root = orphan.clone());
            outcomes.push((orphan.clone(), self.analyse(orphan)));
        }
        let roots = self.roots();
        self.analyses.retain(|root, _| roots.contains(root));
        outcomes
    }

    fn roots(&self) -> BTreeSet<PathBuf> {
        self.documents.values().map(|document| document.root.clone()).collect()
    }

    fn find_roots(&mut self) {
        let (open, mut finder): (Vec<PathBuf>, _) = (self.documents.keys().cloned().collect(), Roots::new(self));
        let roots: Vec<PathBuf> = open.iter().map(|path| finder.root_of(path, &open, &self.folders)).collect();
        self.documents.values_mut().zip(roots).for_each(|(document, root)| document.root = root);
    }

    fn analyse(&mut self, root: PathBuf) -> io::Result<()> {
        let lints = self.analyses.remove(&root).map(|old| old.lints).unwrap_or_default();
        let checked = rules_dsl::check(self, &root, Some(&STANDARD))?;
        let sources = &checked.set.sources;
        let own = sources.ids().filter(|&id| !prelude::holds(id));
        let files = own.map(|id| (self.identity(&sources.file(id).path), id)).collect();
        self.analyses.insert(root, Analysis { checked: Arc::new(checked), files, lints });
        Ok(())
    }

    /// The analysis that an open document is part of, and which of its files that is.
    pub fn analysis(&self, path: &Path) -> Option<(&Analysis, FileId)> {
        let analysis = self.analyses.get(&self.documents.get(path)?.root)?;
        Some((analysis, *analysis.files.get(path)?))
    }

    /// The URI by which the editor knows a file, or can open it.
    pub fn uri(&self, sources: &Sources, file: FileId) -> Option<String> {
        let path = &sources.file(file).path;
        let path = self.identity(&if prelude::holds(file) { prelude::folder()?.join(path) } else { path.clone() });
        Some(self.documents.get(&path).map_or_else(|| protocol::uri_of(&path), |document| document.uri.clone()))
    }
}
