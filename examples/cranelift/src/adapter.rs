//! A Cranelift function as the driver sees it.
//!
//! Arithmetic that the rules declare, and `iconst`, go by their results. Any other instruction is an effect, with an
//! id of its own, and its results are opaque, as are the parameters of blocks.

use cranelift_codegen::entity::EntityRef;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self, Block, Function, Inst, InstructionData, Opcode, Type};
use rules_runtime::{Layout, Node, Opcode as _, ScalarIr, Value};

use crate::rules::Op;

const COMPARISONS: [(Op, IntCC); 10] = [
    (Op::eq, IntCC::Equal),
    (Op::ne, IntCC::NotEqual),
    (Op::slt, IntCC::SignedLessThan),
    (Op::sle, IntCC::SignedLessThanOrEqual),
    (Op::sgt, IntCC::SignedGreaterThan),
    (Op::sge, IntCC::SignedGreaterThanOrEqual),
    (Op::ult, IntCC::UnsignedLessThan),
    (Op::ule, IntCC::UnsignedLessThanOrEqual),
    (Op::ugt, IntCC::UnsignedGreaterThan),
    (Op::uge, IntCC::UnsignedGreaterThanOrEqual),
];

/// A function while it is rewritten.
pub struct Adapter {
    function: Function,
    /// Ids below this are Cranelift's instructions; from here on they are its values.
    first_value: usize,
}

impl Adapter {
    /// Takes a function that the verifier accepts.
    pub fn new(mut function: Function) -> Adapter {
        function.dfg.resolve_all_aliases();
        Adapter { first_value: function.dfg.num_insts(), function }
    }

    /// Gives the function back.
    pub fn into_function(self) -> Function {
        self.function
    }

    fn id(&self, value: ir::Value) -> Value {
        Value((self.first_value + value.index()) as u32)
    }

    fn value(&self, id: Value) -> Option<ir::Value> {
        id.index().checked_sub(self.first_value).map(ir::Value::new)
    }

    /// The size of a scalar integer, or else 0, which no opcode takes.
    fn size(&self, value: ir::Value) -> u8 {
        let ty = self.function.dfg.value_type(value);
        if ty.is_int() && ty.bits() <= 64 { ty.bits() as u8 } else { 0 }
    }

    /// The instruction as a constant or a declared opcode, if it is one.
    fn arithmetic(&self, inst: Inst) -> Option<Node<Op>> {
        let dfg = &self.function.dfg;
        let &[result] = dfg.inst_results(inst) else { return None };
        let op = match dfg.insts[inst] {
            InstructionData::UnaryImm { opcode: Opcode::Iconst, imm } => {
                return Some(Node::Constant(imm.bits() as u64));
            }
            InstructionData::IntCompare { cond, .. } => COMPARISONS.iter().find(|(_, own)| *own == cond)?.0,
            data => Op::from_ir(data.opcode(), self.size(result))?,
        };
        let operands = dfg.inst_args(inst).iter().map(|&operand| self.size(operand));
        op.takes(operands, self.size(result)).then_some(Node::Op(op))
    }

    /// The instruction that an id stands for. An opaque value has none.
    fn inst(&self, id: Value) -> Option<Inst> {
        let Some(value) = self.value(id) else { return Some(Inst::new(id.index())) };
        self.function.dfg.value_def(value).inst().filter(|&inst| self.arithmetic(inst).is_some())
    }

    fn ids_in(&self, block: Block) -> impl Iterator<Item = Value> {
        let Function { stencil, .. } = &self.function;
        let of_inst = |inst: Inst| {
            let effect = self.arithmetic(inst).is_none().then(|| Value(inst.as_u32()));
            effect.into_iter().chain(stencil.dfg.inst_results(inst).iter().map(|&result| self.id(result)))
        };
        let parameters = stencil.dfg.block_params(block).iter().map(|&parameter| self.id(parameter));
        parameters.chain(stencil.layout.block_insts(block).flat_map(of_inst))
    }

    fn add(&mut self, data: InstructionData, controlling_type: Type) -> Value {
        let inst = self.function.dfg.make_inst(data);
        self.function.dfg.make_inst_results(inst, controlling_type);
        self.id(self.function.dfg.first_result(inst))
    }
}

fn integer(bits: u8) -> Type {
    Type::int(bits.into()).expect("rules build only at sizes that they have matched or declared")
}

impl ScalarIr for Adapter {
    type Op = Op;

    fn value_count(&self) -> usize {
        self.first_value + self.function.dfg.num_values()
    }

    fn layout(&self, layout: &mut Layout) {
        for block in self.function.layout.blocks() {
            let successors = self.function.block_successors(block).map(|successor| successor.as_u32());
            layout.block_with_successors(block.as_u32(), self.ids_in(block), successors);
        }
    }

    fn node(&self, id: Value) -> Node<Op> {
        let Some(value) = self.value(id) else { return Node::Effect };
        self.function.dfg.value_def(value).inst().and_then(|inst| self.arithmetic(inst)).unwrap_or(Node::Opaque)
    }

    fn bits(&self, id: Value) -> u8 {
        self.value(id).map_or(0, |value| self.size(value))
    }

    fn operand(&self, id: Value, index: usize) -> Option<Value> {
        self.function.dfg.inst_values(self.inst(id)?).nth(index).map(|operand| self.id(operand))
    }

    fn set_operand(&mut self, id: Value, index: usize, operand: Value) {
        let (inst, operand) = self.inst(id).zip(self.value(operand)).expect("an instruction reads a value");
        let mut indices = 0..;
        self.function.dfg.map_inst_values(inst, |old| if indices.next() == Some(index) { operand } else { old });
    }

    fn add_op(&mut self, op: Op, bits: u8, operands: &[Value]) -> Value {
        let (opcode, operands): (_, Vec<ir::Value>) =
            (op.to_ir(), operands.iter().filter_map(|&id| self.value(id)).collect());
        match (COMPARISONS.iter().find(|(own, _)| *own == op), &operands[..]) {
            (Some(&(_, cond)), &[a, b]) => {
                self.add(InstructionData::IntCompare { opcode, args: [a, b], cond }, integer(self.size(a)))
            }
            (_, &[arg]) => self.add(InstructionData::Unary { opcode, arg }, integer(bits)),
            (_, &[a, b]) => self.add(InstructionData::Binary { opcode, args: [a, b] }, integer(bits)),
            (_, &[a, b, c]) => self.add(InstructionData::Ternary { opcode, args: [a, b, c] }, integer(bits)),
            _ => unreachable!("each declared opcode has one to three operands"),
        }
    }

    fn add_constant(&mut self, bits: u8, value: u64) -> Value {
        self.add(InstructionData::UnaryImm { opcode: Opcode::Iconst, imm: (value as i64).into() }, integer(bits))
    }

    fn set_block(&mut self, block: u32, ids: &[Value]) {
        let (block, insts): (_, Vec<Inst>) =
            (Block::from_u32(block), ids.iter().filter_map(|&id| self.inst(id)).collect());
        let layout = &mut self.function.layout;
        while let Some(inst) = layout.first_inst(block) {
            layout.remove_inst(inst);
        }
        insts.into_iter().for_each(|inst| layout.append_inst(inst, block));
    }
}
