//! The standard conditions that are written in Rust. `rules/conditions.rules` declares them.
//!
//! They serve any IR whose first opcodes are the prelude's, in their order.

mod demanded_bits;
mod fusion;
mod uses;
mod values;

pub use demanded_bits::*;
pub use fusion::*;
pub use uses::*;
pub use values::*;

use rules_runtime::internal::{AnyIr, AnyOpcode, ExternCondition};
use rules_runtime::{Def, Opcode, Search, Value};

use crate::Op;

/// A rule file's own opcodes are numbered after the prelude's, and may repeat one of those.
fn op_of<I: AnyIr>(search: &Search<'_, I>, value: Value) -> Option<Op> {
    let Def::Op(op) = search.ir().def(value) else { return None };
    let repeated = || Op::from_name(&op.info().name).filter(|nir| nir.info().has_signature_of(op.info()));
    Op::ALL.get(op.number()).copied().or_else(repeated)
}

macro_rules! by_name {
    ($($name:ident $(($second:literal))? $([$option:literal])?),* $(,)?) => {
        [$((stringify!($name), |search, operands, _options| {
            $name(search, operands[0] $(, operands[$second])? $(, _options[$option])?)
        })),*]
    };
}

/// All of them, for the interpreter.
pub fn all<'a, I: AnyIr + 'a>() -> &'a [ExternCondition<I>] {
    &const {
        by_name![
            is_16_bits,
            is_2x_16_bits,
            is_neg2x_16_bits,
            is_not_const,
            is_not_const_zero,
            is_not_const_float_zero,
            is_fmul,
            is_not_fmul,
            is_not_const_and_not_fsign,
            may_have_a_range,
            is_a_number_for(1),
            is_finite_for(1),
            is_created_as_float,
            is_undef,
            is_used_once,
            has_multiple_uses,
            is_not_only_used_by_fadd,
            cannot_add_output_modifier,
            xz_components_unused,
            is_used_by_if,
            is_not_used_by_if,
            is_only_used_by_if,
            is_used_by_non_fsat,
            is_only_used_as_float,
            is_only_used_as_float_nsz,
            is_wanted_negated,
            is_only_used_by_fadd,
            is_only_used_by_iadd,
            is_only_used_by_iand,
            is_only_used_by_ior,
            only_lower_8_bits_used,
            only_lower_16_bits_used,
            is_fusable[0],
            ends_its_sum,
            is_read_at_least_3_times,
            is_read_at_most_4_times,
            is_read_at_most_5_times,
        ]
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::Function;

    #[test]
    fn the_list_has_every_condition_that_the_prelude_declares() {
        let names = |list: &[ExternCondition<Function>]| BTreeSet::from_iter(list.iter().map(|(name, _)| *name));
        assert_eq!(names(all()), names(crate::__prelude::CONDITIONS));
    }
}
