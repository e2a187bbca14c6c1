//! The small trait, for an IR without vectors.

use super::first_operands::FirstOperands;
use super::layout::Layout;
use super::operand::{Operand, Value};
use super::traits::{Def, Ir};
use crate::semantics::{Flags, Opcode, Shape, Sizes};

/// What an instruction of a [`ScalarIr`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Node<Op> {
    /// An opcode of the rule file, whose operands and result have sizes that its opcode's signature allows.
    Op(Op),
    /// A constant. Bits above its size are ignored.
    Constant(u64),
    /// A choice among its operands by control flow. They may be defined later.
    Phi,
    /// An unknown value, such as a parameter. It is dropped if nothing uses it, and never merged or moved.
    Opaque,
    /// A conditional branch. It always stays.
    Branch,
    /// Anything else that must stay, such as a store or a return. What no effect depends on is dead.
    Effect,
}

/// A function in SSA form whose values are all scalars. Whatever implements this is an [`Ir`].
///
/// It needs no lists of users: the [`Driver`](crate::Driver) keeps its own.
pub trait ScalarIr {
    /// The opcodes: the `Op` that the macro defines.
    type Op: Opcode;

    /// Whether [`ScalarIr::flags`] and [`ScalarIr::set_flags`] are implemented.
    const HAS_FLAGS: bool = false;

    /// One more than the highest [`Value`].
    fn value_count(&self) -> usize;

    /// Tells `layout` of every block and its instructions.
    fn layout(&self, layout: &mut Layout);

    /// What the instruction is.
    fn node(&self, value: Value) -> Node<Self::Op>;

    /// The size of a value that is arithmetic or a constant, or that arithmetic reads: 1, 8, 16, 32 or 64. Arithmetic
    /// and constants of any other size count as [`Node::Opaque`].
    fn bits(&self, value: Value) -> u8;

    /// One of the instruction's operands, or `None` past the last.
    fn operand(&self, value: Value, index: usize) -> Option<Value>;

    /// Changes one operand.
    fn set_operand(&mut self, value: Value, index: usize, operand: Value);

    /// Makes an arithmetic instruction that is in no block yet. Its id is at least the former count of values.
    fn add_op(&mut self, op: Self::Op, bits: u8, operands: &[Value]) -> Value;

    /// Makes a constant that is in no block yet. Its id is at least the former count of values.
    fn add_constant(&mut self, bits: u8, value: u64) -> Value;

    /// Gives a block its new instructions. Those that are left out are dead; the others keep their order.
    fn set_block(&mut self, block: u32, values: &[Value]);

    /// The flags of an arithmetic instruction.
    fn flags(&self, _value: Value) -> Flags {
        const { assert!(!Self::HAS_FLAGS, "an IR that has flags implements `flags`") };
        Flags::NONE
    }

    /// Changes the flags of an arithmetic instruction.
    fn set_flags(&mut self, _value: Value, _flags: Flags) {
        const { assert!(!Self::HAS_FLAGS, "an IR that has flags implements `set_flags`") };
    }
}

/// Whether [`Sizes::ALL`] has each number, since the driver asks this of every instruction several times.
const HAS_SIZE: [bool; 256] = {
    let (mut table, mut bits) = ([false; 256], 1);
    while bits < table.len() {
        table[bits] = Sizes::ALL.0 as usize & bits != 0;
        bits *= 2;
    }
    table
};

impl<S: ScalarIr> Ir for S {
    type Op = S::Op;

    const HAS_FLAGS: bool = S::HAS_FLAGS;
    const HAS_VECTORS: bool = false;

    #[inline]
    fn value_count(&self) -> usize {
        ScalarIr::value_count(self)
    }

    #[inline]
    fn layout(&self, layout: &mut Layout) {
        ScalarIr::layout(self, layout);
    }

    #[inline(always)]
    fn def(&self, value: Value) -> Def<S::Op> {
        let node = self.node(value);
        // No declaration covers another size, and a `u64` may not hold it.
        if matches!(node, Node::Op(_) | Node::Constant(_)) && !HAS_SIZE[usize::from(self.bits(value))] {
            std::hint::cold_path();
            return Def::Opaque;
        }
        match node {
            Node::Op(op) => Def::Op(op),
            Node::Constant(_) => Def::Constant,
            Node::Phi => Def::Phi,
            Node::Opaque => Def::Opaque,
            Node::Branch => Def::Branch,
            Node::Effect => Def::Effect,
        }
    }

    #[inline]
    fn shape(&self, value: Value) -> Shape {
        Shape::scalar(self.bits(value))
    }

    #[inline]
    fn operand_count(&self, value: Value) -> usize {
        self.each_operand(value).count()
    }

    #[inline]
    fn operand(&self, value: Value, index: usize) -> Operand {
        Operand::scalar(ScalarIr::operand(self, value, index).expect("an instruction keeps its number of operands"))
    }

    #[inline]
    fn each_operand(&self, value: Value) -> impl Iterator<Item = Operand> {
        (0..).map_while(move |index| ScalarIr::operand(self, value, index)).map(Operand::scalar)
    }

    #[inline(always)]
    fn first_operands(&self, value: Value) -> FirstOperands {
        let operand = |index: usize| ScalarIr::operand(self, value, index);
        FirstOperands::of_scalars(value, [operand(0), operand(1), operand(2), operand(3)])
    }

    #[inline]
    fn rename_operands(&mut self, value: Value, mut successor: impl FnMut(Value) -> Value) {
        for index in 0.. {
            let Some(operand) = ScalarIr::operand(self, value, index) else { break };
            let new = successor(operand);
            if new != operand {
                ScalarIr::set_operand(self, value, index, new);
            }
        }
    }

    #[inline]
    fn constant(&self, value: Value, _lane: u8) -> u64 {
        let Node::Constant(bits) = self.node(value) else { panic!("{value:?} is no longer a constant") };
        bits & crate::semantics::mask(self.bits(value))
    }

    #[inline]
    fn flags(&self, value: Value) -> Flags {
        ScalarIr::flags(self, value)
    }

    #[inline]
    fn set_flags(&mut self, value: Value, flags: Flags) {
        ScalarIr::set_flags(self, value, flags);
    }

    #[inline]
    fn set_operand(&mut self, value: Value, index: usize, operand: Operand) {
        ScalarIr::set_operand(self, value, index, operand.value);
    }

    #[inline]
    fn add_op(&mut self, op: S::Op, shape: Shape, flags: Flags, operands: &[Operand]) -> Value {
        let mut values = [Value(0); crate::semantics::MAX_OPERANDS];
        values.iter_mut().zip(operands).for_each(|(value, operand)| *value = operand.value);
        let value = ScalarIr::add_op(self, op, shape.bits, &values[..operands.len()]);
        ScalarIr::set_flags(self, value, flags);
        value
    }

    #[inline]
    fn add_constant(&mut self, bits: u8, lanes: &[u64]) -> Value {
        ScalarIr::add_constant(self, bits, lanes[0])
    }

    #[inline]
    fn set_block(&mut self, block: u32, values: &[Value]) {
        ScalarIr::set_block(self, block, values);
    }
}
