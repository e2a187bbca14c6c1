//! `nir-rules suggest`.

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish};
use nir_workbench::{Declared, Flaw, Opcodes, Request, Suggestion, Suggestions, counted, with_passes};
use rules_dsl::RuleSet;
use serde_json::json;

use crate::commands::prover_options::{ProverOptions, positive};
use crate::files;
use crate::files::corpus::Corpus;
use crate::files::rules::{self, LIBRARY, load_rules, with_opcodes};
use crate::output::diagnostics::Format;
use crate::output::failure::{Failure, Outcome};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    corpus: Corpus,
    /// Look for what the rules of this file miss, not those of the library
    #[arg(long, value_name = "FILE")]
    rules: Option<PathBuf>,
    /// The pass that the new rules are for [default: the one with most rules]. If it is repeated, only these run, in that
    /// order, and the default is among them
    #[arg(long = "pass", value_name = "NAME")]
    passes: Vec<String>,
    /// The most instructions of a shape
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u8).range(1..=6))]
    size: u8,
    /// How many of the most frequent shapes of each size to try
    #[arg(long, value_name = "N", default_value_t = 500)]
    shapes: usize,
    /// The fewest instructions that a rule must save
    #[arg(long, value_name = "N", default_value = "2", value_parser = positive::<NonZeroUsize>)]
    min_saved: NonZeroUsize,
    /// The most rules to print
    #[arg(long, value_name = "N", default_value_t = 20)]
    top: usize,
    /// Write to this file; `-` is standard output
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// How to print the rules
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    proving: ProverOptions,
}

pub fn run(arguments: &Arguments) -> Outcome {
    let given = arguments.rules.as_deref().map(load_rules).transpose()?;
    with_opcodes!(given.as_ref().and_then(Declared::of), |opcodes| run_over(opcodes, given.as_ref(), arguments))
}

fn run_over(opcodes: impl Opcodes, given: Option<&RuleSet>, arguments: &Arguments) -> Outcome {
    let Arguments { ref corpus, size, shapes, min_saved, top, .. } = *arguments;
    let (pass, running) = match &arguments.passes[..] {
        [pass] => (Some(pass.as_str()), &[][..]),
        passes => (None, passes),
    };
    let set = &*with_passes(given.unwrap_or_else(|| &LIBRARY), running).map_err(Failure::error)?;
    // This refuses a pass that does not exist.
    rules::optimiser(opcodes, given, None, &arguments.passes, &corpus.settings)?;
    let optimiser = rules::optimiser(opcodes, given, None, running, &corpus.settings)?;
    let output = corpus.inputs().rules(given).files(&arguments.proving.solver).output(arguments.output.as_deref())?;
    let mut inputs = Vec::new();
    let walked = corpus.each_function(
        opcodes,
        |driver, _, function| optimiser.run(driver, &mut function.clone(), None).map(|_| function),
        |function| inputs.push(function),
    )?;
    let settings = &corpus.settings;
    let request = Request { set, pass, settings, is_exact: corpus.exact, size, shapes, min_saved, top };
    let guarded = arguments.proving.prover()?;
    let found = corpus.jobs.pool()?.install(|| {
        let spinner = ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear);
        spinner.enable_steady_tick(Duration::from_millis(200));
        nir_workbench::suggest(opcodes, &request, inputs, &guarded.prover, &|step| spinner.set_message(step))
    });
    let found = found.map_err(Failure::error)?;
    output.write(|out| write(out, &found, arguments.format))?;
    writeln!(io::stderr(), "{}", summary(&found, walked.functions))?;
    arguments.proving.finish(&guarded.prover).and(walked.outcome)
}

fn summary(found: &Suggestions<'_>, functions: u64) -> String {
    let dropped = |flaw: Flaw| found.dropped.iter().filter(|&&other| other == flaw).count();
    format!(
        "{} from {} in {}: cost {} -> {}. Dropped: {} wrong, {} unproved, {} looping.",
        counted(found.rules.len() as u64, "rule"),
        counted(found.shapes as u64, "shape"),
        counted(functions, "function"),
        found.cost_before,
        found.cost_after,
        dropped(Flaw::Wrong),
        dropped(Flaw::Unproved),
        dropped(Flaw::Loops),
    )
}

fn write(out: &mut dyn Write, Suggestions { pass, rules, .. }: &Suggestions<'_>, format: Format) -> io::Result<()> {
    if format != Format::Json && !rules.is_empty() {
        writeln!(out, "# For the end of the pass `{}`.", files::printable(pass))?;
    }
    for Suggestion { rule, is_inexact, saved, functions } in rules {
        let verdict = if *is_inexact { "inexact" } else { "proved" };
        if format == Format::Json {
            let record =
                json!({ "rule": rule, "saved": saved, "functions": functions, "verdict": verdict, "pass": pass });
            writeln!(out, "{record}")?;
        } else {
            let (saved, functions) = (counted(*saved as u64, "instruction"), counted(*functions as u64, "function"));
            writeln!(out, "\n# Saves {saved} in {functions}; {verdict}.\n{rule}")?;
        }
    }
    Ok(())
}
