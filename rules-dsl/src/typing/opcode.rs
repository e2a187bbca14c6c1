//! Reduces the meanings and domains of opcodes to primitives, each after the opcodes that it uses.

use rules_runtime::Flags;
use rules_runtime::internal::{FloatRole, Formula, OpInfo, Role, Size, Term};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Typer;
use super::lower::{self, Lowering};
use crate::diagnostic::{Diagnostic, Site};
use crate::model::{Conversion, NodeId, Operator, Terms};
use crate::resolve::UntypedOpcode;
use crate::syntax::Fallible;

/// An [`UntypedOpcode`] whose terms are typed.
struct Definition {
    site: Site,
    terms: Terms,
    results: Vec<(NodeId, Option<u8>)>,
    domains: Vec<(Flags, NodeId)>,
}

/// The state of a depth-first walk over the definitions.
#[derive(Default)]
struct Walk {
    unvisited: FxHashMap<Operator, Definition>,
    /// The operators that are being visited, each used by the one before.
    path: Vec<Operator>,
    /// The operators whose meaning has an error, or is not yet reduced.
    unfinished: FxHashSet<Operator>,
    /// For each size of a conversion, such as `b2f32`, the conversion that defines it.
    families: FxHashMap<Operator, Operator>,
}

impl Typer<'_> {
    pub(super) fn define_opcodes(&mut self, opcodes: Vec<UntypedOpcode>) {
        let operators: Vec<Operator> = opcodes.iter().map(|opcode| opcode.operator).collect();
        // The walk follows the typing of all definitions, and so do its findings.
        let order = opcodes.last().map_or(0, |last| last.site.order);
        let mut walk = Walk::default();
        for UntypedOpcode { operator, site, has_meaning, terms, results, domains } in opcodes {
            walk.families.extend(self.set.members(&operator).iter().map(|&index| (Operator::Opcode(index), operator)));
            walk.unfinished.extend(has_meaning.then_some(operator));
            if let Some(terms) = terms.and_then(|terms| self.declaration_terms(terms, &site)) {
                walk.unvisited.insert(operator, Definition { site: Site { order, ..site }, terms, results, domains });
            }
        }
        for operator in operators {
            self.define(operator, &mut walk);
        }
    }

    fn define(&mut self, operator: Operator, walk: &mut Walk) {
        let Some(definition) = walk.unvisited.remove(&operator) else { return };
        let mut uses_unfinished = false;
        walk.path.push(operator);
        for node in &definition.terms.nodes[1..] {
            let Some(apply) = node.apply() else { continue };
            let used = *walk.families.get(&apply.operator).unwrap_or(&apply.operator);
            if let Some(first) = walk.path.iter().position(|&open| open == used) {
                let cycle: Vec<&str> =
                    walk.path[first..].iter().chain([&used]).map(|&step| self.set.signature(step).name).collect();
                let error =
                    Diagnostic::error("opcode-cycle", node.head, format!("`{}` is defined by itself", cycle[0]));
                walk.path.pop();
                return self.findings.report(&definition.site, [error.note(cycle.join(" uses "))]);
            }
            self.define(used, walk);
            uses_unfinished |= walk.unfinished.contains(&used);
        }
        walk.path.pop();
        // The error is in the meaning that this one uses, and has been reported there.
        if uses_unfinished {
            return;
        }
        let outcome = self.store(operator, &definition);
        if self.findings.report_failure(&definition.site, outcome).is_some() {
            walk.unfinished.remove(&operator);
        }
    }

    fn store(&mut self, operator: Operator, definition: &Definition) -> Fallible<()> {
        let Definition { terms, results, domains, .. } = definition;
        let (set, total) = (&self.set, &mut self.formula_terms);
        let mut formula = |roots: &[(NodeId, Option<u8>)]| Lowering::of_opcode(set, terms).finish(roots, total);
        let meaning = (!results.is_empty()).then(|| formula(results)).transpose()?;
        let domains = domains.iter().map(|&(flag, root)| Ok((flag, formula(&[(root, None)])?)));
        let domains: Vec<(Flags, Formula)> = domains.collect::<Fallible<_>>()?;
        let fill = |info: &mut OpInfo, is_member: bool| {
            let bits = info.result.bits;
            let sized = |formula: &Formula| match bits {
                Some(bits) if is_member => lower::with_result_size(formula, bits),
                _ => formula.clone(),
            };
            info.meaning = meaning.as_ref().map(sized);
            info.domains = domains.iter().map(|(flag, domain)| (*flag, sized(domain))).collect();
            info.role = copy_role(info).unwrap_or(info.role);
            let float_role = |meaning| FloatRole::of(meaning, &info.operands, info.result);
            info.float_role = info.meaning.as_ref().map_or(FloatRole::Other, float_role);
        };
        match operator {
            Operator::Conversion(index) => {
                let Conversion { generic, members } = &mut self.set.model.conversions[index];
                fill(&mut generic.info, false);
                members.iter().for_each(|&member| fill(&mut self.set.model.opcodes[member].info, true));
            }
            _ => {
                let index = self.set.members(&operator)[0];
                fill(&mut self.set.opcodes[index].info, false);
            }
        }
        Ok(())
    }
}

/// Recognises a move or a vector constructor: each lane of its result is the operand of that index, unchanged.
fn copy_role(info: &OpInfo) -> Option<Role> {
    let meaning = info.meaning.as_ref().filter(|_| info.domains.is_empty() && info.result.bits.is_none())?;
    let lanes = info.result.lanes.map(|_| 1);
    let passes_on = |(index, &result): (usize, &u16)| {
        meaning.terms[result as usize] == Term::Input(index as u16, lanes.map(|_| 0), Size::Of(0))
            && info.operands[index].lanes == lanes
    };
    let copies = meaning.results.len() == info.operands.len() && meaning.results.iter().enumerate().all(passes_on);
    copies.then_some(if lanes.is_none() { Role::Move } else { Role::Gather })
}
