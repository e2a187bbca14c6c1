//! Which file to check for one that is open. An included file may use what the file that includes it declares.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use rules_dsl::internal::syntax::{SyntaxKind, SyntaxTree, Token};
use rules_dsl::{Files, Sources};

/// How many folders are searched: the file's own, and those above it.
const FOLDERS: usize = 4;

/// The rule files in a folder.
pub fn rule_files(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "rules"))
}

/// For each of the `open` files, the one that reads the most of those that lead to it by includes. They are looked for
/// among `open`, and in the folders from its own up to one of `workspace`.
pub fn roots_of(files: &dyn Files, open: &[PathBuf], workspace: &[PathBuf]) -> Vec<PathBuf> {
    let mut includes = HashMap::new();
    let mut reach = |root: &Path| {
        let (mut reach, mut waiting) = (BTreeSet::new(), vec![root.to_owned()]);
        while let Some(file) = waiting.pop() {
            if reach.insert(file.clone()) {
                waiting.extend_from_slice(includes.entry(file).or_insert_with_key(|file| included_files(files, file)));
            }
        }
        reach
    };
    let root_of = |path: &PathBuf| {
        let folders = path.ancestors().skip(1).take(FOLDERS);
        let folders = folders.take_while_inclusive(|folder| !workspace.iter().any(|top| top == folder));
        let nearby = folders.flat_map(rule_files).map(|file| files.identity(&file));
        let candidates: BTreeSet<PathBuf> = nearby.chain(open.iter().cloned()).collect();
        let reaches = candidates.into_iter().map(|root| (reach(&root), root));
        let best =
            reaches.filter(|(reach, _)| reach.contains(path)).max_by_key(|(reach, root)| (reach.len(), root == path));
        best.map_or_else(|| path.clone(), |(_, root)| root)
    };
    open.iter().map(root_of).collect()
}

/// The string of each `include`.
pub fn includes(tree: &SyntaxTree) -> impl Iterator<Item = Token<'_>> {
    let includes = tree.items().filter(|item| item.kind() == SyntaxKind::include);
    includes.filter_map(|include| include.tokens().last())
}

fn included_files(files: &dyn Files, path: &Path) -> Vec<PathBuf> {
    let text = files.read(path).ok().filter(|text| text.contains("include"));
    let mut sources = Sources::default();
    let Some(file) = text.map(|text| sources.add(path, &text)) else { return Vec::new() };
    let tree = crate::parse(&sources.file(file).text);
    includes(&tree).map(|name| files.identity(&path.with_file_name("").join(name.inside_quotes()))).collect()
}
