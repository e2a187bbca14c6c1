//! Compiles rewrite rules to formatted Rust, from a build script. The macro in `rules-macro` runs the same generator.
//!
//! ```
//! # let directory = std::env::temp_dir().join(format!("rules-codegen-{}", std::process::id()));
//! # std::fs::create_dir_all(&directory)?;
//! # std::fs::write(directory.join("neg.rules"), "opcode neg(a: int) -> int\n(('neg', ('neg', a)), a),")?;
//! # let (file, output) = (directory.join("neg.rules"), directory.join("rules.rs"));
//! rules_codegen::build(&format!("ir: crate::Program, file: {file:?}"), &output)?;
//! assert!(std::fs::read_to_string(&output)?.contains("pub enum Op"));
//! # std::fs::remove_dir_all(directory)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! In `build.rs` the output is usually `"rules.rs"`, which a module of the crate then takes in with
//! `include!(concat!(env!("OUT_DIR"), "/rules.rs"))`. It has the opcode enum, a typed `Options`, and for each pass an
//! automaton and one small function for each search. The same rules always give the same text.

mod invocation;
mod rust;

pub use invocation::{BuildError, build};

/// For the macro and the command line. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::invocation::{Arguments, Input, Invocation, crate_root};
    pub use crate::rust::{Generated, Need, Target, generate, pretty};
}
