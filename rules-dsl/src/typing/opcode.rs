//! Reduces the meanings and domains of opcodes to primitives, each after the opcodes that it uses.

use rules_runtime::Flags;
use rules_runtime::internal::{Clause, FloatRole, Formula, OpInfo, Primitive, Role, Size, Term, Transfer, Typing};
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
    clauses: Vec<(Clause, NodeId)>,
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
        for UntypedOpcode { operator, site, has_meaning, terms, results, domains, clauses } in opcodes {
            walk.families.extend(self.set.members(&operator).iter().map(|&index| (Operator::Opcode(index), operator)));
            walk.unfinished.extend(has_meaning.then_some(operator));
            if let Some(terms) = terms.and_then(|terms| self.declaration_terms(terms, &site)) {
                walk.unvisited
                    .insert(operator, Definition { site: Site { order, ..site }, terms, results, domains, clauses });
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
        let Definition { terms, results, domains, clauses, .. } = definition;
        let (set, total) = (&self.set, &mut self.formula_terms);
        let mut formula = |roots: &[(NodeId, Option<u8>)]| Lowering::of_opcode(set, terms).finish(roots, total);
        let meaning = (!results.is_empty()).then(|| formula(results)).transpose()?;
        let domains = domains.iter().map(|&(flag, root)| Ok((flag, formula(&[(root, None)])?)));
        let domains: Vec<(Flags, Formula)> = domains.collect::<Fallible<_>>()?;
        let clauses = clauses.iter().map(|&(clause, root)| match formula(&[(root, None)])? {
            test if clause == Clause::Legal && test.terms.iter().any(|term| matches!(term, Term::Input(..))) => {
                let error =
                    Diagnostic::error("signature", terms.nodes[root].span, "`legal where` can ask only about sizes");
                Err(Box::new(error.help("for values, write `defined where` or `traps where`")))
            }
            test => Ok((clause, test)),
        });
        let (clauses, typing): (Vec<(Clause, Formula)>, _) =
            (clauses.collect::<Fallible<_>>()?, self.set.dialect.typing);
        let is_instruction = self.set.declaration(operator).is_some_and(|opcode| !opcode.is_constant);
        let fill = |info: &mut OpInfo, is_member: bool| {
            let bits = info.result.bits;
            let sized = |formula: &Formula| match bits {
                Some(bits) if is_member => {
                    lower::with_sizes(
                        formula,
                        |variable| if variable == 1 { Size::Fixed(bits) } else { Size::Of(variable) },
                    )
                }
                _ => formula.clone(),
            };
            info.meaning = meaning.as_ref().map(sized);
            info.domains = domains.iter().map(|(flag, domain)| (*flag, sized(domain))).collect();
            info.clauses = clauses.iter().map(|(clause, test)| (*clause, sized(test))).collect();
            info.role =
                copy_role(info).filter(|&role| role == Role::Move || typing != Typing::Typed).unwrap_or(info.role);
            info.form.may_trap_if_undefined = typing == Typing::Unstated && is_instruction && is_partial_division(info);
            let float_role = |meaning| FloatRole::of(meaning, &info.operands, info.result);
            info.float_role = info.meaning.as_ref().map_or(FloatRole::Other, float_role);
            info.transfer = Transfer::of(info);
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

/// Whether it divides integers, has a domain, and is not declared to trap.
fn is_partial_division(info: &OpInfo) -> bool {
    use Primitive::{SignedDiv, SignedRem, UnsignedDiv, UnsignedRem};
    let mut terms = info.meaning.iter().flat_map(|meaning| meaning.terms.iter());
    terms.any(|term| matches!(term, Term::Apply(UnsignedDiv | UnsignedRem | SignedDiv | SignedRem, ..)))
        && info.domains_under(Flags::NONE).next().is_some()
        && !info.may_trap()
}

/// Recognises a move or a vector constructor: each lane of its result is the operand of that index, unchanged.
fn copy_role(info: &OpInfo) -> Option<Role> {
    let is_plain = info.role == Role::Compute && info.domains.is_empty() && info.clauses.is_empty();
    let meaning = info.meaning.as_ref().filter(|_| is_plain && info.result.bits.is_none())?;
    let lanes = info.result.lanes.map(|_| 1);
    let passes_on = |(index, &result): (usize, &u16)| {
        meaning.terms[result as usize] == Term::Input(index as u16, lanes.map(|_| 0), Size::Of(0))
            && info.operands[index].lanes == lanes
            // A bitcast keeps the bits, but not the type.
            && info.operands[index].class == info.result.class
    };
    let copies = meaning.results.len() == info.operands.len() && meaning.results.iter().enumerate().all(passes_on);
    copies.then_some(if lanes.is_none() { Role::Move } else { Role::Gather })
}
