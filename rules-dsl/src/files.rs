//! Where rule files come from.

use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

use crate::limits;

/// Why bytes are no text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NotUtf8 {
    /// The line of the first wrong byte, from 1. LF, CRLF and CR each end a line.
    pub line: usize,
}

impl fmt::Display for NotUtf8 {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {} is not UTF-8", self.line)
    }
}

impl std::error::Error for NotUtf8 {}

impl From<NotUtf8> for io::Error {
    fn from(error: NotUtf8) -> io::Error {
        io::Error::new(io::ErrorKind::InvalidData, error)
    }
}

/// The bytes of a file as text.
pub fn decode(bytes: Vec<u8>) -> Result<String, NotUtf8> {
    String::from_utf8(bytes).map_err(|error| {
        let valid = error.as_bytes().utf8_chunks().next().map_or("", |chunk| chunk.valid());
        NotUtf8 { line: 1 + valid.matches(['\n', '\r']).count() - valid.matches("\r\n").count() }
    })
}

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

impl Disk {
    /// The text of a rule file that has no path, within the same limit.
    pub fn read_stream(stream: impl Read) -> io::Result<String> {
        let mut bytes = Vec::new();
        if stream.take(limits::FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 > limits::FILE_BYTES {
            return Err(io::Error::other(format!("it is larger than {} MiB", limits::FILE_BYTES >> 20)));
        }
        Ok(decode(bytes)?)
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
