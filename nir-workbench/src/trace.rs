//! Numbering, showing and limiting rewrites, through all functions of all shaders.

use std::io;
use std::path::Path;

use nir_core::{Function, Value};
use rules_runtime::{Observer, Rewrite};
use serde::Serialize;

use crate::listing;

/// The rewrites of a run so far.
pub struct Trace {
    limit: Option<u64>,
    show: Option<fn(&TracedRewrite) -> io::Result<()>>,
    /// The error with which `show` failed.
    failure: Option<io::Error>,
    /// How many rewrites were made.
    pub count: u64,
    /// The last rewrite that was shown, or that reached the limit.
    pub last: Option<TracedRewrite>,
    /// Whether a rewrite was held back.
    pub has_refused: bool,
}

/// One rewrite, with values and instructions as text.
#[derive(Clone, Debug, Serialize)]
pub struct TracedRewrite {
    /// Counted from 1.
    pub number: u64,
    /// The file of its rule.
    pub file: String,
    /// The line of its rule.
    pub line: u32,
    /// The pass of its rule.
    pub pass: String,
    /// The shader that it changed.
    pub shader: String,
    /// The function that it changed.
    pub function: String,
    /// The instructions that it matched, the root last.
    pub before: Vec<String>,
    /// The instructions that it made.
    pub after: Vec<String>,
    /// The value that it replaced.
    pub root: String,
    /// What replaces that value.
    pub result: String,
}

struct Tracing<'a> {
    trace: &'a mut Trace,
    shader: &'a Path,
    /// The instructions that the rewrite in hand matched, if it is to be recorded.
    before: Vec<String>,
}

impl Trace {
    /// Allows only the first `limit` rewrites, and hands each to `show` as it is made.
    pub fn new(limit: Option<u64>, show: Option<fn(&TracedRewrite) -> io::Result<()>>) -> Trace {
        Trace { limit, show, failure: None, count: 0, last: None, has_refused: false }
    }

    /// An observer for functions of one shader.
    pub fn observer<'a>(&'a mut self, shader: &'a Path) -> impl Observer<Function> {
        Tracing { trace: self, shader, before: Vec::new() }
    }

    /// Fails if `show` has failed. From then until this call, no rewrite is allowed.
    pub fn check(&mut self) -> io::Result<()> {
        self.failure.take().map_or(Ok(()), Err)
    }

    fn is_at_limit(&self) -> bool {
        self.limit == Some(self.count)
    }
}

impl Observer<Function> for Tracing<'_> {
    fn allows(&mut self, function: &Function, rewrite: &Rewrite<'_>) -> bool {
        if self.trace.is_at_limit() || self.trace.failure.is_some() {
            self.trace.has_refused = true;
            return false;
        }
        self.trace.count += 1;
        if self.trace.show.is_some() || self.trace.is_at_limit() {
            self.before = listing::instructions(function, rewrite.matched.iter().rev().copied());
        }
        true
    }

    fn rewritten(&mut self, function: &Function, rewrite: &Rewrite<'_>, result: Value, made: &[Value]) {
        if self.before.is_empty() {
            return;
        }
        let record = TracedRewrite {
            number: self.trace.count,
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
        if let Some(show) = self.trace.show {
            self.trace.failure = show(&record).err();
        }
        self.trace.last = Some(record);
    }
}
