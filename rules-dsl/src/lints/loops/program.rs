//! The programs on which loops are replayed.

use rules_runtime::internal::{Access, Keyword, Kind, TypeClass};
use rules_runtime::{Flags, MAX_LANES, Operand, Shape, Value};

use crate::function::{Definition, Draft, Function, NO_VALUE, Op};
use crate::model::RuleSet;

/// One instruction of a program that a [`Host`](super::Host) builds. It reads only earlier ones.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Instruction<Op> {
    /// An unknown value.
    Input(Shape),
    /// A constant that has these bits in every lane.
    Constant(Shape, u128),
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
///
/// In a typed IR, attributes and states of memory are operands, as in a rule. The second field is then the class of the
/// values whose own no signature settles, unless they are integers.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Program(pub Vec<Instruction<usize>>, pub Option<TypeClass>);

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
                let has_lanes = operands.iter().zip(info.operands.iter()).all(|(read, ty)| {
                    self.shape(read.value).is_some_and(|has| read.swizzle.reach() <= has.lanes)
                        && read.swizzle.count() == ty.shape(*shape).lanes
                });
                let bits = |index: usize| self.shape(operands[index].value).map_or(0, |shape| shape.bits);
                has_lanes && info.result.shape(*shape) == *shape && info.takes_sizes(shape.bits, bits)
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
            typed.any(|(ty, shape)| {
                ty.kind != Kind::Bool && ty.class.is_value() && shape.is_some_and(|shape| shape.bits == 1)
            })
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

    /// The program over the set's own opcodes, if it is valid. Each instruction's value is its place in the list.
    ///
    /// Reads and writes of memory come in that order, whichever states they name.
    pub fn build<'a>(&self, set: &'a RuleSet) -> Option<Function<'a>> {
        let (mut draft, classes) = (Draft::new(set, "loop"), self.is_valid(set).then(|| self.classes(set))?);
        for (instruction, &class) in self.0.iter().zip(&classes) {
            let shape = instruction.shape().filter(|_| !matches!(class, TypeClass::Memory | TypeClass::Nothing));
            draft.reserve(shape.map_or(NO_VALUE, |shape| class.sized(shape.bits).vector(shape.lanes.into())));
        }
        let (mut inputs, mut outputs) = (0.., 0..);
        for ((instruction, &class), value) in self.0.iter().zip(&classes).zip((0..).map(Value)) {
            let (definition, operands) = match *instruction {
                Instruction::Input(_) | Instruction::Constant(..) if class == TypeClass::Memory => continue,
                Instruction::Output(read) if !classes[read.index()].is_value() => continue,
                Instruction::Input(_) => (Definition::Other(Keyword::Input(inputs.next()?)), Vec::new()),
                Instruction::Constant(shape, bits) => {
                    let lanes = if set.dialect.is_typed() { 1 } else { shape.lanes.into() };
                    (Definition::Constant(vec![word(set, class, bits)?; lanes]), Vec::new())
                }
                Instruction::Op(opcode, _, flags, ref reads) => {
                    (Definition::Op(Op::at(set, opcode)?, flags), self.operands(set, &mut draft, opcode, reads)?)
                }
                Instruction::Output(read) => {
                    (Definition::Other(Keyword::Output(outputs.next()?)), vec![draft.whole(read)])
                }
                Instruction::Branch(read) => (Definition::Other(Keyword::Branch(vec![1, 2])), vec![draft.whole(read)]),
            };
            draft.define(value, definition, operands);
        }
        if let Some(Instruction::Branch(_)) = self.0.last() {
            (0..2).for_each(|_| draft.start_block());
        }
        draft.finish(self.1.unwrap_or(TypeClass::Int)).ok()
    }

    /// For each instruction that is an attribute or a state of memory, or has no result, its class. Any other's is open.
    fn classes(&self, set: &RuleSet) -> Vec<TypeClass> {
        let open = if set.dialect.is_typed() { TypeClass::Any } else { TypeClass::Int };
        let mut classes = vec![None; self.0.len()];
        for (index, instruction) in self.0.iter().enumerate() {
            let Instruction::Op(opcode, _, _, reads) = instruction else { continue };
            let info = &set.opcodes[*opcode].info;
            let places = reads.iter().map(|read| read.value.index()).chain([index]);
            for (place, ty) in places.zip(info.types()) {
                // What is read in both ways is a value, and the attribute gets a copy.
                classes[place] = Some(if ty.class.is_value() { open } else { classes[place].unwrap_or(ty.class) });
            }
        }
        classes.into_iter().map(|class| class.unwrap_or(open)).collect()
    }

    fn operands(&self, set: &RuleSet, draft: &mut Draft<'_>, opcode: usize, reads: &[Operand]) -> Option<Vec<Operand>> {
        let info = &set.opcodes[opcode].info;
        let reads = &reads[..reads.len() - usize::from(info.form.access != Access::None)];
        let operands = reads.iter().zip(info.operands.iter()).map(|(&read, ty)| match self.0[read.value.index()] {
            _ if !set.dialect.is_typed() => Some(read),
            Instruction::Constant(Shape { bits, .. }, value)
                if ty.class.is_attribute() && TypeClass::of(draft.type_of(read.value)) != ty.class =>
            {
                Some(draft.attribute(ty.class.sized(bits), word(set, ty.class, value)?))
            }
            _ => Some(Operand::scalar(read.value)),
        });
        operands.collect()
    }
}

/// A constant's bits. Any number stands for some member of an enum.
fn word(set: &RuleSet, class: TypeClass, value: u128) -> Option<u128> {
    match class {
        TypeClass::Enum(index) => value.checked_rem(set.names.enums[usize::from(index)].1.len() as u128),
        _ => Some(value),
    }
}
