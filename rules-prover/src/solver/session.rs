//! The solver's work on one rule.

use std::cell::{Cell, OnceCell};
use std::io::Write;
use std::time::Duration;

use super::{Answer, Reply, Solver};
use crate::smt::Script;
use crate::verdict::Doubt;

/// Another solver gets a second for this many of Z3's units of resources.
const UNITS_A_SECOND: u64 = 4_000_000;

/// Remembers that the solver once gave no answer. Many steps go on without one, and what they then conclude is not
/// what another run would.
pub struct Session<'a> {
    solver: &'a Solver,
    mishap: OnceCell<Doubt>,
    /// Gives what the files of its queries start with: their names, and their text.
    describe: &'a dyn Fn() -> [String; 2],
    queries: Cell<usize>,
}

impl<'a> Session<'a> {
    pub fn new(solver: &'a Solver, describe: &'a dyn Fn() -> [String; 2]) -> Self {
        Session { solver, mishap: OnceCell::new(), describe, queries: Cell::new(0) }
    }

    /// `standard` gives the script without what only Z3 knows.
    pub fn check(&self, script: &Script, standard: impl FnOnce() -> Script, limit: u64) -> Result<Reply, Doubt> {
        let reply = self.solver.check(script, limit).inspect_err(|doubt| _ = self.mishap.set(doubt.clone()));
        if let Some((directory, failure)) = &self.solver.dump {
            let ([name, subject], count) = ((self.describe)(), self.queries.replace(self.queries.get() + 1));
            let comment =
                String::from_iter(subject.lines().map(|line| format!("; {}\n", line.replace(char::is_control, " "))));
            let answer = match reply.as_ref().map(|reply| &reply.answer) {
                Ok(Answer::Unsatisfiable) => "unsat",
                Ok(Answer::Satisfiable(_)) => "sat",
                _ => "unknown",
            };
            let written = tempfile::NamedTempFile::new_in(directory).and_then(|mut file| {
                write!(file, "{comment}; Z3 answered {answer}\n{}", standard().standalone())?;
                Ok(file.persist(directory.join(format!("{name}-{count:03}.smt2")))?)
            });
            _ = written.map_err(|error| failure.set(error));
        }
        reply
    }

    /// Whether there is a solver beside Z3.
    pub fn has_others(&self) -> bool {
        !self.solver.others.is_empty()
    }

    /// What the other solvers answer, one after another.
    pub fn ask_others(&self, script: &Script, limit: u64) -> impl Iterator<Item = Answer> {
        let patience = Duration::from_secs(limit / UNITS_A_SECOND).min(self.solver.deadline);
        self.solver
            .others
            .iter()
            .filter(move |_| !patience.is_zero())
            .filter_map(move |other| other.check(script, patience))
    }

    /// The first reason for which an answer did not come.
    pub fn into_mishap(self) -> Option<Doubt> {
        self.mishap.into_inner()
    }
}
