//! A function: its instructions in dense arenas, and its blocks.

use std::ops::Deref;

use rules_runtime::FirstOperands;
use rules_runtime::internal::AnyOpcode;
use rules_runtime::{Def, Flags, Ir, Layout, Operand, Shape, Value};

use crate::Op;
use crate::arena::append;
use crate::operands::{Arena, Held};

/// A basic block. The entry is block 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Block(pub(crate) u32);

impl Block {
    /// The block's number.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// An instruction, less its operands, shape and flags, which [`Ir`] gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Instruction<'a> {
    /// Arithmetic.
    Op(Op),
    /// A constant, with the bits of each lane.
    Constant(&'a [u64]),
    /// The value that comes in at a slot.
    Input(u32),
    /// Sends its operand out at a slot.
    Output(u32),
    /// The operand that belongs to the block from which control came.
    Phi(&'a [Block]),
    /// A named operation that only gives a value. It is dropped if that is unused, and never moved or merged.
    Opaque(&'a str),
    /// A named operation that always stays. It may give a value.
    Effect(&'a str),
    /// Ends a block. A block that has neither this nor a branch returns.
    Jump(Block),
    /// Ends a block: goes to the first block if its 1-bit operand is set, else to the second.
    Branch(Block, Block),
}

/// Tells apart the instructions that are one to the driver.
#[derive(Clone, Copy, Debug)]
enum Tag {
    Plain,
    Input,
    Output,
    Jump,
}

#[derive(Clone, Copy, Debug)]
struct Stored {
    def: Def<Op>,
    tag: Tag,
    flags: Flags,
    /// Has no lanes if the instruction gives no value.
    shape: Shape,
    operands: Held,
    /// A slot, or where the instruction's lanes, blocks or name are.
    data: u32,
}

pub(crate) const NO_VALUE: Shape = Shape { bits: 0, lanes: 0 };

/// A function in SSA form. One comes from a [`crate::Builder`] or from [`crate::parse`], which verify it.
///
/// `Display` gives the text form, with values numbered in order. With `{:#}` each keeps its [`Value`] as its name.
#[derive(Clone, Debug)]
pub struct Function {
    pub(crate) name: String,
    instructions: Vec<Stored>,
    operands: Arena,
    lanes: Vec<u64>,
    targets: Vec<Block>,
    names: Vec<Box<str>>,
    pub(crate) blocks: Vec<Vec<Value>>,
    /// The blocks in a preorder of the dominator tree, with their depths there. Rewriting never changes it.
    pub(crate) dominator_order: Vec<(Block, u32)>,
}

impl Op {
    /// Whether it is `mov`, a `vecN`, `fneg` or `fabs`, which a GPU does as part of reading an operand.
    pub fn is_free(self) -> bool {
        matches!(self, Op::fneg | Op::fabs) || self.is_copy()
    }
}

impl Function {
    pub(crate) fn empty(name: &str) -> Function {
        let (instructions, operands, lanes, targets, names, dominator_order) = Default::default();
        Function {
            name: name.to_owned(),
            instructions,
            operands,
            lanes,
            targets,
            names,
            blocks: vec![Vec::new()],
            dominator_order,
        }
    }

    /// The name, without its `@`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The blocks, the entry first.
    pub fn blocks(&self) -> impl ExactSizeIterator<Item = Block> + use<> {
        (0..self.blocks.len() as u32).map(Block)
    }

    /// A block's instructions, in order.
    pub fn values_in(&self, block: Block) -> &[Value] {
        &self.blocks[block.index()]
    }

    /// Every instruction, block by block.
    pub fn values(&self) -> impl Iterator<Item = Value> {
        self.blocks.iter().flatten().copied()
    }

    /// What an instruction is.
    pub fn instruction(&self, value: Value) -> Instruction<'_> {
        let Stored { def, tag, shape, data, .. } = self.instructions[value.index()];
        let at = data as usize;
        match (def, tag) {
            (_, Tag::Input) => Instruction::Input(data),
            (_, Tag::Output) => Instruction::Output(data),
            (_, Tag::Jump) => Instruction::Jump(self.targets[at]),
            (Def::Op(op), _) => Instruction::Op(op),
            (Def::Constant, _) => Instruction::Constant(&self.lanes[at..][..shape.lanes.into()]),
            (Def::Phi, _) => Instruction::Phi(&self.targets[at..][..self.operand_count(value)]),
            (Def::Opaque, _) => Instruction::Opaque(&self.names[at]),
            (Def::Branch, _) => Instruction::Branch(self.targets[at], self.targets[at + 1]),
            _ => Instruction::Effect(&self.names[at]),
        }
    }

    /// An instruction's operands.
    #[inline]
    pub fn operands(&self, value: Value) -> impl Deref<Target = [Operand]> {
        self.operands.all(&self.instructions[value.index()].operands)
    }

    /// Whether an instruction gives a value.
    pub fn has_result(&self, value: Value) -> bool {
        self.shape(value) != NO_VALUE
    }

    /// The blocks to which control can go from `block`.
    pub fn successors(&self, block: Block) -> impl Iterator<Item = Block> + use<> {
        let targets = match self.values_in(block).last().map(|&last| self.instruction(last)) {
            Some(Instruction::Jump(target)) => [Some(target), None],
            Some(Instruction::Branch(taken, other)) => [Some(taken), Some(other).filter(|&other| other != taken)],
            _ => [None, None],
        };
        targets.into_iter().flatten()
    }

    /// The opcode of each arithmetic instruction.
    pub fn ops(&self) -> impl Iterator<Item = Op> {
        self.values().filter_map(|value| if let Def::Op(op) = self.def(value) { Some(op) } else { None })
    }

    /// The number of arithmetic instructions that are not [free](Op::is_free).
    pub fn cost(&self) -> usize {
        self.ops().filter(|op| !op.is_free()).count()
    }

    /// Makes an instruction that is in no block.
    #[inline]
    pub(crate) fn add(
        &mut self,
        instruction: Instruction<'_>,
        shape: Shape,
        flags: Flags,
        operands: &[Operand],
    ) -> Value {
        let value = Value(self.instructions.len() as u32);
        let stored = self.store(value, instruction, shape, flags, operands);
        Value(append(&mut self.instructions, &[stored]))
    }

    /// Gives an instruction a new body, for operands that were not known when it was made.
    pub(crate) fn redefine(&mut self, value: Value, instruction: Instruction<'_>, operands: &[Operand]) {
        self.instructions[value.index()] =
            self.store(value, instruction, self.shape(value), self.flags(value), operands);
    }

    #[inline(always)]
    fn store(
        &mut self,
        value: Value,
        instruction: Instruction<'_>,
        shape: Shape,
        flags: Flags,
        operands: &[Operand],
    ) -> Stored {
        let (def, tag, data) = match instruction {
            Instruction::Op(op) => (Def::Op(op), Tag::Plain, 0),
            Instruction::Constant(lanes) => (Def::Constant, Tag::Plain, append(&mut self.lanes, lanes)),
            Instruction::Input(slot) => (Def::Opaque, Tag::Input, slot),
            Instruction::Output(slot) => (Def::Effect, Tag::Output, slot),
            Instruction::Phi(blocks) => (Def::Phi, Tag::Plain, append(&mut self.targets, blocks)),
            Instruction::Opaque(name) => (Def::Opaque, Tag::Plain, append(&mut self.names, &[name.into()])),
            Instruction::Effect(name) => (Def::Effect, Tag::Plain, append(&mut self.names, &[name.into()])),
            Instruction::Jump(target) => (Def::Effect, Tag::Jump, append(&mut self.targets, &[target])),
            Instruction::Branch(taken, other) => (Def::Branch, Tag::Plain, append(&mut self.targets, &[taken, other])),
        };
        Stored { def, tag, flags, shape, operands: self.operands.hold(value, operands), data }
    }
}

impl Ir for Function {
    type Op = Op;

    const HAS_FLAGS: bool = true;

    #[inline]
    fn value_count(&self) -> usize {
        self.instructions.len()
    }

    #[inline]
    fn layout(&self, layout: &mut Layout) {
        for &(block, depth) in &self.dominator_order {
            layout.block(block.0, depth as usize, self.values_in(block).iter().copied());
        }
    }

    #[inline]
    fn def(&self, value: Value) -> Def<Op> {
        self.instructions[value.index()].def
    }

    #[inline]
    fn shape(&self, value: Value) -> Shape {
        self.instructions[value.index()].shape
    }

    #[inline]
    fn operand_count(&self, value: Value) -> usize {
        self.operands.count(&self.instructions[value.index()].operands)
    }

    #[inline]
    fn operand(&self, value: Value, index: usize) -> Operand {
        self.operands.get(&self.instructions[value.index()].operands, index)
    }

    #[inline]
    fn each_operand(&self, value: Value) -> impl Iterator<Item = Operand> {
        self.operands.each(&self.instructions[value.index()].operands)
    }

    #[inline]
    fn first_operands(&self, value: Value) -> FirstOperands {
        self.instructions[value.index()].operands.first_three
    }

    #[inline]
    fn constant(&self, value: Value, lane: u8) -> u64 {
        self.lanes[self.instructions[value.index()].data as usize + lane as usize]
    }

    #[inline]
    fn flags(&self, value: Value) -> Flags {
        self.instructions[value.index()].flags
    }

    #[inline]
    fn set_flags(&mut self, value: Value, flags: Flags) {
        self.instructions[value.index()].flags = flags;
    }

    #[inline]
    fn set_operand(&mut self, value: Value, index: usize, operand: Operand) {
        self.operands.set(&mut self.instructions[value.index()].operands, index, operand);
    }

    #[inline(always)]
    fn rename_operands(&mut self, value: Value, successor: impl FnMut(Value) -> Value) {
        self.operands.rename(&mut self.instructions[value.index()].operands, successor);
    }

    #[inline]
    fn add_op(&mut self, op: Op, shape: Shape, flags: Flags, operands: &[Operand]) -> Value {
        self.add(Instruction::Op(op), shape, flags, operands)
    }

    #[inline]
    fn add_constant(&mut self, bits: u8, lanes: &[u64]) -> Value {
        self.add(Instruction::Constant(lanes), Shape::vector(bits, lanes.len() as u8), Flags::NONE, &[])
    }

    #[inline]
    fn set_block(&mut self, block: u32, values: &[Value]) {
        let block = &mut self.blocks[block as usize];
        block.clear();
        block.reserve_exact(values.len());
        block.extend_from_slice(values);
    }

    fn __text(&self) -> Option<String> {
        Some(self.to_string())
    }
}
