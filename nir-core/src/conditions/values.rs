//! Conditions on a constant as a whole, and on what made a value.

use rules_runtime::internal::{AnyIr, AnyOpcode, Kind, float, signed};
use rules_runtime::{Def, Flags, FloatRange, Operand, Search};

use super::op_of;
use crate::Op;

pub fn is_not_const<I: AnyIr>(search: &mut Search<'_, I>, x: Operand) -> bool {
    search.constant_lanes(x).is_none()
}

pub fn is_not_const_zero<I: AnyIr>(search: &mut Search<'_, I>, x: Operand) -> bool {
    search.constant_lanes(x).is_none_or(|mut lanes| lanes.all(|lane| lane != 0))
}

pub fn is_not_const_float_zero<I: AnyIr>(search: &mut Search<'_, I>, x: Operand) -> bool {
    let bits = search.ir().shape(x.value).bits;
    search.constant_lanes(x).is_none_or(|mut lanes| lanes.all(|lane| float::decode(lane, bits) != 0.0))
}

fn multiple_fits_16_bits<I: AnyIr>(search: &Search<'_, I>, x: Operand, factor: i128) -> bool {
    let bits = search.ir().shape(x.value).bits;
    let Some(lanes) = search.constant_lanes(x) else { return false };
    let mut multiples = lanes.map(|lane| i128::from(signed(lane, bits)) * factor);
    multiples.clone().all(|multiple| i16::try_from(multiple).is_ok())
        || multiples.all(|multiple| u16::try_from(multiple).is_ok())
}

pub fn is_16_bits<I: AnyIr>(search: &mut Search<'_, I>, x: Operand) -> bool {
    multiple_fits_16_bits(search, x, 1)
}

pub fn is_2x_16_bits<I: AnyIr>(search: &mut Search<'_, I>, x: Operand) -> bool {
    multiple_fits_16_bits(search, x, 2)
}

pub fn is_neg2x_16_bits<I: AnyIr>(search: &mut Search<'_, I>, x: Operand) -> bool {
    multiple_fits_16_bits(search, x, -2)
}

/// The driver tries a rule again when an operand of a variable changes, but no deeper, so one negation is the limit.
fn op_behind_negation<I: AnyIr>(search: &Search<'_, I>, x: Operand) -> Option<Op> {
    match op_of(search, x.value)? {
        Op::fneg => op_of(search, search.ir().operand(x.value, 0).value),
        op => Some(op),
    }
}

pub fn is_fmul<I: AnyIr>(search: &mut Search<'_, I>, x: Operand) -> bool {
    matches!(op_behind_negation(search, x), Some(Op::fmul | Op::fmulz))
}

pub fn is_not_fmul<I: AnyIr>(search: &mut Search<'_, I>, x: Operand) -> bool {
    !is_fmul(search, x)
}

pub fn is_not_const_and_not_fsign<I: AnyIr>(search: &mut Search<'_, I>, x: Operand) -> bool {
    is_not_const(search, x) && op_behind_negation(search, x) != Some(Op::fsign)
}

pub fn may_have_a_range<I: AnyIr>(search: &mut Search<'_, I>, x: Operand) -> bool {
    match op_behind_negation(search, x) {
        None | Some(Op::fadd | Op::fsub | Op::ffma | Op::fdiv | Op::flrp) => false,
        Some(Op::fmul) => {
            op_of(search, x.value) == Some(Op::fmul)
                && search.ir().operand(x.value, 0) == search.ir().operand(x.value, 1)
        }
        Some(_) => true,
    }
}

pub fn is_created_as_float<I: AnyIr>(search: &mut Search<'_, I>, x: Operand) -> bool {
    matches!(search.ir().def(x.value), Def::Op(op) if op.info().result.kind == Kind::Float)
}

pub fn is_undef<I: AnyIr>(_: &mut Search<'_, I>, _: Operand) -> bool {
    false
}

pub fn is_a_number_for<I: AnyIr>(search: &mut Search<'_, I>, x: Operand, user: Operand) -> bool {
    !search.flags(user.value).contains(Flags::KEEP_NAN) || !search.facts(x).float.may_be_nan
}

pub fn is_finite_for<I: AnyIr>(search: &mut Search<'_, I>, x: Operand, user: Operand) -> bool {
    let is_bounded = |range: FloatRange| range.low > f64::NEG_INFINITY && range.high < f64::INFINITY;
    is_a_number_for(search, x, user)
        && (!search.flags(user.value).contains(Flags::KEEP_INF) || is_bounded(search.facts(x).float))
}
