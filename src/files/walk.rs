//! Finding the shaders in files and folders. Only the listings of the folders on the way to a file are held.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::ffi::OsStr;
use std::path::{Component, Path, PathBuf};
use std::{env, io, iter};

use itertools::Itertools;
use walkdir::{DirEntry, WalkDir};

use crate::files::{SHADER_EXTENSIONS, has_extension};
use crate::output::failure::{Failure, Outcome};

pub struct Shader {
    pub path: PathBuf,
    /// The path in one spelling: from the current folder where it lies below that, with `/`, and without `.`.
    pub name: String,
    /// The path from the argument that led here, or the file's own name if it is the argument.
    pub relative: PathBuf,
    pub bytes: u64,
}

/// The shaders of each argument in turn. No folder whose canonical path is `excluded` is entered from above.
pub fn in_given_order<'a>(
    roots: &'a [PathBuf],
    excluded: Option<&'a Path>,
) -> impl Iterator<Item = Outcome<Shader>> + 'a {
    roots.iter().flat_map(move |root| below(root, excluded))
}

/// Each shader once, in the order of [`compare_names`].
pub fn in_name_order(roots: &[PathBuf]) -> impl Iterator<Item = Outcome<Shader>> {
    let walks = roots.iter().map(|root| below(root, None));
    let merged = walks.kmerge_by(|a, b| match (a, b) {
        (Ok(a), Ok(b)) => compare_names(&a.name, &b.name).is_lt(),
        (Err(a), Err(b)) => a < b,
        _ => a.is_err(),
    });
    merged.dedup_by(|a, b| matches!((a, b), (Ok(a), Ok(b)) if a.name == b.name))
}

/// The order in which a walk meets files. Saved reports rely on it.
pub fn compare_names(a: &str, b: &str) -> Ordering {
    a.split('/').cmp(b.split('/'))
}

fn below<'a>(root: &'a Path, excluded: Option<&'a Path>) -> impl Iterator<Item = Outcome<Shader>> + 'a {
    let base = env::current_dir().ok().and_then(|here| root.strip_prefix(here).ok()).unwrap_or(root);
    let is_excluded = move |entry: &DirEntry| {
        let is_inner_folder = entry.depth() > 0 && entry.file_type().is_dir();
        is_inner_folder && excluded.is_some_and(|excluded| entry.path().canonicalize().is_ok_and(|it| it == excluded))
    };
    let walk = WalkDir::new(root).follow_links(true).sort_by(|a, b| spell(a.file_name()).cmp(&spell(b.file_name())));
    let mut shaders = walk.into_iter().filter_entry(move |entry| !is_excluded(entry)).filter_map(move |entry| {
        let entry = match entry {
            Ok(entry) => entry,
            Err(error) => return failure(&error, root).map(Err),
        };
        let (path, kind) = (entry.path(), entry.file_type());
        let (name, relative) = match entry.depth() {
            0 if !kind.is_dir() => (name_of(base), path.file_name().unwrap_or_default().into()),
            1.. if kind.is_file() && is_shader(path) => {
                let relative = path.strip_prefix(root).expect("a walk stays below its root");
                (name_of(&base.join(relative)), relative.to_owned())
            }
            _ => return None,
        };
        let bytes = entry.metadata().map_or(0, |metadata| metadata.len());
        Some(Ok(Shader { path: entry.into_path(), name, relative, bytes }))
    });
    let first = shaders.next().unwrap_or_else(|| {
        let kinds = SHADER_EXTENSIONS.iter().map(|extension| format!(".{extension}")).join(" or ");
        Err(Failure::Error(format!("there is no {kinds} file in `{}`", root.display())))
    });
    iter::once(first).chain(shaders)
}

fn is_shader(path: &Path) -> bool {
    SHADER_EXTENSIONS.iter().any(|known| has_extension(path, known))
}

/// `None` if the error hides no shader: a link back up the walk, or a broken link with another kind of name.
fn failure(error: &walkdir::Error, root: &Path) -> Option<Failure> {
    let (cause, path) = (error.io_error()?, error.path().unwrap_or(root));
    let is_harmless = error.depth() > 0 && cause.kind() == io::ErrorKind::NotFound && !is_shader(path);
    (!is_harmless).then(|| Failure::cannot("read", path, cause))
}

fn name_of(path: &Path) -> String {
    let parts = path.components().filter_map(|component| match component {
        Component::CurDir => None,
        Component::RootDir => Some("".into()),
        _ => Some(spell(component.as_os_str())),
    });
    parts.format("/").to_string()
}

/// Bytes that are not UTF-8 are escaped, so that two names stay two.
fn spell(name: &OsStr) -> Cow<'_, str> {
    name.to_str().map_or_else(|| name.as_encoded_bytes().escape_ascii().to_string().into(), Cow::from)
}
