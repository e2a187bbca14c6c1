//! The checks at the border. All that comes after them indexes freely.

use rules_runtime::internal::{AnyOpcode, Dominators, Sizes, mask};
use rules_runtime::{Flags, Ir, MAX_LANES, Operand, Shape, Value};

use crate::Op;
use crate::function::{Block, Function, Instruction};
use crate::text::words::is_word;

/// Why a function is not well formed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct VerifyError {
    /// The instruction at fault, if one is.
    pub value: Option<Value>,
    /// What is wrong.
    pub message: String,
}

type Check = Result<(), String>;

macro_rules! ensure {
    ($holds:expr, $($message:tt)*) => {
        if !$holds {
            return Err(format!($($message)*));
        }
    };
}

impl Function {
    /// Checks shapes, signatures, control flow and dominance. It can fail only after a change through [`Ir`].
    pub fn verify(&self) -> Result<(), VerifyError> {
        verify(self).map(drop)
    }
}

pub fn verify(function: &Function) -> Result<Dominators, VerifyError> {
    if !is_word(function.name()) {
        return Err(VerifyError { value: None, message: format!("{:?} cannot name a function", function.name()) });
    }
    let mut predecessors = vec![Vec::new(); function.blocks.len()];
    let mut places = vec![None; function.value_count()];
    for block in function.blocks() {
        let values = function.values_in(block);
        for (position, &value) in values.iter().enumerate() {
            places[value.index()] = Some((block, position as u32));
        }
        for successor in function.successors(block) {
            match predecessors.get_mut(successor.index()).filter(|_| successor != Block(0)) {
                Some(list) => list.push(block),
                None => {
                    let message = "control can go only to a block of this function other than the entry".to_owned();
                    return Err(VerifyError { value: values.last().copied(), message });
                }
            }
        }
    }
    let dominators =
        Dominators::new(predecessors.len(), |block| function.successors(Block(block as u32)).map(Block::index));
    let verifier = Verifier { function, dominators, predecessors, places };
    for block in function.blocks() {
        for (position, &value) in function.values_in(block).iter().enumerate() {
            verifier
                .instruction(value, block, position)
                .map_err(|message| VerifyError { value: Some(value), message })?;
        }
    }
    Ok(verifier.dominators)
}

struct Verifier<'a> {
    function: &'a Function,
    dominators: Dominators,
    /// For each block, in order.
    predecessors: Vec<Vec<Block>>,
    /// For each value, its block and its position there.
    places: Vec<Option<(Block, u32)>>,
}

impl Verifier<'_> {
    fn instruction(&self, value: Value, block: Block, position: usize) -> Check {
        let (function, neighbours) = (self.function, self.function.values_in(block));
        let (instruction, operands, shape) =
            (function.instruction(value), &*function.operands(value), function.shape(value));
        let ends_block = matches!(instruction, Instruction::Jump(_) | Instruction::Branch(..));
        if function.has_result(value)
            || !ends_block && !matches!(instruction, Instruction::Output(_) | Instruction::Effect(_))
        {
            ensure!(Sizes::ALL.contains(shape.bits), "a value has 1, 8, 16, 32 or 64 bits, not {}", shape.bits);
            ensure!(
                (1..=MAX_LANES as u8).contains(&shape.lanes),
                "a value has 1 to {MAX_LANES} lanes, not {}",
                shape.lanes
            );
        }
        ensure!(!ends_block || position + 1 == neighbours.len(), "a jump or branch must end its block");
        ensure!(
            matches!(instruction, Instruction::Op(_)) || function.flags(value) == Flags::NONE,
            "only arithmetic has flags"
        );
        for (index, &operand) in operands.iter().enumerate() {
            let read_at = match instruction {
                Instruction::Phi(blocks) => (blocks[index], u32::MAX),
                _ => (block, position as u32),
            };
            self.operand(operand, read_at, instruction)
                .map_err(|problem| format!("operand {} {problem}", index + 1))?;
        }
        match instruction {
            Instruction::Op(op) => self.arithmetic(op, shape, operands)?,
            Instruction::Constant(lanes) => {
                ensure!(
                    lanes.iter().all(|&lane| lane <= mask(shape.bits)),
                    "this constant does not fit in {} bits",
                    shape.bits
                );
            }
            Instruction::Phi(blocks) => {
                let follows_phi =
                    |before: usize| matches!(function.instruction(neighbours[before]), Instruction::Phi(_));
                ensure!(position.checked_sub(1).is_none_or(follows_phi), "phis come first in their block");
                ensure!(
                    operands.iter().all(|operand| function.shape(operand.value) == shape),
                    "a phi's operands have its shape"
                );
                let mut blocks = blocks.to_vec();
                blocks.sort_unstable();
                ensure!(
                    blocks == self.predecessors[block.index()],
                    "a phi has one operand for each predecessor of its block"
                );
                ensure!(!blocks.is_empty(), "a phi needs a block that has a predecessor");
            }
            Instruction::Opaque(name) | Instruction::Effect(name) => {
                ensure!(is_word(name), "{name:?} cannot name an operation")
            }
            Instruction::Branch(..) => {
                ensure!(function.shape(operands[0].value) == Shape::scalar(1), "a branch takes one bit")
            }
            Instruction::Input(_) | Instruction::Output(_) | Instruction::Jump(_) => {}
        }
        Ok(())
    }

    fn operand(&self, operand: Operand, (block, position): (Block, u32), user: Instruction<'_>) -> Check {
        let Some(&Some((home, defined_at))) = self.places.get(operand.value.index()) else {
            return Err("is not in this function".to_owned());
        };
        ensure!(block.index() < self.predecessors.len(), "comes from a block of another function");
        ensure!(self.function.has_result(operand.value), "gives no value");
        let is_never_read = matches!(user, Instruction::Phi(_)) && !self.dominators.is_reached(block.index());
        let is_available =
            if home == block { defined_at < position } else { self.dominators.dominates(home.index(), block.index()) };
        ensure!(is_available || is_never_read, "is not defined on every path to here");
        let (lanes, swizzle) = (self.function.shape(operand.value).lanes, operand.swizzle);
        ensure!(
            swizzle.reach() <= lanes,
            "reads `.{swizzle}` of a value that has {lanes} lane{}",
            plural(lanes.into())
        );
        let is_whole = operand == crate::builder::whole(operand.value, self.function.shape(operand.value));
        ensure!(is_whole || matches!(user, Instruction::Op(_)), "has a swizzle, which only arithmetic takes");
        Ok(())
    }

    fn arithmetic(&self, op: Op, result: Shape, operands: &[Operand]) -> Check {
        let (info, name) = (op.info(), &op.info().name);
        let count = info.operands.len();
        ensure!(operands.len() == count, "`{name}` takes {count} operand{}, but has {}", plural(count), operands.len());
        let read = |operand: &Operand| Shape::vector(self.function.shape(operand.value).bits, operand.swizzle.count());
        let bits = info.shared(result, |index| read(&operands[index])).bits;
        let shared = Shape { bits, lanes: result.lanes };
        ensure!(info.sizes().contains(bits), "`{name}` works on {} bits, not {bits}", info.sizes());
        for (index, (ty, operand)) in info.operands.iter().zip(operands).enumerate() {
            let (wanted, found) = (ty.shape(shared), read(operand));
            ensure!(
                wanted == found,
                "operand {} of `{name}` has the shape `:{found}`, but must have `:{wanted}`",
                index + 1
            );
        }
        let wanted = info.result.shape(shared);
        ensure!(wanted == result, "this `{name}` gives the shape `:{wanted}`, not `:{result}`");
        Ok(())
    }
}

fn plural(count: usize) -> &'static str {
    if count == 1 { "" } else { "s" }
}
