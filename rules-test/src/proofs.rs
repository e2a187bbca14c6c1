//! Lints and proofs, as a test.

use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use rules_dsl::internal::model::Rule;
use rules_dsl::{RuleSet, Severity, lints};
use rules_prover::{Gate, Properties, Prover, Solver, Verdict};
use rules_runtime::Rules;
use rules_runtime::internal::AnyIr;

/// The solver's work is bounded by a count, so this only stops one that hangs.
const DEADLINE: Duration = Duration::from_secs(60);

/// How many rules have each verdict.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Proofs {
    /// Right for all inputs.
    pub proved: usize,
    /// Marked as inexact, and right over the reals.
    pub inexact: usize,
    /// With another verdict, which is allowed.
    pub unproved: usize,
}

/// [`prove`] with other settings, as in `Proving::default().effort(4).allow("tested").prove(&RULES)`.
#[derive(Clone, Debug, Default)]
pub struct Proving {
    effort: Option<NonZero<u32>>,
    allowed: Vec<&'static str>,
}

/// Lints the rules and proves them, with the `z3` on the PATH.
///
/// Verdicts are kept beside the test's executable, so only changed rules take time.
///
/// # Panics
///
/// - On a lint's warning.
/// - On a rule that is neither `proved` nor `inexact`, unless it has an `allow` for its verdict.
/// - On a property of an opcode, such as `commutative`, that is not proved.
#[track_caller]
pub fn prove<I: AnyIr>(rules: &Rules<I>) -> Proofs {
    Proving::default().prove(rules)
}

impl Proving {
    /// Multiplies the work that the solver may spend on a rule.
    ///
    /// # Panics
    ///
    /// If `factor` is 0.
    #[must_use]
    #[track_caller]
    pub fn effort(self, factor: u32) -> Proving {
        Proving { effort: Some(NonZero::new(factor).expect("an effort is at least 1")), ..self }
    }

    /// Passes every rule with this verdict.
    ///
    /// # Panics
    ///
    /// Unless it is `tested`, `refuted`, `vacuous` or `unknown`.
    #[must_use]
    #[track_caller]
    pub fn allow(mut self, verdict: &'static str) -> Proving {
        assert!(Verdict::ALLOWABLE.contains(&verdict), "`{verdict}` is none of {:?}", Verdict::ALLOWABLE);
        self.allowed.push(verdict);
        self
    }

    /// As [`prove`].
    #[track_caller]
    pub fn prove<I: AnyIr>(&self, rules: &Rules<I>) -> Proofs {
        let mut checked = crate::check(rules);
        lints::lint(&mut checked).expect("a thread starts");
        let set = &checked.set;
        let mut failures = checked.diagnostics.clone();
        failures.retain(|found| found.severity != Severity::Note);

        let mut prover = Prover::default();
        prover.set_effort(self.effort.unwrap_or(NonZero::<u32>::MIN));
        let solver = Solver::start("z3", DEADLINE).map(|solver| prover.set_solver(solver));
        let cache =
            std::env::current_exe().and_then(|test| prover.set_cache(test.with_file_name("nir-rules-verdicts")));
        cache.unwrap_or_else(|error| eprintln!("warning: verdicts are not kept: {error}"));

        let (mut gate, mut proofs) = (Gate::new(self.allowed.iter().copied()), Proofs::default());
        let properties = Properties::of(set).expect("a thread starts");
        let errors = properties.all().iter().filter_map(|property| prover.prove_property(&properties, property));
        failures.extend(errors.filter(|error| !gate.admits_property(error)));
        for (rule, verdict) in judge(&prover, set) {
            match verdict {
                Verdict::Proved => proofs.proved += 1,
                Verdict::Inexact => proofs.inexact += 1,
                _ => proofs.unproved += 1,
            }
            failures.extend(prover.always_undefined(set, rule));
            if !gate.admits(rule, &verdict) {
                failures.extend(verdict.diagnostic(set, rule));
            }
        }
        gate.unneeded_allows().for_each(|warning| eprintln!("{}\n", warning.render(&set.sources, false)));
        let shown: Vec<String> = failures.iter().map(|found| found.render(&set.sources, false)).collect();
        let cause = solver.map_or_else(|error| format!("\nnote: {error}\n"), |()| String::new());
        assert!(failures.is_empty(), "the rules are not accepted\n\n{}\n{cause}", shown.join("\n\n"));
        proofs
    }
}

/// Each rule with its verdict, in order, from all cores.
fn judge<'a>(prover: &Prover, set: &'a RuleSet) -> Vec<(&'a Rule, Verdict)> {
    let (rules, next): (Vec<&Rule>, _) = (set.rules().collect(), AtomicUsize::new(0));
    let work = || {
        let taken = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        taken.map_while(|index| Some((index, prover.prove(set, rules.get(index)?)))).collect::<Vec<_>>()
    };
    let mut verdicts: Vec<(usize, Verdict)> = std::thread::scope(|scope| {
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        let workers: Vec<_> = (0..cores).map(|_| scope.spawn(work)).collect();
        workers.into_iter().flat_map(|worker| worker.join().expect("the prover does not panic")).collect()
    });
    verdicts.sort_by_key(|(index, _)| *index);
    verdicts.into_iter().map(|(index, verdict)| (rules[index], verdict)).collect()
}
