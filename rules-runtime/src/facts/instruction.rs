//! The facts of one instruction, which cover every result that it can have. Its meaning gives only one of them.

use super::precision::Precision;
use super::{Bits, Facts, FloatRange, TermFacts, run};
use crate::ir::Operand;
use crate::semantics::{Flags, Kind, OpInfo, Role, Shape};

/// The greatest integer that 16 bits hold, whether they are extended with zeros or with the sign.
const GREATEST_RELAXED_INTEGER: u64 = i16::MAX as u64;

/// `size` is that of the unsized types. `input` gives an operand's facts, and what it reads.
pub(super) fn facts(
    info: &OpInfo,
    flags: Flags,
    size: u8,
    steps: &mut Vec<TermFacts>,
    input: impl Fn(u16, Option<u8>) -> (Facts, Operand),
) -> Facts {
    let bits = info.result.shape(Shape::scalar(size)).bits;
    let Some(meaning) = &info.meaning else { return Facts::unknown(bits) };
    let is_relaxed = flags.intersects(Flags::RELAXED);
    let mut input = |index: u16, lane| {
        let ((mut facts, operand), ty) = (input(index, lane), info.operands[usize::from(index)]);
        let bits = ty.shape(Shape::scalar(size)).bits;
        if ty.kind == Kind::Float && facts.float.may_be_subnormal(bits) {
            facts = Facts { bits: Bits::unknown(bits), float: facts.float.flushed() };
        }
        (if is_relaxed { relaxed(facts, ty.kind, info.role, bits) } else { facts }, operand)
    };
    let mut domains = info.domains.iter().filter(|(flag, _)| flags & *flag == *flag);
    if domains.any(|(_, domain)| run(domain, Precision::Ieee, steps, |_| size, &mut input).bits.ones != 1) {
        return Facts::unknown(bits);
    }
    let precision = if is_relaxed { Precision::Relaxed } else { Precision::Hardware };
    let mut facts = run(meaning, precision, steps, |_| size, input);
    // A NaN may have any sign and payload.
    if info.result.kind == Kind::Float && facts.float.may_be_nan {
        facts.bits = Bits::unknown(bits);
    }
    if is_relaxed { relaxed(facts, info.result.kind, info.role, bits) } else { facts }
}

/// An operand or the result of an instruction that may run in 16 bits.
fn relaxed(facts: Facts, kind: Kind, role: Role, bits: u8) -> Facts {
    let Some(format) = Precision::Relaxed.format(bits).filter(|_| bits == 32 && kind != Kind::Bool) else {
        return facts;
    };
    let (unknown, fits) = (Facts::unknown(bits), facts.bits.max <= GREATEST_RELAXED_INTEGER);
    match (kind, role) {
        (Kind::Float, _) => Facts { float: format.rounded(facts.float), ..unknown },
        (_, Role::Compute) if fits => Facts { float: FloatRange::UNKNOWN, ..facts },
        (_, Role::Compute) => unknown,
        // A move or a selection does not say whether it passes on integers or floats.
        _ => Facts { bits: if fits { facts.bits } else { unknown.bits }, float: format.rounded(facts.float) },
    }
}
