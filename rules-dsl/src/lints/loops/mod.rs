//! `rewrite-loop`: rules that never settle.
//!
//! Whether rules settle cannot be decided, so this looks for a program on which they do not. It starts from an
//! instance of each rule's search, and runs the real driver on it. Wherever another rule nearly matched, it changes
//! the program or the options so that it does, and runs again. The search is full of guesses, and none can cause a
//! false warning: a loop is reported only after the driver has given up on the program that the warning shows.

mod constants;
mod explore;
mod feeds;
mod instantiate;
mod near_miss;
mod own_ir;
mod penalty;
mod program;
mod queue;
mod replay;
mod report;
mod sketch;
mod stage;
mod witness;

use rules_runtime::Ir;
use rules_runtime::internal::AnyIr;
use rules_runtime::internal::ExternCondition;

use super::solver::Solver;
use crate::Checked;
use crate::diagnostic::Diagnostic;
use crate::interpret::opcode_like;
use crate::model::{Pass, Rule, RuleSet};
use explore::Explorer;
pub use program::Instruction;
use replay::Loop;
use stage::Stage;

/// The work that any file may take. A unit is about one rule looked at and passed over.
const WORK: usize = 40_000_000;
/// The work that a large file may take, for each rule.
const WORK_PER_RULE: usize = 12_000;

/// An IR on which loops are replayed, so that its conditions can be asked.
pub struct Host<'a, I: AnyIr> {
    /// The conditions that are written in Rust.
    pub conditions: &'a [ExternCondition<I>],
    /// Makes a function in which each instruction's [`Value`](rules_runtime::Value) is its place in the list.
    pub build: fn(&[Instruction<I::Op>]) -> Option<I>,
}

pub fn find<I: Ir>(checked: &Checked, solver: &Solver<'_>, host: &Host<'_, I>) -> Vec<Diagnostic> {
    let set = &checked.set;
    let opcodes: Vec<Option<I::Op>> = set.opcodes.iter().map(|opcode| opcode_like(&opcode.info)).collect();
    let (mut loops, mut left_out) = (Vec::new(), Vec::new());
    for pass in passes_that_repeat(set) {
        let stage = Stage::new(set, pass, solver, host, &opcodes);
        let has_all_opcodes = stage.has_all_opcodes;
        left_out.extend(Explorer::new(stage, &mut loops).explore(work(set, pass)));
        if !has_all_opcodes {
            left_out.extend(explore_on_own_ir(set, pass, solver, &own_ir::opcodes(set), &mut loops));
        }
    }
    report::warnings(checked, &loops, left_out)
}

pub fn find_without_host(checked: &Checked, solver: &Solver<'_>) -> Vec<Diagnostic> {
    let (set, mut loops) = (&checked.set, Vec::new());
    let opcodes = own_ir::opcodes(set);
    let left_out =
        passes_that_repeat(set).flat_map(|pass| explore_on_own_ir(set, pass, solver, &opcodes, &mut loops)).collect();
    report::warnings(checked, &loops, left_out)
}

fn passes_that_repeat(set: &RuleSet) -> impl Iterator<Item = &Pass> {
    set.passes.iter().filter(|pass| !pass.runs_once)
}

fn explore_on_own_ir<'a>(
    set: &'a RuleSet,
    pass: &'a Pass,
    solver: &Solver<'_>,
    opcodes: &[Option<own_ir::Op<'a>>],
    loops: &mut Vec<Loop<'a>>,
) -> Vec<&'a Rule> {
    Explorer::new(Stage::new(set, pass, solver, &own_ir::host(), opcodes), loops).explore(work(set, pass))
}

/// A pass's share of the work.
fn work(set: &RuleSet, pass: &Pass) -> usize {
    let rules: usize = set.passes.iter().map(|pass| pass.rules.len()).sum();
    (WORK / rules.max(1)).max(WORK_PER_RULE).saturating_mul(pass.rules.len())
}
