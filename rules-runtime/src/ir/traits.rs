//! The trait through which generated code and the driver reach an IR.

use super::first_operands::FirstOperands;
use super::layout::Layout;
use super::operand::{Operand, Value};
use crate::semantics::{Flags, Opcode, Shape};

/// What an instruction is, as far as rewriting cares.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
// A tag of its own is quicker to test than one that hides among the opcodes.
#[repr(u8)]
pub enum Def<Op> {
    /// Arithmetic without effects. Only its operands may have swizzles.
    Op(Op),
    /// A constant.
    Constant,
    /// A choice among its operands by control flow. They may be defined later.
    Phi,
    /// An unknown value. It is dropped if nothing uses it, and never merged or moved.
    Opaque,
    /// A conditional branch. It always stays.
    Branch,
    /// Anything else that must stay, such as a store or a return.
    Effect,
}

/// A function in SSA form whose values may be vectors. An IR without them implements [`crate::ScalarIr`] instead.
pub trait Ir {
    /// The opcodes of [`Def::Op`].
    type Op: Opcode;

    /// Whether [`Ir::flags`] and [`Ir::set_flags`] are implemented.
    const HAS_FLAGS: bool = false;

    /// Whether values may have several lanes. It is false of a [`crate::ScalarIr`], so that a rule on vectors is refused.
    const HAS_VECTORS: bool = true;

    /// One more than the highest [`Value`].
    fn value_count(&self) -> usize;

    /// Tells `layout` of every block and its instructions.
    fn layout(&self, layout: &mut Layout);

    /// What the instruction is.
    fn def(&self, value: Value) -> Def<Self::Op>;

    /// The shape of the instruction's result.
    fn shape(&self, value: Value) -> Shape;

    /// How many operands the instruction has.
    fn operand_count(&self, value: Value) -> usize;

    /// One of the instruction's operands.
    fn operand(&self, value: Value, index: usize) -> Operand;

    /// All of the instruction's operands. An IR that holds them side by side can do this faster.
    #[inline]
    fn each_operand(&self, value: Value) -> impl Iterator<Item = Operand> {
        (0..self.operand_count(value)).map(move |index| self.operand(value, index))
    }

    /// The first three operands. The driver asks this of every instruction, so an IR gains by storing the answer.
    #[inline]
    fn first_operands(&self, value: Value) -> FirstOperands {
        FirstOperands::new(value, self.each_operand(value))
    }

    /// The bits of one lane of a constant, with zeros above its size.
    fn constant(&self, value: Value, lane: u8) -> u64;

    /// The instruction's flags.
    fn flags(&self, _value: Value) -> Flags {
        const { assert!(!Self::HAS_FLAGS, "an IR that has flags implements `flags`") };
        Flags::NONE
    }

    /// Changes the flags of an arithmetic instruction.
    fn set_flags(&mut self, _value: Value, _flags: Flags) {
        const { assert!(!Self::HAS_FLAGS, "an IR that has flags implements `set_flags`") };
    }

    /// Changes one operand.
    fn set_operand(&mut self, value: Value, index: usize, operand: Operand);

    /// Replaces the value of each operand by its `successor`, and keeps the swizzles.
    ///
    /// An IR that stores [`FirstOperands`] can call [`FirstOperands::rename`]: it does no harm to ask `successor` twice
    /// about one value, or about `value` itself.
    #[inline]
    fn rename_operands(&mut self, value: Value, mut successor: impl FnMut(Value) -> Value) {
        for index in 0..self.operand_count(value) {
            let operand = self.operand(value, index);
            let new = successor(operand.value);
            if new != operand.value {
                self.set_operand(value, index, Operand { value: new, ..operand });
            }
        }
    }

    /// Makes an arithmetic instruction that is in no block yet. Its id is at least the former count of values.
    fn add_op(&mut self, op: Self::Op, shape: Shape, flags: Flags, operands: &[Operand]) -> Value;

    /// Makes a constant that is in no block yet. Its id is at least the former count of values.
    fn add_constant(&mut self, bits: u8, lanes: &[u64]) -> Value;

    /// Gives a block its new instructions. Those that are left out are dead; the others keep their order.
    fn set_block(&mut self, block: u32, values: &[Value]);

    /// The text form, from an IR that knows more of it than this trait shows. It may change in any release.
    #[doc(hidden)]
    fn __text(&self) -> Option<String> {
        None
    }
}
