//! One resolved rule to one checked rule.

use rules_runtime::Flags;
use rules_runtime::internal::{Clause, Formula, Literal, Size, Term};

use super::lower::{self, Lowering};
use super::{Typer, classes, computed, effects, infer, select};
use crate::diagnostic::{Diagnostic, has_error};
use crate::expand::Names;
use crate::model::{Guard, NodeId, Operator, Requirement, Rule, RuleModel, RuleSet, Terms, Test};
use crate::resolve::{Role, UntypedRule};
use crate::slips;
use crate::syntax::Fallible;

const TRUE: Formula = Formula::new(&[Term::Constant(Literal::Bits(1), Size::Fixed(1))], &[0]);

impl Typer<'_> {
    /// The rule, if it has no error.
    pub(super) fn rule(&mut self, rule: UntypedRule, names: &Names) -> Option<Rule> {
        let UntypedRule {
            site,
            span,
            terms,
            selects,
            enabled,
            inexact,
            rounding,
            approximate,
            bound,
            allowed,
            has_error: failed,
        } = rule;
        let (set, roots, mut of_types) = (&self.set, terms.roots.clone(), Vec::new());
        let (effects, guard_roots) =
            roots[1..].split_at(roots.iter().filter(|(_, role)| *role == Role::Effect).count());
        let (replacement, rewritten) = (roots[0].0, selects.is_none().then_some(roots[0].0));
        let mut terms = infer(set, terms, &mut of_types);
        let mut requirements = Vec::new();
        if set.dialect.is_typed() {
            let mut of_classes = Vec::new();
            requirements = classes::infer(set, &mut terms, rewritten, &mut of_classes);
            // A value of the wrong type often has the wrong size too, which is then no news.
            of_types = if of_classes.is_empty() { of_types } else { of_classes };
        }
        let mut diagnostics = computed::check(set, &terms, rewritten);
        diagnostics.append(&mut of_types);
        if !has_error(&diagnostics) {
            let replacement_end = guard_roots.first().map_or(terms.nodes.len(), |&(root, _)| root.index());
            slips::variables::check(set, names, &terms, replacement_end, &mut diagnostics);
            slips::literals::check(set, &terms, &roots, span, &mut diagnostics);
        }
        let mut selected = None;
        let guards = (!failed && !has_error(&diagnostics)).then(|| {
            if let Some((target, goal)) = selects {
                let (effects, has_guards) =
                    (&Vec::from_iter(effects.iter().map(|&(root, _)| root)), !guard_roots.is_empty());
                let written = select::Written { target, goal, replacement, effects, has_guards, is_inexact: inexact };
                selected = Some(Box::new(select::check(set, &mut terms, &written, &mut self.formula_terms)?));
            }
            check_flags(set, &terms, replacement)?;
            requirements.extend(of_search(&terms));
            requirements.extend(rewritten.into_iter().flat_map(|root| of_built_instructions(set, &terms, root)));
            requirements.extend(effects::check(set, &terms, replacement)?);
            let guard =
                |&(root, _): &(NodeId, Role)| guard(set, &terms, root, &mut self.formula_terms, &mut requirements);
            guard_roots.iter().map(guard).collect::<Fallible<_>>()
        });
        let guards = guards.and_then(|guards| guards.map_err(|error| diagnostics.push(*error)).ok());
        self.findings.report(&site, diagnostics.into_iter().filter(|found| !found.is_allowed_by(&allowed)));
        let (origin, guards) = (site.origin, guards?);
        Some(Rule(RuleModel {
            origin,
            terms,
            replacement,
            guards,
            requirements,
            enabled,
            inexact,
            rounding,
            approximate,
            bound,
            allowed,
            selected,
        }))
    }
}

/// Those of named matches, size variables and negated conditions.
fn of_search(terms: &Terms) -> impl Iterator<Item = Requirement> {
    terms.search_nodes().flat_map(|(id, node)| {
        let original = node.decorations.copy_of.filter(|_| node.decorations.name.is_some());
        let negated = node.decorations.negated.iter().map(move |&condition| Requirement::Not(id, condition));
        let first = node.decorations.size_variable.as_ref().map(|&(_, first)| first).filter(|&first| first != id);
        let same = original.map(|original| Requirement::Same(id, original));
        same.into_iter().chain(first.map(|first| Requirement::SameSize(id, first))).chain(negated)
    })
}

/// A rule may set only the flags that an opcode has, and ask for one of the file's own only where it can be.
fn check_flags(set: &RuleSet, terms: &Terms, replacement: NodeId) -> Fallible<()> {
    for node in terms.search_ids().chain(terms.preorder(replacement)).map(|id| &terms.nodes[id]) {
        let Some((apply, opcode)) = node.apply().and_then(|it| Some((it, set.declaration(it.operator)?))) else {
            continue;
        };
        let asked = node.conditions.iter().map(|&index| match set.conditions[index].test {
            Test::Flag(flag) if flag.names().next().is_none() => flag,
            _ => Flags::NONE,
        });
        let declared = opcode.info.domains.iter().fold(Flags::STRICT, |flags, (flag, _)| flags | *flag);
        if let Some(flag) = set.names.flag_names(asked.fold(apply.adds, Flags::union).without(declared)).next() {
            let name = opcode.info.spelling();
            let error = Diagnostic::error("misplaced-mark", node.head, format!("`{name}` has no flag `{flag}`"));
            return Err(Box::new(error.help(format!("declare what it promises: `flag {flag} on {name} where …`"))));
        }
    }
    Ok(())
}

/// A rule does not fire at sizes that a `legal where` rules out.
fn of_built_instructions(set: &RuleSet, terms: &Terms, replacement: NodeId) -> Vec<Requirement> {
    let mut tests = Vec::new();
    for id in terms.preorder(replacement).filter(|&id| terms.nodes[id].decorations.copy_of.is_none()) {
        let Some((apply, opcode)) = terms.nodes[id].apply().and_then(|it| Some((it, set.declaration(it.operator)?)))
        else {
            continue;
        };
        let size = |variable: u16| terms.size(set.signature(apply.operator).size_node(variable, id, apply));
        tests.extend(opcode.info.clause(Clause::Legal).map(|test| Requirement::Legal(lower::with_sizes(test, size))));
    }
    tests
}

/// A guard that is a condition in Rust becomes a requirement, and its formula is what that guarantees.
fn guard(
    set: &RuleSet,
    terms: &Terms,
    root: NodeId,
    total: &mut usize,
    requirements: &mut Vec<Requirement>,
) -> Fallible<Guard> {
    let in_rust = |id: NodeId| match terms.nodes[id].apply()?.operator {
        Operator::Opcode(index) if set.opcodes[index].condition.is_some() => Some(index),
        _ => None,
    };
    let refuse =
        |id: NodeId, message: &str| Box::new(Diagnostic::error("extern-condition", terms.nodes[id].head, message));
    if let Some(inner) = terms.preorder(root).skip(1).find(|&id| in_rust(id).is_some()) {
        return Err(refuse(inner, "a condition that is written in Rust is a whole `where`, and no part of a term"));
    }
    let mut formula = || Lowering::of_rule(set, terms).finish(&[(root, None)], total);
    let Some(condition) = in_rust(root) else { return Ok(Guard { root, formula: formula()?, is_computed: true }) };
    let slot = |id: NodeId| {
        let node = &terms.nodes[id];
        let variable = node.variable().filter(|_| node.swizzle.is_none()).map(|index| terms.variables[index].slot);
        let slot = variable.or(node.decorations.copy_of.map(NodeId::index));
        slot.ok_or_else(|| refuse(id, "a condition that is written in Rust takes only variables and named matches"))
    };
    let slots = terms.nodes[root].operands().map(slot).collect::<Fallible<_>>()?;
    let is_negated = terms.nodes[root].decorations.is_negated;
    requirements.push(Requirement::Call { condition, slots, is_negated });
    let says_something = !is_negated && set.opcodes[condition].info.has_meaning();
    Ok(Guard { root, formula: if says_something { formula()? } else { TRUE }, is_computed: false })
}
