//! `opt --trace` and `opt --limit`.
//!
//! Rewrites are numbered through all functions of all files, so the functions must take turns.

use std::io::{self, Write};
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use nir_workbench::{Listed, Trace, TracedRewrite};
use rules_runtime::Observer;

use crate::files::printable;
use crate::output::diagnostics::Format;
use crate::output::failure::Outcome;

#[derive(clap::Args)]
#[group(id = "tracing")]
pub struct Arguments {
    /// Print each rewrite, with its rule and the instructions before and after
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
    let before = rewrite.before.iter().map(|line| format!("  - {line}"));
    let after = rewrite.after.iter().map(|line| format!("  + {line}"));
    let lines = [head].into_iter().chain(before).chain(after).chain([format!("  {root} becomes {result}")]);
    lines.map(|line| printable(&line) + "\n").collect()
}
