//! The solver's work on one rule.

use std::cell::OnceCell;

use super::{Reply, Solver};
use crate::smt::Script;
use crate::verdict::Doubt;

/// Remembers that the solver once gave no answer. Many steps go on without one, and what they then conclude is not
/// what another run would.
pub struct Session<'a> {
    solver: &'a Solver,
    mishap: OnceCell<Doubt>,
}

impl<'a> Session<'a> {
    pub fn new(solver: &'a Solver) -> Self {
        Session { solver, mishap: OnceCell::new() }
    }

    pub fn check(&self, script: &Script, limit: u64) -> Result<Reply, Doubt> {
        self.solver.check(script, limit).inspect_err(|doubt| _ = self.mishap.set(doubt.clone()))
    }

    /// The first reason for which an answer did not come.
    pub fn into_mishap(self) -> Option<Doubt> {
        self.mishap.into_inner()
    }
}
