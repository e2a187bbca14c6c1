//! What becomes of the rule in one function.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;
use nir_core::{Driver, RewriteLoop, Value};
use rules_dsl::internal::Interpreter;
use rules_dsl::internal::model::NodeId;
use rules_dsl::{RuleSet, Span};
use rules_runtime::internal::{AnyIr, Declared, Match, Printable};
use rules_runtime::{Cover, NoRegister, Observer, Rewrite, Selection, Selector};

use super::probe::Probe;
use super::reason::{Compared, Reason, switched_off};
use super::selection::Chosen;
use super::target::Target;
use crate::assembly::Assembly;
use crate::backend::RunError;
use crate::listing::{self, Listed, rule_place};
use crate::opcodes::Opcodes;
use crate::optimiser::{ConfigurationError, interpreter, option_values};

/// The question why some rules fire or do not, to be asked of one function after another.
pub struct Inquiry<'a, O: Opcodes> {
    set: &'a RuleSet,
    /// The passes, and the `select` blocks that have a target, by their indices.
    passes: BTreeMap<usize, Interpreter<'a, O::Function>>,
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
    /// What the cover of a `select` rule costs, if the rule matches and can be used.
    pub cost: Option<u32>,
    /// The `select` rule that was built in its place, and what its cover costs.
    pub winner: Option<(Span, Option<u32>)>,
    /// The values of those instructions.
    matched: Vec<Value>,
}

impl Case {
    fn new(target: usize, function: &impl Listed, root: Value, matched: Vec<Value>, reasons: Vec<Reason>) -> Case {
        let (name, instructions) = (listing::name(function, root), listing::matched(function, matched.iter().copied()));
        Case { target, root, name, distance: 0, instructions, reasons, cost: None, winner: None, matched }
    }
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
        let options = option_values(set, settings)?;
        let needed = (0..set.passes.len()).chain(targets.iter().map(|target| target.pass)).unique();
        let passes = needed.map(|index| (index, interpreter(opcodes, set, set.block(index), &options)));
        let mut passes = BTreeMap::from_iter(passes);
        // A target is also compared while earlier passes run.
        let slots = targets.iter().map(|target| target.rule.terms.slots()).max().unwrap_or(0);
        passes.values_mut().for_each(|pass| pass.data.slots = slots.max(pass.data.slots));
        let has_constant_root = targets.iter().any(|target| target.rule.terms.nodes[NodeId::ROOT].apply().is_none());
        passes.values_mut().for_each(|pass| pass.visits_constants = has_constant_root);
        Ok(Inquiry { set, passes, targets, is_exact })
    }

    /// As [`Optimiser::left_out`](crate::Optimiser::left_out).
    pub fn left_out(&self) -> impl Iterator<Item = &rules_dsl::Diagnostic> {
        self.passes.values().flat_map(|pass| &pass.left_out)
    }

    /// Runs the passes on a function, and any `select` block that is asked about, and gives its cases for an [`Answer`](super::Answer).
    pub fn run(&self, driver: &mut Driver, function: &mut O::Function) -> Result<Vec<Case>, RunError> {
        // The cases that the driver met, and the matches that stood in the function when some pass began.
        let (mut met, mut stood, mut log) = (Vec::new(), Vec::new(), Log::default());
        let (last, mut selected) = (self.targets.iter().map(|target| target.pass).max().unwrap_or(0), Vec::new());
        for &pass in self.passes.keys().take_while(|&&pass| pass <= last) {
            if pass >= self.set.passes.len() {
                selected.extend(self.select(pass, function)?);
                continue;
            }
            log.pass = pass;
            let untouched = self.watch(pass, driver, &mut function.clone(), None)?;
            // What clean-up makes in the copy has ids that mean something else here.
            stood.extend(untouched.filter(|case| case.matched.iter().all(|it| it.index() < function.value_count())));
            met.extend(self.watch(pass, driver, function, Some(&mut log))?);
        }
        let mut cases: BTreeMap<Value, Case> = BTreeMap::new();
        let (built, missed): (Vec<_>, Vec<_>) = selected.into_iter().partition(|case| case.reasons.is_empty());
        let met = met.into_iter().chain(missed).map(|case| self.with_history(case, &log)).chain(built);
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
            if rules_fire { self.passes[&pass].first_match(search) } else { None }
        };
        match log {
            Some(log) => driver.run_observed(function, &[self.passes[&pass].with_finder(find)], log)?,
            None => driver.run(function, &[self.passes[&pass].with_finder(find)])?,
        };
        Ok(cases.into_values().flatten())
    }

    /// Runs a `select` block, and gives the nearest case at each lane of each value.
    fn select(&self, pass: usize, function: &O::Function) -> Result<Vec<Case>, NoRegister> {
        let (set, interpreter) = (self.set, &self.passes[&pass]);
        let block = &set.selects[pass - set.passes.len()];
        let asked = || (0..self.targets.len()).filter(|&index| self.targets[index].pass == pass);
        let mut compared: BTreeMap<(Value, u8), Vec<Case>> = BTreeMap::new();
        let finder = interpreter.with_finder(|search| {
            let (root, cases) = (search.slot(0), || asked().filter_map(|it| self.case(it, search, false)).collect());
            compared.entry((root.value, root.swizzle.lane(0))).or_insert_with(cases);
            interpreter.first_match(search)
        });
        let enabled = interpreter.data.rules.iter().map(|rule| rule.ordinal).collect_vec();
        let selection =
            Selection::__with(finder, set.targets[block.target].info.clone(), block.data().into(), &enabled);
        let mut selector = Selector::<Declared>::new().exact(self.is_exact);
        Assembly::new(function, &selection, &mut selector)?;
        let covers = selector.covers(function, &selection);
        let chosen = Chosen::new(set, block, function, &covers, &selector);
        let mut offers: HashMap<(Value, u8, usize), Cover<Declared>> = HashMap::new();
        for &value in function.block_values().flatten() {
            let all = [selector.matches(function, &selection, value), selector.chains(function, &selection, value)];
            let dearest_first = all.into_iter().flatten().sorted_by_key(|it| Reverse(it.cost.unwrap_or(u32::MAX)));
            offers.extend(dearest_first.map(|it| ((it.value, it.lane, it.rule), it)));
        }
        drop(selection);
        // A chain rule matches every value, so it is near only to those that were built in its class.
        for (cover, index) in covers.iter().cartesian_product(asked().collect_vec()) {
            let rule = self.targets[index].rule;
            let Some(data) = rule.selected.as_ref().map(|it| &it.data).filter(|it| it.chain.is_some()) else {
                continue;
            };
            let option = switched_off(set, rule, &interpreter.data.options, self.is_exact);
            let is_offered = offers.contains_key(&(cover.value, cover.lane, self.targets[index].ordinal));
            if cover.class == Some(data.goal) && (is_offered || option.is_some()) {
                let case = Case::new(index, function, cover.value, vec![cover.value], Vec::from_iter(option));
                let instructions = listing::covered(function, std::iter::empty(), cover.value);
                compared.entry((cover.value, cover.lane)).or_default().push(Case { instructions, ..case });
            }
        }
        let judge = |(value, lane): (Value, u8), mut case: Case| {
            let rule = self.targets[case.target].ordinal;
            if case.reasons.is_empty() {
                let own = offers.get(&(value, lane, rule))?;
                (case.cost, case.reasons) = (own.cost, Vec::from_iter(chosen.defeat(own)));
            }
            let winner = chosen.winner(value, lane, rule).filter(|_| !case.reasons.is_empty());
            case.winner = winner.map(|it| (block.pass.rules[it.rule].origin.span, it.cost));
            Some(case)
        };
        let nearest = |(lane, cases): (_, Vec<Case>)| {
            cases
                .into_iter()
                .filter_map(|case| judge(lane, case))
                .min_by_key(|case| (case.distance, case.reasons.len()))
        };
        Ok(compared.into_iter().filter_map(nearest).collect())
    }

    fn case(&self, index: usize, search: &mut Match<'_, O::Function>, whole_only: bool) -> Option<Case> {
        let (set, target, function) = (self.set, &self.targets[index], search.ir());
        let pass = &self.passes[&target.pass];
        if target.rule.selected.as_ref().is_some_and(|selected| selected.data.chain.is_some()) {
            return None;
        }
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
        Some(Case { distance, ..Case::new(index, function, search.slot(0).value, matched, reasons) })
    }

    fn firings(&self, log: &Log) -> impl Iterator<Item = Case> {
        log.entries.iter().filter_map(|Entry { pass, ordinal, root, name, matched, before }| {
            let target = self.targets.iter().position(|target| (target.pass, target.ordinal) == (*pass, *ordinal))?;
            let (root, name, instructions, matched) = (*root, name.clone(), before.clone(), matched.clone());
            Some(Case {
                target,
                root,
                name,
                distance: 0,
                instructions,
                reasons: Vec::new(),
                cost: None,
                winner: None,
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
