//! From the record of a file to checked text.

use std::{fmt, io};

use rules_dsl::{Checked, Diagnostic, RuleSet, Severity, Sources};

use crate::document::Document;
use crate::error::Error;
use crate::python::Record;
use crate::rule::Zeros;
use crate::summary;
use crate::tree::{MesaFile, OPCODES_FILE};

/// How to convert.
pub struct Settings<'a> {
    /// The opcodes and conditions that the result need not declare.
    pub prelude: &'a RuleSet,
    /// Without it, zeros match as they do in the file's own Mesa.
    pub zeros: Option<Zeros>,
    /// Whether a rule that has an error is kept as a comment, so that the import goes on.
    pub skips_refused: bool,
    /// Adds the lints. A pass in which they find a rule that matches its own result is made to run `once`.
    pub lint: fn(&mut Checked) -> io::Result<()>,
}

/// A converted file.
pub struct Import {
    /// The `.rules` file.
    pub text: String,
    /// For people to read: what was imported, what was adapted, and what is left for them to write.
    pub summary: String,
    /// A warning for each rule that is only a comment.
    pub refusals: Refusals,
}

/// What the checker refuses in the converted rules.
#[derive(Debug)]
pub struct Refusals {
    /// Each has a note of its rule's line in the Python file.
    pub diagnostics: Vec<Diagnostic>,
    /// The text that their spans are in.
    pub sources: Sources,
}

impl MesaFile {
    /// Converts the passes that were recorded of this file.
    pub fn convert(&self, record: &Record, settings: &Settings<'_>) -> Result<Import, Error> {
        let zeros = settings.zeros.unwrap_or_else(|| self.zeros(record));
        let mut document = Document::new(record, &self.path, settings.prelude, zeros).map_err(Error::Faults)?;
        let draft = document.draft();
        document.narrow_searches(&draft);
        let mut diagnostics = document.leave_out_refused(&draft, &self.path, settings.skips_refused);
        for refusal in diagnostics.iter_mut().filter(|it| it.code == "unknown-opcode" && self.nir_directory.is_none()) {
            refusal.notes.push(format!("a new opcode needs Mesa's `{OPCODES_FILE}`; name its directory with `-p`"));
        }
        let refusals = Refusals { diagnostics, sources: draft.checked.set.sources };
        if refusals.diagnostics.iter().any(|refusal| refusal.severity == Severity::Error) {
            return Err(Error::Refused(refusals.into()));
        }
        let mut draft = document.draft();
        (settings.lint)(&mut draft.checked).map_err(|error| Error::cannot("lint", &self.path, error))?;
        document.find_single_sweeps(&draft);
        let summary = fmt::from_fn(|out| summary::write(out, &document)).to_string();
        Ok(Import { text: document.text().0, summary, refusals })
    }
}
