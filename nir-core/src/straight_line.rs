//! A function's arithmetic alone, for tools that read no control flow.

use rules_runtime::{Def, Flags, Ir, Operand, Value};

use crate::{Builder, Function, Instruction};

impl Function {
    /// The live arithmetic of all blocks, as one block. The result of a phi or an unknown operation becomes an input, and
    /// arithmetic that such an instruction or a branch reads becomes an output, each at a new slot. `relaxed` is dropped.
    ///
    /// Rules meet the same expressions in it, but it computes something else unless it was in this form already.
    #[must_use]
    pub fn straight_line(&self) -> Function {
        let mut source = self.clone();
        source.clean_up();
        let is_arithmetic = |value| matches!(source.def(value), Def::Op(_));
        let (mut is_read, mut is_sent) = (vec![false; source.value_count()], vec![false; source.value_count()]);
        let (mut inputs, mut outputs) = (Vec::new(), Vec::new());
        for value in source.values() {
            let marks = match source.instruction(value) {
                Instruction::Op(_) => &mut is_read,
                Instruction::Input(slot) => {
                    inputs.push(slot);
                    continue;
                }
                Instruction::Output(slot) => {
                    outputs.push(slot);
                    &mut is_read
                }
                _ => &mut is_sent,
            };
            source.each_operand(value).for_each(|operand| marks[operand.value.index()] = true);
        }
        let (mut new_inputs, mut new_outputs) = (free_slots(inputs), free_slots(outputs));

        let (mut builder, mut copies) = (Builder::new(source.name()), vec![Value(0); source.value_count()]);
        let order = || source.dominator_order.iter().flat_map(|&(block, _)| source.values_in(block)).copied();
        for value in order() {
            let (instruction, shape) = (source.instruction(value), source.shape(value));
            copies[value.index()] = match instruction {
                Instruction::Op(_) | Instruction::Output(_) => {
                    let copy = |operand: Operand| Operand { value: copies[operand.value.index()], ..operand };
                    let operands: Vec<Operand> = source.each_operand(value).map(copy).collect();
                    builder.append(instruction, shape, source.flags(value).without(Flags::RELAXED), &operands)
                }
                _ if !is_read[value.index()] => continue,
                Instruction::Constant(_) | Instruction::Input(_) => {
                    builder.append(instruction, shape, Flags::NONE, &[])
                }
                _ => builder.input(new_inputs(), shape).value,
            };
        }
        for value in order().filter(|&value| is_sent[value.index()] && is_arithmetic(value)) {
            builder.output(new_outputs(), Operand::whole(copies[value.index()], source.shape(value).lanes));
        }
        builder.finish().expect("in the order of dominance, operands come before their users")
    }
}

/// Gives each slot that is not taken, in turn.
fn free_slots(mut taken: Vec<u32>) -> impl FnMut() -> u32 {
    taken.sort_unstable();
    let mut free = (0..).filter(move |slot| taken.binary_search(slot).is_err());
    move || free.next().expect("a function has fewer values than there are slots")
}
