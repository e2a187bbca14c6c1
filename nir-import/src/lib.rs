//! Converts a Python rule file of Mesa's NIR to a `.rules` file.
//!
//! ```no_run
//! use nir_import::{MesaFile, Settings};
//!
//! # fn example(prelude: &rules_dsl::RuleSet, scratch: &std::path::Path) -> Result<(), Box<dyn std::error::Error>> {
//! let file = MesaFile::open("nir_opt_algebraic.py".as_ref(), None)?;
//! let status = file.recorder(scratch)?.status()?;
//! let record = file.read_record(scratch, status)?;
//! let settings = Settings { prelude, zeros: None, meanings: None, skips_refused: true, lint: |_| Ok(()) };
//! let import = file.convert(&record, &settings)?;
//! std::fs::write("algebraic.rules", import.text)?;
//! # Ok(())
//! # }
//! ```
//!
//! Python runs the file and records its passes. Each rule is then adapted where Mesa's matcher and ours differ, what
//! the rules need is declared, and the text is checked like any other. The C of each opcode that they use is run on unknown
//! operands, which gives a meaning to those that we lack, and something to test ours against.

mod c;
mod change;
mod conditions;
mod convert;
mod declarations;
mod document;
mod error;
mod evaluate;
mod grammar;
mod graph;
mod guard;
mod meanings;
mod modes;
mod opcodes;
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
