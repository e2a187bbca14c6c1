//! From a program that ran out of fuel to a loop that the driver gives up on, with no more rules and options than
//! that takes.

use std::collections::BTreeMap;

use rules_runtime::internal::{AnyIr, AnyOpcode, TypeClass};
use rules_runtime::{Def, Value};

use super::explore::Explorer;
use super::program::Program;
use super::stage::{Ending, RuleId, Trace};
use crate::model::{NodeId, Pass, Rule, RuleSet};
use crate::option_solver::Changes;

/// The most loops that are reported.
const LOOPS: usize = 100;
/// The work after which a pass's suspects are no longer replayed.
const REPLAY_WORK: usize = 60_000_000;
/// The rewrites that are taken to show that a loop is still there.
const FUEL: usize = 384;
/// The most rules that are tested for whether the loop needs them.
const TESTED_RULES: usize = 32;
/// The most suspects in each list of those that are put off.
const DEFERRED: usize = 4 * LOOPS;
/// How many instructions of a run are inspected for rules with conditions that cannot be asked.
const INSPECTED_VISITS: usize = 4 * FUEL;
/// How many levels of an expression a warning shows.
const SHOWN_DEPTH: u32 = 3;

/// A loop that was replayed.
pub struct Loop<'a> {
    pub pass: &'a Pass,
    /// The rules in the order of their first firing, each with what it then rewrote.
    pub steps: Vec<(&'a Rule, String)>,
    pub program: Program,
    /// The value of each option.
    pub options: Vec<i64>,
    /// Whether the search stopped after it, having found so many.
    pub ended_search: bool,
}

/// A program that ran out of fuel, with its options and the rules that were still firing.
pub struct Suspect {
    pub program: Program,
    pub options: Changes,
    pub rules: Vec<RuleId>,
}

/// The rules that fired more than once in the last two thirds of a run, or else all that fired there. The first third
/// may only lead up to the loop.
pub fn still_firing<I>(trace: &Trace<I>) -> Vec<RuleId> {
    let fired: Vec<RuleId> = trace.visits.iter().filter_map(|visit| visit.fired).collect();
    let mut counts: BTreeMap<RuleId, usize> = BTreeMap::new();
    fired[fired.len() / 3..].iter().for_each(|&rule| *counts.entry(rule).or_default() += 1);
    let least = counts.values().copied().max().unwrap_or(0).min(2);
    counts.into_iter().filter(|&(_, count)| count >= least).map(|(id, _)| id).collect()
}

impl<I: AnyIr> Explorer<'_, '_, I> {
    pub(super) fn has_enough(&self) -> bool {
        self.loops.len() >= LOOPS || self.replay_work > REPLAY_WORK
    }

    /// Whether the rules include those of a known loop. All turns of a `for` count as one rule.
    fn is_known(&self, rules: &[RuleId]) -> bool {
        let includes = |rule: &Rule| rules.iter().any(|&id| self.stage.rule(id).origin.span == rule.origin.span);
        self.loops.iter().any(|known| known.steps.iter().all(|(rule, _)| includes(rule)))
    }

    /// Replays a suspect now, or puts it off if a later one may show the same loop more plainly.
    pub(super) fn suspect(&mut self, seed: RuleId, suspect: Suspect) {
        let deferred = if suspect.program.has_one_bit_integers(self.stage.set) {
            &mut self.one_bit
        } else if suspect.rules.contains(&seed) {
            return self.replay(suspect);
        } else {
            &mut self.indirect
        };
        if deferred.len() < DEFERRED && deferred.iter().all(|earlier| earlier.rules != suspect.rules) {
            deferred.push(suspect);
        }
    }

    pub(super) fn replay(&mut self, suspect: Suspect) {
        if self.has_enough() || self.is_known(&suspect.rules) {
            return;
        }
        let (before, loops) = (self.stage.work, self.loops.len());
        self.confirm(suspect);
        self.replay_work += self.stage.work - before;
        if self.loops.len() > loops {
            self.stage.work = before;
        }
    }

    /// The rules that keep firing, unless the program settles.
    fn keeps_firing(&mut self, program: &Program, options: &Changes, left_out: &[RuleId]) -> Option<Vec<RuleId>> {
        let trace = self.stage.run(program, options, FUEL, left_out)?;
        (trace.ending != Ending::Settled).then(|| still_firing(&trace))
    }

    fn all_options(&self, changes: &Changes) -> Option<Vec<i64>> {
        let mut options = self.stage.solver.base.clone();
        changes.iter().for_each(|&(option, value)| options[option] = value);
        self.stage.set.conflicts.iter().all(|conflict| !conflict.holds(&options)).then_some(options)
    }

    /// Drops the options and rules that the loop does not need, and records it if the driver then gives up.
    fn confirm(&mut self, Suspect { program, mut options, .. }: Suspect) -> Option<()> {
        let mut rules = self.keeps_firing(&program, &options, &[]).filter(|rules| !self.is_known(rules))?;
        let is_within = |fewer: &Vec<RuleId>, rules: &[RuleId]| fewer.iter().all(|rule| rules.contains(rule));
        for index in (0..options.len()).rev() {
            let mut fewer = options.clone();
            fewer.remove(index);
            if self.all_options(&fewer).is_some()
                && let Some(left) = self.keeps_firing(&program, &fewer, &[]).filter(|left| is_within(left, &rules))
            {
                (options, rules) = (fewer, left);
            }
        }
        let all_options = self.all_options(&options)?;

        let trace =
            self.stage.run(&program, &options, usize::MAX, &[]).filter(|trace| trace.ending == Ending::DriverGaveUp)?;
        // A condition that cannot be asked here must not be all that keeps the loop going.
        let stage = &self.stage;
        let visited = trace.visits.iter().take(INSPECTED_VISITS).map(|visit| trace.ir.def(visit.root));
        if visited.flat_map(|root| stage.interpreter.candidates(root)).any(|&id| stage.lacks_condition(id)) {
            self.stage.interpreter.missing_externs_hold = true;
            let if_they_held = self.keeps_firing(&program, &options, &[]);
            self.stage.interpreter.missing_externs_hold = false;
            if_they_held?;
        }

        // Some rules fire in every round of the loop but do not keep it going. Leave each out in turn to see.
        let (mut rules, mut left_out) = (still_firing(&trace), Vec::new());
        for rule in rules.clone().into_iter().take(TESTED_RULES) {
            left_out.push(rule);
            let left = (rules.len() > 1).then(|| self.keeps_firing(&program, &options, &left_out)).flatten();
            match left.filter(|left| is_within(left, &rules)) {
                Some(left) => rules = left,
                None => _ = left_out.pop(),
            }
        }
        if self.is_known(&rules) {
            return None;
        }
        let mut steps = Vec::new();
        for visit in &trace.visits {
            if let Some(place) = rules.iter().position(|&rule| Some(rule) == visit.fired) {
                let rule = self.stage.rule(rules.swap_remove(place));
                steps.push((
                    rule,
                    term(self.stage.set, &trace.ir, visit.root, rule.terms.height(NodeId::ROOT).min(SHOWN_DEPTH)),
                ));
            }
        }
        self.loops.push(Loop { pass: self.stage.pass, steps, program, options: all_options, ended_search: false });
        Some(())
    }
}

/// A value as text, down to `depth` instructions.
fn term<I: AnyIr>(set: &RuleSet, ir: &I, value: Value, depth: u32) -> String {
    match (ir.def(value), TypeClass::of(ir.value_type(value))) {
        (Def::Constant, TypeClass::Enum(index)) => {
            set.names.enums[usize::from(index)].1.get(ir.constant(value, 0) as usize).cloned().unwrap_or_default()
        }
        (Def::Constant, _) => format!("{:#x}", ir.word(value, 0).into()),
        (Def::Op(op), _) if depth == 0 => format!("{}(…)", op.info().spelling()),
        (Def::Op(op), _) => {
            let operands =
                op.info().written_order().map(|index| term(set, ir, ir.operand(value, index).value, depth - 1));
            format!("{}({})", op.info().spelling(), operands.collect::<Vec<_>>().join(", "))
        }
        (_, TypeClass::Memory) => "memory".to_owned(),
        _ => format!("%{}", value.0),
    }
}
