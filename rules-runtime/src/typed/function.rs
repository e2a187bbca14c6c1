//! The driver's copy of a typed function.

use std::ops::Range;

use super::{Reader, Threaded, TypedIr};
use crate::ir::{AnyIr, Def, FirstOperands, Layout, Operand, Value};
use crate::semantics::{Dialect, Flags, Opcode, Shape, ValueType};

/// The constant of the type `nothing`. It stands where there is no value, as in the operands of what has none.
pub(super) const NOTHING: Value = Value(0);

#[derive(Clone, Debug)]
pub(super) struct Node<Op> {
    pub def: Def<Op>,
    pub ty: ValueType,
    pub flags: Flags,
    pub first: FirstOperands,
    /// Its part of [`Body::operands`]; for a constant, an empty range at its place in [`Body::constants`].
    pub operands: Range<u32>,
    /// The state of memory where it stands.
    pub memory: Value,
    /// The IR's instruction that it is, or is a result of. For a new one, that in whose place it stands.
    pub instruction: Option<u32>,
    /// The IR's value that it is.
    pub value: Option<u32>,
    /// For a new one, the original in whose place it stands.
    pub anchor: Option<Value>,
    pub has_new_operands: bool,
    pub has_new_flags: bool,
}

/// Its ranges are parts of the lists of [`Body`] that have their names.
#[derive(Clone, Debug)]
pub(super) struct Block {
    pub id: u32,
    /// In the dominator tree.
    pub depth: usize,
    pub values: Range<u32>,
    pub successors: Range<u32>,
    pub instructions: Range<u32>,
}

#[inline]
pub(super) fn part<'a, T>(all: &'a [T], range: &Range<u32>) -> &'a [T] {
    &all[range.start as usize..range.end as usize]
}

/// The part of [`Typed`] that does not depend on the IR's type.
#[derive(Debug)]
pub(super) struct Body<Op> {
    pub nodes: Vec<Node<Op>>,
    pub operands: Vec<Value>,
    pub constants: Vec<u128>,
    /// In a preorder of the dominator tree, once the function is read.
    pub blocks: Vec<Block>,
    pub values: Vec<Value>,
    /// By their ids.
    pub successors: Vec<u32>,
    /// The IR's instructions, as it described them.
    pub instructions: Vec<u32>,
}

impl<Op> Default for Body<Op> {
    fn default() -> Self {
        let (nodes, operands, constants, blocks, values, successors, instructions) = Default::default();
        Body { nodes, operands, constants, blocks, values, successors, instructions }
    }
}

impl<Op: Copy> Body<Op> {
    pub fn clear(&mut self) {
        let Body { nodes, operands, constants, blocks, values, successors, instructions } = self;
        nodes.clear();
        operands.clear();
        constants.clear();
        blocks.clear();
        values.clear();
        successors.clear();
        instructions.clear();
    }

    #[inline(always)]
    pub fn add(&mut self, def: Def<Op>, ty: ValueType, operands: &[Value]) -> Value {
        let value = Value(self.nodes.len() as u32);
        self.nodes.push(Node {
            def,
            ty,
            flags: Flags::NONE,
            first: FirstOperands::new(NOTHING, std::iter::empty()),
            operands: 0..0,
            memory: NOTHING,
            instruction: None,
            value: None,
            anchor: None,
            has_new_operands: false,
            has_new_flags: false,
        });
        if !operands.is_empty() {
            self.set_operands(value, operands);
        }
        value
    }

    #[inline]
    pub fn set_operands(&mut self, user: Value, operands: &[Value]) {
        let start = self.operands.len();
        self.operands.extend_from_slice(operands);
        self.take_operands(user, start);
    }

    /// Gives `user` the operands from `start` on.
    #[inline]
    pub fn take_operands(&mut self, user: Value, start: usize) {
        let node = &mut self.nodes[user.index()];
        node.operands = start as u32..self.operands.len() as u32;
        node.first = FirstOperands::new(NOTHING, self.operands[start..].iter().copied().map(Operand::scalar));
    }

    #[inline]
    pub fn fill_operand(&mut self, user: Value, index: usize, operand: Value) {
        let node = &mut self.nodes[user.index()];
        node.first.set(index, Operand::scalar(operand));
        self.operands[node.operands.start as usize + index] = operand;
    }

    /// Makes a node a constant.
    pub fn set_constant(&mut self, value: Value, bits: u128) {
        let (node, place) = (&mut self.nodes[value.index()], self.constants.len() as u32);
        (node.def, node.operands) = (Def::Constant, place..place);
        self.constants.push(bits);
    }

    pub fn add_constant(&mut self, ty: ValueType, bits: u128) -> Value {
        let value = self.add(Def::Constant, ty, &[]);
        self.set_constant(value, bits);
        value
    }

    /// Each block's id with its index, sorted.
    pub fn block_indices(&self) -> Vec<(u32, usize)> {
        let mut indices = Vec::from_iter(self.blocks.iter().map(|block| block.id).zip(0..));
        indices.sort_unstable();
        indices
    }

    #[inline]
    pub fn node(&self, value: Value) -> &Node<Op> {
        &self.nodes[value.index()]
    }

    #[inline]
    pub fn operands_of(&self, user: Value) -> &[Value] {
        let Range { start, end } = self.node(user).operands;
        self.operands.get(start as usize..end as usize).unwrap_or_default()
    }

    #[inline]
    pub fn bits_of(&self, constant: Value) -> u128 {
        self.constants[self.node(constant).operands.start as usize]
    }
}

/// A [`TypedIr`] while the driver works on it. Conditions and builders that are written in Rust see one.
///
/// Its [`Value`]s are its own. The IR itself stays as it was until [`Typed::write`].
#[derive(Debug)]
pub struct Typed<T: TypedIr> {
    pub(super) ir: T,
    pub(super) body: Body<T::Op>,
    /// [`Body::operands`] as they were read.
    pub(super) original_operands: Vec<Value>,
    /// The index in [`Body::blocks`] of each block's id, sorted, once a block has changed.
    block_indices: Vec<(u32, usize)>,
}

impl<T: TypedIr> Typed<T> {
    /// Reads a function, for [`Driver::run_observed`](crate::Driver::run_observed).
    ///
    /// # Panics
    ///
    /// If the IR describes an instruction outside a block, or a successor that is no block.
    pub fn read(ir: T) -> Typed<T> {
        Typed::read_with(ir, &mut Reader::default())
    }

    /// Like [`Typed::read`], and quicker if the reader is kept for many functions. See also [`Reader::reclaim`].
    pub fn read_with(ir: T, reader: &mut Reader<T::Op>) -> Typed<T> {
        reader.start();
        ir.describe(reader);
        let body = reader.finish();
        Typed { ir, original_operands: body.operands.clone(), body, block_indices: Vec::new() }
    }

    /// The IR, as it was before the run.
    pub fn original(&self) -> &T {
        &self.ir
    }

    /// The IR's number for the value that `operand` reads, unless a rule has built it.
    pub fn original_value(&self, operand: Operand) -> Option<u32> {
        self.body.node(operand.value).value
    }

    /// The opcode that made the value which `operand` reads, if it is declared. With it come its operands, and then its
    /// attributes, which are constants.
    pub fn definition(&self, operand: Operand) -> Option<(T::Op, impl Iterator<Item = Operand>)> {
        let Def::Op(op) = self.body.node(operand.value).def else { return None };
        Some((op, self.each_operand(operand.value)))
    }
}

impl<T: TypedIr> AnyIr for Typed<T> {
    type Op = T::Op;
    type Word = u128;
    const HAS_FLAGS: bool = true;
    const HAS_VECTORS: bool = true;

    #[inline]
    fn value_count(&self) -> usize {
        self.body.nodes.len()
    }

    fn layout(&self, layout: &mut Layout) {
        for Block { id, depth, values, .. } in &self.body.blocks {
            layout.block(*id, *depth, part(&self.body.values, values).iter().copied());
        }
    }

    #[inline]
    fn def(&self, value: Value) -> Def<T::Op> {
        self.body.node(value).def
    }

    #[inline]
    fn shape(&self, value: Value) -> Shape {
        Shape::scalar(self.body.node(value).ty.bits())
    }

    #[inline]
    fn operand_count(&self, value: Value) -> usize {
        self.body.node(value).operands.len()
    }

    #[inline]
    fn operand(&self, value: Value, index: usize) -> Operand {
        Operand::scalar(self.body.operands_of(value)[index])
    }

    #[inline]
    fn each_operand(&self, value: Value) -> impl Iterator<Item = Operand> {
        self.body.operands_of(value).iter().copied().map(Operand::scalar)
    }

    #[inline]
    fn first_operands(&self, value: Value) -> FirstOperands {
        self.body.node(value).first
    }

    #[inline]
    fn flags(&self, value: Value) -> Flags {
        self.body.node(value).flags
    }

    fn set_flags(&mut self, value: Value, flags: Flags) {
        let node = &mut self.body.nodes[value.index()];
        node.has_new_flags |= std::mem::replace(&mut node.flags, flags) != flags;
    }

    fn set_operand(&mut self, value: Value, index: usize, operand: Operand) {
        self.body.nodes[value.index()].has_new_operands |= self.body.node(operand.value).ty.class().is_value();
        self.body.fill_operand(value, index, operand.value);
    }

    fn rename_operands(&mut self, value: Value, mut successor: impl FnMut(Value) -> Value) {
        for index in 0..self.operand_count(value) {
            let old = self.operand(value, index).value;
            if successor(old) != old {
                self.set_operand(value, index, Operand::scalar(successor(old)));
            }
        }
    }

    fn set_block(&mut self, block: u32, values: &[Value]) {
        if self.block_indices.is_empty() {
            self.block_indices = self.body.block_indices();
        }
        let found = self.block_indices.partition_point(|&(id, _)| id < block);
        self.body.set_values(self.block_indices[found].1, values);
    }

    #[inline(always)]
    fn dialect(&self) -> Dialect {
        T::Op::__DIALECT
    }

    #[inline]
    fn word(&self, value: Value, _lane: u8) -> u128 {
        self.body.bits_of(value)
    }

    #[inline]
    fn value_type(&self, value: Value) -> ValueType {
        self.body.node(value).ty
    }

    fn make_op(&mut self, op: T::Op, ty: ValueType, flags: Flags, operands: &[Operand]) -> Value {
        let (value, start) = (self.body.add(Def::Op(op), ty, &[]), self.body.operands.len());
        self.body.operands.extend(operands.iter().map(|operand| operand.value));
        self.body.take_operands(value, start);
        let node = &mut self.body.nodes[value.index()];
        (node.flags, node.anchor) = (flags, Some(NOTHING));
        value
    }

    fn make_constant(&mut self, ty: ValueType, lanes: &[u128]) -> Value {
        let value = self.body.add_constant(ty, lanes[0]);
        self.body.nodes[value.index()].anchor = Some(NOTHING);
        value
    }

    fn control_flow(&self, layout: &mut Layout) {
        for Block { id, values, successors, .. } in &self.body.blocks {
            let (values, successors) = (part(&self.body.values, values), part(&self.body.successors, successors));
            layout.block_with_successors(*id, values.iter().copied(), successors.iter().copied());
        }
    }

    #[inline]
    fn origin(&self, value: Value) -> (Option<u32>, Option<u32>) {
        (self.body.node(value).instruction, self.body.node(value).value)
    }

    fn is_parameter(&self, value: Value) -> bool {
        self.operand_count(value) == 0 && self.body.node(value).instruction.is_none()
    }

    fn memory_at(&self, value: Value) -> Option<Value> {
        Some(self.body.node(value).memory)
    }

    fn place_at(&mut self, new: Value, anchor: Value) {
        let &Node { memory, instruction, anchor: original, .. } = self.body.node(anchor);
        let node = &mut self.body.nodes[new.index()];
        (node.memory, node.instruction, node.anchor) = (memory, instruction, original.or(Some(anchor)));
    }
}
