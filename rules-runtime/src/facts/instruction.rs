//! The facts of one instruction, which cover every result that it can have. Its meaning gives only one of them.

use super::precision::Precision;
use super::{Bits, Facts, FloatRange, TermFacts, floats, run};
use crate::ir::{AnyIr, Operand, Swizzle, Value};
use crate::semantics::{AnyOpcode, Flags, Formula, Kind, OpInfo, Role, SizeVariables, Term, Transfer};

/// The greatest integer that 16 bits hold, whether they are extended with zeros or with the sign.
const GREATEST_RELAXED_INTEGER: u64 = i16::MAX as u64;

/// The facts of an instruction of a function. `operand` gives those of an operand, from its index and what is read of it.
#[inline]
pub(super) fn of_value<I: AnyIr>(
    ir: &I,
    value: Value,
    op: I::Op,
    flags: Flags,
    steps: &mut Vec<TermFacts>,
    operand: impl Fn(usize, Operand) -> Facts,
) -> Facts {
    facts(op.info(), flags, sizes_of(ir, value, op.info()), steps, |index, lane| {
        let read = read(ir, value, index, lane);
        (operand(index.into(), read), read)
    })
}

/// What [`of_value`] gives for an opcode that [is on ranges](Transfer::is_on_ranges), where precision is not relaxed.
/// Most facts are of such. `reads` has a number for each operand, equal where they read the same.
#[inline]
pub(super) fn range(meaning: &Formula, bits: u8, operands: [FloatRange; 3], reads: [u64; 3]) -> FloatRange {
    let [a, b, c] = operands;
    let flushed = |range: FloatRange| if range.may_be_subnormal(bits) { range.flushed() } else { range };
    let operands = [flushed(a), flushed(b), flushed(c)];
    let apply = |primitive, operands, same| floats::apply(primitive, Precision::Hardware, [bits; 2], operands, same);
    if let [Term::Input(0, ..), Term::Input(1, ..), Term::Apply(primitive, _, _, [0, 1, _])]
    | [Term::Input(0, ..), Term::Input(1, ..), Term::Input(2, ..), Term::Apply(primitive, _, _, [0, 1, 2])] =
        *meaning.terms
    {
        return apply(primitive, operands, reads[0] == reads[1]);
    }
    const NO_READ: u64 = u64::MAX;
    let mut steps = [(FloatRange::UNKNOWN, NO_READ); Transfer::MOST_TERMS];
    for (index, &term) in meaning.terms.iter().enumerate() {
        steps[index] = match term {
            Term::Input(operand, ..) => (operands[usize::from(operand)], reads[usize::from(operand)]),
            Term::Constant(literal, _) => (FloatRange::constant(literal.at(bits, |_| bits), bits), NO_READ),
            Term::Apply(primitive, _, _, [a, b, c]) => {
                let ((a, read), (b, other), (c, _)) = (steps[a as usize], steps[b as usize], steps[c as usize]);
                let is_unchanged = floats::rounds_to_integer(primitive) && a.is_integral;
                (
                    apply(primitive, [a, b, c], read != NO_READ && read == other),
                    if is_unchanged { read } else { NO_READ },
                )
            }
        };
    }
    steps[meaning.terms.len() - 1].0
}

/// Whether a test of an instruction's operands is true, if those of them that are constants tell.
pub(crate) fn on_constant_operands<I: AnyIr>(ir: &I, value: Value, info: &OpInfo, test: &Formula) -> Option<bool> {
    let sizes = sizes_of(ir, value, info);
    let input = |index, lane| (Facts::of_leaf(ir, read(ir, value, index, lane)), read(ir, value, index, lane));
    run(test, Precision::Ieee, &mut Vec::new(), |variable| sizes.bits(variable), input).bits.value().map(|it| it == 1)
}

#[inline]
fn sizes_of<I: AnyIr>(ir: &I, value: Value, info: &OpInfo) -> SizeVariables {
    info.size_variables(ir.shape(value).bits, |index| ir.shape(ir.operand(value, index).value).bits)
}

/// What a formula's input reads. In a typed IR the lane only keeps two lanes of one vector from counting as equal.
#[inline]
fn read<I: AnyIr>(ir: &I, user: Value, index: u16, lane: Option<u8>) -> Operand {
    let operand = ir.operand(user, index.into());
    match lane.map(|lane| Swizzle::new(&[lane])) {
        Some(swizzle) if ir.dialect().is_typed() => Operand { swizzle, ..operand },
        swizzle => swizzle.map_or(operand, |swizzle| operand.then(swizzle)),
    }
}

/// `input` gives an operand's facts, and what it reads.
pub(super) fn facts(
    info: &OpInfo,
    flags: Flags,
    sizes: SizeVariables,
    steps: &mut Vec<TermFacts>,
    input: impl Fn(u16, Option<u8>) -> (Facts, Operand),
) -> Facts {
    let (bits, size_of) = (sizes.of(info.result), |variable| sizes.bits(variable));
    // What is known of a value says nothing of the bits that it has once its poison is frozen.
    let Some(meaning) = info.meaning.as_ref().filter(|_| info.role != Role::Freeze) else {
        return Facts::unknown(bits);
    };
    let is_relaxed = flags.intersects(Flags::RELAXED);
    let mut input = |index: u16, lane| {
        let ((mut facts, operand), ty) = (input(index, lane), info.operands[usize::from(index)]);
        let bits = sizes.of(ty);
        if ty.kind == Kind::Float && facts.float.may_be_subnormal(bits) {
            facts = Facts { bits: Bits::unknown(bits), float: facts.float.flushed() };
        }
        (if is_relaxed { relaxed(facts, ty.kind, info.role, bits) } else { facts }, operand)
    };
    if info.domains_under(flags).any(|domain| run(domain, Precision::Ieee, steps, size_of, &mut input).bits.ones != 1) {
        return Facts::unknown(bits);
    }
    let precision = if is_relaxed { Precision::Relaxed } else { Precision::Hardware };
    let mut facts = run(meaning, precision, steps, size_of, input);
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
