//! Numbering, showing and limiting rewrites, through all functions of all shaders.

use std::io;

use rules_runtime::{Def, Observer, Rewrite, Value};
use serde::Serialize;

use crate::listing::{self, Listed};

/// The rewrites of a run so far.
#[derive(Default)]
pub struct Trace {
    limit: Option<u64>,
    show: Option<fn(&TracedRewrite) -> io::Result<()>>,
    /// The error with which `show` failed.
    failure: Option<io::Error>,
    /// The instructions that the rewrite in hand matched, if it is to be recorded.
    before: Vec<String>,
    /// The name of the shader that is being rewritten.
    pub shader: String,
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
    /// The value that it replaced, or the opcode if that gives none.
    pub root: String,
    /// What replaces that value.
    pub result: String,
}

impl Trace {
    /// Allows only the first `limit` rewrites, and hands each to `show` as it is made.
    pub fn new(limit: Option<u64>, show: Option<fn(&TracedRewrite) -> io::Result<()>>) -> Trace {
        Trace { limit, show, ..Trace::default() }
    }

    /// Fails if `show` has failed. From then until this call, no rewrite is allowed.
    pub fn check(&mut self) -> io::Result<()> {
        self.failure.take().map_or(Ok(()), Err)
    }

    /// Notes that something else could not be shown, as if `show` had failed.
    pub fn fail(&mut self, error: io::Error) {
        self.failure.get_or_insert(error);
    }

    fn is_at_limit(&self) -> bool {
        self.limit == Some(self.count)
    }
}

impl<F: Listed> Observer<F> for Trace {
    fn allows(&mut self, function: &F, rewrite: &Rewrite<'_>) -> bool {
        if self.is_at_limit() || self.failure.is_some() {
            self.has_refused = true;
            return false;
        }
        self.count += 1;
        if self.show.is_some() || self.is_at_limit() {
            self.before = listing::matched(function, rewrite.matched.iter().rev().copied());
        }
        true
    }

    fn rewritten(&mut self, function: &F, rewrite: &Rewrite<'_>, result: Value, made: &[Value]) {
        if self.before.is_empty() {
            return;
        }
        let record = TracedRewrite {
            number: self.count,
            file: rewrite.place.file.clone(),
            line: rewrite.place.line,
            pass: rewrite.pass.to_owned(),
            shader: self.shader.clone(),
            function: function.name().to_owned(),
            before: std::mem::take(&mut self.before),
            after: listing::instructions(function, made.iter().copied()),
            root: listing::name(function, rewrite.root),
            result: match function.has_result(result) {
                true => listing::result(function, result, rewrite.root),
                false if made.contains(&result) && function.def(result) != Def::Constant => {
                    listing::name(function, result)
                }
                false => "nothing".to_owned(),
            },
        };
        if let Some(show) = self.show {
            self.failure = show(&record).err();
        }
        self.last = Some(record);
    }
}
