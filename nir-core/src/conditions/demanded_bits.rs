//! Whether a value's users see only its low bits.

use rules_runtime::internal::{AnyIr, AnyOpcode};
use rules_runtime::{Flags, Operand, Search, Use};

use super::op_of;
use super::uses::{Verdict, all_final_uses};
use crate::Op;

pub fn only_lower_8_bits_used<I: AnyIr>(search: &mut Search<'_, I>, x: Operand) -> bool {
    all_final_uses(search, x.value, |search, found| sees_only_low_bits(search, found, 8))
}

pub fn only_lower_16_bits_used<I: AnyIr>(search: &mut Search<'_, I>, x: Operand) -> bool {
    all_final_uses(search, x.value, |search, found| sees_only_low_bits(search, found, 16))
}

fn sees_only_low_bits<I: AnyIr>(search: &Search<'_, I>, Use { user, index, .. }: Use, low: u64) -> Verdict {
    let ir = search.ir();
    // A promise not to overflow speaks of all bits.
    let Some(op) = op_of(search, user).filter(|_| !ir.flags(user).intersects(Flags::NSW | Flags::NUW)) else {
        return Verdict::Refuse;
    };
    let other_is = |test: &dyn Fn(u64) -> bool| {
        search.constant_lanes(ir.operand(user, 1 - index)).is_some_and(|mut lanes| lanes.all(test))
    };
    match (op, index) {
        (Op::ishl | Op::ishr | Op::ushr | Op::urol | Op::uror, 1) | (Op::ubfe | Op::ibfe, 1 | 2) => Verdict::Accept,
        (Op::u2u8 | Op::i2i8 | Op::u2u16 | Op::i2i16, _)
            if op.info().result.bits.is_some_and(|bits| u64::from(bits) <= low) =>
        {
            Verdict::Accept
        }
        (Op::extract_u8 | Op::extract_i8, 0) => other_is(&|part| part < low / 8).into(),
        (Op::extract_u16 | Op::extract_i16, 0) => other_is(&|part| part < low / 16).into(),
        (Op::iand, _) if other_is(&|mask| mask >> low == 0) => Verdict::Accept,
        // The low bits of these depend on no higher bit of an operand.
        (
            Op::iand | Op::ior | Op::ixor | Op::inot | Op::iadd | Op::isub | Op::ineg | Op::imul | Op::ishl | Op::mov,
            _,
        )
        | (Op::u2u16 | Op::i2i16 | Op::u2u32 | Op::i2i32 | Op::u2u64 | Op::i2i64, _)
        | (Op::bcsel, 1 | 2) => Verdict::LookThrough,
        _ => Verdict::Refuse,
    }
}
