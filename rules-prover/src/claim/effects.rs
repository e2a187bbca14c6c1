//! What a rule must keep beside its value: it traps where its root did, and builds nothing that the IR cannot run.
//!
//! The instructions below the root stay where they are, so the root is reached only if none of them has trapped.

use rules_dsl::internal::Instance;
use rules_dsl::internal::model::NodeId;
use rules_runtime::internal::Primitive::*;
use rules_runtime::internal::{Access, Clause, Formula, OpInfo, Term as FormulaTerm};

use super::builder::{Builder, Results};
use super::conditions::is_below;
use super::{inner_floats, replaced_instructions};
use crate::graph::{FALSE, TRUE, Term};
use crate::instance::{class, enumeration, trace_lane};

/// How some instructions end.
#[derive(Clone, Copy)]
struct Ending {
    traps: Term,
    /// True where poison decides, so that they may trap or not.
    is_open: Term,
    /// True where memory does not allow an access that cannot trap.
    is_illegal: Term,
}

/// The operands that decide whether an instruction traps or may access memory, as a set of bits.
pub fn deciding_operands(info: &OpInfo) -> u32 {
    let of_steps = |formula: &Formula| {
        let mut read: Vec<u32> = Vec::new();
        for &step in formula.terms.iter() {
            read.push(match step {
                FormulaTerm::Input(index, ..) => 1 << index,
                FormulaTerm::Constant(..) => 0,
                FormulaTerm::Apply(primitive, _, _, operands) => {
                    operands[..primitive.operands().len()].iter().fold(0, |all, &at| all | read[usize::from(at)])
                }
            });
        }
        read
    };
    let mut all = info.clause(Clause::Traps).fold(0, |all, test| all | of_steps(test)[usize::from(test.results[0])]);
    for meaning in info.meaning.iter().filter(|_| info.form.access != Access::None) {
        let read = of_steps(meaning);
        for &step in meaning.terms.iter() {
            if let FormulaTerm::Apply(Load | Store, _, _, [_, address, _]) = step {
                all |= read[usize::from(address)];
            }
        }
    }
    all
}

/// The nodes of the replacement that become instructions: not those that are matched, or computed as the rule fires.
pub fn built_instructions(instance: &Instance<'_>) -> Vec<NodeId> {
    let (mut built, mut pending) = (Vec::new(), vec![instance.rule.replacement]);
    pending.extend(instance.rule.selected.iter().flat_map(|selected| &selected.effects));
    while let Some(id) = pending.pop() {
        let node = &instance.rule.terms.nodes[id];
        let Some(opcode) = node.apply().and_then(|apply| instance.set.declaration(apply.operator)) else { continue };
        let is_computed = match instance.rule.selected {
            Some(_) => opcode.machine.is_none(),
            None => {
                opcode.is_constant && !opcode.is_builder
                    || class(instance, id).is_some_and(|class| class.is_attribute())
            }
        };
        if !is_computed && node.decorations.copy_of.is_none() {
            built.push(id);
            pending.extend(node.operands());
        }
    }
    built
}

/// The lanes of its operands on which a node's instruction surely runs.
pub fn lanes_computed(instance: &Instance<'_>, id: NodeId) -> Vec<u8> {
    match instance.rule.terms.nodes[id].swizzle.filter(|_| !instance.rule.terms.is_searched(id)) {
        Some(swizzle) => (0..swizzle.reach()).collect(),
        None => (0..instance.lanes_read(id)).map(|lane| trace_lane(instance, id, lane).operands).collect(),
    }
}

impl Builder<'_> {
    fn has_effect(&self, id: NodeId) -> bool {
        let info = self.instance.rule.terms.nodes[id].apply().map(|apply| self.instance.opcode(id, apply).0);
        info.is_some_and(|info| info.form.access != Access::None || info.clause(Clause::Traps).next().is_some())
    }

    /// Whether a rule of this IR can do harm in any other way than by its value.
    pub(super) fn has_effects(&self) -> bool {
        let set = self.instance.set;
        set.dialect.has_traps
            || set.dialect.has_memory
            || !set.names.enums.is_empty()
            || self.instance.rule.selected.is_some()
    }

    pub(super) fn assume_no_earlier_trap(&mut self) -> Option<()> {
        let (instance, terms) = (self.instance, &self.instance.rule.terms);
        for (id, apply) in terms.search_nodes().filter_map(|(id, node)| Some((id, node.apply()?))) {
            let deciding = deciding_operands(instance.opcode(id, apply).0);
            let operands = apply.operands.clone().zip(0..).filter(|&(_, index)| deciding >> index & 1 == 1);
            let has_choice = |id: NodeId| {
                let has_inner_floats = |apply| !inner_floats(instance.opcode(id, apply).0).is_empty();
                self.freedoms[id].has_choice || terms.nodes[id].apply().is_some_and(has_inner_floats)
            };
            // What was chosen as the program ran need not be what the folder picks.
            if !self.has_effect(id) || operands.flat_map(|(operand, _)| terms.preorder(operand)).any(has_choice) {
                continue;
            }
            let (ending, graph) = (self.ending(&[id], Results::Folded)?, &mut self.claim.graph);
            let is_decided =
                if replaced_instructions(instance).contains(&id) { FALSE } else { graph.not(ending.is_open) };
            let has_trapped = graph.all([is_decided, ending.traps]);
            let has_stopped = graph.any([has_trapped, ending.is_illegal]);
            let goes_on = graph.not(has_stopped);
            self.assume_that(goes_on);
        }
        Some(())
    }

    /// Whether the replacement ends as the root does, and unless both trap, is legal and `agrees` in its value.
    pub(super) fn with_effects(&mut self, agrees: Term) -> Option<Term> {
        if !self.has_effects() {
            return Some(agrees);
        }
        let (instance, built) = (self.instance, built_instructions(self.instance));
        let (new, old) =
            (self.ending(&built, Results::Waived)?, self.ending(&replaced_instructions(instance), Results::Possible)?);
        let mut needs = vec![agrees, self.claim.graph.not(new.is_illegal), self.is_extended()?];
        for attribute in built
            .iter()
            .filter(|_| instance.rule.selected.is_none())
            .flat_map(|&id| instance.rule.terms.nodes[id].operands())
        {
            if let Some((_, members)) = enumeration(instance, attribute) {
                let member = self.value(attribute, 0, Results::Waived)?;
                needs.push(is_below(&mut self.claim.graph, member.bits, members.len()));
                needs.push(self.claim.graph.not(member.is_undefined));
            }
        }
        let (immediates_fit, graph) = (self.immediates_fit()?, &mut self.claim.graph);
        let is_decided = graph.not(new.is_open);
        let is_equal = if old.traps == new.traps { TRUE } else { graph.apply(Equal, &[old.traps, new.traps]) };
        let (is_same, surely_traps) = (graph.all([is_decided, is_equal]), graph.all([is_decided, new.traps]));
        let goes_on_alike = graph.all(needs);
        let needs = [graph.any([old.is_open, is_same]), graph.any([surely_traps, goes_on_alike]), immediates_fit];
        Some(graph.all(needs))
    }

    fn ending(&mut self, instructions: &[NodeId], results: Results) -> Option<Ending> {
        let (mut traps, mut open, mut illegal) = (Vec::new(), Vec::new(), Vec::new());
        for &id in instructions {
            let Some(apply) = self.instance.rule.terms.nodes[id].apply().filter(|_| self.has_effect(id)) else {
                continue;
            };
            let (info, sizes) = self.instance.opcode(id, apply);
            let (meaning, deciding) = (info.meaning.as_ref()?, deciding_operands(info));
            for lane in lanes_computed(self.instance, id) {
                let operands = self.operands(id, apply, lane, results)?;
                traps.extend(info.clause(Clause::Traps).map(|test| self.claim.run(test, sizes, &operands).result));
                let steps = self.claim.run(meaning, sizes, &operands).steps;
                let is_refused = self.claim.is_refused(meaning, &steps);
                let read = operands.iter().zip(0..).filter(|&(_, index)| deciding >> index & 1 == 1);
                let poison = read.flat_map(|(lanes, _)| lanes).map(|lane| lane.is_undefined);
                match info.form.access != Access::None && !info.form.faults {
                    true => illegal.extend(poison.chain([is_refused])),
                    false => {
                        open.extend(poison);
                        traps.push(is_refused);
                    }
                }
            }
        }
        let [traps, is_open, is_illegal] = [traps, open, illegal].map(|tests| self.claim.graph.any(tests));
        Some(Ending { traps, is_open, is_illegal })
    }
}
