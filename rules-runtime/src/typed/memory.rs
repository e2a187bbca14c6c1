//! Giving each instruction the state that memory has where it stands.
//!
//! A block with one predecessor goes on from that one's last state. Any other starts from an unknown state, as does
//! what follows an unknown effect.

use super::function::{Body, NOTHING};
use crate::ir::{Def, Dominators, Value};
use crate::semantics::{Access, OpInfo, Opcode, TypeClass, ValueType};

/// The type of a state of memory.
pub const STATE: ValueType = TypeClass::Memory.sized(64);

/// What an instruction does with memory, beyond what its operands show.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Sight {
    /// It leaves memory alone.
    #[default]
    Nothing,
    /// It, or whoever handles its trap, may read any byte.
    Reads,
    /// It may also write any.
    Clobbers,
}

/// A function whose instructions are to get their states of memory.
pub trait Threaded {
    /// The instructions of the block with this index.
    fn values_mut(&mut self, block: usize) -> &mut Vec<Value>;

    /// The declaration of an instruction's opcode, if it has one.
    fn info(&self, value: Value) -> Option<&OpInfo>;

    /// Makes an effect that is in no block yet, and may read a state.
    fn add_effect(&mut self, ty: ValueType, state: Option<Value>) -> Value;

    /// Notes the state where an instruction stands. With any access, that is its last operand too.
    fn set_state(&mut self, value: Value, state: Value, access: Access);
}

/// `sights` is by value. `edges` are the pairs of a block and a successor, by index.
pub fn thread(
    body: &mut impl Threaded,
    sights: &[Sight],
    dominators: &Dominators,
    edges: impl Iterator<Item = (usize, usize)>,
) {
    let mut predecessors = vec![Vec::new(); dominators.preorder().len()];
    edges.for_each(|(from, to)| predecessors[to].push(from));
    let mut last_states = vec![None; predecessors.len()];
    for &(block, _) in dominators.preorder() {
        let values = std::mem::take(body.values_mut(block));
        let mut walk = Walk { body, values: Vec::with_capacity(values.len() + 2), state: NOTHING, is_seen: true };
        let only = if let [only] = predecessors[block][..] { Some(only) } else { None };
        match only.filter(|&only| dominators.parent(block) == Some(only)).and_then(|only| last_states[only]) {
            Some(state) => walk.state = state,
            None => walk.forget(),
        }
        values.into_iter().for_each(|value| walk.add(value, sights.get(value.index()).copied().unwrap_or_default()));
        walk.observe();
        last_states[block] = Some(walk.state);
        *body.values_mut(block) = walk.values;
    }
}

struct Walk<'a, B> {
    body: &'a mut B,
    values: Vec<Value>,
    state: Value,
    /// Whether the state lives whatever the next write becomes.
    is_seen: bool,
}

impl<B: Threaded> Walk<'_, B> {
    fn add(&mut self, value: Value, sight: Sight) {
        let effects = self.body.info(value).map(|info| (info.form.access, info.may_trap()));
        let (access, may_trap) = effects.unwrap_or((Access::None, false));
        if sight != Sight::Nothing || may_trap {
            self.observe();
        }
        self.body.set_state(value, self.state, access);
        self.values.push(value);
        if access == Access::Writes {
            (self.state, self.is_seen) = (value, false);
        }
        if sight == Sight::Clobbers {
            self.forget();
        }
    }

    fn observe(&mut self) {
        if !std::mem::replace(&mut self.is_seen, true) {
            self.values.push(self.body.add_effect(TypeClass::Nothing.sized(1), Some(self.state)));
        }
    }

    fn forget(&mut self) {
        self.state = self.body.add_effect(STATE, None);
        self.values.push(self.state);
    }
}

impl<Op: Opcode> Threaded for Body<Op> {
    fn values_mut(&mut self, block: usize) -> &mut Vec<Value> {
        &mut self.blocks[block].values
    }

    fn info(&self, value: Value) -> Option<&OpInfo> {
        if let Def::Op(op) = self.node(value).def { Some(op.info()) } else { None }
    }

    fn add_effect(&mut self, ty: ValueType, state: Option<Value>) -> Value {
        self.add(Def::Effect, ty, state.into_iter())
    }

    fn set_state(&mut self, value: Value, state: Value, access: Access) {
        self.nodes[value.index()].memory = state;
        if access != Access::None {
            self.fill_operand(value, self.operands_of(value).len() - 1, state);
        }
    }
}
