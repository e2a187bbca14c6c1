//! Reading rule files and shaders, and writing results.
//!
//! A command gets its outputs from its [`Inputs`], so that none can replace a file that the command reads.

pub mod batch;
mod clashes;
pub mod corpus;
pub mod interrupt;
mod output;
pub mod python;
pub mod rules;
mod shader;
mod target;
mod view;
pub mod walk;

use std::path::Path;
use std::sync::LazyLock;

pub use rules_dsl::internal::printable;
use rules_dsl::{Checked, Disk, Embedded, FileId, RuleSet};

pub use self::clashes::Inputs;
pub use self::output::{Output, print, replace};
pub use self::python::{Purpose, PythonOptions};
pub use self::shader::{Contents, SHADER_EXTENSIONS, is_module, spirv_message};
pub use self::view::View;
use crate::output::failure::{Failure, Outcome};

/// The standard opcodes, options and conditions.
pub static STANDARD: LazyLock<RuleSet> = LazyLock::new(|| {
    let files = nir_core::__prelude::FILES;
    rules_dsl::check(&Embedded(files), files[0].0.as_ref(), None).expect("the prelude is built in").set
});

/// Whether a file of a rule set is one of [`STANDARD`], which are built in and not on disk.
pub fn is_prelude(file: FileId) -> bool {
    STANDARD.sources.ids().any(|id| id == file)
}

/// A `.rules` file, or one of Mesa's in Python.
pub fn read_rules(path: &Path, python: &PythonOptions, purpose: Purpose) -> Outcome<Checked> {
    if has_extension(path, "py") {
        return python.read(path, purpose);
    }
    rules_dsl::check(&Disk::default(), path, Some(&STANDARD)).map_err(|error| Failure::cannot("read", path, &error))
}

pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

/// A path for a message.
pub fn shown(path: &Path) -> String {
    printable(&path.to_string_lossy())
}
