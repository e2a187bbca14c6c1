//! Values for a sketch's free constants that meet their conditions and guards.
//!
//! A value has 64 bits, and stands for one of 128 by its sign.

use std::hash::BuildHasher;
use std::rc::Rc;

use rules_runtime::Operand;
use rules_runtime::internal::{Formula, Kind, Term, Word, float, mask};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::sketch::{Guard, Part, Sketch};
use crate::instance::{constant_meets, lane_test};
use crate::model::RuleSet;

/// How often the other constants are drawn again, while one is fitted to the guards.
const DRAWS: usize = 16;
/// The work of giving one constant its first value, and of running one term of a guard.
const CONSTANT_WORK: usize = 20;
const TERM_WORK: usize = 2;
/// How many literals of a formula yield candidates each on its own, and how many in pairs.
const LITERALS: usize = 16;
const PAIRED_LITERALS: usize = 4;

/// The candidates for each size, kind and list of conditions. Values such as 3 and 5 come before 0 and
/// 1, for which many rules would simplify the program away.
#[derive(Default)]
pub struct Pools(FxHashMap<(u8, Kind, Vec<usize>), Rc<[u64]>>);

/// The values from which one step of folding is likely to give `value`.
pub fn relatives(value: u64, bits: u8) -> impl Iterator<Item = u64> + Clone {
    let (size, bits) = (u64::from(bits), bits.min(64));
    let sign = 1 << (bits - 1);
    let inverse = if bits >= 16 { float::encode(1.0 / float::decode(value, bits), bits) } else { value };
    let (power, logarithm) = (1 << (value & 63), value.trailing_zeros().into());
    let near = [value, value.wrapping_neg(), !value, value ^ sign, value.wrapping_add(1), value.wrapping_sub(1)];
    let far = [power, logarithm, size.wrapping_sub(value), inverse, power - 1, value << 1, value >> 1];
    near.into_iter().chain(far).map(move |value| value & mask(bits))
}

fn literals(formula: &Formula, bits: u8) -> impl Iterator<Item = u64> + Clone {
    let literals = formula.terms.iter().filter_map(move |term| match *term {
        Term::Constant(literal, size) => Some(literal.at::<u64>(size.bits(|_| bits).min(64), |_| bits) & mask(bits)),
        _ => None,
    });
    literals.take(LITERALS)
}

/// The literals of a formula, and their relatives.
fn named_by(formula: &Formula, bits: u8) -> impl Iterator<Item = u64> {
    literals(formula, bits).flat_map(move |value| relatives(value, bits))
}

/// The likely solutions of an equation between two literals of a formula, such as 1001 for `3 * c == 3003`.
fn solutions(formula: &Formula, bits: u8) -> impl Iterator<Item = u64> {
    let literals = literals(formula, bits).take(PAIRED_LITERALS);
    let pairs = literals.clone().flat_map(move |a| literals.clone().filter(move |&b| a != b).map(move |b| (a, b)));
    let combined = |(a, b): (u64, u64)| [a.wrapping_add(b), a.wrapping_sub(b), a.wrapping_mul(b), a / b.max(1), a ^ b];
    pairs.flat_map(combined).map(move |value| value & mask(bits))
}

/// The candidates for any constant, whatever its conditions.
fn common(bits: u8, kind: Kind) -> Vec<u64> {
    const FLOATS: [f64; 14] =
        [3.0, 5.0, 0.75, -3.0, 4.0, 0.25, -0.75, 2.0, 0.5, 1.0, -1.0, 0.0, f64::INFINITY, f64::NAN];
    let floats = FLOATS.into_iter().chain([-0.0, f64::NEG_INFINITY]).filter(|_| bits >= 16);
    let floats = floats.map(|number| float::encode(number, bits));
    // Arbitrary bits, of which one half is then set or cleared, for the conditions on halves.
    let (low, pattern) = (mask(bits.div_ceil(2)), 0x2545_f491_4f6c_dd1d);
    let small = [5, 6, 12, -5, 7, 4, -4, 3, 2, 1, 0, -1, -2, 24].map(|value: i64| value as u64);
    let halves = [pattern | low, pattern & !low, pattern | !low, pattern & low, pattern, low, !low];
    let powers = [3, 4, 5, 6, 7, 8, 15, 16, 24, 31, 32, 63].into_iter().map(|shift| 1u64 << shift);
    let powers = powers.flat_map(|power| [power, power - 1, power.wrapping_neg()]);
    // The least integer is its own negation, so a rule that flips signs may loop there alone.
    let extremes = [1 << (bits - 1), mask(bits) >> 1];
    let integers = small.into_iter().chain(extremes).chain(halves).chain(powers).chain([0xff00, 0xff_0000]);
    match kind {
        Kind::Float => floats.chain(integers).collect(),
        Kind::Int | Kind::Uint => integers.chain(floats).collect(),
        Kind::Bool => vec![u64::MAX, 0],
    }
}

/// A free constant, by the index of its part, and its candidates.
struct FreeConstant {
    part: usize,
    pool: Rc<[u64]>,
}

impl Pools {
    fn get(&mut self, set: &RuleSet, bits: u8, kind: Kind, conditions: &[usize]) -> Rc<[u64]> {
        let fill = || {
            let tests = conditions.iter().filter_map(|&index| lane_test(&set.conditions[index]));
            let values = common(bits.min(64), kind).into_iter().chain(tests.flat_map(|test| named_by(test, bits)));
            let mut seen = FxHashSet::default();
            let values = values.map(|value| value & mask(bits));
            values.filter(|&value| seen.insert(value) && constant_meets(set, conditions, bits, value)).collect()
        };
        self.0.entry((bits, kind, conditions.to_vec())).or_insert_with(fill).clone()
    }

    /// Gives a value to each free constant that lacks a fitting one. Each `choice`, from 0 on, gives other values.
    ///
    /// Returns the work that it took. A constant that no candidate fits is left without a value.
    pub fn choose(&mut self, set: &RuleSet, sketch: &mut Sketch<'_>, choice: usize) -> usize {
        let mut free = Vec::new();
        for (part, (shape, body)) in sketch.parts.iter_mut().enumerate() {
            let Part::Free { kind, conditions, value } = body else { continue };
            let pool = self.get(set, shape.bits, *kind, conditions);
            let place = (free.len() + choice * (free.len() + 1)).checked_rem(pool.len());
            *value =
                value.filter(|&value| constant_meets(set, conditions, shape.bits, value)).or(place.map(|at| pool[at]));
            free.extend(place.map(|_| FreeConstant { part, pool }));
        }
        let mut fitting = Fitting { set, sketch, scratch: Vec::new(), work: CONSTANT_WORK * free.len() };
        for draw in 0..DRAWS {
            if free.is_empty() || fitting.guards_hold() {
                break;
            }
            for constant in free.iter().filter(|_| draw >= free.len()) {
                let place = FxBuildHasher.hash_one((choice, draw, constant.part)) as usize % constant.pool.len();
                fitting.assign(constant.part, constant.pool[place]);
            }
            fitting.fit(&free[free.len() - 1 - draw % free.len()], &free, choice);
        }
        fitting.work
    }
}

/// Changes free constants, one at a time, until the guards hold.
struct Fitting<'a, 'b> {
    set: &'a RuleSet,
    sketch: &'a mut Sketch<'b>,
    scratch: Vec<u128>,
    work: usize,
}

impl Fitting<'_, '_> {
    fn assign(&mut self, part: usize, new: u64) {
        if let Part::Free { value, .. } = &mut self.sketch.parts[part].1 {
            *value = Some(new);
        }
    }

    /// Looks for a value of one constant that makes the guards hold, given the others. Each `choice` starts elsewhere.
    fn fit(&mut self, constant: &FreeConstant, free: &[FreeConstant], choice: usize) {
        let (shape, Part::Free { conditions, value: Some(before), .. }) = self.sketch.parts[constant.part].clone()
        else {
            return;
        };
        let others = free.iter().filter_map(|other| value_of(&self.sketch.parts[other.part].1));
        let related = others.flat_map(|value| relatives(value & mask(shape.bits), shape.bits));
        let named = self.sketch.guards.iter().flat_map(|guard| named_by(guard.formula, shape.bits));
        let solved = self.sketch.guards.iter().flat_map(|guard| solutions(guard.formula, shape.bits));
        let mut candidates: Vec<u64> =
            constant.pool.iter().copied().chain(related).chain(named).chain(solved).collect();
        let start = choice % candidates.len();
        candidates.rotate_left(start);
        for value in candidates {
            self.assign(constant.part, value);
            if self.guards_hold() && constant_meets(self.set, &conditions, shape.bits, value) {
                return;
            }
        }
        self.assign(constant.part, before);
    }

    /// A guard that reads more than constants is left to the analyses.
    fn guards_hold(&mut self) -> bool {
        let Fitting { sketch, scratch, work, .. } = self;
        sketch.guards.iter().all(|Guard { formula, slots }| {
            let mut is_constant = true;
            let input = |slot: u16, _| {
                let part = slots[slot as usize].1.map(|part| sketch.resolve(Operand::scalar(part)).value);
                let value = part.and_then(|part| value_of(&sketch.parts[part.index()].1));
                is_constant &= value.is_some();
                u128::from_signed(value.unwrap_or(0), slots[slot as usize].0)
            };
            *work += TERM_WORK * formula.terms.len();
            formula.run(scratch, |slot| slots[slot as usize].0, input) != 0 || !is_constant
        })
    }
}

fn value_of(part: &Part) -> Option<u64> {
    match *part {
        Part::Literal(value) => Some(value as u64),
        Part::Free { value, .. } => value,
        _ => None,
    }
}
