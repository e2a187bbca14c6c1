//! A rule file, and what the Mesa source tree around it tells.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::conditions::Header;
use crate::error::Error;
use crate::python::{Record, Value};
use crate::rule::{Matcher, Zeros};

pub const OPCODES_FILE: &str = "nir_opcodes.py";
const MATCHER_FILE: &str = "nir_search.c";
const CONDITIONS_FILE: &str = "nir_search_helpers.h";

/// A Python program that makes passes with Mesa's `nir_algebraic`.
pub struct MesaFile {
    pub(crate) path: PathBuf,
    /// Mesa's `src/compiler/nir`.
    pub(crate) nir_directory: Option<PathBuf>,
}

impl MesaFile {
    /// `nir_directory` is Mesa's `src/compiler/nir`, which has the signatures of opcodes. Without it, the folders above
    /// the file are searched for one.
    pub fn open(path: &Path, nir_directory: Option<&Path>) -> Result<MesaFile, Error> {
        let whole_path = readable(path)?;
        let nir_directory = match nir_directory {
            Some(directory) => readable(&directory.join(OPCODES_FILE))?.parent().map(Path::to_owned),
            None => nearest_nir_directory(&whole_path),
        };
        Ok(MesaFile { path: path.to_owned(), nir_directory })
    }

    /// The files that any import of it reads. [`Record::inputs`] has those that are known only once it has run.
    pub fn inputs(&self) -> impl Iterator<Item = PathBuf> {
        let of_mesa = self
            .nir_directory
            .iter()
            .flat_map(|it| [OPCODES_FILE, MATCHER_FILE, CONDITIONS_FILE].map(|name| it.join(name)));
        [self.path.clone()].into_iter().chain(of_mesa)
    }

    /// Mesa's `src/compiler/nir`, if that is known.
    pub fn nir_directory(&self) -> Option<&Path> {
        self.nir_directory.as_deref()
    }

    /// What the conditions of its tree mean. Without a tree they are the standard ones.
    pub(crate) fn header(&self) -> Header {
        let source = self.nir_directory.as_ref().and_then(|it| fs::read(it.join(CONDITIONS_FILE)).ok());
        source
            .map_or_else(Header::default, |source| Header::new(|word| String::from_utf8_lossy(&source).contains(word)))
    }

    /// How the Mesa that the file was written for matches.
    pub(crate) fn matcher(&self, record: &Record) -> Matcher {
        let source = self.nir_directory.as_ref().and_then(|it| fs::read(it.join(MATCHER_FILE)).ok());
        let has = |words: &[&str]| match &source {
            Some(source) => words.iter().any(|word| String::from_utf8_lossy(source).contains(word)),
            None => record.passes.iter().flat_map(|pass| &pass.rules).any(|rule| is_newer(&rule.value)),
        };
        // A matcher that tells the zeros apart looks at a float's bits.
        let zeros = if has(&["dui(", "signbit("]) { Zeros::Signed } else { Zeros::Either };
        // An older one also has the preserve flags set a variable that switches all inexact rules off.
        let blocks_inexact = source.is_some() && has(&["ignore_inexact"]);
        Matcher { zeros, inexact_ignores_preserve: has(&["fp_math_ctrl"]) && !blocks_inexact }
    }
}

/// The canonical path of a file that can be read.
fn readable(path: &Path) -> Result<PathBuf, Error> {
    let whole = File::open(path).and_then(|mut file| file.read(&mut [0])).and_then(|_| path.canonicalize());
    whole.map_err(|error| Error::cannot("read", path, error))
}

fn nearest_nir_directory(file: &Path) -> Option<PathBuf> {
    let candidates = file.ancestors().skip(1).flat_map(|above| [above.to_owned(), above.join("compiler/nir")]);
    candidates.into_iter().find(|directory| directory.join(OPCODES_FILE).is_file())
}

/// Whether it holds what Mesa 25.2 lacks.
fn is_newer(value: &Value) -> bool {
    match value {
        Value::When(_) | Value::TestStatus(_) => true,
        Value::Tuple(items) => items.iter().any(is_newer),
        Value::Text(word) if !word.contains("->") => {
            word.split(['(', ',', ')']).skip(1).any(|mark| mark == "contract" || mark.starts_with("preserve_"))
        }
        _ => false,
    }
}
