//! `never-cheapest`: a `select` rule that no cover has, since others always cost less, or nothing reads its class.
//!
//! The rule's own search is labelled as the selector would label it, at each combination of its sizes, with the other
//! rules that are sure to apply there. Each bound is an upper one, so a warning can be missed but is never made up.

mod rivals;

use rules_runtime::ValueType;
use rules_runtime::internal::{Access, ClassKind, ClassOf, ClassSet, Clause, Size, Sizes, TypeClass, TypeTable};
use rustc_hash::{FxHashMap, FxHashSet};

use super::hidden::point_at;
use super::warn;
use crate::diagnostic::{Diagnostic, Findings};
use crate::model::{ClassId, NodeId, Rule, RuleSet, SelectBlock, Selected, TargetDecl};
use crate::option_solver::Solver;
use rivals::{Rivals, Tiling};

const CODE: &str = "never-cheapest";
/// A rule with more combinations of sizes, or more nodes in its search, gets no warning.
const INSTANCES: usize = 256;
const NODES: usize = 256;
/// How many rules of the winning covers a warning points at.
const SHOWN: usize = 6;

/// The rules of a block that can fire, by what they match.
struct Block<'a> {
    set: &'a RuleSet,
    solver: &'a Solver<'a>,
    target: &'a TargetDecl,
    rules: &'a [Rule],
    /// By the opcode of the root. Those that start at a constant have none.
    by_root: FxHashMap<Option<usize>, Vec<&'a Rule>>,
    chains: Vec<&'a Rule>,
    /// The condition of each immediate.
    ranges: Vec<Option<usize>>,
    /// The classes that a rule reads, and the operands, which `Emit::wants` may ask for.
    read: ClassSet,
    /// The classes that a rule gives.
    given: ClassSet,
}

fn selected(rule: &Rule) -> &Selected {
    rule.selected.as_ref().expect("it is a rule of a `select` block")
}

pub fn lint(set: &RuleSet, solver: &Solver<'_>, whole: &SelectBlock, live: &[&Rule], findings: &mut Findings) {
    let target = &set.targets[whole.target];
    let classes = || 0..target.classes.len() as u8;
    let (chains, others): (Vec<&Rule>, Vec<&Rule>) = live.iter().partition(|it| selected(it).data.chain.is_some());
    let leaves = others.iter().flat_map(|rule| selected(rule).data.leaves.iter().map(|&(_, class)| class));
    let operands = classes().filter(|&class| target.class(class).kind == ClassKind::Operand);
    // A rule that has an error may read any class.
    let read = leaves.chain(operands).fold(if whole.is_whole { 0 } else { ClassSet::MAX }, |all, it| all | 1 << it);
    let mut by_root: FxHashMap<_, Vec<_>> = FxHashMap::default();
    for rule in others {
        match rule.terms.nodes[NodeId::ROOT].apply() {
            Some(root) => {
                set.members(&root.operator).iter().for_each(|&it| by_root.entry(Some(it)).or_default().push(rule))
            }
            None => by_root.entry(None).or_default().push(rule),
        }
    }
    let given = live.iter().fold(0, |all, rule| all | 1 << selected(rule).data.goal);
    let ranges = classes().map(|class| set.range_of(target, class)).collect();
    let block = Block { set, solver, target, rules: &whole.pass.rules, by_root, chains, ranges, read, given };
    for rule in live {
        if let Some(warning) = block.unread(rule).or_else(|| block.beaten(rule)) {
            warn(findings, rule, warning);
        }
    }
}

impl Block<'_> {
    /// The types that a node may have, if it is in a class.
    fn types(&self, rule: &Rule, id: NodeId, class: Option<u8>) -> Vec<ValueType> {
        let node = &rule.terms.nodes[id];
        let can_be = |ty: ValueType| match node.type_class {
            _ if !self.set.dialect.is_typed() => !ty.is_float(),
            ClassOf::Fixed(own) if own != TypeClass::Any => (own == TypeClass::Float) == ty.is_float(),
            _ => !ty.is_float() || self.set.sizes.float.contains(ty.bits()),
        };
        let is_held = |ty: ValueType| class.is_none_or(|class| self.target.class(class).holds(ty));
        let all = rule.terms.classes[node.class].sizes.iter().flat_map(|it| [ValueType::int(it), ValueType::float(it)]);
        all.filter(|&ty| can_be(ty) && is_held(ty) && self.target.info.default_class(ty).is_some()).collect()
    }

    fn table(&self, chains: &[&Rule], ty: ValueType) -> TypeTable {
        TypeTable::new(&self.target.info, chains.iter().map(|it| (selected(it).number, &selected(it).data)), ty)
    }

    /// The class that a rule gives, if it has a result.
    fn goal(&self, rule: &Rule) -> Option<u8> {
        Some(selected(rule).data.goal).filter(|&goal| usize::from(goal) < self.target.classes.len())
    }

    /// Whether a node reads memory or has an effect, and so is built only once.
    fn is_unique(&self, rule: &Rule, id: NodeId) -> bool {
        let opcode = rule.terms.nodes[id].apply().and_then(|apply| self.set.declaration(apply.operator));
        opcode.is_some_and(|it| it.info.form.access != Access::None || it.info.clause(Clause::Traps).next().is_some())
    }

    fn unread(&self, rule: &Rule) -> Option<Diagnostic> {
        let goal = self.goal(rule).filter(|&it| self.read >> it & 1 == 0 && !self.is_unique(rule, NodeId::ROOT))?;
        let is_unread = |&ty: &ValueType| {
            let table = self.table(&self.chains, ty);
            table.reachable(goal) & table.default.iter().fold(self.read, |all, default| all | 1 << default) == 0
        };
        let types = self.types(rule, NodeId::ROOT, Some(goal));
        (!types.is_empty() && types.iter().all(is_unread)).then(|| {
            let message = format!("this rule is never chosen: nothing reads a value in `{}`", self.target.class(goal).name);
            Diagnostic::warning(CODE, rule.origin.span, message).help(format!(
                "add a rule that reads the class or leads out of it; if `Emit::wants` asks for it, write `allow '{CODE}'`"
            ))
        })
    }

    fn beaten(&self, rule: &Rule) -> Option<Diagnostic> {
        let classes: FxHashSet<ClassId> = rule.terms.search().iter().map(|node| node.class).collect();
        let mut classes =
            Vec::from_iter(classes.into_iter().map(|it| (it, Vec::from_iter(rule.terms.classes[it].sizes.iter()))));
        classes.sort();
        let count = classes.iter().fold(1_usize, |count, (_, sizes)| count.saturating_mul(sizes.len()));
        if count > INSTANCES || rule.terms.search_len > NODES {
            return None;
        }
        let (mut instance, mut winners) = (rule.clone(), Vec::<Tiling>::new());
        for mut number in 0..count {
            for (class, sizes) in &classes {
                let (class, bits) = (&mut instance.terms.classes[*class], sizes[number % sizes.len()]);
                (class.sizes, class.size, number) = (Sizes::only(bits), Size::Fixed(bits), number / sizes.len());
            }
            if let Some(rivals) = Rivals::new(self, &instance) {
                winners.push(rivals.winner()?);
            }
        }
        let (own, worst) = (selected(rule).data.cost, winners.iter().map(|winner| winner.cost).max()?);
        let at_most = if winners.iter().all(|winner| winner.cost == worst) { "" } else { "at most " };
        let message = match worst < own {
            true => format!("it costs {own}, and another cover of its search costs {at_most}{worst}"),
            false => format!("it costs {own}, and another cover that costs {at_most}{worst} always wins the tie"),
        };
        let mut warning =
            Diagnostic::warning(CODE, rule.origin.span, format!("this rule is never the cheapest: {message}"));
        let mut spans = FxHashSet::default();
        let parts = winners.iter().flat_map(|winner| &winner.rules).map(|&number| &self.rules[number]);
        for part in parts.filter(|part| spans.insert(part.origin.span)).take(SHOWN) {
            warning =
                point_at(warning, part, &format!("that cover has this rule, at cost {}", selected(part).data.cost));
        }
        if spans.is_empty() {
            warning = warning.note("the value is in that class as it is");
        }
        Some(warning.help("remove it, or correct the `cost` of its opcodes"))
    }
}
