//! A quick test in front of a search that names a variable twice.
//!
//! A tree automaton cannot tell that two leaves are equal, so `a * b + a * c` is a candidate at every sum of products.
//! This looks for a repeated operand in all orders at once, and sets up no search.

use crate::ir::{AnyIr, Def, FirstOperands, STATE_OPERANDS, Value};

/// Whether a test holds for some operand of a constant set. It is written out, so that no loop or branch is left.
macro_rules! any_of {
    ($set:expr, |$index:ident| $test:expr) => {
        any_of!($set, $index = 0, $test) | any_of!($set, $index = 1, $test) | any_of!($set, $index = 2, $test)
    };
    ($set:expr, $index:ident = $number:literal, $test:expr) => {{
        let $index: usize = $number;
        $set >> $index & 1 != 0 && $test
    }};
}

/// Whether something at the first place may be the same as something at the second, under another of the root's
/// operands.
///
/// A place is a set of the root's operands, one bit each, and a set of the operands of those. If the second set is
/// empty, it is the root's operands themselves.
pub fn repeats<I: AnyIr, const FIRST: u8, const UNDER_FIRST: u8, const SECOND: u8, const UNDER_SECOND: u8>(
    ir: &I,
    root: Value,
) -> bool {
    let operands = &ir.first_operands(root);
    any_of!(SECOND, |second| {
        let (b, b_matters) = under(ir, operands, second, UNDER_SECOND);
        any_of!(FIRST & !(1 << second), |first| {
            let (a, a_matters) = under(ir, operands, first, UNDER_FIRST);
            let is_same = |a: u64, b: u64| (a ^ b) & a_matters & b_matters == 0;
            any_of!(UNDER_FIRST.max(1), |i| any_of!(UNDER_SECOND.max(1), |j| is_same(a[i], b[j])))
        })
    })
}

/// The keys of one place, and their bits that matter: only through a scalar does a search see the same lanes.
#[inline(always)]
fn under<I: AnyIr>(ir: &I, operands: &FirstOperands, index: usize, set: u8) -> ([u64; STATE_OPERANDS], u64) {
    if set == 0 {
        return ([operands.key(index); STATE_OPERANDS], u64::MAX);
    }
    let value = operands.values[index];
    let inner = ir.first_operands(value);
    let is_scalar = (operands.key(index) as u8 == 0) & (ir.shape(value).lanes == 1);
    ([inner.key(0), inner.key(1), inner.key(2)], if is_scalar { u64::MAX } else { u64::MAX << 8 })
}

/// How many levels below the root's operands [`repeats_deep`] can look.
pub const REPEAT_LEVELS: usize = 3;

/// The keys at the ends of a path. Each of its sets has one operand, or the two that commute.
type Ends = [u64; 1 << REPEAT_LEVELS];

/// Like [`repeats`], for places further down. Each is a path: a set of three bits for each level, the root's lowest.
pub fn repeats_deep<I: AnyIr, const FIRST: u16, const SECOND: u16>(ir: &I, root: Value) -> bool {
    let (operands, mut meets_vector) = (&ir.first_operands(root), false);
    let repeats = any_of!(SECOND, |second| {
        let (b, b_count) = ends(ir, operands.key(second), SECOND >> STATE_OPERANDS, &mut meets_vector);
        any_of!(FIRST & !(1 << second), |first| {
            let (a, a_count) = ends(ir, operands.key(first), FIRST >> STATE_OPERANDS, &mut meets_vector);
            a[..a_count].iter().fold(false, |any, a| b[..b_count].iter().fold(any, |any, b| any | (a == b)))
        })
    });
    repeats | meets_vector
}

/// What a path leads to from one operand, and how many those are. Through a vector a search sees other lanes than these.
#[inline(always)]
fn ends<I: AnyIr>(ir: &I, start: u64, path: u16, meets_vector: &mut bool) -> (Ends, usize) {
    let (mut keys, mut count) = ([start; 1 << REPEAT_LEVELS], 1);
    for level in 0..REPEAT_LEVELS {
        let set = path >> (STATE_OPERANDS * level) & 0b111;
        let (first, width) = (set.trailing_zeros() as usize, set.count_ones() as usize);
        if width == 0 {
            break;
        }
        for at in (0..count).rev() {
            let (value, lane) = (Value((keys[at] >> u8::BITS) as u32), keys[at] as u8);
            *meets_vector |= matches!(ir.def(value), Def::Op(_)) & ((lane != 0) | (ir.shape(value).lanes != 1));
            let inner = ir.first_operands(value);
            (0..width).for_each(|index| keys[at * width + index] = inner.key(first + index));
        }
        count *= width;
    }
    (keys, count)
}
