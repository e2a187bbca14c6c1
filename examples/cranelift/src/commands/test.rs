//! `test`: the `; run:` lines of files, after the rules.

use std::collections::BTreeMap;
use std::fmt;
use std::io::{self, Write};
use std::path::PathBuf;

use cranelift_codegen::data_value::{DataValue, DisplayDataValues};
use cranelift_codegen::ir::Function;
use cranelift_reader::{Comparison, Invocation, RunCommand};
use cranelift_rules::Optimiser;

use super::files::{self, File};
use super::{Status, catch, optimise, verify};

/// A way to execute the functions of one file.
pub trait Runner {
    /// What comes of each call, from a fresh state. A call names a function without its `%`.
    fn run(&mut self, functions: &[Function], calls: &[&Invocation]) -> Vec<Outcome>;

    /// Why this outcome of a function says nothing about a line that expects other values, if the runner knows a reason.
    fn doubt(&self, _function: &Function, _outcome: &Outcome, _expected: &[DataValue]) -> Option<&'static str> {
        None
    }
}

/// What comes of a call.
#[derive(Clone)]
pub enum Outcome {
    Returns(Vec<DataValue>),
    Traps(String),
    /// It crashes or does not end, as this says.
    Dies(String),
    /// The runner cannot tell, for this reason. Skips are tallied by it.
    Unsupported(String),
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Outcome::Returns(values) => write!(f, "returns {}", DisplayDataValues(values)),
            Outcome::Traps(trap) => write!(f, "traps ({trap})"),
            Outcome::Dies(how) => f.write_str(how),
            Outcome::Unsupported(reason) => write!(f, "cannot be run ({reason})"),
        }
    }
}

struct RunLine {
    number: usize,
    /// Whether the verifier accepts its function before the rules.
    is_valid: bool,
    call: Invocation,
    comparison: Comparison,
    expected: Vec<DataValue>,
}

enum Verdict {
    Passed,
    Failed(String),
    Skipped(String),
}

#[derive(Default)]
struct Tally {
    passed: usize,
    failed: usize,
    skipped: BTreeMap<String, usize>,
    /// Functions that the verifier accepts before and after the rules.
    verified: usize,
    /// Those that it accepts only before.
    broken: usize,
    /// Those that it rejects as they are written.
    invalid: usize,
}

pub fn run(paths: &[PathBuf], runner: &mut impl Runner, verbose: bool, out: &mut impl Write) -> io::Result<Status> {
    let (mut optimiser, mut tally) = (Optimiser::default(), Tally::default());
    let status = files::for_each(paths, |file| {
        let (mut status, mut lines, mut optimised, broken) = (Status::Success, Vec::new(), Vec::new(), tally.broken);
        for (index, entry @ (function, _)) in file.functions.iter().enumerate() {
            let outcome = verify(function).map(|()| optimise(&mut optimiser, function));
            status = status.max(read_lines(file, index, outcome.is_ok(), &mut lines));
            match &outcome {
                Ok(Ok(_)) => tally.verified += 1,
                Ok(Err(message)) => {
                    tally.broken += 1;
                    writeln!(out, "FAIL {}: {message}", file.place_of(entry))?;
                }
                Err(_) => tally.invalid += 1,
            }
            optimised.push(outcome.flatten().unwrap_or_else(|_| function.clone()));
        }
        let calls: Vec<&Invocation> = lines.iter().map(|line| &line.call).collect();
        let originals: Vec<Function> = file.functions.iter().map(|(function, _)| function.clone()).collect();
        let outcomes = runner.run(&originals, &calls).into_iter().zip(runner.run(&optimised, &calls));
        for (line, (before, after)) in lines.iter().zip(outcomes) {
            let place = format_args!("{}:{}: {}", file.path.display(), line.number, line.call);
            let callee = originals.iter().find(|it| name_in_calls(it) == line.call.func);
            let doubt = callee.and_then(|callee| runner.doubt(callee, &before, &line.expected));
            match line.judge(&before, &after, doubt, callee.is_some(), tally.broken > broken) {
                Verdict::Passed => tally.passed += 1,
                Verdict::Failed(message) => {
                    tally.failed += 1;
                    writeln!(out, "FAIL {place}: {message}")?;
                }
                Verdict::Skipped(reason) => {
                    if verbose {
                        writeln!(out, "skip {place}: {reason}")?;
                    }
                    *tally.skipped.entry(reason).or_default() += 1;
                }
            }
        }
        Ok(status)
    })?;
    write!(out, "{tally}")?;
    Ok(status.max(if tally.failed + tally.broken > 0 { Status::Failure } else { Status::Success }))
}

/// Adds the run lines of the function with that index.
fn read_lines(file: &File<'_>, index: usize, is_valid: bool, lines: &mut Vec<RunLine>) -> Status {
    let ((function, details), mut status) = (&file.functions[index], Status::Success);
    for comment in &details.comments {
        let text = comment.text.trim_start_matches([' ', ';']).trim_end();
        if !text.strip_prefix("run").is_some_and(|rest| rest.is_empty() || rest.trim_start().starts_with(':')) {
            continue;
        }
        let offset = comment.text.as_ptr().addr() - file.text.as_ptr().addr();
        let number = 1 + file.text[..offset].matches('\n').count();
        let parsed = catch(|| cranelift_reader::parse_run_command(text, &function.signature));
        match parsed.and_then(|parsed| parsed.map_err(|error| error.message)) {
            Ok(Some(RunCommand::Run(mut call, comparison, expected))) => {
                // Cranelift's `test run` calls the function above the line, whatever the line names.
                if text == "run" || file.is_only_compiled {
                    call.func = name_in_calls(function);
                }
                lines.push(RunLine { number, is_valid, call, comparison, expected });
            }
            Ok(_) => {}
            Err(message) => status = files::unreadable(&format!("{}:{number}: {message}", file.path.display())),
        }
    }
    status
}

/// A function's name as an [`Invocation`] has it.
pub fn name_in_calls(function: &Function) -> String {
    function.name.to_string().trim_start_matches('%').to_owned()
}

/// Whether they have the same bits.
pub fn are_equal(ours: &[DataValue], theirs: &[DataValue]) -> bool {
    ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(ours, theirs)| ours.bitwise_eq(theirs))
}

impl RunLine {
    fn is_met_by(&self, outcome: &Outcome) -> bool {
        let wants_equal = self.comparison == Comparison::Equals;
        matches!(outcome, Outcome::Returns(values) if are_equal(values, &self.expected) == wants_equal)
    }

    /// A line that is not met is skipped only if it cannot be run, or the runner has a `doubt` about what the function
    /// does without the rules and the rules have made no difference.
    fn judge(
        &self,
        before: &Outcome,
        after: &Outcome,
        doubt: Option<&str>,
        has_callee: bool,
        is_file_broken: bool,
    ) -> Verdict {
        use Outcome::{Returns, Traps, Unsupported};
        let skip = |reason: &str| Verdict::Skipped(reason.to_owned());
        match (before, after, doubt) {
            _ if is_file_broken => Verdict::Failed("the rules have broken a function of this file".to_owned()),
            _ if !has_callee => Verdict::Failed("the file has no such function".to_owned()),
            _ if !self.is_valid => skip("the verifier rejects the function"),
            _ if self.is_met_by(after) => Verdict::Passed,
            (Unsupported(reason), Unsupported(_), _) => skip(reason),
            (Traps(old), Traps(new), Some(doubt)) if old == new => skip(doubt),
            (Returns(old), Returns(new), Some(doubt)) if are_equal(old, new) => skip(doubt),
            _ => Verdict::Failed(format!(
                "expected {} {}, but it {after}; without the rules it {before}",
                self.comparison,
                DisplayDataValues(&self.expected)
            )),
        }
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Tally { passed, failed, skipped, verified, broken, invalid } = self;
        for (reason, count) in skipped {
            writeln!(f, "{count:6} skipped: {reason}")?;
        }
        writeln!(
            f,
            "functions: {verified} pass the verifier after the rules, {broken} do not, {invalid} did not before"
        )?;
        writeln!(f, "{passed} passed, {failed} failed, {} skipped", skipped.values().sum::<usize>())
    }
}
