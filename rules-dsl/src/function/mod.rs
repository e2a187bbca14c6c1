//! A function over the opcodes that a rule set declares, for the lints and the command line.
//!
//! It has the form that the driver sees of a user's IR. So in a typed one, attributes are constant operands, each result
//! is an instruction of its own, and the state of memory is a value.

mod classes;
mod draft;
mod opcode;
mod verify;

use std::fmt::{self, Display, Formatter};

use rules_runtime::internal::{AnyIr, DeclaredNames, Dialect, Keyword, Printable, Printer, TypeClass};
use rules_runtime::{Def, FirstOperands, Flags, Layout, Operand, Shape, Value, ValueType};

use crate::model::RuleSet;
pub use draft::{Definition, Draft};
pub use opcode::Op;
pub use verify::Malformed;

/// The type of an instruction that gives no value.
pub const NO_VALUE: ValueType = TypeClass::Nothing.sized(1);

#[derive(Clone)]
struct Node<'a> {
    def: Def<Op<'a>>,
    ty: ValueType,
    flags: Flags,
    operands: Vec<Operand>,
    /// Those of a constant.
    lanes: Box<[u128]>,
    /// Unless it is a constant or an opcode's.
    keyword: Option<Box<Keyword<'static>>>,
    /// The state of memory where it stands.
    memory: Option<Value>,
}

/// A function in SSA form. One comes from a [`Draft`], which verifies it.
///
/// `Display` gives the text form, with values numbered in order. With `{:#}` each keeps its [`Value`] as its name.
#[derive(Clone)]
pub struct Function<'a> {
    set: &'a RuleSet,
    name: String,
    nodes: Vec<Node<'a>>,
    blocks: Vec<Vec<Value>>,
    /// The blocks in a preorder of the dominator tree, with their depths there.
    dominator_order: Vec<(usize, usize)>,
    /// In a typed function, the constant that stands for the operands of an opcode that has none.
    nothing: Option<Value>,
}

impl<'a> Function<'a> {
    fn node(&self, value: Value) -> &Node<'a> {
        &self.nodes[value.index()]
    }

    fn add(&mut self, def: Def<Op<'a>>, ty: ValueType, operands: Vec<Operand>) -> Value {
        let (flags, lanes, keyword, memory) = Default::default();
        self.nodes.push(Node { def, ty, flags, operands, lanes, keyword, memory });
        Value(self.nodes.len() as u32 - 1)
    }

    fn successors(&self, block: usize) -> &[usize] {
        let mut values = self.blocks[block].iter().rev().map(|&value| self.node(value));
        // The results of a branch follow it.
        let last = values.find(|node| node.def != Def::Opaque);
        match last.and_then(|last| last.keyword.as_deref()) {
            Some(Keyword::Jump(targets) | Keyword::Branch(targets)) => targets,
            _ => &[],
        }
    }
}

impl<'a> AnyIr for Function<'a> {
    type Op = Op<'a>;
    type Word = u128;
    const HAS_FLAGS: bool = true;
    const HAS_VECTORS: bool = true;

    fn value_count(&self) -> usize {
        self.nodes.len()
    }

    fn layout(&self, layout: &mut Layout) {
        for &(block, depth) in &self.dominator_order {
            layout.block(block as u32, depth, self.blocks[block].iter().copied());
        }
    }

    fn def(&self, value: Value) -> Def<Op<'a>> {
        self.node(value).def
    }

    fn shape(&self, value: Value) -> Shape {
        let ty = self.node(value).ty;
        Shape::vector(ty.bits(), if self.dialect().is_typed() { 1 } else { ty.lanes() as u8 })
    }

    fn value_type(&self, value: Value) -> ValueType {
        self.node(value).ty
    }

    fn operand_count(&self, value: Value) -> usize {
        self.node(value).operands.len()
    }

    fn operand(&self, value: Value, index: usize) -> Operand {
        self.node(value).operands[index]
    }

    fn each_operand(&self, value: Value) -> impl Iterator<Item = Operand> {
        self.node(value).operands.iter().copied()
    }

    fn first_operands(&self, value: Value) -> FirstOperands {
        FirstOperands::new(self.nothing.unwrap_or(value), self.each_operand(value))
    }

    fn dialect(&self) -> Dialect {
        self.set.dialect
    }

    fn move_opcode(&self) -> Option<Op<'a>> {
        Some(Op::moving(self.set))
    }

    fn word(&self, value: Value, lane: u8) -> u128 {
        self.node(value).lanes[usize::from(lane)]
    }

    fn flags(&self, value: Value) -> Flags {
        self.node(value).flags
    }

    fn set_flags(&mut self, value: Value, flags: Flags) {
        self.nodes[value.index()].flags = flags;
    }

    fn set_operand(&mut self, value: Value, index: usize, operand: Operand) {
        self.nodes[value.index()].operands[index] = operand;
    }

    fn rename_operands(&mut self, value: Value, mut successor: impl FnMut(Value) -> Value) {
        self.nodes[value.index()].operands.iter_mut().for_each(|operand| operand.value = successor(operand.value));
    }

    fn make_op(&mut self, op: Op<'a>, ty: ValueType, flags: Flags, operands: &[Operand]) -> Value {
        let value = self.add(Def::Op(op), ty, operands.to_vec());
        self.set_flags(value, flags);
        value
    }

    fn make_constant(&mut self, ty: ValueType, lanes: &[u128]) -> Value {
        let ty = if self.dialect().is_typed() { ty } else { ty.vector(lanes.len() as u16) };
        let value = self.add(Def::Constant, ty, Vec::new());
        self.nodes[value.index()].lanes = lanes.into();
        value
    }

    fn set_block(&mut self, block: u32, values: &[Value]) {
        values.clone_into(&mut self.blocks[block as usize]);
    }

    fn origin(&self, value: Value) -> (Option<u32>, Option<u32>) {
        let (node, has_result) = (self.node(value), self.has_result(value));
        // Attributes and states of memory have no keyword, and neither have the results of an unknown instruction.
        let is_written =
            node.keyword.is_some() || matches!(node.def, Def::Op(_)) || node.def == Def::Constant && has_result;
        (is_written.then_some(value.0), has_result.then_some(value.0))
    }

    fn memory_at(&self, value: Value) -> Option<Value> {
        self.node(value).memory
    }

    fn place_at(&mut self, new: Value, anchor: Value) {
        self.nodes[new.index()].memory = self.node(anchor).memory;
    }
}

impl Printable for Function<'_> {
    type Ir = Self;

    fn ir(&self) -> &Self {
        self
    }

    fn name(&self) -> &str {
        &self.name
    }

    fn declared_names(&self) -> &DeclaredNames {
        &self.set.names
    }

    fn block_values(&self) -> impl ExactSizeIterator<Item = &[Value]> {
        self.blocks.iter().map(Vec::as_slice)
    }

    fn keyword(&self, value: Value) -> Keyword<'_> {
        // Only what the printer hides has none.
        self.node(value).keyword.as_deref().cloned().unwrap_or(Keyword::Effect("memory".into()))
    }

    fn has_result(&self, value: Value) -> bool {
        TypeClass::of(self.node(value).ty).is_value()
    }
}

impl Display for Function<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Printer::write(self, f)
    }
}
