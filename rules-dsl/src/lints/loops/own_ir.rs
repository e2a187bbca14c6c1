//! An IR of one block over a rule set's own opcodes, for rules that no host can run.

use std::borrow::Cow;

use rules_runtime::internal::{AnyIr, AnyOpcode, Dialect, Form, Formula, Kind, OpInfo, Role, Size, Term, Type, Typing};
use rules_runtime::{Def, FirstOperands, Flags, Layout, Operand, Shape, Value, ValueType};

use super::{Host, Instruction};
use crate::model::{Operator, RuleSet};

pub fn host<'a>() -> Host<'a, Function<'a>> {
    Host { conditions: &[], build: |program| Some(Function::new(program)) }
}

/// An opcode of a rule set.
#[derive(Clone, Copy, Debug, Eq)]
pub struct Op<'a> {
    index: usize,
    info: &'a OpInfo,
}

impl PartialEq for Op<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.index == other.index
    }
}

const BITS: Type = Type::new(Kind::Uint, None, None);

/// The driver wants its move as a constant, so this stands for whichever the set declares.
static MOVE: OpInfo = OpInfo {
    name: Cow::Borrowed("move"),
    operands: Cow::Borrowed(&[BITS]),
    result: BITS,
    commutative: false,
    associative: false,
    role: Role::Move,
    float_role: rules_runtime::internal::FloatRole::Other,
    meaning: Some(Formula::new(&[Term::Input(0, None, Size::Of(0))], &[0])),
    domains: Cow::Borrowed(&[]),
    clauses: Cow::Borrowed(&[]),
    form: Form::PLAIN,
};

impl AnyOpcode for Op<'_> {
    const MOVE: Option<Self> = Some(Op { index: 0, info: &MOVE });

    fn number(self) -> usize {
        self.index
    }

    fn info<'a>(self) -> &'a OpInfo
    where
        Self: 'a,
    {
        self.info
    }
}

/// One opcode for each of the set's.
pub fn opcodes(set: &RuleSet) -> Vec<Option<Op<'_>>> {
    let infos = || set.opcodes.iter().map(|opcode| &opcode.info).enumerate();
    let moves = infos()
        .position(|(index, info)| info.role == Role::Move && set.operator(&info.name) == Some(Operator::Opcode(index)));
    infos().map(|(at, info)| if Some(at) == moves { Op::MOVE } else { Some(Op { index: at + 1, info }) }).collect()
}

struct Stored<'a> {
    def: Def<Op<'a>>,
    shape: Shape,
    flags: Flags,
    operands: Vec<Operand>,
    /// Those of a constant.
    lanes: Vec<u64>,
}

#[derive(Default)]
pub struct Function<'a> {
    instructions: Vec<Stored<'a>>,
    block: Vec<Value>,
}

impl<'a> Function<'a> {
    fn new(program: &[Instruction<Op<'a>>]) -> Self {
        let mut function = Function::default();
        for instruction in program {
            let value = match *instruction {
                Instruction::Input(shape) => function.add(Def::Opaque, shape, Flags::NONE, &[], &[]),
                Instruction::Constant(shape, bits) => {
                    function.make_constant(shape.into(), &vec![bits; shape.lanes.into()])
                }
                Instruction::Op(op, shape, flags, ref operands) => function.make_op(op, shape.into(), flags, operands),
                Instruction::Output(value) => function.add_effect(Def::Effect, value),
                Instruction::Branch(value) => function.add_effect(Def::Branch, value),
            };
            function.block.push(value);
        }
        function
    }

    fn add(&mut self, def: Def<Op<'a>>, shape: Shape, flags: Flags, operands: &[Operand], lanes: &[u64]) -> Value {
        self.instructions.push(Stored { def, shape, flags, operands: operands.to_vec(), lanes: lanes.to_vec() });
        Value(self.instructions.len() as u32 - 1)
    }

    fn add_effect(&mut self, def: Def<Op<'a>>, value: Value) -> Value {
        let shape = self.shape(value);
        self.add(def, shape, Flags::NONE, &[Operand::whole(value, shape.lanes)], &[])
    }
}

impl<'a> AnyIr for Function<'a> {
    type Op = Op<'a>;
    type Word = u64;
    const HAS_FLAGS: bool = true;
    const HAS_VECTORS: bool = true;

    fn value_count(&self) -> usize {
        self.instructions.len()
    }

    fn layout(&self, layout: &mut Layout) {
        layout.block(0, 0, self.block.iter().copied());
    }

    fn def(&self, value: Value) -> Def<Op<'a>> {
        self.instructions[value.index()].def
    }

    fn shape(&self, value: Value) -> Shape {
        self.instructions[value.index()].shape
    }

    fn operand_count(&self, value: Value) -> usize {
        self.instructions[value.index()].operands.len()
    }

    fn operand(&self, value: Value, index: usize) -> Operand {
        self.instructions[value.index()].operands[index]
    }

    fn each_operand(&self, value: Value) -> impl Iterator<Item = Operand> {
        self.instructions[value.index()].operands.iter().copied()
    }

    fn first_operands(&self, value: Value) -> FirstOperands {
        FirstOperands::new(value, self.each_operand(value))
    }

    fn dialect(&self) -> Dialect {
        Dialect { typing: Typing::Untyped, ..Dialect::default() }
    }

    fn word(&self, value: Value, lane: u8) -> u64 {
        self.instructions[value.index()].lanes[usize::from(lane)]
    }

    fn flags(&self, value: Value) -> Flags {
        self.instructions[value.index()].flags
    }

    fn set_flags(&mut self, value: Value, flags: Flags) {
        self.instructions[value.index()].flags = flags;
    }

    fn set_operand(&mut self, value: Value, index: usize, operand: Operand) {
        self.instructions[value.index()].operands[index] = operand;
    }

    fn rename_operands(&mut self, value: Value, mut successor: impl FnMut(Value) -> Value) {
        self.instructions[value.index()]
            .operands
            .iter_mut()
            .for_each(|operand| operand.value = successor(operand.value));
    }

    fn make_op(&mut self, op: Op<'a>, ty: ValueType, flags: Flags, operands: &[Operand]) -> Value {
        self.add(Def::Op(op), Shape::vector(ty.bits(), ty.lanes() as u8), flags, operands, &[])
    }

    fn make_constant(&mut self, ty: ValueType, lanes: &[u64]) -> Value {
        self.add(Def::Constant, Shape::vector(ty.bits(), lanes.len() as u8), Flags::NONE, &[], lanes)
    }

    fn set_block(&mut self, _: u32, values: &[Value]) {
        values.clone_into(&mut self.block);
    }
}
