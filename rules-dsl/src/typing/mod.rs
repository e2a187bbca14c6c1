//! Infers the bit size and the lanes of each resolved node, and reduces meanings, conditions and guards to primitives.

mod classes;
mod complete;
mod computed;
mod condition;
mod effects;
mod immediate;
mod lanes;
mod lower;
mod opcode;
mod rule;
mod select;
pub mod sizes;

use rules_runtime::internal::{Access, ClassOf, Dialect, OpInfo, TypeClass};

use crate::diagnostic::{Diagnostic, Findings, Site, has_error};
use crate::model::{NodeId, Pass, RuleNode, RuleSet, SelectBlock, Terms, Variable};
use crate::resolve::{Resolved, UntypedNode, UntypedTerms, UntypedVariable};
use crate::slips;

/// The rule set, less the rules that have an error.
pub fn check(resolved: Resolved, findings: &mut Findings) -> RuleSet {
    let Resolved { declared, opcodes, conditions, condition_terms, immediates, passes, selects, names } = resolved;
    let mut typer = Typer { set: declared, findings, formula_terms: 0 };
    typer.define_opcodes(opcodes);
    let instructions = || typer.set.opcodes.iter().filter(|opcode| opcode.machine.is_none()).map(|opcode| &opcode.info);
    let (has_traps, has_memory) =
        (instructions().any(OpInfo::may_trap), instructions().any(|it| it.form.access != Access::None));
    typer.set.dialect = Dialect { has_traps, has_memory, ..typer.set.dialect };
    typer.define_conditions(conditions, condition_terms);
    immediates
        .into_iter()
        .for_each(|(condition, target, class)| immediate::define(&mut typer.set, condition, target, class));
    for Pass { name, runs_once, rules } in passes {
        let rules = rules.into_iter().filter_map(|rule| typer.rule(rule, &names)).collect();
        typer.set.passes.push(Pass { name, runs_once, rules });
    }
    for SelectBlock { pass: Pass { name, runs_once, rules }, target, origin, omitted, is_whole } in selects {
        let (count, order) = (rules.len(), rules.last().map_or(0, |last| last.site.order));
        let mut rules = Vec::from_iter(rules.into_iter().filter_map(|rule| typer.rule(rule, &names)));
        rules
            .iter_mut()
            .flat_map(|rule| &mut rule.selected)
            .zip(0..)
            .for_each(|(selected, number)| selected.number = number);
        let is_whole = is_whole && rules.len() == count;
        let block =
            SelectBlock { pass: Pass { name, runs_once, rules }, target, origin: origin.clone(), omitted, is_whole };
        // A rule that has an error is missing, which is then no news.
        typer.findings.report(&Site { origin, order }, is_whole.then(|| complete::check(&typer.set, &block)).flatten());
        typer.set.selects.push(block);
    }
    typer.set
}

struct Typer<'a> {
    set: RuleSet,
    findings: &'a mut Findings,
    /// The size of all formulas so far, which has a limit.
    formula_terms: usize,
}

/// The terms with their sizes and lanes. Those mean nothing if an error is added to `diagnostics`.
fn infer(set: &RuleSet, untyped: UntypedTerms, diagnostics: &mut Vec<Diagnostic>) -> Terms {
    let (class_of, classes) = sizes::infer(set, &untyped, diagnostics);
    let lanes = lanes::infer(set, &untyped, diagnostics);
    let users = untyped.users();
    let nodes = untyped.nodes.into_iter().enumerate().map(|(id, node)| {
        let UntypedNode { kind, span, head, bits, swizzle, conditions, decorations } = node;
        let (user, type_class) = (users[id], ClassOf::Fixed(TypeClass::Int));
        let (class, lanes) = (class_of[id], lanes.of_node[id]);
        RuleNode { kind, span, head, bits, swizzle, conditions, decorations, user, type_class, class, lanes }
    });
    let variables = untyped.variables.into_iter().enumerate().map(|(index, UntypedVariable { name, first })| {
        Variable { name, first, slot: lanes.slots[index], lanes: lanes.of_variable[index] }
    });
    let (nodes, variables) = (nodes.collect(), variables.collect());
    Terms { nodes, search_len: untyped.search_len, variables, classes, root_lanes: lanes.root }
}

impl Typer<'_> {
    /// The terms of an opcode or a condition, if they have no error.
    fn declaration_terms(&mut self, untyped: UntypedTerms, site: &Site) -> Option<Terms> {
        let (roots, mut diagnostics) = (untyped.roots.clone(), Vec::new());
        let terms = infer(&self.set, untyped, &mut diagnostics);
        diagnostics.retain(|found| found.code != "never-fires");
        if !has_error(&diagnostics) {
            slips::literals::check(&self.set, &terms, &roots, terms.nodes[NodeId::ROOT].span, &mut diagnostics);
            diagnostics.extend(check_total(&terms));
        }
        let is_accepted = !has_error(&diagnostics);
        self.findings.report(site, diagnostics);
        is_accepted.then_some(terms)
    }
}

/// A rule may fire at only some sizes and numbers of lanes, but a declaration must hold at all that its types allow.
fn check_total(terms: &Terms) -> Option<Diagnostic> {
    let span = terms.nodes[NodeId::ROOT].span;
    let lacking = terms.classes.iter().find_map(|class| class.matched.iter().find(|&bits| !class.sizes.contains(bits)));
    if let Some(bits) = lacking {
        let message = format!("this declaration uses an opcode or literal that has no {bits}-bit form");
        return Some(Diagnostic::error("size-illegal", span, message));
    }
    (terms.root_lanes != Terms::ANY_LANES)
        .then(|| Diagnostic::error("lanes-conflict", span, "this declaration does not work lane by lane"))
}
