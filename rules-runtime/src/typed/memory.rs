//! Giving each instruction the state that memory has where it stands.
//!
//! A block with one predecessor goes on from that one's last state. Any other starts from an unknown state, as does
//! what follows an unknown effect.

use std::iter::empty;

use super::function::{Body, NOTHING};
use crate::ir::{Def, Dominators, Value};
use crate::semantics::{Access, Opcode, TypeClass, ValueType};

/// The type of a state of memory.
pub(super) const STATE: ValueType = TypeClass::Memory.sized(64);

/// What an instruction does with memory, beyond what its operands show.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Sight {
    #[default]
    Nothing,
    /// It, or whoever handles its trap, may read any byte.
    Reads,
    /// It may also write any.
    Clobbers,
}

/// `sights` is by node. `edges` are the pairs of a block and a successor, by index.
pub(super) fn thread<Op: Opcode>(
    body: &mut Body<Op>,
    sights: &[Sight],
    dominators: &Dominators,
    edges: impl Iterator<Item = (usize, usize)>,
) {
    let mut predecessors = vec![Vec::new(); body.blocks.len()];
    edges.for_each(|(from, to)| predecessors[to].push(from));
    let mut last_states = vec![None; body.blocks.len()];
    for &(block, _) in dominators.preorder() {
        let values = std::mem::take(&mut body.blocks[block].values);
        let mut walk = Walk { body, values: Vec::with_capacity(values.len() + 2), state: NOTHING, is_seen: true };
        let only = if let [only] = predecessors[block][..] { Some(only) } else { None };
        match only.filter(|&only| dominators.parent(block) == Some(only)).and_then(|only| last_states[only]) {
            Some(state) => walk.state = state,
            None => walk.forget(),
        }
        values.into_iter().for_each(|value| walk.add(value, sights.get(value.index()).copied().unwrap_or_default()));
        walk.observe();
        last_states[block] = Some(walk.state);
        body.blocks[block].values = walk.values;
    }
}

struct Walk<'a, Op> {
    body: &'a mut Body<Op>,
    values: Vec<Value>,
    state: Value,
    /// Whether the state lives whatever the next write becomes.
    is_seen: bool,
}

impl<Op: Opcode> Walk<'_, Op> {
    fn add(&mut self, value: Value, sight: Sight) {
        let info = if let Def::Op(op) = self.body.node(value).def { Some(op.info()) } else { None };
        if sight != Sight::Nothing || info.is_some_and(|info| info.may_trap()) {
            self.observe();
        }
        self.body.nodes[value.index()].memory = self.state;
        self.values.push(value);
        if let Some(info) = info.filter(|info| info.form.access != Access::None) {
            self.body.fill_operand(value, info.operands.len() - 1, self.state);
            if info.form.access == Access::Writes {
                (self.state, self.is_seen) = (value, false);
            }
        }
        if sight == Sight::Clobbers {
            self.forget();
        }
    }

    fn observe(&mut self) {
        if !std::mem::replace(&mut self.is_seen, true) {
            self.values.push(self.body.add(Def::Effect, TypeClass::Nothing.sized(1), [self.state].into_iter()));
        }
    }

    fn forget(&mut self) {
        self.state = self.body.add(Def::Effect, STATE, empty());
        self.values.push(self.state);
    }
}
