//! `rules-test` on typed adapters: it accepts a right one, and names what is wrong with the others.

use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind};

use rules_runtime::{Flags, NewInstruction, Opcode, Reader, TypedIr, ValueType};
use rules_test::compare;

use crate::ir::{Function, View};
use crate::rewrites::borrowed;

macro_rules! module {
    ($name:ident: $($rules:tt)*) => {
        mod $name {
            rules_macro::rules! { ir: super::Faulty<Op>, rules: { include "opcodes.rules" $($rules)* } }
        }
    };
}

module!(right: (("iadd", a, 0), a), (("load@T", offset, p, ("store", offset, "v@T", p, _)), v),);
module!(losing_a_trap: (("udiv", a, a), 1),);
module!(losing_a_store: (("store", i, v, p, ("store", j, _, p, m)), ("store", i, v, p, m)),);

#[derive(Clone, Copy, PartialEq)]
enum Fault {
    None,
    MakesFloatsIntegers,
    DropsAttributes,
    DropsFlags,
    ReversesOperands,
    SetsNoOperands,
}

struct Faulty<Op>(View<'static, Op>, Fault);

impl<Op: Opcode> TypedIr for Faulty<Op> {
    type Op = Op;

    fn describe(&self, reader: &mut Reader<Op>) {
        self.0.describe(reader);
    }

    fn clear_block(&mut self, block: u32) {
        self.0.clear_block(block);
    }

    fn keep(&mut self, block: u32, instruction: u32) {
        self.0.keep(block, instruction);
    }

    fn append(&mut self, block: u32, new: &NewInstruction<'_, Op>, results: &mut Vec<u32>) {
        let (mut new, reversed) = (*new, Vec::from_iter(new.operands.iter().rev().copied()));
        match self.1 {
            Fault::DropsAttributes => new.attributes = &[0; 4][..new.attributes.len()],
            Fault::DropsFlags => new.flags = Flags::NONE,
            Fault::ReversesOperands => new.operands = &reversed,
            _ => {}
        }
        self.0.append(block, &new, results);
    }

    fn append_constant(&mut self, block: u32, ty: ValueType, bits: u128) -> u32 {
        let is_changed = self.1 == Fault::MakesFloatsIntegers && ty.is_float();
        self.0.append_constant(block, if is_changed { ValueType::int(ty.bits()) } else { ty }, bits)
    }

    fn set_operands(&mut self, instruction: u32, operands: &[u32]) {
        if self.1 != Fault::SetsNoOperands {
            self.0.set_operands(instruction, operands);
        }
    }

    fn set_flags(&mut self, instruction: u32, flags: Flags) {
        self.0.set_flags(instruction, flags);
    }
}

fn blank<Op>() -> View<'static, Op> {
    thread_local!(static BLANK: Function = Function::parse(
        "ret a:i32 b:i32 c:i64 d:i64 e:i8 w:i128 t:i1 x:f32 y:f32 p:ptr q:ptr u:i32x4 v:i32x4",
        &crate::check("").set.names,
    ));
    View(Box::leak(Box::new(BLANK.with(Function::clone))), PhantomData)
}

#[track_caller]
pub fn assert_fails(test: impl FnOnce(), reason: &str) {
    let panic = catch_unwind(AssertUnwindSafe(test)).err().unwrap_or_else(|| panic!("no failure for: {reason}"));
    let message = panic.downcast::<String>().unwrap();
    assert!(message.contains(reason), "{message}\ndoes not say: {reason}");
}

#[test]
fn right_rules_on_a_right_adapter_pass() {
    compare(&borrowed::RULES, blank);
    compare(&right::RULES, || Faulty(blank(), Fault::None));
}

#[test]
fn a_broken_adapter_is_caught_with_the_method_at_fault() {
    for (fault, method) in [
        (Fault::MakesFloatsIntegers, "`append_constant`"),
        (Fault::DropsAttributes, "`append`"),
        (Fault::DropsFlags, "`append`"),
        (Fault::ReversesOperands, "`append`"),
        (Fault::SetsNoOperands, "`set_operands`"),
    ] {
        assert_fails(|| compare(&right::RULES, || Faulty(blank(), fault)), method);
    }
}

#[test]
fn a_lost_effect_is_caught() {
    assert_fails(|| compare(&losing_a_trap::RULES, || Faulty(blank(), Fault::None)), "not to Traps");
    assert_fails(|| compare(&losing_a_store::RULES, || Faulty(blank(), Fault::None)), "it has stored");
}
