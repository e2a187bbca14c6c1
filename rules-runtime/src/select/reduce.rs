//! Building the instructions of the labels that are needed, from the last value to the first.

use std::ops::Range;

use super::label::{NEVER, Way};
use super::{ClassKind, Emit, MachineOperand, MachineStep, NoRegister, Register, Run, SelectRule, Target};
use crate::graph::Marks;
use crate::ir::{AnyIr, Def, Layout, Operand, Swizzle, Value};
use crate::matching::{Finder, Offer};

/// The instructions of one function. Those of one value are in order, but the values are in reverse.
#[derive(Debug)]
pub(super) struct Code<T: Target> {
    pub entries: Vec<Entry<T>>,
    pub operands: Vec<MachineOperand<T>>,
    /// The operands that are being gathered, each with the IR's constant that it is.
    stack: Vec<(MachineOperand<T>, Option<Operand>)>,
    /// For the rules that are being built: where each open instruction's operands start, and the results so far.
    starts: Vec<usize>,
    earlier: Vec<Option<Register<T>>>,
    registers: u32,
    cost: u64,
    /// Each label that was built from a rule: its lane, its class and the rule's number.
    pub chosen: Vec<(Operand, u8, u32)>,
}

#[derive(Clone, Debug)]
pub(super) struct Entry<T: Target> {
    pub value: Value,
    /// The opcode and the result, unless it is for [`Emit::other`].
    pub instruction: Option<(T::Op, Option<Register<T>>)>,
    pub operands: Range<usize>,
}

impl<T: Target> Default for Code<T> {
    fn default() -> Self {
        let (entries, operands, stack, starts, earlier, chosen) = Default::default();
        Code { entries, operands, stack, starts, earlier, registers: 0, cost: 0, chosen }
    }
}

/// The slots of a rule that is being built.
#[derive(Clone, Copy)]
enum Bindings {
    Match(Offer),
    Chain(Operand),
}

type Fallible<T = ()> = Result<T, NoRegister>;

impl<I: AnyIr, T: Target, M: Finder<I>> Run<'_, I, T, M> {
    /// Returns the total cost.
    pub(super) fn reduce(&mut self, layout: &Layout, emit: &impl Emit<T>) -> Fallible<u64> {
        let Code { entries, operands, stack, starts, earlier, chosen, registers, cost, .. } = &mut self.selector.code;
        entries.clear();
        operands.clear();
        chosen.clear();
        // An error leaves these as they were.
        stack.clear();
        starts.clear();
        earlier.clear();
        (*registers, *cost) = (0, 0);
        // A phi may read a value that comes later, which must know by then that it is needed.
        for &phi in &layout.order {
            if self.ir.def(phi) == Def::Phi && self.selector.graph.has(phi, Marks::LIVE) {
                self.operands_of_other(phi, |_| None)?;
                self.selector.code.stack.clear();
            }
        }
        layout.order.iter().rev().try_for_each(|&value| self.reduce_value(value, emit))?;
        Ok(self.selector.code.cost)
    }

    #[inline]
    fn reduce_value(&mut self, value: Value, emit: &impl Emit<T>) -> Fallible {
        let (def, is_live) = (self.ir.def(value), self.selector.graph.has(value, Marks::LIVE));
        let is_other = match (def, self.ir.origin(value)) {
            (Def::Op(_) | Def::Constant, _) if !is_live => return Ok(()),
            (Def::Op(_) | Def::Constant, _) => {
                self.lanes(value).try_fold(false, |any, root| Ok(self.reduce_root(root)? | any))?
            }
            (_, (Some(_), _)) => is_live,
            // A parameter always stays, and each result of an unknown instruction stays with that.
            (Def::Opaque, (None, Some(_))) => {
                self.ir.each_operand(value).all(|it| self.selector.graph.has(it.value, Marks::LIVE))
            }
            (_, (None, result)) => result.is_some(),
        };
        if is_other {
            self.reduce_other(value, emit)?;
        }
        for root in self.lanes(value) {
            while let unbuilt @ 1.. = self.selector.nodes[self.node(root)].unbuilt {
                self.build(root, unbuilt.trailing_zeros() as u8)?;
            }
        }
        Ok(())
    }

    /// Sees to it that an effect is built though nothing needs its result. Returns whether that is left to the user.
    #[inline]
    fn reduce_root(&mut self, root: Operand) -> Fallible<bool> {
        let (node, statement) = (self.node(root), self.width as u8 - 1);
        let own = self.selector.nodes[node];
        if !own.is_pinned || own.is_sunk || own.needed != 0 {
            return Ok(own.is_given && own.needed != 0);
        }
        match (self.label_at(node, statement).way, self.cheapest_register(node)) {
            (Way::Offer(index), _) => {
                let (offer, _) = self.offer(index);
                self.build_rule(offer.rule, Bindings::Match(offer), (root, statement), None, root.value).map(|()| false)
            }
            (_, Some(class)) => self.register(root, class).map(|_| own.is_given),
            _ => Ok(true),
        }
    }

    fn reduce_other(&mut self, value: Value, emit: &impl Emit<T>) -> Fallible {
        for lane in self.lanes(value).take(if self.has_result(value) { usize::MAX } else { 0 }) {
            self.register(lane, self.class_for(lane, None)?)?;
        }
        let (instruction, _) = self.ir.origin(value);
        if self.ir.def(value) != Def::Phi {
            self.operands_of_other(value, |index| Some(T::__class_index(emit.wants(instruction?, index)?)))?;
        } else if self.selector.graph.has(value, Marks::LIVE) {
            self.operands_of_other(value, |_| None)?;
        }
        self.close(value, None, 0);
        Ok(())
    }

    pub(super) fn has_result(&self, value: Value) -> bool {
        match self.ir.def(value) {
            Def::Effect | Def::Branch if !self.ir.dialect().is_typed() => self.selector.graph.info(value).uses > 0,
            _ => self.ir.value_type(value).class().is_value(),
        }
    }

    /// The register of a lane that [`Emit::other`] defines.
    pub(super) fn given_register(&self, lane: Operand) -> Fallible<Register<T>> {
        self.class_for(lane, None).map(|class| self.numbered(self.label_at(self.node(lane), class).register, class))
    }

    /// Pushes the operands that are values of the IR.
    fn operands_of_other(&mut self, value: Value, wants: impl Fn(usize) -> Option<u8>) -> Fallible {
        let ir = self.ir;
        for (index, operand) in
            ir.each_operand(value).enumerate().filter(|(_, it)| ir.value_type(it.value).class().is_value())
        {
            for lane in operand.swizzle.lanes() {
                let leaf = self.source(Operand { swizzle: Swizzle::new(&[lane]), ..operand });
                self.push_operand(leaf, self.class_for(leaf, wants(index))?, value)?;
            }
        }
        Ok(())
    }

    /// The wanted class, or else the default one, if the value can be brought into it.
    #[inline]
    fn class_for(&self, leaf: Operand, wanted: Option<u8>) -> Fallible<u8> {
        let node = self.node(leaf);
        let default = self.selection.table(self.selector.nodes[node].table).default;
        let class = wanted.or(default).filter(|&class| self.label_at(node, class).cost != NEVER);
        class.ok_or_else(|| self.no_register(leaf, wanted))
    }

    /// Where the value has an operand that no register holds, that is the cause.
    #[cold]
    fn no_register(&self, leaf: Operand, wanted: Option<u8>) -> NoRegister {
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

    /// The rule of a label and its slots, or else the class that it includes.
    #[inline(always)]
    fn rule_of(&self, root: Operand, way: Way) -> Result<(u32, Bindings), Option<u8>> {
        match way {
            Way::Given => Err(None),
            Way::Offer(index) => Ok((self.offer(index).0.rule, Bindings::Match(self.offer(index).0))),
            Way::Edge(edge) => {
                let edge = self.selection.table(self.selector.nodes[self.node(root)].table).edges[edge as usize];
                edge.rule.map(|rule| (rule, Bindings::Chain(root))).ok_or(Some(edge.from))
            }
        }
    }

    #[inline]
    fn bound(&self, bindings: Bindings, slot: u16) -> Operand {
        match bindings {
            Bindings::Match(offer) => self.slot(offer, slot),
            Bindings::Chain(root) => root,
        }
    }

    /// The register that has a value in a class, with the label that defines it. A rule without instructions makes no
    /// new one.
    fn register(&mut self, mut root: Operand, mut class: u8) -> Fallible<(Register<T>, Operand, u8)> {
        loop {
            let (node, selection) = (self.node(root), self.selection);
            let own = self.selector.nodes[node];
            if own.is_unique && own.paid == 0 {
                self.pay(root, class, 0);
            }
            match self.rule_of(root, self.label_at(node, class).way) {
                Err(Some(included)) => class = included,
                Ok((number, bindings))
                    if let [MachineStep::Leaf(slot, from)] = *selection.rules[number as usize].steps =>
                {
                    if own.needed >> class & 1 == 0 {
                        self.selector.nodes[node].needed |= 1 << class;
                        self.selector.code.chosen.push((root, class, number));
                    }
                    (root, class) = (self.bound(bindings, slot), from);
                }
                _ => {
                    if own.needed >> class & 1 == 0 {
                        self.label_mut(node, class).register = self.new_register(class).index;
                        self.selector.nodes[node].needed |= 1 << class;
                        self.selector.nodes[node].unbuilt |= 1 << class;
                    }
                    return Ok((self.numbered(self.label_at(node, class).register, class), root, class));
                }
            }
        }
    }

    #[inline]
    fn numbered(&self, index: u32, class: u8) -> Register<T> {
        let ClassKind::Register(whole) = self.selection.target.classes[usize::from(class)].kind else {
            unreachable!("only a class of registers has one")
        };
        Register { index, class: T::__class(whole) }
    }

    fn new_register(&mut self, class: u8) -> Register<T> {
        self.selector.code.registers += 1;
        self.numbered(self.selector.code.registers - 1, class)
    }

    /// Builds the instructions that define a register of the value in hand.
    fn build(&mut self, root: Operand, class: u8) -> Fallible {
        let node = self.node(root);
        self.selector.nodes[node].unbuilt &= !(1 << class);
        let label = *self.label_at(node, class);
        let Ok((number, bindings)) = self.rule_of(root, label.way) else { return Ok(()) };
        self.build_rule(number, bindings, (root, class), Some(self.numbered(label.register, class)), root.value)?;
        self.selector.code.stack.pop();
        Ok(())
    }

    /// Pushes a value as an operand of an instruction that stands for `at`.
    fn push_operand(&mut self, leaf: Operand, class: u8, at: Value) -> Fallible {
        if self.selection.is_register(class) {
            let (register, root, class) = self.register(leaf, class)?;
            // What a chain rule reads must come before it.
            if root.value == at && self.selector.nodes[self.node(root)].unbuilt >> class & 1 == 1 {
                self.build(root, class)?;
            }
            self.selector.code.stack.push((MachineOperand::Register(register), None));
            return Ok(());
        }
        match self.rule_of(leaf, self.label_at(self.node(leaf), class).way) {
            Ok((number, bindings)) => self.build_rule(number, bindings, (leaf, class), None, at),
            Err(Some(included)) => self.push_operand(leaf, included, at),
            Err(None) => {
                let bits = self.encode(class, self.bits(leaf), self.ir.shape(leaf.value).bits);
                self.selector.code.stack.push((MachineOperand::Immediate(T::__class(class), bits), Some(leaf)));
                Ok(())
            }
        }
    }

    /// Leaves what the rule gives on the stack. Its last instruction defines `result`, if there is one.
    fn build_rule(
        &mut self,
        number: u32,
        bindings: Bindings,
        (root, class): (Operand, u8),
        result: Option<Register<T>>,
        at: Value,
    ) -> Fallible {
        let (selection, first) = (self.selection, self.selector.code.earlier.len());
        let SelectRule { steps, sunk, cost, .. } = &selection.rules[number as usize];
        self.selector.code.cost += u64::from(*cost);
        self.selector.code.chosen.push((root, class, number));
        for &slot in sunk.iter() {
            let inner = self.node(self.bound(bindings, slot));
            self.selector.nodes[inner].is_sunk = true;
        }
        for (index, step) in steps.iter().enumerate() {
            let code = &mut self.selector.code;
            match *step {
                MachineStep::Open => code.starts.push(code.stack.len()),
                MachineStep::Form(form) => code.stack.push((MachineOperand::Form(T::__op(form)), None)),
                MachineStep::Earlier(number) => {
                    let register = code.earlier[first + usize::from(number)];
                    code.stack.extend(register.map(|register| (MachineOperand::Register(register), None)));
                }
                MachineStep::Leaf(slot, class) => self.push_operand(self.bound(bindings, slot), class, at)?,
                MachineStep::Constant(ref formula, class) => {
                    let (class, bits) = self.compute(formula, class, |run, slot| run.bound(bindings, slot));
                    self.selector.code.stack.push((MachineOperand::Immediate(T::__class(class), bits), None));
                }
                MachineStep::Close(op) => {
                    let start = code.starts.pop().expect("each instruction is opened");
                    let class = selection.target.opcodes[usize::from(op)].result;
                    // A trap in front of the last instruction may have needed it first.
                    let is_last = match steps[steps.len() - 1] {
                        MachineStep::Earlier(number) => code.earlier.len() == first + usize::from(number),
                        _ => index + 1 == steps.len(),
                    };
                    let own = result.filter(|_| is_last).or_else(|| Some(self.new_register(class?)));
                    self.load_excess(start, at)?;
                    self.close(at, Some((T::__op(op), own)), start);
                    self.selector.code.earlier.push(own);
                    self.selector.code.stack.extend(own.map(|register| (MachineOperand::Register(register), None)));
                }
            }
        }
        self.selector.code.earlier.truncate(first);
        Ok(())
    }

    /// Puts registers in the place of the limited immediates that an instruction has too many of.
    #[inline]
    fn load_excess(&mut self, start: usize, at: Value) -> Fallible {
        let Some((limited, limit)) = self.selection.limited else { return Ok(()) };
        let bits_of = |operand: MachineOperand<T>| match operand {
            MachineOperand::Immediate(class, bits) if class == T::__class(limited) => Some(bits),
            _ => None,
        };
        let found =
            self.selector.code.stack[start..].iter().filter_map(|&(it, constant)| Some((bits_of(it)?, constant)));
        if found.clone().count() <= limit.into() {
            return Ok(());
        }
        let mut found =
            found.map(|(bits, constant)| (bits, constant.and_then(|it| self.limited_constant(it)))).collect();
        for (bits, (constant, _)) in self.excess(&mut found) {
            self.push_operand(constant, self.class_for(constant, None)?, at)?;
            let stack = &mut self.selector.code.stack;
            let register = stack.pop().expect("it was pushed");
            stack[start..].iter_mut().filter(|(it, _)| bits_of(*it) == Some(bits)).for_each(|entry| *entry = register);
        }
        Ok(())
    }

    /// Adds an entry, whose operands are on the stack from `start` on.
    #[inline]
    fn close(&mut self, value: Value, instruction: Option<(T::Op, Option<Register<T>>)>, start: usize) {
        let Code { entries, operands, stack, .. } = &mut self.selector.code;
        let first = operands.len();
        operands.extend(stack.drain(start..).map(|(operand, _)| operand));
        entries.push(Entry { value, instruction, operands: first..operands.len() });
    }
}
