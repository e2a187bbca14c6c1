//! Seeded inputs for a shape, on which other terms are compared with it. Floats need only come close, since a rule may
//! be one over the reals. Whatever passes is a guess, for the prover to judge.

use fastrand::Rng;
use itertools::Itertools;
use rules_runtime::internal::Folder;
use rules_runtime::internal::{float, mask};

use super::term::Term;

const SAMPLES: usize = 160;
const DRAWS: usize = 1500;
/// How many samples tell terms apart while they are enumerated. A shape with fewer is hardly ever defined.
pub const FINGERPRINT_SAMPLES: usize = 16;

/// The relative errors within which floats are near, and very near.
const NEAR: f64 = 0.03;
const VERY_NEAR: f64 = 1e-5;
const VERY_NEAR_HALF: f64 = 2e-3;
/// Added to the magnitude that an error is relative to, so that a result near zero may have one too.
const MAGNITUDE_FLOOR: f64 = 0.03;
/// How many times larger each error may be at 16 bits.
const HALF_SLACK: f64 = 8.0;

/// How a value is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ValueType {
    pub bits: u8,
    pub is_float: bool,
}

pub struct Samples<'a> {
    /// The type of the shape.
    pub result: ValueType,
    /// The shape's unknowns, by their numbers.
    pub unknowns: Vec<(Term<'a>, ValueType)>,
    /// For each sample, the value of each unknown.
    pub inputs: Vec<Vec<u64>>,
    /// For each sample, the value of the shape, which is no NaN or infinity.
    pub outputs: Vec<u64>,
}

impl<'a> Samples<'a> {
    pub fn new(shape: &Term<'a>, folder: &mut Folder) -> Option<Self> {
        let typed =
            shape.typed_parts().map(|(part, is_float)| (part, ValueType { bits: part.bits(), is_float })).collect_vec();
        let with_type = |leaf: &Term<'a>| {
            let is_float = typed.iter().any(|(part, ty)| *part == leaf && ty.is_float);
            (leaf.clone(), ValueType { bits: leaf.bits(), is_float })
        };
        let unknowns = shape.parts().filter(|part| part.unknown().is_some()).unique().map(with_type).collect();
        let mut samples = Samples { result: typed[0].1, unknowns, inputs: Vec::new(), outputs: Vec::new() };
        let literal = |&(part, ty): &(&Term<'a>, ValueType)| {
            if let Term::Literal(value, _) = part { Some((*value, ty)) } else { None }
        };
        let (literals, mut rng) = (typed.iter().filter_map(literal).collect_vec(), Rng::with_seed(0));
        for _ in 0..DRAWS {
            let mut known = literals.clone();
            // The first samples have nothing special, so that they tell most terms apart.
            let is_plain = samples.inputs.len() < FINGERPRINT_SAMPLES / 2;
            for &(_, ty) in &samples.unknowns {
                known.push((draw(&mut rng, ty, &known, is_plain), ty));
            }
            let input = known[literals.len()..].iter().map(|&(value, _)| value).collect_vec();
            if let Some(output) = samples.value_of(shape, folder, &input) {
                samples.inputs.push(input);
                samples.outputs.push(output);
            }
            if samples.inputs.len() == SAMPLES {
                break;
            }
        }
        (samples.inputs.len() >= FINGERPRINT_SAMPLES).then_some(samples)
    }

    fn value_of(&self, term: &Term<'a>, folder: &mut Folder, input: &[u64]) -> Option<u64> {
        let ValueType { bits, is_float } = self.result;
        term.evaluate(folder, input).filter(|&value| !is_float || float::decode(value, bits).is_finite())
    }

    /// A bit for each unknown whose value makes a difference to the shape.
    pub fn essential(&self, shape: &Term<'a>, folder: &mut Folder) -> u32 {
        let matters = |&unknown: &usize| {
            self.inputs.iter().circular_tuple_windows().zip(&self.outputs).any(|((input, next), &output)| {
                let mut changed = input.clone();
                changed[unknown] = next[unknown];
                self.value_of(shape, folder, &changed).is_some_and(|value| !self.is_near(value, output))
            })
        };
        (0..self.unknowns.len()).filter(matters).fold(0, |bits, unknown| bits | 1 << unknown)
    }

    /// Whether two results may differ by rounding alone, even after a cancellation.
    pub fn is_near(&self, a: u64, b: u64) -> bool {
        self.is_within(a, b, NEAR)
    }

    fn is_within(&self, a: u64, b: u64, share: f64) -> bool {
        let ValueType { bits, is_float } = self.result;
        if a == b || !is_float {
            return a == b;
        }
        let (a, b) = (float::decode(a, bits), float::decode(b, bits));
        (a - b).abs() <= share * (a.abs().min(b.abs()) + MAGNITUDE_FLOOR) * if bits == 16 { HALF_SLACK } else { 1.0 }
    }

    /// Whether a term is near the shape on all samples, and very near on three quarters.
    pub fn agree(&self, term: &Term<'a>, folder: &mut Folder) -> bool {
        let (mut rough, fine) = (0, if self.result.bits == 16 { VERY_NEAR_HALF } else { VERY_NEAR });
        self.inputs.iter().zip(&self.outputs).all(|(input, &output)| {
            let Some(value) = self.value_of(term, folder, input) else { return false };
            rough += usize::from(!self.is_within(value, output, fine));
            self.is_near(value, output) && rough <= self.inputs.len() / 4
        })
    }
}

/// A value that is often an edge case, or next to one that is `known`.
fn draw(rng: &mut Rng, ty: ValueType, known: &[(u64, ValueType)], is_plain: bool) -> u64 {
    let others = known.iter().filter(|(_, other)| *other == ty).map(|&(value, _)| value).collect_vec();
    // The last arm of each `match` is the plain one.
    let (other, kind) = (rng.choice(others).unwrap_or(0), if is_plain { u8::MAX } else { rng.u8(..12) });
    if ty.is_float {
        let (other, signed) = (float::decode(other, ty.bits), rng.f64() * 2.0 - 0.8);
        let number = match kind {
            0 => [0.0, 1.0, -1.0][rng.usize(..3)],
            1 => other,
            2 => other * (0.5 + rng.f64()),
            3 => signed * 40.0,
            4 => rng.f64(),
            _ => signed * 3.0,
        };
        return float::encode(if number.is_finite() { number } else { signed }, ty.bits);
    }
    let sign = 1 << (ty.bits - 1);
    mask(ty.bits)
        & match kind {
            0 => [0, 1, u64::MAX, sign, sign - 1][rng.usize(..5)],
            1 | 2 => other,
            3 => other.wrapping_add(rng.u64(..3)).wrapping_sub(1),
            4 | 5 => rng.i64(-8..40) as u64,
            6 => 1 << rng.u8(..ty.bits),
            _ => rng.u64(..),
        }
}
