//! Conditions on the users of a value. Each is false where there are too many to look at.

use rules_runtime::internal::{AnyOpcode, Kind};
use rules_runtime::{Def, Ir, Operand, Use, Value};

use super::{Search, op_of};
use crate::Op;

/// How many instructions one query may look through.
pub(super) const LOOK_THROUGH: u32 = 32;

/// What a condition makes of one use.
pub(super) enum Verdict {
    Accept,
    Refuse,
    /// The user passes the value on, so its own uses decide.
    LookThrough,
}

impl From<bool> for Verdict {
    fn from(accept: bool) -> Verdict {
        if accept { Verdict::Accept } else { Verdict::Refuse }
    }
}

/// Whether `judge` accepts every use of `value`, and of the users that it looks through.
pub(super) fn all_final_uses(
    search: &mut Search<'_>,
    value: Value,
    mut judge: impl FnMut(&Search<'_>, Use) -> Verdict,
) -> bool {
    fn walk(
        search: &mut Search<'_>,
        value: Value,
        budget: &mut u32,
        judge: &mut impl FnMut(&Search<'_>, Use) -> Verdict,
    ) -> bool {
        let accepts = |search: &mut Search<'_>, found: Use| match judge(search, found) {
            Verdict::Accept => true,
            Verdict::LookThrough if *budget > 0 => {
                *budget -= 1;
                walk(search, found.user, budget, judge)
            }
            Verdict::Refuse | Verdict::LookThrough => false,
        };
        search.all_uses(value, accepts) == Some(true)
    }
    walk(search, value, &mut { LOOK_THROUGH }, &mut judge)
}

fn is_branch(search: &Search<'_>, found: Use) -> bool {
    search.ir().def(found.user) == Def::Branch
}

fn only_used_by(search: &mut Search<'_>, x: Operand, op: Op) -> bool {
    all_final_uses(search, x.value, |search, found| (op_of(search, found.user) == Some(op)).into())
}

pub fn is_used_once(search: &mut Search<'_>, x: Operand) -> bool {
    search.use_count(x.value) == Some(1)
}

pub fn is_used_by_if(search: &mut Search<'_>, x: Operand) -> bool {
    search.all_uses(x.value, |search, found| !is_branch(search, found)) == Some(false)
}

pub fn is_not_used_by_if(search: &mut Search<'_>, x: Operand) -> bool {
    search.all_uses(x.value, |search, found| !is_branch(search, found)) == Some(true)
}

pub fn is_only_used_by_if(search: &mut Search<'_>, x: Operand) -> bool {
    search.all_uses(x.value, |search, found| is_branch(search, found)) == Some(true)
}

pub fn is_used_by_non_fsat(search: &mut Search<'_>, x: Operand) -> bool {
    search.all_uses(x.value, |search, found| op_of(search, found.user) == Some(Op::fsat)) == Some(false)
}

pub fn is_only_used_as_float(search: &mut Search<'_>, x: Operand) -> bool {
    all_final_uses(search, x.value, |search, found| match op_of(search, found.user) {
        Some(Op::bcsel) if found.index != 0 => Verdict::LookThrough,
        Some(op) if op.is_copy() => Verdict::LookThrough,
        op => op.is_some_and(|op| op.info().operands[found.index].kind == Kind::Float).into(),
    })
}

pub fn is_only_used_by_fadd(search: &mut Search<'_>, x: Operand) -> bool {
    all_final_uses(search, x.value, |search, found| match op_of(search, found.user) {
        Some(Op::fneg | Op::fabs) => Verdict::LookThrough,
        op => (op == Some(Op::fadd)).into(),
    })
}

pub fn is_only_used_by_iadd(search: &mut Search<'_>, x: Operand) -> bool {
    only_used_by(search, x, Op::iadd)
}

pub fn is_only_used_by_iand(search: &mut Search<'_>, x: Operand) -> bool {
    only_used_by(search, x, Op::iand)
}

pub fn is_only_used_by_ior(search: &mut Search<'_>, x: Operand) -> bool {
    only_used_by(search, x, Op::ior)
}

pub fn ends_its_sum(search: &mut Search<'_>, x: Operand) -> bool {
    all_final_uses(search, x.value, |search, found| {
        (op_of(search, found.user) != Some(Op::ffma) || found.index != 2).into()
    })
}

/// How many operands read just what `x` does.
fn read_count(search: &mut Search<'_>, x: Operand) -> Option<u32> {
    let mut count = 0;
    search.all_uses(x.value, |search, found| {
        count += u32::from(search.ir().operand(found.user, found.index) == x);
        true
    })?;
    Some(count)
}

pub fn is_read_at_least_3_times(search: &mut Search<'_>, x: Operand) -> bool {
    read_count(search, x).is_some_and(|count| count >= 3)
}

pub fn is_read_at_most_4_times(search: &mut Search<'_>, x: Operand) -> bool {
    read_count(search, x).is_some_and(|count| count <= 4)
}

pub fn is_read_at_most_5_times(search: &mut Search<'_>, x: Operand) -> bool {
    read_count(search, x).is_some_and(|count| count <= 5)
}
