//! What is known of a value that is no constant: its bits, an upper bound, and its range as a float.
//!
//! Facts are worked out for primitives alone. An opcode's follow from running its meaning on its operands' facts, so
//! every opcode that has a meaning is analysed, in any IR. They cover every result that an instruction can have: any
//! bits where it is undefined, any NaN, and the errors of a GPU's arithmetic.

mod bits;
mod cache;
mod floats;
mod instruction;
mod phis;
mod possible;
mod precision;
mod regions;
mod samples;
mod sign_bits;

pub use bits::Bits;
pub(crate) use cache::Cache;
pub use floats::FloatRange;
pub(crate) use instruction::on_constant_operands;
pub use possible::Possible;
pub use regions::Region;
pub use samples::Samples;

use crate::ir::{AnyIr, Def, Operand, Value};
use crate::semantics::{Formula, Kind, Primitive, Sizes, Term};
use precision::Precision;

/// What holds of every lane of a value, whichever of its possible results an instruction gives.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Facts {
    /// Its bits, and its bound as an unsigned integer.
    pub bits: Bits,
    /// Its range when it is read as a float.
    pub float: FloatRange,
}

impl Facts {
    /// Nothing is known of a value of `size` bits.
    #[inline]
    pub(crate) fn unknown(size: u8) -> Facts {
        Facts { bits: Bits::unknown(size), float: FloatRange::UNKNOWN }
    }

    /// The facts of one constant.
    pub(crate) fn constant(value: u64, size: u8) -> Facts {
        match size {
            ..=64 => Facts { bits: Bits::constant(value, size), float: FloatRange::constant(value, size) },
            _ => Facts::unknown(size),
        }
    }

    /// Those of the lanes of a constant that are read. Nothing is known of anything else.
    #[inline]
    fn of_leaf<I: AnyIr>(ir: &I, read: Operand) -> Facts {
        let size = ir.shape(read.value).bits;
        if ir.def(read.value) != Def::Constant {
            return Facts::unknown(size);
        }
        let lane = |lane: u8| Facts::constant(ir.constant(read.value, lane), size);
        read.swizzle.lanes().skip(1).map(lane).fold(lane(read.swizzle.lane(0)), Facts::join)
    }

    /// Whether the facts allow `value`.
    fn admits(&self, value: u64, size: u8) -> bool {
        self.bits.admits(value, size) && self.float.admits(value, size)
    }

    /// What holds of a value that may be either.
    pub(crate) fn join(self, other: Facts) -> Facts {
        Facts { bits: self.bits.join(other.bits), float: self.float.join(other.float) }
    }
}

/// A step of a formula.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TermFacts {
    facts: Facts,
    /// The input that it equals as a float, if any. That is what gives `x * x` its sign.
    equals: Option<Operand>,
}

/// Runs a formula on facts. `input` gives an input's facts, and what it reads.
fn run(
    formula: &Formula,
    precision: Precision,
    steps: &mut Vec<TermFacts>,
    size_of: impl Fn(u16) -> u8,
    mut input: impl FnMut(u16, Option<u8>) -> (Facts, Operand),
) -> Facts {
    steps.clear();
    for &term in formula.terms.iter() {
        let step = match term {
            Term::Input(index, lane, _) => {
                let (facts, operand) = input(index, lane);
                TermFacts { facts, equals: Some(operand) }
            }
            Term::Constant(literal, size) => {
                let size = size.bits(&size_of);
                TermFacts { facts: Facts::constant(literal.at(size, &size_of), size), equals: None }
            }
            Term::Apply(Primitive::Equal, _, _, [a, b, _])
                if [[a, b], [b, a]]
                    .into_iter()
                    .any(|pair| sign_bits::restores(&formula.terms, steps, &size_of, pair)) =>
            {
                TermFacts { facts: Facts::constant(1, 1), equals: None }
            }
            Term::Apply(primitive, from, to, operands) => {
                let operands = operands.map(|step| &steps[step as usize]);
                let is_unchanged = floats::rounds_to_integer(primitive) && operands[0].facts.float.is_integral;
                let equals = operands[0].equals.filter(|_| is_unchanged);
                TermFacts {
                    facts: apply(primitive, precision, from.bits(&size_of), to.bits(&size_of), operands),
                    equals,
                }
            }
        };
        steps.push(step);
    }
    let mut results = formula.results.iter().map(|&step| steps[step as usize].facts);
    let first = results.next().expect("a formula has a result");
    results.fold(first, Facts::join)
}

/// Whether a test of one value is surely true at some size, though nothing is known of that value.
pub fn holds_without_facts(test: &Formula, sizes: Sizes) -> bool {
    sizes.iter().any(|size| {
        let unknown = (Facts::unknown(size), Operand::scalar(Value(0)));
        run(test, Precision::Ieee, &mut Vec::new(), |_| size, |_, _| unknown).bits.ones == 1
    })
}

fn apply(primitive: Primitive, precision: Precision, from: u8, to: u8, steps: [&TermFacts; 3]) -> Facts {
    let [a, b, c] = steps.map(|step| &step.facts);
    if from.max(to) > 64 || primitive.touches_memory() {
        return Facts::unknown(to);
    }
    let types = primitive.operands();
    let has_one_result = precision == Precision::Ieee || primitive.result().kind != Kind::Float;
    if has_one_result && steps[..types.len()].iter().all(|step| step.facts.bits.value().is_some()) {
        return Facts::constant(primitive.apply(from, to, [a, b, c].map(|facts| facts.bits.ones)), to);
    }
    let same = steps[0].equals.is_some() && steps[0].equals == steps[1].equals;
    match (primitive, types[0].kind, primitive.result().kind) {
        (Primitive::Select, ..) => match a.bits.value() {
            Some(0) => *c,
            Some(_) => *b,
            None => b.join(*c),
        },
        (_, Kind::Float, Kind::Float) => {
            let float = floats::apply(primitive, precision, [from, to], [a.float, b.float, c.float], same);
            Facts { bits: Bits::unknown(to), float }
        }
        (_, _, Kind::Float) => {
            Facts { bits: Bits::unknown(to), float: floats::from_integer(primitive, precision, from, to, a.bits) }
        }
        (_, Kind::Float, _) => {
            let bits = floats::to_bits(primitive, to, [a.float, b.float], same).with_sign_bits(1, to);
            Facts { bits, float: FloatRange::UNKNOWN }
        }
        _ => {
            let sign_bits = sign_bits::of_result(primitive, from, to, a.bits, b.bits);
            let bits = bits::apply(primitive, from, to, a.bits, b.bits).with_sign_bits(sign_bits, to);
            bits.value().map_or(Facts { bits, float: FloatRange::UNKNOWN }, |value| Facts::constant(value, to))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::semantics::{float, mask};

    fn draw(rng: &mut fastrand::Rng, kind: Kind, size: u8) -> u64 {
        const FLOATS: [f64; 11] = [0.0, 1e-310, 1e-42, 1e-7, 0.5, 1.0, 2.0, 3.5, 6e4, f64::INFINITY, f64::NAN];
        match (kind, rng.u8(..4)) {
            (Kind::Float, 1..) => {
                float::encode(FLOATS[rng.usize(..11)] * if rng.u8(..3) == 0 { -1.0 } else { 1.0 }, size)
            }
            (_, 1) => rng.u64(..9) & mask(size),
            (_, 2) => (crate::semantics::signed(rng.u64(..), size) >> rng.u8(..size)) as u64 & mask(size),
            _ => rng.u64(..) & mask(size),
        }
    }

    /// Each operand's facts are those of a few values, and the result's must allow every combination of those.
    #[test]
    fn facts_of_a_primitive_allow_all_its_results() {
        let mut rng = fastrand::Rng::with_seed(1);
        for &primitive in Primitive::ALL {
            let (types, result) = (primitive.operands(), primitive.result());
            let legal = types.iter().filter(|ty| ty.bits.is_none()).fold(Sizes::ALL, |sizes, ty| sizes & ty.sizes());
            for _ in 0..6000 {
                let from = rng.choice(legal.iter().collect::<Vec<_>>()).unwrap();
                let any = rng.choice((result.sizes() & Sizes::ALL).iter().collect::<Vec<_>>()).unwrap();
                let to = if primitive.is_conversion() || result.bits.is_some() { any } else { from };
                let operands: [(Vec<u64>, TermFacts); 3] = std::array::from_fn(|number| {
                    let ty = types[number.min(types.len() - 1)];
                    let size = ty.bits.unwrap_or(from);
                    let values: Vec<u64> = (0..rng.usize(1..4)).map(|_| draw(&mut rng, ty.kind, size)).collect();
                    let facts = values.iter().map(|&value| Facts::constant(value, size)).reduce(Facts::join).unwrap();
                    (values, TermFacts { facts, equals: Some(Operand::scalar(Value(number as u32))) })
                });
                let same = rng.u8(..4) == 0 && types.len() > 1 && types[0] == types[1];
                let [a, b, c] = [0, usize::from(!same), 2].map(|index| &operands[index]);
                let precision = [Precision::Ieee, Precision::Hardware][rng.usize(..2)];
                let facts = apply(primitive, precision, from, to, [&a.1, &b.1, &c.1]);
                for (x, y, z) in
                    a.0.iter().flat_map(|x| b.0.iter().flat_map(move |y| c.0.iter().map(move |z| (*x, *y, *z))))
                {
                    let value = primitive.apply(from, to, [x, if same { x } else { y }, z]);
                    assert!(
                        facts.admits(value, to),
                        "{primitive:?} {from}->{to} of {x:x} {y:x} {z:x} (same: {same}) is {value:x}: {facts:?}"
                    );
                }
            }
        }
    }
}
