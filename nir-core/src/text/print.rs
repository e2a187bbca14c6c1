//! A function as text.

use std::fmt::{self, Display, Formatter};

use rules_runtime::internal::{DeclaredNames, Keyword, Printable, Printer};
use rules_runtime::{Operand, Value};

use crate::function::{Function, Instruction};

impl Display for Function {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Printer::write(self, f)
    }
}

impl Function {
    /// An operand as `{:#}` prints it, such as `%3.x`.
    pub fn display_operand(&self, operand: Operand) -> impl Display {
        fmt::from_fn(move |f| Printer::new(self).operand(operand).fmt(f))
    }

    /// An instruction as `{:#}` prints it, but with `operands` in place of its own.
    pub fn display_instruction(&self, value: Value, operands: &[impl Display]) -> impl Display {
        fmt::from_fn(move |f| Printer::new(self).line(&[value], operands.iter(), f))
    }
}

impl Printable for Function {
    type Ir = Function;

    fn ir(&self) -> &Function {
        self
    }

    fn name(&self) -> &str {
        &self.name
    }

    fn declared_names(&self) -> &DeclaredNames {
        static NONE: DeclaredNames = DeclaredNames { types: Vec::new(), enums: Vec::new(), flags: Vec::new() };
        &NONE
    }

    fn block_values(&self) -> impl ExactSizeIterator<Item = &[Value]> {
        self.blocks.iter().map(Vec::as_slice)
    }

    fn keyword(&self, value: Value) -> Keyword<'_> {
        match self.instruction(value) {
            Instruction::Input(slot) => Keyword::Input(slot),
            Instruction::Output(slot) => Keyword::Output(slot),
            Instruction::Phi(blocks) => Keyword::Phi(blocks.iter().map(|block| block.index()).collect()),
            Instruction::Opaque(name) => Keyword::Opaque(name.into()),
            Instruction::Effect(name) => Keyword::Effect(name.into()),
            Instruction::Jump(target) => Keyword::Jump(vec![target.index()]),
            Instruction::Branch(taken, other) => Keyword::Branch(vec![taken.index(), other.index()]),
            Instruction::Op(_) | Instruction::Constant(_) => unreachable!("the printer asks only about the others"),
        }
    }

    fn has_result(&self, value: Value) -> bool {
        Function::has_result(self, value)
    }
}
