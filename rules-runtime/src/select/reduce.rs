//! Building the instructions of the labels that are needed, from the last value to the first.

use std::ops::Range;

use super::nodes::{Label, NEVER, Node, Traits, Way};
use super::target::ClassSet;
use super::{ClassKind, Emit, MachineOperand, MachineStep, NoRegister, Register, Run, SelectRule, Target};
use crate::graph::Marks;
use crate::ir::{AnyIr, Def, Operand, Swizzle, Value};
use crate::matching::Finder;

/// The slots of a rule that is being built.
#[derive(Clone, Copy)]
pub(super) enum Bindings {
    /// Where they start in [`Slots::offered`](crate::matching::Slots::offered).
    Match(u32),
    /// The one node of a chain rule.
    Chain(u32),
}

/// Where a rule leaves what it gives.
#[derive(Clone, Copy)]
enum Destination<T: Target> {
    /// Its last instruction defines this register, if there is one.
    Result(Option<Register<T>>),
    /// It is an operand of the instruction in hand.
    Operand,
}

type Fallible<T = ()> = Result<T, NoRegister>;

impl<I: AnyIr, T: Target, M: Finder<I>> Run<'_, I, T, M> {
    /// Returns the total cost.
    #[inline(never)]
    pub(super) fn reduce(&mut self, emit: &impl Emit<T>) -> Fallible<u64> {
        let (mut end, places) = (self.selector.nodes.all.len(), self.place_of(self.selector.nodes.all.len(), 0));
        self.selector.code.clear();
        self.selector.code.assigned.resize_with(places, || Register { index: 0, class: T::__class(0) });
        // A phi may read a value that comes later, which must know by then that it is needed.
        for index in 0..self.selector.phis.len() {
            let phi = self.selector.phis[index];
            self.operands_of_other(phi, 0, |_| None)?;
            self.selector.code.discard();
        }
        while end > 1 {
            let first = end - 1 - usize::from(self.selector.nodes.all[end - 1].lane);
            self.reduce_value(first..end, emit)?;
            end = first;
        }
        Ok(self.selector.code.cost)
    }

    #[inline(always)]
    fn reduce_value(&mut self, nodes: Range<usize>, emit: &impl Emit<T>) -> Fallible {
        let (at, traits) = (nodes.start, self.selector.nodes.all[nodes.start].traits);
        if traits.intersects(Traits::PINNED | Traits::GIVEN)
            && (traits.contains(Traits::OTHER)
                || nodes.clone().fold(false, |any, node| self.keep_effect(node, at) | any))
        {
            self.reduce_other(nodes.clone(), emit)?;
        }
        for node in nodes {
            while let unbuilt @ 1.. = self.selector.nodes.all[node].unbuilt {
                self.build(node, unbuilt.trailing_zeros() as u8, at);
            }
        }
        Ok(())
    }

    /// Sees to it that an effect is built though nothing needs its result. Returns whether the node is left to the user.
    #[inline]
    fn keep_effect(&mut self, node: usize, at: usize) -> bool {
        let Node { traits, needed, .. } = self.selector.nodes.all[node];
        if traits & (Traits::PINNED | Traits::SUNK) != Traits::PINNED || needed != 0 {
            return traits.contains(Traits::GIVEN) && needed != 0;
        }
        if let Some((rule, bindings)) = self.rule_of(node, self.label_at(node, self.width() as u8 - 1)) {
            self.build_rule(rule, bindings, node, Destination::Result(None), at);
            return false;
        }
        self.cheapest_register(node).map(|class| self.register(node, class)).is_none() || traits.contains(Traits::GIVEN)
    }

    fn reduce_other(&mut self, nodes: Range<usize>, emit: &impl Emit<T>) -> Fallible {
        let (at, value) = (nodes.start, self.selector.nodes.all[nodes.start].value);
        if self.has_result(value) {
            for node in nodes {
                self.register(node, self.class_for(node, None)?);
            }
        }
        let (instruction, _) = self.ir.origin(value);
        if self.ir.def(value) != Def::Phi {
            self.operands_of_other(value, at, |index| Some(T::__class_index(emit.wants(instruction?, index)?)))?;
        } else if self.selector.graph.has(value, Marks::LIVE) {
            self.operands_of_other(value, at, |_| None)?;
        }
        self.selector.code.close(at, None);
        Ok(())
    }

    #[inline]
    pub(super) fn has_result(&self, value: Value) -> bool {
        match self.ir.def(value) {
            Def::Effect | Def::Branch if !self.ir.dialect().is_typed() => self.selector.graph.info(value).uses > 0,
            _ => self.ir.value_type(value).class().is_value(),
        }
    }

    /// The register of a lane that [`Emit::other`] defines.
    #[inline]
    pub(super) fn given_register(&self, node: usize) -> Fallible<Register<T>> {
        self.class_for(node, None).map(|class| self.register_at(node, class))
    }

    /// Adds the operands that are values of the IR.
    #[inline]
    fn operands_of_other(&mut self, value: Value, at: usize, wants: impl Fn(usize) -> Option<u8>) -> Fallible {
        let ir = self.ir;
        for (index, operand) in ir.each_operand(value).enumerate() {
            if ir.value_type(operand.value).class().is_value() {
                for lane in operand.swizzle.lanes() {
                    let leaf = self.selector.nodes.of(Operand { swizzle: Swizzle::new(&[lane]), ..operand });
                    self.push_operand(leaf, self.class_for(leaf, wants(index))?, at);
                }
            }
        }
        Ok(())
    }

    /// The wanted class, or else the default one, if the value can be brought into it.
    #[inline(always)]
    fn class_for(&self, node: usize, wanted: Option<u8>) -> Fallible<u8> {
        let class = wanted.or_else(|| self.selection.table(self.selector.nodes.all[node].table).default);
        class.filter(|&class| self.label_at(node, class).cost != NEVER).ok_or_else(|| self.no_register(node, wanted))
    }

    /// Where the value has an operand that no register holds, that is the cause.
    #[cold]
    fn no_register(&self, node: usize, wanted: Option<u8>) -> NoRegister {
        let leaf = self.selector.nodes.all[node].read();
        let ty = |read: Operand| self.ir.value_type(read.value);
        let ty = |read: Operand| if self.has_lanes() { ty(read).lane() } else { ty(read) };
        let is_unheld = |&read: &Operand| {
            ty(read).class().is_value() && self.selection.table(self.selection.table_index(ty(read))).default.is_none()
        };
        let unheld = [leaf].into_iter().chain(self.ir.each_operand(leaf.value)).find(is_unheld);
        let name = |class: u8| self.selection.target.classes[usize::from(class)].name.to_string();
        let (cause, class) = (unheld.unwrap_or(leaf), wanted.filter(|_| unheld.is_none()).map(name));
        NoRegister { value: self.ir.origin(cause.value).1, ty: ty(cause), class }
    }

    /// The rule of a label and its slots, if it has one.
    #[inline(always)]
    pub(super) fn rule_of(&self, node: usize, label: &Label) -> Option<(u32, Bindings)> {
        match label.way {
            Way::Given | Way::Included => None,
            Way::Offer => {
                let offer = self.selector.slots.offers[label.index as usize];
                Some((offer.rule, Bindings::Match(offer.start)))
            }
            Way::Chain => Some((label.index, Bindings::Chain(node as u32))),
        }
    }

    #[inline(always)]
    pub(super) fn read_of(&self, bindings: Bindings, slot: u16) -> Operand {
        match bindings {
            Bindings::Match(start) => self.selector.slots.offered[start as usize + usize::from(slot)],
            Bindings::Chain(node) => self.selector.nodes.all[node as usize].read(),
        }
    }

    #[inline(always)]
    pub(super) fn node_of(&self, bindings: Bindings, slot: u16) -> usize {
        match bindings {
            Bindings::Match(_) => self.selector.nodes.of(self.read_of(bindings, slot)),
            Bindings::Chain(node) => node as usize,
        }
    }

    /// The place in [`Code::assigned`](super::Code::assigned) for a class of registers.
    #[inline(always)]
    fn place_of(&self, node: usize, class: u8) -> usize {
        node * (ClassSet::BITS - self.registers().leading_zeros()) as usize + usize::from(class)
    }

    #[inline(always)]
    fn register_at(&self, node: usize, class: u8) -> Register<T> {
        self.selector.code.assigned[self.place_of(node, class)]
    }

    /// Makes a node needed in a class of registers. Gives the node and the class whose label defines that register, since
    /// an inclusion or a rule without instructions makes no new one.
    #[inline(always)]
    fn register(&mut self, mut node: usize, mut class: u8) -> (usize, u8) {
        loop {
            let Node { traits, paid, needed, .. } = self.selector.nodes.all[node];
            if paid == 0 && traits.contains(Traits::UNIQUE) {
                self.pay(node, class, 0);
            }
            let (label, is_new) = (self.label_at(node, class), needed >> class & 1 == 0);
            if label.way == Way::Included {
                class = label.index as u8;
                continue;
            }
            if let Some((number, bindings)) = self.rule_of(node, label)
                && let [MachineStep::Leaf(slot, from)] = *self.selection.rules[number as usize].steps
            {
                if is_new {
                    self.selector.nodes.all[node].needed |= 1 << class;
                    self.selector.code.chosen.push((node as u32, number));
                }
                (node, class) = (self.node_of(bindings, slot), from);
                continue;
            }
            if is_new {
                let place = self.place_of(node, class);
                self.selector.code.assigned[place] = self.new_register(class);
                let own = &mut self.selector.nodes.all[node];
                (own.needed, own.unbuilt) = (own.needed | 1 << class, own.unbuilt | 1 << class);
            }
            return (node, class);
        }
    }

    #[inline(always)]
    fn new_register(&mut self, class: u8) -> Register<T> {
        let ClassKind::Register(whole) = self.selection.target.classes[usize::from(class)].kind else {
            unreachable!("only a class of registers has one")
        };
        self.selector.code.registers += 1;
        Register { index: self.selector.code.registers - 1, class: T::__class(whole) }
    }

    /// Builds the instructions that define a register of the value in hand, whose first node is `at`.
    #[inline(always)]
    fn build(&mut self, node: usize, class: u8, at: usize) {
        self.selector.nodes.all[node].unbuilt &= !(1 << class);
        if let Some((number, bindings)) = self.rule_of(node, self.label_at(node, class)) {
            self.build_rule(number, bindings, node, Destination::Result(Some(self.register_at(node, class))), at);
        }
    }

    /// Gives the instruction in hand a node as an operand.
    #[inline(always)]
    fn push_operand(&mut self, node: usize, mut class: u8, at: usize) {
        let label = self.label_at(node, class);
        if label.way == Way::Included && !self.is_register(class) {
            class = label.index as u8;
        }
        if !self.is_register(class) {
            return self.push_form_or_immediate(node, class, at);
        }
        let (node, class) = self.register(node, class);
        if node >= at {
            self.build_first(node, class, at);
        }
        let register = self.register_at(node, class);
        self.selector.code.operands.push(MachineOperand::Register(register));
    }

    /// What a chain rule reads must come before it.
    #[inline(never)]
    fn build_first(&mut self, node: usize, class: u8, at: usize) {
        let nodes = &self.selector.nodes.all;
        if nodes[node].value == nodes[at].value && nodes[node].unbuilt >> class & 1 == 1 {
            self.selector.code.suspend();
            self.build(node, class, at);
            self.selector.code.resume();
        }
    }

    #[inline(never)]
    fn push_form_or_immediate(&mut self, node: usize, class: u8, at: usize) {
        let label = self.label_at(node, class);
        match self.rule_of(node, label) {
            Some((number, bindings)) => self.build_rule(number, bindings, node, Destination::Operand, at),
            None if label.way == Way::Included => self.push_operand(node, class, at),
            None => self.push_immediate(class, self.encode_node(class, node), Some(node)),
        }
    }

    #[inline(always)]
    fn push_immediate(&mut self, class: u8, bits: u64, node: Option<usize>) {
        self.selector.code.operands.push(MachineOperand::Immediate(T::__class(class), bits));
        if self.selection.limited.is_some_and(|(limited, _)| limited == class) {
            self.selector.code.limited.push((bits, node));
        }
    }

    #[inline(never)]
    fn build_rule(&mut self, number: u32, bindings: Bindings, node: usize, destination: Destination<T>, at: usize) {
        let (selection, first) = (self.selection, self.selector.code.earlier.len());
        let SelectRule { steps, sunk, cost, .. } = &selection.rules[number as usize];
        self.selector.code.cost += u64::from(*cost);
        self.selector.code.chosen.push((node as u32, number));
        for &slot in sunk.iter() {
            let inner = self.node_of(bindings, slot);
            self.selector.nodes.all[inner].traits |= Traits::SUNK;
        }
        let (mut open_instructions, result) = match destination {
            Destination::Result(result) => (0, result),
            Destination::Operand => (1, None),
        };
        for (index, step) in steps.iter().enumerate() {
            let code = &mut self.selector.code;
            match *step {
                MachineStep::Open => {
                    if open_instructions > 0 {
                        code.suspend();
                    }
                    open_instructions += 1;
                }
                MachineStep::Form(form) => code.operands.push(MachineOperand::Form(T::__op(form))),
                MachineStep::Earlier(number) => {
                    let register = code.earlier[first + usize::from(number)].filter(|_| open_instructions > 0);
                    code.operands.extend(register.map(MachineOperand::Register));
                }
                MachineStep::Leaf(slot, class) => self.push_operand(self.node_of(bindings, slot), class, at),
                MachineStep::Constant(ref formula, class) => {
                    let (class, bits) = self.compute(formula, class, bindings);
                    self.push_immediate(class, bits, None);
                }
                MachineStep::Close(op) => {
                    // A trap in front of the last instruction may have needed it first.
                    let is_last = index + 1 == steps.len()
                        || matches!(steps[steps.len() - 1], MachineStep::Earlier(it) if code.earlier.len() == first + usize::from(it));
                    let class = || selection.target.opcodes[usize::from(op)].result;
                    let own = result.filter(|_| is_last).or_else(|| Some(self.new_register(class()?)));
                    let code = &self.selector.code;
                    if selection
                        .limited
                        .is_some_and(|(_, limit)| code.limited.len() > code.first_limited + usize::from(limit))
                    {
                        self.load_excess(at);
                    }
                    let code = &mut self.selector.code;
                    code.close(at, Some((T::__op(op), own)));
                    open_instructions -= 1;
                    if open_instructions > 0 {
                        code.resume();
                        code.operands.extend(own.map(MachineOperand::Register));
                    }
                    if index + 1 < steps.len() {
                        code.earlier.push(own);
                    }
                }
            }
        }
        self.selector.code.earlier.truncate(first);
    }

    /// Puts registers in the place of the limited immediates that the instruction in hand has too many of.
    #[cold]
    fn load_excess(&mut self, at: usize) {
        let (mut found, code) = (std::mem::take(&mut self.selector.excess), &self.selector.code);
        let priced = |&(bits, node): &(u64, Option<usize>)| (bits, node.and_then(|node| self.limited_constant(node)));
        found.extend(code.limited[code.first_limited..].iter().map(priced));
        self.keep_excess(&mut found, 0);
        for (bits, constant) in found.drain(..) {
            let (Some((node, _)), Some((limited, _))) = (constant, self.selection.limited) else { continue };
            let class = self.class_for(node, None).expect("the label's cost has that of this register");
            self.push_operand(node, class, at);
            let register = self.selector.code.operands.pop().expect("it was pushed");
            let immediate = MachineOperand::Immediate(T::__class(limited), bits);
            self.selector.code.open_operands().iter_mut().filter(|it| **it == immediate).for_each(|it| *it = register);
        }
        self.selector.excess = found;
    }
}
