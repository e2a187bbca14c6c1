//! The trait through which generated code and the driver reach an IR.

use crate::flags::Flags;
use crate::opcode::Opcode;
use crate::operand::{Operand, Value};
use crate::types::Shape;

/// What an instruction is, as far as rewriting cares.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Def<Op> {
    /// Arithmetic without effects. Only its operands may have swizzles.
    Op(Op),
    /// A constant.
    Constant,
    /// A choice among its operands by control flow. They may be defined later.
    Phi,
    /// An unknown value. It is dropped if nothing uses it, and never merged or moved.
    Opaque,
    /// A conditional branch. It always stays.
    Branch,
    /// Anything else that must stay, such as a store or a return.
    Effect,
}

/// A function in SSA form. The defaults suit an IR that has no flags.
pub trait Ir {
    /// The opcodes of [`Def::Op`].
    type Op: Opcode;

    /// One more than the highest [`Value`].
    fn value_count(&self) -> usize;

    /// Tells `layout` of every block and its instructions.
    fn layout(&self, layout: &mut Layout);

    /// What the instruction is.
    fn def(&self, value: Value) -> Def<Self::Op>;

    /// The shape of the instruction's result.
    fn shape(&self, value: Value) -> Shape;

    /// How many operands the instruction has.
    fn operand_count(&self, value: Value) -> usize;

    /// One of the instruction's operands.
    fn operand(&self, value: Value, index: usize) -> Operand;

    /// All of the instruction's operands. An IR that holds them side by side can do this faster.
    #[inline]
    fn each_operand(&self, value: Value) -> impl Iterator<Item = Operand> {
        (0..self.operand_count(value)).map(move |index| self.operand(value, index))
    }

    /// The bits of one lane of a constant, with zeros above its size.
    fn constant(&self, value: Value, lane: u8) -> u64;

    /// The instruction's flags.
    fn flags(&self, _value: Value) -> Flags {
        Flags::NONE
    }

    /// Changes the flags of an arithmetic instruction.
    fn set_flags(&mut self, _value: Value, _flags: Flags) {}

    /// Changes one operand.
    fn set_operand(&mut self, value: Value, index: usize, operand: Operand);

    /// Makes an arithmetic instruction that is in no block yet. Its id is the former [`Ir::value_count`].
    fn add_op(&mut self, op: Self::Op, shape: Shape, flags: Flags, operands: &[Operand]) -> Value;

    /// Makes a constant that is in no block yet. Its id is the former [`Ir::value_count`].
    fn add_constant(&mut self, bits: u8, lanes: &[u64]) -> Value;

    /// Gives a block its new instructions. Those that are left out are dead; the others keep their order.
    fn set_block(&mut self, block: u32, values: &[Value]);
}

/// A function's instructions in an order where each follows all that dominate it.
#[derive(Debug, Default)]
pub struct Layout {
    pub(crate) order: Vec<Value>,
    pub(crate) blocks: Vec<Block>,
    /// The path in the dominator tree to the last block, as indices into `blocks`.
    open: Vec<usize>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Block {
    pub id: u32,
    /// The position after the block's last instruction.
    pub end: u32,
    /// The position after the last instruction that the block dominates.
    dominated_end: u32,
}

impl Layout {
    /// Adds a block at `depth` in the dominator tree. Call it in a preorder of that tree, the entry at depth 0.
    #[inline]
    pub fn block(&mut self, id: u32, depth: usize, values: impl IntoIterator<Item = Value>) {
        while self.open.len() > depth
            && let Some(closed) = self.open.pop()
        {
            self.blocks[closed].dominated_end = self.order.len() as u32;
        }
        self.order.extend(values);
        self.open.push(self.blocks.len());
        self.blocks.push(Block { id, end: self.order.len() as u32, dominated_end: u32::MAX });
    }

    pub(crate) fn clear(&mut self) {
        self.order.clear();
        self.blocks.clear();
        self.open.clear();
    }

    /// Whether every path to position `later` passes position `earlier`.
    pub(crate) fn dominates(&self, earlier: u32, later: u32) -> bool {
        earlier <= later && later < self.blocks[self.blocks.partition_point(|b| b.end <= earlier)].dominated_end
    }
}
