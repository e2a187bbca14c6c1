//! What a replacement that is written in Rust can do.

use crate::ir::{AnyIr, Def, Operand, Value};
use crate::semantics::{Access, AnyOpcode, Flags, ValueType, Word, word};

/// A `builder`, by the name of its function.
pub type ExternBuilder<I> = (&'static str, fn(&mut Build<'_, I>, &[Operand]) -> Operand);

/// Adds instructions in the place of the root that a rule has matched. The function of a `builder` gets one.
///
/// The driver cleans and rewrites them as it does any others, and drops those that the result does not read.
pub struct Build<'a, I: AnyIr> {
    pub(crate) ir: &'a mut I,
    pub(crate) ty: ValueType,
    pub(crate) flags: Flags,
    pub(crate) made: Vec<Value>,
}

impl<I: AnyIr> Build<'_, I> {
    /// The function that is being rewritten.
    pub fn ir(&self) -> &I {
        self.ir
    }

    /// The type that the result must have. In an IR without types it is an integer's, of the right size and lanes.
    pub fn result_type(&self) -> ValueType {
        self.ty
    }

    /// The bits of the first lane that `operand` reads, if it reads a constant.
    pub fn constant(&self, operand: Operand) -> Option<u128> {
        (self.ir.def(operand.value) == Def::Constant)
            .then(|| self.ir.word(operand.value, operand.swizzle.lane(0)).into())
    }

    /// Makes a constant that has `bits`, truncated, in every lane.
    pub fn add_constant(&mut self, ty: ValueType, bits: u128) -> Operand {
        let own = if self.ir.dialect().is_typed() { ty } else { ty.lane() };
        let value = self.ir.make_constant(own, &[Word::truncate(bits & word::mask(ty.bits()))]);
        self.made.push(value);
        Operand::scalar(value).fit(self.lanes(ty))
    }

    /// Makes an instruction whose result has type `ty`.
    ///
    /// # Panics
    ///
    /// If the declaration of `op` does not allow these attributes, operands and result, or if it touches memory.
    #[track_caller]
    pub fn add_op(&mut self, op: I::Op, ty: ValueType, attributes: &[u64], operands: &[Operand]) -> Operand {
        let (info, count) = (op.info(), operands.len());
        assert!(info.form.access == Access::None, "a builder cannot add {op:?}, which touches memory");
        assert!(
            (count, attributes.len()) == (info.value_count(), info.form.attributes.into()),
            "{op:?} takes {} attributes and {} operands",
            info.form.attributes,
            info.value_count()
        );
        let mut operands = operands.to_vec();
        let sizes =
            info.size_variables(ty.bits(), |at| operands.get(at).map_or(ty.bits(), |&it| self.type_of(it).bits()));
        for (&bits, declared) in attributes.iter().zip(&info.operands[count..]) {
            operands.push(self.add_constant(declared.class.sized(sizes.of(*declared)), bits.into()));
        }
        let is_allowed = match self.ir.dialect().is_typed() {
            true => info.takes_types(ty, |index| self.type_of(operands[index])),
            false => info.takes_sizes(ty.bits(), |index| self.type_of(operands[index]).bits()),
        };
        assert!(is_allowed, "the signature of {op:?} does not allow these operands with a result of {ty:?}");
        let value = self.ir.make_op(op, ty, self.flags, &operands);
        self.made.push(value);
        Operand::whole(value, self.lanes(ty))
    }

    /// The type of the value that `operand` reads.
    pub fn type_of(&self, operand: Operand) -> ValueType {
        self.ir.value_type(operand.value)
    }

    fn lanes(&self, ty: ValueType) -> u8 {
        if self.ir.dialect().is_typed() { 1 } else { ty.lanes() as u8 }
    }
}
