//! `nir-rules prove`.

mod json;
mod means;
mod shard;

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::mpsc;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use rayon::iter::{ParallelBridge, ParallelIterator};
use rules_dsl::RuleSet;
use rules_dsl::model::Rule;
use rules_prover::{Doubt, Prover, Verdict, allows_tested};

use crate::diagnostics::{self, FindingFormat};
use crate::failure::{Failure, Outcome};
use crate::files;
use crate::listing::counted;
pub use means::{Means, positive};
use shard::Shard;

#[derive(clap::Args)]
pub struct Arguments {
    /// The `.rules` files
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    means: Means,
    /// Prove only the Kth of N parts of the rules
    #[arg(long, value_name = "K/N", default_value = "1/1")]
    shard: Shard,
    /// How to print the verdicts
    #[arg(long, value_enum, default_value_t)]
    format: FindingFormat,
}

#[derive(Clone, Copy)]
struct Job<'a> {
    set: &'a RuleSet,
    pass: &'a str,
    rule: &'a Rule,
}

pub fn run(arguments: &Arguments) -> Outcome {
    let (sets, failure) = read(arguments)?;
    let jobs = jobs(&sets, arguments.shard);
    let prover = arguments.means.prover()?;
    let mut counts = Verdict::NAMES.map(|name| (name, 0));
    prove_in_order(&prover, &jobs, |Job { set, pass, rule }, verdict| {
        counts.iter_mut().filter(|(name, _)| *name == verdict.name()).for_each(|(_, count)| *count += 1);
        match (arguments.format, verdict.diagnostic(set, rule)) {
            (FindingFormat::Json, _) => writeln!(io::stdout(), "{}", json::record(set, pass, rule, verdict)),
            _ if matches!(verdict, Verdict::Tested(_)) && allows_tested(rule) => Ok(()),
            // That there is no solver is said once, and not of each rule.
            (format, Some(diagnostic)) if *verdict != Verdict::Tested(Doubt::NoSolver) => {
                diagnostics::show(&diagnostic, &set.sources, format)
            }
            _ => Ok(()),
        }
    })?;
    if arguments.format != FindingFormat::Json {
        let parts = counts.map(|(name, count)| format!("{count} {name}"));
        writeln!(io::stderr(), "{}: {}", counted(jobs.len() as u64, "rule"), parts.join(", "))?;
    }
    let is_refuted = counts.iter().any(|&(name, count)| name == "refuted" && count > 0);
    failure.or(is_refuted.then_some(Failure::Findings)).map_or(Ok(()), Err)
}

/// The files that can be read, less their rules that have errors; and the gravest failure among them.
fn read(arguments: &Arguments) -> Outcome<(Vec<RuleSet>, Option<Failure>)> {
    let (mut sets, mut failure) = (Vec::new(), None);
    for path in &arguments.files {
        match files::read_rules(path) {
            Ok(checked) => {
                // Not as JSON, so that those records are verdicts alone.
                let format =
                    if arguments.format == FindingFormat::Json { FindingFormat::Text } else { arguments.format };
                checked.errors().try_for_each(|error| diagnostics::show(error, &checked.set.sources, format))?;
                failure = failure.max(checked.errors().next().map(|_| Failure::Findings));
                sets.push(checked.set);
            }
            Err(unreadable) => failure = failure.max(Some(unreadable.show())),
        }
    }
    Ok((sets, failure))
}

fn jobs(sets: &[RuleSet], shard: Shard) -> Vec<Job<'_>> {
    let passes = sets.iter().flat_map(|set| set.passes.iter().map(move |pass| (set, pass)));
    let all = passes.flat_map(|(set, pass)| pass.rules.iter().map(move |rule| Job { set, pass: &pass.name, rule }));
    all.enumerate().filter(|&(index, _)| shard.contains(index)).map(|(_, job)| job).collect()
}

/// Proves on all cores, and shows each verdict as soon as those before it are shown.
fn prove_in_order(
    prover: &Prover,
    jobs: &[Job<'_>],
    mut show: impl FnMut(Job<'_>, &Verdict) -> io::Result<()>,
) -> io::Result<()> {
    let style =
        ProgressStyle::with_template("proving {wide_bar} {pos}/{len} rules, {elapsed}").expect("the template is valid");
    let progress = ProgressBar::new(jobs.len() as u64).with_style(style);
    progress.enable_steady_tick(Duration::from_secs(1));
    let shown = std::thread::scope(|scope| {
        // Dropping the receiver stops the workers.
        let (sender, verdicts) = mpsc::channel();
        scope.spawn(move || {
            jobs.iter()
                .enumerate()
                .par_bridge()
                .try_for_each(|(index, job)| sender.send((index, prover.prove(job.set, job.rule))))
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
