//! `opt --trace` and `opt --limit`.
//!
//! Rewrites are numbered through all functions of all files, so the functions must take turns.

use std::io::{self, Write};
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use nir_workbench::{Backend, Bid, CoveredValue, Listed, Opcodes, Trace, TracedRewrite, Winner};
use rules_runtime::{NoRegister, Observer};
use serde_json::json;

use crate::files::printable;
use crate::output::diagnostics::Format;
use crate::output::failure::Outcome;

#[derive(clap::Args)]
#[group(id = "tracing")]
pub struct Arguments {
    /// Print each rewrite, with its rule and the instructions before and after; with `--target`, each cover too
    #[arg(long)]
    trace: bool,
    /// Make only the first N rewrites, counted through all functions and files; clean-up goes on
    #[arg(long, value_name = "N")]
    limit: Option<u64>,
    /// How to print the trace. JSON takes the place of the result on standard output
    #[arg(long, value_enum, default_value_t, requires = "trace")]
    format: Format,
}

/// The trace that the arguments ask for, shared by the threads that take turns with it.
pub struct Tracer<'a> {
    arguments: &'a Arguments,
    trace: Mutex<Trace>,
}

impl<'a> Tracer<'a> {
    pub fn new(arguments: &'a Arguments) -> Self {
        let show: fn(&TracedRewrite) -> io::Result<()> = match arguments.format {
            Format::Text => |rewrite| io::stderr().write_all(text(rewrite).as_bytes()),
            Format::Json => |rewrite| writeln!(io::stdout(), "{}", serde_json::to_string(rewrite)?),
        };
        Tracer { arguments, trace: Trace::new(arguments.limit, arguments.trace.then_some(show)).into() }
    }

    /// Whether [`Tracer::observe`] must be called for one function after another, in their order.
    pub fn needs_order(&self) -> bool {
        self.arguments.trace || self.arguments.limit.is_some()
    }

    pub fn shows(&self) -> bool {
        self.arguments.trace
    }

    /// The instructions for a function, after its covers are shown if the arguments ask for that.
    pub fn select<'b, O: Opcodes + 'b>(
        &self,
        backend: &Backend<'b, O>,
        shader: &Path,
        function: &O::Function,
        is_exact: bool,
    ) -> Result<String, NoRegister> {
        if !self.shows() {
            return Ok(backend.assemble(function, is_exact)?.text);
        }
        let ((assembly, values), shader) = (backend.trace(function, is_exact)?, shader.to_string_lossy());
        let shown = values.iter().try_for_each(|value| match self.arguments.format {
            Format::Text => io::stderr().write_all(cover_text(value, &shader).as_bytes()),
            Format::Json => {
                let mut record = json!(value);
                record["shader"] = json!(shader);
                writeln!(io::stdout(), "{record}")
            }
        });
        shown.unwrap_or_else(|error| self.trace().fail(error));
        Ok(assembly.text)
    }

    pub fn takes_standard_output(&self) -> bool {
        self.arguments.format == Format::Json
    }

    /// Gives `work` the observer that the arguments ask for, if they do.
    pub fn observe<F: Listed, T>(&self, shader: &Path, work: impl FnOnce(Option<&mut dyn Observer<F>>) -> T) -> T {
        if !self.needs_order() {
            return work(None);
        }
        let mut trace = self.trace();
        trace.shader = shader.to_string_lossy().into_owned();
        work(Some(&mut *trace))
    }

    /// Says where the limit stopped the run, or that it did not.
    pub fn finish(&self) -> Outcome {
        let Some(limit) = self.arguments.limit else { return Ok(()) };
        let (trace, mut out) = (self.trace(), io::stderr());
        match (&trace.last, trace.has_refused) {
            (_, false) => writeln!(out, "note: the limit held nothing back; rewrites in all: {}", trace.count)?,
            (None, true) => writeln!(out, "note: stopped before the first rewrite")?,
            (Some(last), true) => write!(out, "note: stopped after rewrite {limit}:\n{}", text(last))?,
        }
        Ok(())
    }

    pub fn trace(&self) -> MutexGuard<'_, Trace> {
        self.trace.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn text(rewrite: &TracedRewrite) -> String {
    let TracedRewrite { number, file, line, pass, shader, function, root, result, .. } = rewrite;
    let head = format!("#{number} {file}:{line} (pass {pass}) in @{function} of {shader}");
    lines([head], &rewrite.before, &rewrite.after) + &printable(&format!("  {root} becomes {result}")) + "\n"
}

fn cover_text(value: &CoveredValue, shader: &str) -> String {
    let CoveredValue { pass, function, root, covers, before, after, .. } = value;
    let cost = |bid: &Bid| bid.cost.map(|cost| format!(" at cost {cost}")).unwrap_or_default();
    let winner = |Winner { bid, own_cost, class, lane, runner_up }: &Winner| {
        let mut line = format!("  {}:{} wins", bid.file, bid.line);
        line.extend(lane.map(|lane| format!(" lane {lane}")));
        line.extend(class.iter().map(|class| format!(" in `{class}`")).chain([cost(bid)]));
        line.extend((bid.cost != Some(*own_cost)).then(|| format!(" ({own_cost} its own)")));
        line.extend(runner_up.iter().map(|next| format!("; next is {}:{}{}", next.file, next.line, cost(next))));
        line
    };
    let head = format!("{root} (select {pass}) in @{function} of {shader}");
    lines([head].into_iter().chain(covers.iter().map(winner)), before, after)
}

fn lines(head: impl IntoIterator<Item = String>, before: &[String], after: &[String]) -> String {
    let (before, after) =
        (before.iter().map(|line| format!("  - {line}")), after.iter().map(|line| format!("  + {line}")));
    head.into_iter().chain(before).chain(after).map(|line| printable(&line) + "\n").collect()
}
