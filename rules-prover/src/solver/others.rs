//! cvc5 and Bitwuzla, for queries that Z3 leaves open.

use std::path::Path;
use std::time::Duration;

use super::process::Process;
use super::{Answer, FIRST_ANSWER};
use crate::smt::Script;

/// Each program with its arguments, and those that it gets besides for a query without floats.
const KNOWN: [(&str, &[&str], &[&str]); 2] =
    [("bitwuzla", &["--lang", "smt2"], &[]), ("cvc5", &["--lang=smt2", "--fp-exp"], &["--solve-bv-as-int=sum"])];

/// A solver that is started anew for each query, and given plain SMT-LIB.
pub struct Other {
    pub name: &'static str,
    pub version: String,
    arguments: [&'static [&'static str]; 2],
}

impl Other {
    /// Those on the `PATH` that answer a simple question.
    pub fn installed() -> Vec<Other> {
        let found = KNOWN.into_iter().filter_map(|(name, usual, for_integers)| {
            let trial = "(set-logic QF_BV) (declare-const x Bool) (assert (and x (not x))) (check-sat)";
            let is_sound = Process::start(Path::new(name), usual).ok()?.ask(trial, FIRST_ANSWER).ok()? == ["unsat"];
            let version =
                is_sound.then(|| Process::start(Path::new(name), &["--version"]).ok()?.first_line(FIRST_ANSWER))??;
            Some(Other { name, version, arguments: [usual, for_integers] })
        });
        found.collect()
    }

    /// `None` unless it gives a plain answer in time. That is no fault: each lacks some part of the standard.
    pub fn check(&self, script: &Script, patience: Duration) -> Option<Answer> {
        let arguments = self.arguments[..if script.has_floats() { 1 } else { 2 }].concat();
        let mut process = Process::start(Path::new(self.name), &arguments).ok()?;
        match &process.ask(&format!("(set-option :produce-models true)\n{}", script.standalone()), patience).ok()?[..] {
            [word] if word == "unsat" => Some(Answer::Unsatisfiable),
            [word] if word == "sat" => process.values(&script.names, patience).ok().map(Answer::Satisfiable),
            _ => None,
        }
    }
}
