//! A `ScalarIr` whose rule file says neither `ir typed` nor `ir untyped` may have types and traps that it cannot show.

use rules_runtime::{Driver, Layout, Node, ScalarIr, Value};

rules_macro::rules! {
    ir: Program,
    rules: {
        opcode iadd(a: int, b: int) -> int = ("$add", a, b)
        opcode fadd(a: float, b: float) -> float = ("$fadd", a, b)
        opcode bitcast(a: float) -> int = a
        opcode udiv(a: uint, b: uint) -> uint = ("$udiv", a, b) defined where ("$ult", 0, b)
        opcode sdiv(a: int, b: int) -> int = ("$sdiv", a, b) traps where ("$eq", b, 0)
    }
}

/// One block of 32-bit values.
pub struct Program {
    nodes: Vec<(Node<Op>, Vec<u32>)>,
    order: Vec<Value>,
}

impl ScalarIr for Program {
    type Op = Op;

    fn value_count(&self) -> usize {
        self.nodes.len()
    }

    fn layout(&self, layout: &mut Layout) {
        layout.block(0, 0, self.order.iter().copied());
    }

    fn node(&self, value: Value) -> Node<Op> {
        self.nodes[value.index()].0
    }

    fn bits(&self, _: Value) -> u8 {
        32
    }

    fn operand(&self, value: Value, index: usize) -> Option<Value> {
        self.nodes[value.index()].1.get(index).copied().map(Value)
    }

    fn set_operand(&mut self, value: Value, index: usize, operand: Value) {
        self.nodes[value.index()].1[index] = operand.0;
    }

    fn add_op(&mut self, op: Op, _: u8, operands: &[Value]) -> Value {
        self.nodes.push((Node::Op(op), operands.iter().map(|operand| operand.0).collect()));
        Value(self.nodes.len() as u32 - 1)
    }

    fn add_constant(&mut self, _: u8, value: u64) -> Value {
        self.nodes.push((Node::Constant(value), Vec::new()));
        Value(self.nodes.len() as u32 - 1)
    }

    fn set_block(&mut self, _: u32, values: &[Value]) {
        self.order = values.to_vec();
    }
}

fn is_changed(nodes: &[(Node<Op>, &[u32])]) -> bool {
    let order = (0..nodes.len() as u32).map(Value).collect();
    let mut program = Program { nodes: nodes.iter().map(|&(node, reads)| (node, reads.to_vec())).collect(), order };
    Driver::new().run(&mut program, &Options::default().passes().unwrap()).unwrap()
}

#[test]
fn constants_merge_only_if_they_are_read_alike() {
    use Node::{Constant, Effect, Opaque};
    let read_by = |first: Op, second: Op| {
        let (first, second) = (Node::Op(first), Node::Op(second));
        let inputs = [(Opaque, &[][..]), (Opaque, &[]), (Constant(0), &[]), (Constant(0), &[])];
        is_changed(&[&inputs[..], &[(first, &[0, 2]), (second, &[1, 3]), (Effect, &[4, 5])]].concat())
    };
    assert!(read_by(Op::iadd, Op::iadd) && read_by(Op::fadd, Op::fadd) && !read_by(Op::iadd, Op::fadd));
    assert!(!is_changed(&[(Constant(0), &[]), (Constant(0), &[]), (Effect, &[0, 1])]));
}

#[test]
fn a_bitcast_is_no_copy() {
    assert!(!is_changed(&[(Node::Opaque, &[]), (Node::Op(Op::bitcast), &[0]), (Node::Effect, &[1])]));
}

#[test]
fn a_division_that_may_trap_stays() {
    use Node::{Constant, Effect, Opaque};
    for (op, reads) in [Op::udiv, Op::sdiv].into_iter().flat_map(|op| [(op, &[][..]), (op, &[2])]) {
        let with_divisor =
            |divisor| is_changed(&[(Constant(7), &[]), (divisor, &[]), (Node::Op(op), &[0, 1]), (Effect, reads)]);
        assert_eq!([Constant(0), Opaque, Constant(2)].map(with_divisor), [false, false, true], "{op:?} {reads:?}");
    }
}

#[test]
fn a_function_of_one_block_prints_with_inputs_and_outputs() {
    use Node::{Constant, Effect, Opaque};
    let nodes =
        [(Opaque, &[][..]), (Constant(7), &[]), (Node::Op(Op::iadd), &[0, 1]), (Effect, &[2, 0]), (Effect, &[])];
    let nodes = nodes.iter().map(|&(node, reads)| (node, reads.to_vec())).collect();
    let text = rules_test::text(&RULES, &Program { nodes, order: (0..5).map(Value).collect() });
    let lines = "%0:32 = input 0\n  %1:32 = const 0x7\n  %2:32 = iadd %0, %1\n  output 0, %2\n  output 1, %0";
    assert_eq!(text, format!("func @f {{\n  {lines}\n}}\n"));
}
