//! An `Emit` that writes a line for each instruction.

use rules_runtime::{Emit, MachineInstruction, NoRegister, Other, Register, Selection, Target};

pub struct Listing<'a, T: Target, M> {
    selection: &'a Selection<T, M>,
    /// The class in which each instruction that no rule covers wants its first operand.
    pub wanted: Option<T::Class>,
    pub lines: Vec<String>,
    /// The registers, in the order in which they are first named.
    seen: Vec<u32>,
}

impl<'a, T: Target, M> Listing<'a, T, M> {
    pub fn new(selection: &'a Selection<T, M>) -> Self {
        Listing { selection, wanted: None, lines: Vec::new(), seen: Vec::new() }
    }

    fn note(&mut self, registers: impl IntoIterator<Item = Register<T>>) {
        for register in registers {
            if !self.seen.contains(&register.index) {
                self.seen.push(register.index);
            }
        }
    }

    fn name(&self, register: Register<T>) -> String {
        let number =
            self.seen.iter().position(|&index| index == register.index).expect("it is defined before it is read");
        format!("{}{number}", self.selection.class_name(register.class))
    }
}

impl<T: Target, M> Emit<T> for Listing<'_, T, M> {
    type Error = NoRegister;

    fn block(&mut self, id: u32) {
        self.lines.extend((id > 0).then(|| format!("block {id}")));
    }

    fn instruction(&mut self, MachineInstruction { op, result, operands, .. }: &MachineInstruction<'_, T>) {
        self.note(*result);
        let line = self.selection.assembly(*op, *result, operands, |register| self.name(register)).to_string();
        self.lines.push(line);
    }

    fn other(&mut self, Other { instruction, results, operands, .. }: &Other<'_, T>) -> Result<(), NoRegister> {
        self.note(results.iter().map(|&(_, register)| register));
        let is_phi = !results.is_empty() && self.lines.last().is_some_and(|line| line.starts_with("block"));
        let registers = operands
            .iter()
            .filter_map(|it| if let rules_runtime::MachineOperand::Register(it) = *it { Some(it) } else { None });
        self.note(registers.filter(|_| is_phi));
        let results = results.iter().map(|&(_, register)| self.name(register) + " = ");
        let operands =
            self.selection.split(operands).map(|it| self.selection.operand_text(it, |it| self.name(it)).to_string());
        let line = format!("{}[{}]", String::from_iter(results), Vec::from_iter(operands).join(", "));
        self.lines.extend(instruction.map(|_| line));
        Ok(())
    }

    fn wants(&self, _: u32, operand: usize) -> Option<T::Class> {
        self.wanted.filter(|_| operand == 0)
    }
}
