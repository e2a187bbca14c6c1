//! A function over virtual registers, as `regalloc2` reads it.

use std::ops::Range;

use cranelift_codegen::ir::{self, FuncRef, TrapCode};
use regalloc2::{Block, Inst, InstRange, Operand, OperandConstraint, OperandKind, PRegSet, RegClass, VReg};
use rules_runtime::{MachineOperand, Register};

use super::convention::CALLER_SAVED;
use crate::rules::rv64::{Op, Target};

/// Where one of the selector's registers is.
#[derive(Clone, Copy, Debug)]
pub enum Place {
    Virtual(VReg),
    /// A register that is not allocated, by its name.
    Fixed(&'static str),
}

#[derive(Clone, Copy, Debug)]
pub enum Kind {
    /// One of the target's, with its result.
    Machine(Op, Option<Register<Target>>),
    /// Copies a register that is not allocated into one that is.
    Copy(&'static str),
    /// Defines the parameters that are in registers.
    Entry,
    /// Reads an argument or a result on the stack, by its index.
    Receive(Frame, usize),
    /// Writes one.
    Pass(Frame, usize),
    /// Without a function, the first operand is the address.
    Call(Option<FuncRef>),
    Address(FuncRef),
    Jump,
    /// Its entries are a comparison, and its block's first successor is where that holds.
    Branch,
    /// Its block's first successor is the default.
    Table,
    Return,
    Trap(TrapCode),
}

/// Whose frame has an argument or a result.
#[derive(Clone, Copy, Debug)]
pub enum Frame {
    Own,
    Caller,
}

#[derive(Clone, Debug)]
pub struct Instruction {
    pub kind: Kind,
    /// Its part of [`Code::operands`].
    pub operands: Range<u32>,
    /// Its part of [`Code::entries`].
    pub entries: Range<u32>,
}

#[derive(Clone, Debug)]
pub struct BasicBlock {
    /// The IR's block that it is, or for an edge, that it leaves.
    pub origin: ir::Block,
    pub instructions: Range<u32>,
    /// Its parts of [`Code::passed`]. Only a jump has arguments.
    pub parameters: Range<u32>,
    pub arguments: Range<u32>,
    /// Its parts of [`Code::successors`] and [`Code::predecessors`].
    pub successors: Range<u32>,
    pub predecessors: Range<u32>,
}

#[derive(Debug, Default)]
pub struct Code {
    pub blocks: Vec<BasicBlock>,
    pub instructions: Vec<Instruction>,
    pub operands: Vec<Operand>,
    /// The operands as the selector gave them.
    pub entries: Vec<MachineOperand<Target>>,
    pub passed: Vec<VReg>,
    pub successors: Vec<Block>,
    pub predecessors: Vec<Block>,
    /// By the number of a selector's register.
    pub places: Vec<Place>,
    pub registers: usize,
    /// The size of the frame below its spills.
    pub slot_bytes: u32,
}

pub fn part<'a, T>(all: &'a [T], range: &Range<u32>) -> &'a [T] {
    &all[range.start as usize..range.end as usize]
}

impl regalloc2::Function for Code {
    fn num_insts(&self) -> usize {
        self.instructions.len()
    }

    fn num_blocks(&self) -> usize {
        self.blocks.len()
    }

    fn entry_block(&self) -> Block {
        Block::new(0)
    }

    fn block_insns(&self, block: Block) -> InstRange {
        let Range { start, end } = self.blocks[block.index()].instructions;
        InstRange::new(Inst(start), Inst(end))
    }

    fn block_succs(&self, block: Block) -> &[Block] {
        part(&self.successors, &self.blocks[block.index()].successors)
    }

    fn block_preds(&self, block: Block) -> &[Block] {
        part(&self.predecessors, &self.blocks[block.index()].predecessors)
    }

    fn block_params(&self, block: Block) -> &[VReg] {
        part(&self.passed, &self.blocks[block.index()].parameters)
    }

    fn is_ret(&self, inst: Inst) -> bool {
        matches!(self.instructions[inst.index()].kind, Kind::Return | Kind::Trap(_))
    }

    fn is_branch(&self, inst: Inst) -> bool {
        matches!(self.instructions[inst.index()].kind, Kind::Jump | Kind::Branch | Kind::Table)
    }

    fn branch_blockparams(&self, block: Block, _: Inst, _: usize) -> &[VReg] {
        part(&self.passed, &self.blocks[block.index()].arguments)
    }

    fn inst_operands(&self, inst: Inst) -> &[Operand] {
        part(&self.operands, &self.instructions[inst.index()].operands)
    }

    fn inst_clobbers(&self, inst: Inst) -> PRegSet {
        let Kind::Call(_) = self.instructions[inst.index()].kind else { return PRegSet::empty() };
        let mut clobbers = CALLER_SAVED;
        for operand in self.inst_operands(inst) {
            if let (OperandKind::Def, OperandConstraint::FixedReg(result)) = (operand.kind(), operand.constraint()) {
                clobbers.remove(result);
            }
        }
        clobbers
    }

    fn num_vregs(&self) -> usize {
        self.registers
    }

    fn spillslot_size(&self, _: RegClass) -> usize {
        1
    }
}
