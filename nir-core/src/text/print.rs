//! A function as text.

use std::fmt::{self, Display, Formatter};

use rules_runtime::internal::{AnyOpcode, Mnemonic, operand_text};
use rules_runtime::{Ir, Operand, Value};

use crate::function::{Function, Instruction};

struct Printer<'a> {
    function: &'a Function,
    /// The number that each value is printed with, unless that is its id.
    names: Option<Vec<u32>>,
}

impl Display for Function {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let names = (!f.alternate()).then(|| {
            let mut names: Vec<u32> = (0..self.value_count() as u32).collect();
            let results = self.values().filter(|&value| self.has_result(value));
            results.zip(0..).for_each(|(value, name)| names[value.index()] = name);
            names
        });
        let printer = Printer { function: self, names };
        let has_labels = self.blocks().len() > 1;
        writeln!(f, "func @{} {{", self.name())?;
        for block in self.blocks() {
            if has_labels {
                writeln!(f, "b{}:", block.index())?;
            }
            for &value in self.values_in(block) {
                f.write_str("  ")?;
                printer.instruction(value, self.each_operand(value).map(|operand| printer.operand(operand)), f)?;
                f.write_str("\n")?;
            }
            if has_labels && self.successors(block).next().is_none() {
                writeln!(f, "  return")?;
            }
        }
        writeln!(f, "}}")
    }
}

impl Function {
    /// An operand as `{:#}` prints it, such as `%3.x`.
    pub fn display_operand(&self, operand: Operand) -> impl Display {
        fmt::from_fn(move |f| Printer { function: self, names: None }.operand(operand).fmt(f))
    }

    /// An instruction as `{:#}` prints it, but with `operands` in place of its own.
    pub fn display_instruction(&self, value: Value, operands: &[impl Display]) -> impl Display {
        fmt::from_fn(move |f| Printer { function: self, names: None }.instruction(value, operands.iter(), f))
    }
}

impl Printer<'_> {
    fn name(&self, value: Value) -> u32 {
        self.names.as_ref().map_or(value.0, |names| names[value.index()])
    }

    fn operand(&self, operand: Operand) -> impl Display {
        let shape = self.function.shape(operand.value);
        operand_text(Operand { value: Value(self.name(operand.value)), ..operand }, Some(shape))
    }

    fn instruction(&self, value: Value, operands: impl Iterator<Item: Display>, f: &mut Formatter<'_>) -> fmt::Result {
        let function = self.function;
        let mnemonic = match function.instruction(value) {
            Instruction::Op(op) => Mnemonic::Op(function.flags(value), &op.info().name),
            Instruction::Constant(lanes) => Mnemonic::Constant(lanes),
            Instruction::Input(slot) => Mnemonic::Input(slot),
            Instruction::Output(slot) => Mnemonic::Output(slot),
            Instruction::Phi(blocks) => Mnemonic::Phi(blocks.iter().map(|block| block.index()).collect()),
            Instruction::Opaque(name) => Mnemonic::Opaque(name),
            Instruction::Effect(name) => Mnemonic::Effect(name),
            Instruction::Jump(target) => Mnemonic::Jump(target.index()),
            Instruction::Branch(taken, other) => Mnemonic::Branch(taken.index(), other.index()),
        };
        mnemonic.write(f, function.has_result(value).then(|| (self.name(value), function.shape(value))), operands)
    }
}
