//! Drawing values, and comparing what two functions compute.

use fastrand::Rng;
use nir_core::{Ending, Function, Instruction, Ir, Shape, evaluate};
use rules_runtime::Kind;
use rules_runtime::internal::{float, mask};

/// Inputs and outputs at odd slots are floats, of which all NaNs count as equal.
pub fn is_float_slot(slot: u32) -> bool {
    slot % 2 == 1
}

/// A value of that kind: often one at an edge, or one that rules care for.
pub fn draw(rng: &mut Rng, kind: Kind, bits: u8) -> u64 {
    const FLOATS: [f64; 12] = [0.0, 0.0, 1.0, 1.0, 0.5, 2.0, 1.5, 3.0, 4.0, 255.0, f64::INFINITY, f64::NAN];
    let (all, size) = (mask(bits), u64::from(bits));
    let value = match (kind, rng.u8(..10)) {
        (Kind::Bool, half) => all * u64::from(half < 5),
        (Kind::Float, choice) if bits >= 16 => {
            let magnitude = match choice {
                0..=5 => FLOATS[rng.usize(..FLOATS.len())],
                6 => rng.f64(),
                7 => rng.f64() * 300.0,
                8 => float::decode([1, float::encode(f64::INFINITY, bits) - 1][rng.usize(..2)], bits),
                _ => float::decode(rng.u64(..) & all >> 1, bits),
            };
            float::encode(if rng.u8(..3) == 0 { -magnitude } else { magnitude }, bits)
        }
        (_, 0 | 1) => [0, 1, 2, all, all - 1, all >> 1, (all >> 1) + 1, size - 1, size, size + 1][rng.usize(..10)],
        (_, 2) => rng.u64(..4),
        (_, 3) => rng.u64(..34),
        (_, 4) => 1 << rng.u8(..bits),
        (_, 5) => (1_u64 << rng.u8(..bits)).wrapping_neg(),
        (_, 6) => mask(rng.u8(1..=bits)) << (rng.u8(..bits) * rng.u8(..2)),
        (_, 7) => mask(8 * rng.u8(1..=2)) << (8 * rng.u8(..4)),
        (_, 8) => (rng.u64(..) & all) >> rng.u8(..bits),
        _ => rng.u64(..),
    };
    value & all
}

/// Inputs on which `after` does not do all that `before` is defined to do, if `trials` draws find any.
///
/// `after` must be an optimised copy of `before`.
pub fn difference(before: &Function, after: &Function, seed: u64, trials: u64) -> Option<String> {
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
                a.is_none() || a == b || a.zip(*b).is_some_and(|(a, b)| is_nan(a) && is_nan(b))
            };
            wanted.value != got.value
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
