//! Flags that an instruction has because of what reads it.
//!
//! `floor(x / 41.0)` is 0 at 41 once the quotient is a product, and `isnan(a / a)` is false once it is 1. So all that
//! feeds a step counts as `exact`, and all that feeds a test for NaN as `keep_nan`. These flags stay in the driver's
//! table. The IR never sees them, and they go when the reader does.

use std::sync::{Mutex, MutexGuard, PoisonError};

use super::{Graph, Marks};
use crate::ir::{AnyIr, Def, Operand, Value, each_read, source_of_copy};
use crate::semantics::{AnyOpcode, Flags, FloatRole, Kind, float, mask};

const KEEP_NAN_AND_INF: Flags = Flags::KEEP_NAN.union(Flags::KEEP_INF);

/// How many instructions are looked at to tell the operands of a comparison apart. Past that they count as equal.
const COMPARISON_FUEL: u32 = 32;

#[derive(Debug, Default)]
pub(crate) struct Demands {
    /// Whether no search will ask, so that nothing need be marked.
    pub are_unread: bool,
    /// The instructions that may demand something of their operands.
    pub readers: Vec<Value>,
    /// Each instruction that has gained flags since the survey began.
    marked: Vec<Value>,
    /// Each at which a search has seen such flags, with those. A `RefCell` would cost the driver its `Sync`.
    heeded: Mutex<Vec<(Value, Flags)>>,
    stack: Vec<Value>,
}

impl Demands {
    fn heeded(&self) -> MutexGuard<'_, Vec<(Value, Flags)>> {
        self.heeded.lock().unwrap_or_else(PoisonError::into_inner)
    }

    #[inline]
    fn heeded_mut(&mut self) -> &mut Vec<(Value, Flags)> {
        self.heeded.get_mut().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether an instruction may demand something of its operands.
    #[inline(always)]
    pub fn may_come_from<Op: AnyOpcode>(&self, def: Def<Op>) -> bool {
        !self.are_unread && matches!(def, Def::Op(op) if op.info().float_role >= FloatRole::Step)
    }

    pub fn clear(&mut self) {
        self.readers.clear();
        self.marked.clear();
        self.heeded_mut().clear();
    }
}

impl Graph {
    /// Marks what the readers that the survey found depend on.
    pub(crate) fn mark_demands<I: AnyIr>(&mut self, ir: &I) {
        for index in 0..self.demands.readers.len() {
            let reader = self.demands.readers[index];
            if self.has(reader, Marks::LIVE) {
                self.add_demands_of(ir, reader);
            }
        }
    }

    /// Those of the flags `wanted` that an instruction has because of what reads it, for a search.
    #[inline]
    pub(crate) fn heed_demands(&self, value: Value, wanted: Flags) -> Flags {
        let flags = self.info(value).demanded() & wanted;
        if flags != Flags::NONE {
            self.demands.heeded().push((value, flags));
        }
        flags
    }

    /// Works out all demands anew, and returns whether one that a search has seen is gone, so that more rules may fire.
    pub(crate) fn drop_lost_demands<I: AnyIr>(&mut self, ir: &I) -> bool {
        if self.demands.heeded_mut().is_empty() {
            return false;
        }
        self.demands.marked.drain(..).for_each(|value| self.values[value.index()].demanded = 0);
        self.mark_demands(ir);
        let is_lost = |&(value, flags): &(Value, Flags)| {
            self.has(value, Marks::LIVE) && !self.info(value).demanded().contains(flags)
        };
        self.demands.heeded().iter().any(is_lost)
    }

    /// An instruction whose operands have changed may have become a test for NaN.
    #[inline]
    pub(crate) fn renew_demands_of<I: AnyIr>(&mut self, ir: &I, value: Value) {
        if self.demands.may_come_from(ir.def(value)) {
            self.add_demands_of(ir, value);
        }
    }

    /// Gives a new operand of `user` the flags that the others have from it.
    pub(super) fn pass_on_demands<I: AnyIr>(&mut self, ir: &I, user: Value) {
        let flags = self.info(user).demanded();
        self.info_mut(user).demanded = 0;
        self.demand(ir, user, flags);
    }

    #[inline(never)]
    pub(crate) fn add_demands_of<I: AnyIr>(&mut self, ir: &I, reader: Value) {
        let Def::Op(op) = ir.def(reader) else { return };
        let flags = match op.info().float_role {
            FloatRole::Step => Flags::EXACT,
            FloatRole::Classification => KEEP_NAN_AND_INF,
            FloatRole::Comparison if tests_for_nan_or_infinity(ir, reader) => KEEP_NAN_AND_INF,
            // One of these flags is how front ends tell SPIR-V's `NMin` from its `FMin`.
            FloatRole::Extreme if ir.flags(reader).intersects(Flags::EXACT | Flags::KEEP_NAN) => Flags::KEEP_NAN,
            _ => return,
        };
        if flags == KEEP_NAN_AND_INF {
            self.demands.stack.push(reader);
        }
        each_read(ir, reader, |_, operand| self.demands.stack.push(operand));
        self.spread_demand(ir, flags);
    }

    /// Gives flags to `value` and to all that it depends on.
    #[inline(never)]
    pub(crate) fn demand<I: AnyIr>(&mut self, ir: &I, value: Value, flags: Flags) {
        self.demands.stack.push(value);
        self.spread_demand(ir, flags);
    }

    /// An instruction is entered only when it gains a flag, so all walks together take linear time. They end at a
    /// truth value, which carries neither rounding nor NaN.
    fn spread_demand<I: AnyIr>(&mut self, ir: &I, flags: Flags) {
        let (values, Demands { stack, marked, .. }, bits) =
            (&mut self.values[..], &mut self.demands, flags.bits() as u8);
        let mut next = marked.len();
        let mut mark = |marked: &mut Vec<Value>, value: Value| {
            let value = super::current(values, value);
            let info = &mut values[value.index()];
            if info.demanded & bits != bits && matches!(ir.def(value), Def::Op(_) | Def::Phi) {
                info.demanded |= bits;
                marked.push(value);
            }
        };
        stack.drain(..).for_each(|value| mark(marked, value));
        while let Some(&value) = marked.get(next) {
            if !matches!(ir.def(value), Def::Op(op) if op.info().result.kind == Kind::Bool) {
                each_read(ir, value, |_, operand| mark(marked, operand));
            }
            next += 1;
        }
    }
}

/// The function is not clean yet, so this looks through copies, duplicates and arithmetic on constants.
fn tests_for_nan_or_infinity<I: AnyIr>(ir: &I, comparison: Value) -> bool {
    let mut fuel = COMPARISON_FUEL;
    let a = behind_copies(ir, ir.operand(comparison, 0), &mut fuel);
    let b = behind_copies(ir, ir.operand(comparison, 1), &mut fuel);
    fuel == 0
        || may_be_infinite_constant(ir, a)
        || may_be_infinite_constant(ir, b)
        || ir.def(a.value) == ir.def(b.value) && may_be_equal(ir, a, b, &mut fuel)
}

#[inline(always)]
fn behind_copies<I: AnyIr>(ir: &I, mut read: Operand, fuel: &mut u32) -> Operand {
    while *fuel > 0
        && matches!(ir.def(read.value), Def::Op(op) if op.is_copy())
        && let Some(source) = source_of_copy(ir, read)
    {
        (read, *fuel) = (source, *fuel - 1);
    }
    read
}

/// The greatest finite float and the first NaN count too, as in `abs(x) <= FLT_MAX`.
#[inline(always)]
fn may_be_infinite_constant<I: AnyIr>(ir: &I, read: Operand) -> bool {
    match ir.def(read.value) {
        Def::Constant => {
            let bits = ir.shape(read.value).bits;
            let Some(infinity) = float::infinity(bits) else { return false };
            let magnitude = |lane: u8| ir.constant(read.value, lane) & mask(bits) >> 1;
            (0..ir.shape(read.value).lanes).any(|lane| magnitude(lane).abs_diff(infinity) <= 1)
        }
        Def::Op(_) => ir.first_operands(read.value).values.iter().all(|&operand| ir.def(operand) == Def::Constant),
        _ => false,
    }
}

fn may_be_equal<I: AnyIr>(ir: &I, a: Operand, b: Operand, fuel: &mut u32) -> bool {
    let (a, b) = (behind_copies(ir, a, fuel), behind_copies(ir, b, fuel));
    if a == b || *fuel == 0 {
        return true;
    }
    *fuel -= 1;
    match (ir.def(a.value), ir.def(b.value)) {
        (Def::Constant, Def::Constant) => {
            let lanes = |read: Operand| read.swizzle.lanes().map(move |lane| ir.constant(read.value, lane));
            lanes(a).eq(lanes(b))
        }
        (Def::Op(op), Def::Op(other)) if op == other && a.swizzle == b.swizzle => {
            let mut agree =
                |ours, theirs| may_be_equal(ir, ir.operand(a.value, ours), ir.operand(b.value, theirs), fuel);
            let commuted = if op.info().commutative { 2 } else { 0 };
            (commuted == 0 || agree(0, 0) && agree(1, 1) || agree(0, 1) && agree(1, 0))
                && (commuted..op.info().operands.len()).all(|index| agree(index, index))
        }
        _ => false,
    }
}
