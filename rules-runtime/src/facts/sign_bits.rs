//! How many of a value's highest bits are equal. Known bits cannot tell that of a value which may have either sign.

use super::{Bits, TermFacts};
use crate::semantics::Primitive::{self, *};
use crate::semantics::Term;

/// The sign bits of a primitive's result, from integers of `from` bits to one of `to`. It may be below 1.
pub(super) fn of_result(primitive: Primitive, from: u8, to: u8, a: Bits, b: Bits) -> i32 {
    let (ours, theirs, size) = (i32::from(a.sign_bits), i32::from(b.sign_bits), i32::from(from));
    let count = b.value().map(|count| (count & u64::from(from - 1)) as i32);
    match primitive {
        // A carry can take one.
        Add | Sub => ours.min(theirs) - 1,
        // The bits that the factors need add up.
        Mul => ours + theirs - size - 1,
        And | Or | Xor | UnsignedMin | UnsignedMax | SignedMin | SignedMax => ours.min(theirs),
        // The least value over -1 needs one more bit.
        SignedDiv => ours - 1,
        SignedRem => ours.max(theirs),
        ShiftLeft => count.map_or(1, |count| ours - count),
        SignedShiftRight => ours + count.unwrap_or(0),
        SignExtend => ours + i32::from(to) - size,
        ZeroExtend if to <= from => ours + i32::from(to) - size,
        _ => 1,
    }
}

/// Whether the step `restored` drops high bits of the step `value`, extends the sign of the rest, and so surely equals
/// it. That is how a guard asks for sign bits: `sshr(shl(x, 24), 24) == x`, or the same through a narrower type.
pub(super) fn restores(
    terms: &[Term],
    steps: &[TermFacts],
    size_of: impl Fn(u16) -> u8,
    [restored, value]: [u16; 2],
) -> bool {
    let bits = |step: u16| steps[usize::from(step)].facts.bits;
    let Term::Apply(outer @ (SignedShiftRight | SignExtend), from, to, [inner, count, _]) =
        terms[usize::from(restored)]
    else {
        return false;
    };
    let [from, to] = [from, to].map(|size| u64::from(size.bits(&size_of)));
    let dropped = match (outer, terms[usize::from(inner)]) {
        (SignedShiftRight, Term::Apply(ShiftLeft, _, _, operands)) if operands[..2] == [value, count] => {
            bits(count).value().map(|count| count % to)
        }
        (SignExtend, Term::Apply(ZeroExtend | SignExtend, _, _, [source, ..])) if source == value => {
            to.checked_sub(from)
        }
        _ => None,
    };
    dropped.is_some_and(|dropped| dropped < bits(value).sign_bits.into())
}
