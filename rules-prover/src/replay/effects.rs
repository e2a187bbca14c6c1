//! What a counterexample shows beside the values: traps, accesses, attributes and the state of memory.

use rules_dsl::internal::Instance;

use super::evaluator::{Evaluator, Outcome};
use crate::claim::{Plane, built_instructions, replaced_instructions};
use crate::instance::{enumeration, is_memory};
use crate::report::word;

pub struct Effects {
    /// Whether the search traps, and the replacement.
    pub traps: [bool; 2],
    /// Whether they alone refute the rule.
    pub is_wrong: bool,
    pub notes: Vec<String>,
}

pub fn compare(instance: &Instance<'_>, evaluator: &mut Evaluator<'_>) -> Option<Effects> {
    let (root, mut notes, mut traps) = (evaluator.endings(&replaced_instructions(instance))?, Vec::new(), false);
    for id in built_instructions(instance) {
        let (ending, name) = (evaluator.ending(id)?, word(instance.set, instance.rule, id));
        traps |= ending.traps && !ending.is_open;
        if ending.is_open && !root.is_open {
            notes.push(format!("the replacement's `{name}` reads poison, and so may trap"));
        }
        if ending.is_illegal {
            notes.push(format!("the replacement's `{name}` makes an access that memory may not allow"));
        }
        for attribute in instance.rule.terms.nodes[id].operands().filter(|_| instance.rule.selected.is_none()) {
            let Some((set, members)) = enumeration(instance, attribute) else { continue };
            let member = evaluator.lane(attribute, 0)?;
            if member.is_undefined || member.bits >= members.len() as u128 {
                notes.push(format!("the replacement's `{name}` gets {}, which is no member of `{set}`", member.bits));
            }
        }
    }
    notes.extend(super::machine::faults(instance, evaluator, traps)?);
    let is_wrong = !notes.is_empty() || !root.is_open && root.traps != traps;
    Some(Effects { traps: [root.traps && !root.is_open, traps], is_wrong, notes })
}

impl Effects {
    /// The byte that each side's state has at an address.
    pub fn compare_bytes(
        &mut self,
        evaluator: &Evaluator<'_>,
        states: &[Vec<Outcome>; 2],
        address: u64,
    ) -> [Vec<Outcome>; 2] {
        let [old, new] = [0, 1].map(|side| evaluator.has(states[side][0].bits, Plane::Written, address));
        if new && !old && !self.traps[1] {
            self.is_wrong = true;
            self.notes.push(format!("the replacement writes at {address:#x}, and the search does not"));
        }
        if self.traps != [true; 2] {
            self.notes.push(format!("a side gives the byte that it leaves at {address:#x}"));
        }
        states.each_ref().map(|lanes| {
            let Outcome { bits: state, is_undefined, .. } = lanes[0];
            let is_undefined = is_undefined || evaluator.has(state, Plane::Poison, address);
            vec![Outcome { is_undefined, ..Outcome::fixed(evaluator.folder.memory.byte(state as u64, address).into()) }]
        })
    }
}

/// What the states that are variables hold.
pub fn describe_memory(instance: &Instance<'_>, evaluator: &Evaluator<'_>) -> Vec<String> {
    let mut notes = Vec::new();
    for (variable, state) in
        instance.rule.terms.variables.iter().zip(0..).filter(|(it, _)| is_memory(instance, it.first))
    {
        let (name, initial) = (&variable.name, &evaluator.folder.memory.initial);
        let bytes = Vec::from_iter(initial.range((state, 0)..=(state, u64::MAX)).map(|(&(_, at), &byte)| (at, byte)));
        for run in bytes.chunk_by(|a, b| a.0 + 1 == b.0) {
            let text: String = run.iter().map(|(_, byte)| format!(" {byte:02x}")).collect();
            notes.push(format!("{name} has at {:#x} the bytes{text}", run[0].0));
        }
        let planes = [
            (Plane::Poison, "has poison"),
            (Plane::Unmapped, "allows no access"),
            (Plane::ReadOnly, "allows no write"),
        ];
        for (plane, what) in planes {
            let mut addresses = Vec::from_iter(evaluator.addresses(state.into(), plane));
            addresses.sort_unstable();
            let text = Vec::from_iter(addresses.iter().map(|address| format!("{address:#x}"))).join(", ");
            notes.extend((!text.is_empty()).then(|| format!("{name} {what} at {text}")));
        }
    }
    notes
}
