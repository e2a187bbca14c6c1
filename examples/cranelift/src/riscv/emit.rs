//! Taking what is selected, and adding control flow and calls.
//!
//! Each edge of a conditional branch gets a block of its own, since `regalloc2` wants no critical edge. The printer leaves
//! out those that stay empty.

use cranelift_codegen::entity::SecondaryMap;
use cranelift_codegen::ir::{self, AbiParam, ArgumentExtension, Function, InstructionData as Data, Opcode};
use regalloc2::{Block, Operand, RegClass, VReg};
use rules_runtime::{Emit, MachineInstruction, MachineOperand, Other, Register};

use super::Unsupported;
use super::code::{BasicBlock, Code, Frame, Instruction, Kind, Place, part};
use super::convention::{IN_REGISTERS, argument};
use crate::Adapter;
use crate::rules::rv64::{Class, Op, Target};

type Entries<'a> = &'a [MachineOperand<Target>];

/// What is known of one of the IR's blocks.
#[derive(Clone, Copy, Default, PartialEq)]
enum Progress {
    #[default]
    Unseen,
    /// A jump leads to it.
    Awaited,
    Started(Block),
}

pub struct Emitter<'a> {
    adapter: &'a Adapter<&'a mut Function>,
    function: &'a Function,
    code: &'a mut Code,
    progress: SecondaryMap<ir::Block, Progress>,
    awaited: usize,
    /// Each jump's place among the successors, with its target.
    jumps: Vec<(usize, ir::Block)>,
    /// Whether the blocks that are never reached have begun. They come last.
    is_unreached: bool,
    /// The first operand and entry of the next instruction.
    starts: (u32, u32),
}

impl<'a> Emitter<'a> {
    pub fn new(adapter: &'a Adapter<&'a mut Function>, code: &'a mut Code, slot_bytes: u32) -> Self {
        code.blocks.clear();
        code.instructions.clear();
        code.operands.clear();
        code.entries.clear();
        code.passed.clear();
        code.successors.clear();
        code.places.clear();
        (code.registers, code.slot_bytes) = (0, slot_bytes);
        let function = adapter.function();
        let (progress, jumps) = (SecondaryMap::with_capacity(function.dfg.num_blocks()), Vec::new());
        Emitter { adapter, function, code, progress, awaited: 0, jumps, is_unreached: false, starts: (0, 0) }
    }

    /// Gives each jump its target, and each block its predecessors.
    pub fn finish(self) {
        let Code { blocks, successors, predecessors, .. } = self.code;
        for (at, target) in self.jumps {
            let Progress::Started(target) = self.progress[target] else { unreachable!("every block is selected") };
            successors[at] = target;
        }
        successors.iter().for_each(|target| blocks[target.index()].predecessors.end += 1);
        blocks.iter_mut().fold(0, |start, it| start + std::mem::replace(&mut it.predecessors, start..start).end);
        predecessors.resize(successors.len(), Block::invalid());
        for from in 0..blocks.len() {
            for target in part(successors, &blocks[from].successors) {
                let own = &mut blocks[target.index()].predecessors;
                predecessors[own.end as usize] = Block::new(from);
                own.end += 1;
            }
        }
    }

    fn start_block(&mut self, origin: ir::Block) {
        let empty = |at: usize| at as u32..at as u32;
        self.code.blocks.push(BasicBlock {
            origin,
            instructions: empty(self.code.instructions.len()),
            parameters: empty(self.code.passed.len()),
            arguments: 0..0,
            successors: empty(self.code.successors.len()),
            predecessors: 0..0,
        });
    }

    fn current(&mut self) -> &mut BasicBlock {
        self.code.blocks.last_mut().expect("a block is started first")
    }

    /// Adds an instruction, which has the operands and entries since the last.
    fn push(&mut self, kind: Kind) {
        let ends = (self.code.operands.len() as u32, self.code.entries.len() as u32);
        let starts = std::mem::replace(&mut self.starts, ends);
        self.code.instructions.push(Instruction { kind, operands: starts.0..ends.0, entries: starts.1..ends.1 });
        self.current().instructions.end += 1;
    }

    fn new_register(&mut self) -> VReg {
        self.code.registers += 1;
        VReg::new(self.code.registers - 1, RegClass::Int)
    }

    fn set_place(&mut self, register: Register<Target>, place: Place) {
        if self.code.places.len() <= register.index as usize {
            self.code.places.resize(register.index as usize + 1, place);
        }
        self.code.places[register.index as usize] = place;
    }

    fn define(&mut self, register: Register<Target>) -> VReg {
        let new = self.new_register();
        self.set_place(register, Place::Virtual(new));
        new
    }

    /// Gives the next instruction these entries.
    fn read(&mut self, entries: Entries<'_>) {
        for entry in entries {
            self.code.entries.push(*entry);
            if let MachineOperand::Register(register) = entry
                && let Place::Virtual(own) = self.code.places[register.index as usize]
            {
                self.code.operands.push(Operand::reg_use(own));
            }
        }
    }

    /// A virtual register with the value of an entry. It may take an instruction.
    fn allocated(&mut self, entry: &MachineOperand<Target>) -> VReg {
        let MachineOperand::Register(register) = entry else { unreachable!("only a `brif` wants another class") };
        match self.code.places[register.index as usize] {
            Place::Virtual(own) => own,
            Place::Fixed(name) => {
                let copy = self.new_register();
                self.code.operands.push(Operand::reg_def(copy));
                self.push(Kind::Copy(name));
                copy
            }
        }
    }

    /// Stores the values that go on the stack, and gives the next instruction the others.
    fn pass(&mut self, values: Entries<'_>, frame: Frame, callee: Option<&MachineOperand<Target>>) {
        for (index, value) in values.iter().enumerate().skip(IN_REGISTERS) {
            let value = self.allocated(value);
            self.code.operands.push(Operand::reg_use(value));
            self.push(Kind::Pass(frame, index));
        }
        let callee = callee.map(|callee| Operand::reg_use(self.allocated(callee)));
        let fixed: [_; IN_REGISTERS] =
            std::array::from_fn(|at| Some(Operand::reg_fixed_use(self.allocated(values.get(at)?), argument(at))));
        self.code.operands.extend(callee.into_iter().chain(fixed.into_iter().flatten()));
    }

    /// Adds an instruction that defines the first of these values, and loads the others.
    fn receive(&mut self, kind: Kind, values: &[VReg], frame: Frame) {
        let first = values.iter().take(IN_REGISTERS).enumerate();
        self.code.operands.extend(first.map(|(index, &value)| Operand::reg_fixed_def(value, argument(index))));
        self.push(kind);
        for (index, &value) in values.iter().enumerate().skip(IN_REGISTERS) {
            self.code.operands.push(Operand::reg_def(value));
            self.push(Kind::Receive(frame, index));
        }
    }

    fn parameter(&mut self, register: Register<Target>) {
        let is_entry = self.code.blocks.len() == 1;
        if is_entry && self.code.places.is_empty() {
            self.set_place(register, Place::Fixed("sp"));
        } else {
            let own = self.define(register);
            self.code.passed.push(own);
            self.current().parameters.end += 1;
        }
        if is_entry && self.code.passed.len() == self.function.signature.params.len() {
            let parameters = self.code.passed.split_off(0);
            self.current().parameters = 0..0;
            self.receive(Kind::Entry, &parameters, Frame::Caller);
        }
    }

    fn jump(&mut self, target: ir::Block, arguments: Entries<'_>) {
        let start = self.code.passed.len() as u32;
        for argument in arguments {
            let own = self.allocated(argument);
            self.code.passed.push(own);
        }
        self.current().arguments = start..self.code.passed.len() as u32;
        self.push(Kind::Jump);
        self.jumps.push((self.code.successors.len(), target));
        self.code.successors.push(Block::invalid());
        self.current().successors.end += 1;
        if self.progress[target] == Progress::Unseen {
            (self.progress[target], self.awaited) = (Progress::Awaited, self.awaited + 1);
        }
    }

    /// `operands` are what decides, and then the arguments of each edge.
    fn branch(&mut self, kind: Kind, data: &Data, mut operands: Entries<'_>) {
        let dfg = &self.function.dfg;
        let edges = data.branch_destination(&dfg.jump_tables, &dfg.exception_tables);
        let arguments: usize = edges.iter().map(|edge| edge.len(&dfg.value_lists)).sum();
        self.read(operands.split_off(..operands.len() - arguments).expect("it has that many"));
        self.push(kind);
        let (first, origin) = (self.code.blocks.len(), self.current().origin);
        self.code.successors.extend((first..first + edges.len()).map(Block::new));
        self.current().successors.end += edges.len() as u32;
        for edge in edges {
            self.start_block(origin);
            let arguments = operands.split_off(..edge.len(&dfg.value_lists)).expect("it has that many");
            self.jump(edge.block(&dfg.value_lists), arguments);
        }
    }

    fn call(&mut self, callee: Option<ir::FuncRef>, &Other { mut operands, results, .. }: &Other<'_, Target>) {
        let address = if callee.is_none() { operands.split_off_first() } else { None };
        self.pass(operands, Frame::Own, address);
        let results = Vec::from_iter(results.iter().map(|&(_, register)| self.define(register)));
        self.receive(Kind::Call(callee), &results, Frame::Own);
    }
}

impl Emit<Target> for Emitter<'_> {
    type Error = Unsupported;

    fn block(&mut self, id: u32) {
        let block = ir::Block::from_u32(id);
        self.is_unreached |= self.awaited == 0 && !self.code.blocks.is_empty();
        if !self.is_unreached {
            let started = Progress::Started(Block::new(self.code.blocks.len()));
            self.awaited -= usize::from(std::mem::replace(&mut self.progress[block], started) == Progress::Awaited);
            self.start_block(block);
        }
    }

    fn instruction(&mut self, &MachineInstruction { op, result, operands, .. }: &MachineInstruction<'_, Target>) {
        match (op, result) {
            _ if self.is_unreached => {}
            (Op::zero, Some(result)) => self.set_place(result, Place::Fixed("zero")),
            _ => {
                self.read(operands);
                if let Some(own) = result.map(|result| self.define(result)) {
                    // It writes its result before it has read all of its operands.
                    let is_early = op == Op::pick;
                    self.code.operands.push(if is_early {
                        Operand::reg_def_at_start(own)
                    } else {
                        Operand::reg_def(own)
                    });
                }
                self.push(Kind::Machine(op, result));
            }
        }
    }

    fn other(&mut self, other: &Other<'_, Target>) -> Result<(), Unsupported> {
        if self.is_unreached {
            return Ok(());
        }
        let Some(inst) = other.instruction.and_then(|number| self.adapter.inst(number)) else {
            other.results.iter().for_each(|&(_, register)| self.parameter(register));
            return Ok(());
        };
        let dfg = &self.function.dfg;
        let data = &dfg.insts[inst];
        match (data.opcode(), *data) {
            (_, Data::Jump { destination, .. }) => self.jump(destination.block(&dfg.value_lists), other.operands),
            (Opcode::Brif, _) => self.branch(Kind::Branch, data, other.operands),
            (Opcode::BrTable, _) => self.branch(Kind::Table, data, other.operands),
            (Opcode::Return, _) => {
                self.pass(other.operands, Frame::Caller, None);
                self.push(Kind::Return);
            }
            (_, Data::Trap { code, .. }) => self.push(Kind::Trap(code)),
            (Opcode::Call, Data::Call { func_ref, .. }) => self.call(Some(func_ref), other),
            (Opcode::CallIndirect, _) => self.call(None, other),
            (_, Data::FuncAddr { func_ref, .. }) => {
                let address = self.define(other.results[0].1);
                self.code.operands.push(Operand::reg_def(address));
                self.push(Kind::Address(func_ref));
            }
            (_, Data::Load { .. } | Data::Store { .. } | Data::StackAddr { .. }) => {
                return Err(Unsupported::Feature("big-endian accesses and 32-bit addresses"));
            }
            (opcode, _) => return Err(Unsupported::Opcode(opcode)),
        }
        // `regalloc2` has no more numbers.
        match self.code.registers < VReg::MAX / 2 {
            true => Ok(()),
            false => Err(Unsupported::Feature("functions of a million values")),
        }
    }

    fn wants(&self, instruction: u32, operand: usize) -> Option<Class> {
        let (inst, dfg) = (self.adapter.inst(instruction)?, &self.function.dfg);
        let extended = |parameter: &AbiParam| match parameter.extension {
            ArgumentExtension::None => None,
            ArgumentExtension::Uext => Some(Class::zx),
            ArgumentExtension::Sext => Some(Class::sx),
        };
        let parameter = |index: usize| dfg.signatures[dfg.call_signature(inst)?].params.get(index);
        match (dfg.insts[inst].opcode(), operand) {
            (Opcode::Brif, 0) => Some(Class::comparison),
            // An index with its sign is out of range either way.
            (Opcode::BrTable, 0) => Some(Class::sx),
            (Opcode::Return, _) => extended(self.function.signature.returns.get(operand)?),
            (Opcode::Call, _) => extended(parameter(operand)?),
            (Opcode::CallIndirect, 1..) => extended(parameter(operand - 1)?),
            _ => None,
        }
    }
}
