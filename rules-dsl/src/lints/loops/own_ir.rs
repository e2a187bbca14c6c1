//! An IR of one block over a rule set's own opcodes, for rules that no host can run.

use std::borrow::Cow;
use std::ops::Range;

use rules_runtime::internal::{AnyIr, AnyOpcode, Formula, Kind, OpInfo, Role, Size, Term, Type};
use rules_runtime::{Def, FirstOperands, Flags, Layout, Operand, Shape, Value};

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
    /// Where its operands or lanes are.
    first: usize,
    operand_count: usize,
}

#[derive(Default)]
pub struct Function<'a> {
    instructions: Vec<Stored<'a>>,
    operands: Vec<Operand>,
    lanes: Vec<u64>,
    block: Vec<Value>,
}

impl<'a> Function<'a> {
    fn new(program: &[Instruction<Op<'a>>]) -> Self {
        let mut function = Function::default();
        for instruction in program {
            let value = match *instruction {
                Instruction::Input(shape) => function.add(Def::Opaque, shape, Flags::NONE, &[]),
                Instruction::Constant(shape, bits) => {
                    function.add_constant(shape.bits, &vec![bits; shape.lanes.into()])
                }
                Instruction::Op(op, shape, flags, ref operands) => function.add_op(op, shape, flags, operands),
                Instruction::Output(value) => function.add_effect(Def::Effect, value),
                Instruction::Branch(value) => function.add_effect(Def::Branch, value),
            };
            function.block.push(value);
        }
        function
    }

    fn add(&mut self, def: Def<Op<'a>>, shape: Shape, flags: Flags, operands: &[Operand]) -> Value {
        let first = if def == Def::Constant { self.lanes.len() } else { self.operands.len() };
        self.instructions.push(Stored { def, shape, flags, first, operand_count: operands.len() });
        self.operands.extend_from_slice(operands);
        Value(self.instructions.len() as u32 - 1)
    }

    fn add_effect(&mut self, def: Def<Op<'a>>, value: Value) -> Value {
        let shape = self.shape(value);
        self.add(def, shape, Flags::NONE, &[Operand::whole(value, shape.lanes)])
    }

    fn operand_range(&self, value: Value) -> Range<usize> {
        match *self.at(value) {
            Stored { def: Def::Constant, .. } => 0..0,
            Stored { first, operand_count, .. } => first..first + operand_count,
        }
    }

    fn at(&self, value: Value) -> &Stored<'a> {
        &self.instructions[value.index()]
    }
}

impl<'a> AnyIr for Function<'a> {
    type Op = Op<'a>;
    const HAS_FLAGS: bool = true;
    const HAS_VECTORS: bool = true;

    fn value_count(&self) -> usize {
        self.instructions.len()
    }

    fn layout(&self, layout: &mut Layout) {
        layout.block(0, 0, self.block.iter().copied());
    }

    fn def(&self, value: Value) -> Def<Op<'a>> {
        self.at(value).def
    }

    fn shape(&self, value: Value) -> Shape {
        self.at(value).shape
    }

    fn operand_count(&self, value: Value) -> usize {
        self.at(value).operand_count
    }

    fn operand(&self, value: Value, index: usize) -> Operand {
        self.operands[self.at(value).first + index]
    }

    fn each_operand(&self, value: Value) -> impl Iterator<Item = Operand> {
        self.operands[self.operand_range(value)].iter().copied()
    }

    fn first_operands(&self, value: Value) -> FirstOperands {
        FirstOperands::new(value, self.each_operand(value))
    }

    fn constant(&self, value: Value, lane: u8) -> u64 {
        self.lanes[self.at(value).first + usize::from(lane)]
    }

    fn flags(&self, value: Value) -> Flags {
        self.at(value).flags
    }

    fn set_flags(&mut self, value: Value, flags: Flags) {
        self.instructions[value.index()].flags = flags;
    }

    fn set_operand(&mut self, value: Value, index: usize, operand: Operand) {
        self.operands[self.instructions[value.index()].first + index] = operand;
    }

    fn rename_operands(&mut self, value: Value, mut successor: impl FnMut(Value) -> Value) {
        let range = self.operand_range(value);
        self.operands[range].iter_mut().for_each(|operand| operand.value = successor(operand.value));
    }

    fn add_op(&mut self, op: Op<'a>, shape: Shape, flags: Flags, operands: &[Operand]) -> Value {
        self.add(Def::Op(op), shape, flags, operands)
    }

    fn add_constant(&mut self, bits: u8, lanes: &[u64]) -> Value {
        let value = self.add(Def::Constant, Shape::vector(bits, lanes.len() as u8), Flags::NONE, &[]);
        self.lanes.extend_from_slice(lanes);
        value
    }

    fn set_block(&mut self, _: u32, values: &[Value]) {
        values.clone_into(&mut self.block);
    }
}
