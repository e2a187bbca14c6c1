//! Which instructions must stay although nothing reads them.

use crate::ir::{AnyIr, Def, Value};
use crate::semantics::{AnyOpcode, Flags};

/// Whether the instruction has an opcode that traps on some operands.
#[inline(always)]
pub(crate) fn has_trapping_opcode<I: AnyIr>(ir: &I, def: Def<I::Op>) -> bool {
    ir.dialect().has_traps && matches!(def, Def::Op(op) if op.info().may_trap())
}

/// Whether its constant operands show that it does not trap, as the divisor of `udiv(a, 3)` does.
#[inline(never)]
pub(crate) fn is_safe<I: AnyIr>(ir: &I, value: Value) -> bool {
    let Def::Op(op) = ir.def(value) else { return true };
    let info = op.info();
    let holds = |test| crate::facts::on_constant_operands(ir, value, info, test);
    let is_defined = || info.domains_under(Flags::NONE).all(|domain| holds(domain) == Some(true));
    !info.form.faults
        && info.clause(crate::semantics::Clause::Traps).all(|test| holds(test) == Some(false))
        && (!info.form.may_trap_if_undefined || is_defined())
}
