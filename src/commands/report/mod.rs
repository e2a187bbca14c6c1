//! `nir-rules report`: two configurations over many shaders, in the terms of Mesa's shader-db.
//!
//! Programs stream through: each is counted, written out and dropped. So the summary comes last in every format.

mod arguments;
mod configuration;
mod html;
mod json;
mod saved;
mod text;

use std::io::{self, Write};

use nir_workbench::{Declared, Opcodes, Program, Summary, Tally};
use rules_dsl::RuleSet;

use crate::files::batch::Batch;
use crate::files::rules::{load_rules, with_opcodes};
use crate::files::walk::{self, Shader};
use crate::files::{Inputs, Output};
use crate::output::failure::{Failure, Outcome};
pub use arguments::Arguments;
use arguments::Format;
use configuration::{Heading, comparison};
use saved::Saved;

pub fn run(arguments: &Arguments) -> Outcome {
    let base_rules = arguments.base_rules.as_deref().map(load_rules).transpose()?;
    let new_rules = arguments.rules.as_deref().map(load_rules).transpose()?;
    let rules = [base_rules.as_ref(), new_rules.as_ref()];
    let declared = rules.into_iter().rev().flatten().find_map(Declared::of);
    let runs = rules.map(|set| declared.is_none_or(|declared| declared.can_run(set)));
    with_opcodes!(declared, |opcodes| run_over(opcodes, rules, runs, arguments))
}

/// `runs` tells whether each of the `rules`, or the library in its place, suits these opcodes.
fn run_over(opcodes: impl Opcodes, rules: [Option<&RuleSet>; 2], runs: [bool; 2], arguments: &Arguments) -> Outcome {
    let (comparison, mut heading) = comparison(opcodes, arguments, rules, runs)?;
    let inputs = Inputs::default().shaders(&arguments.paths).rules(rules.into_iter().flatten());
    let inputs = inputs.files(arguments.base_report.iter().filter(|_| !arguments.can_be_base()));
    let output = inputs.output(arguments.output.as_deref())?;
    let saved =
        arguments.base_report.as_deref().map(|path| Saved::open(path, comparison.new.len(), &heading)).transpose()?;
    if let Some(saved) = &saved {
        heading.base = format!("{}, {}", saved.description, heading.base);
    }
    let tallies = comparison.new.iter().map(|_| Tally::new(arguments.top)).collect();
    let mut report = Report { format: arguments.format(), heading, saved, tallies, output, has_begun: false };

    let mut batch = Batch::new(&arguments.jobs)?;
    // A bar would garble lines that stream to the same terminal.
    if report.format == Format::Text || !report.output.is_terminal() {
        batch.show_progress(walk::in_name_order(&arguments.paths));
    }
    let (mut gravest, mut unread_files) = (Ok(()), 0);
    let work = |shader: Shader| {
        Ok((
            comparison.run(&shader.name, arguments.view.read(opcodes, &shader.path)?, || batch.count_function()),
            shader.name,
        ))
    };
    batch.run(walk::in_name_order(&arguments.paths), work, |compared| match compared {
        Ok(((programs, loops), file)) => {
            loops.iter().for_each(|unsettled| batch.record(Failure::Finding(unsettled.to_string()), &mut gravest));
            report.add_file(&file, programs)
        }
        Err(failure) => {
            unread_files += 1;
            batch.record(failure, &mut gravest);
            Ok(())
        }
    })?;
    drop(batch);
    report.finish(unread_files)?;
    gravest
}

/// A report on its way out.
struct Report<'a> {
    format: Format,
    heading: Heading,
    saved: Option<Saved<'a>>,
    /// One for each value of a sweep, or else just one.
    tallies: Vec<Tally>,
    output: Output,
    /// Nothing is written until a file has been read, so that a mistyped path replaces no report.
    has_begun: bool,
}

impl Report<'_> {
    fn add_file(&mut self, file: &str, mut programs: Vec<Program>) -> Outcome {
        if !std::mem::replace(&mut self.has_begun, true) {
            self.output.append(|out| match self.format {
                Format::Text => Ok(()),
                Format::Json => json::begin(out, &self.heading),
                Format::Html => html::begin(out),
            })?;
        }
        self.add_lost_files(Some(file))?;
        if let Some(saved) = &mut self.saved {
            saved.join(file, &mut programs)?;
        }
        self.add(&programs)
    }

    fn add_lost_files(&mut self, next_file: Option<&str>) -> Outcome {
        while let Some(saved) = &mut self.saved
            && let Some(programs) = saved.lost_before(next_file)?
        {
            self.add(&programs)?;
        }
        Ok(())
    }

    fn add(&mut self, programs: &[Program]) -> Outcome {
        for program in programs {
            for (side, tally) in self.tallies.iter_mut().enumerate() {
                tally.add(program, side);
            }
        }
        self.output.append(|out| {
            programs.iter().try_for_each(|program| match self.format {
                Format::Json if self.heading.sweep.is_none() => json::program(out, program),
                Format::Json | Format::Text => Ok(()),
                Format::Html => html::program(out, program),
            })
        })
    }

    fn finish(mut self, unread_files: u64) -> Outcome {
        if !self.has_begun {
            return Ok(());
        }
        self.add_lost_files(None)?;
        let summaries: Vec<Summary> = self.tallies.into_iter().map(|tally| tally.finish(unread_files)).collect();
        self.output.append(|out| match self.format {
            Format::Text => write!(out, "{}", text::render(&self.heading, &summaries)),
            Format::Json => json::end(out, &self.heading, &summaries),
            Format::Html => html::end(out, &self.heading, &summaries),
        })?;
        self.output.finish()?;
        if self.saved.is_some() && summaries[0].programs == 0 && summaries[0].lost.programs > 0 {
            let advice = "programs are matched by path and name, so give the same paths from the same folder";
            writeln!(io::stderr(), "warning: the saved report has none of these programs; {advice}")?;
        }
        Ok(())
    }
}
