//! `nir-rules suggest`.
//!
//! `shapes` counts the expressions that optimisation leaves. `cheaper` looks for a term that agrees with one on
//! samples, which makes a `draft`. `select` measures drafts on the `bench`, and keeps those that pay, have a `proof`
//! and do not loop.

mod bench;
mod cheaper;
mod draft;
mod enumerate;
mod proof;
mod samples;
mod select;
mod shapes;
mod term;
mod vocabulary;

use std::cmp::Reverse;
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish};
use nir_workbench::counted;
use rules_dsl::RuleSet;
use serde_json::json;

use crate::commands::prove::Means;
use crate::files;
use crate::files::batch::Batch;
use crate::files::corpus::Corpus;
use crate::files::rules;
use crate::output::diagnostics::Format;
use crate::output::failure::{Failure, Outcome};
use bench::Bench;
use proof::Flaw;
use select::{Selection, Suggestion};
use vocabulary::Vocabulary;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    corpus: Corpus,
    /// Look for what the rules of this file miss, not those of the library
    #[arg(long, value_name = "FILE")]
    rules: Option<PathBuf>,
    /// The pass that the new rules are for [default: the one with most rules]
    #[arg(long, value_name = "NAME")]
    pass: Option<String>,
    #[command(flatten)]
    bounds: Bounds,
    /// Write to this file; `-` is standard output
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// How to print the rules
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    means: Means,
}

#[derive(clap::Args)]
struct Bounds {
    /// The most instructions of a shape
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u8).range(1..=6))]
    size: u8,
    /// How many of the most frequent shapes of each size to try
    #[arg(long, value_name = "N", default_value_t = 500)]
    shapes: usize,
    /// The fewest instructions that a rule must save
    #[arg(long, value_name = "N", default_value = "2", value_parser = crate::commands::prove::positive::<NonZeroUsize>)]
    min_saved: NonZeroUsize,
    /// The most rules to print
    #[arg(long, value_name = "N", default_value_t = 20)]
    top: usize,
}

pub fn run(arguments: &Arguments) -> Outcome {
    let Arguments { corpus, rules, bounds, .. } = arguments;
    let set = &*rules::unless_given(rules.as_deref())?;
    let given = rules.is_some().then_some(set);
    // This refuses a pass that does not exist.
    rules::optimiser(given, arguments.pass.as_deref(), &corpus.settings)?;
    let (optimiser, options) = (rules::optimiser(given, None, &corpus.settings)?, corpus.options(set)?);
    let output = corpus.inputs().rules(given).files(arguments.means.solver()).output(arguments.output.as_deref())?;
    let mut inputs = Vec::new();
    let walked = corpus.each_function(
        |driver, _, function| optimiser.run(driver, &mut function.clone(), None).map(|_| function),
        |function| inputs.push(function),
    )?;
    let pass = pass_index(set, arguments.pass.as_deref());
    let (bench, prover) = (&Bench::new(set, pass, &options, corpus.exact, inputs), &*arguments.means.prover()?);
    let vocabulary = &Vocabulary { set, pass, options: &options };
    let (suggestions, summary) = Batch::new(&corpus.jobs)?.install(|| {
        let progress = &ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear);
        progress.enable_steady_tick(Duration::from_millis(200));
        let results = bench.run(&[]).ok_or_else(|| Failure::Error("these rules cannot be interpreted".to_owned()))?;
        let (before, (kept, drafts, dropped)) = (results.cost(), Default::default());
        let mut selection = Selection { bench, prover, vocabulary, bounds, progress, kept, results, drafts, dropped };
        selection.search()?;
        Outcome::Ok((selection.ranked(), summary(&selection, before, walked.functions)))
    })?;
    output.write(|out| write(out, &suggestions, &set.passes[pass].name, arguments.format))?;
    writeln!(io::stderr(), "{summary}")?;
    walked.outcome
}

fn pass_index(set: &RuleSet, name: Option<&str>) -> usize {
    let rank = |&index: &usize| (Some(&*set.passes[index].name) != name, Reverse(set.passes[index].rules.len()));
    (0..set.passes.len()).min_by_key(rank).unwrap_or(0)
}

fn summary(selection: &Selection<'_>, before: usize, functions: u64) -> String {
    let dropped = |flaw: Flaw| selection.dropped.values().filter(|&&other| other == flaw).count();
    format!(
        "{} from {} in {}: cost {before} -> {}. Dropped: {} wrong, {} unproved, {} looping.",
        counted(selection.kept.len() as u64, "rule"),
        counted(selection.drafts.len() as u64, "shape"),
        counted(functions, "function"),
        selection.results.cost(),
        dropped(Flaw::Wrong),
        dropped(Flaw::Unproved),
        dropped(Flaw::Loops),
    )
}

fn write(out: &mut dyn Write, suggestions: &[Suggestion], pass: &str, format: Format) -> io::Result<()> {
    if format != Format::Json && !suggestions.is_empty() {
        writeln!(out, "# For the end of the pass `{}`.", files::printable(pass))?;
    }
    for Suggestion { draft, saved, functions } in suggestions {
        let verdict = if draft.is_inexact() { "inexact" } else { "proved" };
        if format == Format::Json {
            let rule = draft.to_string();
            let record =
                json!({ "rule": rule, "saved": saved, "functions": functions, "verdict": verdict, "pass": pass });
            writeln!(out, "{record}")?;
        } else {
            let (saved, functions) = (counted(*saved as u64, "instruction"), counted(*functions as u64, "function"));
            writeln!(out, "\n# Saves {saved} in {functions}; {verdict}.\n{draft}")?;
        }
    }
    Ok(())
}
