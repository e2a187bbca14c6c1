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
mod penalty;
mod program;
mod queue;
mod replay;
mod report;
mod sketch;
mod stage;
mod witness;

use rules_runtime::internal::{AnyIr, ExternCondition};

use crate::Checked;
use crate::diagnostic::Diagnostic;
use crate::function::Op;
use crate::model::{Pass, RuleSet};
use crate::option_solver::Solver;
use explore::Explorer;
pub use program::Instruction;
use program::Program;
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

/// A host, with its form of each of the set's opcodes.
type Hosting<'a, I> = (&'a Host<'a, I>, &'a [Option<<I as AnyIr>::Op>]);

/// Replays loops on the IR of `host`, and on our own where that lacks opcodes.
pub fn find<I: AnyIr>(checked: &Checked, solver: &Solver<'_>, host: Option<Hosting<'_, I>>) -> Vec<Diagnostic> {
    let (set, mut loops, mut left_out) = (&checked.set, Vec::new(), Vec::new());
    let own_opcodes: Vec<_> = (0..set.opcodes.len()).map(|index| Op::at(set, index)).collect();
    let build_own = |program: &Program| program.build(set);
    // In a file that stands alone, an opcode may have the name of one of the host's and mean something else.
    let host = host.filter(|_| set.has_prelude());
    let build_hosted = host.map(|(host, opcodes)| {
        move |program: &Program| (host.build)(&program.is_valid(set).then(|| program.translate(opcodes))??)
    });
    for pass in set.passes.iter().filter(|pass| !pass.runs_once) {
        let hosted = host.zip(build_hosted.as_ref());
        let hosted =
            hosted.map(|((host, opcodes), build)| Stage::new(set, pass, solver, host.conditions, build, opcodes));
        let is_all_hosted = hosted.as_ref().is_some_and(|stage| stage.has_all_opcodes);
        if let Some(stage) = hosted {
            left_out.extend(Explorer::new(stage, &mut loops).explore(work(set, pass)));
        }
        if !is_all_hosted {
            let stage = Stage::new(set, pass, solver, &[], &build_own, &own_opcodes);
            left_out.extend(Explorer::new(stage, &mut loops).explore(work(set, pass)));
        }
    }
    report::warnings(checked, &loops, left_out)
}

/// A pass's share of the work.
fn work(set: &RuleSet, pass: &Pass) -> usize {
    let rules: usize = set.passes.iter().map(|pass| pass.rules.len()).sum();
    (WORK / rules.max(1)).max(WORK_PER_RULE).saturating_mul(pass.rules.len())
}
