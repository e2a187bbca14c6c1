//! The integer that holds one lane while it is computed. An IR that stops at 64 bits does not pay for 128.

use std::fmt::Debug;

use super::float;
use super::primitive::Primitive::{self, *};

/// `u64` or `u128`. Bits above a value's size are zero.
pub trait Word: Copy + Eq + Default + Debug + From<u64> + Into<u128> + Send + Sync + 'static {
    /// The low bits of `value`.
    fn truncate(value: u128) -> Self;

    /// The low `bits` bits of `value`, which is first extended with its sign.
    fn from_signed(value: u64, bits: u8) -> Self;

    /// As [`Primitive::apply`].
    fn apply(primitive: Primitive, from: u8, to: u8, operands: [Self; 3]) -> Self;

    /// Its own half of `scratch`.
    fn scratch(scratch: &mut Scratch) -> &mut Vec<Self>;

    /// The low 64 bits.
    #[inline]
    fn low(self) -> u64 {
        self.into() as u64
    }
}

/// Room for the steps of a formula, in either word.
#[derive(Debug, Default)]
pub struct Scratch(Vec<u64>, Vec<u128>);

impl Word for u64 {
    #[inline]
    fn truncate(value: u128) -> u64 {
        value as u64
    }

    #[inline]
    fn from_signed(value: u64, bits: u8) -> u64 {
        value & super::mask(bits)
    }

    #[inline]
    fn apply(primitive: Primitive, from: u8, to: u8, operands: [u64; 3]) -> u64 {
        primitive.apply(from, to, operands)
    }

    #[inline]
    fn scratch(scratch: &mut Scratch) -> &mut Vec<u64> {
        &mut scratch.0
    }
}

impl Word for u128 {
    #[inline]
    fn truncate(value: u128) -> u128 {
        value
    }

    #[inline]
    fn from_signed(value: u64, bits: u8) -> u128 {
        value as i64 as u128 & mask(bits)
    }

    #[inline]
    fn apply(primitive: Primitive, from: u8, to: u8, operands: [u128; 3]) -> u128 {
        match from.max(to) {
            ..=64 => primitive.apply(from, to, operands.map(Word::low)).into(),
            _ => apply_at_128(primitive, from, to, operands) & mask(to),
        }
    }

    #[inline]
    fn scratch(scratch: &mut Scratch) -> &mut Vec<u128> {
        &mut scratch.1
    }
}

/// The value with the low `bits` bits set, for `bits` from 1 to 128.
#[inline]
pub fn mask(bits: u8) -> u128 {
    u128::MAX >> (128 - bits)
}

/// The low `bits` bits of `value`, read as two's complement.
#[inline]
pub fn signed(value: u128, bits: u8) -> i128 {
    (value << (128 - bits)) as i128 >> (128 - bits)
}

/// A primitive whose operands or result have 128 bits. No float has that size.
fn apply_at_128(primitive: Primitive, from: u8, to: u8, [a, b, c]: [u128; 3]) -> u128 {
    let (x, y, count) = (signed(a, from), signed(b, from), b & 127);
    let real = || float::decode(a as u64, from);
    let round = |number: f64| float::encode(number, to).into();
    match primitive {
        Add => a.wrapping_add(b),
        Sub => a.wrapping_sub(b),
        Mul => a.wrapping_mul(b),
        UnsignedMulHigh => a.carrying_mul(b, 0).1,
        // A negative factor, read as unsigned, is too great by 2^128, which adds the other factor to the high half.
        SignedMulHigh => {
            a.carrying_mul(b, 0).1.wrapping_sub(if x < 0 { b } else { 0 }).wrapping_sub(if y < 0 { a } else { 0 })
        }
        UnsignedDiv | UnsignedRem | SignedDiv | SignedRem if b == 0 => 0,
        UnsignedDiv => a / b,
        UnsignedRem => a % b,
        SignedDiv => x.wrapping_div(y) as u128,
        SignedRem => x.wrapping_rem(y) as u128,
        And => a & b,
        Or => a | b,
        Xor => a ^ b,
        ShiftLeft => a << count,
        UnsignedShiftRight => a >> count,
        SignedShiftRight => (x >> count) as u128,
        Equal => (a == b).into(),
        UnsignedLess => (a < b).into(),
        SignedLess => (x < y).into(),
        UnsignedMin => a.min(b),
        UnsignedMax => a.max(b),
        SignedMin => x.min(y) as u128,
        SignedMax => x.max(y) as u128,
        Select if a != 0 => b,
        Select => c,
        CountOnes => a.count_ones().into(),
        LeadingZeros => a.leading_zeros().into(),
        Reverse => a.reverse_bits(),
        ZeroExtend => a,
        SignExtend => x as u128,
        // Going through `f64` would round twice.
        SignedToFloat if to == 32 => (x as f32).to_bits().into(),
        UnsignedToFloat if to == 32 => (a as f32).to_bits().into(),
        SignedToFloat => round(x as f64),
        UnsignedToFloat => round(a as f64),
        FloatToSigned => real() as i128 as u128,
        FloatToUnsigned => real() as u128,
        Load | Store => 0,
        _ => unreachable!("`{}` works on floats alone", primitive.name()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn high_halves_of_128_bit_products() {
        let high = |primitive, a: i128, b: i128| u128::apply(primitive, 128, 128, [a as u128, b as u128, 0]) as i128;
        assert_eq!(high(UnsignedMulHigh, -1, -1), -2);
        assert_eq!(high(SignedMulHigh, -1, -1), 0);
        assert_eq!(high(SignedMulHigh, -1, 1), -1);
        assert_eq!(high(SignedMulHigh, i128::MIN, i128::MIN), 1 << 126);
        assert_eq!(high(SignedMulHigh, i128::MIN, 6), -3);
    }

    #[test]
    fn conversions_cross_the_64_bit_line() {
        assert_eq!(u128::apply(SignExtend, 8, 128, [0x80, 0, 0]), -128_i128 as u128);
        assert_eq!(u128::apply(ZeroExtend, 128, 16, [u128::MAX, 0, 0]), 0xffff);
        assert_eq!(u128::apply(UnsignedToFloat, 128, 32, [1 << 100, 0, 0]), 2_f32.powi(100).to_bits().into());
        assert_eq!(u128::apply(FloatToSigned, 64, 128, [(-1e300_f64).to_bits().into(), 0, 0]), 1 << 127);
    }
}
