//! What a counterexample of a `select` rule shows of registers and immediates.

use rules_dsl::internal::Instance;
use rules_dsl::internal::model::NodeId;
use rules_runtime::internal::{Extension, word};

use super::evaluator::Evaluator;
use crate::claim::{extended_goal, immediates};

/// Each way in which the replacement breaks the rules of its target. `traps` tells that it gives no result.
pub fn faults(instance: &Instance<'_>, evaluator: &mut Evaluator<'_>, traps: bool) -> Option<Vec<String>> {
    let mut notes = Vec::new();
    for (id, class, ranges) in immediates(instance) {
        let (constant, bits) = (evaluator.lane(id, 0)?.bits, instance.bits(id));
        if ranges.iter().all(|range| range.run(&mut Vec::new(), |_| bits, |_, _| constant) == 0) {
            let (term, number) = (instance.rule.display_node(instance.set, id), word::signed(constant, bits));
            notes.push(format!("the immediate `{term}` is {number}, which is outside of `{class}`"));
        }
    }
    if let Some(goal) = extended_goal(instance).filter(|_| !traps) {
        let (whole, bits) =
            (evaluator.read(instance.rule.replacement, 0, Some(goal.bits))?.bits, instance.bits(NodeId::ROOT));
        if whole != goal.extension.apply(whole, bits) & word::mask(goal.bits) {
            let how = if goal.extension == Extension::Sign { "its sign" } else { "zeros" };
            notes.push(format!("the result's register holds {whole:#x}, which is not {bits} bits extended with {how}"));
        }
    }
    Some(notes)
}

/// What stands above the narrow values that are read whole.
pub fn describe_registers(instance: &Instance<'_>, evaluator: &Evaluator<'_>) -> Vec<String> {
    let notes = evaluator.upper_bits.iter().filter_map(|(holder, upper)| {
        let (term, bits) = (instance.rule.display_node(instance.set, holder.node), instance.bits(holder.node));
        let upper = upper & !word::mask(bits);
        (upper != 0).then(|| format!("the bits above the {bits} of `{term}` may be anything, and here are {upper:#x}"))
    });
    notes.collect()
}
