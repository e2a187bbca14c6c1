//! What becomes of the rule in one function.

use std::collections::{BTreeMap, HashMap};

use nir_core::{Driver, RewriteLoop, Value};
use rules_dsl::internal::Interpreter;
use rules_dsl::internal::model::NodeId;
use rules_dsl::{RuleSet, Span};
use rules_runtime::internal::{AnyIr, Match};
use rules_runtime::{Observer, Rewrite};

use super::probe::Probe;
use super::reason::{Compared, Reason, switched_off};
use super::target::Target;
use crate::listing::{self, Listed, rule_place};
use crate::opcodes::Opcodes;
use crate::optimiser::{ConfigurationError, interpreters, option_values};

/// The question why some rules fire or do not, to be asked of one function after another.
pub struct Inquiry<'a, O: Opcodes> {
    set: &'a RuleSet,
    passes: Vec<Interpreter<'a, O::Function>>,
    targets: &'a [Target<'a>],
    /// Whether inexact rules are off.
    is_exact: bool,
}

/// An instruction at which the rule fired, or nearly did.
#[derive(Clone)]
pub struct Case {
    /// An index into the targets.
    pub target: usize,
    /// The instruction that stands for the root of the search.
    pub(super) root: Value,
    /// That instruction's value, or its opcode if it gives none.
    pub name: String,
    pub(super) distance: u32,
    /// The instructions that stand for its opcodes, as text, the root last.
    pub instructions: Vec<String>,
    /// None if the rule fired.
    pub reasons: Vec<Reason>,
    /// The values of those instructions.
    matched: Vec<Value>,
}

/// A rewrite that was made.
struct Entry {
    pass: usize,
    ordinal: usize,
    root: Value,
    name: String,
    matched: Vec<Value>,
    before: Vec<String>,
}

#[derive(Default)]
struct Log {
    pass: usize,
    entries: Vec<Entry>,
    /// For each value, the entry that replaced it, the first that matched it, and the one that made it.
    replaced_by: HashMap<Value, usize>,
    matched_by: HashMap<Value, usize>,
    made_by: HashMap<Value, usize>,
}

impl<F: Listed> Observer<F> for Log {
    fn allows(&mut self, function: &F, rewrite: &Rewrite<'_>) -> bool {
        let (index, matched) = (self.entries.len(), rewrite.matched.to_vec());
        self.replaced_by.insert(rewrite.root, index);
        matched.iter().for_each(|&value| _ = self.matched_by.entry(value).or_insert(index));
        let before = listing::matched(function, matched.iter().rev().copied());
        let (root, name) = (rewrite.root, listing::name(function, rewrite.root));
        self.entries.push(Entry { pass: self.pass, ordinal: rewrite.rule, root, name, matched, before });
        true
    }

    fn rewritten(&mut self, _: &F, _: &Rewrite<'_>, _: Value, made: &[Value]) {
        self.made_by.extend(made.iter().map(|&value| (value, self.entries.len() - 1)));
    }
}

impl<'a, O: Opcodes + 'a> Inquiry<'a, O> {
    /// Asks about `targets`, which are rules of `set`. With `is_exact`, inexact rules are off.
    pub fn new(
        opcodes: O,
        set: &'a RuleSet,
        targets: &'a [Target<'a>],
        settings: &[String],
        is_exact: bool,
    ) -> Result<Self, ConfigurationError> {
        let mut passes = interpreters(opcodes, set, None, &option_values(set, settings)?)?;
        // A target is also compared while earlier passes run.
        let slots = targets.iter().map(|target| target.rule.terms.slots()).max().unwrap_or(0);
        passes.iter_mut().for_each(|pass| pass.data.slots = slots.max(pass.data.slots));
        let has_constant_root = targets.iter().any(|target| target.rule.terms.nodes[NodeId::ROOT].apply().is_none());
        passes.iter_mut().for_each(|pass| pass.visits_constants = has_constant_root);
        Ok(Inquiry { set, passes, targets, is_exact })
    }

    /// Runs the passes on a function, and gives its cases for an [`Answer`](super::Answer).
    pub fn run(&self, driver: &mut Driver, function: &mut O::Function) -> Result<Vec<Case>, RewriteLoop> {
        // The cases that the driver met, and the matches that stood in the function when some pass began.
        let (mut met, mut stood, mut log) = (Vec::new(), Vec::new(), Log::default());
        for pass in 0..=self.targets.iter().map(|target| target.pass).max().unwrap_or(0) {
            log.pass = pass;
            let untouched = self.watch(pass, driver, &mut function.clone(), None)?;
            // What clean-up makes in the copy has ids that mean something else here.
            stood.extend(untouched.filter(|case| case.matched.iter().all(|it| it.index() < function.value_count())));
            met.extend(self.watch(pass, driver, function, Some(&mut log))?);
        }
        let mut cases: BTreeMap<Value, Case> = BTreeMap::new();
        let met = met.into_iter().map(|case| self.with_history(case, &log));
        // A match that stood when a pass began counts if a rewrite took it apart.
        let stood = stood.into_iter().filter_map(|mut case| {
            case.reasons.push(self.forestaller(&case, &log)?);
            Some(case)
        });
        for case in stood.chain(met).chain(self.firings(&log)) {
            let is_nearer = |other: &Case| (case.distance, case.reasons.len()) < (other.distance, other.reasons.len());
            if cases.get(&case.root).is_none_or(is_nearer) {
                cases.insert(case.root, case);
            }
        }
        Ok(cases.into_values().collect())
    }

    /// Runs a pass, and gives the last case at each instruction. Without a log no rule fires, and it gives the
    /// matches of the targets of this pass and of later ones.
    fn watch(
        &self,
        pass: usize,
        driver: &mut Driver,
        function: &mut O::Function,
        log: Option<&mut Log>,
    ) -> Result<impl Iterator<Item = Case> + use<O>, RewriteLoop> {
        let (rules_fire, mut cases) = (log.is_some(), BTreeMap::new());
        let find = |search: &mut Match<'_, O::Function>| {
            let is_asked =
                |&target: &usize| self.targets[target].pass == pass || !rules_fire && self.targets[target].pass > pass;
            let nearest = (0..self.targets.len()).filter(is_asked).filter_map(|it| self.case(it, search, !rules_fire));
            let nearest = nearest.min_by_key(|case| case.distance);
            cases.insert(search.slot(0).value, nearest);
            if rules_fire { self.passes[pass].first_match(search) } else { None }
        };
        match log {
            Some(log) => driver.run_observed(function, &[self.passes[pass].with_finder(find)], log)?,
            None => driver.run(function, &[self.passes[pass].with_finder(find)])?,
        };
        Ok(cases.into_values().flatten())
    }

    fn case(&self, index: usize, search: &mut Match<'_, O::Function>, whole_only: bool) -> Option<Case> {
        let (set, target, function) = (self.set, &self.targets[index], search.ir());
        let pass = &self.passes[target.pass];
        let comparison = Probe::compare(set, pass, target, search, whole_only)?;
        let option = switched_off(set, target.rule, &pass.data.options, self.is_exact);
        let distance = comparison.distance + u32::from(option.is_some());
        let faults =
            Compared { set, rule: target.rule, options: &pass.data.options, function, comparison: &comparison }
                .reasons();
        let reasons = option.into_iter().chain(faults).collect();
        let nodes = target.rule.terms.search().iter().zip(&comparison.found).rev();
        let opcodes = nodes.filter(|(node, _)| node.apply().is_some() || node.user.is_none());
        let matched: Vec<Value> = opcodes.filter_map(|(_, found)| found.map(|read| read.value)).collect();
        let (root, instructions) = (search.slot(0).value, listing::matched(function, matched.iter().copied()));
        Some(Case {
            target: index,
            root,
            name: listing::name(function, root),
            distance,
            instructions,
            reasons,
            matched,
        })
    }

    fn firings(&self, log: &Log) -> impl Iterator<Item = Case> {
        log.entries.iter().filter_map(|Entry { pass, ordinal, root, name, matched, before }| {
            let target = self.targets.iter().position(|target| (target.pass, target.ordinal) == (*pass, *ordinal))?;
            let (instructions, matched) = (before.clone(), matched.clone());
            Some(Case {
                target,
                root: *root,
                name: name.clone(),
                distance: 0,
                instructions,
                reasons: Vec::new(),
                matched,
            })
        })
    }

    /// Adds to a case that the driver met what the log knows of it.
    fn with_history(&self, mut case: Case, log: &Log) -> Case {
        for reason in &mut case.reasons {
            if let Some(&index) = reason.value.and_then(|value| log.made_by.get(&value)) {
                let (entry, place) = (&log.entries[index], rule_place(self.set, self.span(&log.entries[index])));
                let source = entry.before.last().map_or("", String::as_str);
                reason.message += &format!("; {place} made it of `{source}`");
            }
        }
        if case.reasons.is_empty() {
            let reason = self.forestaller(&case, log).unwrap_or_else(|| self.removal(&case, log));
            case.reasons.push(reason);
        }
        case
    }

    /// The first rewrite of one of the instructions, if it came before the rule had its turn.
    fn forestaller(&self, case: &Case, log: &Log) -> Option<Reason> {
        let index = case.matched.iter().filter_map(|value| log.replaced_by.get(value)).min()?;
        let (entry, target) = (&log.entries[*index], &self.targets[case.target]);
        let span = self.span(entry);
        let turn = self.set.passes[entry.pass].rules[entry.ordinal].origin.loop_values.iter();
        let rule = turn.fold(rule_place(self.set, span), |place, values| format!("{place} (with {values})"));
        let (kind, message) = if entry.root != case.root {
            (entry.pass <= target.pass)
                .then(|| ("rewritten", format!("{rule} rewrote the operand {} first", entry.name)))?
        } else if entry.pass < target.pass {
            ("earlier-rule", format!("{rule} rewrote it in the earlier pass `{}`", self.set.passes[entry.pass].name))
        } else {
            let is_earlier = (entry.pass, entry.ordinal) < (target.pass, target.ordinal);
            is_earlier.then(|| ("earlier-rule", format!("{rule} comes first, and matches too")))?
        };
        Some(Reason { kind, message, span, detail: String::new(), value: None })
    }

    /// A rule that asks about uses waits until they are counted, and its root may be gone by then.
    fn removal(&self, case: &Case, log: &Log) -> Reason {
        let user = log.matched_by.get(&case.root).map(|&index| self.span(&log.entries[index]));
        let how =
            user.map_or("clean-up removed it".to_owned(), |it| format!("{} consumed it", rule_place(self.set, it)));
        let message = format!("{how} while the rule waited for uses to be counted");
        let span = user.unwrap_or(self.targets[case.target].rule.origin.span);
        Reason { kind: "removed", message, span, detail: String::new(), value: None }
    }

    fn span(&self, entry: &Entry) -> Span {
        self.set.passes[entry.pass].rules[entry.ordinal].origin.span
    }
}
