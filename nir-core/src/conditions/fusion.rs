//! Whether a multiply is worth absorbing into the adds that use it.
//!
//! The rules fuse one add at a time, so the answer must stay true from the first add to the last. Fusing only takes
//! uses away. The one danger is an add of two products: it can absorb one, and the other then has a use by an `ffma`.
//! So a product waits for any such rival that ranks before it, and fusing only improves a product's rank.

use rules_runtime::internal::AnyIr;
use rules_runtime::{Flags, Operand, Search, Use, Value};

use super::op_of;
use crate::Op;

/// The modifiers that the rules look through, from the product outwards.
const MODIFIERS: [Op; 2] = [Op::fabs, Op::fneg];

pub fn is_fusable<I: AnyIr>(search: &mut Search<'_, I>, product: Operand, max_uses: i64) -> bool {
    let product = product.value;
    let Some(uses) = count_adds(search, product, max_uses) else { return false };
    all_adds(search, product, &MODIFIERS, &mut |search, add| {
        other_product(search, add).is_none_or(|rival| {
            count_adds(search, rival, max_uses).is_none_or(|its| (uses, product.0) < (its, rival.0))
        })
    })
}

/// How many adds use a product, if it could be fused but for rivals.
fn count_adds<I: AnyIr>(search: &mut Search<'_, I>, product: Value, max_uses: i64) -> Option<i64> {
    let mut count = 0;
    // An add that reads the product twice would keep it alive.
    let mut accept = |search: &mut Search<'_, I>, add: Use| {
        count += 1;
        count <= max_uses && other_product(search, add) != Some(product)
    };
    (may_be_inexact(search, product) && all_adds(search, product, &MODIFIERS, &mut accept)).then_some(count)
}

/// Whether every use of `value`, looking through `modifiers` in their order, is an add that may fuse and passes `test`.
fn all_adds<I: AnyIr>(
    search: &mut Search<'_, I>,
    value: Value,
    modifiers: &[Op],
    test: &mut impl FnMut(&mut Search<'_, I>, Use) -> bool,
) -> bool {
    let accept = |search: &mut Search<'_, I>, found: Use| match op_of(search, found.user) {
        Some(Op::fadd | Op::fsub) => {
            may_be_inexact(search, found.user) && !is_lowered_negation(search, found.user) && test(search, found)
        }
        op => modifiers.iter().position(|&modifier| op == Some(modifier)).is_some_and(|index| {
            // A modifier does not round, so its being `exact` is no obstacle.
            !search.flags(found.user).intersects(Flags::STRICT.without(Flags::EXACT))
                && all_adds(search, found.user, &modifiers[index + 1..], test)
        }),
    };
    search.all_uses(value, accept) == Some(true)
}

fn may_be_inexact<I: AnyIr>(search: &Search<'_, I>, value: Value) -> bool {
    !search.flags(value).intersects(Flags::STRICT)
}

/// `-0.0 - x`, which `lower_negate` makes. Fusing it would only move the negation.
fn is_lowered_negation<I: AnyIr>(search: &Search<'_, I>, add: Value) -> bool {
    let negative_zero = 1 << (search.ir().shape(add).bits - 1);
    let first = search.constant_lanes(search.ir().operand(add, 0));
    op_of(search, add) == Some(Op::fsub) && first.is_some_and(|mut lanes| lanes.all(|lane| lane == negative_zero))
}

/// The multiply behind the add's other operand.
fn other_product<I: AnyIr>(search: &Search<'_, I>, add: Use) -> Option<Value> {
    let behind = |value: Value, &modifier: &Op| {
        if op_of(search, value) == Some(modifier) { search.ir().operand(value, 0).value } else { value }
    };
    let other = MODIFIERS.iter().rev().fold(search.ir().operand(add.user, 1 - add.index).value, behind);
    (op_of(search, other) == Some(Op::fmul)).then_some(other)
}
