//! The driver's own view of a function.

use super::{Def, FirstOperands, Ir, Layout, Operand, Value};
use crate::semantics::{AnyOpcode, Flags, Shape};

/// An [`Ir`], or a function over opcodes that were declared at run time, on which the loop lint replays rules.
///
/// It differs from [`Ir`] only in the bound on its opcodes, which need not be known to rustc.
#[expect(missing_docs, reason = "each item is that of `Ir`")]
pub trait AnyIr {
    type Op: AnyOpcode;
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
    fn constant(&self, value: Value, lane: u8) -> u64;
    fn flags(&self, value: Value) -> Flags;
    fn set_flags(&mut self, value: Value, flags: Flags);
    fn set_operand(&mut self, value: Value, index: usize, operand: Operand);
    fn rename_operands(&mut self, value: Value, successor: impl FnMut(Value) -> Value);
    fn add_op(&mut self, op: Self::Op, shape: Shape, flags: Flags, operands: &[Operand]) -> Value;
    fn add_constant(&mut self, bits: u8, lanes: &[u64]) -> Value;
    fn set_block(&mut self, block: u32, values: &[Value]);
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
        constant(self: &Self, value: Value, lane: u8) -> u64;
        flags(self: &Self, value: Value) -> Flags;
        set_flags(self: &mut Self, value: Value, flags: Flags);
        set_operand(self: &mut Self, value: Value, index: usize, operand: Operand);
        rename_operands(self: &mut Self, value: Value, successor: impl FnMut(Value) -> Value);
        add_op(self: &mut Self, op: I::Op, shape: Shape, flags: Flags, operands: &[Operand]) -> Value;
        add_constant(self: &mut Self, bits: u8, lanes: &[u64]) -> Value;
        set_block(self: &mut Self, block: u32, values: &[Value]);
    }
}
