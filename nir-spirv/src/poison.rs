//! Whether a rewrite lets poison through.
//!
//! Where NIR has an undefined result, such as that of a shift by too much, SPIR-V has poison. As in LLVM, that spreads to
//! all that reads it, but for a selection that takes its other arm. So `c ? true : b` is not `c || b`, though a rule
//! that says so is proved in NIR.

use nir_core::{Flags, Function, Ir, Op, Opcode, Operand, Value};
use rules_runtime::internal::{AnyOpcode, Kind, Role};
use rules_runtime::{Built, Def, Rewrite};
use rustc_hash::FxHashSet;

use crate::forms::is_shift;
use crate::reads::is_splat;

/// How many instructions are looked at to show that a value is defined.
const MAX_INSTRUCTIONS_SEEN: usize = 32;

/// Whether the replacement always reads a value that may be poison, and that a selection in the match could discard.
pub fn is_let_through(function: &Function, rewrite: &Rewrite<'_>, defined_loads: &FxHashSet<Value>) -> bool {
    let selects = |&value: &Value| matches!(function.def(value), Def::Op(op) if op.info().role == Role::Select);
    if !rewrite.matched.iter().any(selects) {
        return false;
    }
    let root = Operand::whole(rewrite.root, function.shape(rewrite.root).lanes);
    always_read(rewrite.replacement).into_iter().any(|read| {
        !spreads_to(function, rewrite.matched, read, root) && !is_defined(function, read.value, defined_loads)
    })
}

/// The values whose poison is sure to reach the result of a replacement.
fn always_read(built: &Built) -> Vec<Operand> {
    match built {
        Built::Read(operand) => vec![*operand],
        Built::Constant { .. } => Vec::new(),
        Built::Op { opcode, operands, .. } if Op::ALL[*opcode].info().role == Role::Select => {
            let [condition, mut first, second] = [0, 1, 2].map(|index| always_read(&operands[index]));
            first.retain(|read| second.contains(read));
            [condition, first].concat()
        }
        Built::Op { operands, .. } => operands.iter().flat_map(always_read).collect(),
    }
}

/// Whether poison in `source` is sure to reach `user`, through the `matched` instructions.
fn spreads_to(function: &Function, matched: &[Value], source: Operand, user: Operand) -> bool {
    if source == user {
        return true;
    }
    let (Def::Op(op), true) = (function.def(user.value), matched.contains(&user.value)) else { return false };
    let operand = |index: usize| {
        let (read, is_per_lane) = (function.operand(user.value, index), op.info().operands[index].lanes.is_none());
        if is_per_lane { read.then(user.swizzle) } else { read }
    };
    let through = |index| spreads_to(function, matched, source, operand(index));
    if op.info().role != Role::Select {
        return (0..op.info().operands.len()).any(through);
    }
    let is_always = |truth| op == Op::bcsel && is_splat(function, operand(0), truth);
    through(0) || (through(1) || is_always(0)) && (through(2) || is_always(1))
}

fn is_defined(function: &Function, value: Value, defined_loads: &FxHashSet<Value>) -> bool {
    let mut pending = vec![value];
    for _ in 0..MAX_INSTRUCTIONS_SEEN {
        let Some(value) = pending.pop() else { break };
        match function.def(value) {
            Def::Constant => {}
            Def::Op(op) if !may_make_poison(function, value, op) => {
                pending.extend(function.each_operand(value).map(|operand| operand.value));
            }
            _ if defined_loads.contains(&value) => {}
            _ => return false,
        }
    }
    pending.is_empty()
}

/// By default, Vulkan lets any float instruction give poison for a NaN or an infinity.
fn may_make_poison(function: &Function, value: Value, op: Op) -> bool {
    let (info, flags) = (op.info(), function.flags(value));
    info.operands.iter().any(|ty| ty.kind == Kind::Float)
        || info.domains.iter().any(|&(promise, _)| promise == Flags::NONE || flags.intersects(promise))
        || is_shift(op) && function.def(function.operand(value, 1).value) != Def::Constant
}
