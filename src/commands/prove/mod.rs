//! `nir-rules prove`.

mod base;
mod json;
mod printer;
mod shard;

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::sync::mpsc;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use rayon::iter::{IndexedParallelIterator, IntoParallelRefIterator, ParallelBridge, ParallelIterator};
use rules_dsl::RuleSet;
use rules_dsl::internal::model::Rule;
use rules_prover::{Properties, Prover, Verdict};

use super::prover_options::ProverOptions;
use crate::files::{self, Purpose, PythonOptions};
use crate::output::diagnostics::FindingFormat;
use crate::output::failure::{Failure, Outcome};
use base::Base;
use printer::{Judged, Printer};
use shard::Shard;

#[derive(clap::Args)]
pub struct Arguments {
    /// The `.rules` files, or Mesa's `.py` files, which are executed
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Judge only the rules whose meaning this older file lacks. It may be repeated
    #[arg(long, value_name = "OLD")]
    base: Vec<PathBuf>,
    #[command(flatten)]
    python: PythonOptions,
    #[command(flatten)]
    proving: ProverOptions,
    /// Pass rules with this verdict, as if each had an `allow` for it
    #[arg(long, value_name = "VERDICT", value_delimiter = ',', value_parser = Verdict::ALLOWABLE)]
    allow: Vec<String>,
    /// Prove only the Kth of N parts of the rules
    #[arg(long, value_name = "K/N", default_value = "1/1")]
    shard: Shard,
    /// How to print the verdicts
    #[arg(long, value_enum, default_value_t)]
    format: FindingFormat,
}

#[derive(Clone, Copy)]
struct Job<'a> {
    /// The place of its file among the arguments.
    file: usize,
    set: &'a RuleSet,
    pass: &'a str,
    rule: &'a Rule,
}

pub fn run(arguments: &Arguments) -> Outcome {
    let mut base = Base::default();
    for path in &arguments.base {
        base.add(&files::read_rules(path, &arguments.python.for_base(path, &arguments.files[0]), Purpose::Prove)?.set)?;
    }
    let mut printer = Printer::new(arguments.format, &arguments.allow, arguments.files.len());
    // Of each file that can be read, the rules that have no errors.
    let (mut sets, mut outcome) = (Vec::new(), Ok(()));
    for path in &arguments.files {
        let checked = files::read_rules(path, &arguments.python, Purpose::Prove);
        let Ok(checked) = checked.map_err(|failure| failure.record(&mut outcome)) else { continue };
        for error in checked.errors() {
            printer.show(error, &checked.set)?;
            Failure::Findings.record(&mut outcome);
        }
        sets.push(checked.set);
    }
    let mut jobs = jobs(&sets, arguments.shard);
    let unchanged = jobs.extract_if(.., |job| base.has(job.set, job.rule)).count();
    let guarded = arguments.proving.prover()?;
    let prover = &*guarded.prover;
    for (file, set) in sets.iter().enumerate() {
        let properties = Properties::of(set)?;
        let own = properties.all().par_iter().enumerate().filter(|&(index, _)| arguments.shard.contains(index));
        let new =
            own.filter(|(_, property)| !properties.rule(property).is_some_and(|rule| base.has(&properties.set, rule)));
        let errors: Vec<_> = new.filter_map(|(_, property)| prover.prove_property(&properties, property)).collect();
        errors.iter().try_for_each(|error| printer.property(file, set, error))?;
    }
    prove_in_order(prover, &jobs, |job, judged| printer.rule(job, judged))?;
    arguments.proving.finish(prover)?;
    // Another shard, or the base, may hold the turn of a loop that needs the `allow`.
    if arguments.shard.is_whole() && unchanged == 0 {
        printer.unneeded_allows(&sets)?;
    }
    if printer.finish((!arguments.base.is_empty()).then_some(unchanged))? {
        outcome
    } else {
        outcome.and(Err(Failure::Findings))
    }
}

fn jobs(sets: &[RuleSet], shard: Shard) -> Vec<Job<'_>> {
    let passes = sets.iter().enumerate().flat_map(|(file, set)| set.blocks().map(move |pass| (file, set, pass)));
    let all = passes
        .flat_map(|(file, set, pass)| pass.rules.iter().map(move |rule| Job { file, set, pass: &pass.name, rule }));
    all.enumerate().filter(|&(index, _)| shard.contains(index)).map(|(_, job)| job).collect()
}

/// Proves on all cores, and shows each verdict as soon as those before it are shown.
fn prove_in_order(
    prover: &Prover,
    jobs: &[Job<'_>],
    mut show: impl FnMut(Job<'_>, &Judged) -> io::Result<()>,
) -> io::Result<()> {
    let style =
        ProgressStyle::with_template("proving {wide_bar} {pos}/{len} rules, {elapsed}").expect("the template is valid");
    let progress = ProgressBar::new(jobs.len() as u64).with_style(style);
    progress.enable_steady_tick(Duration::from_secs(1));
    let shown = std::thread::scope(|scope| {
        // Dropping the receiver stops the workers.
        let (sender, verdicts) = mpsc::channel();
        scope.spawn(move || {
            jobs.iter().enumerate().par_bridge().try_for_each(|(index, &Job { set, rule, .. })| {
                sender.send((index, Judged::of(prover, set, rule))).ok()
            })
        });
        let (mut waiting, mut next) = (BTreeMap::new(), 0);
        for (index, verdict) in verdicts {
            progress.inc(1);
            waiting.insert(index, verdict);
            while let Some(verdict) = waiting.remove(&next) {
                progress.suspend(|| show(jobs[next], &verdict))?;
                next += 1;
            }
        }
        Ok(())
    });
    progress.finish_and_clear();
    shown
}
