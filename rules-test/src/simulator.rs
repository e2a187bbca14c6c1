//! Running a target's instructions by their declared meanings.

use fastrand::Rng;
use rules_dsl::RuleSet;
use rules_dsl::internal::model::TargetDecl;
use rules_runtime::internal::{Access, AnyIr, Extension, Folder, word};
use rules_runtime::{Flags, MachineOperand, Register, Rules, Target};

use crate::memory::TestMemory;

/// Why an instruction gives no result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stop {
    /// It traps.
    Trap,
    /// It makes an access that memory does not allow, and which cannot trap.
    Crash,
    /// Its opcode has no meaning.
    NoMeaning,
}

/// A machine that does what a `target` block declares, to hold those meanings against the real one.
///
/// Where a meaning leaves bits open, as above a narrow result, they are random. Memory starts with arbitrary bytes.
#[derive(Debug)]
pub struct Simulator {
    set: RuleSet,
    target: usize,
    registers: Vec<u128>,
    pub(crate) memory: TestMemory,
    rng: Rng,
}

impl Simulator {
    /// For the target of that name.
    ///
    /// # Panics
    ///
    /// If there is none.
    #[track_caller]
    pub fn new<I: AnyIr>(rules: &Rules<I>, target: &str) -> Simulator {
        let set = crate::check(rules).set;
        let Some(index) = set.targets.iter().rposition(|it| it.name == target) else {
            panic!("there is no target `{target}`")
        };
        Simulator::of(set, index)
    }

    pub(crate) fn of(set: RuleSet, target: usize) -> Simulator {
        Simulator { set, target, registers: Vec::new(), memory: Default::default(), rng: Rng::with_seed(0) }
    }

    fn target(&self) -> &TargetDecl {
        &self.set.targets[self.target]
    }

    /// The index of an opcode or form among the declarations.
    fn declaration<T: Target>(&self, op: T::Op) -> usize {
        self.target().opcodes[&*self.target().info.opcodes[usize::from(T::__op_index(op))].name]
    }

    /// The class of each operand of an opcode or form, for a test that tries them all.
    pub fn operand_classes<T: Target>(&self, op: T::Op) -> Vec<T::Class> {
        let machine = self.set.opcodes[self.declaration::<T>(op)].machine.iter();
        machine.flat_map(|it| &it.operands).map(|&class| T::__class(class)).collect()
    }

    /// The class of its result, if it has one.
    pub fn result_class<T: Target>(&self, op: T::Op) -> Option<T::Class> {
        self.target().info.opcodes[usize::from(T::__op_index(op))].result.map(T::__class)
    }

    /// All the bits of a register. One that nothing has written holds 0.
    pub fn get<T: Target>(&self, register: Register<T>) -> u128 {
        self.registers.get(register.index as usize).copied().unwrap_or(0)
    }

    /// Writes all the bits of a register.
    pub fn set<T: Target>(&mut self, register: Register<T>, bits: u128) {
        self.registers.resize(self.registers.len().max(register.index as usize + 1), 0);
        self.registers[register.index as usize] =
            bits & word::mask(self.target().class(T::__class_index(register.class)).bits);
    }

    /// Puts a value of `size` bits into a register, with what its class has above that.
    pub(crate) fn hold<T: Target>(&mut self, register: Register<T>, value: u128, size: u8) {
        let extension = self.target().class(T::__class_index(register.class)).extension;
        let bits = match extension {
            Extension::Unknown => self.under_random_bits(value, size),
            _ => extension.apply(value, size),
        };
        self.set(register, bits);
    }

    /// A byte of memory.
    pub fn byte(&self, address: u64) -> u8 {
        self.memory.byte(address)
    }

    /// Runs one instruction.
    ///
    /// # Panics
    ///
    /// If it has too few operands.
    pub fn run<T: Target>(
        &mut self,
        op: T::Op,
        result: Option<Register<T>>,
        operands: &[MachineOperand<T>],
    ) -> Result<(), Stop> {
        let bits = self.apply(op, &mut operands.iter())?;
        result.into_iter().for_each(|register| self.set(register, bits));
        Ok(())
    }

    fn under_random_bits(&mut self, value: u128, size: u8) -> u128 {
        value & word::mask(size) | self.rng.u128(..) & !word::mask(size)
    }

    /// The bits of the next operand.
    pub(crate) fn operand<T: Target>(
        &mut self,
        entries: &mut std::slice::Iter<'_, MachineOperand<T>>,
    ) -> Result<u128, Stop> {
        match *entries.next().expect("an instruction has all of its operands") {
            MachineOperand::Register(register) => Ok(self.get(register)),
            MachineOperand::Immediate(class, bits) => {
                Ok(self.target().class(T::__class_index(class)).extension.apply(bits.into(), 64))
            }
            MachineOperand::Form(form) => self.apply(form, entries),
        }
    }

    fn apply<T: Target>(
        &mut self,
        op: T::Op,
        entries: &mut std::slice::Iter<'_, MachineOperand<T>>,
    ) -> Result<u128, Stop> {
        let (index, count) =
            (self.declaration::<T>(op), self.target().info.opcodes[usize::from(T::__op_index(op))].operands);
        let mut operands: Vec<u128> = (0..count).map(|_| self.operand(entries)).collect::<Result<_, _>>()?;
        let info = &self.set.opcodes[index].info;
        operands.extend((info.form.access != Access::None).then_some(self.memory.state));
        let operand = |at: usize, _| operands[at] & word::mask(info.operands[at].bits.unwrap_or(64));
        let (folder, size): (&mut Folder<u128>, _) = (&mut self.memory.folder, info.result.bits.unwrap_or(64));
        if folder.traps(info, size, 0, operand) {
            return Err(Stop::Trap);
        }
        let is_defined = folder.is_defined(info, Flags::NONE, size, 0, operand);
        let bits = self.memory.fold(info, size.into(), 0, operand)?;
        Ok(self.under_random_bits(bits, if is_defined { size } else { 0 }))
    }
}
