//! The right-hand side of a rule, as data: rules fire seldom, and data compiles faster than code.

use crate::ir::Swizzle;
use crate::semantics::{AnyOpcode, Flags, Lanes, Literal, Size, TypeClass};

/// The opcodes of a conversion, one for each size of its result.
pub type Conversions<Op> = [Option<Op>; 6];

/// A class of types that may not be known until a rule has matched.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ClassOf {
    /// This one.
    Fixed(TypeClass),
    /// That of the value in this slot.
    Slot(u16),
}

/// The type of a value that a replacement makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TypeOf {
    /// The size of a lane.
    pub size: Size,
    /// The number of lanes.
    pub lanes: Lanes,
    /// The class. Without types it is that of integers.
    pub class: ClassOf,
}

impl TypeOf {
    /// The type of an integer, or of any value in an IR without types.
    pub const fn int(size: Size, lanes: Lanes) -> TypeOf {
        TypeOf { size, lanes, class: ClassOf::Fixed(TypeClass::Int) }
    }
}

/// One step of a stack machine that builds a replacement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Step<Op> {
    /// Pushes the operand that the search left in a slot.
    Slot(u16),
    /// Pushes a constant. Without types it is a scalar, which its user's swizzle repeats.
    Constant(Literal, TypeOf),
    /// Pops an opcode's operands and pushes its result.
    Build(Op, TypeOf),
    /// Like `Build`, with the opcode whose result has that size.
    Convert(Conversions<Op>, TypeOf),
    /// Pushes a scalar for a computation. It is no instruction.
    Number(Literal, Size),
    /// Pops constants and pushes what is computed from them.
    Compute(Computation, TypeOf),
    /// Pops a constant and pushes one with the same bits, as when an attribute becomes an operand.
    Retype(TypeOf),
    /// Pops that many operands and pushes what the `builder` with that number makes of them.
    Call(u32, u8, TypeOf),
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
            Step::Build(op, _) => op.info().operands.len(),
            Step::Compute(Computation { operands, .. }, _) | Step::Call(_, operands, _) => operands.into(),
            Step::Convert(..) | Step::Retype(_) | Step::Flag(_) | Step::Swizzle(_) => 1,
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
    /// Its size variables.
    pub sizes: [Size; Computation::MAX_SIZE_VARIABLES],
    /// Whether the result becomes an instruction. If not, only another computation reads it.
    pub is_built: bool,
}

impl Computation {
    /// The most size variables of what is computed as a rule fires.
    pub const MAX_SIZE_VARIABLES: usize = 3;
}

/// A computed constant that is written in Rust, by its name. It is given its size variables and its operands' bits.
pub type ExternConstant = (&'static str, fn(&[u8], &[u128]) -> u128);

/// What a rule builds.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Replacement<Op> {
    /// The slots of the matched instructions, each with the flags that the new ones inherit from it. There is none only
    /// if the root is a constant.
    pub inherits: Vec<(u16, Flags)>,
    /// The steps, in postfix order.
    pub steps: Vec<Step<Op>>,
    /// Whether its rule is marked `~`.
    pub is_inexact: bool,
}
