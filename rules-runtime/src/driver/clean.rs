//! Cleaning one instruction: copy propagation, constant folding and merging with a duplicate.

use super::duplicates::hash_op;
use super::fast_path::{Summary, state_of};
use super::{Driver, Run};
use crate::graph;
use crate::graph::{Graph, Marks};
use crate::ir::{AnyIr, Def, Operand, Value, hash_constant, mix, source_of_copy};
use crate::matching::{Matcher, State};
use crate::semantics::{AnyOpcode, Flags, Folder, MAX_LANES, Role, Typing, ValueType, Word};

impl<I: AnyIr, M: Matcher<I>> Run<'_, I, M> {
    /// Returns the state of the instruction if it survives. Its operands must be clean.
    #[inline(never)]
    pub(super) fn clean_op(&mut self, value: Value, op: I::Op) -> Option<State> {
        let mut summary = Summary::of(self.ir, &self.driver.graph.values, value);
        if summary.reads_a_replaced_value() {
            summary = Summary::after_following(self.ir, &mut self.driver.graph.values, value);
        }
        if summary.reads_a_copy() {
            self.propagate_copies(value);
            summary = Summary::of(self.ir, &self.driver.graph.values, value);
        }
        if summary.is_all_constant() && self.fold(value, op) || op.is_copy() && self.dissolve_copy(value, op) {
            return None;
        }
        match summary.sole_read() {
            Some(operand) => self.driver.graph.info_mut(operand).set_unhashed_user(value),
            None if self.merge(value, hash_op(self.ir, value, op), |ir, _, other| same_op(ir, op, value, other)) => {
                return None;
            }
            None => {}
        }
        let state = state_of(self.ir, self.matcher, &self.driver.graph.values, value, op);
        self.driver.graph.info_mut(value).class = state.class;
        Some(state)
    }

    /// Hashes the instructions that are no longer the only user of a value, and so may have a duplicate.
    #[inline(always)]
    pub(super) fn hash_deferred(&mut self) {
        if !self.driver.graph.to_hash.is_empty() {
            self.hash_each_deferred();
        }
    }

    #[inline(never)]
    fn hash_each_deferred(&mut self) {
        while let Some(value) = self.driver.graph.to_hash.pop() {
            if self.driver.graph.has(value, Marks::LIVE)
                && let Def::Op(op) = self.ir.def(value)
            {
                // It can have an equal only if one of them has changed, and then that one is pending.
                self.look_up(value, hash_op(self.ir, value, op), |_, _, _| false);
            }
        }
    }

    /// Cleans a constant of one number. Front ends make one for each use, so most are equal to `other`.
    #[inline(always)]
    pub(super) fn merge_constant(&mut self, value: Value, other: Value) {
        match other != value && self.stands_for(other, self.ir.value_type(value), self.ir.word(value, 0), value) {
            true => self.driver.graph.forward(self.ir, value, other),
            false => self.driver.pending.push(value),
        }
    }

    /// A clean constant that can be read where `anchor` stands, if one is quickly found.
    #[inline(always)]
    pub(super) fn existing_constant(&self, anchor: Value, ty: ValueType, lanes: &[I::Word]) -> Option<Value> {
        let (&[number], ..=64, 0) = (lanes, ty.bits(), self.matcher.constant_candidates()) else { return None };
        let other = self.driver.duplicates.first(hash_constant(ty.bits(), number.low()))?;
        self.stands_for(other, ty, number, anchor).then_some(other)
    }

    #[inline(always)]
    fn stands_for(&self, other: Value, ty: ValueType, number: I::Word, anchor: Value) -> bool {
        self.ir.dialect().typing != Typing::Unstated
            && self.driver.graph.info(other).marks & (Marks::LIVE | Marks::VARYING) == Marks::LIVE
            && self.ir.value_type(other) == ty
            && self.ir.word(other, 0) == number
            && self.dominates(other, anchor)
    }

    /// Returns whether the constant survives.
    pub(super) fn clean_constant(&mut self, value: Value) -> bool {
        let shape = self.ir.shape(value);
        let first = self.ir.constant(value, 0);
        // The automaton knows no more of a 128-bit constant than of one whose lanes differ.
        let (mut hash, mut uniform) = (hash_constant(shape.bits, first), shape.bits <= 64);
        for lane in (1..shape.lanes).map(|lane| self.ir.constant(value, lane)) {
            hash = mix(hash, lane);
            uniform &= lane == first;
        }
        if shape.bits > 64 {
            hash = mix(hash, (self.ir.word(value, 0).into() >> 64) as u64);
        }
        let is_unstated = self.ir.dialect().typing == Typing::Unstated;
        let reading = is_unstated.then(|| self.driver.graph.readings.of(value));
        let is_equal = |ir: &I, graph: &Graph, other: Value| {
            ir.def(other) == Def::Constant
                && ir.value_type(other) == ir.value_type(value)
                && (0..shape.lanes).all(|lane| ir.word(other, lane) == ir.word(value, lane))
                && reading.is_none_or(|reading| graph.readings.of(other) == reading)
        };
        if reading.is_none_or(|reading| !reading.is_empty()) && self.merge(value, hash, is_equal) {
            return false;
        }
        let info = self.driver.graph.info_mut(value);
        info.class = self.matcher.constant_class(shape.bits, uniform.then_some(first));
        info.marks = info.marks & !Marks::VARYING | if shape.lanes == 1 { Marks::empty() } else { Marks::COPY };
        true
    }

    /// Replaces a phi that has only one value to choose from.
    pub(super) fn clean_phi(&mut self, phi: Value) {
        let operands = (0..self.ir.operand_count(phi)).map(|index| self.ir.operand(phi, index).value);
        let mut others = operands.filter(|&operand| operand != phi);
        if let Some(only) = others.next()
            && others.all(|operand| operand == only)
            // In a block that is never reached, the one value need not come first.
            && self.dominates(only, phi)
        {
            self.replace(phi, only);
        }
    }

    pub(super) fn follow_operands(&mut self, user: Value) {
        graph::follow_operands(self.ir, &mut self.driver.graph.values, user);
    }

    #[inline(never)]
    fn propagate_copies(&mut self, user: Value) {
        for index in 0..self.ir.operand_count(user) {
            let mut operand = self.ir.operand(user, index);
            while self.driver.graph.has(operand.value, Marks::COPY) {
                if !self.driver.graph.has(operand.value, Marks::VARYING) {
                    self.narrow_constant(user, index, operand);
                    break;
                }
                let Some(source) = source_of_copy(self.ir, operand) else { break };
                operand = source;
                self.driver.graph.redirect(self.ir, user, index, operand);
            }
        }
    }

    /// Makes an operand that reads one number out of a vector constant read a scalar, so that equal numbers are one value.
    fn narrow_constant(&mut self, user: Value, index: usize, operand: Operand) {
        let number = self.ir.word(operand.value, operand.swizzle.lane(0));
        if operand.swizzle.lanes().any(|lane| self.ir.word(operand.value, lane) != number) {
            return;
        }
        let ty = self.ir.value_type(operand.value).lane();
        if let Some(scalar) = self.existing_constant(user, ty, &[number]) {
            let read = Operand::scalar(scalar).fit(operand.swizzle.count());
            return self.driver.graph.redirect(self.ir, user, index, read);
        }
        let scalar = self.add_constant(user, ty, &[number]);
        if self.ir.dialect().typing == Typing::Unstated {
            self.driver.graph.readings.add(scalar, self.driver.graph.readings.of(operand.value));
        }
        self.driver.pending.pop();
        self.driver.graph.redirect(self.ir, user, index, Operand::scalar(scalar).fit(operand.swizzle.count()));
        self.clean_constant(scalar);
        self.follow_operands(user);
    }

    /// Replaces a copy that changes nothing, and turns a vector of one value's lanes into a move.
    #[inline(never)]
    fn dissolve_copy(&mut self, value: Value, op: I::Op) -> bool {
        self.driver.graph.info_mut(value).marks |= Marks::COPY;
        let whole = Operand::whole(value, self.ir.shape(value).lanes);
        let Some(source) = source_of_copy(self.ir, whole) else { return false };
        let dissolves = op.info().role == Role::Gather && self.ir.move_opcode().is_some() || self.is_whole(source);
        if dissolves {
            self.replace_with_read(value, source, Flags::NONE, self.driver.pending.len());
        }
        dissolves
    }

    #[inline(never)]
    fn fold(&mut self, value: Value, op: I::Op) -> bool {
        if self.driver.unfolded.binary_search(&value).is_ok() {
            return false;
        }
        let (first_pending, ty) = (self.driver.pending.len(), self.ir.value_type(value));
        let folded = self.folded(value, op, ty, |ir, index| ir.operand(value, index));
        folded.inspect(|&constant| self.replace_with_read(value, constant, Flags::NONE, first_pending)).is_some()
    }

    /// What an opcode gives on constant operands, as a constant for the replacement of `anchor`.
    #[inline(always)]
    pub(super) fn folded(
        &mut self,
        anchor: Value,
        op: I::Op,
        ty: ValueType,
        operands: impl Fn(&I, usize) -> Operand,
    ) -> Option<Operand> {
        let (ir, info, lane_count) = (&*self.ir, op.info(), self.lanes(ty));
        if !info.has_meaning() || ty.bits() > 8 * size_of::<I::Word>() as u8 {
            return None;
        }
        let sizes = info.size_variables(ty.bits(), |index| ir.shape(operands(ir, index).value).bits);
        let operand = |index: usize, lane: u8| {
            let operand = operands(ir, index);
            ir.word(operand.value, operand.swizzle.lane(lane))
        };
        let scratch = I::Word::scratch(&mut self.driver.folding);
        let mut folder = Folder { values: std::mem::take(scratch), ..Folder::default() };
        let (mut lanes, mut may_trap) = ([I::Word::default(); MAX_LANES], false);
        // A typed vector has a shape of one lane, but its opcode may compute each of several in its own way.
        let count = info.result.lanes.unwrap_or(lane_count);
        for lane in 0..count {
            lanes[lane as usize] = folder.fold(info, sizes, lane, operand).unwrap_or_default();
            may_trap |= ir.dialect().has_traps
                && (folder.traps(info, sizes, lane, operand)
                    || info.form.may_trap_if_undefined && !folder.is_defined(info, Flags::NONE, sizes, lane, operand));
        }
        *scratch = folder.values;
        if may_trap || lanes[lane_count.into()..count.into()].iter().any(|&lane| lane != lanes[0]) {
            return None;
        }
        Some(Operand::whole(self.add_constant(anchor, ty, &lanes[..lane_count.into()]), lane_count))
    }

    /// Looks for a duplicate, and returns whether it has replaced `value`.
    #[inline(always)]
    fn merge(&mut self, value: Value, hash: u64, is_equal: impl Fn(&I, &Graph, Value) -> bool) -> bool {
        self.hash_deferred();
        self.look_up(value, hash, is_equal).is_some_and(|(entry, other)| self.merge_with(value, other, entry))
    }

    #[inline(always)]
    fn look_up(
        &mut self,
        value: Value,
        hash: u64,
        is_equal: impl Fn(&I, &Graph, Value) -> bool,
    ) -> Option<(usize, Value)> {
        let Driver { duplicates, graph, .. } = &mut *self.driver;
        if duplicates.is_full() {
            duplicates.rebuild(|entry| graph.has(entry, Marks::LIVE));
        }
        if graph.uses_are_final {
            duplicates.note_revisit(hash);
        }
        duplicates.find_or_insert(
            hash,
            value,
            |other| graph.has(other, Marks::LIVE),
            |other| is_equal(self.ir, graph, other),
        )
    }

    #[inline(never)]
    fn merge_with(&mut self, value: Value, other: Value, entry: usize) -> bool {
        if value.max(other).index() >= self.unmerged && self.ir.def(value) != Def::Constant {
            return false;
        }
        let (kept, dropped) = if self.dominates(other, value) { (other, value) } else { (value, other) };
        self.driver.duplicates.overwrite(entry, kept);
        if !self.dominates(kept, dropped) {
            self.driver.duplicates.note_displaced(entry);
            return false;
        }
        if self.ir.flags(kept) != self.ir.flags(dropped) {
            let merged = self.ir.flags(kept).merged(self.ir.flags(dropped));
            self.driver.graph.facts.note_withdrawn(kept, self.ir.flags(kept).without(merged));
            self.ir.set_flags(kept, merged);
        }
        self.replace(dropped, kept);
        dropped == value
    }

    #[inline(always)]
    fn dominates(&self, earlier: Value, later: Value) -> bool {
        let Driver { graph, layout, .. } = &*self.driver;
        layout.dominates(graph.info(earlier).position, graph.info(later).position)
    }
}

fn same_op<I: AnyIr>(ir: &I, op: I::Op, value: Value, other: Value) -> bool {
    let same = |ours: usize, theirs: usize| ir.operand(value, ours) == ir.operand(other, theirs);
    let same_from = |first: usize| (first..ir.operand_count(value)).all(|index| same(index, index));
    ir.def(other) == Def::Op(op)
        && ir.value_type(other) == ir.value_type(value)
        && (same_from(0) || op.info().commutative && same(0, 1) && same(1, 0) && same_from(2))
}
