//! The open documents, and what `check` makes of them.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use rules_dsl::internal::syntax::SyntaxTree;
use rules_dsl::{Checked, Disk, FileId, Files, RuleSet};

use crate::diagnostics::Diagnosed;
use crate::roots::roots_of;

/// A file that is open in the editor.
#[derive(Default)]
pub struct Document {
    /// What the editor calls it.
    pub name: String,
    /// Where it is saved.
    pub path: PathBuf,
    /// The editor's text, saved or not.
    pub text: String,
    /// The editor's number for that text.
    pub version: i32,
    /// The byte at which it was last changed.
    pub edited_at: usize,
    /// What the prover has found since it was last saved.
    pub proofs: Diagnosed,
    /// The prover holds a weak reference to this, and stops once the document is closed or saved again.
    pub proof_run: Arc<()>,
    root: PathBuf,
}

/// A file that was checked, with all that it includes.
pub struct Analysis {
    /// The rules and their errors.
    pub checked: Arc<Checked>,
    /// Those files by their identities. The prelude's are not among them.
    pub files: HashMap<PathBuf, FileId>,
    /// What the lints last found. They run in the background, and so lag behind.
    pub lints: Diagnosed,
    trees: HashMap<FileId, OnceLock<SyntaxTree>>,
}

impl Analysis {
    /// The syntax of one of the files, or of the prelude's. It is parsed when it is first asked for.
    pub(crate) fn tree(&self, file: FileId) -> &SyntaxTree {
        self.trees[&file].get_or_init(|| crate::parse(&self.checked.set.sources.file(file).text))
    }
}

/// The open documents and their analyses. Files are keyed by their [`identity`].
#[derive(Default)]
pub struct Workspace {
    /// The opcodes, options and conditions that every file sees.
    pub prelude: Option<&'static RuleSet>,
    /// The editor's root folders, above which no including file is looked for.
    pub folders: Vec<PathBuf>,
    /// The open documents.
    pub documents: BTreeMap<PathBuf, Document>,
    /// One file may be open under several names, as through a link. The name last used is in `documents`,
    /// and the others are here.
    pub shadowed: Vec<Document>,
    /// By their roots: the files from which the includes start.
    pub analyses: BTreeMap<PathBuf, Analysis>,
    /// The documents that were edited since the last refresh.
    edited: BTreeSet<PathBuf>,
    /// Whether any file may have changed, come or gone.
    pub is_stale: bool,
}

/// A path that is the same for every way to name one file.
pub fn identity(path: &Path) -> PathBuf {
    Disk::default().identity(path)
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
        identity(path)
    }
}

impl Workspace {
    /// Adds a document, in place of any of the same name.
    pub fn open(&mut self, name: String, path: PathBuf, text: String, version: i32) {
        self.close(&name);
        self.insert(Document { name, path, text, version, ..Document::default() });
    }

    fn insert(&mut self, document: Document) {
        self.shadowed.extend(self.documents.insert(identity(&document.path), document));
    }

    /// The open document that has this name, or else the one of the file at `path`.
    pub fn find(&self, name: &str, path: &Path) -> Option<&Document> {
        let mut all = self.documents.values().chain(&self.shadowed);
        all.find(|document| document.name == name).or_else(|| self.documents.get(&identity(path)))
    }

    /// Makes a shadowed document the one that counts for its file.
    pub fn bring_forward(&mut self, name: &str) {
        if let Some(index) = self.shadowed.iter().position(|document| document.name == name) {
            let document = self.shadowed.remove(index);
            self.insert(document);
            self.is_stale = true;
        }
    }

    /// The key of a document, unless it is shadowed. Saving a new file may give it another identity than it was opened
    /// with.
    pub fn key(&self, name: &str) -> Option<PathBuf> {
        self.documents.iter().find(|(_, document)| document.name == name).map(|(path, _)| path.clone())
    }

    /// Replaces the text of a document, if it is open and not shadowed.
    pub fn edit(&mut self, name: &str, text: String, version: i32) {
        let Some((path, document)) = self.documents.iter_mut().find(|(_, it)| it.name == name) else { return };
        document.edited_at = text.bytes().zip(document.text.bytes()).take_while(|(new, old)| new == old).count();
        (document.text, document.version) = (text, version);
        self.edited.insert(path.clone());
    }

    /// Forgets a document.
    pub fn close(&mut self, name: &str) {
        self.documents.retain(|_, document| document.name != name);
        self.shadowed.retain(|document| document.name != name);
        self.is_stale = true;
    }

    /// Checks again what has changed. Returns the roots that it checked, each with why it failed, if it did.
    pub fn refresh(&mut self) -> Vec<(PathBuf, io::Result<()>)> {
        let (edited, is_stale) = (std::mem::take(&mut self.edited), std::mem::take(&mut self.is_stale));
        if is_stale {
            let documents = std::mem::take(&mut self.documents).into_values();
            std::mem::take(&mut self.shadowed).into_iter().chain(documents).for_each(|document| self.insert(document));
            let roots = roots_of(self, &Vec::from_iter(self.documents.keys().cloned()), &self.folders);
            self.documents.values_mut().zip(roots).for_each(|(document, root)| document.root = root);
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

    fn analyse(&mut self, root: PathBuf) -> io::Result<()> {
        let lints = self.analyses.remove(&root).map(|old| old.lints).unwrap_or_default();
        let checked = rules_dsl::check(self, &root, self.prelude)?;
        let sources = &checked.set.sources;
        // The files of the prelude were read before the root.
        let own = sources.ids().filter(|&id| id >= checked.root);
        let files = own.map(|id| (self.identity(&sources.file(id).path), id)).collect();
        let trees = sources.ids().map(|id| (id, OnceLock::new())).collect();
        self.analyses.insert(root, Analysis { checked: Arc::new(checked), files, lints, trees });
        Ok(())
    }

    /// The analysis that an open document is part of, and which of its files that is.
    pub fn analysis(&self, path: &Path) -> Option<(&Analysis, FileId)> {
        let analysis = self.analyses.get(&self.documents.get(path)?.root)?;
        Some((analysis, *analysis.files.get(path)?))
    }
}
