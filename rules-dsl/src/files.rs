//! Where rule files come from.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

use crate::limits;

/// A source of rule files.
pub trait Files: Sync {
    /// The text of a file.
    fn read(&self, path: &Path) -> io::Result<String>;

    /// A path that is the same for every way to name one file.
    fn identity(&self, path: &Path) -> PathBuf;
}

/// Files on disk. Relative paths start from the directory that this holds.
#[derive(Clone, Debug, Default)]
pub struct Disk(pub PathBuf);

#[doc(hidden)]
impl Disk {
    /// The text of a rule file that has no path, within the same limit.
    pub fn read_stream(stream: impl Read) -> io::Result<String> {
        let mut bytes = Vec::new();
        if stream.take(limits::FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 > limits::FILE_BYTES {
            return Err(io::Error::other(format!("it is larger than {} MiB", limits::FILE_BYTES >> 20)));
        }
        String::from_utf8(bytes).map_err(|error| {
            let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
            io::Error::other(format!("line {} is not UTF-8", valid.split(|&byte| byte == b'\n').count()))
        })
    }
}

impl Files for Disk {
    fn read(&self, path: &Path) -> io::Result<String> {
        Disk::read_stream(File::open(self.0.join(path))?)
    }

    fn identity(&self, path: &Path) -> PathBuf {
        // A pipe can be read but has no canonical path.
        self.0.join(path).canonicalize().unwrap_or_else(|_| path.to_owned())
    }
}

/// Files in memory, each as its path and its text.
#[derive(Clone, Copy, Debug)]
pub struct Embedded<'a>(pub &'a [(&'a str, &'a str)]);

impl Files for Embedded<'_> {
    fn read(&self, path: &Path) -> io::Result<String> {
        let file = self.0.iter().find(|(name, _)| without_dots(Path::new(name)) == without_dots(path));
        file.map(|(_, text)| (*text).to_owned()).ok_or_else(|| io::ErrorKind::NotFound.into())
    }

    fn identity(&self, path: &Path) -> PathBuf {
        without_dots(path)
    }
}

/// The path with each `.` and `..` resolved by its text alone, as far as that goes.
pub fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if plain.file_name().is_some() => drop(plain.pop()),
            _ => plain.push(component),
        }
    }
    plain
}
