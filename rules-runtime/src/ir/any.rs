//! The driver's own view of a function.

use super::{Def, FirstOperands, Ir, Layout, Operand, Value};
use crate::semantics::{AnyOpcode, Dialect, Flags, Opcode, Shape, ValueType, Word};

/// An [`Ir`], a [`Typed`](crate::Typed) function, or one over opcodes that were declared at run time.
///
/// In a typed function every [`Shape`] has one lane, and no operand has a swizzle: a vector is one value, whose number
/// of lanes is in its type, and a constant has the same bits in all lanes. Attributes are constant operands, and the
/// state of memory is a value.
#[expect(missing_docs, reason = "each item without docs is that of `Ir`")]
pub trait AnyIr {
    type Op: AnyOpcode;
    /// Holds a lane of any constant.
    type Word: Word;
    const HAS_FLAGS: bool;
    const HAS_VECTORS: bool;

    fn value_count(&self) -> usize;
    fn layout(&self, layout: &mut Layout);
    fn def(&self, value: Value) -> Def<Self::Op>;
    fn shape(&self, value: Value) -> Shape;
    fn operand_count(&self, value: Value) -> usize;
    fn operand(&self, value: Value, index: usize) -> Operand;
    fn each_operand(&self, value: Value) -> impl Iterator<Item = Operand>;
    fn first_operands(&self, value: Value) -> FirstOperands;
    fn flags(&self, value: Value) -> Flags;
    fn set_flags(&mut self, value: Value, flags: Flags);
    fn set_operand(&mut self, value: Value, index: usize, operand: Operand);
    fn rename_operands(&mut self, value: Value, successor: impl FnMut(Value) -> Value);
    fn set_block(&mut self, block: u32, values: &[Value]);

    /// What the rule file says of the IR.
    fn dialect(&self) -> Dialect;

    /// The opcode that copies its operand.
    #[inline(always)]
    fn move_opcode(&self) -> Option<Self::Op> {
        Self::Op::MOVE
    }

    /// The bits of one lane of a constant.
    fn word(&self, value: Value, lane: u8) -> Self::Word;

    /// The low 64 of those.
    #[inline(always)]
    fn constant(&self, value: Value, lane: u8) -> u64 {
        self.word(value, lane).low()
    }

    /// The type of the instruction's result.
    #[inline(always)]
    fn value_type(&self, value: Value) -> ValueType {
        self.shape(value).into()
    }

    /// Makes an instruction that is in no block yet.
    fn make_op(&mut self, op: Self::Op, ty: ValueType, flags: Flags, operands: &[Operand]) -> Value;

    /// Makes a constant that is in no block yet, with a word for each lane of its shape.
    fn make_constant(&mut self, ty: ValueType, lanes: &[Self::Word]) -> Value;

    /// The state of memory where an instruction stands. The driver may have replaced that value since.
    #[inline(always)]
    fn memory_at(&self, _value: Value) -> Option<Value> {
        None
    }

    /// Notes that a new instruction will stand where `anchor` does.
    #[inline(always)]
    fn place_at(&mut self, _new: Value, _anchor: Value) {}

    /// The IR's own numbers for an instruction and for its result. What only the driver has lacks both.
    #[inline(always)]
    fn origin(&self, value: Value) -> (Option<u32>, Option<u32>) {
        (Some(value.0), Some(value.0))
    }

    /// Like `layout`, but with each block's successors if they are known. Only the printer asks.
    fn control_flow(&self, layout: &mut Layout) {
        self.layout(layout);
    }

    /// Whether an opaque value is no instruction's. Only the printer asks.
    fn is_parameter(&self, value: Value) -> bool {
        self.operand_count(value) == 0
    }
}

macro_rules! forward {
    ($($name:ident($this:ident: $receiver:ty $(, $argument:ident: $ty:ty)*) $(-> $result:ty)?;)*) => {$(
        #[inline(always)]
        fn $name($this: $receiver $(, $argument: $ty)*) $(-> $result)? {
            Ir::$name($this $(, $argument)*)
        }
    )*};
}

impl<I: Ir> AnyIr for I {
    type Op = I::Op;
    type Word = u64;
    const HAS_FLAGS: bool = I::HAS_FLAGS;
    const HAS_VECTORS: bool = I::HAS_VECTORS;

    forward! {
        value_count(self: &Self) -> usize;
        layout(self: &Self, layout: &mut Layout);
        def(self: &Self, value: Value) -> Def<I::Op>;
        shape(self: &Self, value: Value) -> Shape;
        operand_count(self: &Self, value: Value) -> usize;
        operand(self: &Self, value: Value, index: usize) -> Operand;
        each_operand(self: &Self, value: Value) -> impl Iterator<Item = Operand>;
        first_operands(self: &Self, value: Value) -> FirstOperands;
        flags(self: &Self, value: Value) -> Flags;
        set_flags(self: &mut Self, value: Value, flags: Flags);
        set_operand(self: &mut Self, value: Value, index: usize, operand: Operand);
        rename_operands(self: &mut Self, value: Value, successor: impl FnMut(Value) -> Value);
        set_block(self: &mut Self, block: u32, values: &[Value]);
    }

    #[inline(always)]
    fn dialect(&self) -> Dialect {
        I::Op::__DIALECT
    }

    #[inline(always)]
    fn word(&self, value: Value, lane: u8) -> u64 {
        Ir::constant(self, value, lane)
    }

    #[inline(always)]
    fn make_op(&mut self, op: I::Op, ty: ValueType, flags: Flags, operands: &[Operand]) -> Value {
        self.add_op(op, Shape::vector(ty.bits(), ty.lanes() as u8), flags, operands)
    }

    #[inline(always)]
    fn make_constant(&mut self, ty: ValueType, lanes: &[u64]) -> Value {
        self.add_constant(ty.bits(), lanes)
    }
}
