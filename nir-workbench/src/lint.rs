//! All lints, with NIR as the IR on which a suspected loop is confirmed.

use std::io;

use nir_core::{Builder, Function, Op, Operand};
use rules_dsl::Checked;
use rules_dsl::internal::{Host, Instruction};

/// Adds every lint. Loops are replayed on NIR, which answers the standard conditions.
pub fn lint(checked: &mut Checked) -> io::Result<()> {
    checked.diagnostics.extend(rules_prover::lint(&checked.set)?);
    rules_dsl::internal::lint_on(checked, &Host { conditions: nir_core::__prelude::CONDITIONS, build })
}

fn build(program: &[Instruction<Op>]) -> Option<Function> {
    let mut builder = Builder::new("loop");
    for (slot, instruction) in (0..).zip(program) {
        match *instruction {
            Instruction::Input(shape) => _ = builder.input(slot, shape),
            Instruction::Constant(shape, bits) => {
                _ = builder.constant(shape.bits, &vec![bits as u64; shape.lanes.into()])
            }
            Instruction::Op(op, _, flags, ref operands) => _ = builder.op_with(flags, op, operands),
            Instruction::Output(value) => builder.output(slot, Operand::whole(value, builder.shape(value).lanes)),
            Instruction::Branch(value) => {
                let (taken, other) = (builder.add_block(), builder.add_block());
                builder.branch(Operand::scalar(value), taken, other);
            }
        }
    }
    builder.finish().ok()
}
