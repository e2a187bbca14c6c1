//! The lints as the project's own tools run them.

use std::io;

use rules_runtime::Ir;

pub use super::loops::{Host, Instruction};
use super::{loops, run};
use crate::Checked;
use crate::interpret::opcode_like;

/// Like [`lint`](super::lint), but replays loops on the IR of `host` as far as that has the opcodes.
pub fn lint_on<I: Ir>(checked: &mut Checked, host: &Host<'_, I>) -> io::Result<()> {
    let opcodes: Vec<_> = checked.set.opcodes.iter().map(|opcode| opcode_like(&opcode.info)).collect();
    run(checked, |checked, solver| loops::find(checked, solver, Some((host, &opcodes))))
}

/// Like [`lint`](super::lint), but without `rewrite-loop`, which takes nearly all of the time.
pub fn lint_without_loops(checked: &mut Checked) -> io::Result<()> {
    run(checked, |_, _| Vec::new())
}
