//! Tests a standard opcode against the tree's C.

use fastrand::Rng;
use rules_prover::internal::{draw, simplest};
use rules_runtime::internal::Primitive::{Cos, Exp2, Log2, Pow, Sin};
use rules_runtime::internal::{Kind, Literal, Term, Type, float, mask};

use super::folder::{Folded, Standard};
use crate::graph::{Graph, Step};
use crate::python::Opcode;

const SAMPLES: usize = 2000;
/// How many of them, at the start, have only the simplest values, which make the clearest examples.
const SIMPLE_SAMPLES: usize = 300;
/// How many last places two libraries' transcendentals may be apart.
const TRANSCENDENTAL_ULPS: u64 = 2;

pub struct Difference {
    /// The operands, and what each side makes of them.
    pub example: String,
    /// Otherwise the tree only has a smaller domain.
    pub is_of_value: bool,
}

/// Looks for operands on which `ours` is defined, and `theirs` is poison or another value.
///
/// The folder computes halves as `float`s, and rounds once. That is no difference, so a value may also be that of
/// `in_halves`, where each step is rounded as ours is.
pub fn difference(
    graph: &Graph,
    opcode: &Opcode,
    shared: u8,
    ours: &Standard,
    theirs: &Folded,
    in_halves: Option<&Folded>,
) -> Option<Difference> {
    if ours.lanes == theirs.lanes && graph.value(theirs.is_poison) == Some(0) {
        return None;
    }
    let (result, is_float) = (opcode.result.0, |ty: Type| ty.kind == Kind::Float);
    let bits = |ty: Type| ty.bits.unwrap_or(shared);
    let is_inexact = graph.terms().iter().any(|term| matches!(term, Term::Apply(Exp2 | Log2 | Sin | Cos | Pow, ..)));
    let is_same = |a: u64, b: u64| {
        let is_nan = |value| float::decode(value, bits(result)).is_nan();
        a == b || is_float(result) && (is_nan(a) && is_nan(b) || is_inexact && a.abs_diff(b) <= TRANSCENDENTAL_ULPS)
    };
    // A special case in the C shows at its own constants, which chance would not find.
    let constant = |term: &Term| if let Term::Constant(Literal::Bits(value), _) = *term { Some(value) } else { None };
    let constants = Vec::from_iter(graph.terms().iter().filter_map(constant));
    let (formula, mut rng, mut values, mut found) = (graph.formula(), Rng::with_seed(0), Vec::new(), None);
    for sample in 0..SAMPLES {
        let mut lane = |ty: Type| match rng.u8(..8) {
            _ if sample < SIMPLE_SAMPLES => rng.choice(simplest(bits(ty), is_float(ty))).unwrap_or(0) as u64,
            _ if let Some(value) = constants.get(sample - SIMPLE_SAMPLES) => value & mask(bits(ty)),
            0 => rng.choice(&constants).map_or(0, |value| value.wrapping_add_signed(rng.i64(-1..=1))) & mask(bits(ty)),
            _ => draw(&mut rng, bits(ty), is_float(ty)) as u64,
        };
        let operands: Vec<Vec<u64>> =
            opcode.operand_types().map(|ty| (0..ty.lanes.unwrap_or(1)).map(|_| lane(ty)).collect()).collect();
        formula.run(
            &mut values,
            |_| shared,
            |index, lane| operands[usize::from(index)][usize::from(lane.unwrap_or(0))],
        );
        let value = |step: &Step| values[usize::from(*step)];
        let agrees = |other: &Folded| ours.lanes.iter().zip(&other.lanes).all(|(a, b)| is_same(value(a), value(b)));
        let is_poison = value(&theirs.is_poison) != 0;
        let differs = if is_poison { found.is_none() } else { !agrees(theirs) && !in_halves.is_some_and(agrees) };
        if !differs || value(&ours.is_defined) == 0 || value(&theirs.is_undefined) != 0 {
            continue;
        }
        let lanes = |steps: &[Step]| show(&Vec::from_iter(steps.iter().map(value)), result, shared);
        let operands = operands.iter().zip(opcode.operand_types()).map(|(lanes, ty)| show(lanes, ty, shared));
        let there = if is_poison { "poison".to_owned() } else { lanes(&theirs.lanes) };
        let example = format!("({}) is {there}, and here {}", Vec::from_iter(operands).join(", "), lanes(&ours.lanes));
        found = Some(Difference { example, is_of_value: !is_poison });
        if !is_poison {
            break;
        }
    }
    found
}

fn show(lanes: &[u64], ty: Type, shared: u8) -> String {
    let lane = |&value: &u64| match (ty.kind, ty.bits.unwrap_or(shared)) {
        (Kind::Float, 64) => format!("{:?}", f64::from_bits(value)),
        (Kind::Float, bits) => format!("{:?}", float::decode(value, bits) as f32),
        _ => format!("{value:#x}"),
    };
    let text = Vec::from_iter(lanes.iter().map(lane)).join(", ");
    if lanes.len() == 1 { text } else { format!("[{text}]") }
}
