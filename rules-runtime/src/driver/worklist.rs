//! After the sweep: rules that ask about uses, and all that their rewrites and collapsing phis set off.

use std::collections::VecDeque;

use super::Run;
use super::fast_path::state_of;
use crate::graph::Marks;
use crate::ir::{AnyIr, Def, Value, each_read, source_of_copy};
use crate::matching::{Matcher, State};

#[derive(Debug, Default)]
pub(super) struct Scratch {
    /// Instructions that have changed or stand above one that has, and by how many levels.
    disturbed: VecDeque<(Value, u32)>,
    seen: Vec<Value>,
}

impl<I: AnyIr, M: Matcher<I>> Run<'_, I, M> {
    /// Ends the sweep.
    pub(super) fn start_worklist(&mut self) {
        for index in 0..self.driver.phis.len() {
            let phi = self.driver.phis[index];
            if self.driver.graph.has(phi, Marks::LIVE) {
                self.follow_operands(phi);
            }
        }
        self.driver.graph.uses_are_final = true;
        self.driver.pending.extend(self.driver.phis.iter().rev());
    }

    pub(super) fn run_worklist(&mut self) {
        self.settle();
        while let Some(root) = self.next_root() {
            self.try_rules(root, self.state(root));
            self.settle();
        }
    }

    /// The earliest queued instruction, with the facts of all before it up to date.
    fn next_root(&mut self) -> Option<Value> {
        while let Some(changed) = self.driver.graph.next_changed_facts(self.ir) {
            self.driver.worklist.disturbed.push_back((changed, 0));
            self.spread();
        }
        self.driver.graph.dequeue()
    }

    #[inline(always)]
    fn state(&self, value: Value) -> State {
        match self.ir.def(value) {
            Def::Op(op) => state_of(self.ir, self.matcher, &self.driver.graph.values, value, op),
            Def::Constant => State { class: 0, candidates: self.matcher.constant_candidates() },
            _ => State::default(),
        }
    }

    /// Cleans all that is pending, then queues every instruction at which that could let a rule fire.
    pub(super) fn settle(&mut self) {
        while let Some(value) = self.driver.pending.pop() {
            if !self.driver.graph.has(value, Marks::LIVE) {
                continue;
            }
            match self.ir.def(value) {
                Def::Op(op) => self.clean_again(value, op),
                Def::Constant => {
                    if self.clean_constant(value) && self.matcher.constant_candidates() != 0 {
                        self.driver.graph.enqueue(value);
                    }
                }
                Def::Phi => {
                    self.driver.graph.mark_stale(value);
                    self.clean_phi(value);
                }
                Def::Opaque | Def::Branch | Def::Effect => {}
            }
        }
        self.spread();
    }

    fn clean_again(&mut self, value: Value, op: I::Op) {
        if self.clean_op(value, op).is_none() {
            return;
        }
        self.driver.worklist.disturbed.push_back((value, 0));
        let graph = &mut self.driver.graph;
        graph.mark_stale(value);
        graph.renew_demands_of(self.ir, value);
        each_read(self.ir, value, |_, operand| graph.uses_changed(operand));
        // Users may now find all that they read from this copy in one value.
        if graph.has(value, Marks::COPY) {
            let mut link = graph.first_use(self.ir, value);
            while let Some((found, next)) = graph.use_at(link) {
                if source_of_copy(self.ir, self.ir.operand(found.user, found.index)).is_some() {
                    self.driver.pending.push(found.user);
                }
                link = next;
            }
        }
    }

    /// Walks up from each change, breadth first, as far as a pattern or a changed class reaches.
    fn spread(&mut self) {
        while let Some((value, distance)) = self.driver.worklist.disturbed.pop_front() {
            if !self.driver.graph.has(value, Marks::LIVE) || !matches!(self.ir.def(value), Def::Op(_) | Def::Phi) {
                continue;
            }
            let state = self.state(value);
            let (graph, scratch) = (&mut self.driver.graph, &mut self.driver.worklist);
            let info = graph.info_mut(value);
            let class_changed = std::mem::replace(&mut info.class, state.class) != state.class;
            let is_new = !info.marks.contains(Marks::SEEN);
            info.marks |= Marks::SEEN;
            if is_new {
                scratch.seen.push(value);
            }
            if self.matcher.narrow(state.candidates, self.ir, value) != 0 {
                graph.enqueue(value);
            }
            // Conditions on a variable may look at its operands, so a change in the variable itself counts too.
            if class_changed || is_new && distance <= self.matcher.height(state.class) {
                let mut link = graph.first_use(self.ir, value);
                while let Some((found, next)) = graph.use_at(link) {
                    if class_changed || !graph.has(found.user, Marks::SEEN) {
                        scratch.disturbed.push_back((found.user, distance + 1));
                    }
                    link = next;
                }
            }
        }
        for value in self.driver.worklist.seen.drain(..) {
            self.driver.graph.info_mut(value).marks.remove(Marks::SEEN);
        }
    }
}
