//! Known bits, sign bits and the unsigned upper bound.

use crate::semantics::{Primitive, mask, signed};

/// What is known of a value's bits. Of a value of 128 bits nothing is, and these speak of its low half.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Bits {
    /// The bits that are set for sure.
    pub ones: u64,
    /// The bits that may be set.
    pub possible: u64,
    /// No greater unsigned value occurs.
    pub max: u64,
    /// At least this many of the highest bits are equal. It is at least 1.
    pub sign_bits: u8,
}

impl Bits {
    #[inline]
    pub(super) fn unknown(size: u8) -> Bits {
        Bits::at_most(mask(size))
    }

    pub(super) fn constant(value: u64, size: u8) -> Bits {
        Bits { ones: value, possible: value, max: value, sign_bits: sign_bits(value, size) }
    }

    #[inline]
    pub(super) fn at_most(max: u64) -> Bits {
        Bits::new(0, u64::MAX, max)
    }

    /// A truth value, which may be unknown.
    pub(super) fn truth(surely: bool, surely_not: bool) -> Bits {
        Bits::new(surely.into(), (!surely_not).into(), 1)
    }

    /// Lets the bound and the bits sharpen each other.
    #[inline]
    fn new(ones: u64, possible: u64, max: u64) -> Bits {
        let max = max.min(possible);
        Bits { ones, possible: possible & u64::MAX.unbounded_shr(max.leading_zeros()), max, sign_bits: 1 }
    }

    /// The value, if every bit is known.
    #[inline]
    pub fn value(self) -> Option<u64> {
        (self.ones == self.possible).then_some(self.ones)
    }

    pub(super) fn admits(self, value: u64, size: u8) -> bool {
        value & self.ones == self.ones
            && value & !self.possible == 0
            && value <= self.max
            && sign_bits(value, size) >= self.sign_bits
    }

    pub(super) fn join(self, other: Bits) -> Bits {
        Bits {
            ones: self.ones & other.ones,
            possible: self.possible | other.possible,
            max: self.max.max(other.max),
            sign_bits: self.sign_bits.min(other.sign_bits),
        }
    }

    /// With at least `count` sign bits, or as many as the known bits show. Where the sign is known, so are they.
    #[inline]
    pub(super) fn with_sign_bits(self, count: i32, size: u8) -> Bits {
        let (unused, sign) = (64 - size, 1 << (size - 1));
        let shown = (self.possible << unused).leading_zeros().max((self.ones << unused).leading_ones());
        let sign_bits = count.max(shown as i32).clamp(1, size.into()) as u8;
        let below = mask(size).unbounded_shr(sign_bits.into());
        let bits = match (self.ones & sign, self.possible & sign) {
            (_, 0) => self.bounded(Some(below)),
            (0, _) => self,
            _ => Bits { ones: self.ones | mask(size) & !below, ..self },
        };
        Bits { sign_bits, ..bits }
    }

    /// The least and the greatest value as two's complement.
    pub(super) fn signed_range(self, size: u8) -> (i64, i64) {
        let (sign, limit) = (1 << (size - 1), mask(size).unbounded_shr(self.sign_bits.into()) as i64);
        let greatest = if self.ones & sign == 0 { (self.possible & !sign).min(self.max) } else { self.max };
        (signed(self.ones | self.possible & sign, size).max(!limit), signed(greatest, size).min(limit))
    }

    fn complement(self, size: u8) -> Bits {
        Bits::new(!self.possible & mask(size), !self.ones & mask(size), u64::MAX)
    }

    fn bounded(self, max: Option<u64>) -> Bits {
        Bits::new(self.ones, self.possible, self.max.min(max.unwrap_or(u64::MAX)))
    }
}

fn sign_bits(value: u64, size: u8) -> u8 {
    let value = signed(value, size);
    (value ^ value >> 63).leading_zeros() as u8 - (64 - size)
}

/// A bit of a sum is known where those of both operands are, and the least and the greatest sum carry alike into it.
fn sum(a: Bits, b: Bits, carry: u64, size: u8) -> Bits {
    let least = a.ones.wrapping_add(b.ones).wrapping_add(carry);
    let greatest = a.possible.wrapping_add(b.possible).wrapping_add(carry);
    let unknown = (least ^ greatest) | (a.ones ^ a.possible) | (b.ones ^ b.possible);
    Bits::new(least & !unknown & mask(size), (least | unknown) & mask(size), u64::MAX)
}

/// The result of a primitive from integers to an integer or a truth value.
pub(super) fn apply(primitive: Primitive, from: u8, to: u8, a: Bits, b: Bits) -> Bits {
    use Primitive::*;
    let all = mask(to);
    let multiple_of = |zeros: u32| Bits::new(0, all.unbounded_shl(zeros) & all, all);
    let on_both = |count: u64| {
        let [ones, possible] = [a.ones, a.possible].map(|bits| primitive.apply(from, to, [bits, count, 0]));
        Bits::new(ones, possible, all)
    };
    let is_natural = |bits: Bits| bits.signed_range(from).0 >= 0;
    let count = b.value().map(|count| count & u64::from(from - 1));
    match (primitive, count) {
        (Add, _) => sum(a, b, 0, to).bounded(a.max.checked_add(b.max)),
        (Sub, _) => sum(a, b.complement(to), 1, to).bounded((a.ones >= b.max).then(|| a.max - b.ones)),
        (Mul, _) => {
            multiple_of(a.possible.trailing_zeros() + b.possible.trailing_zeros()).bounded(a.max.checked_mul(b.max))
        }
        (UnsignedMulHigh, _) => Bits::at_most(primitive.apply(from, to, [a.max, b.max, 0])),
        (SignedDiv | SignedRem, _) if !is_natural(a) || !is_natural(b) => Bits::unknown(to),
        (UnsignedDiv | SignedDiv, _) => Bits::at_most(a.max / b.ones.max(1)),
        (UnsignedRem | SignedRem, _) => Bits::at_most(a.max.min(b.max.saturating_sub(1))),
        (And, _) => Bits::new(a.ones & b.ones, a.possible & b.possible, a.max.min(b.max)),
        (Or, _) => Bits::new(a.ones | b.ones, a.possible | b.possible, a.max.saturating_add(b.max)),
        (Xor, _) => {
            let ones = a.ones & !b.possible | b.ones & !a.possible;
            Bits::new(ones, (a.possible | b.possible) & !(a.ones & b.ones), a.max.saturating_add(b.max))
        }
        (ShiftLeft, Some(count)) => on_both(count).bounded(a.max.checked_mul(1 << count)),
        (ShiftLeft, None) => multiple_of(a.possible.trailing_zeros()),
        (SignedShiftRight, Some(count)) if !is_natural(a) => on_both(count),
        (SignedShiftRight, None) if !is_natural(a) => Bits::unknown(to),
        (UnsignedShiftRight | SignedShiftRight, Some(count)) => on_both(count).bounded(Some(a.max >> count)),
        (UnsignedShiftRight | SignedShiftRight, None) => Bits::at_most(a.max),
        (Equal, _) => {
            let is_beyond = |a: Bits, b: Bits| {
                a.ones & !b.possible != 0 || b.max < a.ones || b.signed_range(from).1 < a.signed_range(from).0
            };
            Bits::truth(false, is_beyond(a, b) || is_beyond(b, a))
        }
        (UnsignedLess, _) => Bits::truth(a.max < b.ones, a.ones >= b.max),
        (SignedLess, _) => {
            let ((a_least, a_greatest), (b_least, b_greatest)) = (a.signed_range(from), b.signed_range(from));
            Bits::truth(a_greatest < b_least, a_least >= b_greatest)
        }
        (UnsignedMin, _) => a.join(b).bounded(Some(a.max.min(b.max))),
        (SignedMin, _) if is_natural(a) && is_natural(b) => a.join(b).bounded(Some(a.max.min(b.max))),
        (SignedMax, _) if is_natural(a) || is_natural(b) => {
            a.join(b).bounded(Some(a.signed_range(from).1.max(b.signed_range(from).1) as u64))
        }
        (UnsignedMax | SignedMin | SignedMax, _) => a.join(b),
        (CountOnes, _) => Bits::at_most(a.possible.count_ones().into()),
        (LeadingZeros, _) => Bits::at_most(primitive.apply(from, to, [a.ones, 0, 0])),
        (Reverse, _) => on_both(0),
        (SignExtend, _) if !is_natural(a) => on_both(0),
        (ZeroExtend | SignExtend, _) => on_both(0).bounded(Some(a.max)),
        _ => Bits::unknown(to),
    }
}
