//! Making a function, instruction by instruction.

use rules_runtime::internal::AnyOpcode;
use rules_runtime::{Flags, Ir, MAX_LANES, Operand, Shape, Value};

use crate::function::{Block, Function, Instruction, NO_VALUE};
use crate::{Op, VerifyError};

/// Appends instructions to a function. Nothing is checked until [`Builder::finish`].
///
/// ```
/// use nir_core::{Builder, Op, Shape};
///
/// let mut builder = Builder::new("square");
/// let x = builder.input(0, Shape::vector(32, 3));
/// let square = builder.op(Op::fmul, &[x, x]);
/// builder.output(0, square);
/// assert_eq!(builder.finish()?.cost(), 1);
/// # Ok::<(), nir_core::VerifyError>(())
/// ```
#[derive(Debug)]
pub struct Builder {
    pub(crate) function: Function,
    current: Block,
}

impl Builder {
    /// Starts a function, in its entry block.
    pub fn new(name: &str) -> Builder {
        Builder { function: Function::empty(name), current: Block(0) }
    }

    /// Adds an empty block.
    pub fn add_block(&mut self) -> Block {
        self.function.blocks.push(Vec::new());
        Block(self.function.blocks.len() as u32 - 1)
    }

    /// Makes `block` the one that instructions are appended to.
    pub fn switch_to(&mut self, block: Block) {
        self.current = block;
    }

    /// The block that instructions are appended to.
    pub fn current_block(&self) -> Block {
        self.current
    }

    /// The shape of a value that was built.
    pub fn shape(&self, value: Value) -> Shape {
        self.function.shape(value)
    }

    /// What has been built so far. It is not verified, so no pass may run on it.
    pub fn unfinished(&self) -> &Function {
        &self.function
    }

    pub(crate) fn append(
        &mut self,
        instruction: Instruction<'_>,
        shape: Shape,
        flags: Flags,
        operands: &[Operand],
    ) -> Value {
        let value = self.function.add(instruction, shape, flags, operands);
        self.function.blocks[self.current.index()].push(value);
        value
    }

    fn append_plain(&mut self, instruction: Instruction<'_>, shape: Shape, operands: &[Operand]) -> Operand {
        let operands: Vec<Operand> = operands.iter().map(|&operand| self.unswizzled(operand)).collect();
        whole(self.append(instruction, shape, Flags::NONE, &operands), shape)
    }

    /// A value that holds just the lanes that `operand` reads: its own, or a new `mov`.
    pub fn unswizzled(&mut self, operand: Operand) -> Operand {
        if operand == whole(operand.value, self.shape(operand.value)) { operand } else { self.op(Op::mov, &[operand]) }
    }

    /// The value that comes in at `slot`.
    pub fn input(&mut self, slot: u32, shape: Shape) -> Operand {
        self.append_plain(Instruction::Input(slot), shape, &[])
    }

    /// A constant with these lanes.
    pub fn constant(&mut self, bits: u8, lanes: &[u64]) -> Operand {
        self.append_plain(Instruction::Constant(lanes), Shape::vector(bits, lanes.len().min(255) as u8), &[])
    }

    /// Arithmetic without flags. Its shape follows from the opcode and the operands.
    pub fn op(&mut self, op: Op, operands: &[Operand]) -> Operand {
        self.op_with(Flags::NONE, op, operands)
    }

    /// Arithmetic with flags.
    pub fn op_with(&mut self, flags: Flags, op: Op, operands: &[Operand]) -> Operand {
        let typed = || op.info().operands.iter().zip(operands);
        let bits =
            op.info().shared(32, |index| operands.get(index).map_or(32, |operand| self.shape(operand.value).bits));
        let lanes = typed().find(|(ty, _)| ty.lanes.is_none()).map_or(1, |(_, operand)| operand.swizzle.count());
        let shape = op.info().result.shape(Shape { bits, lanes });
        whole(self.append(Instruction::Op(op), shape, flags, operands), shape)
    }

    /// A named operation that only gives a value.
    pub fn opaque(&mut self, name: &str, shape: Shape, operands: &[Operand]) -> Operand {
        self.append_plain(Instruction::Opaque(name), shape, operands)
    }

    /// A named operation that always stays, and gives a value if it has a shape.
    pub fn effect(&mut self, name: &str, shape: Option<Shape>, operands: &[Operand]) -> Option<Operand> {
        let result = self.append_plain(Instruction::Effect(name), shape.unwrap_or(NO_VALUE), operands);
        shape.map(|_| result)
    }

    /// Sends a value out at `slot`.
    pub fn output(&mut self, slot: u32, operand: Operand) {
        self.append_plain(Instruction::Output(slot), NO_VALUE, &[operand]);
    }

    /// A phi, which gets its operands from [`Builder::set_incoming`].
    pub fn phi(&mut self, shape: Shape) -> Operand {
        self.append_plain(Instruction::Phi(&[]), shape, &[])
    }

    /// Gives a phi its value for each predecessor of its block.
    pub fn set_incoming(&mut self, phi: Value, incoming: &[(Block, Value)]) {
        let operand = |&(block, value): &(Block, Value)| (block, whole(value, self.shape(value)));
        let (blocks, operands): (Vec<Block>, Vec<Operand>) = incoming.iter().map(operand).unzip();
        self.function.redefine(phi, Instruction::Phi(&blocks), &operands);
    }

    /// Ends the block with a jump.
    pub fn jump(&mut self, target: Block) {
        self.append_plain(Instruction::Jump(target), NO_VALUE, &[]);
    }

    /// Ends the block: on to `taken` if the 1-bit `condition` is set, else to `other`.
    pub fn branch(&mut self, condition: Operand, taken: Block, other: Block) {
        self.append_plain(Instruction::Branch(taken, other), NO_VALUE, &[condition]);
    }

    /// The function, if it is well formed.
    pub fn finish(mut self) -> Result<Function, VerifyError> {
        let dominators = crate::verify::verify(&self.function)?;
        self.function.dominator_order =
            dominators.preorder().iter().map(|&(at, depth)| (Block(at as u32), depth as u32)).collect();
        Ok(self.function)
    }
}

/// A read of all lanes. The verifier refuses a shape that has too few or too many.
pub(crate) fn whole(value: Value, shape: Shape) -> Operand {
    Operand::whole(value, shape.lanes.clamp(1, MAX_LANES as u8))
}
