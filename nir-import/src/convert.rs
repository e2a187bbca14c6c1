//! From the record of a file to checked text.

use std::path::Path;
use std::{fmt, io};

use rules_dsl::{Checked, Diagnostic, RuleSet, Severity, Sources};

use crate::declarations::Declarations;
use crate::document::{Document, Draft};
use crate::error::Error;
use crate::meanings::Meanings;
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
    /// A rule file of declarations, which take the place of those that the import would make.
    pub meanings: Option<&'a Path>,
    /// Whether a rule that has an error is kept as a comment, so that the import goes on.
    pub skips_refused: bool,
    /// Adds the lints. A pass in which they find a rule that matches its own result is made to run `once`.
    pub lint: fn(&mut Checked) -> io::Result<()>,
}

impl Settings<'_> {
    fn read_meanings(&self) -> Result<Option<Meanings>, Error> {
        self.meanings.map(|path| Meanings::read(path, self.prelude)).transpose()
    }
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
        let meanings = settings.read_meanings()?;
        let (mut document, draft) = self.adapt(record, settings, meanings.as_ref())?;
        let mut diagnostics = document.leave_out_refused(&draft, &self.path, settings.skips_refused);
        for refusal in diagnostics.iter_mut().filter(|it| it.code == "unknown-opcode" && self.nir_directory.is_none()) {
            refusal.notes.push(format!("a new opcode needs Mesa's `{OPCODES_FILE}`; name its directory with `-p`"));
        }
        let refusals = Refusals { diagnostics, sources: draft.checked.set.sources };
        if refusals.diagnostics.iter().any(|refusal| refusal.severity == Severity::Error) {
            return Err(Error::Refused(refusals.into()));
        }
        self.find_single_sweeps(&mut document, settings)?;
        let summary = fmt::from_fn(|out| summary::write(out, &document)).to_string();
        Ok(Import { text: document.text().0, summary, refusals })
    }

    /// The same as checked rules, whose places are the lines of this file. A rule that has an error stays one.
    ///
    /// They come with a sentence for each opcode that differs from the standard one.
    pub fn check(&self, record: &Record, settings: &Settings<'_>) -> Result<(Checked, Vec<String>), Error> {
        let meanings = settings.read_meanings()?;
        let (mut document, draft) = self.adapt(record, settings, meanings.as_ref())?;
        document.leave_out_refused(&draft, &self.path, false);
        self.find_single_sweeps(&mut document, settings)?;
        let draft = document.draft();
        let (lines, mut checked) = (document.python_lines(&draft, record), draft.checked);
        checked.set.sources.set_original(checked.root, &self.path, lines);
        Ok((checked, document.declarations.differences().collect()))
    }

    fn adapt<'a>(
        &self,
        record: &'a Record,
        settings: &Settings<'a>,
        meanings: Option<&'a Meanings>,
    ) -> Result<(Document<'a>, Draft), Error> {
        let mut matcher = self.matcher(record);
        matcher.zeros = settings.zeros.unwrap_or(matcher.zeros);
        let declarations = Declarations::new(settings.prelude, record, self.header(), meanings);
        let mut document = Document::new(record, &self.path, declarations, matcher).map_err(Error::Faults)?;
        document.declarations.define_opcodes().map_err(|error| Error::cannot("convert", &self.path, error))?;
        let mut draft = document.draft();
        if document.drop_refused_meanings(&draft) {
            draft = document.draft();
        }
        let faults = document.faults_of_meanings(&draft);
        if !faults.is_empty() {
            return Err(Error::Faults(faults));
        }
        document.narrow_searches(&draft);
        Ok((document, draft))
    }

    fn find_single_sweeps(&self, document: &mut Document<'_>, settings: &Settings<'_>) -> Result<(), Error> {
        let mut draft = document.draft();
        (settings.lint)(&mut draft.checked).map_err(|error| Error::cannot("lint", &self.path, error))?;
        document.find_single_sweeps(&draft);
        Ok(())
    }
}
