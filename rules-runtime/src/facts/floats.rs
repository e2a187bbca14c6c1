//! The range of a float.
//!
//! Rounding is monotonic, so the rounded results at the ends of intervals bound all others. Intervals are ordered
//! with -0 below +0, which is what tells the sign of `1 / |x|`.

use std::cmp::{max_by, min_by};

use super::Bits;
use crate::float::{decode, encode};
use crate::primitive::Primitive;
use crate::types::Kind;

const INFINITY: f64 = f64::INFINITY;

/// What is known of a value as a float. All but `may_be_nan` speak only of the values that are not NaN.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct FloatRange {
    /// The least value. It is above `high` if the value is always NaN.
    pub low: f64,
    /// The greatest value.
    pub high: f64,
    /// Whether it may be NaN.
    pub may_be_nan: bool,
    /// Whether it may be either zero.
    pub may_be_zero: bool,
    /// Whether it is always a whole number or an infinity.
    pub is_integral: bool,
}

/// Tells the zeros apart.
impl PartialEq for FloatRange {
    fn eq(&self, other: &Self) -> bool {
        let key = |range: &Self| {
            (range.low.to_bits(), range.high.to_bits(), range.may_be_nan, range.may_be_zero, range.is_integral)
        };
        key(self) == key(other)
    }
}

fn least(a: f64, b: f64) -> f64 {
    min_by(a, b, f64::total_cmp)
}

fn greatest(a: f64, b: f64) -> f64 {
    max_by(a, b, f64::total_cmp)
}

impl FloatRange {
    pub(super) const UNKNOWN: FloatRange = FloatRange::new(-INFINITY, INFINITY, true, false);
    const NAN: FloatRange = FloatRange::new(INFINITY, -INFINITY, true, true);

    const fn new(low: f64, high: f64, may_be_nan: bool, is_integral: bool) -> FloatRange {
        FloatRange { low, high, may_be_nan, may_be_zero: low <= 0.0 && high >= 0.0, is_integral }
    }

    pub(super) fn constant(value: u64, size: u8) -> FloatRange {
        match decode(value, size) {
            _ if !Kind::Float.sizes().contains(size) => FloatRange::UNKNOWN,
            number if number.is_nan() => FloatRange::NAN,
            number => FloatRange::new(
                number,
                number,
                false,
                number.abs() >= 4503599627370496.0 || number as i64 as f64 == number,
            ),
        }
    }

    #[cfg(test)]
    pub(super) fn admits(self, value: u64, size: u8) -> bool {
        self.join(FloatRange::constant(value, size)) == self
    }

    pub(super) fn join(self, other: FloatRange) -> FloatRange {
        FloatRange {
            low: least(self.low, other.low),
            high: greatest(self.high, other.high),
            may_be_nan: self.may_be_nan || other.may_be_nan,
            may_be_zero: self.may_be_zero || other.may_be_zero,
            is_integral: self.is_integral && other.is_integral,
        }
    }

    fn may_be_infinite(self) -> bool {
        self.low == -INFINITY || self.high == INFINITY
    }

    fn negated(self) -> FloatRange {
        FloatRange { low: -self.high, high: -self.low, ..self }
    }

    fn magnitude(self) -> FloatRange {
        FloatRange { low: greatest(0.0, greatest(self.low, -self.high)), high: greatest(self.high, -self.low), ..self }
    }

    /// The same range, rounded to `size` bits.
    fn rounded(self, size: u8) -> FloatRange {
        let round = |number: f64| decode(encode(number, size), size);
        FloatRange::new(round(self.low), round(self.high), self.may_be_nan, self.is_integral)
    }

    /// One step wider at each end, for ends that were not computed exactly. Signs stay.
    fn widened(self) -> FloatRange {
        let low = if self.low.to_bits() == 0 { 0.0 } else { self.low.next_down() };
        let high = if (-self.high).to_bits() == 0 { -0.0 } else { self.high.next_up() };
        FloatRange::new(low, high, self.may_be_nan, self.is_integral)
    }
}

fn sum(a: FloatRange, b: FloatRange) -> FloatRange {
    let or = |number: f64, end: f64| if number.is_nan() { end } else { number };
    let infinities_meet = a.low == -INFINITY && b.high == INFINITY || a.high == INFINITY && b.low == -INFINITY;
    let may_be_nan = a.may_be_nan || b.may_be_nan || infinities_meet;
    FloatRange::new(
        or(a.low + b.low, -INFINITY),
        or(a.high + b.high, INFINITY),
        may_be_nan,
        a.is_integral && b.is_integral,
    )
}

/// The range of a product or quotient, from its corners. One that is NaN lies next to both zero and infinity.
fn corners(a: FloatRange, b: FloatRange, operation: impl Fn(f64, f64) -> f64) -> (f64, f64) {
    let corners = [(a.low, b.low), (a.low, b.high), (a.high, b.low), (a.high, b.high)];
    corners.into_iter().fold((INFINITY, -INFINITY), |(low, high), (x, y)| {
        let (near, far) = match operation(x, y) {
            corner if corner.is_nan() => (0.0 * x.signum() * y.signum(), INFINITY * x.signum() * y.signum()),
            corner => (corner, corner),
        };
        (least(low, least(near, far)), greatest(high, greatest(near, far)))
    })
}

fn product(a: FloatRange, b: FloatRange, same: bool) -> FloatRange {
    let (a, b) = if same { (a.magnitude(), a.magnitude()) } else { (a, b) };
    let zero_meets_infinity = !same && (a.may_be_zero && b.may_be_infinite() || b.may_be_zero && a.may_be_infinite());
    let (low, high) = corners(a, b, |x, y| x * y);
    FloatRange::new(low, high, a.may_be_nan || b.may_be_nan || zero_meets_infinity, a.is_integral && b.is_integral)
}

fn quotient(a: FloatRange, b: FloatRange) -> FloatRange {
    let is_indeterminate = a.may_be_zero && b.may_be_zero || a.may_be_infinite() && b.may_be_infinite();
    let has_one_sign = b.low.is_sign_negative() == b.high.is_sign_negative();
    let (low, high) = if has_one_sign { corners(a, b, |x, y| x / y) } else { (-INFINITY, INFINITY) };
    FloatRange::new(low, high, a.may_be_nan || b.may_be_nan || is_indeterminate, false)
}

/// Where one side is NaN the other comes through as it is.
fn extreme(a: FloatRange, b: FloatRange, pick: fn(f64, f64) -> f64) -> FloatRange {
    let both = a.join(b);
    let mut range = FloatRange::new(pick(a.low, b.low), pick(a.high, b.high), false, both.is_integral);
    for (side, other) in [(a, b), (b, a)] {
        if other.may_be_nan {
            range = range.join(side);
        }
    }
    FloatRange { may_be_nan: a.may_be_nan && b.may_be_nan, may_be_zero: range.may_be_zero && both.may_be_zero, ..range }
}

pub(super) fn rounds_to_integer(primitive: Primitive) -> bool {
    matches!(primitive, Primitive::Floor | Primitive::Ceil | Primitive::Trunc | Primitive::RoundEven)
}

/// The result of a primitive from floats to a float of `size` bits. `same` says that `a` and `b` are one value.
pub(super) fn apply(primitive: Primitive, size: u8, [a, b, c]: [FloatRange; 3], same: bool) -> FloatRange {
    use Primitive::*;
    if [a, b, c][..primitive.operands().len()].iter().any(|range| range.low > range.high) {
        return FloatRange::UNKNOWN;
    }
    let monotonic = |a: FloatRange, may_be_nan: bool, is_integral: bool| {
        let [low, high] = [a.low, a.high].map(|end| f64::from_bits(primitive.apply(64, 64, [end.to_bits(), 0, 0])));
        FloatRange::new(low, high, may_be_nan, is_integral)
    };
    let natural_part = FloatRange { low: greatest(a.low, -0.0), high: greatest(a.high, -0.0), ..a };
    let range = match primitive {
        FloatNeg => return a.negated(),
        FloatAbs => return a.magnitude(),
        FloatMin => return extreme(a, b, least),
        FloatMax => return extreme(a, b, greatest),
        FloatAdd => sum(a, b),
        FloatMul => product(a, b, same),
        FloatDiv => quotient(a, b),
        FloatMulAdd => sum(product(a, b, same).widened(), c).widened(),
        FloatSqrt => monotonic(natural_part, a.may_be_nan || a.low < 0.0, false),
        Floor | Ceil | Trunc | RoundEven => monotonic(a, a.may_be_nan, true),
        FloatToFloat => a,
        // Hardware only approximates these, so no more is claimed than every implementation gives.
        Exp2 => FloatRange::new(0.0, INFINITY, a.may_be_nan, false),
        Log2 => FloatRange::new(-INFINITY, INFINITY, a.may_be_nan || a.low < 0.0, false),
        Sin | Cos => FloatRange::new(-1.0, 1.0, a.may_be_nan || a.may_be_infinite(), false),
        Pow if a.low.is_sign_positive() => FloatRange::new(0.0, INFINITY, true, false),
        _ => FloatRange::UNKNOWN,
    };
    range.rounded(size)
}

pub(super) fn from_integer(primitive: Primitive, from: u8, to: u8, a: Bits) -> FloatRange {
    let (least, greatest) = a.signed_range(from);
    let ends = if primitive == Primitive::SignedToFloat { [least as u64, greatest as u64] } else { [a.ones, a.max] };
    let [low, high] = ends.map(|end| decode(primitive.apply(from, to, [end, 0, 0]), to));
    let range = FloatRange::new(low, high, false, true);
    FloatRange { may_be_zero: range.may_be_zero && a.ones == 0, ..range }
}

/// The result of a primitive from floats to an integer or a truth value.
pub(super) fn to_bits(primitive: Primitive, size: u8, [a, b]: [FloatRange; 2], same: bool) -> Bits {
    let ordered = !a.may_be_nan && !b.may_be_nan;
    let misses_zero = |a: FloatRange, b: FloatRange| !a.may_be_zero && b.low == 0.0 && b.high == 0.0;
    match primitive {
        Primitive::FloatEqual | Primitive::FloatLessEqual if same => Bits::truth(ordered, false),
        Primitive::FloatEqual => {
            Bits::truth(false, a.high < b.low || b.high < a.low || misses_zero(a, b) || misses_zero(b, a))
        }
        Primitive::FloatLess => Bits::truth(ordered && a.high < b.low && !same, same || a.low >= b.high),
        Primitive::FloatLessEqual => Bits::truth(ordered && a.high <= b.low && a.low <= a.high, a.low > b.high),
        Primitive::FloatToSigned if a.low <= -1.0 => Bits::unknown(size),
        Primitive::FloatToSigned | Primitive::FloatToUnsigned => {
            Bits::at_most(primitive.apply(64, size, [a.high.max(0.0).to_bits(), 0, 0]))
        }
        _ => Bits::unknown(size),
    }
}
