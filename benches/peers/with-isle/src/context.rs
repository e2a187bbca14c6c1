//! The extern terms of `prelude.isle`.

use nir_core::{Function, Ir, Op, Value};
use rules_runtime::Def;
use rules_runtime::internal::{mask, signed};

use crate::Rewrite;
use crate::generated::{Context, Inst, constructor_simplify};

/// What the rules read and build in.
pub trait Host {
    /// The function.
    fn function(&self) -> &Function;
    /// Builds a constant.
    fn constant(&mut self, size: u8, bits: u64) -> Value;
    /// Builds arithmetic.
    fn op(&mut self, op: Op, size: u8, operands: &[Value]) -> Value;
}

/// Applies the first rule that matches at `root`.
#[inline]
pub fn simplify(host: &mut impl Host, root: Value) -> Option<Rewrite> {
    constructor_simplify(host, root)
}

/// Methods of one expression each, all inlined.
macro_rules! inlined {
    ($(fn $name:ident(&mut $this:ident $(, $parameter:ident: $ty:ty)*) -> $result:ty = $body:expr;)*) => {
        $(#[inline(always)] fn $name(&mut $this $(, $parameter: $ty)*) -> $result { $body })*
    };
}

/// ISLE may read an operand before it has tested the opcode.
#[inline(always)]
fn operand(function: &Function, value: Value, index: usize) -> Value {
    match index {
        // The quickest way that the IR has.
        0..3 => function.first_operands(value).operand(index).value,
        _ => function.operands(value).get(index).map_or(value, |operand| operand.value),
    }
}

impl<H: Host> Context for H {
    #[inline(always)]
    fn inst(&mut self, value: Value) -> Inst {
        let function = self.function();
        match function.def(value) {
            Def::Op(op) => Inst::Op { op, operands: value },
            Def::Constant => {
                let bits = function.constant(value, 0);
                Inst::Const { bits, signed: signed(bits, function.shape(value).bits) }
            }
            _ => Inst::Other,
        }
    }

    inlined! {
        fn value_type(&mut self, value: Value) -> u64 = self.function().shape(value).bits.into();
        fn operand0(&mut self, value: Value) -> Value = operand(self.function(), value, 0);
        fn operand1(&mut self, value: Value) -> Value = operand(self.function(), value, 1);
        fn operand2(&mut self, value: Value) -> Value = operand(self.function(), value, 2);
        fn operand3(&mut self, value: Value) -> Value = operand(self.function(), value, 3);

        fn iconst(&mut self, ty: u64, bits: u64) -> Value = self.constant(ty as u8, bits & mask(ty as u8));
        fn rewrite(&mut self, rule: u32, value: Value) -> Rewrite = (rule, value);
        fn make1(&mut self, op: &Op, ty: u64, a: Value) -> Value = self.op(*op, ty as u8, &[a]);
        fn make2(&mut self, op: &Op, ty: u64, a: Value, b: Value) -> Value = self.op(*op, ty as u8, &[a, b]);
        fn make3(&mut self, op: &Op, ty: u64, a: Value, b: Value, c: Value) -> Value =
            self.op(*op, ty as u8, &[a, b, c]);
        fn make4(&mut self, op: &Op, ty: u64, a: Value, b: Value, c: Value, d: Value) -> Value =
            self.op(*op, ty as u8, &[a, b, c, d]);

        fn size_in(&mut self, ty: u64, sizes: u64) -> u64 = (ty & sizes != 0).into();
        fn truncate(&mut self, ty: u64, a: u64) -> u64 = a & mask(ty as u8);
        fn prim_count_ones(&mut self, _ty: u64, a: u64) -> u64 = a.count_ones().into();
        fn prim_add(&mut self, ty: u64, a: u64, b: u64) -> u64 = self.truncate(ty, a.wrapping_add(b));
        fn prim_sub(&mut self, ty: u64, a: u64, b: u64) -> u64 = self.truncate(ty, a.wrapping_sub(b));
        fn prim_udiv(&mut self, _ty: u64, a: u64, b: u64) -> u64 = a / b;
        fn prim_zero_extend(&mut self, _from: u64, a: u64) -> u64 = a;
        fn prim_and(&mut self, _ty: u64, a: u64, b: u64) -> u64 = a & b;
        fn prim_xor(&mut self, _ty: u64, a: u64, b: u64) -> u64 = a ^ b;
        fn prim_shl(&mut self, ty: u64, a: u64, b: u64) -> u64 = self.truncate(ty, a << (b & (ty - 1)));
        fn prim_ushr(&mut self, ty: u64, a: u64, b: u64) -> u64 = a >> (b & (ty - 1));
        fn prim_eq(&mut self, _ty: u64, a: u64, b: u64) -> u64 = (a == b).into();
        fn prim_ult(&mut self, _ty: u64, a: u64, b: u64) -> u64 = (a < b).into();
        fn prim_slt(&mut self, ty: u64, a: u64, b: u64) -> u64 = (signed(a, ty as u8) < signed(b, ty as u8)).into();
    }
}
