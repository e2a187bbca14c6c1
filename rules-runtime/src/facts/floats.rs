//! The range of a float.
//!
//! Rounding is monotonic, so the rounded results at the ends of intervals bound all others. Intervals are ordered
//! with -0 below +0, which is what tells the sign of `1 / |x|`.

use std::f64::consts::PI;

use super::Bits;
use super::precision::{DIVISION_ULPS, Precision, ROOT_ULPS};
use crate::semantics::float::{decode, encode, least_normal};
use crate::semantics::{Kind, Primitive};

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
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        let key = |range: &Self| {
            (range.low.to_bits(), range.high.to_bits(), range.may_be_nan, range.may_be_zero, range.is_integral)
        };
        key(self) == key(other)
    }
}

/// Neither may be NaN. Two zeros are equal, so each order picks another one, and the sign of either survives. Unlike
/// `total_cmp`, this stays in the float unit.
#[inline]
fn least(a: f64, b: f64) -> f64 {
    let pick = |a: f64, b: f64| if a < b { a } else { b };
    f64::from_bits(pick(a, b).to_bits() | pick(b, a).to_bits())
}

/// As [`least`], but only a sign that both zeros have survives.
#[inline]
fn greatest(a: f64, b: f64) -> f64 {
    let pick = |a: f64, b: f64| if a > b { a } else { b };
    f64::from_bits(pick(a, b).to_bits() & pick(b, a).to_bits())
}

impl FloatRange {
    pub(super) const UNKNOWN: FloatRange = FloatRange::new(-INFINITY, INFINITY, true, false);
    const NAN: FloatRange = FloatRange::new(INFINITY, -INFINITY, true, true);

    #[inline]
    const fn new(low: f64, high: f64, may_be_nan: bool, is_integral: bool) -> FloatRange {
        FloatRange { low, high, may_be_nan, may_be_zero: low <= 0.0 && high >= 0.0, is_integral }
    }

    #[inline]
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

    #[inline]
    fn magnitude(self) -> FloatRange {
        FloatRange { low: greatest(0.0, greatest(self.low, -self.high)), high: greatest(self.high, -self.low), ..self }
    }

    #[inline]
    pub(super) fn may_be_subnormal(self, size: u8) -> bool {
        !self.is_integral && self.low < least_normal(size) && self.high > -least_normal(size)
    }

    /// The range where a subnormal, which it has, may be read as zero.
    #[inline]
    pub(super) fn flushed(self) -> FloatRange {
        FloatRange { low: least(self.low, 0.0), high: greatest(self.high, -0.0), may_be_zero: true, ..self }
    }

    /// A wider range. `down` takes the magnitude of an end that moves toward zero, and `up` that of any other.
    #[inline]
    pub(super) fn with_magnitudes(self, down: impl Fn(f64) -> f64, up: impl Fn(f64) -> f64) -> FloatRange {
        if self.low > self.high {
            return self;
        }
        let raise = |end: f64| if end.is_sign_negative() { -down(-end) } else { up(end) };
        FloatRange::new(-raise(-self.low), raise(self.high), self.may_be_nan, self.is_integral)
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

/// `a + b`, rounded down. Terms that cancel give -0 then.
fn sum_rounded_down(a: f64, b: f64) -> f64 {
    let sum = -(-a - b);
    if sum.is_nan() {
        -INFINITY
    } else if sum - a > b || sum - b > a {
        sum.next_down()
    } else {
        sum
    }
}

fn sum(a: FloatRange, b: FloatRange) -> FloatRange {
    let (low, high) = (sum_rounded_down(a.low, b.low), -sum_rounded_down(-a.high, -b.high));
    let infinities_meet = a.low == -INFINITY && b.high == INFINITY || a.high == INFINITY && b.low == -INFINITY;
    let may_be_nan = a.may_be_nan || b.may_be_nan || infinities_meet;
    FloatRange::new(low, high, may_be_nan, a.is_integral && b.is_integral)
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

#[inline]
pub(super) fn rounds_to_integer(primitive: Primitive) -> bool {
    matches!(primitive, Primitive::Floor | Primitive::Ceil | Primitive::Trunc | Primitive::RoundEven)
}

/// The result of a primitive from floats to a float. `same` says that the first two operands are one value.
pub(super) fn apply(
    primitive: Primitive,
    precision: Precision,
    [from, to]: [u8; 2],
    operands: [FloatRange; 3],
    same: bool,
) -> FloatRange {
    use Primitive::*;
    if operands[..primitive.operands().len()].iter().any(|range| range.low > range.high) {
        return FloatRange::UNKNOWN;
    }
    match (primitive, operands) {
        (FloatNeg, [a, ..]) => return a.negated(),
        (FloatAbs, [a, ..]) => return a.magnitude(),
        (FloatMin, [a, b, _]) => return extreme(a, b, least),
        (FloatMax, [a, b, _]) => return extreme(a, b, greatest),
        _ => {}
    }
    let format = precision.format(to);
    // With no more digits than singles, the ends have exact products.
    let narrow = precision.format(from).filter(|_| from == 64);
    let [a, b, c] = narrow.map_or(operands, |format| operands.map(|range| format.rounded(range)));
    let monotonic = |a: FloatRange, may_be_nan: bool, is_integral: bool| {
        let [low, high] = [a.low, a.high].map(|end| f64::from_bits(primitive.apply(64, 64, [end.to_bits(), 0, 0])));
        FloatRange::new(low, high, may_be_nan, is_integral)
    };
    let natural_part = FloatRange { low: greatest(a.low, -0.0), high: greatest(a.high, -0.0), ..a };
    let range = match (primitive, format) {
        (FloatAdd, _) => sum(a, b),
        (FloatMul, _) => product(a, b, same),
        (FloatDiv, None) => quotient(a, b),
        (FloatDiv, Some(format)) if format.bounds_division_by(b.magnitude()) => {
            format.off_by(DIVISION_ULPS, quotient(a, b))
        }
        // Only the sign is left. The reciprocal may be zero, which times infinity is NaN.
        (FloatDiv, Some(_)) => {
            let signs = quotient(a, b).with_magnitudes(|_| 0.0, |_| INFINITY);
            FloatRange { may_be_nan: signs.may_be_nan || a.may_be_infinite(), ..signs }
        }
        (FloatMulAdd, None) => sum(product(a, b, same).widened(), c).widened(),
        // The product may be rounded too.
        (FloatMulAdd, Some(format)) => sum(format.rounded(product(a, b, same)), c),
        (FloatSqrt, _) => {
            let root = monotonic(natural_part, a.may_be_nan || a.low < 0.0, false);
            format.map_or(root, |format| format.off_by(ROOT_ULPS, root))
        }
        (Floor | Ceil | Trunc | RoundEven, _) => monotonic(a, a.may_be_nan, true),
        (FloatToFloat, _) => a,
        (Sin | Cos, None) => FloatRange::new(-1.0, 1.0, a.may_be_nan || a.may_be_infinite(), false),
        // Vulkan bounds the error in this interval alone.
        (Sin | Cos, Some(format)) if a.magnitude().high <= PI => {
            FloatRange::new(-1.0 - format.sine_error, 1.0 + format.sine_error, a.may_be_nan, false)
        }
        // Of these no more than the sign is claimed.
        (Exp2, _) => FloatRange::new(0.0, INFINITY, a.may_be_nan, false),
        (Log2, _) => FloatRange::new(-INFINITY, INFINITY, a.may_be_nan || a.low < 0.0, false),
        (Pow, _) if a.low.is_sign_positive() => FloatRange::new(0.0, INFINITY, true, false),
        (Pow, _) if a.low == 0.0 && b.low >= 0.0 => FloatRange::new(-0.0, INFINITY, true, false),
        _ => return FloatRange::UNKNOWN,
    };
    format.map_or_else(|| range.rounded(to), |format| format.rounded(range))
}

pub(super) fn from_integer(primitive: Primitive, precision: Precision, from: u8, to: u8, a: Bits) -> FloatRange {
    let (least, greatest) = a.signed_range(from);
    let ends = if primitive == Primitive::SignedToFloat { [least as u64, greatest as u64] } else { [a.ones, a.max] };
    let at = |size: u8| {
        let [low, high] = ends.map(|end| decode(primitive.apply(from, size, [end, 0, 0]), size));
        FloatRange::new(low, high, false, true)
    };
    let range = match precision.format(to) {
        None => at(to),
        // A double holds the ends exactly up to 2^53.
        Some(format) if at(64).magnitude().high < (1_u64 << f64::MANTISSA_DIGITS) as f64 => format.rounded(at(64)),
        Some(format) => format.rounded(at(64).widened()),
    };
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
