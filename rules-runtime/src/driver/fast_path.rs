//! The sweep's inner loop, over instructions that stay as they are. Most are such.
//!
//! It borrows only what it needs, so that the compiler keeps the tables in registers, and it stops at the first
//! instruction that needs more.

use std::slice;

use super::duplicates::{Duplicates, hash_op};
use crate::graph::{Marks, ValueInfo, follow_operands};
use crate::ir::{AnyIr, Def, Value, hash_constant, later_operands};
use crate::matching::{Finder, Matcher, Mention, State};
use crate::semantics::{AnyOpcode, Shape};

/// What one look at an instruction's operands tells.
pub(super) struct Summary {
    marks: Marks,
    sole_read: Value,
}

const NO_VALUE: Value = Value(u32::MAX);

impl Summary {
    #[inline(always)]
    pub fn of<I: AnyIr>(ir: &I, values: &[ValueInfo], value: Value) -> Summary {
        let mut summary = Summary { marks: Marks::empty(), sole_read: NO_VALUE };
        let first_three = ir.first_operands(value);
        for operand in first_three.values {
            summary.add(values, operand);
        }
        if first_three.has_more() {
            for operand in later_operands(ir, value) {
                summary.add(values, operand);
            }
        }
        summary
    }

    /// Like [`Summary::of`], once the operands name the values that replaced them.
    #[inline(always)]
    pub fn after_following<I: AnyIr>(ir: &mut I, values: &mut [ValueInfo], value: Value) -> Summary {
        follow_operands(ir, values, value);
        Summary::of(ir, values, value)
    }

    #[inline(always)]
    fn add(&mut self, values: &[ValueInfo], operand: Value) {
        let info = &values[operand.index()];
        self.marks |= info.marks;
        self.sole_read = std::hint::select_unpredictable(info.uses == 1, operand, self.sole_read);
    }

    /// An operand that nothing else reads, so that the instruction has no duplicate.
    #[inline(always)]
    pub fn sole_read(&self) -> Option<Value> {
        (self.sole_read != NO_VALUE).then_some(self.sole_read)
    }

    #[inline(always)]
    pub fn reads_a_replaced_value(&self) -> bool {
        self.marks.contains(Marks::FORWARDED)
    }

    #[inline(always)]
    pub fn reads_a_copy(&self) -> bool {
        self.marks.contains(Marks::COPY)
    }

    #[inline(always)]
    pub fn is_all_constant(&self) -> bool {
        !self.marks.contains(Marks::VARYING)
    }
}

/// What the automaton makes of an instruction whose operands are clean.
#[inline(always)]
pub(crate) fn state_of<I: AnyIr>(
    ir: &I,
    matcher: &impl Finder<I>,
    values: &[ValueInfo],
    value: Value,
    op: I::Op,
) -> State {
    let [a, b, c] = ir.first_operands(value).values;
    matcher.state(op, [values[a.index()].class, values[b.index()].class, values[c.index()].class])
}

/// Whether a constant is one number of at most 64 bits.
#[inline(always)]
fn is_plain(shape: Shape) -> bool {
    shape.lanes == 1 && shape.bits <= 64
}

/// Why the fast path stopped.
pub(super) enum Stop {
    /// The instruction has yet to be cleaned.
    Unclean(Value),
    /// The first is a constant that has yet to be cleaned, and is probably equal to the second.
    Constant(Value, Value),
    /// It is clean, and these candidates may match.
    Candidates(Value, u32),
}

/// Takes instructions from `rest` until one needs more than its class.
#[inline(never)]
pub(super) fn advance<I: AnyIr, M: Matcher<I>>(
    ir: &mut I,
    matcher: &M,
    values: &mut [ValueInfo],
    duplicates: &mut Duplicates,
    rest: &mut slice::Iter<'_, Value>,
) -> Option<Stop> {
    for &value in rest {
        if !values[value.index()].marks.contains(Marks::LIVE) {
            continue;
        }
        let def = ir.def(value);
        let Def::Op(op) = def else {
            if matches!(def, Def::Constant) && is_plain(ir.shape(value)) && matcher.constant_candidates() == 0 {
                let (bits, number) = (ir.shape(value).bits, ir.constant(value, 0));
                if let Err(other) = duplicates.insert_if_unique(hash_constant(bits, number), value) {
                    return Some(Stop::Constant(value, other));
                }
                let info = &mut values[value.index()];
                (info.class, info.marks) = (matcher.constant_class(bits, Some(number)), info.marks & !Marks::VARYING);
                continue;
            }
            if matches!(def, Def::Constant | Def::Phi) {
                return Some(Stop::Unclean(value));
            }
            if Summary::of(ir, values, value).reads_a_replaced_value() {
                follow_operands(ir, values, value);
            }
            continue;
        };
        let mut summary = Summary::of(ir, values, value);
        if summary.marks & (Marks::FORWARDED | Marks::COPY | Marks::VARYING) != Marks::VARYING {
            summary = Summary::after_following(ir, values, value);
            if summary.reads_a_copy() || summary.is_all_constant() {
                return Some(Stop::Unclean(value));
            }
        }
        if op.is_copy() {
            // A vector of the lanes of several values is no copy of one.
            let [first, second, third] = ir.first_operands(value).values;
            if (first == second) & (first == third) {
                return Some(Stop::Unclean(value));
            }
            values[value.index()].marks |= Marks::COPY;
        }
        match summary.sole_read() {
            Some(operand) => values[operand.index()].set_unhashed_user(value),
            None if duplicates.insert_if_unique(hash_op(ir, value, op), value).is_ok() => {}
            None => return Some(Stop::Unclean(value)),
        }
        // This saves a tenth where most opcodes are such, as floats are to rules on integers.
        if matcher.mention(op) == Mention::Nowhere {
            continue;
        }
        let state = state_of(ir, matcher, values, value, op);
        values[value.index()].class = state.class;
        let candidates = matcher.narrow(state.candidates, ir, value);
        if candidates != 0 {
            return Some(Stop::Candidates(value, candidates));
        }
    }
    None
}
