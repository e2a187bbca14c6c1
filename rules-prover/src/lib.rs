//! Proves rewrite rules from the declarations of their opcodes and conditions, or finds inputs on which they are wrong.
//!
//! ```
//! use rules_dsl::{Embedded, check};
//! use rules_prover::Prover;
//!
//! let text = "
//!     opcode neg(a: int) -> int = ('$sub', 0, a)
//!     (('neg', ('neg', a)), a),
//!     (('neg', a), a),
//! ";
//! let set = check(&Embedded(&[("neg.rules", text)]), "neg.rules".as_ref(), None)?.set;
//! let prover = Prover::default();
//! let verdicts: Vec<&str> = set.rules().map(|rule| prover.prove(&set, rule).name()).collect();
//! assert_eq!(verdicts, ["proved", "refuted"]);
//! # Ok::<(), std::io::Error>(())
//! ```
//!
//! A rule becomes one graph of primitives for each combination of sizes and each number of lanes that matters. That
//! graph is tested on inputs drawn to meet the conditions; then simplified; then exhausted, or given to the solver.
//! A counterexample is believed only once the evaluator has replayed it. This crate knows no opcode by name.

mod bits;
mod cache;
mod claim;
mod decide;
mod deviation;
mod gate;
mod generalise;
mod graph;
mod guard;
mod instance;
mod judge;
mod modes;
mod properties;
mod query;
mod reals;
mod replay;
mod report;
mod search;
mod smt;
mod solver;
mod trial;
mod undefined;
mod variants;
mod verdict;

use std::io;
use std::num::NonZeroU32;
use std::path::PathBuf;

use rules_dsl::internal::Instance;
use rules_dsl::internal::model::{Requirement, Rule, Test};
use rules_dsl::{Diagnostic, RuleSet};
use rules_runtime::internal::Sizes;

use cache::{Cache, Key};
pub use cache::{digest, rule_id};
pub use deviation::{Deviation, Example, worst_error};
pub use gate::Gate;
pub use guard::GuardRemedy;
use judge::Judge;
pub use properties::{Properties, Property};
pub use rules_dsl::internal::model::{FloatMode, Loss};
use solver::Session;
pub use solver::{Solver, SolverError};
use verdict::Finding;
pub use verdict::{Doubt, Liberty, LibertyRemedy, Refutation, SizeRemedy, Value, Verdict};

/// For the project's other crates. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::search::{draw, simplest};
}

/// The solver's resources for one lane at one combination of sizes, at an effort of 1.
const BUDGET: u64 = 40_000_000;

/// The part of that for a rule whose author expects no proof.
const TESTED_SHARE: u64 = 16;
/// The part for a rule that the prover has guessed.
const GLANCE_SHARE: u64 = 4;

fn opcode_without_meaning<'a>(set: &'a RuleSet, rule: &Rule) -> Option<&'a str> {
    let mut opcodes = rule.terms.nodes.iter().filter_map(|node| set.declaration(node.apply()?.operator));
    opcodes.find(|opcode| !opcode.info.has_meaning() && opcode.condition.is_none()).map(|opcode| &*opcode.info.name)
}

fn condition_without_meaning<'a>(set: &'a RuleSet, rule: &Rule) -> Option<&'a str> {
    let mut conditions = rule.terms.search().iter().flat_map(|node| &node.conditions).map(|&at| &set.conditions[at]);
    let says_nothing =
        |test: &Test| matches!(test, Test::Extern(rust) if rust.guarantees.is_none() && rust.observes.is_none());
    let of_several = |requirement: &Requirement| match *requirement {
        Requirement::Call { condition, is_negated: false, .. } => {
            Some(&set.opcodes[condition].info).filter(|info| !info.has_meaning()).map(|info| &*info.name)
        }
        _ => None,
    };
    let of_one = conditions.find(|condition| says_nothing(&condition.test)).map(|condition| condition.name.as_str());
    of_one.or_else(|| rule.requirements.iter().find_map(of_several))
}

/// What a few tests show of a checked file: errors for the properties of its opcodes that are false, and warnings for
/// its searches that are always undefined. It fails only if no thread can be started.
pub fn lint(set: &RuleSet) -> io::Result<Vec<Diagnostic>> {
    let properties = Properties::of(set)?;
    let is_false = |property: &Property<'_>| {
        let Some(rule) = properties.rule(property) else { return property.diagnostic(None) };
        let finding = Judge { set: &properties.set, rule, solver: None, budget: 0 }.test()?;
        Some(verdict(&properties.set, rule, finding))
            .filter(|verdict| matches!(verdict, Verdict::Refuted(_)))
            .and_then(|verdict| property.diagnostic(Some(&verdict)))
    };
    let undefined = set.rules().filter_map(|rule| undefined::always_undefined(set, rule, None));
    let mut found: Vec<Diagnostic> = properties.all().iter().filter_map(is_false).chain(undefined).collect();
    // One finding is enough for all turns of a loop.
    found.dedup_by_key(|diagnostic| (diagnostic.code, diagnostic.span));
    Ok(found)
}

fn verdict(set: &RuleSet, rule: &Rule, finding: Finding) -> Verdict {
    match (finding, condition_without_meaning(set, rule)) {
        (Finding::Vacuous, _) => Verdict::Vacuous,
        (Finding::Holds, _) if rule.inexact || rule.approximate => Verdict::Inexact,
        (Finding::Holds, _) => Verdict::Proved,
        // The solver may yet prove it without the condition.
        (Finding::Open(doubt), _) if doubt.is_passing() || doubt == Doubt::NoSolver => Verdict::Tested(doubt),
        (_, Some(condition)) => Verdict::Unknown(condition.to_owned()),
        (Finding::Open(doubt), None) => Verdict::Tested(doubt),
        (Finding::Fails { sizes, lanes, mode: [flushed, toward_zero], assignment, size, liberty }, None) => {
            let mode = FloatMode { flushed: Sizes(flushed), toward_zero: Sizes(toward_zero) };
            match replay::replay(&Instance { set, rule, sizes, lanes }, mode, &assignment) {
                Some(shown) => {
                    let rounds = liberty.as_ref().is_some_and(|remedy| remedy.liberties == [Liberty::Rounding]);
                    let deviation = rounds.then(|| worst_error(set, rule)).flatten();
                    Verdict::Refuted(Box::new(Refutation {
                        size_remedy: size,
                        liberty_remedy: liberty,
                        deviation,
                        ..shown
                    }))
                }
                None => Verdict::Tested(Doubt::SolverFault("its example does not replay".to_owned())),
            }
        }
    }
}

/// The start of the names of a rule's query files, and of their text.
fn describe_queries(set: &RuleSet, rule: &Rule, purpose: &str) -> [String; 2] {
    let place = set.sources.location(rule.origin.span);
    [
        format!("line{}-{}{purpose}", place.line, rule_id(set, rule)),
        format!("{}:{}\n{}", place.path.display(), place.line, rule.display(set)),
    ]
}

/// Judges rules. Threads may share one. By default it has neither solver nor cache.
pub struct Prover {
    solver: Option<Solver>,
    cache: Option<Cache>,
    effort: NonZeroU32,
}

impl Default for Prover {
    fn default() -> Prover {
        Prover { solver: None, cache: None, effort: NonZeroU32::MIN }
    }
}

impl Prover {
    /// Proves with this solver what is too large to exhaust.
    pub fn set_solver(&mut self, solver: Solver) {
        self.solver = Some(solver);
    }

    /// The solver that it has been given.
    pub fn solver(&self) -> Option<&Solver> {
        self.solver.as_ref()
    }

    /// Multiplies the resources that the solver may spend on a rule.
    pub fn set_effort(&mut self, effort: NonZeroU32) {
        self.effort = effort;
    }

    /// Keeps verdicts under this directory, which is made if it is missing.
    pub fn set_cache(&mut self, directory: impl Into<PathBuf>) -> io::Result<()> {
        self.cache = Some(Cache::open(directory.into())?);
        Ok(())
    }

    /// Waits for a verdict that is being written, and keeps no more. The process may then end without leaving a
    /// temporary file in the cache.
    pub fn close_cache(&self) {
        self.cache.iter().for_each(Cache::close);
    }

    /// Judges one rule of a set, whatever its option expression says.
    pub fn prove(&self, set: &RuleSet, rule: &Rule) -> Verdict {
        let mut verdict = self.judge(set, rule, true, 1);
        let is_known = rule.allowed.iter().any(|(code, _)| code == "refuted");
        if let Verdict::Refuted(refutation) = &mut verdict
            && !is_known
            && refutation.deviation.is_none()
        {
            let sizes = Vec::from_iter(refutation.inputs.iter().map(|(name, value)| (name.clone(), value.bits, 0)));
            let instance = guard::bound(set, rule, &sizes).map(|(instance, _)| instance);
            refutation.guard_remedy = instance.and_then(|it| self.find_guard(&set.declarations(), &it, None));
        }
        verdict
    }

    /// The same, but it spends no time on what would make a refuted rule right.
    pub fn decide(&self, set: &RuleSet, rule: &Rule) -> Verdict {
        self.judge(set, rule, false, 1)
    }

    /// The same with little work, for a rule that is one guess of many.
    fn glance(&self, set: &RuleSet, rule: &Rule) -> Verdict {
        self.judge(set, rule, false, GLANCE_SHARE)
    }

    fn judge(&self, set: &RuleSet, rule: &Rule, seeks_remedies: bool, share: u64) -> Verdict {
        if !rule.can_fire() {
            return Verdict::Vacuous;
        }
        match opcode_without_meaning(set, rule) {
            Some(opcode) => Verdict::Unknown(opcode.to_owned()),
            None => {
                let verdict = verdict(set, rule, self.find(set, rule, seeks_remedies, share));
                let may_pass = matches!(verdict, Verdict::Inexact | Verdict::Tested(_));
                may_pass
                    .then(|| deviation::past_bound(set, rule))
                    .flatten()
                    .map_or(verdict, |it| Verdict::Refuted(Box::new(it)))
            }
        }
    }

    /// An error, unless a property is proved. Its code is `tested`, or `false-property`.
    pub fn prove_property(&self, properties: &Properties<'_>, property: &Property<'_>) -> Option<Diagnostic> {
        property.diagnostic(properties.rule(property).map(|rule| self.prove(&properties.set, rule)).as_ref())
    }

    /// A warning, if an instruction of a rule's search is undefined wherever the rule fires.
    pub fn always_undefined(&self, set: &RuleSet, rule: &Rule) -> Option<Diagnostic> {
        let describe = || describe_queries(set, rule, "-undefined");
        undefined::always_undefined(set, rule, self.solver.as_ref().map(|it| Session::new(it, &describe)).as_ref())
    }

    fn find(&self, set: &RuleSet, rule: &Rule, seeks_remedies: bool, share: u64) -> Finding {
        let share = if rule.allowed.iter().any(|(code, _)| code == "tested") { TESTED_SHARE } else { share };
        let (solver, budget) = (self.solver.as_ref(), BUDGET / share * u64::from(self.effort.get()));
        let entry = self
            .cache
            .as_ref()
            .map(|cache| (cache, Key::new(set, rule, (solver.map(|z3| &z3.version), budget, seeks_remedies))));
        if let Some(finding) = entry.as_ref().and_then(|(cache, key)| cache.get(key)) {
            return finding;
        }
        let describe = || describe_queries(set, rule, "");
        let session = solver.map(|solver| Session::new(solver, &describe));
        let finding = Judge { set, rule, solver: session.as_ref(), budget }.judge(seeks_remedies);
        match (finding, session.and_then(Session::into_mishap)) {
            (Finding::Open(_), Some(mishap)) => Finding::Open(mishap),
            (Finding::Open(doubt), None) if doubt.is_passing() => Finding::Open(doubt),
            // Its remedies may have gone unproved.
            (fails @ Finding::Fails { .. }, Some(_)) => fails,
            (finding, _) => {
                // An entry that cannot be written only costs the next run its time.
                entry.inspect(|(cache, key)| drop(cache.put(key, &finding)));
                finding
            }
        }
    }
}
