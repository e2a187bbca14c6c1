//! How each value is read, in an IR that does not say whether it has types.
//!
//! Its adapter shows `i32 0` and `f32 0.0` alike, or a null pointer and `i64 0`. So two constants are merged only
//! where arithmetic shows that both are integers, or both floats.

use crate::ir::{AnyIr, Def, Value, arena, each_read};
use crate::semantics::{AnyOpcode, Kind, Role, Type};

/// The kinds as which arithmetic makes or reads a value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Reading(u8);

bitflags::bitflags! {
    impl Reading: u8 {
        const INTEGER = 1;
        const FLOAT = 1 << 1;
    }
}

impl From<Type> for Reading {
    fn from(ty: Type) -> Reading {
        if ty.kind == Kind::Float { Reading::FLOAT } else { Reading::INTEGER }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Readings(Vec<Reading>);

impl Readings {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn of(&self, value: Value) -> Reading {
        self.0.get(value.index()).copied().unwrap_or_default()
    }

    pub fn add(&mut self, value: Value, reading: Reading) {
        arena::pad(&mut self.0, value.index() + 1);
        self.0[value.index()] |= reading;
    }

    /// Notes what an instruction shows of its result and its operands. What it only passes on may have any type.
    pub fn note<I: AnyIr>(&mut self, ir: &I, value: Value) {
        let Def::Op(op) = ir.def(value) else { return };
        let info = op.info();
        if info.role == Role::Compute {
            self.add(value, info.result.into());
            each_read(ir, value, |index, operand| self.add(operand, info.operands[index].into()));
        }
    }
}
