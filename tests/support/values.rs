//! Drawing values, and comparing what two functions compute.

use fastrand::Rng;
use nir_core::{Ending, Function, Instruction, Ir, Shape, evaluate};
use rules_runtime::internal::Kind;
use rules_runtime::internal::float;
pub use rules_test::internal::draw;

/// Inputs and outputs at odd slots are floats, of which all NaNs count as equal.
pub fn is_float_slot(slot: u32) -> bool {
    slot % 2 == 1
}

/// Inputs on which `after` does not do all that `before` is defined to do, if `trials` draws find any.
///
/// `after` must be an optimised copy of `before`.
pub fn difference(before: &Function, after: &Function, seed: u64, trials: u64) -> Option<String> {
    compare(before, after, seed, trials, false)
}

/// Like [`difference`], but `after` may have a lane that the evaluator cannot tell. Over several instructions it loses
/// sight of the known bits of an undefined value.
pub fn known_difference(before: &Function, after: &Function, seed: u64, trials: u64) -> Option<String> {
    compare(before, after, seed, trials, true)
}

fn compare(before: &Function, after: &Function, seed: u64, trials: u64, allows_unknown: bool) -> Option<String> {
    (0..trials).find_map(|trial| {
        let input = |slot: u32, shape: Shape, lane: u8| {
            let mut rng = Rng::with_seed(seed << 40 ^ trial << 24 ^ u64::from(slot) << 4 ^ u64::from(lane));
            draw(&mut rng, if is_float_slot(slot) { Kind::Float } else { Kind::Uint }, shape.bits)
        };
        let (wanted, got) = (evaluate(before, 200, input), evaluate(after, 200, input));
        let ends_alike = wanted.ending == got.ending && wanted.events.len() == got.events.len();
        let may_go_on = wanted.ending == Ending::UndefinedBranch && wanted.events.len() <= got.events.len();
        let wrong = wanted.events.iter().zip(&got.events).find(|(wanted, got)| {
            let is_nan = |lane: u64| match before.instruction(wanted.value) {
                Instruction::Output(slot) if is_float_slot(slot) => {
                    float::decode(lane, before.shape(before.operand(wanted.value, 0).value).bits).is_nan()
                }
                _ => false,
            };
            let agree = |(a, b): (&Option<u64>, &Option<u64>)| {
                a.is_none()
                    || a == b
                    || allows_unknown && b.is_none()
                    || a.zip(*b).is_some_and(|(a, b)| is_nan(a) && is_nan(b))
            };
            before.instruction(wanted.value) != after.instruction(got.value)
                || wanted.lanes.len() != got.lanes.len()
                || !wanted.lanes.iter().zip(&got.lanes).all(agree)
        });
        (wrong.is_some() || !ends_alike && !may_go_on).then(|| {
            let inputs = before.values().filter_map(|value| match before.instruction(value) {
                Instruction::Input(slot) => {
                    let shape = before.shape(value);
                    Some((slot, (0..shape.lanes).map(|lane| input(slot, shape, lane)).collect::<Vec<_>>()))
                }
                _ => None,
            });
            format!(
                "{wrong:x?} ({:?}, {:?}) on inputs {:x?} of\n{before:#}\nand\n{after:#}",
                wanted.ending,
                got.ending,
                inputs.collect::<Vec<_>>()
            )
        })
    })
}

/// Panics unless `after` computes what `before` does.
pub fn assert_same_values(before: &Function, after: &Function, seed: u64, trials: u64) {
    if let Some(difference) = difference(before, after, seed, trials) {
        panic!("values differ: {difference}");
    }
}
