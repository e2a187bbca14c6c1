//! Converts a Python rule file of Mesa's NIR to a `.rules` file.
//!
//! ```no_run
//! use nir_import::{MesaFile, Settings};
//!
//! # fn example(prelude: &rules_dsl::RuleSet, scratch: &std::path::Path) -> Result<(), Box<dyn std::error::Error>> {
//! let file = MesaFile::open("nir_opt_algebraic.py".as_ref(), None)?;
//! let status = file.recorder(scratch)?.status()?;
//! let record = file.read_record(scratch, status)?;
//! let import = file.convert(&record, &Settings { prelude, zeros: None, skips_refused: false, lint: |_| Ok(()) })?;
//! std::fs::write("algebraic.rules", import.text)?;
//! # Ok(())
//! # }
//! ```
//!
//! Python runs the file and records its passes. Each rule is then adapted where Mesa's matcher and ours differ, what
//! the rules need is declared, and the text is checked like any other.

mod c;
mod change;
mod convert;
mod declarations;
mod document;
mod error;
mod grammar;
mod guard;
mod modes;
mod options;
mod python;
mod rule;
mod summary;
mod term;
mod tree;

pub use convert::{Import, Refusals, Settings};
pub use error::{Error, Fault};
pub use python::Record;
pub use rule::Zeros;
pub use tree::MesaFile;
