//! Running a function, to see that optimisation kept what it does.

use std::hash::{BuildHasher, Hash};

use rules_runtime::internal::{AnyOpcode, Folder, Possible, mask};
use rules_runtime::{Ir, Operand, Shape, Value};
use rustc_hash::FxBuildHasher;

use crate::Op;
use crate::function::{Block, Function, Instruction};

/// The bits of each lane, or `None` where it is undefined.
type Lanes = Vec<Option<u64>>;

/// Something that a run does which can be seen from outside.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Event {
    /// The output or effect. Optimisation keeps its id.
    pub value: Value,
    /// The bits of each lane of its operands, one after another; `None` where a lane is undefined.
    pub lanes: Vec<Option<u64>>,
}

/// Why a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ending {
    /// The function returned.
    Returned,
    /// A branch had an undefined condition.
    UndefinedBranch,
    /// It ran as many blocks as it was allowed.
    OutOfBlocks,
}

/// What a run did.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Trace {
    /// Its outputs and effects, in order.
    pub events: Vec<Event>,
    /// Why it ended.
    pub ending: Ending,
}

/// Runs a function through at most `max_blocks` blocks. `input(slot, shape, lane)` gives the inputs' bits.
///
/// A lane is undefined outside its opcode's domain, where `nsw` or `nuw` is broken, where the opcode has no meaning,
/// and where it depends on such a lane, as `iadd(x, 0)` does and `iand(x, 0)` does not. An opaque operation gives a hash
/// of its name and operands.
pub fn evaluate(function: &Function, max_blocks: usize, mut input: impl FnMut(u32, Shape, u8) -> u64) -> Trace {
    run(function, max_blocks, |machine, value, events| {
        let shape = function.shape(value);
        match function.instruction(value) {
            Instruction::Input(slot) => {
                (0..shape.lanes).map(|lane| Some(input(slot, shape, lane) & mask(shape.bits))).collect()
            }
            Instruction::Opaque(name) => machine.unknown(value, name),
            _ => machine.unknown(value, events),
        }
    })
}

/// The same, where `unknown(name, operands, shape, lane)` gives the bits of opaque values and of effects too. The name of
/// an input is its slot.
pub fn evaluate_with(
    function: &Function,
    max_blocks: usize,
    mut unknown: impl FnMut(&str, &[u64], Shape, u8) -> u64,
) -> Trace {
    run(function, max_blocks, |machine, value, _| {
        let name = match function.instruction(value) {
            Instruction::Input(slot) => slot.to_string(),
            Instruction::Opaque(name) | Instruction::Effect(name) => name.to_owned(),
            _ => return Vec::new(),
        };
        let (shape, operands) =
            (function.shape(value), machine.operand_lanes(value).into_iter().collect::<Option<Vec<u64>>>());
        (0..shape.lanes).map(|lane| Some(unknown(&name, operands.as_ref()?, shape, lane) & mask(shape.bits))).collect()
    })
}

/// `unknown` gets each value that is not computed, and how many events there have been.
fn run(function: &Function, max_blocks: usize, mut unknown: impl FnMut(&Machine<'_>, Value, usize) -> Lanes) -> Trace {
    let mut machine = Machine { function, values: vec![Vec::new(); function.value_count()], folder: Folder::default() };
    let mut events = Vec::new();
    let (mut from, mut block) = (Block(0), Block(0));
    for _ in 0..max_blocks {
        let mut next = None;
        for &value in machine.enter(from, block) {
            let shape = function.shape(value);
            let lanes = match function.instruction(value) {
                Instruction::Op(op) => (0..shape.lanes).map(|lane| machine.arithmetic(value, op, lane)).collect(),
                Instruction::Constant(lanes) => lanes.iter().copied().map(Some).collect(),
                Instruction::Input(_) | Instruction::Opaque(_) => unknown(&machine, value, events.len()),
                Instruction::Output(_) | Instruction::Effect(_) => {
                    events.push(Event { value, lanes: machine.operand_lanes(value) });
                    unknown(&machine, value, events.len())
                }
                Instruction::Jump(target) => {
                    next = Some(target);
                    continue;
                }
                Instruction::Branch(taken, other) => {
                    let Some(condition) = machine.operand_lanes(value)[0] else {
                        return Trace { events, ending: Ending::UndefinedBranch };
                    };
                    next = Some(if condition != 0 { taken } else { other });
                    continue;
                }
                Instruction::Phi(_) => continue,
            };
            machine.values[value.index()] = lanes;
        }
        let Some(next) = next else { return Trace { events, ending: Ending::Returned } };
        (from, block) = (block, next);
    }
    Trace { events, ending: Ending::OutOfBlocks }
}

struct Machine<'a> {
    function: &'a Function,
    values: Vec<Lanes>,
    folder: Folder,
}

impl<'a> Machine<'a> {
    /// Sets a block's phis, all at once, and returns its instructions.
    fn enter(&mut self, from: Block, block: Block) -> &'a [Value] {
        let values = self.function.values_in(block);
        let incoming = |&phi: &Value| {
            let Instruction::Phi(blocks) = self.function.instruction(phi) else { return None };
            let index = blocks.iter().position(|&block| block == from)?;
            Some((phi, self.values[self.function.operand(phi, index).value.index()].clone()))
        };
        for (phi, lanes) in values.iter().map_while(incoming).collect::<Vec<_>>() {
            self.values[phi.index()] = lanes;
        }
        values
    }

    fn operand_lanes(&self, value: Value) -> Lanes {
        let lanes =
            |&operand: &Operand| (0..operand.swizzle.count()).map(move |lane| read(&self.values, operand, lane));
        self.function.operands(value).iter().flat_map(lanes).collect()
    }

    fn unknown(&self, value: Value, seed: impl Hash) -> Lanes {
        let (shape, operands) = (self.function.shape(value), self.operand_lanes(value));
        let bits = |lane: u8| FxBuildHasher.hash_one((&seed, &operands, lane)) & mask(shape.bits);
        (0..shape.lanes).map(|lane| (!operands.contains(&None)).then(|| bits(lane))).collect()
    }

    fn arithmetic(&mut self, value: Value, op: Op, lane: u8) -> Option<u64> {
        let (function, info, operands) = (self.function, op.info(), self.function.operands(value));
        let size = function.shape(info.shared(value, |index| operands[index].value)).bits;
        let (flags, bits) = (function.flags(value), |index: usize, at| read(&self.values, operands[index], at));
        let possible = |index: usize, at| {
            let size = function.shape(operands[index].value).bits;
            bits(index, at).map_or(Possible::any(size), |bits| Possible::only(bits, size))
        };
        let result = self.folder.evaluate(info, flags, size, lane, bits);
        result.or_else(|| Possible::of(info, flags, size, lane, possible).value())
    }
}

fn read(values: &[Lanes], operand: Operand, lane: u8) -> Option<u64> {
    values[operand.value.index()][operand.swizzle.lane(lane) as usize]
}
