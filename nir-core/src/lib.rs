//! An SSA shader IR with NIR's opcodes, optimised by compiled rewrite rules.
//!
//! ```
//! let text = "func @f {\n %0:32 = input 0\n %1:32 = ineg %0\n %2:32 = ineg %1\n output 0, %2\n}";
//! let mut function = nir_core::parse(text)?.remove(0);
//! let passes = nir_core::Options::default().passes()?;
//! nir_core::Driver::new().run(&mut function, &passes)?;
//! assert_eq!(function.to_string(), "func @f {\n  %0:32 = input 0\n  output 0, %0\n}\n");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod arena;
mod builder;
mod clean_up;
#[allow(missing_docs, reason = "each is described where the rules declare it")]
mod conditions;
mod evaluate;
mod function;
mod operands;
mod scalarise;
mod straight_line;
mod text;
mod verify;

pub use builder::Builder;
pub use evaluate::{Ending, Event, Trace, evaluate, evaluate_with};
pub use function::{Block, Function, Instruction};
#[doc(hidden)]
pub use library::__prelude;
pub use library::{Op, Options};
pub use rules_runtime::{
    Def, Driver, Flags, Ir, Opcode, Operand, OptionError, RewriteLoop, Search, Shape, Swizzle, Value,
};
pub use text::{ParseError, parse};
pub use verify::VerifyError;

/// A compiled pass over [`Function`]s, with its options resolved.
pub type Pass = rules_runtime::Pass<Function>;

/// The library's conditions that are written in Rust, for generated code, and the parser's lowest layer. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::conditions::*;
    pub use crate::text::{names, words};
}

mod library {
    rules_macro::rules! {
        root: env!("OUT_DIR"),
        file: "rules/library.rules",
        prelude: "rules/standard.rules",
        ir: crate::Function,
        conditions: crate::internal,
        export: rules,
    }
}
