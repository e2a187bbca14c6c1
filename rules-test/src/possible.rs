//! All the results that a function without traps, memory or poison can have, by the opcodes' meanings.

use fastrand::Rng;
use rules_runtime::internal::{AnyIr, AnyOpcode, Possible, Word};
use rules_runtime::{Def, Value};

/// The bits of a lane of an input.
pub type Input<'a> = &'a dyn Fn(Value, u16) -> u128;

/// For every lane that effects read, all the results that it can have.
pub fn all_results(ir: &impl AnyIr, order: &[Value], input: Input<'_>) -> Vec<Possible> {
    run(ir, order, input, |possible| possible)
}

/// For every lane that effects read, one of its results. What is undefined or NaN gets random bits.
pub fn some_results(ir: &impl AnyIr, order: &[Value], input: Input<'_>, rng: &mut Rng) -> Vec<Possible> {
    run(ir, order, input, |possible| possible.pick(rng.u64(..) >> if rng.bool() { 0 } else { rng.u8(..64) }))
}

/// What is wrong, if `got` has a result that is not `allowed`.
pub fn difference(allowed: &[Possible], got: &[Possible]) -> Option<String> {
    let is_new = |(allowed, got): (&Possible, &Possible)| got.value().is_some_and(|got| !allowed.admits(got));
    (allowed.len() != got.len() || allowed.iter().zip(got).any(is_new)).then(|| {
        let [allowed, got] = [allowed, got].map(|lanes| Vec::from_iter(lanes.iter().map(|lane| lane.value())));
        format!("the effects can read {got:x?}, not {allowed:x?}")
    })
}

fn run(
    ir: &impl AnyIr,
    order: &[Value],
    input: Input<'_>,
    mut narrow: impl FnMut(Possible) -> Possible,
) -> Vec<Possible> {
    let (mut values, mut seen) = (vec![Vec::<Possible>::new(); ir.value_count()], Vec::new());
    let mut is_read = vec![false; ir.value_count()];
    order.iter().flat_map(|&user| ir.each_operand(user)).for_each(|operand| is_read[operand.value.index()] = true);
    for &value in order {
        if matches!(ir.def(value), Def::Effect | Def::Branch) {
            seen.extend(ir.each_operand(value).flat_map(|operand| values[operand.value.index()].iter().copied()));
        }
        if !is_read[value.index()] {
            continue;
        }
        let shape = ir.shape(value);
        let read = |index: usize, lane: u8| {
            let operand = ir.operand(value, index);
            values[operand.value.index()][usize::from(operand.swizzle.lane(lane))]
        };
        let lane = |lane: u8| match ir.def(value) {
            Def::Op(op) => {
                let sizes = op.info().size_variables(shape.bits, |index| ir.shape(ir.operand(value, index).value).bits);
                narrow(Possible::of(op.info(), ir.flags(value), sizes, lane, read))
            }
            Def::Constant => Possible::only(ir.constant(value, lane), shape.bits),
            _ => Possible::only(input(value, lane.into()).low(), shape.bits),
        };
        values[value.index()] = (0..shape.lanes).map(lane).collect();
    }
    seen
}
