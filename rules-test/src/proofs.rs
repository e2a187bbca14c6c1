//! Lints and proofs, as a test.

use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use rules_dsl::model::Rule;
use rules_dsl::{RuleSet, Severity, lints};
use rules_prover::{Doubt, Prover, Solver, Verdict};
use rules_runtime::{Ir, Rules};

/// The solver's work is bounded by a count, so this only stops one that hangs.
const DEADLINE: Duration = Duration::from_secs(60);

/// How many rules have each verdict.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Proofs {
    /// Right for all inputs, bit for bit.
    pub proved: usize,
    /// Marked as inexact, and right over the reals.
    pub inexact: usize,
    /// Without proof or counterexample: too hard for the solver, or with an opcode that has no meaning.
    pub unproved: usize,
}

/// Lints the rules and proves them, with the `z3` on the PATH. Each unproved rule is shown on standard error.
///
/// Verdicts are kept beside the test's executable, so only changed rules take time.
///
/// # Panics
///
/// On a warning, on a rule that is wrong or can never match, and if a rule needs Z3 and that does not start.
#[track_caller]
pub fn prove<I: Ir>(rules: &Rules<I>) -> Proofs {
    let mut checked = crate::check(rules);
    lints::lint(&mut checked).expect("a thread starts");
    let set = &checked.set;
    let findings = checked.diagnostics.iter().filter(|found| found.severity != Severity::Note);
    let mut failures: Vec<String> = findings.map(|found| found.render(&set.sources, false)).collect();

    let mut prover = Prover::default();
    let solver = Solver::start("z3", DEADLINE).map(|solver| prover.set_solver(solver));
    let cache = std::env::current_exe().and_then(|test| prover.set_cache(test.with_file_name("nir-rules-verdicts")));
    cache.unwrap_or_else(|error| eprintln!("warning: verdicts are not kept: {error}"));
    let mut proofs = Proofs::default();
    let mut lacks_solver = false;
    for (rule, verdict) in judge(&prover, set) {
        let shown = verdict.diagnostic(set, rule).map(|diagnostic| diagnostic.render(&set.sources, false));
        match verdict {
            Verdict::Proved => proofs.proved += 1,
            Verdict::Inexact => proofs.inexact += 1,
            Verdict::Tested(Doubt::NoSolver) => lacks_solver = true,
            Verdict::Tested(_) | Verdict::Unknown(_) => {
                proofs.unproved += 1;
                shown.iter().for_each(|shown| eprintln!("{shown}\n"));
            }
            _ => failures.extend(shown),
        }
    }
    if let (Err(error), true) = (solver, lacks_solver) {
        failures.push(format!("error: {error}\nnote: these rules need Z3; get it with `pip install z3-solver`"));
    }
    assert!(failures.is_empty(), "the rules are not accepted\n\n{}\n", failures.join("\n\n"));
    proofs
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
