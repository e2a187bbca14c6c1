//! The rule language: from the text of a `.rules` file to checked rules, with their errors and warnings.
//!
//! ```
//! use rules_dsl::{Embedded, check};
//!
//! let text = "
//!     opcode neg(a: int) -> int = ('$sub', 0, a)
//!     (('neg', ('neg', a)), a),
//! ";
//! let checked = check(&Embedded(&[("neg.rules", text)]), "neg.rules".as_ref(), None)?;
//! assert!(checked.diagnostics.is_empty());
//! assert_eq!(checked.set.rules().count(), 1);
//! # Ok::<(), std::io::Error>(())
//! ```
//!
//! This crate knows no opcode by name: they all come from declarations. Without its default feature `lints`, it is what
//! a build needs and no more.

mod diagnostic;
mod expand;
mod files;
#[cfg(feature = "interpret")]
mod function;
#[cfg(feature = "instance")]
mod instance;
#[cfg(feature = "interpret")]
mod interpret;
mod limits;
#[cfg(feature = "lints")]
pub mod lints;
mod load;
mod model;
#[cfg(feature = "instance")]
mod option_solver;
mod plan;
mod print;
mod render;
mod replacement;
mod resolve;
mod slips;
mod source;
mod stack;
#[allow(missing_docs, reason = "the tree mirrors the grammar, name for name")]
mod syntax;
mod typing;

use std::io;
use std::path::Path;

use diagnostic::Findings;
pub use diagnostic::{Diagnostic, Edit, Severity};
pub use files::{Disk, Embedded, Files, NotUtf8, decode};
pub use model::{Rule, RuleSet};
pub use source::{FileId, Location, SourceFile, Sources, Span};
use stack::on_deep_stack;

/// For the project's other crates. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::diagnostic::{ALLOWABLE_CODES, Findings, nearest_name};
    pub use crate::expand::BUILT_INS;
    pub use crate::files::without_dots;
    #[cfg(feature = "instance")]
    pub use crate::instance::*;
    #[cfg(feature = "interpret")]
    pub use crate::interpret::{Interpreter, opcode_like};
    #[cfg(feature = "lints")]
    pub use crate::lints::hosted::*;
    pub use crate::render::printable;
    pub use crate::resolve::{MARKERS, WILDCARD};
    pub use crate::stack::on_deep_stack;

    #[cfg(feature = "interpret")]
    pub mod function {
        pub use crate::function::*;
    }

    pub mod model {
        pub use crate::model::*;
    }

    pub mod plan {
        pub use crate::plan::*;
    }

    pub mod print {
        pub use crate::print::*;
    }

    pub mod syntax {
        pub use crate::syntax::*;
    }
}

/// A rule file, and all that is wrong with it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Checked {
    /// Its declarations and rules, less those that have an error.
    pub set: RuleSet,
    /// Every error and warning, in the order of files and lines.
    pub diagnostics: Vec<Diagnostic>,
    /// The file that was named, as against those that it includes.
    pub root: FileId,
}

impl Checked {
    /// The diagnostics that stop a build.
    pub fn errors(&self) -> impl Iterator<Item = &Diagnostic> {
        self.diagnostics.iter().filter(|diagnostic| diagnostic.severity == Severity::Error)
    }

    /// The warnings that a build shows: those of a rule that probably matches or builds other than was meant.
    pub fn slips(&self) -> impl Iterator<Item = &Diagnostic> {
        self.diagnostics.iter().filter(|diagnostic| slips::CODES.contains(&diagnostic.code))
    }

    /// The rule set, or else every error as text.
    pub fn into_result(self) -> Result<RuleSet, String> {
        let errors: Vec<String> = self.errors().map(|error| error.render(&self.set.sources, false)).collect();
        if errors.is_empty() { Ok(self.set) } else { Err(errors.join("\n\n")) }
    }
}

/// Reads the file at `path` and all that it includes, expands it and checks it.
///
/// The file sees the opcodes, options and conditions of `prelude`, and may hide them with its own. Only a failure to
/// read `path` itself is an `Err`.
pub fn check(files: &dyn Files, path: &Path, prelude: Option<&RuleSet>) -> io::Result<Checked> {
    on_deep_stack(|| {
        let mut sources = prelude.map(|prelude| prelude.sources.clone()).unwrap_or_default();
        let mut findings = Findings::default();
        let parsed = load::parse_files(files, path, &mut sources, &mut findings)?;
        let expanded = expand::expand(&parsed, &mut findings);
        let resolved = resolve::resolve(expanded, prelude, sources, &mut findings);
        let set = typing::check(resolved, &mut findings);
        Ok(Checked { set, diagnostics: findings.finish(), root: parsed.root })
    })?
}
