//! The selector for AMD RDNA 2: its values, its covers, its syntax and its proofs.

#[path = "../support/mod.rs"]
mod support;

mod assembler;
mod command_line;
mod covers;
mod meanings;
mod values;

use std::sync::LazyLock;

use nir_core::{Function, Pass};
use rules_dsl::RuleSet;
use rules_prover::{Prover, Solver, Verdict};
use rules_runtime::Selector;

static SET: LazyLock<RuleSet> = LazyLock::new(|| support::rule_file("rules/rdna2.rules"));
static PASSES: LazyLock<Vec<Pass>> = LazyLock::new(|| nir_rdna2::passes(&nir_rdna2::options()).unwrap());
static SELECTION: LazyLock<nir_rdna2::Selection> = LazyLock::new(nir_rdna2::selection);

fn lowered(function: &Function) -> Function {
    support::optimised(function, &PASSES)
}

/// What `opt --target rdna2` prints.
fn assembly(function: &Function) -> String {
    nir_workbench::Assembly::new(&lowered(function), &SELECTION, &mut Selector::new()).unwrap().text
}

#[test]
#[ignore = "needs Z3 on the PATH; scripts/test runs it"]
fn every_rule_is_proved() {
    use rayon::prelude::*;

    let mut prover = Prover::default();
    prover.set_solver(Solver::start("z3", std::time::Duration::from_secs(120)).unwrap());
    prover.set_cache(std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("verdicts")).unwrap();
    let rules = Vec::from_iter(SET.rules());
    let verdicts = rules.par_iter().map(|rule| (rule.display(&SET).to_string(), prover.prove(&SET, rule)));
    let others: Vec<_> = verdicts.filter(|(_, it)| !matches!(it, Verdict::Proved | Verdict::Inexact)).collect();
    assert!(others.is_empty() && rules.len() > 1000, "{others:#?}");
}
