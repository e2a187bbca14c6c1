//! Conditions on the users of a value. Each is false where there are too many to look at.

use rules_runtime::internal::{AnyIr, AnyOpcode, Kind};
use rules_runtime::{Def, Flags, Operand, Search, Use, Value};

use super::{is_created_as_float, op_of};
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
pub(super) fn all_final_uses<I: AnyIr>(
    search: &mut Search<'_, I>,
    value: Value,
    mut judge: impl FnMut(&Search<'_, I>, Use) -> Verdict,
) -> bool {
    fn walk<I: AnyIr>(
        search: &mut Search<'_, I>,
        value: Value,
        budget: &mut u32,
        judge: &mut impl FnMut(&Search<'_, I>, Use) -> Verdict,
    ) -> bool {
        let accepts = |search: &mut Search<'_, I>, found: Use| match judge(search, found) {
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

fn is_branch<I: AnyIr>(search: &Search<'_, I>, found: Use) -> bool {
    search.ir().def(found.user) == Def::Branch
}

fn only_used_by<I: AnyIr>(search: &mut Search<'_, I>, x: Operand, op: Op) -> bool {
    all_final_uses(search, x.value, |search, found| (op_of(search, found.user) == Some(op)).into())
}

pub fn is_used_once<I: AnyIr>(search: &mut Search<'_, I>, x: Operand) -> bool {
    search.use_count(x.value) == Some(1)
}

pub fn has_multiple_uses<I: AnyIr>(search: &mut Search<'_, I>, x: Operand) -> bool {
    search.use_count(x.value).is_none_or(|count| count > 1)
}

pub fn cannot_add_output_modifier<I: AnyIr>(search: &mut Search<'_, I>, x: Operand) -> bool {
    !is_created_as_float(search, x) || has_multiple_uses(search, x)
}

pub fn xz_components_unused<I: AnyIr>(search: &mut Search<'_, I>, x: Operand) -> bool {
    all_final_uses(search, x.value, |search, found| {
        search.ir().operand(found.user, found.index).swizzle.lanes().all(|lane| lane != 0 && lane != 2).into()
    })
}

pub fn is_used_by_if<I: AnyIr>(search: &mut Search<'_, I>, x: Operand) -> bool {
    search.all_uses(x.value, |search, found| !is_branch(search, found)) == Some(false)
}

pub fn is_not_used_by_if<I: AnyIr>(search: &mut Search<'_, I>, x: Operand) -> bool {
    search.all_uses(x.value, |search, found| !is_branch(search, found)) == Some(true)
}

pub fn is_only_used_by_if<I: AnyIr>(search: &mut Search<'_, I>, x: Operand) -> bool {
    search.all_uses(x.value, |search, found| is_branch(search, found)) == Some(true)
}

pub fn is_used_by_non_fsat<I: AnyIr>(search: &mut Search<'_, I>, x: Operand) -> bool {
    search.all_uses(x.value, |search, found| op_of(search, found.user) == Some(Op::fsat)) == Some(false)
}

pub fn is_only_used_as_float<I: AnyIr>(search: &mut Search<'_, I>, x: Operand) -> bool {
    is_only_read_as_float(search, x, Flags::NONE)
}

pub fn is_only_used_as_float_nsz<I: AnyIr>(search: &mut Search<'_, I>, x: Operand) -> bool {
    is_only_read_as_float(search, x, Flags::KEEP_SZ)
}

/// No user may have a flag of `unwanted`.
fn is_only_read_as_float<I: AnyIr>(search: &mut Search<'_, I>, x: Operand, unwanted: Flags) -> bool {
    all_final_uses(search, x.value, |search, found| match search.ir().def(found.user) {
        Def::Op(op) if op.is_copy() || found.index != 0 && op_of(search, found.user) == Some(Op::bcsel) => {
            Verdict::LookThrough
        }
        Def::Op(op) => (op.info().operands[found.index].kind == Kind::Float
            && !search.ir().flags(found.user).intersects(unwanted))
        .into(),
        _ => Verdict::Refuse,
    })
}

pub fn is_wanted_negated<I: AnyIr>(search: &mut Search<'_, I>, x: Operand) -> bool {
    let mut is_wanted = false;
    let reads_float = |search: &mut Search<'_, I>, found: Use| {
        let is_negation = op_of(search, found.user) == Some(Op::fneg);
        is_wanted |= is_negation && !is_only_used_as_float(search, Operand::scalar(found.user));
        matches!(search.ir().def(found.user), Def::Op(op) if op.info().operands[found.index].kind == Kind::Float)
    };
    search.all_uses(x.value, reads_float) == Some(true) && is_wanted
}

pub fn is_only_used_by_fadd<I: AnyIr>(search: &mut Search<'_, I>, x: Operand) -> bool {
    all_final_uses(search, x.value, |search, found| match op_of(search, found.user) {
        Some(Op::fneg | Op::fabs) => Verdict::LookThrough,
        op => (op == Some(Op::fadd)).into(),
    })
}

pub fn is_not_only_used_by_fadd<I: AnyIr>(search: &mut Search<'_, I>, x: Operand) -> bool {
    // Until the uses are known, neither this nor its opposite holds.
    search.all_uses(x.value, |_, _| true).is_some() && !is_only_used_by_fadd(search, x)
}

pub fn is_only_used_by_iadd<I: AnyIr>(search: &mut Search<'_, I>, x: Operand) -> bool {
    only_used_by(search, x, Op::iadd)
}

pub fn is_only_used_by_iand<I: AnyIr>(search: &mut Search<'_, I>, x: Operand) -> bool {
    only_used_by(search, x, Op::iand)
}

pub fn is_only_used_by_ior<I: AnyIr>(search: &mut Search<'_, I>, x: Operand) -> bool {
    only_used_by(search, x, Op::ior)
}

pub fn ends_its_sum<I: AnyIr>(search: &mut Search<'_, I>, x: Operand) -> bool {
    all_final_uses(search, x.value, |search, found| {
        (op_of(search, found.user) != Some(Op::ffma) || found.index != 2).into()
    })
}

/// How many operands read just what `x` does.
fn read_count<I: AnyIr>(search: &mut Search<'_, I>, x: Operand) -> Option<u32> {
    let mut count = 0;
    search.all_uses(x.value, |search, found| {
        count += u32::from(search.ir().operand(found.user, found.index) == x);
        true
    })?;
    Some(count)
}

pub fn is_read_at_least_3_times<I: AnyIr>(search: &mut Search<'_, I>, x: Operand) -> bool {
    read_count(search, x).is_some_and(|count| count >= 3)
}

pub fn is_read_at_most_4_times<I: AnyIr>(search: &mut Search<'_, I>, x: Operand) -> bool {
    read_count(search, x).is_some_and(|count| count <= 4)
}

pub fn is_read_at_most_5_times<I: AnyIr>(search: &mut Search<'_, I>, x: Operand) -> bool {
    read_count(search, x).is_some_and(|count| count <= 5)
}
