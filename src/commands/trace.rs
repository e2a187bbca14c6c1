//! `opt --trace` and `opt --limit`.
//!
//! Rewrites are numbered through all functions of all files, so the functions must take turns.

use std::io::{self, Write};
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use nir_core::{Driver, Function, RewriteLoop, Value};
use nir_workbench as listing;
use nir_workbench::Optimiser;
use rules_runtime::{Observer, Rewrite};
use serde::Serialize;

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

/// Runs an optimiser, and counts, shows and limits its rewrites if the arguments ask for that.
pub struct Tracer<'a> {
    arguments: &'a Arguments,
    progress: Mutex<Progress>,
}

#[derive(Default)]
struct Progress {
    count: u64,
    /// The last rewrite that the limit allowed.
    last: Option<Record>,
    has_refused: bool,
    failure: Option<io::Error>,
}

#[derive(Clone, Serialize)]
struct Record {
    number: u64,
    file: String,
    line: u32,
    pass: String,
    shader: String,
    function: String,
    before: Vec<String>,
    after: Vec<String>,
    root: String,
    result: String,
}

struct Watch<'a> {
    arguments: &'a Arguments,
    progress: &'a mut Progress,
    shader: &'a Path,
    before: Vec<String>,
}

impl<'a> Tracer<'a> {
    pub fn new(arguments: &'a Arguments) -> Self {
        Tracer { arguments, progress: Mutex::default() }
    }

    /// Whether [`Tracer::run`] must be called for one function after another, in their order.
    pub fn needs_order(&self) -> bool {
        self.arguments.trace || self.arguments.limit.is_some()
    }

    pub fn takes_standard_output(&self) -> bool {
        self.arguments.format == Format::Json
    }

    pub fn run(
        &self,
        optimiser: &Optimiser<'_>,
        driver: &mut Driver,
        function: &mut Function,
        shader: &Path,
    ) -> Result<bool, RewriteLoop> {
        self.observe(shader, |observer| optimiser.run(driver, function, observer))
    }

    /// Gives `work` the observer that the arguments ask for, if they do.
    pub fn observe<T>(&self, shader: &Path, work: impl FnOnce(Option<&mut dyn Observer<Function>>) -> T) -> T {
        if !self.needs_order() {
            return work(None);
        }
        work(Some(&mut Watch { arguments: self.arguments, progress: &mut self.progress(), shader, before: Vec::new() }))
    }

    /// Fails if the trace could not be written.
    pub fn check(&self) -> Outcome {
        self.progress().failure.take().map_or(Ok(()), |error| Err(error.into()))
    }

    /// Says where the limit stopped the run, or that it did not.
    pub fn finish(&self) -> Outcome {
        let Some(limit) = self.arguments.limit else { return Ok(()) };
        let progress = self.progress();
        let mut out = io::stderr();
        match (&progress.last, progress.has_refused) {
            (_, false) => writeln!(out, "note: the limit held nothing back; rewrites in all: {}", progress.count)?,
            (None, true) => writeln!(out, "note: stopped before the first rewrite")?,
            (Some(last), true) => write!(out, "note: stopped after rewrite {limit}:\n{}", last.text())?,
        }
        Ok(())
    }

    fn progress(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Watch<'_> {
    fn is_last(&self) -> bool {
        self.arguments.limit == Some(self.progress.count)
    }
}

impl Observer<Function> for Watch<'_> {
    fn allows(&mut self, function: &Function, rewrite: &Rewrite<'_>) -> bool {
        if self.is_last() || self.progress.failure.is_some() {
            self.progress.has_refused = true;
            return false;
        }
        self.progress.count += 1;
        if self.arguments.trace || self.is_last() {
            self.before = listing::instructions(function, rewrite.matched.iter().rev().copied());
        }
        true
    }

    fn rewritten(&mut self, function: &Function, rewrite: &Rewrite<'_>, result: Value, made: &[Value]) {
        if self.before.is_empty() {
            return;
        }
        let record = Record {
            number: self.progress.count,
            file: rewrite.place.file.clone(),
            line: rewrite.place.line,
            pass: rewrite.pass.to_owned(),
            shader: self.shader.to_string_lossy().into_owned(),
            function: function.name().to_owned(),
            before: std::mem::take(&mut self.before),
            after: listing::instructions(function, made.iter().copied()),
            root: format!("%{}", rewrite.root.0),
            result: listing::result(function, result, rewrite.root),
        };
        if self.arguments.trace {
            self.progress.failure = record.show(self.arguments.format).err();
        }
        self.progress.last = Some(record);
    }
}

impl Record {
    fn show(&self, format: Format) -> io::Result<()> {
        match format {
            Format::Text => io::stderr().write_all(self.text().as_bytes()),
            Format::Json => writeln!(io::stdout(), "{}", serde_json::to_string(self)?),
        }
    }

    fn text(&self) -> String {
        let Record { number, file, line, pass, shader, function, root, result, .. } = self;
        let head = format!("#{number} {file}:{line} (pass {pass}) in @{function} of {shader}");
        let before = self.before.iter().map(|line| format!("  - {line}"));
        let after = self.after.iter().map(|line| format!("  + {line}"));
        let lines = [head].into_iter().chain(before).chain(after).chain([format!("  {root} becomes {result}")]);
        lines.map(|line| printable(&line) + "\n").collect()
    }
}
