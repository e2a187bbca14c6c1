//! What generated code selects. Parameters get the first registers, and `[…]` is an instruction that no rule covers.

use std::marker::PhantomData;
use std::sync::LazyLock;

use rules_dsl::RuleSet;
use rules_runtime::{MachineOperand, NoRegister, Register, Selector, Typed};
use rules_test::{Simulator, Stop};

use crate::ir::{Function, View};
use crate::listing::Listing;
use rules::toy::{Class, Op, Target};

mod rules {
    rules_macro::rules! { ir: crate::ir::View<'_, Op>, file: "tests/select/select.rules" }
}

static SET: LazyLock<RuleSet> = LazyLock::new(|| crate::check("").into_result().unwrap());

fn select_with(text: &str, has_sh2add: bool, wanted: Option<Class>) -> Result<(String, u64), NoRegister> {
    let selection = rules::Options { has_sh2add }.select_lower().unwrap();
    let (mut function, mut listing) = (Function::parse(text, &SET.names), Listing::new(&selection));
    listing.wanted = wanted;
    let cost =
        Selector::new().run(&Typed::read(View::<rules::Op>(&mut function, PhantomData)), &selection, &mut listing)?;
    Ok((listing.lines.join("; "), cost))
}

#[track_caller]
fn expect(cases: &[(&str, &str)]) {
    let found = cases.iter().map(|&(text, expected)| (text, select_with(text, true, None).unwrap().0, expected));
    let wrong = Vec::from_iter(
        found.filter(|(_, code, expected)| code != expected).map(|(text, code, _)| format!("{text}\n  gives {code}")),
    );
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_fused_instruction_wins_where_the_options_have_it() {
    let text = "s:i64 = ishl a:i64 2:i64; r:i64 = iadd b:i64 s; ret r";
    assert_eq!(select_with(text, true, None).unwrap(), ("sh2add x2, x0, x1; [x2]".to_owned(), 1));
    assert_eq!(select_with(text, false, None).unwrap(), ("slli x2, x0, 2; add x3, x1, x2; [x3]".to_owned(), 2));
}

#[test]
fn an_immediate_takes_only_a_constant_in_its_range() {
    expect(&[
        ("r:i64 = iadd a:i64 -2048:i64; ret r", "addi x1, x0, -2048; [x1]"),
        ("r:i64 = iadd 2047:i64 a:i64; ret r", "addi x1, x0, 2047; [x1]"),
        ("r:i64 = iadd a:i64 2048:i64; ret r", "li x1, 2048; add x2, x0, x1; [x2]"),
        ("r:i8 = iadd a:i8 255:i8; ret r", "addi x1, x0, -1; [x1]"),
        ("ret 7:f32", "li x0, 7; to_f f1, x0; [f1]"),
    ]);
}

#[test]
fn a_narrow_value_is_extended_once_and_only_where_it_must_be() {
    expect(&[
        ("r:i64 = sextend a:i8; ret r", "slli x1, x0, 56; srai x2, x1, 56; [x2]"),
        ("s:i32 = iadd a:i32 b:i32; r:i64 = sextend s; ret r", "addw x2, x0, x1; [x2]"),
        ("r:i8 = ireduce a:i64; ret r", "[x0]"),
        ("r:i1 = icmp #slt a:i64 b:i64; ret r", "slt x2, x0, x1; [x2]"),
        (
            "r:i1 = icmp #slt a:i16 5:i16; s:i64 = sextend a; ret r s",
            "slli x1, x0, 48; srai x2, x1, 48; li x3, 5; slt x4, x2, x3; [x4, x2]",
        ),
    ]);
}

#[test]
fn operand_forms_serve_every_rule_that_takes_them() {
    expect(&[
        ("q:ptr = ptr_add p:ptr 8:i64; r:i16 = load #0 q; store #0 r q; ret", "ld16 x1, 8(x0); st16 x1, 8(x0); []"),
        ("r:i32 = load #0 p:ptr; ret r", "ld32 x1, 0(x0); [x1]"),
        ("c:i1 = icmp #slt a:i64 b:i64; r:i64 = select c a b; ret r", "pick x2, x0 < x1, x0, x1; [x2]"),
    ]);
    let branch =
        |test: &str| select_with(&format!("c:i1 = icmp #{test} a:i64 b:i64; br c"), true, Some(Class::test)).unwrap().0;
    assert_eq!([branch("slt"), branch("ult")], ["[x0 < x1]", "sltu x2, x0, x1; [x2 != 0]"]);
}

#[test]
fn a_shared_value_is_absorbed_only_where_that_is_no_dearer() {
    expect(&[
        ("m:i64 = imul a:i64 b:i64; r:i64 = iadd m b; ret r", "madd x2, x0, x1, x1; [x2]"),
        ("m:i64 = imul a:i64 b:i64; r:i64 = iadd m b; ret r m", "mul x2, x0, x1; add x3, x2, x1; [x3, x2]"),
        (
            "s:i64 = ishl a:i64 2:i64; r:i64 = iadd s a; t:i64 = iadd s r; ret t",
            "sh2add x1, x0, x0; sh2add x2, x0, x1; [x2]",
        ),
        (
            "block 1; m:i64 = imul a:i64 a; br; block 1 1; r:i64 = iadd m a; br r",
            "mul x1, x0, x0; []; block 1; add x2, x1, x0; [x2]",
        ),
    ]);
}

#[test]
fn a_load_sinks_past_no_write_and_a_trap_past_no_effect() {
    expect(&[
        ("l:i64 = load #0 p:ptr; r:i64 = iadd a:i64 l; ret r", "addm x2, x1, 0(x0); [x2]"),
        (
            "l:i64 = load #0 p:ptr; store #0 a:i64 p; r:i64 = iadd a l; ret r",
            "ld64 x2, 0(x0); st64 x1, 0(x0); add x3, x1, x2; [x3]",
        ),
        ("l:i64 = load #0 p:ptr; call; r:i64 = iadd a:i64 l; ret r", "ld64 x2, 0(x0); []; add x3, x1, x2; [x3]"),
        ("l:i64 = checked_load p:ptr; r:i64 = iadd a:i64 l; ret r", "addc x2, x1, x0; [x2]"),
        (
            "l:i64 = checked_load p:ptr; trapz a:i64; r:i64 = iadd a l; ret r",
            "ldc x2, x0; teqz x1; add x3, x1, x2; [x3]",
        ),
        ("l:i64 = checked_load p:ptr; r:i64 = iadd a:i64 l; ret", "ldc x2, x0; []"),
        ("q:i64 = udiv a:i64 b:i64; ret", "teqz x1; divu x2, x0, x1; []"),
        ("l:i64 = load #0 p:ptr; ret", "[]"),
    ]);
}

#[test]
fn phis_and_omitted_opcodes_go_to_the_user() {
    expect(&[
        (
            "block 1; br; block 1; i:i64 = phi a:i64 n:i64; n = iadd i 1:i64; br n",
            "[]; block 1; x1 = [x0, x2]; addi x2, x1, 1; [x2]",
        ),
        (
            "s:i64 c:i1 = add_carry a:i64 b:i64; r:i64 = isub s a; ret r c",
            "x2 = x3 = [x0, x1]; sub x4, x2, x0; [x4, x3]",
        ),
        (
            "v:i8 w:i8 = call a:i64; r:i64 = sextend v; ret r w",
            "x1 = x2 = [x0]; slli x3, x1, 56; srai x4, x3, 56; [x4, x2]",
        ),
    ]);
}

#[test]
fn a_value_without_a_register_is_an_error() {
    let error = |text, wanted| select_with(text, true, wanted).unwrap_err().to_string();
    assert_eq!(error("r:i128 = iadd a:i128 a; ret r", None), "the target has no register for a value of 128 bits");
    assert_eq!(error("ret v:i32x4", None), "the target has no register for a vector");
    assert_eq!(error("ret a:i64", Some(Class::test)), "no rule brings a value of 64 bits into the class `test`");
    assert_eq!(
        error("c:i1 = icmp #slt a:i128 a; br c", Some(Class::address)),
        "the target has no register for a value of 128 bits"
    );
}

#[test]
fn a_trap_may_test_the_instruction_that_gives_the_result() {
    mod tested {
        rules_macro::rules! {
            ir: crate::ir::View<'_, Op>,
            rules: {
                include "target.rules"
                select lower to toy {
                    omit "*" ("#c@int", ("li", c)), ("#c@ptr", ("li", c)), ("#c@float", ("to_f", ("li", c))),
                    (("udiv@64", a, b), [("teqz", ("divu", a, b)), ("divu", a, b)]),
                }
            }
        }
    }
    let selection = tested::Options::default().select_lower().unwrap();
    let mut function = Function::parse("q:i64 = udiv a:i64 b:i64; ret q", &SET.names);
    let (typed, mut listing) = (Typed::read(View(&mut function, PhantomData)), Listing::new(&selection));
    Selector::new().run::<Typed<View<'_, tested::Op>>, _, _>(&typed, &selection, &mut listing).unwrap();
    assert_eq!(listing.lines, ["divu x2, x0, x1", "teqz x2", "[x2]"]);
}

#[test]
fn random_programs_keep_their_values_traps_and_stores() {
    let blank = "ret a:i8 b:i8 c:i16 d:i32 e:i32 f:i64 g:i64 h:i1 p:ptr q:ptr x:f32 y:f64";
    rules_test::compare_selection(&rules::RULES, || {
        View(Box::leak(Box::new(Function::parse(blank, &SET.names))), PhantomData)
    });
}

#[test]
#[should_panic(expected = "a rule, a meaning or the selector is wrong")]
fn a_rule_that_trusts_upper_bits_fails_that_test() {
    mod wrong {
        rules_macro::rules! {
            ir: crate::ir::View<'_, Op>,
            rules: {
                include "target.rules"
                select lower to toy { omit "*" ("#c@int", ("li", c)), ("#c@ptr", ("li", c)), ("#c@float", ("to_f", ("li", c))), (("icmp", "cc.ult", a, b), ("sltu", a, b)), }
            }
        }
    }
    let blank = || View(Box::leak(Box::new(Function::parse("ret a:i8 b:i8 h:i1", &SET.names))), PhantomData);
    rules_test::compare_selection(&wrong::RULES, blank);
}

#[test]
fn the_simulator_runs_the_declared_meanings() {
    let (mut machine, x) =
        (Simulator::new(&rules::RULES, "toy"), |index| Register::<Target> { index, class: Class::x });
    let address = [
        MachineOperand::Form(Op::based),
        MachineOperand::Register(x(0)),
        MachineOperand::Immediate(Class::imm12, -4_i64 as u64),
    ];
    machine.set(x(0), 0x1234);
    machine.run(Op::st16, None, &[&address[1..2], &address].concat()).unwrap();
    assert_eq!([0x1230, 0x1231].map(|address| machine.byte(address)), [0x34, 0x12]);
    machine.run(Op::ld8, Some(x(1)), &address).unwrap();
    assert!(machine.get(x(1)) as u8 == 0x34 && machine.get(x(1)) > 0xff, "the bits above a narrow result are anything");
    assert_eq!(machine.run(Op::teqz, None, &[MachineOperand::Register(x(2))]), Err(Stop::Trap));
}
