//! A selected function as text, for any target and IR.

use std::fmt::Write;

use itertools::Itertools;
use rules_runtime::internal::{AnyOpcode, Finder, Keyword, Printer};
use rules_runtime::{
    Def, Emit, MachineInstruction, MachineOperand, NoRegister, Other, Register, Selection, Selector, Target, Value,
};
use rustc_hash::FxHashMap;

use crate::listing::Listed;

/// Selects instructions for a function, and prints one a line. A register is `%`, its class and a number.
///
/// Inputs, outputs, phis, branches and unknown operations are as in the text form, with the lanes of a vector in
/// brackets. An opcode that no rule covers is `pseudo`, its name and its operands.
pub fn assembly<F: Listed, T: Target, M: Finder<F>>(
    function: &F,
    selection: &Selection<T, M>,
    selector: &mut Selector<T>,
) -> Result<String, NoRegister> {
    let printer = Printer::new(function);
    let lines = function.block_values().flat_map(|block| printer.lines(block));
    let instructions = lines.filter_map(|line| Some((function.origin(line[0]).0?, line[0]))).collect();
    let text = format!("func @{} {{\n", function.name());
    let mut listing = Listing { function, selection, instructions, numbers: FxHashMap::default(), open: None, text };
    selector.run(function, selection, &mut listing)?;
    listing.end_block();
    Ok(listing.text + "}\n")
}

struct Listing<'a, F, T, M> {
    function: &'a F,
    selection: &'a Selection<T, M>,
    /// The first value of each of the IR's instructions.
    instructions: FxHashMap<u32, Value>,
    /// Registers are numbered in the order in which they are first named.
    numbers: FxHashMap<u32, usize>,
    /// The block in hand, if it has a label and no jump or branch has ended it.
    open: Option<u32>,
    text: String,
}

impl<F: Listed, T: Target, M> Listing<'_, F, T, M> {
    fn number(&mut self, results: impl IntoIterator<Item = Register<T>>, operands: &[MachineOperand<T>]) {
        let read =
            operands.iter().filter_map(|it| if let MachineOperand::Register(it) = *it { Some(it) } else { None });
        for register in results.into_iter().chain(read) {
            let next = self.numbers.len();
            self.numbers.entry(register.index).or_insert(next);
        }
    }

    fn name(&self, register: Register<T>) -> String {
        format!("%{}{}", self.selection.class_name(register.class), self.numbers[&register.index])
    }

    /// The text of each operand that the IR's instruction has.
    fn operands(&self, value: Value, entries: &[MachineOperand<T>]) -> Vec<String> {
        let texts = self.selection.split(entries).map(|it| self.selection.operand_text(it, |it| self.name(it)));
        let mut lanes = texts.map(|text| text.to_string());
        let printer = Printer::new(self.function);
        let counts = printer.shown_operands(value).map(|operand| usize::from(operand.swizzle.count()));
        let operands = counts.map(|count| (count, lanes.by_ref().take(count).join(", ")));
        let given = operands.filter(|(_, text)| !text.is_empty());
        given.map(|(count, text)| if count == 1 { text } else { format!("({text})") }).collect()
    }

    fn end_block(&mut self) {
        match self.open.take().map(|block| self.function.implied_targets(block as usize)) {
            None => {}
            Some([]) => self.text += "  return\n",
            Some(targets) => _ = writeln!(self.text, "  {}", Keyword::Jump(targets.to_vec()).with(&[""; 0])),
        }
    }
}

impl<F: Listed, T: Target, M> Emit<T> for Listing<'_, F, T, M> {
    type Error = NoRegister;

    fn block(&mut self, id: u32) {
        self.end_block();
        if self.function.block_values().len() > 1 {
            self.open = Some(id);
            _ = writeln!(self.text, "b{id}:");
        }
    }

    fn instruction(&mut self, &MachineInstruction { op, result, operands, .. }: &MachineInstruction<'_, T>) {
        self.number(result, operands);
        let line = format!("  {}\n", self.selection.assembly(op, result, operands, |it| self.name(it)));
        self.text += &line;
    }

    fn other(&mut self, &Other { instruction, results, operands, .. }: &Other<'_, T>) -> Result<(), NoRegister> {
        self.number(results.iter().map(|&(_, register)| register), operands);
        let defined = results.iter().map(|&(_, register)| self.name(register)).join(", ");
        let value = instruction.and_then(|id| self.instructions.get(&id).copied());
        let body = match value.map(|value| (value, self.function.def(value), self.operands(value, operands))) {
            None => "parameter".to_owned(),
            Some((value, Def::Constant, _)) => format!("pseudo const {:#x}", self.function.word(value, 0).into()),
            Some((_, Def::Op(op), operands)) => format!("pseudo {} {}", op.info().declared_name(), operands.join(", ")),
            Some((value, _, operands)) => {
                self.open.take_if(|_| Printer::new(self.function).ends_block(value));
                self.function.keyword(value).with(&operands).to_string()
            }
        };
        _ = writeln!(self.text, "  {defined}{}{}", if results.is_empty() { "" } else { " = " }, body.trim_end());
        Ok(())
    }
}
