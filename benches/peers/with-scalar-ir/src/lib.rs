//! The rules on an IR as a user would first write it, with only the methods that `ScalarIr` demands.

use nir_core::{Def, Function, Op};
use rules_runtime::{Layout, Node, Pass, ScalarIr, Value};

mod subset {
    include!(concat!(env!("OUT_DIR"), "/rules.rs"));
}

/// The pass.
pub fn pass() -> Pass<Program> {
    subset::Options::default().passes().expect("the default options do not conflict").remove(0)
}

#[derive(Clone, Copy)]
struct Instruction {
    node: Node<Op>,
    bits: u8,
    count: u8,
    operands: [Value; 4],
}

/// One block of scalar instructions.
#[derive(Clone, Default)]
pub struct Program {
    instructions: Vec<Instruction>,
    order: Vec<Value>,
}

impl Program {
    /// A copy of a function that has one block, only scalars, and no flags that matter.
    pub fn of(function: &Function) -> Program {
        let mut program = Program { instructions: Vec::new(), order: function.values().collect() };
        for value in (0..nir_core::Ir::value_count(function) as u32).map(Value) {
            let node = match nir_core::Ir::def(function, value) {
                Def::Op(op) => Node::Op(op),
                Def::Constant => Node::Constant(nir_core::Ir::constant(function, value, 0)),
                Def::Opaque => Node::Opaque,
                _ => Node::Effect,
            };
            let operands = Vec::from_iter(function.operands(value).iter().map(|operand| operand.value));
            program.add(node, nir_core::Ir::shape(function, value).bits, &operands);
        }
        program
    }

    /// The opcode of each arithmetic instruction.
    pub fn ops(&self) -> impl Iterator<Item = Op> {
        self.order.iter().filter_map(|&value| if let Node::Op(op) = self.node(value) { Some(op) } else { None })
    }

    #[inline]
    fn add(&mut self, node: Node<Op>, bits: u8, given: &[Value]) -> Value {
        let operands = std::array::from_fn(|index| given.get(index).copied().unwrap_or(Value(0)));
        self.instructions.push(Instruction { node, bits, count: given.len() as u8, operands });
        Value(self.instructions.len() as u32 - 1)
    }
}

impl ScalarIr for Program {
    type Op = Op;

    #[inline]
    fn value_count(&self) -> usize {
        self.instructions.len()
    }

    fn layout(&self, layout: &mut Layout) {
        layout.block(0, 0, self.order.iter().copied());
    }

    #[inline]
    fn node(&self, value: Value) -> Node<Op> {
        self.instructions[value.index()].node
    }

    #[inline]
    fn bits(&self, value: Value) -> u8 {
        self.instructions[value.index()].bits
    }

    #[inline]
    fn operand(&self, value: Value, index: usize) -> Option<Value> {
        let Instruction { count, operands, .. } = &self.instructions[value.index()];
        operands.get(index).copied().filter(|_| index < usize::from(*count))
    }

    #[inline]
    fn set_operand(&mut self, value: Value, index: usize, operand: Value) {
        self.instructions[value.index()].operands[index] = operand;
    }

    #[inline]
    fn add_op(&mut self, op: Op, bits: u8, operands: &[Value]) -> Value {
        self.add(Node::Op(op), bits, operands)
    }

    #[inline]
    fn add_constant(&mut self, bits: u8, value: u64) -> Value {
        self.add(Node::Constant(value), bits, &[])
    }

    fn set_block(&mut self, _: u32, values: &[Value]) {
        self.order.clear();
        self.order.extend_from_slice(values);
    }
}
