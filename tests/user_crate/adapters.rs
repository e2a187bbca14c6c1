//! `rules-test` accepts what is right, and names what is wrong with an adapter, a rule or a Rust function.

use std::panic::{AssertUnwindSafe, catch_unwind};

use rules_runtime::{Layout, Node, ScalarIr, Value};
use rules_test::{Proving, compare, prove};

use crate::program::Program;

/// A module with these rules over a few opcodes of 8 bits, which are proved without a solver.
macro_rules! module {
    ($name:ident for $ir:ty: $($rules:tt)*) => {
        mod $name {
            rules_macro::rules! {
                ir: $ir,
                conditions: super::functions,
                rules: {
                    let apply(primitive, x, y) = (primitive, x, y)
                    opcode add(a: int8, b: int8) -> int8 commutative = apply("$add", a, b)
                    opcode sub(a: int8, b: int8) -> int8 = apply("$sub", a, b)
                    $($rules)*
                }
            }
        }
    };
}

module!(right for super::Adapter: (("sub", ("add", a, b), b), a), (("sub", a, ("sub", 0, b)), ("add", a, b)),);
module!(wrong for super::Program<Op>: (("sub", ("add", a, b), b), b),);
module!(endless for super::Program<Op>: (("add", a, b), ("add", b, a)),);
module!(meaningless for super::Program<Op>: opcode mystery(a: int8) -> int8 (("mystery", ("mystery", a)), a),);
module!(unmasked for super::Program<Op>:
    opcode and(a: int8, b: int8) -> int8 commutative = apply("$and", a, b)
    opcode rem(a: int8, b: int8) -> int8 = apply("$urem", a, b) defined where ("$ult", 0, b)
    (("and", ("rem", a, ("and", b, 7)), 7), ("rem", a, ("and", b, 7))),
);
module!(mislabelled for super::Program<Op>:
    opcode minus(a: int8, b: int8) -> int8 commutative = ("sub", a, b)
    (("minus", a, 0), a),
);
module!(miscomputed for super::Program<Op>:
    constant negated(x: int8) -> int8 extern = ("sub", 0, x)
    (("sub", a, "#b"), ("add", a, ("negated", b))),
);
module!(overpromised for super::Program<Op>:
    condition is_zero(x: int8) = extern guarantees ("$eq", x, 0)
    (("sub", a, "b(is_zero)"), a),
);

module!(with_floats for super::Program<Op>:
    opcode fneg(a: float32) -> float32 = ("$fneg", a)
    opcode bits(a: float32) -> int32 = a
    (("add", a, 0), a),
);
module!(dividing for super::Program<Op>: opcode div(a: int8, b: int8) -> int8 = ("$udiv", a, b) (("add", a, 0), a),);
module!(only_bits for super::Program<Op>:
    ir untyped
    opcode bits(a: float32) -> int32 = a
    opcode div(a: int8, b: int8) -> int8 = ("$udiv", a, b)
    (("add", a, 0), a),
);
module!(trapping for super::Program<Op>:
    opcode div(a: int8, b: int8) -> int8 = ("$udiv", a, b) traps where ("$eq", b, 0)
    (("div", a, a), 1),
);

mod functions {
    use rules_runtime::{Ir, Operand, Search};

    pub fn negated(x: i8) -> i8 {
        x.saturating_neg()
    }

    pub fn is_zero<I: Ir>(search: &mut Search<'_, I>, x: Operand) -> bool {
        search.facts(x).bits.max <= 1
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Fault {
    None,
    ReversesOperands,
    SetsOnlyFirstOperands,
    CutsConstants,
    SortsBlocks,
    KeepsDeadCode,
    MissesTheLastValue,
}

struct Adapter(Program<right::Op>, Fault);

impl ScalarIr for Adapter {
    type Op = right::Op;

    fn value_count(&self) -> usize {
        self.0.value_count() - usize::from(self.1 == Fault::MissesTheLastValue)
    }

    fn layout(&self, layout: &mut Layout) {
        self.0.layout(layout);
    }

    fn node(&self, value: Value) -> Node<right::Op> {
        self.0.node(value)
    }

    fn bits(&self, value: Value) -> u8 {
        self.0.bits(value)
    }

    fn operand(&self, value: Value, index: usize) -> Option<Value> {
        self.0.operand(value, index)
    }

    fn set_operand(&mut self, value: Value, index: usize, operand: Value) {
        self.0.set_operand(value, if self.1 == Fault::SetsOnlyFirstOperands { 0 } else { index }, operand);
    }

    fn add_op(&mut self, op: right::Op, bits: u8, operands: &[Value]) -> Value {
        let reversed = [operands[1], operands[0]];
        self.0.add_op(op, bits, if self.1 == Fault::ReversesOperands { &reversed } else { operands })
    }

    fn add_constant(&mut self, bits: u8, value: u64) -> Value {
        self.0.add_constant(bits, if self.1 == Fault::CutsConstants { value & 0x7f } else { value })
    }

    fn set_block(&mut self, block: u32, values: &[Value]) {
        let mut values = values.to_vec();
        match self.1 {
            Fault::SortsBlocks => values.sort_unstable(),
            Fault::KeepsDeadCode if values.len() < self.0.nodes().len() => return,
            _ => {}
        }
        self.0.set_block(block, &values);
    }
}

fn blank<Op: rules_runtime::Opcode>() -> Program<Op> {
    Program::blank(&[8, 8, 8])
}

#[track_caller]
fn assert_fails<T>(test: impl FnOnce() -> T, reason: &str) {
    let panic = catch_unwind(AssertUnwindSafe(test)).err().unwrap_or_else(|| panic!("no failure for: {reason}"));
    let message = panic.downcast::<String>().unwrap();
    assert!(message.contains(reason), "{message}\ndoes not say: {reason}");
}

#[test]
fn right_rules_on_a_right_adapter_pass() {
    assert_eq!(prove(&right::RULES).proved, 2);
    compare(&right::RULES, || Adapter(blank(), Fault::None));
}

#[test]
fn a_broken_adapter_is_caught_with_the_method_at_fault() {
    for (fault, method) in [
        (Fault::ReversesOperands, "`add_op`"),
        (Fault::SetsOnlyFirstOperands, "`set_operand`"),
        (Fault::CutsConstants, "`add_constant`"),
        (Fault::SortsBlocks, "`set_block`"),
        (Fault::KeepsDeadCode, "`set_block`"),
        (Fault::MissesTheLastValue, "`value_count`"),
    ] {
        assert_fails(|| compare(&right::RULES, || Adapter(blank(), fault)), method);
    }
}

#[test]
fn a_wrong_rule_fails_both_tests() {
    assert_fails(|| prove(&wrong::RULES), "error[refuted]");
    assert_fails(|| compare(&wrong::RULES, blank), "a rule or the adapter is wrong");
}

#[test]
fn a_loop_fails_both_tests() {
    assert_fails(|| prove(&endless::RULES), "warning[rewrite-loop]");
    assert_fails(|| compare(&endless::RULES, blank), "tests/user_crate/adapters.rs:");
}

#[test]
fn a_rule_that_unmasks_an_undefined_result_fails_both_tests() {
    assert_fails(|| prove(&unmasked::RULES), "`rem` is undefined here");
    assert_fails(|| compare(&unmasked::RULES, blank), "a rule or the adapter is wrong");
}

#[test]
fn a_false_property_fails() {
    assert_fails(|| prove(&mislabelled::RULES), "`minus` is not commutative");
}

#[test]
fn a_rule_without_a_meaning_fails_unless_that_is_allowed() {
    assert_fails(|| prove(&meaningless::RULES), "allow 'unknown'");
    let proofs = Proving::default().allow("unknown").prove(&meaningless::RULES);
    assert_eq!((proofs.proved, proofs.unproved), (0, 1));
}

#[test]
fn rust_functions_are_held_to_what_proofs_assume_of_them() {
    assert_eq!((prove(&miscomputed::RULES).proved, prove(&overpromised::RULES).proved), (1, 1));
    assert_fails(|| compare(&miscomputed::RULES, blank), "`negated` of [80] is 0x7f in Rust, but 0x80");
    assert_fails(|| compare(&overpromised::RULES, blank), "a rule or the adapter is wrong");
}

#[test]
fn a_blank_function_that_cannot_test_the_rules_is_refused() {
    assert_fails(|| compare(&wrong::RULES, || Program::blank(&[])), "a blank function has its inputs");
    assert_fails(|| compare(&wrong::RULES, || Program::blank(&[32])), "no rule fired");
}

#[test]
fn an_adapter_that_cannot_show_its_types_or_traps_fails_with_the_remedy() {
    assert_fails(|| compare(&with_floats::RULES, blank), "write `ir typed` and implement `TypedIr`");
    assert_fails(|| compare(&dividing::RULES, blank), "add `traps where`");
    compare(&only_bits::RULES, blank);
}

#[test]
fn a_lost_trap_fails_both_tests() {
    assert_fails(|| prove(&trapping::RULES), "the search traps");
    assert_fails(|| compare(&trapping::RULES, blank), "not to Traps");
}
