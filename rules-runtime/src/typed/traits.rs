//! The trait of an IR with types, and what passes through it.

use super::Reader;
use crate::semantics::{Flags, Opcode, ValueType};

/// A function in SSA form whose values have types. Its rule file says `ir typed`.
///
/// Blocks, instructions and values go by the IR's own numbers. Those of values should be dense.
///
/// [`Driver::run_typed`](crate::Driver::run_typed) calls [`TypedIr::describe`] once, and rewrites its own copy. Then it
/// clears each block that has changed and fills it again, dominators first. Last it sets the operands that have changed.
#[diagnostic::on_unimplemented(note = "the rule file has `ir typed`, or a declaration that needs types")]
pub trait TypedIr {
    /// The opcodes: the `Op` that the macro defines.
    type Op: Opcode;

    /// Tells `reader` of every block, the entry first, each followed by its parameters and its instructions in order.
    fn describe(&self, reader: &mut Reader<Self::Op>);

    /// Takes all instructions out of a block. Those that are not then kept are dead. Parameters stay.
    fn clear_block(&mut self, block: u32);

    /// Puts an instruction back, at the end of its block.
    fn keep(&mut self, block: u32, instruction: u32);

    /// Makes an instruction at the end of a block, and pushes each of its results.
    fn append(&mut self, block: u32, instruction: &NewInstruction<'_, Self::Op>, results: &mut Vec<u32>);

    /// Makes a constant at the end of a block, and gives its value. In a vector, each lane has these bits.
    fn append_constant(&mut self, block: u32, ty: ValueType, bits: u128) -> u32;

    /// Gives an instruction new operands, as many as it was described with.
    fn set_operands(&mut self, instruction: u32, operands: &[u32]);

    /// Takes flags from an instruction that now stands for a duplicate which lacked them, or adds the duplicate's demands.
    ///
    /// # Panics
    ///
    /// By default, always. An IR that describes no instruction with flags is never asked.
    fn set_flags(&mut self, instruction: u32, _flags: Flags) {
        panic!("instruction {instruction} has flags, so its IR must implement `TypedIr::set_flags`");
    }
}

/// An instruction whose opcode the rule file declares.
#[derive(Clone, Copy, Debug)]
pub struct Instruction<'a, Op> {
    /// The opcode.
    pub op: Op,
    /// Its flags.
    pub flags: Flags,
    /// Its attributes, as they are declared. That of an `enum` is the index of its member.
    pub attributes: &'a [u64],
    /// The values that it reads.
    pub operands: &'a [u32],
    /// The values that it defines, with their types.
    pub results: &'a [(u32, ValueType)],
}

/// An instruction that a rule has built.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct NewInstruction<'a, Op> {
    /// The opcode.
    pub op: Op,
    /// Its flags.
    pub flags: Flags,
    /// Its attributes, each with zeros above its size.
    pub attributes: &'a [u64],
    /// The values that it reads.
    pub operands: &'a [u32],
    /// The types of its results.
    pub results: &'a [ValueType],
    /// The instruction in whose place it stands, for a source location.
    pub replaces: Option<u32>,
}

/// What an instruction may do, whose opcode the rule file does not declare. It is never merged or moved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Unknown {
    /// It gives values, and may read memory. It is dropped if nothing uses them.
    Opaque,
    /// It may trap or leave the block, but writes nothing. It always stays.
    Branch,
    /// It may do anything, as a call does. It always stays.
    Effect,
}
