//! The sweep's inner loop, over instructions that stay as they are. Most are such.
//!
//! It borrows only what it needs, so that the compiler keeps the tables in registers, and it stops at the first
//! instruction that needs more.

use std::slice;

use super::duplicates::{Duplicates, hash_constant, hash_op};
use super::graph::{COPY, FORWARDED, LIVE, Node, VARYING, follow_operands};
use crate::ir::{Def, Ir};
use crate::leading::trailing;
use crate::matcher::{Class, Matcher, STATE_OPERANDS, State};
use crate::opcode::Opcode;
use crate::operand::Value;

/// What one look at an instruction's operands tells.
pub(super) struct Summary {
    /// Wider than a class, or the compiler would pack the three into one register.
    classes: [u32; STATE_OPERANDS],
    marks: u8,
    sole_read: Value,
}

const NO_VALUE: Value = Value(u32::MAX);

impl Summary {
    #[inline(always)]
    pub fn of<I: Ir>(ir: &I, nodes: &[Node], value: Value) -> Summary {
        let mut summary = Summary { classes: [0; STATE_OPERANDS], marks: 0, sole_read: NO_VALUE };
        let leading = ir.leading_operands(value);
        for index in 0..STATE_OPERANDS {
            summary.classes[index] = summary.add(nodes, leading.values[index]).into();
        }
        if leading.has_more() {
            for operand in trailing(ir, value) {
                summary.add(nodes, operand);
            }
        }
        summary
    }

    /// Like [`Summary::of`], once the operands name the values that replaced them.
    #[inline(always)]
    pub fn after_following<I: Ir>(ir: &mut I, nodes: &mut [Node], value: Value) -> Summary {
        follow_operands(ir, nodes, value);
        Summary::of(ir, nodes, value)
    }

    #[inline(always)]
    fn add(&mut self, nodes: &[Node], operand: Value) -> Class {
        let node = &nodes[operand.index()];
        self.marks |= node.marks;
        self.sole_read = std::hint::select_unpredictable(node.uses == 1, operand, self.sole_read);
        node.class
    }

    #[inline(always)]
    pub fn state<I: Ir>(&self, matcher: &impl Matcher<I>, op: I::Op) -> State {
        let [a, b, c] = self.classes;
        matcher.state(op, [a as Class, b as Class, c as Class])
    }

    /// An operand that nothing else reads, so that the instruction has no duplicate.
    #[inline(always)]
    pub fn sole_read(&self) -> Option<Value> {
        (self.sole_read != NO_VALUE).then_some(self.sole_read)
    }

    #[inline(always)]
    pub fn reads_a_replaced_value(&self) -> bool {
        self.marks & FORWARDED != 0
    }

    #[inline(always)]
    pub fn reads_a_copy(&self) -> bool {
        self.marks & COPY != 0
    }

    #[inline(always)]
    pub fn is_all_constant(&self) -> bool {
        self.marks & VARYING == 0
    }
}

/// Why skimming stopped.
pub(super) enum Stop {
    /// The instruction has yet to be cleaned.
    Unclean(Value),
    /// It is clean, and these candidates may match.
    Candidates(Value, u32),
}

/// Takes instructions from `rest` until one needs more than its class.
#[inline(never)]
pub(super) fn skim<I: Ir, M: Matcher<I>>(
    ir: &mut I,
    matcher: &M,
    nodes: &mut [Node],
    duplicates: &mut Duplicates,
    rest: &mut slice::Iter<'_, Value>,
) -> Option<Stop> {
    for &value in rest {
        if nodes[value.index()].marks & LIVE == 0 {
            continue;
        }
        let def = ir.def(value);
        let Def::Op(op) = def else {
            if matches!(def, Def::Constant) && ir.shape(value).lanes == 1 {
                let (bits, number) = (ir.shape(value).bits, ir.constant(value, 0));
                if duplicates.insert_if_unique(hash_constant(bits, number), value) {
                    let node = &mut nodes[value.index()];
                    (node.class, node.marks) = (matcher.constant_class(bits, Some(number)), node.marks & !VARYING);
                    continue;
                }
            }
            if matches!(def, Def::Constant | Def::Phi) {
                return Some(Stop::Unclean(value));
            }
            if Summary::of(ir, nodes, value).reads_a_replaced_value() {
                follow_operands(ir, nodes, value);
            }
            continue;
        };
        let mut summary = Summary::of(ir, nodes, value);
        if summary.marks & (FORWARDED | COPY | VARYING) != VARYING {
            summary = Summary::after_following(ir, nodes, value);
            if summary.reads_a_copy() || summary.is_all_constant() {
                return Some(Stop::Unclean(value));
            }
        }
        if op.is_copy() {
            // A vector of the lanes of several values is no copy of one.
            let [first, second, third] = ir.leading_operands(value).values;
            if (first == second) & (first == third) {
                return Some(Stop::Unclean(value));
            }
            nodes[value.index()].marks |= COPY;
        }
        match summary.sole_read() {
            Some(operand) => nodes[operand.index()].park(value),
            None if duplicates.insert_if_unique(hash_op(ir, value, op), value) => {}
            None => return Some(Stop::Unclean(value)),
        }
        let state = summary.state(matcher, op);
        nodes[value.index()].class = state.class;
        let candidates = matcher.narrow(state.candidates, ir, value);
        if candidates != 0 {
            return Some(Stop::Candidates(value, candidates));
        }
    }
    None
}
