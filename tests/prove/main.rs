//! `prove`: its verdicts, its command line, and its soundness on mutants of the library.

mod command_line;
mod composition;
mod declarations;
mod float_model;
mod generalise;
mod mutants;
mod reach;
#[path = "../support/mod.rs"]
mod support;
mod verdicts;

use std::time::Duration;

use rules_prover::{Prover, Solver};

fn prover_with_z3() -> Prover {
    let mut prover = Prover::default();
    prover.set_solver(Solver::start("z3", Duration::from_secs(600)).unwrap());
    prover
}
