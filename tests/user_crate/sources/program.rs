//! The least IR, for any opcodes.

use rules_runtime::{Layout, Node, Opcode, ScalarIr, Value};

pub struct Program<Op> {
    instructions: Vec<(Node<Op>, u8, Vec<Value>)>,
    order: Vec<Value>,
}

impl<Op: Opcode> Program<Op> {
    /// Inputs of these sizes, and an effect for each.
    pub fn blank(sizes: &[u8]) -> Self {
        let mut program = Program { instructions: Vec::new(), order: Vec::new() };
        let inputs: Vec<Value> = sizes.iter().map(|&bits| program.push(Node::Opaque, bits, &[])).collect();
        for input in inputs {
            program.push(Node::Effect, 0, &[input]);
        }
        program
    }

    pub fn push(&mut self, node: Node<Op>, bits: u8, operands: &[Value]) -> Value {
        let value = self.add(node, bits, operands);
        self.order.push(value);
        value
    }

    #[allow(dead_code)]
    pub fn nodes(&self) -> Vec<Node<Op>> {
        self.order.iter().map(|&value| self.node(value)).collect()
    }

    fn add(&mut self, node: Node<Op>, bits: u8, operands: &[Value]) -> Value {
        self.instructions.push((node, bits, operands.to_vec()));
        Value(self.instructions.len() as u32 - 1)
    }
}

impl<Op: Opcode> ScalarIr for Program<Op> {
    type Op = Op;

    fn value_count(&self) -> usize {
        self.instructions.len()
    }

    fn layout(&self, layout: &mut Layout) {
        layout.block(0, 0, self.order.iter().copied());
    }

    fn node(&self, value: Value) -> Node<Op> {
        self.instructions[value.index()].0
    }

    fn bits(&self, value: Value) -> u8 {
        self.instructions[value.index()].1
    }

    fn operand(&self, value: Value, index: usize) -> Option<Value> {
        self.instructions[value.index()].2.get(index).copied()
    }

    fn set_operand(&mut self, value: Value, index: usize, operand: Value) {
        self.instructions[value.index()].2[index] = operand;
    }

    fn add_op(&mut self, op: Op, bits: u8, operands: &[Value]) -> Value {
        self.add(Node::Op(op), bits, operands)
    }

    fn add_constant(&mut self, bits: u8, value: u64) -> Value {
        self.add(Node::Constant(value), bits, &[])
    }

    fn set_block(&mut self, _: u32, values: &[Value]) {
        self.order = values.to_vec();
    }
}
