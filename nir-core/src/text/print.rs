//! A function as text.

use std::fmt::{self, Display, Formatter};

use rules_runtime::{Ir, Opcode, Operand, Value};

use crate::builder::whole;
use crate::function::{Function, Instruction};

struct Printer<'a> {
    function: &'a Function,
    names: Vec<u32>,
}

impl Display for Function {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut names: Vec<u32> = (0..self.value_count() as u32).collect();
        if !f.alternate() {
            self.values()
                .filter(|&value| self.has_result(value))
                .zip(0..)
                .for_each(|(value, name)| names[value.index()] = name);
        }
        let printer = Printer { function: self, names };
        let has_labels = self.blocks().len() > 1;
        writeln!(f, "func @{} {{", self.name())?;
        for block in self.blocks() {
            if has_labels {
                writeln!(f, "b{}:", block.index())?;
            }
            self.values_in(block).iter().try_for_each(|&value| printer.instruction(value, f))?;
            if has_labels && self.successors(block).next().is_none() {
                writeln!(f, "  return")?;
            }
        }
        writeln!(f, "}}")
    }
}

impl Printer<'_> {
    fn operand(&self, operand: Operand) -> impl Display {
        fmt::from_fn(move |f| {
            write!(f, "%{}", self.names[operand.value.index()])?;
            if operand == whole(operand.value, self.function.shape(operand.value)) {
                Ok(())
            } else {
                write!(f, ".{}", operand.swizzle)
            }
        })
    }

    fn instruction(&self, value: Value, f: &mut Formatter<'_>) -> fmt::Result {
        let function = self.function;
        let mut operands = function.each_operand(value).map(|operand| self.operand(operand));
        f.write_str("  ")?;
        if function.has_result(value) {
            write!(f, "%{}:{} = ", self.names[value.index()], function.shape(value))?;
        }
        match function.instruction(value) {
            Instruction::Op(op) => list(f, format_args!("{}{}", function.flags(value), op.info().name), operands),
            Instruction::Constant(lanes) => {
                list(f, "const", lanes.iter().map(|lane| fmt::from_fn(move |f| write!(f, "{lane:#x}"))))
            }
            Instruction::Input(slot) => writeln!(f, "input {slot}"),
            Instruction::Output(slot) => list(f, format_args!("output {slot},"), operands),
            Instruction::Phi(blocks) => {
                let pairs = blocks.iter().zip(operands);
                list(
                    f,
                    "phi",
                    pairs.map(|(block, operand)| fmt::from_fn(move |f| write!(f, "b{}: {operand}", block.index()))),
                )
            }
            Instruction::Opaque(name) => list(f, format_args!("opaque {name}"), operands),
            Instruction::Effect(name) => list(f, format_args!("effect {name}"), operands),
            Instruction::Jump(target) => writeln!(f, "jump b{}", target.index()),
            Instruction::Branch(taken, other) => operands
                .try_for_each(|condition| writeln!(f, "branch {condition}, b{}, b{}", taken.index(), other.index())),
        }
    }
}

fn list(f: &mut Formatter<'_>, head: impl Display, items: impl Iterator<Item = impl Display>) -> fmt::Result {
    write!(f, "{head}")?;
    for (index, item) in items.enumerate() {
        write!(f, "{} {item}", if index == 0 { "" } else { "," })?;
    }
    writeln!(f)
}
