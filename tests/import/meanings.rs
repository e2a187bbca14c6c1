//! Each difference between Mesa's matcher and ours.

use crate::{Import, file_of};

#[test]
fn a_zero_matches_either_sign_unless_the_file_is_newer() {
    let add = |zero: &str| format!("%0:32 = input 0\n%1:32 = const {zero}\n%9:32 = fadd %0, %1");
    let matches = |import: Import| ["0x0", "0x80000000", "0x1"].map(|zero| import.removes("fadd", &add(zero), &[]));
    let (older, newer) = ("(('fadd', a, -0.0), a)", "(('fadd', a, -0.0), a, 'true', TestStatus.XFAIL)");
    assert_eq!(matches(Import::of_rules(older)), [true, true, false]);
    assert_eq!(matches(Import::of_rules(newer)), [false, true, false]);
    assert_eq!(matches(Import::of_file(&file_of(older), &["--zeros", "signed"])), [false, true, false]);
    assert_eq!(matches(Import::of_file(&file_of(newer), &["--zeros", "either"])), [true, true, false]);
}

#[test]
fn a_conversion_of_any_size_leaves_out_one_bit() {
    let import = Import::of_rules("(('ilt', ('b2i', 'a@1'), 0), False)");
    let at = |bits: u8| format!("%0:1 = input 0\n%1:{bits} = b2i{bits} %0\n%2:{bits} = const 0x0\n%9:1 = ilt %1, %2");
    assert_eq!([1, 8, 32].map(|bits| import.removes("ilt", &at(bits), &[])), [false, true, true]);
}

#[test]
fn a_bool_may_come_from_a_logic_opcode() {
    let body = "%0:32 = input 0\n%1:32 = input 1\n%2:1 = ilt %0, %1\n%3:1 = inot %2\n%9:1 = umin %3, %3";
    assert!(Import::of_rules("(('umin', 'a@bool', a), a)").removes("umin", body, &[]));
}

#[test]
fn ignore_exact_lets_an_inexact_rule_fire() {
    let body = "%0:32 = input 0\n%1:32 = exact fneg %0\n%9:32 = fsqrt %1";
    assert!(Import::of_rules("(('~fsqrt', ignore_exact('fneg', a)), a)").removes("fsqrt", body, &[]));
    assert!(!Import::of_rules("(('~fsqrt', ('fneg', a)), a)").removes("fsqrt", body, &[]));
}

#[test]
fn each_adaptation_is_named_on_its_line_and_in_the_summary() {
    let cases = [
        ("(('fmin', 'zero', 0.0), 0.0)", "(('fmin', 'zero', '#zero2(is_either_zero)'), 0.0)", "either zero"),
        ("(('ineg', ('b2i', a)), 0)", "(('ineg', ('b2i(is_wide)', a)), 0)", "not 1 bit"),
        ("(('iabs', a), ('ineg', 'a@16'))", "(('iabs', 'a@16'), ('ineg', 'a@16'))", "size moved"),
        ("(('iand@32', a, 0xffffffff << 4), a)", "(('iand@32', a, 0xfffffff0), a)", "truncated"),
        ("(('!fabs', a), ('fsat', a))", "(('fabs', a), ('fsat', a))", "idle mark"),
        ("(('fabs', a), ('~fsat(is_used_once)', a))", "(('fabs', a), ('fsat', a))", "idle mark"),
        ("(('imin', 'a.x', 'a.y'), a)", "(('imin', a, a), a)", "idle mark"),
        ("(('inot', 'a@bool'), a)", "(('inot', 'a@1'), a)", "wider: any bool"),
        ("(('inot', 'a@bool32'), a)", "(('inot', 'a@bool32'), a)", "narrower: sized bool"),
        ("(('fmin', a, 'a(is_finite)'), a)", "(('fmin', a, 'a(is_finite)'), a)", "narrower: later mark"),
        ("(('fmin', a, float('nan')), a)", "(('fmin', a, float('nan')), a)", "wider: NaN"),
        ("(('fsin', a), ('fsin', ('fneg', a)))", "(('fsin', a), ('fsin', ('fneg', a)))", "once"),
        ("(('imul', a, '#b(uint)'), a, TransformCondExpr('is_cheap(b)'))", "(('imul(when_1)', a, '#b'), a)", "when"),
        ("(('fneg@8', a), a)", "# (('fneg@8', a), a)", "left out: impossible"),
    ];
    for (python, expected, tag) in cases {
        let import = Import::of_rules(python);
        assert_eq!(import.rules(), [format!("{expected},  # in.py:2 [{tag}]")]);
        assert!(import.run.stderr.contains(&format!("[{tag}] 1 rule: ")), "{}", import.run.stderr);
    }
}

#[test]
fn spellings_that_mean_the_same_need_no_remark() {
    let cases = [
        ("(('fdot2', a, b), ('fmul', 'a.a', 'b.b'))", "(('fdot2', a, b), ('fmul', 'a.x', 'b.y'))"),
        ("(('iadd(many-comm-expr)', 'in', b'b'), 'in')", "(('iadd', 'in', b), 'in')"),
        ("[('iand', a, ~0), 2**64 - 1]", "(('iand', a, -1), 0xffffffffffffffff)"),
        ("(('fmin', a, float('-inf')), 1e-45)", "(('fmin', a, -float('inf')), 1e-45)"),
        (
            "(('iadd', ('unpack_64_2x32', a), ('unpack_64_2x32.b', a)), 0)",
            "(('iadd', ('unpack_64_2x32.x', a), ('unpack_64_2x32.y', a)), 0)",
        ),
        ("(('udiv', 0, '#b(is_not_const_zero)'), 0)", "(('udiv', 0, '#b(is_not_zero)'), 0)"),
        ("(('ior', a, True), True)", "(('ior', a, True), True)"),
        ("(('fneg', ('b2f', a)), 1.0)", "(('fneg', ('b2f', a)), 1.0)"),
    ];
    let import = Import::of_rules(&cases.map(|(python, _)| python).join(", "));
    assert_eq!(import.rules(), cases.map(|(_, expected)| format!("{expected},  # in.py:2")));
}

#[test]
fn arithmetic_in_when_is_a_guard_with_c_s_types() {
    let cases = [
        ("uint", "b != 0 && 64 % b == 0 && b <= 010", [(0, false), (8, true), (16, false)]),
        ("uint", "b > 5 || !b", [(0, true), (5, false), (0xffffffff_u32, true)]),
        ("int", "b < 0 && b >> 1 == -b / -2", [(0xfffffffc, true), (0xfffffffd, false), (4, false)]),
        // An `int` is sign-extended on its way to 64 bits, and an `unsigned` is not.
        ("uint", "b == ~0 || b == 1 << 3", [(0xffffffff, false), (8, true), (1, false)]),
        ("uint", "b == ~0u || b + 1 == 0x80000001", [(0xffffffff, true), (0x80000000, true), (0, false)]),
        ("uint", "b == BITFIELD64_MASK(a->bit_size)", [(0xffffffff, true), (0xffff, false), (0, false)]),
        ("uint", "b & BITFIELD64_BIT(b->bit_size - 1)", [(0x80000000, true), (0x7fffffff, false), (1, false)]),
        ("uint", "(int8_t)b < 0 && (unsigned short)b == b", [(0x80, true), (0x10080, false), (0x100, false)]),
        // Where C is undefined, the rule does not fire.
        ("uint", "(1 << b) != 4 && 7 / b != 9", [(1, true), (32, false), (0, false)]),
        ("float", "fabs(b) > 0.5", [(0xbf800000, true), (0x3f000000, false), (0x7fc00000, false)]),
    ];
    for (ty, test, expectations) in cases {
        let import = Import::of_rules(&format!("(('imul', a, '#b({ty})'), a, TransformCondExpr('{test}'))"));
        assert!(import.rules()[0].ends_with("[guard]"));
        for (value, holds) in expectations {
            let body = format!("%0:32 = input 0\n%1:32 = const {value:#x}\n%9:32 = imul %0, %1");
            assert_eq!(import.removes("imul", &body, &[]), holds, "`{test}` of {value:#x}");
        }
    }
}

#[test]
fn newer_float_flags_become_keep_marks() {
    let import = Import::of_rules(
        "(('fabs', a), ('fsat(preserve_sz)', ('!fneg(preserve_nan_inf)', ('fsign(preserve_nan_inf_sz)', a))))",
    );
    let replacement = "('fsat(keep_sz)', ('!fneg(keep_nan,keep_inf)', ('fsign(keep_sz,keep_nan,keep_inf)', a)))";
    assert_eq!(import.rules(), [format!("(('fabs', a), {replacement}),  # in.py:2")]);
    assert!(!import.text().contains("condition") && !import.run.stderr.contains("conditions"));
}

#[test]
fn a_pass_that_counts_on_one_sweep_runs_once() {
    let import = Import::of_rules("(('fsin', 'a(is_not_const)'), ('fmul', ('fsin', a), 0.75))");
    assert!(import.text().contains("pass p once {"));
    assert!(!import.removes("fmul", "%0:32 = input 0\n%9:32 = fsin %0", &[]));
    assert!(Import::of_rules("(('fsin', a), ('fcos', a)), (('fcos', a), ('fsin', a))").text().contains("pass p {"));
}
