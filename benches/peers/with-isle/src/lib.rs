//! The rules, compiled by ISLE, for functions of scalars.

extern crate alloc;

mod context;
mod sweep;

#[allow(warnings, clippy::all)]
mod generated {
    include!(concat!(env!("OUT_DIR"), "/generated.rs"));
}

use nir_core::{Op, Value};

pub use context::{Host, simplify};
pub use sweep::Sweep;

/// The number of an ISLE rule, and the value that it built.
pub type Rewrite = (u32, Value);

/// One of our rules, with one order of its operands.
pub struct Variant {
    /// Its place in the rule file.
    pub rule: u32,
    /// Each instruction that it matches: its slot, its opcode, its first operand's slot, and whether that is swapped.
    pub matched: &'static [(usize, Op, usize, bool)],
}

/// What each ISLE rule stands for. It is a `const`, so that it adds nothing to the size of this crate.
pub const VARIANTS: &[Variant] = include!(concat!(env!("OUT_DIR"), "/variants.rs"));
