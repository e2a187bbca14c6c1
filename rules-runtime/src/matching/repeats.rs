//! A quick test in front of a search that names a variable twice.
//!
//! A tree automaton cannot tell that two leaves are equal, so `a * b + a * c` is a candidate at every sum of products.
//! This looks for a repeated operand in all orders at once, and sets up no search.

use crate::ir::{AnyIr, Def, STATE_OPERANDS, Value};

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

/// How many levels below the root's operands [`repeats`] can look.
pub const REPEAT_LEVELS: usize = 3;

/// Whether something at the first place may be the same as something at the second, under another of the root's
/// operands.
///
/// A place is a set of the root's operands, one bit each, and a path down from those: such a set for each level, the
/// highest in the lowest bits. Each set has one operand, or the two that commute.
pub fn repeats<I: AnyIr, const FIRST: u8, const FIRST_PATH: u16, const SECOND: u8, const SECOND_PATH: u16>(
    ir: &I,
    root: Value,
) -> bool {
    let operands = &ir.first_operands(root);
    any_of!(SECOND, |second| {
        let b = Ends::<SECOND_PATH>::of(ir, operands.key(second));
        any_of!(FIRST & !(1 << second), |first| Ends::<FIRST_PATH>::of(ir, operands.key(first)).meet(&b))
    })
}

/// The operands that a path leads to.
struct Ends<const PATH: u16> {
    keys: [u64; 1 << REPEAT_LEVELS],
    /// The bits of the keys that count. Only through scalars does a search see the same lanes.
    significant: u64,
}

impl<const PATH: u16> Ends<PATH> {
    const COUNT: usize = 1 << (PATH & PATH >> 1 & 0b001_001_001).count_ones();

    #[inline(always)]
    fn of<I: AnyIr>(ir: &I, start: u64) -> Self {
        // With each long path unrolled in each test, rustc takes two fifths longer over thousands of rules.
        if PATH >> STATE_OPERANDS == 0 { Self::follow(ir, start) } else { Self::follow_far(ir, start) }
    }

    #[inline(never)]
    fn follow_far<I: AnyIr>(ir: &I, start: u64) -> Self {
        Self::follow(ir, start)
    }

    #[inline(always)]
    fn follow<I: AnyIr>(ir: &I, start: u64) -> Self {
        let mut ends = Ends { keys: [start; 1 << REPEAT_LEVELS], significant: u64::MAX };
        let count = ends.descend::<I, 0>(ir, 1);
        let count = ends.descend::<I, 1>(ir, count);
        ends.descend::<I, 2>(ir, count);
        ends
    }

    /// Replaces the first `count` keys by those one level further down, and gives their number.
    #[inline(always)]
    fn descend<I: AnyIr, const LEVEL: usize>(&mut self, ir: &I, count: usize) -> usize {
        if const { PATH >> (STATE_OPERANDS * LEVEL) == 0 } {
            return count;
        }
        let set = PATH >> (STATE_OPERANDS * LEVEL) & 0b111;
        let (first, width) = (set.trailing_zeros() as usize, set.count_ones() as usize);
        for at in (0..count).rev() {
            let (value, lane) = (Value((self.keys[at] >> u8::BITS) as u32), self.keys[at] as u8);
            // Far down, many a branch has ended at the lane of an input, which no search goes through.
            let may_be_op = LEVEL == 0 || matches!(ir.def(value), Def::Op(_));
            if may_be_op & ((lane != 0) | (ir.shape(value).lanes != 1)) {
                self.significant = u64::MAX << u8::BITS;
            }
            let inner = ir.first_operands(value);
            self.keys[at * width + width - 1] = inner.key(first + width - 1);
            self.keys[at * width] = inner.key(first);
        }
        count * width
    }

    #[inline(always)]
    fn meet<const OTHER: u16>(&self, other: &Ends<OTHER>) -> bool {
        let (significant, mut meets) = (self.significant & other.significant, false);
        for ours in 0..Self::COUNT {
            for theirs in 0..Ends::<OTHER>::COUNT {
                meets |= (self.keys[ours] ^ other.keys[theirs]) & significant == 0;
            }
        }
        meets
    }
}
