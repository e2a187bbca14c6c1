//! `nir-rules opt`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use nir_core::{Driver, Function};
use similar::TextDiff;

use crate::failure::{Failure, Outcome, show_error};
use crate::files;
use crate::optimiser::{Optimiser, load_rules};

#[derive(clap::Args)]
pub struct Arguments {
    /// The shader, in the text form
    file: PathBuf,
    /// Write to this file, not to standard output
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Set an option; a boolean without a value is switched on
    #[arg(long = "set", value_name = "OPTION[=VALUE]")]
    settings: Vec<String>,
    /// Run the passes of this file, not those of the library
    #[arg(long, value_name = "FILE")]
    rules: Option<PathBuf>,
    /// Run only this pass
    #[arg(long, value_name = "NAME")]
    pass: Option<String>,
    /// Print what changed in each function, not the result
    #[arg(long)]
    diff: bool,
}

pub fn run(arguments: &Arguments) -> Outcome {
    let rules = arguments.rules.as_deref().map(load_rules).transpose()?;
    let optimiser = Optimiser::new(rules.as_ref(), arguments.pass.as_deref(), &arguments.settings)?;
    let mut functions = files::read_shader(&arguments.file)?;
    let originals = arguments.diff.then(|| functions.clone());
    let mut driver = Driver::new();
    for function in &mut functions {
        if let Err(rewrite_loop) = optimiser.run(&mut driver, function) {
            show_error(&format!("{}: in @{}, {rewrite_loop}", arguments.file.display(), function.name()));
            return Err(Failure::Findings);
        }
    }
    files::write(arguments.output.as_deref(), |out| match &originals {
        None => functions.iter().try_for_each(|function| write!(out, "{function}")),
        Some(originals) => {
            originals.iter().zip(&functions).try_for_each(|(before, after)| write_diff(out, before, after))
        }
    })
}

fn write_diff(out: &mut dyn Write, before: &Function, after: &Function) -> io::Result<()> {
    writeln!(out, "# @{}: cost {} -> {}", before.name(), before.cost(), after.cost())?;
    let (before, after) = (format!("{before:#}"), format!("{after:#}"));
    // After the timeout the diff is still right, only longer.
    let diff = TextDiff::configure().timeout(Duration::from_secs(2)).diff_lines(&before, &after);
    diff.iter_all_changes().try_for_each(|change| write!(out, "{}{change}", change.tag()))
}
