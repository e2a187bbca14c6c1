//! Giving each instruction the state that memory has where it stands.
//!
//! A block with one predecessor goes on from that one's last state. Any other starts from an unknown state, as does
//! what follows an unknown effect.

use super::function::{Body, NOTHING, part};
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
    fn values(&self, block: usize) -> &[Value];

    /// Gives it others.
    fn set_values(&mut self, block: usize, values: &[Value]);

    /// The declaration of an instruction's opcode, if it has one.
    fn info(&self, value: Value) -> Option<&OpInfo>;

    /// Makes an effect that is in no block yet, and may read a state.
    fn add_effect(&mut self, ty: ValueType, state: Option<Value>) -> Value;

    /// Notes the state where an instruction stands. With any access, that is its last operand too.
    fn set_state(&mut self, value: Value, state: Value, access: Access);
}

/// `sights` is by value. `targets` has the index of a block for each edge that leads to it.
pub fn thread(
    body: &mut impl Threaded,
    sights: &[Sight],
    dominators: &Dominators,
    targets: impl Iterator<Item = usize>,
) {
    // For each block: how many edges lead to it, and the state at its end.
    let mut blocks = vec![(0_u32, None); dominators.preorder().len()];
    targets.for_each(|to| blocks[to].0 += 1);
    let mut walk = Walk { body, values: Vec::with_capacity(64), state: NOTHING, is_seen: true };
    for &(block, _) in dominators.preorder() {
        // The only predecessor of a block that is reached is its parent.
        match dominators.parent(block).filter(|_| blocks[block].0 == 1).and_then(|only| blocks[only].1) {
            Some(state) => walk.state = state,
            None => walk.forget(),
        }
        for index in 0..walk.body.values(block).len() {
            let value = walk.body.values(block)[index];
            walk.add(value, sights.get(value.index()).copied().unwrap_or_default());
        }
        walk.observe();
        blocks[block].1 = Some(walk.state);
        walk.body.set_values(block, &walk.values);
        walk.values.clear();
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
    #[inline]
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
    #[inline]
    fn values(&self, block: usize) -> &[Value] {
        part(&self.values, &self.blocks[block].values)
    }

    fn set_values(&mut self, block: usize, values: &[Value]) {
        let own = &mut self.blocks[block].values;
        if values.len() > own.len() {
            own.start = self.values.len() as u32;
            self.values.extend_from_slice(values);
        } else {
            self.values[own.start as usize..][..values.len()].copy_from_slice(values);
        }
        own.end = own.start + values.len() as u32;
    }

    fn info(&self, value: Value) -> Option<&OpInfo> {
        if let Def::Op(op) = self.node(value).def { Some(op.info()) } else { None }
    }

    fn add_effect(&mut self, ty: ValueType, state: Option<Value>) -> Value {
        self.add(Def::Effect, ty, state.as_slice())
    }

    #[inline]
    fn set_state(&mut self, value: Value, state: Value, access: Access) {
        self.nodes[value.index()].memory = state;
        if access != Access::None {
            self.fill_operand(value, self.node(value).operands.len() - 1, state);
        }
    }
}
