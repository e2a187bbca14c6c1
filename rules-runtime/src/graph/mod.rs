//! The side table of a run: which instructions are alive, how often each is used, and what replaced the others.
//!
//! The driver keeps it up to date, and searches read it.

mod demands;
mod edits;
mod readings;
mod stale;
mod traps;
mod users;

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::facts;
use crate::ir::{AnyIr, Def, Operand, Value, arena, each_read, later_operands};
use crate::semantics::{Flags, Typing};
use demands::Demands;
use readings::Readings;
use traps::has_trapping_opcode;
pub(crate) use users::MAX_USES_SEEN;
pub use users::Use;
use users::Users;

/// What a value may be to the patterns of its users. Class 0 can only be a variable.
pub type Class = u16;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Marks(u8);

bitflags::bitflags! {
    impl Marks: u8 {
        const LIVE = 1;
        /// Replaced: `uses` holds the successor's id.
        const FORWARDED = 1 << 1;
        /// A move, a vector or a vector constant, which arithmetic users may read through.
        const COPY = 1 << 2;
        /// Anything but a constant that has been cleaned.
        const VARYING = 1 << 3;
        /// Has an effect or may trap, so it lives without uses.
        const PINNED = 1 << 4;
        /// On the worklist.
        const QUEUED = 1 << 5;
        /// For a walk that visits each value once. The walk clears it again.
        const SEEN = 1 << 6;
        /// Its facts wait to be worked out again.
        const STALE = 1 << 7;
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ValueInfo {
    pub uses: u32,
    /// The index in the layout. A new instruction has that of the one it replaces.
    pub position: u32,
    pub class: Class,
    pub marks: Marks,
    /// The bits of [`ValueInfo::demanded`]. All demands fit in a byte, which keeps this struct at 16.
    demanded: u8,
    /// The id of the only user plus 1, or 0. A duplicate of that user would read this value too, so it need not be
    /// hashed until the value has a second use.
    unhashed_user: u32,
}

impl ValueInfo {
    /// The flags that it has because of what reads it.
    #[inline]
    pub fn demanded(&self) -> Flags {
        Flags::from_bits_retain(self.demanded.into())
    }

    #[inline]
    pub fn set_unhashed_user(&mut self, user: Value) {
        self.unhashed_user = user.0 + 1;
    }
}

#[derive(Debug, Default)]
pub(crate) struct Graph {
    pub(crate) values: Vec<ValueInfo>,
    pub(crate) users: Users,
    pub(crate) demands: Demands,
    pub facts: facts::Cache,
    pub(crate) readings: Readings,
    /// Instructions at which a rule may fire, by position and then by [`Graph::rank`].
    queue: BinaryHeap<Reverse<(u32, u32)>>,
    /// Of the instructions of one position, those from this id on are matched users first.
    pub(crate) users_first_from: u32,
    /// Instructions whose cached facts may be out of date, by position.
    stale: BinaryHeap<Reverse<(u32, Value)>>,
    stack: Vec<Value>,
    /// Instructions that were not hashed as the only user of some value, which has now gained a use.
    pub(crate) to_hash: Vec<Value>,
    /// How many values there were before this run.
    pub(crate) first_new: usize,
    /// Whether the survey found instructions that nothing needs.
    pub(crate) has_dead: bool,
    /// Whether anything was replaced or redirected since.
    pub(crate) changed: bool,
    /// Whether the sweep is over, so that no use is a copy or duplicate that has yet to be merged.
    pub uses_are_final: bool,
    /// Whether all inexact rules are off.
    pub is_exact: bool,
}

impl Graph {
    #[inline]
    pub fn info(&self, value: Value) -> &ValueInfo {
        &self.values[value.index()]
    }

    #[inline]
    pub(crate) fn info_mut(&mut self, value: Value) -> &mut ValueInfo {
        &mut self.values[value.index()]
    }

    #[inline]
    pub(crate) fn has(&self, value: Value, marks: Marks) -> bool {
        self.info(value).marks.intersects(marks)
    }

    /// Finds what effects depend on, and counts its uses.
    pub(crate) fn survey<I: AnyIr>(&mut self, ir: &I, order: &[Value]) {
        self.first_new = ir.value_count();
        self.values.clear();
        self.values.resize(self.first_new, ValueInfo::default());
        self.to_hash.clear();
        self.users.clear();
        self.demands.clear();
        self.facts.clear();
        self.stale.clear();
        self.queue.clear();
        (self.uses_are_final, self.users_first_from) = (false, u32::MAX);
        let (mut dead, mut rest) = (0, order);
        while let Some(phi) = count_uses(ir, &mut self.values, &mut rest, &mut dead, &mut self.demands) {
            dead -= self.revive(ir, phi) - 1;
        }
        self.mark_demands(ir);
        if ir.dialect().typing == Typing::Unstated {
            self.readings.clear();
            order.iter().for_each(|&value| self.readings.note(ir, value));
        }
        (self.has_dead, self.changed) = (dead != 0, false);
    }

    /// Marks a phi live, with all that it reads from later in the layout, which the survey has passed as dead.
    fn revive<I: AnyIr>(&mut self, ir: &I, phi: Value) -> usize {
        let (mut revived, horizon) = (0, self.info(phi).position);
        self.stack.push(phi);
        while let Some(value) = self.stack.pop() {
            self.info_mut(value).marks |= live_marks(has_trapping_opcode(ir, ir.def(value)));
            revived += 1;
            if self.demands.may_come_from(ir.def(value)) {
                self.demands.readers.push(value);
            }
            for index in 0..ir.operand_count(value) {
                let operand = ir.operand(value, index).value;
                let info = self.info_mut(operand);
                info.uses += 1;
                if info.uses == 1 && !info.marks.contains(Marks::LIVE) && info.position > horizon {
                    self.stack.push(operand);
                }
            }
        }
        revived
    }

    /// Enters an instruction that was just made, at the position of `anchor`.
    #[inline]
    pub(crate) fn adopt<I: AnyIr>(&mut self, ir: &I, value: Value, anchor: Value) {
        assert!(value.index() >= self.values.len(), "the new instruction {value:?} has an id that is not new");
        let info = ValueInfo {
            position: self.info(anchor).position,
            marks: live_marks(has_trapping_opcode(ir, ir.def(value))),
            ..ValueInfo::default()
        };
        arena::pad(&mut self.values, value.index());
        arena::push(&mut self.values, info);
        each_read(ir, value, |index, operand| self.add_use(operand, value, index));
        if self.demands.may_come_from(ir.def(value)) {
            self.demands.readers.push(value);
            self.add_demands_of(ir, value);
        }
        if ir.dialect().typing == Typing::Unstated {
            self.readings.note(ir, value);
        }
    }

    /// Drops those of some new instructions that nothing reads.
    #[cold]
    pub(crate) fn drop_unused<I: AnyIr>(&mut self, ir: &I, made: &[Value]) {
        for &value in made {
            let info = self.info_mut(value);
            if info.uses == 0 && info.marks & (Marks::LIVE | Marks::PINNED) == Marks::LIVE {
                info.marks.remove(Marks::LIVE);
                self.stack.push(value);
                self.bury(ir);
            }
        }
    }

    /// Lets the analyses look through a phi that has been reached, and returns whether it reads a later value.
    pub(crate) fn note_phi<I: AnyIr>(&mut self, ir: &I, phi: Value) -> bool {
        let is_later = |operand: Operand| self.info(operand.value).position >= self.info(phi).position;
        let reads_later_value = ir.each_operand(phi).any(is_later);
        self.facts.note_phi(phi, reads_later_value);
        reads_later_value
    }

    /// It takes any id, also one that the IR has skipped.
    pub(crate) fn is_live(&self, value: Value) -> bool {
        self.values.get(value.index()).is_some_and(|info| info.marks.contains(Marks::LIVE))
    }

    /// The value that stands for `value` now.
    #[inline]
    pub(crate) fn current(&mut self, value: Value) -> Value {
        current(&mut self.values, value)
    }

    /// Makes one operand of `user` read something else.
    pub(crate) fn redirect<I: AnyIr>(&mut self, ir: &mut I, user: Value, index: usize, operand: Operand) {
        let old = ir.operand(user, index).value;
        ir.set_operand(user, index, operand);
        self.add_use(operand.value, user, index);
        self.release(old);
        self.bury(ir);
        self.changed = true;
    }

    /// Hands all uses of `old` to `new`, and drops what that leaves dead. The users still name `old`.
    pub(crate) fn forward<I: AnyIr>(&mut self, ir: &I, old: Value, new: Value) {
        let info = self.info_mut(old);
        let uses = std::mem::replace(&mut info.uses, new.0);
        info.marks = Marks::FORWARDED;
        let demanded = info.demanded();
        if ir.dialect().typing == Typing::Unstated {
            self.readings.add(new, self.readings.of(old));
        }
        if demanded != Flags::NONE {
            self.demand(ir, new, demanded);
        }
        self.gain_uses(new, uses);
        self.stack.push(old);
        self.bury(ir);
        self.changed = true;
    }

    #[inline(always)]
    fn add_use(&mut self, value: Value, user: Value, index: usize) {
        self.users.link(value, user, index);
        self.gain_uses(value, 1);
    }

    #[inline(always)]
    fn gain_uses(&mut self, value: Value, uses: u32) {
        let info = &mut self.values[value.index()];
        info.uses += uses;
        if let Some(user) = std::mem::take(&mut info.unhashed_user).checked_sub(1) {
            self.to_hash.push(Value(user));
        }
        self.uses_changed(value);
    }

    /// Takes one use from a value. If it dies of that, it is left on the stack.
    #[inline(always)]
    fn release(&mut self, value: Value) {
        let value = self.current(value);
        let info = self.info_mut(value);
        info.uses -= 1;
        if info.uses == 0 && !info.marks.contains(Marks::PINNED) {
            info.marks.remove(Marks::LIVE);
            self.stack.push(value);
        } else {
            self.uses_changed(value);
        }
    }

    /// Releases the operands of each dead value on the stack.
    #[inline]
    fn bury<I: AnyIr>(&mut self, ir: &I) {
        while let Some(value) = self.stack.pop() {
            each_read(ir, value, |_, operand| self.release(operand));
        }
    }

    /// Puts an instruction on the worklist.
    #[inline]
    pub(crate) fn enqueue(&mut self, value: Value) {
        let info = &mut self.values[value.index()];
        if info.marks & (Marks::LIVE | Marks::QUEUED) == Marks::LIVE {
            info.marks |= Marks::QUEUED;
            let position = info.position;
            self.queue.push(Reverse((position, self.rank(value.0))));
        }
    }

    /// Reverses the order of the ids that are matched users first. It is its own inverse.
    #[inline]
    fn rank(&self, id: u32) -> u32 {
        if id >= self.users_first_from { !(id - self.users_first_from) } else { id }
    }

    /// The position of the earliest live instruction on the worklist.
    fn earliest_queued(&mut self) -> Option<u32> {
        while let Some(&Reverse((position, rank))) = self.queue.peek() {
            let value = Value(self.rank(rank));
            if self.has(value, Marks::LIVE) {
                return Some(position);
            }
            self.queue.pop();
            self.info_mut(value).marks.remove(Marks::QUEUED);
        }
        None
    }

    /// Takes that instruction from the worklist.
    pub(crate) fn dequeue(&mut self) -> Option<Value> {
        self.earliest_queued()?;
        let Reverse((_, rank)) = self.queue.pop()?;
        let value = Value(self.rank(rank));
        self.info_mut(value).marks.remove(Marks::QUEUED);
        Some(value)
    }
}

/// The marks of an instruction that has not been cleaned yet.
#[inline(always)]
fn live_marks(is_pinned: bool) -> Marks {
    Marks::LIVE | Marks::VARYING | if is_pinned { Marks::PINNED } else { Marks::empty() }
}

/// Takes instructions from the end of `rest` until one is a live phi, and adds those that seem dead to `dead`. Those that
/// may demand something of their operands are noted in `demands`.
#[inline(never)]
fn count_uses<I: AnyIr>(
    ir: &I,
    values: &mut [ValueInfo],
    rest: &mut &[Value],
    dead: &mut usize,
    demands: &mut Demands,
) -> Option<Value> {
    for (position, &value) in rest.iter().enumerate().rev() {
        let (def, info) = (ir.def(value), &mut values[value.index()]);
        let may_trap = has_trapping_opcode(ir, def) && (info.uses != 0 || !traps::is_safe(ir, value));
        let is_pinned = matches!(def, Def::Branch | Def::Effect) || may_trap;
        info.position = position as u32;
        if info.uses | u32::from(is_pinned) == 0 {
            *dead += 1;
            continue;
        }
        if matches!(def, Def::Phi) {
            *rest = &rest[..position];
            return Some(value);
        }
        info.marks = live_marks(is_pinned);
        if demands.may_come_from(def) {
            demands.readers.push(value);
        }
        let first_three = ir.first_operands(value);
        for (index, operand) in (0..).zip(first_three.values) {
            values[operand.index()].uses += u32::from(index < first_three.count);
        }
        if first_three.has_more() {
            later_operands(ir, value).for_each(|operand| values[operand.index()].uses += 1);
        }
    }
    None
}

/// The value that stands for `value` now.
#[inline(always)]
fn current(values: &mut [ValueInfo], value: Value) -> Value {
    let info = &values[value.index()];
    let next = std::hint::select_unpredictable(!info.marks.contains(Marks::FORWARDED), value, Value(info.uses));
    if !values[next.index()].marks.contains(Marks::FORWARDED) { next } else { follow_chain(values, value) }
}

/// Each value on the way is made to name the last.
#[cold]
fn follow_chain(values: &mut [ValueInfo], value: Value) -> Value {
    let mut last = value;
    while values[last.index()].marks.contains(Marks::FORWARDED) {
        last = Value(values[last.index()].uses);
    }
    let mut step = value;
    while step != last {
        step = Value(std::mem::replace(&mut values[step.index()].uses, last.0));
    }
    last
}

/// Makes an instruction's operands name the values that replaced them.
#[inline(never)]
pub(crate) fn follow_operands<I: AnyIr>(ir: &mut I, values: &mut [ValueInfo], user: Value) {
    ir.rename_operands(user, |value| current(values, value));
}
