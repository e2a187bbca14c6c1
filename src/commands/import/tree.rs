//! What the Mesa source tree around a rule file tells.

use std::fs;
use std::path::{Path, PathBuf};

use super::python::{Record, Value};
use super::rule::Zeros;

pub const OPCODES_FILE: &str = "nir_opcodes.py";
const MATCHER_FILE: &str = "nir_search.c";

/// The files that an import reads in Mesa's NIR directory.
pub fn files(nir_directory: &Path) -> [PathBuf; 2] {
    [OPCODES_FILE, MATCHER_FILE].map(|name| nir_directory.join(name))
}

/// The nearest directory that has Mesa's opcodes.
pub fn nir_directory(file: &Path) -> Option<PathBuf> {
    let candidates = file.ancestors().skip(1).flat_map(|above| [above.to_owned(), above.join("compiler/nir")]);
    candidates.into_iter().find(|directory| directory.join(OPCODES_FILE).is_file())
}

/// How the Mesa that a file was written for matches zeros.
pub fn zeros(nir_directory: Option<&Path>, record: &Record) -> Zeros {
    let signed = match nir_directory.and_then(|directory| fs::read(directory.join(MATCHER_FILE)).ok()) {
        // A matcher that tells the zeros apart looks at a float's bits.
        Some(matcher) => ["dui(", "signbit("].iter().any(|call| String::from_utf8_lossy(&matcher).contains(call)),
        None => record.passes.iter().flat_map(|pass| &pass.rules).any(|rule| is_newer(&rule.value)),
    };
    if signed { Zeros::Signed } else { Zeros::Either }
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
