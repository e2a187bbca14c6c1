//! Sure bounds on the real value of each term, to tell a wrong rule from one that only rounds differently.

use rules_runtime::internal::Primitive::{self, *};

use crate::bits::{self, float, is_float_size, mask, signed};
use crate::graph::{Expr, Graph, gives_float, precision, reads_float};

/// What is sure of a term's value. Nothing is, where it has none.
#[derive(Clone, Copy, Debug, Default)]
pub struct Bounds {
    pub bits: Option<u128>,
    pub range: Option<Range>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Range {
    pub low: f64,
    pub high: f64,
}

/// Below this magnitude, the error of a product may itself be rounded.
const TINY: f64 = 1e-140;
/// A generous bound on the relative error of `libm`.
const LIBM_ERROR: f64 = 1e-14;

impl Range {
    fn point(number: f64) -> Range {
        Range { low: number, high: number }
    }

    /// Around a result that was rounded once.
    fn rounded(number: f64, is_exact: bool) -> Range {
        if is_exact { Range::point(number) } else { Range { low: number.next_down(), high: number.next_up() } }
    }

    fn approximate(number: f64) -> Range {
        let error = number.abs() * LIBM_ERROR + f64::MIN_POSITIVE;
        Range { low: number - error, high: number + error }
    }

    fn single(self) -> Option<f64> {
        (self.low == self.high).then_some(self.low)
    }

    /// For a function that is monotonic in each operand over these ranges.
    fn corners(self, other: Range, function: impl Fn(f64, f64) -> Range) -> Option<Range> {
        let pairs = [(self.low, other.low), (self.low, other.high), (self.high, other.low), (self.high, other.high)];
        let corners = pairs.map(|(a, b)| function(a, b));
        let hull = |a: Range, b: Range| Range { low: a.low.min(b.low), high: a.high.max(b.high) };
        corners
            .iter()
            .all(|corner| corner.low.is_finite() && corner.high.is_finite())
            .then(|| corners.into_iter().reduce(hull))?
    }

    fn map(self, function: impl Fn(f64) -> Range) -> Option<Range> {
        self.corners(self, |a, _| function(a))
    }
}

fn sum(a: f64, b: f64) -> Range {
    Range::rounded(a + b, a + b - a == b && a + b - b == a)
}

fn is_product(a: f64, b: f64, product: f64) -> bool {
    if a == 0.0 || b == 0.0 { product == 0.0 } else { product.abs() > TINY && libm::fma(a, b, -product) == 0.0 }
}

fn product(a: f64, b: f64) -> Range {
    Range::rounded(a * b, is_product(a, b, a * b))
}

fn power_of_two(exponent: f64) -> Range {
    let power = libm::exp2(exponent);
    if exponent.fract() == 0.0 && power > TINY { Range::point(power) } else { Range::approximate(power) }
}

fn logarithm(number: f64) -> Range {
    let (fraction, exponent) = libm::frexp(number);
    if fraction == 0.5 { Range::point(f64::from(exponent - 1)) } else { Range::approximate(libm::log2(number)) }
}

/// Whether a constant uses more than half of its precision, as `0.1`, `1 / 65535` and `1e20` do, and so probably stands
/// for another number. An integer among others that its size holds is taken at its word.
pub fn is_rounded(value: u128, bits: u8) -> bool {
    let number = float::decode(value, bits);
    let is_counted = number.fract() == 0.0 && number.abs() <= libm::scalbn(1.0, precision(bits).into());
    let has_finite_neighbours = float::decode(value.wrapping_add(1), bits).is_finite() && number.is_finite();
    let is_long = value & mask(precision(bits) / 2) != 0 && libm::frexp(number).0.abs() != 0.5;
    has_finite_neighbours && is_long && !is_counted
}

impl Bounds {
    fn of_bits(value: u128, bits: u8) -> Bounds {
        let number = (is_float_size(bits)).then(|| float::decode(value, bits)).filter(|number| number.is_finite());
        Bounds { bits: Some(value), range: number.map(Range::point) }
    }

    fn of_constant(value: u128, bits: u8) -> Bounds {
        let number = |value: u128| float::decode(value, bits);
        let range = if is_float_size(bits) && is_rounded(value, bits) {
            let half_step = |neighbour: u128| {
                if bits == 64 { number(neighbour) } else { number(neighbour).midpoint(number(value)) }
            };
            let (a, b) = (half_step(value - 1), half_step(value + 1));
            Range { low: a.min(b), high: a.max(b) }
        } else {
            Range::point(number(value))
        };
        Bounds { bits: Some(value), range: (is_float_size(bits) && !range.low.is_nan()).then_some(range) }
    }

    fn of_range(range: Option<Range>, bits: u8) -> Bounds {
        // A real zero has no sign, so its bits are not sure.
        let exact = range.and_then(Range::single).filter(|&number| number != 0.0 && float::is_exact(number, bits));
        Bounds { bits: exact.map(|number| float::encode(number, bits)), range }
    }
}

/// The bounds of every term of a graph.
pub fn bounds(graph: &Graph, assignment: &[u128]) -> Vec<Bounds> {
    let mut all: Vec<Bounds> = Vec::with_capacity(graph.len());
    for term in graph.terms() {
        let bits = graph.bits(term);
        all.push(match graph.node(term) {
            Expr::Input(index) => Bounds::of_bits(assignment[index], bits),
            Expr::Constant(value) => Bounds::of_constant(value, bits),
            Expr::Apply(primitive, operands) => apply(
                primitive,
                graph.operand_bits(primitive, operands),
                bits,
                operands.map(|operand| all[operand.index()]),
            ),
        });
    }
    all
}

/// Whether `result` is what the primitive gives over the reals.
pub fn gives_exactly(primitive: Primitive, from: u8, to: u8, operands: [u128; 3], result: u128) -> bool {
    let bounds = apply(primitive, from, to, operands.map(|value| Bounds::of_bits(value, from)));
    bounds.range == Some(Range::point(float::decode(result, to)))
}

fn apply(primitive: Primitive, from: u8, to: u8, operands @ [a, b, c]: [Bounds; 3]) -> Bounds {
    let bits = match (primitive, a.bits, b.bits) {
        (Select, test, _) => return test.map_or_else(Bounds::default, |test| if test == 1 { b } else { c }),
        (And, Some(0), _) | (And, _, Some(0)) => Some(0),
        (Or, Some(1), _) | (Or, _, Some(1)) if to == 1 => Some(1),
        _ if gives_float(primitive) => return Bounds::of_range(arithmetic(primitive, from, operands), to),
        _ if reads_float(primitive, 0) => of_numbers(primitive, to, a.range, b.range),
        (_, a, b) => a.zip(b).map(|(a, b)| bits::apply(primitive, from, to, [a, b, 0])),
    };
    bits.map_or_else(Bounds::default, |value| Bounds::of_bits(value, to))
}

/// A primitive that reads floats and gives bits.
fn of_numbers(primitive: Primitive, to: u8, a: Option<Range>, b: Option<Range>) -> Option<u128> {
    let (a, b) = (a?, if primitive.operands().len() == 2 { b? } else { Range::point(0.0) });
    let overlaps = a.low <= b.high && b.low <= a.high;
    if matches!(primitive, FloatEqual | Exponent) && overlaps && (a.single().is_none() || b.single().is_none()) {
        return None;
    }
    let at = |a: f64, b: f64| bits::apply(primitive, 64, to, [a, b, 0.0].map(|number| number.to_bits().into()));
    Some(at(a.low, b.high)).filter(|&result| result == at(a.high, b.low))
}

fn arithmetic(primitive: Primitive, from: u8, [first, second, third]: [Bounds; 3]) -> Option<Range> {
    if matches!(primitive, SignedToFloat | UnsignedToFloat) {
        let integer =
            if primitive == SignedToFloat { signed(first.bits?, from) } else { first.bits?.try_into().ok()? };
        return Some(Range::rounded(integer as f64, integer as f64 as i128 == integer && integer != i128::MAX));
    }
    let a = first.range?;
    let exact = |a: f64, b: f64| Range::point(f64::from_bits(primitive.apply(64, 64, [a.to_bits(), b.to_bits(), 0])));
    match primitive {
        FloatAbs if a.low < 0.0 && a.high > 0.0 => Some(Range { low: 0.0, high: a.high.max(-a.low) }),
        FloatNeg | FloatAbs | Floor | Ceil | Trunc | RoundEven | FloatToFloat | FloatToFloatTowardZero => {
            a.map(|a| exact(a, 0.0))
        }
        FloatMin | FloatMax => a.corners(second.range?, exact),
        FloatAdd => a.corners(second.range?, sum),
        FloatMul => a.corners(second.range?, product),
        FloatMulAdd => a.corners(second.range?, product)?.corners(third.range?, sum),
        FloatDiv => {
            let divisor = second.range.filter(|b| b.low > 0.0 || b.high < 0.0)?;
            a.corners(divisor, |a, b| Range::rounded(a / b, is_product(a / b, b, a)))
        }
        FloatSqrt => a.map(|a| Range::rounded(a.sqrt(), is_product(a.sqrt(), a.sqrt(), a))),
        Scale => a.corners(power_of_two(signed(second.bits?, 32) as f64), product),
        Exp2 => a.map(power_of_two),
        Log2 => a.map(logarithm),
        // Neither changes faster than its operand.
        Sin | Cos => {
            let (near, width) = (Range::approximate(exact(a.low, 0.0).low), (a.high - a.low) * 2.0);
            near.corners(Range { low: -width, high: width }, sum)
        }
        Pow => {
            let b = second.range?;
            let is_monotonic = a.low > 0.0 || a.single().and(b.single()).is_some();
            is_monotonic.then(|| a.corners(b, |a, b| Range::approximate(libm::pow(a, b))))?
        }
        _ => None,
    }
}
