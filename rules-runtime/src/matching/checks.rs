//! The checks that a search is made of.
//!
//! Each node of a pattern has a slot, which holds the operand that it stands for. Slot 0 is the root, and a node's
//! operands have consecutive slots. A slot's swizzle is composed from the root down, so that its lanes line up with
//! the root's.

use super::search::{Offer, Search, Slots};
use crate::facts::Samples;
use crate::graph::{Graph, Marks};
use crate::ir::{AnyIr, Def, Operand, STATE_OPERANDS, Swizzle, Value};
use crate::semantics::{AnyOpcode, Flags, Formula, Kind, Role, Term, TypeClass, Word};

/// The outcome of part of a search: success, or its conflict set. That has a bit for each choice of operand order that
/// the failure depends on, so backtracking can jump over the others.
pub type Attempt = Result<(), u64>;

/// The bit of an [`Attempt`] for the commutative node with this number. Those past the last bit share it.
pub fn choice_bit(choice: usize) -> u64 {
    1 << choice.min(u64::BITS as usize - 1)
}

/// The set of every number of lanes, for [`Match::root_lanes`].
pub const ANY_LANES: u32 = 0x1fffe;

/// A match in progress at one instruction.
pub struct Match<'a, I: AnyIr>(pub(super) Search<'a, I>);

// Thousands of searches call these, and few run often, so inlining them would only slow the build.
impl<'a, I: AnyIr> Match<'a, I> {
    /// Starts at `root`, with its operands in the slots from 1.
    #[inline]
    pub(crate) fn new(ir: &'a I, graph: &'a mut Graph, slots: &'a mut Slots, options: &'a [i64], root: Value) -> Self {
        slots.operands[0] = Operand::whole(root, ir.shape(root).lanes);
        copy_operands(ir, root, &mut slots.operands[1..]);
        Match(Search { ir, graph, slots, options, root })
    }

    /// Starts at one lane of an instruction that works lane by lane.
    #[inline]
    pub(crate) fn at_lane(
        ir: &'a I,
        graph: &'a mut Graph,
        slots: &'a mut Slots,
        options: &'a [i64],
        root: Operand,
    ) -> Self {
        let mut search = Match::new(ir, graph, slots, options, root.value);
        if ir.shape(root.value).lanes != 1 {
            search.0.slots.operands[0] = root;
            if let Def::Op(op) = ir.def(root.value) {
                search.enter_vector(root, op, 1);
            }
        }
        search
    }

    /// Ends the search of a `select` rule, which has `count` slots. It notes the match and fails, so that the other
    /// orders of operands and the other rules are tried too.
    #[inline(always)]
    pub fn offer(&mut self, rule: u32, count: usize) -> bool {
        let Slots { operands, swapped, offers, offered, .. } = &mut *self.0.slots;
        let swaps = swapped[..count].iter().rfold(0, |swaps, &is_swapped| swaps << 1 | u64::from(is_swapped));
        offers.push(Offer { rule, start: offered.len() as u32, swaps });
        offered.extend_from_slice(&operands[..count]);
        false
    }

    /// [`Match::offer`], compiled for one number of slots.
    #[inline(never)]
    pub fn offer_of<const COUNT: usize>(&mut self, rule: u32) -> bool {
        self.offer(rule, COUNT)
    }

    /// The operand in a slot.
    #[inline]
    pub fn slot(&self, slot: usize) -> Operand {
        self.0.slots.operands[slot]
    }

    /// The size of the operand in a slot.
    #[inline]
    pub fn bits(&self, slot: usize) -> u8 {
        self.0.ir.shape(self.slot(slot).value).bits
    }

    /// The constant in a slot, if it reads one lane of one. Of 128 bits, these are the low 64.
    #[inline(always)]
    pub fn number(&self, slot: usize) -> Option<u64> {
        let Operand { value, swizzle } = self.slot(slot);
        let is_number = self.0.ir.def(value) == Def::Constant && swizzle.count() == 1;
        is_number.then(|| self.0.ir.word(value, swizzle.lane(0)).low())
    }

    /// The values of the options.
    pub fn options(&self) -> &'a [i64] {
        self.0.options
    }

    /// The function that is being rewritten.
    pub fn ir(&self) -> &'a I {
        self.0.ir
    }

    /// Whether the slot holds an `op`. If so, its operands are put in the slots from `first`.
    #[inline(never)]
    pub fn op(&mut self, slot: usize, op: I::Op, first: usize) -> bool {
        let read = self.slot(slot);
        if self.0.ir.def(read.value) != Def::Op(op) {
            return false;
        }
        if read.swizzle.count() != 1 || self.0.ir.shape(read.value).lanes != 1 {
            // Lanes of a fixed-width result are different functions, so they must be read in order.
            let in_order = !op.info().result.is_vector() || read.swizzle == Swizzle::identity(read.swizzle.count());
            return in_order && self.enter_vector(read, op, first);
        }
        copy_operands(self.0.ir, read.value, &mut self.0.slots.operands[first..]);
        true
    }

    /// Like [`Match::op`], for any of `ops`.
    #[inline(never)]
    pub fn any_op(&mut self, slot: usize, ops: &[I::Op], first: usize) -> bool {
        matches!(self.0.ir.def(self.slot(slot).value), Def::Op(op) if ops.contains(&op) && self.op(slot, op, first))
    }

    /// Like [`Match::any_op`], where the slot must read exactly the lanes of `swizzle`.
    #[inline(never)]
    pub fn swizzled_op(&mut self, slot: usize, ops: &[I::Op], swizzle: Swizzle, first: usize) -> bool {
        let read = Operand { value: self.slot(slot).value, swizzle };
        let Def::Op(op) = self.0.ir.def(read.value) else { return false };
        ops.contains(&op) && reads(self.slot(slot), read) && self.enter_vector(read, op, first)
    }

    #[inline(never)]
    fn enter_vector(&mut self, read: Operand, op: I::Op, first: usize) -> bool {
        for (index, ty) in op.info().operands.iter().enumerate() {
            let operand = self.0.ir.operand(read.value, index);
            self.0.slots.operands[first + index] =
                if ty.lanes.is_none() { operand.then(read.swizzle) } else { operand };
        }
        true
    }

    /// Exchanges a slot with the next. Returns false if that put them back as they were.
    #[inline(never)]
    pub fn swap(&mut self, slot: usize) -> bool {
        self.0.slots.operands.swap(slot, slot + 1);
        self.0.slots.swapped[slot] ^= true;
        self.0.slots.swapped[slot]
    }

    /// Runs `rest` on both orders of a slot and the next, but skips the second if the failure did not depend on `choice`.
    pub fn either(&mut self, slot: usize, choice: u64, mut rest: impl FnMut(&mut Self) -> Attempt) -> Attempt {
        let first = match rest(self) {
            Err(conflicts) if conflicts & choice != 0 => conflicts,
            settled => return settled,
        };
        self.swap(slot);
        let Err(second) = rest(self) else { return Ok(()) };
        self.swap(slot);
        Err(if second & choice != 0 { first | second } else { second })
    }

    /// Whether the instruction in the slot has none of `flags`.
    #[inline(never)]
    pub fn lacks(&mut self, slot: usize, flags: Flags) -> bool {
        let value = self.slot(slot).value;
        !self.0.ir.flags(value).intersects(flags) && self.0.graph.heed_demands(value, flags).is_empty()
    }

    /// Whether the instruction in the slot has one of `flags`.
    #[inline]
    pub fn has(&mut self, slot: usize, flags: Flags) -> bool {
        !self.lacks(slot, flags)
    }

    /// Whether the slot's size is in the set `sizes`.
    #[inline(never)]
    pub fn sized(&self, slot: usize, sizes: u8) -> bool {
        self.bits(slot) & sizes != 0
    }

    /// Whether the bit for the root's number of lanes is set in `counts`.
    #[inline(never)]
    pub fn root_lanes(&self, counts: u32) -> bool {
        // Only a typed vector has more than 16 lanes, and only a rule that takes every count takes it.
        let lanes = self.0.ir.value_type(self.0.root).lanes();
        counts.unbounded_shr(lanes.into()) & 1 != 0 || counts == ANY_LANES
    }

    /// Whether two slots read the same lanes of the same value.
    #[inline(never)]
    pub fn same(&self, slot: usize, other: usize) -> bool {
        self.slot(slot) == self.slot(other)
    }

    /// Whether the values in two slots have one size.
    #[inline(never)]
    pub fn same_size(&self, slot: usize, other: usize) -> bool {
        self.bits(slot) == self.bits(other)
    }

    /// Whether the types in two slots are of one class.
    #[inline(never)]
    pub fn same_class(&self, slot: usize, other: usize) -> bool {
        self.class(slot, self.0.ir.value_type(self.slot(other).value).class())
    }

    /// Whether the slot reads `swizzle` of what the slot `variable` reads.
    #[inline(never)]
    pub fn same_swizzled(&self, slot: usize, variable: usize, swizzle: Swizzle) -> bool {
        let variable = self.slot(variable);
        swizzle.reach() <= variable.swizzle.count() && reads(self.slot(slot), variable.then(swizzle))
    }

    /// Puts the first `lanes` lanes of the slot's value in the slot `variable`, if it has that many.
    #[inline(never)]
    pub fn bind_whole(&mut self, slot: usize, variable: usize, lanes: u8) -> bool {
        let value = self.slot(slot).value;
        self.0.slots.operands[variable] = Operand::whole(value, lanes);
        lanes <= self.0.ir.shape(value).lanes
    }

    /// Whether an opcode with a result of that kind made the slot's value.
    #[inline(never)]
    pub fn typed(&self, slot: usize, kind: Kind) -> bool {
        matches!(self.0.ir.def(self.slot(slot).value), Def::Op(op) if op.info().result.kind.resembles(kind))
    }

    /// Whether the slot's type is of that class.
    #[inline(never)]
    pub fn class(&self, slot: usize, class: TypeClass) -> bool {
        let own = self.0.ir.value_type(self.slot(slot).value).class();
        own == class || class == TypeClass::Any && own.is_value()
    }

    /// Whether the slot holds the state that memory has at the root, so that a new instruction there can read it.
    #[inline(never)]
    pub fn is_current_memory(&mut self, slot: usize) -> bool {
        self.0.ir.memory_at(self.0.root).is_some_and(|state| self.0.graph.current(state) == self.slot(slot).value)
    }

    /// Whether the write in the slot goes when the root does: it cannot trap, and only the next write reads its state.
    #[inline(never)]
    pub fn is_unobserved(&mut self, slot: usize) -> bool {
        let value = self.slot(slot).value;
        !self.0.graph.has(value, Marks::PINNED) && self.0.use_count(value) == Some(1)
    }

    /// Whether the slot holds a constant.
    #[inline(never)]
    pub fn constant(&self, slot: usize) -> bool {
        self.0.ir.def(self.slot(slot).value) == Def::Constant
    }

    /// Whether every lane of the slot is the constant `value`, truncated or extended with its sign.
    #[inline(never)]
    pub fn int(&self, slot: usize, value: u64) -> bool {
        self.has_only(slot, Word::from_signed(value, self.bits(slot)))
    }

    /// Whether every lane of the slot is the constant `value`, truncated.
    pub fn wide(&self, slot: usize, value: u128) -> bool {
        self.has_only(slot, Word::truncate(value & crate::semantics::word::mask(self.bits(slot))))
    }

    #[inline(always)]
    fn has_only(&self, slot: usize, wanted: I::Word) -> bool {
        let Operand { value, swizzle } = self.slot(slot);
        self.0.ir.def(value) == Def::Constant && swizzle.lanes().all(|lane| self.0.ir.word(value, lane) == wanted)
    }

    /// Whether every lane of the slot is the float that has these bits at 16, 32 and 64 bits.
    #[inline(never)]
    pub fn float(&self, slot: usize, half: u16, single: u32, double: u64) -> bool {
        match self.bits(slot) {
            16 => self.int(slot, half.into()),
            32 => self.int(slot, single.into()),
            64 => self.int(slot, double),
            _ => false,
        }
    }

    /// Whether the slot holds a constant, and `test` is true of each lane.
    #[inline(never)]
    pub fn all(&mut self, slot: usize, test: &Formula) -> bool {
        self.constant(slot) && !self.some_lane_gives(slot, test, 0)
    }

    /// Whether the slot holds a constant, and `test` is true of some lane.
    #[inline(never)]
    pub fn any(&mut self, slot: usize, test: &Formula) -> bool {
        self.some_lane_gives(slot, test, 1)
    }

    fn some_lane_gives(&mut self, slot: usize, test: &Formula, answer: u64) -> bool {
        let (ir, bits, Operand { value, swizzle }) = (self.0.ir, self.bits(slot), self.slot(slot));
        let values = I::Word::scratch(&mut self.0.slots.values);
        let gives_answer = |lane: u8| test.run(values, |_| bits, |_, _| ir.word(value, lane)) == answer.into();
        ir.def(value) == Def::Constant && swizzle.lanes().any(gives_answer)
    }

    /// Whether a condition that is written in Rust holds of the slot.
    #[inline]
    pub fn test(&mut self, slot: usize, condition: impl FnOnce(&mut Search<'a, I>, Operand) -> bool) -> bool {
        let operand = self.slot(slot);
        condition(&mut self.0, operand)
    }

    /// Whether a condition that is written in Rust holds of several slots.
    pub fn test_many(
        &mut self,
        slots: &[usize],
        condition: impl FnOnce(&mut Search<'a, I>, &[Operand]) -> bool,
    ) -> bool {
        let operands: Vec<Operand> = slots.iter().map(|&slot| self.slot(slot)).collect();
        self.0.slots.lacked_users = false;
        condition(&mut self.0, &operands) || self.0.slots.lacked_users
    }

    /// Whether `check` fails. During the sweep, one that needs lists of users may yet do so.
    pub fn not(&mut self, check: impl FnOnce(&mut Self) -> bool) -> bool {
        self.0.slots.lacked_users = false;
        !check(self) || self.0.slots.lacked_users
    }

    /// [`Match::guard`], for one that reads options.
    #[inline(never)]
    pub fn guard_with_options(&mut self, guard: &Formula) -> bool {
        self.guard(&guard.with_options(self.0.options))
    }

    /// Whether `test` is known to be true of each lane of the slot.
    #[inline(never)]
    pub fn known(&mut self, slot: usize, test: &Formula) -> bool {
        if self.constant(slot) {
            return !self.some_lane_gives(slot, test, 0);
        }
        let (operand, bits) = (self.slot(slot), self.bits(slot));
        self.0.graph.facts.prepare(self.0.ir, operand.value);
        self.0.graph.facts.run(self.0.ir, test, |_| bits, |_, _| operand).bits.ones == 1
    }

    /// Like [`Match::known`], for a test that needs some fact to hold. Of most values there is none, or it allows one of
    /// the samples of which the test is false.
    #[inline(never)]
    pub fn known_by_facts(&mut self, slot: usize, test: &Formula, failing: u8) -> bool {
        let (ir, value) = (self.0.ir, self.slot(slot).value);
        (ir.def(value) == Def::Constant || self.0.graph.facts.excludes(ir, value, Samples(failing)))
            && self.known(slot, test)
    }

    /// Whether `guard` is known to be true in every lane. Its inputs are slots.
    #[inline(never)]
    pub fn guard(&mut self, guard: &Formula) -> bool {
        let (ir, Slots { operands, values, .. }) = (self.0.ir, &mut *self.0.slots);
        let is_one_number = |term: &Term| {
            let Term::Input(slot, ..) = *term else { return true };
            let operand = operands[slot as usize];
            operand.swizzle.count() == 1 && ir.def(operand.value) == Def::Constant
        };
        if !guard.terms.iter().all(is_one_number) {
            return self.guard_by_lanes(guard);
        }
        let number = |slot: u16, _| ir.word(operands[slot as usize].value, operands[slot as usize].swizzle.lane(0));
        guard.run(I::Word::scratch(values), |slot| ir.shape(operands[slot as usize].value).bits, number).low() != 0
    }

    #[inline(never)]
    fn guard_by_lanes(&mut self, guard: &Formula) -> bool {
        let (ir, facts, Slots { operands, values, .. }) = (self.0.ir, &mut self.0.graph.facts, &mut *self.0.slots);
        let size_of = |slot: u16| ir.shape(operands[slot as usize].value).bits;
        let (mut lanes, mut all_constant) = (1, true);
        for term in guard.terms.iter() {
            let Term::Input(slot, lane, _) = *term else { continue };
            let Operand { value, swizzle } = operands[slot as usize];
            facts.prepare(ir, value);
            all_constant &= ir.def(value) == Def::Constant;
            lanes = lanes.max(if lane.is_none() { swizzle.count() } else { 1 });
        }
        (0..lanes).all(|lane| {
            let pick = |slot: u16, at: u8| {
                let operand = operands[slot as usize];
                operand.then(Swizzle::new(&[at.min(operand.swizzle.count() - 1)]))
            };
            if !all_constant {
                // The facts of a vector are those that all its lanes share, so one that is named is traced to its source.
                let input = |slot: u16, at: Option<u8>| {
                    let read = pick(slot, at.unwrap_or(lane));
                    match ir.def(read.value) {
                        Def::Op(op) if at.is_some() && op.info().role == Role::Gather => {
                            ir.operand(read.value, read.swizzle.lane(0).into())
                        }
                        _ => read,
                    }
                };
                return facts.run(ir, guard, size_of, input).bits.ones == 1;
            }
            let input = |slot: u16, at: Option<u8>| {
                let Operand { value, swizzle } = pick(slot, at.unwrap_or(lane));
                ir.word(value, swizzle.lane(0))
            };
            guard.run(I::Word::scratch(values), size_of, input).low() != 0
        })
    }

    /// Like [`Match::test`], for a condition on uses. During the sweep, one that needs more than counts may hold.
    #[inline]
    pub fn test_uses(&mut self, slot: usize, condition: impl FnOnce(&mut Search<'a, I>, Operand) -> bool) -> bool {
        self.0.slots.lacked_users = false;
        self.test(slot, condition) || self.0.slots.lacked_users
    }

    /// Ends a search that has conditions on uses. During the sweep a duplicate may yet add a use, so the rule does not
    /// fire, and the driver comes back to the root afterwards. Returns whether that is so.
    #[inline]
    pub fn defer(&mut self) -> bool {
        self.0.slots.deferred = !self.0.graph.uses_are_final;
        self.0.slots.deferred
    }

    /// [`Match::defer`], as the last check of a search.
    #[inline]
    pub fn matched_on_uses(&mut self) -> bool {
        self.defer();
        true
    }
}

/// Puts an instruction's operands in the first of `slots`.
#[inline(always)]
fn copy_operands<I: AnyIr>(ir: &I, user: Value, slots: &mut [Operand]) {
    let first_three = ir.first_operands(user);
    if !first_three.is_whole() {
        return slots.iter_mut().zip(ir.each_operand(user)).for_each(|(slot, operand)| *slot = operand);
    }
    // With a fixed bound, the loop is unrolled.
    for index in (0..STATE_OPERANDS).filter(|&index| index < first_three.count()) {
        slots[index] = first_three.operand(index);
    }
}

/// Whether `operand` reads what `wanted` does, where a single wanted lane may be repeated.
fn reads(operand: Operand, wanted: Operand) -> bool {
    operand == if wanted.swizzle.count() == 1 { wanted.fit(operand.swizzle.count()) } else { wanted }
}
