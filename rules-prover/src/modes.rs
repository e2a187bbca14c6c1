//! Floats that flush their subnormals, or round toward zero.

use rules_dsl::internal::Instance;
use rules_dsl::internal::model::{FloatMode, NodeId};
use rules_runtime::internal::Primitive::{self, *};
use rules_runtime::internal::{Formula, Kind, OpInfo, SizeVariables, Sizes, Term};
use rustc_apfloat::ieee::{Double, Half, Single};
use rustc_apfloat::{Float, Round};

use crate::bits::{self, mask, signed};
use crate::graph::precision;

/// Whether a primitive rounds as the mode says. Roots and transcendentals are approximations in any mode.
pub fn follows_rounding(primitive: Primitive) -> bool {
    matches!(primitive, FloatAdd | FloatMul | FloatDiv | FloatMulAdd | Scale | SignedToFloat | UnsignedToFloat)
}

/// Whether a step is a conversion between floats that gives an opcode's result. It then follows the modes of both its
/// sizes. One further inside a meaning, as in `pack_half_2x16`, is part of a fixed format.
pub fn is_final_conversion(meaning: &Formula, step: usize) -> bool {
    matches!(meaning.terms[step], Term::Apply(FloatToFloat, ..)) && meaning.results.contains(&(step as u16))
}

/// As [`bits::apply`], where results of the sizes `toward_zero` round that way.
#[inline]
pub fn apply(toward_zero: Sizes, primitive: Primitive, from: u8, to: u8, operands: [u128; 3]) -> u128 {
    match to {
        _ if !toward_zero.contains(to) || !follows_rounding(primitive) => bits::apply(primitive, from, to, operands),
        16 => round_toward_zero::<Half>(primitive, from, operands),
        32 => round_toward_zero::<Single>(primitive, from, operands),
        _ => round_toward_zero::<Double>(primitive, from, operands),
    }
}

fn round_toward_zero<F: Float>(primitive: Primitive, from: u8, [a, b, c]: [u128; 3]) -> u128 {
    let (float, round) = (F::from_bits, Round::TowardZero);
    let result = match primitive {
        FloatAdd => float(a).add_r(float(b), round).value,
        FloatMul => float(a).mul_r(float(b), round).value,
        FloatDiv => float(a).div_r(float(b), round).value,
        FloatMulAdd => float(a).mul_add_r(float(b), float(c), round).value,
        Scale => float(a).scalbn_r(b as i32, round),
        SignedToFloat => F::from_i128_r(signed(a, from), round).value,
        _ => F::from_u128_r(a, round).value,
    };
    if result.is_nan() { F::NAN } else { result }.to_bits()
}

/// The bits of the least float that is not subnormal.
pub fn least_normal(bits: u8) -> u128 {
    1 << (precision(bits) - 1)
}

/// A float, or a zero of its sign if the mode flushes it.
pub fn flush(mode: FloatMode, value: u128, bits: u8) -> u128 {
    if mode.flushed.contains(bits) && value & mask(bits - 1) < least_normal(bits) {
        value & !mask(bits - 1)
    } else {
        value
    }
}

/// One lane of an opcode's result, before that is flushed.
pub fn fold(
    mode: FloatMode,
    meaning: &Formula,
    sizes: SizeVariables,
    lane: u8,
    operand: impl Fn(usize, u8) -> u128,
) -> u128 {
    let (size_of, mut values) = (|variable| sizes.bits(variable), Vec::<u128>::new());
    for (index, &step) in meaning.terms.iter().enumerate() {
        values.push(match step {
            Term::Input(index, at, _) => operand(index.into(), at.unwrap_or(lane)),
            Term::Constant(literal, size) => literal.at(size.bits(size_of), size_of),
            Term::Apply(mut primitive, from, to, read) => {
                let (from, to, mut operands) =
                    (from.bits(size_of), to.bits(size_of), read.map(|at| values[usize::from(at)]));
                if is_final_conversion(meaning, index) {
                    operands[0] = flush(mode, operands[0], from);
                    primitive = if mode.toward_zero.contains(to) { FloatToFloatTowardZero } else { primitive };
                }
                apply(mode.toward_zero, primitive, from, to, operands)
            }
        });
    }
    values[usize::from(meaning.results[usize::from(lane).min(meaning.results.len() - 1)])]
}

/// The parts of a mode that can make a difference to an instance.
pub fn that_matter(instance: &Instance<'_>) -> FloatMode {
    let (rule, mut mode) = (instance.rule, FloatMode::default());
    let nodes = [NodeId::ROOT, rule.replacement].into_iter().flat_map(|root| rule.without_immediates(root));
    for (info, sizes) in nodes.filter_map(|id| Some(instance.opcode(id, rule.terms.nodes[id].apply()?))) {
        mode.flushed.0 |= info.types().filter(|ty| ty.kind == Kind::Float).fold(0, |all, ty| all | sizes.of(ty));
        note_steps(info, sizes, &mut mode);
    }
    mode
}

fn note_steps(info: &OpInfo, sizes: SizeVariables, mode: &mut FloatMode) {
    let Some(meaning) = &info.meaning else { return };
    for (index, &step) in meaning.terms.iter().enumerate() {
        let Term::Apply(primitive, from, to, _) = step else { continue };
        let ([from, to], converts) =
            ([from, to].map(|it| it.bits(|variable| sizes.bits(variable))), is_final_conversion(meaning, index));
        mode.flushed.0 |= if converts { from } else { 0 };
        mode.toward_zero.0 |= if follows_rounding(primitive) || converts && to < from { to } else { 0 };
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bits::float;
    use crate::search::draw;

    #[test]
    fn rounding_toward_zero_gives_the_nearest_float_or_the_one_before() {
        let (mut rng, all, mut differences) = (fastrand::Rng::with_seed(0), Kind::Float.sizes(), 0);
        for &primitive in Primitive::ALL.iter().filter(|&&it| follows_rounding(it)).cycle().take(30_000) {
            let bits = [16, 32, 64][rng.usize(..3)];
            let mut operands = [(); 3].map(|()| draw(&mut rng, bits, true));
            operands[1] = if primitive == Scale { rng.i32(-200..200) as u32 as u128 } else { operands[1] };
            let [nearest, own] = [Sizes(0), all].map(|sizes| apply(sizes, primitive, bits, bits, operands));
            assert!(own == nearest || own + 1 == nearest, "{primitive:?} {operands:x?}");
            differences += usize::from(own != nearest);
        }
        assert!(differences > 3000);
        let [one, tiny] = [1.0, -1e-30].map(|number| float::encode(number, 32));
        assert_eq!(apply(all, FloatAdd, 32, 32, [one, tiny, 0]), one - 1);
    }
}
