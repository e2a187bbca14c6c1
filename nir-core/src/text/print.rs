//! A function as text.

use std::fmt::{self, Display, Formatter};

use rules_runtime::internal::AnyOpcode;
use rules_runtime::{Ir, Operand, Value};

use crate::builder::whole;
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
        fmt::from_fn(move |f| {
            write!(f, "%{}", self.name(operand.value))?;
            if operand == whole(operand.value, self.function.shape(operand.value)) {
                Ok(())
            } else {
                write!(f, ".{}", operand.swizzle)
            }
        })
    }

    fn instruction(
        &self,
        value: Value,
        mut operands: impl Iterator<Item = impl Display>,
        f: &mut Formatter<'_>,
    ) -> fmt::Result {
        let function = self.function;
        if function.has_result(value) {
            write!(f, "%{}:{} = ", self.name(value), function.shape(value))?;
        }
        match function.instruction(value) {
            Instruction::Op(op) => list(f, format_args!("{}{}", function.flags(value), op.info().name), operands),
            Instruction::Constant(lanes) => {
                list(f, "const", lanes.iter().map(|lane| fmt::from_fn(move |f| write!(f, "{lane:#x}"))))
            }
            Instruction::Input(slot) => write!(f, "input {slot}"),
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
            Instruction::Jump(target) => write!(f, "jump b{}", target.index()),
            Instruction::Branch(taken, other) => operands
                .try_for_each(|condition| write!(f, "branch {condition}, b{}, b{}", taken.index(), other.index())),
        }
    }
}

fn list(f: &mut Formatter<'_>, head: impl Display, items: impl Iterator<Item = impl Display>) -> fmt::Result {
    write!(f, "{head}")?;
    for (index, item) in items.enumerate() {
        write!(f, "{} {item}", if index == 0 { "" } else { "," })?;
    }
    Ok(())
}
