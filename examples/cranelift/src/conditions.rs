//! The conditions that are written in Rust.

use std::borrow::BorrowMut;

use cranelift_codegen::ir::{Function, MemFlags};
use rules_runtime::{Operand, Search, Typed};

use crate::Adapter;

/// A load passes stores only among this many first ones of a run.
const PASSED_STORES: usize = 32;

/// Whether few stores lie between a state of memory and the last unknown one. A store's last operand is the state before.
pub fn follows_few_stores<F: BorrowMut<Function>>(search: &mut Search<'_, Typed<Adapter<F>>>, state: Operand) -> bool {
    let before = |&state: &Operand| search.ir().definition(state)?.1.last();
    std::iter::successors(Some(state), before).nth(PASSED_STORES).is_none()
}

/// Whether two accesses name different alias regions. The other operands are there for what the rule file says of them.
#[expect(clippy::too_many_arguments, reason = "the declaration has these")]
pub fn are_in_different_regions<F: BorrowMut<Function>>(
    search: &mut Search<'_, Typed<Adapter<F>>>,
    flags: Operand,
    _offset: Operand,
    _address: Operand,
    _value: Operand,
    other_flags: Operand,
    _other_offset: Operand,
    _other_address: Operand,
    _other_value: Operand,
) -> bool {
    let all = &search.ir().original().function().dfg.mem_flags;
    let region = |flags: Operand| all[MemFlags::from_u32(search.constant(flags)? as u32)].alias_region();
    region(flags).zip(region(other_flags)).is_some_and(|(one, other)| one != other)
}
