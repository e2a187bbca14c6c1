//! `nir-rules generalise`.

use std::io::{self, Write};
use std::path::Path;

use rayon::prelude::*;
use rules_dsl::Embedded;

use super::prover_options::ProverOptions;
use crate::files::STANDARD;
use crate::files::rules::{load_rules, without_errors};
use crate::output::diagnostics::{self, FindingFormat};
use crate::output::failure::{Failure, Outcome};

#[derive(clap::Args)]
pub struct Arguments {
    /// A rule file, or one rule in its brackets
    #[arg(value_name = "FILE|RULE")]
    given: String,
    #[command(flatten)]
    proving: ProverOptions,
}

pub fn run(Arguments { given, proving }: &Arguments) -> Outcome {
    let set = match given.trim_start().starts_with('(') && !Path::new(given).exists() {
        true => without_errors(rules_dsl::check(&Embedded(&[("rule", given)]), "rule".as_ref(), Some(&STANDARD))?)?,
        false => load_rules(given.as_ref())?,
    };
    let (guarded, rules) = (proving.prover()?, Vec::from_iter(set.rules()));
    let prover = &*guarded.prover;
    let found: Vec<_> = rules.par_iter().map(|rule| prover.generalise(&set, rule)).collect();
    let (mut printed, mut outcome) = (Vec::new(), Ok(()));
    for (rule, general) in rules.into_iter().zip(found) {
        match general {
            Ok(text) if printed.contains(&text) => {}
            Ok(text) => {
                writeln!(io::stdout(), "{text},")?;
                printed.push(text);
            }
            Err(verdict) => {
                verdict
                    .diagnostic(&set, rule)
                    .map_or(Ok(()), |it| diagnostics::show(&it, &set.sources, FindingFormat::Text))?;
                outcome = Err(Failure::Findings);
            }
        }
    }
    proving.finish(prover).and(outcome)
}
