//! The right-hand side of a rule, as data: rules fire seldom, and data compiles faster than code.

use crate::ir::Swizzle;
use crate::semantics::{AnyOpcode, Flags, Lanes, Literal, Size};

/// One step of a stack machine that builds a replacement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Step<Op> {
    /// Pushes the operand that the search left in a slot.
    Slot(u16),
    /// Pushes a scalar constant.
    Constant(Literal, Size),
    /// Pops an opcode's operands and pushes its result, of that size and with that many lanes.
    Build(Op, Size, Lanes),
    /// Like `Build`, with the opcode whose result has that size.
    Convert([Option<Op>; 5], Size, Lanes),
    /// Pushes a scalar for a computation. It is no instruction.
    Number(Literal, Size),
    /// Pops constants and pushes what is computed from them, of that size and with that many lanes.
    Compute(Computation, Size, Lanes),
    /// Gives these flags to the instruction on top of the stack.
    Flag(Flags),
    /// Swizzles the top of the stack.
    Swizzle(Swizzle),
}

impl<Op: AnyOpcode> Step<Op> {
    /// How many values it pops. Every step pushes one.
    pub(crate) fn operand_count(&self) -> usize {
        match *self {
            Step::Slot(_) | Step::Constant(..) | Step::Number(..) => 0,
            Step::Build(op, ..) => op.info().operands.len(),
            Step::Compute(computation, ..) => computation.operands.into(),
            Step::Convert(..) | Step::Flag(_) | Step::Swizzle(_) => 1,
        }
    }
}

/// A function from constants to a constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Computation {
    /// The matcher's number for it.
    pub function: u32,
    /// How many operands it takes.
    pub operands: u8,
    /// The size of its unsized types.
    pub shared: Size,
    /// Whether the result becomes an instruction. If not, only another computation reads it.
    pub is_built: bool,
}

/// A computed constant that is written in Rust, by its name. It is given its operands' bits and its unsized types' size.
pub type ExternConstant = (&'static str, fn(&[u64], u8) -> u64);

/// What a rule builds.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Replacement<Op> {
    /// The slots of the matched instructions, each with the flags that the new ones inherit from it.
    pub inherits: Vec<(u16, Flags)>,
    /// The steps, in postfix order.
    pub steps: Vec<Step<Op>>,
    /// Whether its rule is marked `~`.
    pub is_inexact: bool,
}
