//! `nir-rules why`.
//!
//! The passes run as they always do, while a spy compares the rule with each instruction at the moment when the driver
//! tries it. Where the rule would have matched and yet did not fire, the log of rewrites tells who got there first.

mod answer;
mod inquiry;
mod probe;
mod reason;
mod spy;
mod target;

use std::path::PathBuf;

use crate::files;
use crate::files::corpus::Corpus;
use crate::optimiser::Optimiser;
use crate::output::diagnostics::Format;
use crate::output::failure::{Failure, Outcome};
use answer::Answer;
use inquiry::Inquiry;
use target::Place;

#[derive(clap::Args)]
pub struct Arguments {
    /// Any line of the rule
    #[arg(value_name = "FILE.rules:LINE")]
    place: Place,
    #[command(flatten)]
    corpus: Corpus,
    /// Run the passes of this file, which includes the rule's [default: `X.rules`, if it includes the rule's file
    /// from under `X/`; else the rule's file]
    #[arg(long, value_name = "FILE")]
    rules: Option<PathBuf>,
    /// Of a rule in a loop, only the turns whose values have this text, such as "op = 'iadd'"
    #[arg(long, value_name = "TEXT")]
    with: Option<String>,
    /// How many kinds of miss to show
    #[arg(long, value_name = "N", default_value_t = 5)]
    top: usize,
    /// How to print the answer
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(arguments: &Arguments) -> Outcome {
    let Arguments { place, corpus, .. } = arguments;
    let set = &*place.rule_set(arguments.rules.as_deref())?;
    let targets = place.targets(set, arguments.with.as_deref())?;
    let Optimiser::File(passes) = Optimiser::new(Some(set), None, &corpus.settings)? else {
        return Err(Failure::Error("these rules cannot be interpreted".to_owned()));
    };
    let inquiry = Inquiry { set, passes: &passes, targets: &targets, is_exact: corpus.exact };
    let mut answer = Answer::new(set, &targets);
    let walked = corpus
        .each_function(|driver, shader, function| inquiry.run(driver, &shader.name, function), |it| answer.add(it))?;
    files::print(|out| match arguments.format {
        Format::Json => answer.write_json(out, walked.functions, arguments.top),
        Format::Text => answer.write_text(out, walked.functions, arguments.top),
    })?;
    walked.outcome
}
