//! How far the two sides of a rule can be apart in floats, on finite inputs. It is a search, and so gives a lower bound.

use std::fmt::{self, Display, Formatter};

use fastrand::Rng;
use rules_dsl::RuleSet;
use rules_dsl::internal::Instance;
use rules_dsl::internal::model::{FloatMode, Loss, Rule};
use rules_runtime::internal::Primitive::*;

use crate::bits::{float, mask, signed};
use crate::claim::{Claim, Relaxation, claim};
use crate::graph::{Expr, Term, is_float_arithmetic, precision};
use crate::instance::instances;
use crate::modes::least_normal;
use crate::reals::RealClaim;
use crate::search::{Sampler, shrink};
use crate::verdict::{Refutation, Value};

/// The most combinations of sizes that are searched.
const INSTANCES: usize = 6;
/// How many primitives are evaluated for each.
const WORK: usize = 120_000;
/// A greater error is put down to cancellation or to the range of floats, where those occur.
const ROUNDING_ULPS: u64 = 16;

/// The worst error that a search has found in a rule.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Deviation {
    /// Its kind and size.
    pub loss: Loss,
    /// The error in units of the last place that nine in ten inputs stay within, of those between 1/16 and 16.
    pub typical: Option<u64>,
    /// Where it occurs, unless the sides never differed.
    pub example: Option<Example>,
}

/// Inputs, and what both sides give for them.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Example {
    /// The name and value of each variable.
    pub inputs: Vec<(String, Value)>,
    /// What the search gives.
    pub search: Value,
    /// What the replacement gives.
    pub replacement: Value,
}

/// The worst error, with the instance and the assignment that have it.
struct Worst<'a> {
    loss: Loss,
    typical: Option<u64>,
    instance: Instance<'a>,
    assignment: Vec<u128>,
}

struct Gauge {
    claim: Claim,
    real: RealClaim,
    cone: Vec<Term>,
}

/// Searches a rule for its worst error. `None` if no finite input was found on which the search gives a finite result.
pub fn worst_error(set: &RuleSet, rule: &Rule) -> Option<Deviation> {
    worst(set, rule).map(|worst| worst.describe())
}

/// Inputs on which a rule errs by more than it states.
pub fn past_bound(set: &RuleSet, rule: &Rule) -> Option<Refutation> {
    let bound = rule.bound?;
    let worst = worst(set, rule).filter(|worst| worst.loss > bound)?;
    Some(Refutation { deviation: Some(worst.describe()), ..worst.replay()? })
}

fn worst<'a>(set: &'a RuleSet, rule: &'a Rule) -> Option<Worst<'a>> {
    crate::opcode_without_meaning(set, rule).is_none().then_some(())?;
    let found = instances(set, rule, 4096).0.into_iter().take(INSTANCES).filter_map(|instance| {
        let mut claim = claim(&instance, Relaxation::default()).ok()?;
        let (cone, real) = (claim.cone(), RealClaim::new(&mut claim));
        let gauge = Gauge { claim, real, cone };
        let (loss, typical, assignment) = gauge.search()?;
        Some(Worst { loss, typical, instance, assignment })
    });
    found.reduce(|first, next| if next.loss > first.loss { next } else { first })
}

impl Worst<'_> {
    fn replay(&self) -> Option<Refutation> {
        crate::replay::replay(&self.instance, FloatMode::default(), &self.assignment)
            .filter(|_| self.loss > Loss::Ulps(0))
    }

    fn describe(&self) -> Deviation {
        let example =
            self.replay().map(|it| Example { inputs: it.inputs, search: it.search, replacement: it.replacement });
        Deviation { loss: self.loss, typical: self.typical, example }
    }
}

/// A float's place among all floats of its size.
fn rank(value: u128, bits: u8) -> i128 {
    (value & mask(bits - 1)) as i128 * if value >> (bits - 1) == 1 { -1 } else { 1 }
}

impl Gauge {
    fn search(&self) -> Option<(Loss, Option<u64>, Vec<u128>)> {
        let Claim { graph, inputs, .. } = &self.claim;
        let (mut sampler, mut rng) = (Sampler::new(graph, inputs, &self.claim.assumptions(), 0), Rng::with_seed(0));
        let (mut values, mut ordinary, mut worst) = (vec![0; graph.len()], Vec::new(), None::<(Loss, Vec<u128>)>);
        let floats =
            Vec::from_iter(self.real.float_inputs.iter().map(|&input| (graph.input_index(input), graph.bits(input))));
        for turn in 0..(WORK / (self.cone.len() + 20)).max(400) {
            let mut assignment =
                worst.as_ref().filter(|_| turn % 4 == 3).map_or_else(|| sampler.next(), |(_, known)| known.clone());
            for &(index, bits) in floats.iter().filter(|_| matches!(turn % 4, 1 | 2)) {
                assignment[index] =
                    float::encode(libm::exp2(8.0 * rng.f64() - 4.0) * if rng.bool() { 1.0 } else { -1.0 }, bits);
            }
            if let Some(&(index, bits)) = rng.choice(&floats).filter(|_| turn % 4 >= 2) {
                // An input that is another term, or its opposite, makes a sum cancel.
                graph.evaluate(&self.cone, &assignment, &mut values);
                let other =
                    rng.choice(&self.cone).filter(|&&term| graph.bits(term) == bits).map(|term| values[term.index()]);
                let sign = u128::from(rng.bool()) << (bits - 1);
                assignment[index] =
                    other.map_or(assignment[index] ^ 1 << rng.u8(..precision(bits) + 2), |other| other ^ sign);
            }
            let Some((loss, ulps)) = self.measure(&assignment, &mut values) else { continue };
            ordinary.extend((turn % 4 == 1).then_some(ulps));
            worst = worst.filter(|(known, _)| *known >= loss).or(Some((loss, assignment)));
        }
        ordinary.sort_unstable();
        let (loss, assignment) = worst?;
        let is_as_bad =
            |simpler: &[u128]| self.measure(simpler, &mut vec![0; graph.len()]).is_some_and(|(own, _)| own == loss);
        Some((loss, ordinary.get(ordinary.len() * 9 / 10).copied(), shrink(graph, inputs, assignment, is_as_bad)))
    }

    /// The error, and its size in units of the last place.
    fn measure(&self, assignment: &[u128], values: &mut [u128]) -> Option<(Loss, u64)> {
        let graph = &self.claim.graph;
        graph.evaluate(&self.cone, assignment, values);
        let (value, number) =
            (|term: Term| values[term.index()], |term: Term| float::decode(values[term.index()], graph.bits(term)));
        let is_allowed = self.claim.conditions.iter().all(|condition| value(condition.test) == 1);
        (is_allowed && self.real.float_inputs.iter().all(|&input| number(input).is_finite())).then_some(())?;
        let lanes = self.claim.lanes.iter().zip(&self.real.lanes).filter_map(|(lane, real)| {
            let ([old, new], bits) = ([lane.search().bits, lane.replacement.bits], graph.bits(lane.replacement.bits));
            if value(lane.search().is_undefined) == 1 || real.is_float && !number(old).is_finite() {
                return None;
            }
            let [from, to] =
                [old, new].map(|term| if real.is_float { rank(value(term), bits) } else { signed(value(term), bits) });
            let ulps = u64::try_from(from.abs_diff(to)).unwrap_or(u64::MAX);
            Some(match ulps {
                _ if value(lane.failure) == 0 => (Loss::Ulps(0), 0),
                _ if value(lane.replacement.is_undefined) == 1 || real.is_float && number(new).is_nan() => {
                    (Loss::Nan, u64::MAX)
                }
                _ if real.is_float && number(new).is_infinite() => (Loss::Overflow, u64::MAX),
                ..=ROUNDING_ULPS => (Loss::Ulps(ulps), ulps),
                _ => (
                    self.cone.iter().filter_map(|&term| self.cause(term, values)).max().unwrap_or(Loss::Ulps(ulps)),
                    ulps,
                ),
            })
        });
        lanes.max()
    }

    /// How one step has lost more than its last place.
    fn cause(&self, term: Term, values: &[u128]) -> Option<Loss> {
        let (graph, bits) = (&self.claim.graph, self.claim.graph.bits(term));
        let Expr::Apply(primitive, [a, b, c]) = graph.node(term) else { return None };
        let magnitude = |term: Term| float::decode(values[term.index()], graph.bits(term)).abs();
        let reads_no_zero = || [a, b].into_iter().all(|it| graph.bits(it) != bits || magnitude(it) != 0.0);
        match primitive {
            _ if !is_float_arithmetic(primitive) => None,
            _ if magnitude(term).is_infinite() => Some(Loss::Overflow),
            FloatAdd if 8.0 * magnitude(term) < magnitude(a).max(magnitude(b)) => Some(Loss::Cancellation),
            FloatMulAdd if 8.0 * magnitude(term) < magnitude(c) => Some(Loss::Cancellation),
            FloatMul | FloatDiv | FloatMulAdd | Scale | Exp2 | Pow
                if values[term.index()] & mask(bits - 1) < least_normal(bits) =>
            {
                reads_no_zero().then_some(Loss::Underflow)
            }
            _ => None,
        }
    }
}

impl Deviation {
    /// All of it as a sentence without a stop.
    pub fn measured(&self) -> String {
        let example = self.example.as_ref().map(|example| format!(": {example}")).unwrap_or_default();
        format!("measured, not proved: {self}{example}")
    }
}

/// As in "cancellation at worst, and 1 ULP on nine in ten ordinary inputs".
impl Display for Deviation {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{} at worst", self.loss)?;
        match self.typical.filter(|&ulps| Loss::Ulps(ulps) < self.loss) {
            Some(ulps) => write!(f, ", and at most {} on nine in ten ordinary inputs", Loss::Ulps(ulps)),
            None => Ok(()),
        }
    }
}

/// As in "a = 1.0, b = 0.5 gives 2.0 in the place of 2.5".
impl Display for Example {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let inputs = Vec::from_iter(
            self.inputs.iter().map(|(name, value)| format!("{name}@{} = {}", value.bits, value.number())),
        );
        write!(f, "{} gives {} in the place of {}", inputs.join(", "), self.replacement.number(), self.search.number())
    }
}
