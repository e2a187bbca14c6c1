//! A program in the making: its inputs can still become terms, and its constants can still change.

use rules_runtime::internal::{Formula, Kind, TypeClass, Word};
use rules_runtime::{Flags, Operand, Shape, Value};
use rustc_hash::FxHashMap;

use super::program::{Instruction, Program};
use crate::model::RuleSet;

/// The most parts of a sketch. On a larger program, rules that do settle could exhaust the driver's budget.
const PARTS: usize = 512;

/// One value of a sketch. The `Value` of an operand is an index into [`Sketch::parts`].
#[derive(Clone)]
pub enum Part {
    /// An unknown value, and how it is read.
    Input(Kind),
    Literal(u128),
    /// Any constant that meets these conditions. At 128 bits its value is extended with its sign.
    Free {
        kind: Kind,
        conditions: Vec<usize>,
        value: Option<u64>,
    },
    Op {
        opcode: usize,
        flags: Flags,
        operands: Vec<Operand>,
    },
    /// A former input, which now reads another part.
    Same(Operand),
}

/// A guard that the constants should meet.
#[derive(Clone)]
pub struct Guard<'a> {
    pub formula: &'a Formula,
    /// For each slot its size, and its part if the slot holds a variable.
    pub slots: Vec<(u8, Option<Value>)>,
}

#[derive(Clone, Default)]
pub struct Sketch<'a> {
    pub parts: Vec<(Shape, Part)>,
    pub guards: Vec<Guard<'a>>,
    /// The parts that are sent out.
    pub outputs: Vec<Value>,
    pub branch: Option<Value>,
    /// Flags for every instruction.
    pub flags: Flags,
    /// Whether every instruction is sent out too, so that none has a single use.
    pub is_shared: bool,
    /// The class of the values whose own no signature settles, unless they are integers.
    pub class: Option<TypeClass>,
}

impl Sketch<'_> {
    pub fn add(&mut self, shape: Shape, part: Part) -> Operand {
        self.parts.push((shape, part));
        Operand::whole(Value(self.parts.len() as u32 - 1), shape.lanes)
    }

    /// Applies an opcode whose unsized and per-lane types have the shape `shared`. What `given` leaves out is an input.
    pub fn apply(
        &mut self,
        set: &RuleSet,
        opcode: usize,
        shared: Shape,
        flags: Flags,
        mut given: impl FnMut(&mut Self, usize, Shape, Kind) -> Option<Operand>,
    ) -> Operand {
        let info = &set.opcodes[opcode].info;
        let operands = info.operands.iter().enumerate().map(|(index, ty)| {
            let shape = ty.shape(shared);
            given(self, index, shape, ty.kind).unwrap_or_else(|| self.add(shape, Part::Input(ty.kind))).fit(shape.lanes)
        });
        let part = Part::Op { opcode, flags, operands: operands.collect() };
        self.add(info.result.shape(shared), part)
    }

    pub fn shape(&self, part: Value) -> Shape {
        self.parts[part.index()].0
    }

    pub fn part_mut(&mut self, part: Value) -> &mut Part {
        &mut self.parts[part.index()].1
    }

    /// The same lanes, read from a part that is no [`Part::Same`].
    pub fn resolve(&self, mut read: Operand) -> Operand {
        while let Part::Same(source) = self.parts[read.value.index()].1 {
            read = source.then(read.swizzle);
        }
        read
    }

    /// Makes an input read something else, unless that is the input itself.
    pub fn identify(&mut self, input: Value, with: Operand) {
        let with = self.resolve(with).fit(self.shape(input).lanes);
        if with.value != input {
            *self.part_mut(input) = Part::Same(with);
        }
    }

    /// The inputs that a part reads, directly or not, or else is.
    pub fn inputs_of(&self, part: Value) -> Vec<Value> {
        let (mut inputs, mut is_seen, mut stack) = (Vec::new(), vec![false; self.parts.len()], vec![part]);
        while let Some(part) = stack.pop() {
            match &self.parts[part.index()].1 {
                _ if std::mem::replace(&mut is_seen[part.index()], true) => {}
                Part::Input(_) => inputs.push(part),
                Part::Op { operands, .. } => stack.extend(operands.iter().map(|read| read.value)),
                Part::Same(source) => stack.push(source.value),
                Part::Literal(_) | Part::Free { .. } => {}
            }
        }
        inputs
    }

    /// Turns an input into a free constant.
    pub fn make_constant(&mut self, input: Value) {
        if let Part::Input(kind) = *self.part_mut(input) {
            *self.part_mut(input) = Part::Free { kind, conditions: Vec::new(), value: None };
        }
    }

    /// The program, and for each of its values the part. There is none if a part reads itself, or has no value yet.
    pub fn finish(&self) -> Option<(Program, Vec<Value>)> {
        if self.parts.len() > PARTS {
            return None;
        }
        let (program, (origins, values)) = (Program(Vec::new(), self.class), Default::default());
        let mut writer = Writer { sketch: self, program, origins, values };
        let mut outputs: Vec<Value> = self.outputs.iter().map(|&part| writer.write(part)).collect::<Option<_>>()?;
        let branch = self.branch.map_or(Some(None), |part| writer.write(part).map(Some))?;
        let Writer { mut program, origins, .. } = writer;
        if self.is_shared {
            let ops = program.0.iter().zip(0..).filter(|(instruction, _)| matches!(instruction, Instruction::Op(..)));
            outputs.extend(ops.map(|(_, id)| Value(id)));
        }
        program.0.extend(outputs.into_iter().map(Instruction::Output).chain(branch.map(Instruction::Branch)));
        Some((program, origins))
    }
}

/// Writes parts as instructions, each after its operands.
struct Writer<'a> {
    sketch: &'a Sketch<'a>,
    program: Program,
    origins: Vec<Value>,
    /// The value of each part that was met. One that has none yet when it is met again reads itself.
    values: FxHashMap<Value, Option<Value>>,
}

impl Writer<'_> {
    fn write(&mut self, part: Value) -> Option<Value> {
        if let Some(&known) = self.values.get(&part) {
            return known;
        }
        self.values.insert(part, None);
        let (shape, body) = &self.sketch.parts[part.index()];
        let instruction = match body {
            Part::Input(_) => Instruction::Input(*shape),
            Part::Literal(bits) => Instruction::Constant(*shape, *bits),
            Part::Free { value, .. } => Instruction::Constant(*shape, Word::from_signed((*value)?, shape.bits)),
            Part::Op { opcode, flags, operands } => {
                let reads = operands.iter().map(|&read| {
                    let read = self.sketch.resolve(read);
                    Some(Operand { value: self.write(read.value)?, ..read })
                });
                let reads = reads.collect::<Option<_>>()?;
                Instruction::Op(*opcode, *shape, *flags | self.sketch.flags, reads)
            }
            Part::Same(source) => {
                return self.write(source.value).inspect(|&value| _ = self.values.insert(part, Some(value)));
            }
        };
        self.program.0.push(instruction);
        self.origins.push(part);
        let value = Some(Value(self.origins.len() as u32 - 1));
        self.values.insert(part, value);
        value
    }
}
