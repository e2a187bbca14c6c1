//! `nir-rules verify`, and what `opt --verify` prints.

use std::collections::HashSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use itertools::Itertools;
use nir_workbench::{Listed, Nir, Refinement, StepCheck, Steps, Verifier, counted};
use rayon::prelude::*;
use rules_dsl::RuleSet;
use rules_prover::Prover;
use rules_runtime::Observer;
use rules_runtime::internal::Printable;

use super::prover_options::ProverOptions;
use crate::files::{self, STANDARD, printable};
use crate::output::failure::{Failure, Outcome};

#[derive(clap::Args)]
pub struct Arguments {
    /// A shader in SPIR-V or the text form
    before: PathBuf,
    /// The same after some optimisation
    after: PathBuf,
    #[command(flatten)]
    proving: ProverOptions,
}

pub fn run(arguments: &Arguments) -> Outcome {
    let [before, after] = [&arguments.before, &arguments.after].map(|path| files::View::default().read(Nir, path));
    let (before, after, guarded) = (before?, after?, arguments.proving.prover()?);
    let checker = Checker::new(&STANDARD, &guarded.prover);
    checker.judge(&arguments.after, [&before, &after], &Steps::default())?;
    arguments.proving.finish(&guarded.prover).and(checker.tally.finish(false))
}

/// Checks functions, and for `opt --verify` the steps of one rule set's passes. Threads may share one.
pub struct Checker<'a> {
    verifier: Verifier<'a>,
    set: &'a RuleSet,
    tally: Tally,
}

impl<'a> Checker<'a> {
    pub fn new(set: &'a RuleSet, prover: &'a Prover) -> Checker<'a> {
        Checker { verifier: Verifier::new(set, prover), set, tally: Tally::default() }
    }

    /// Gives `work` an observer that checks each step, and shows it to `inner`.
    pub fn observe<F: Listed, T>(
        checker: Option<&Self>,
        inner: Option<&mut dyn Observer<F>>,
        work: impl FnOnce(Option<&mut dyn Observer<F>>) -> T,
    ) -> (T, Steps) {
        let Some(Checker { verifier, set, .. }) = checker else { return (work(inner), Steps::default()) };
        let mut check = StepCheck::new(verifier, set, inner);
        (work(Some(&mut check)), check.steps)
    }

    /// Compares the functions of a shader with what those steps made of them. A wrong result must not be written.
    pub fn compare<F: Listed + Sync>(&self, path: &Path, versions: [&[F]; 2], steps: &Steps) -> Outcome {
        self.tally.count_steps(steps);
        if self.judge(path, versions, steps)? { Err(Failure::Findings) } else { Ok(()) }
    }

    /// Verifies and tallies each function. Returns whether one is refuted.
    fn judge<F: Listed + Sync>(&self, path: &Path, [before, after]: [&[F]; 2], steps: &Steps) -> io::Result<bool> {
        let mut is_refuted = false;
        let inexact = HashSet::<&str>::from_iter(steps.inexact.iter().map(String::as_str));
        let whole = |(name, pair)| (name, (!inexact.contains(name)).then(|| verify(&self.verifier, pair)));
        for (name, whole) in pairs(before, after).into_par_iter().with_max_len(1).map(whole).collect::<Vec<_>>() {
            is_refuted |= self.tally.add(path, name, whole, steps)?;
        }
        Ok(is_refuted)
    }

    pub fn finish(&self) -> Outcome {
        self.tally.finish(true)
    }
}

/// Each function of either version, with both versions if both have it. Those of one name go in their order.
fn pairs<'a, F: Printable>(before: &'a [F], after: &'a [F]) -> Vec<(&'a str, Option<[&'a F; 2]>)> {
    let mut rest = after.iter().rev().into_group_map_by(|function| function.name());
    let mut pairs = Vec::from_iter(
        before.iter().map(|old| (old.name(), rest.get_mut(old.name()).and_then(Vec::pop).map(|new| [old, new]))),
    );
    pairs.extend(rest.into_values().flatten().map(Printable::name).sorted().map(|name| (name, None)));
    pairs
}

fn verify<F: Listed>(verifier: &Verifier<'_>, pair: Option<[&F; 2]>) -> Refinement {
    pair.map_or(Refinement::Unverified("only one of the two has it".to_owned()), |[before, after]| {
        verifier.verify(before, after)
    })
}

#[derive(Default)]
struct Counts {
    /// Functions: verified, unverified, refuted, and with inexact steps.
    functions: [u64; 4],
    /// Steps, in the same order.
    steps: [u64; 4],
}

/// Shows what is wrong with each function, and counts them. Threads may share one.
#[derive(Default)]
struct Tally(Mutex<Counts>);

fn rank(outcome: &Refinement) -> usize {
    match outcome {
        Refinement::Verified => 0,
        Refinement::Unverified(_) => 1,
        Refinement::Refuted(_) => 2,
    }
}

impl Tally {
    /// `whole` is of the function's two versions, which are not compared if an inexact rule has fired. Returns
    /// whether the function is refuted.
    fn add(&self, path: &Path, name: &str, whole: Option<Refinement>, steps: &Steps) -> io::Result<bool> {
        let faults = Vec::from_iter(steps.faults.iter().filter(|fault| fault.function == name));
        let gravest = faults.iter().map(|fault| rank(&fault.outcome)).max().unwrap_or(0);
        // A proof of the whole vouches for steps that have none. A wrong step is wrong though a later one hides it.
        let own = whole.as_ref().map_or(gravest, |whole| if gravest == 2 { 2 } else { rank(whole) });
        let (mut counts, mut out) = (self.0.lock().unwrap_or_else(PoisonError::into_inner), io::stderr());
        counts.functions[if own == 0 && whole.is_none() { 3 } else { own }] += 1;
        let of_steps = faults.iter().map(|fault| (format!(", in the step of {}", fault.rule), &fault.outcome));
        for (step, outcome) in of_steps.chain(whole.iter().map(|whole| (String::new(), whole))).filter(|_| own != 0) {
            let head = printable(&format!("{}: @{name} of {}{step}", outcome.name(), path.display()));
            match outcome {
                Refinement::Verified => {}
                Refinement::Unverified(reason) => writeln!(out, "{head}: {}", printable(reason))?,
                Refinement::Refuted(difference) => {
                    writeln!(out, "{head}: {}", difference.to_string().lines().map(printable).join("\n"))?;
                    let words = [format!("--function={name}")].into_iter().chain(difference.unknowns.arguments());
                    let words = words.map(|word| shlex::try_quote(&printable(&word)).unwrap_or_default().into_owned());
                    if step.is_empty() {
                        writeln!(out, "  run either version with `nir-rules eval FILE {}`", words.format(" "))?;
                    }
                }
            }
        }
        Ok(own == 2)
    }

    fn count_steps(&self, steps: &Steps) {
        let counts = &mut self.0.lock().unwrap_or_else(PoisonError::into_inner).steps;
        (counts[0], counts[3]) = (counts[0] + steps.verified, counts[3] + steps.inexact.len() as u64);
        steps.faults.iter().for_each(|fault| counts[rank(&fault.outcome)] += 1);
    }

    /// Sums up. Without steps, all must be verified. With them, a refuted one has failed already.
    fn finish(&self, has_steps: bool) -> Outcome {
        let Counts { functions, steps } = *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        for (noun, counts) in [("function", functions), ("step", steps)].into_iter().take(1 + usize::from(has_steps)) {
            let words =
                counts.iter().zip(["verified", "unverified", "refuted", "inexact"]).take(3 + usize::from(has_steps));
            writeln!(
                io::stderr(),
                "{}: {}",
                counted(counts.iter().sum(), noun),
                words.map(|(count, word)| format!("{count} {word}")).join(", ")
            )?;
        }
        if !has_steps && functions[1] + functions[2] > 0 { Err(Failure::Findings) } else { Ok(()) }
    }
}
