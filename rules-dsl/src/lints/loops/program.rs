//! The programs on which loops are replayed.

use std::fmt::{self, Display};

use rules_runtime::internal::{Kind, Mnemonic, operand_text};
use rules_runtime::{Flags, MAX_LANES, Operand, Shape, Value};

use crate::model::RuleSet;

/// One instruction of a program that a [`Host`](super::Host) builds. It reads only earlier ones.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Instruction<Op> {
    /// An unknown value.
    Input(Shape),
    /// A constant that has these bits in every lane.
    Constant(Shape, u64),
    /// Arithmetic.
    Op(Op, Shape, Flags, Vec<Operand>),
    /// An effect that reads a value.
    Output(Value),
    /// A branch on a value of 1 bit. Nothing follows it.
    Branch(Value),
}

impl<Op> Instruction<Op> {
    pub(super) fn shape(&self) -> Option<Shape> {
        match *self {
            Instruction::Input(shape) | Instruction::Constant(shape, _) | Instruction::Op(_, shape, ..) => Some(shape),
            Instruction::Output(_) | Instruction::Branch(_) => None,
        }
    }
}

/// Its opcodes are indices into the set's, and its effects come last.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Program(pub Vec<Instruction<usize>>);

impl Program {
    pub fn shape(&self, value: Value) -> Option<Shape> {
        self.0.get(value.index())?.shape()
    }

    /// Whether every instruction has the sizes and lanes that its opcode wants.
    pub fn is_valid(&self, set: &RuleSet) -> bool {
        self.0.iter().all(|instruction| match instruction {
            Instruction::Input(shape) | Instruction::Constant(shape, _) => {
                (1..=MAX_LANES).contains(&shape.lanes.into())
            }
            Instruction::Op(opcode, shape, _, operands) => {
                let info = &set.opcodes[*opcode].info;
                let sized = info.shared(None, |index| self.shape(operands[index].value));
                let shared = Shape { bits: sized.unwrap_or(*shape).bits, lanes: shape.lanes };
                let fits = operands.iter().zip(info.operands.iter()).all(|(read, ty)| {
                    self.shape(read.value).is_some_and(|has| {
                        read.swizzle.reach() <= has.lanes
                            && Shape::vector(has.bits, read.swizzle.count()) == ty.shape(shared)
                    })
                });
                fits && info.sizes().contains(shared.bits) && info.result.shape(shared) == *shape
            }
            Instruction::Output(_) => true,
            Instruction::Branch(value) => self.shape(*value) == Some(Shape::scalar(1)),
        })
    }

    /// Whether some opcode takes or gives a value of 1 bit as an integer.
    pub fn has_one_bit_integers(&self, set: &RuleSet) -> bool {
        self.0.iter().any(|instruction| {
            let Instruction::Op(opcode, shape, _, operands) = instruction else { return false };
            let info = &set.opcodes[*opcode].info;
            let shapes = operands.iter().map(|read| self.shape(read.value)).chain([Some(*shape)]);
            let mut typed = info.operands.iter().chain([&info.result]).zip(shapes);
            typed.any(|(ty, shape)| ty.kind != Kind::Bool && shape.is_some_and(|shape| shape.bits == 1))
        })
    }

    /// The program with the opcodes of an IR, if that has them all.
    pub fn translate<Op: Copy>(&self, opcodes: &[Option<Op>]) -> Option<Vec<Instruction<Op>>> {
        let translate = |instruction: &Instruction<usize>| {
            Some(match *instruction {
                Instruction::Input(shape) => Instruction::Input(shape),
                Instruction::Constant(shape, bits) => Instruction::Constant(shape, bits),
                Instruction::Op(op, shape, flags, ref reads) => {
                    Instruction::Op(opcodes[op]?, shape, flags, reads.clone())
                }
                Instruction::Output(value) => Instruction::Output(value),
                Instruction::Branch(value) => Instruction::Branch(value),
            })
        };
        self.0.iter().map(translate).collect()
    }

    /// The program in the text form of shaders.
    pub fn display<'a>(&'a self, set: &'a RuleSet) -> impl Display {
        fmt::from_fn(move |f| {
            writeln!(f, "func @loop {{")?;
            let branches = matches!(self.0.last(), Some(Instruction::Branch(_)));
            f.write_str(if branches { "b0:\n" } else { "" })?;
            let (mut inputs, mut outputs) = (0.., 0..);
            let whole = |value| vec![Operand::whole(value, self.shape(value).map_or(1, |shape| shape.lanes))];
            for (instruction, id) in self.0.iter().zip(0..) {
                let (mnemonic, operands) = match *instruction {
                    Instruction::Input(_) => (Mnemonic::Input(inputs.next().unwrap_or(0)), Vec::new()),
                    Instruction::Constant(shape, bits) => {
                        (Mnemonic::Constant(&[bits; MAX_LANES][..shape.lanes.into()]), Vec::new())
                    }
                    Instruction::Op(opcode, _, flags, ref operands) => {
                        (Mnemonic::Op(flags, &set.opcodes[opcode].info.name), operands.clone())
                    }
                    Instruction::Output(value) => (Mnemonic::Output(outputs.next().unwrap_or(0)), whole(value)),
                    Instruction::Branch(value) => (Mnemonic::Branch(1, 2), whole(value)),
                };
                let operands = operands.into_iter().map(|read| operand_text(read, self.shape(read.value)));
                f.write_str("  ")?;
                mnemonic.write(f, instruction.shape().map(|shape| (id, shape)), operands)?;
                f.write_str("\n")?;
            }
            f.write_str(if branches { "b1:\n  return\nb2:\n  return\n}" } else { "}" })
        })
    }
}
