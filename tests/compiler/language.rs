//! What each form of the language expands to, and what it matches and builds.

use rules_dsl::Embedded;

use crate::support::{self, STANDARD, function, interpreters, optimised};

fn expanded(text: &str) -> Vec<String> {
    let set = support::rules(text);
    set.rules().map(|rule| rule.display(&set).to_string()).collect()
}

/// The arithmetic that is left of `body`, whose last value is sent out.
#[track_caller]
fn rewritten(rules: &str, body: &str) -> String {
    let last = body.rsplit("; ").next().unwrap().split(':').next().unwrap();
    let before = function(&format!("func @f {{\n{}\noutput 0, {last}\n}}", body.replace("; ", "\n")));
    let after = optimised(&before, &interpreters(&support::rules(rules), &[])).to_string();
    let kept = after.lines().filter(|line| line.contains(" = ") && !line.contains("input"));
    kept.map(str::trim).collect::<Vec<_>>().join("; ")
}

#[test]
fn loops_and_lets_expand() {
    let text = "
        let twice(op, x) = (op, (op, x))
        for op, s in zip(['ineg', 'inot'], range(8, 17, 8)) {
          if s > 8 or op == 'ineg' { (twice('{op}@{s}', a), a), }
        }
        [(('iadd', a, n), ('isub', a, -n)) for n in [2 ** 3 - 1, 7 // -2, -7 % 3, 1 << 4 | 1] if n != 2],
        (('vec2', *[x, y]), reduce('iadd', [('vec2', y, x), LATE[-1], 1 if False else 2]), True),
        let LATE = [0, 1.0 / 4]";
    let expected = [
        "(('ineg@8', ('ineg@8', a)), a)",
        "(('inot@16', ('inot@16', a)), a)",
        "(('iadd', a, 7), ('isub', a, -7))",
        "(('iadd', a, -4), ('isub', a, 4))",
        "(('iadd', a, 17), ('isub', a, -17))",
        "(('vec2', x, y), ('iadd', ('iadd', ('vec2', y, x), 0.25), 2), 'true')",
    ];
    assert_eq!(expanded(text), expected);
}

#[test]
fn a_printed_rule_reads_back_as_itself() {
    let text = include_str!("forms.rules");
    let printed = expanded(text);
    let declarations = &text[..text.find("pass first").unwrap()];
    assert_eq!(expanded(&format!("{declarations}{}", printed.join(",\n"))), printed);
}

#[test]
fn passes_gather_their_blocks_and_files_count_once() {
    let files = [
        (
            "top.rules",
            "pass early {} include 'dir/a.rules' include 'dir/b.rules' pass early { include 'shared.rules' }",
        ),
        ("dir/a.rules", "include '../shared.rules' pass late { (('ineg', a), zero), }"),
        ("dir/b.rules", "include '../shared.rules'"),
        ("shared.rules", "option shared: bool let zero = 0 (('inot', a), a, 'shared'),"),
    ];
    let set =
        rules_dsl::check(&Embedded(&files), "top.rules".as_ref(), Some(&STANDARD)).unwrap().into_result().unwrap();
    let passes: Vec<_> = set.passes.iter().map(|pass| (&*pass.name, pass.rules.len())).collect();
    assert_eq!(passes, [("early", 1), ("main", 1), ("late", 1)]);
}

#[test]
fn a_file_may_hide_standard_names() {
    let rules = "option lower_fmod: int = 3 condition is_odd(x) = True opcode ineg(a: int) -> int = ('isub', 0, a)
        (('iadd', a, 'b(is_odd)'), ('ineg', a), 'options->lower_fmod == 3')";
    assert_eq!(rewritten(rules, "%a:8 = input 0; %b:8 = const 2; %c:8 = iadd %a, %b"), "%1:8 = ineg %0");
}

#[test]
fn sizes_restrict_a_search_and_size_a_replacement() {
    let rule = "(('ineg', 'a@16'), ('u2u', ('isub@32', 0, ('u2u', a))))";
    assert_eq!(
        rewritten(rule, "%a:16 = input 0; %b:16 = ineg %a"),
        "%1:32 = const 0x0; %2:32 = u2u32 %0; %3:32 = isub %1, %2; %4:16 = u2u16 %3"
    );
    assert_eq!(rewritten(rule, "%a:8 = input 0; %b:8 = ineg %a"), "%1:8 = ineg %0");
    let unbuildable = "(('inot', a), ('fneg', a))";
    assert_eq!(rewritten(unbuildable, "%a:8 = input 0; %b:8 = inot %a"), "%1:8 = inot %0");
    assert_eq!(rewritten(unbuildable, "%a:16 = input 0; %b:16 = inot %a"), "%1:16 = fneg %0");
}

#[test]
fn literals_match_by_their_bits() {
    let matches = |literal: &str, constant: &str, bits: u8| {
        let body = format!("%a:{bits} = input 0; %k:{bits} = const {constant}; %r:{bits} = ixor %a, %k");
        rewritten(&format!("(('ixor', a, {literal}), a)"), &body).is_empty()
    };
    assert!(matches("-1", "0xff", 8) && matches("0x1ff", "0xff", 8) && !matches("0xff", "0xffff", 16));
    assert!(matches("0.0", "0", 32) && !matches("0.0", "0x80000000", 32) && !matches("0.0", "0", 8));
    assert!(matches("0.1", "0x3fb999999999999a", 64) && !matches("0.1", "0x3dcccccd", 32));
    assert!(matches("'0.1@32'", "0x3dcccccd", 32) && matches("float('-inf')", "0xfc00", 16));
    assert!(matches("True", "1", 1) && !matches("True", "1", 8));
}

#[test]
fn flags_block_rules_and_pass_to_replacements() {
    let body = |flags: &str| format!("%a:32 = input 0; %b:32 = {flags} fabs %a; %c:32 = nsw fneg %b");
    let fires = |search: &str, flags: &str| rewritten(&format!("({search}, a)"), &body(flags)).is_empty();
    for flag in ["exact", "keep_sz", "keep_inf", "keep_nan"] {
        assert!(!fires("('~fneg', ('fabs', a))", flag));
        assert_eq!(fires("('fneg', ('fabs(nsz,nnan)', a))", flag), ["exact", "keep_inf"].contains(&flag));
        assert!(fires("('fneg(nsz,nnan,ninf)', ('fabs', a))", flag));
        assert_eq!(fires("('~fneg', ('fabs(ignore_exact)', a))", flag), flag == "exact");
    }
    let rule = "(('fneg', ('fabs', a)), ('fsat(keep_sz)', ('!ffloor', a)))";
    assert_eq!(
        rewritten(rule, &body("keep_nan")),
        "%1:32 = exact keep_nan ffloor %0; %2:32 = keep_sz keep_nan fsat %1"
    );
}

#[test]
fn a_variable_is_one_value_with_one_swizzle() {
    let rule = "(('iand', a, a), a)";
    assert_eq!(rewritten(rule, "%a:32x2 = input 0; %b:32x2 = iand %a.yx, %a.yx"), "%1:32x2 = mov %0.yx");
    assert_eq!(rewritten(rule, "%a:32x2 = input 0; %b:32x2 = iand %a.yx, %a"), "%1:32x2 = iand %0.yx, %0");
    let nested = "%a:32x3 = input 0; %b:32x2 = ineg %a.zx; %c:32x3 = ineg %b.yyx";
    assert_eq!(rewritten("(('ineg', ('ineg', a)), a)", nested), "%1:32x3 = mov %0.xxz");
}

#[test]
fn a_condition_sees_all_lanes_read_and_no_others() {
    let body = |lanes: &str| format!("%a:32x2 = input 0; %k:32x3 = const 2, 3, 8; %r:32x2 = udiv %a, %k.{lanes}");
    let rule = "(('udiv', a, '#b(is_pos_power_of_two)'), ('ushr', a, ('find_lsb', b)))";
    assert_eq!(rewritten(rule, &body("zx")), "%1:32x2 = const 0x3, 0x1; %2:32x2 = ushr %0, %1");
    assert!(rewritten(rule, &body("xy")).contains("udiv"));
}

#[test]
fn a_guard_uses_known_bits() {
    let rule = "(('iadd', a, b), ('ior', a, b), where ('ieq', ('iand', a, b), 0))";
    let body = |count: u8| {
        format!(
            "%a:32 = input 0; %b:8 = input 1; %n:32 = const {count}; %h:32 = ishl %a, %n; %l:32 = u2u32 %b; %r:32 = iadd %h, %l"
        )
    };
    assert!(rewritten(rule, &body(8)).contains("ior"));
    assert!(rewritten(rule, &body(7)).contains("iadd"));
}

#[test]
fn a_rule_with_a_fixed_width_replacement_leaves_vectors_alone() {
    let rule = "(('pack_32_2x16_split', a, b), ('pack_32_2x16', ('vec2', a, b)))";
    let body = |lanes: &str| {
        format!("%a:16{lanes} = input 0; %b:16{lanes} = input 1; %r:32{lanes} = pack_32_2x16_split %a, %b")
    };
    assert_eq!(rewritten(rule, &body("")), "%2:16x2 = vec2 %0, %1; %3:32 = pack_32_2x16 %2");
    assert_eq!(rewritten(rule, &body("x2")), "%2:32x2 = pack_32_2x16_split %0, %1");
}

#[test]
fn the_first_rule_wins() {
    let rules = "(('ineg', a), ('inot', a), 'options->has_bfi'), (('ineg', a), ('iabs', a)), (('ineg', a), a)";
    assert_eq!(rewritten(rules, "%a:32 = input 0; %b:32 = ineg %a"), "%1:32 = iabs %0");
}

/// Every order of operands fits the shape, and only the last check fails, which plain backtracking would try 2^70 times.
#[test]
fn many_commutative_operations_are_not_tried_in_every_order() {
    let rule = "(('isub', reduce('ixor', [a] + [('iand', 'x{i}', 'y{i}') for i in range(35)]), a), 0)";
    let terms: String = (0..35)
        .map(|i| {
            format!("%x{i}:32 = input {}; %m{i}:32 = iand %x{i}, %s0; %s{}:32 = ixor %m{i}, %s{i}; ", i + 2, i + 1)
        })
        .collect();
    let body = |last: &str| format!("%s0:32 = input 0; %other:32 = input 1; {terms}%r:32 = isub %s35, {last}");
    assert_eq!(rewritten(rule, &body("%s0")), "%0:32 = const 0x0");
    assert!(rewritten(rule, &body("%other")).contains("isub"));
}

mod in_rust {
    use nir_core::{Function, Op};
    use rules_runtime::{Build, Operand, Search};

    nir_core::rules! {
        conditions: self,
        rules: {
            builder doubled(a: int, unread: int) -> int = ("iadd", a, a)
            condition differ(a, b) = extern
            constant half(a: uint) -> uint = ("ushr", a, 1)
            (("imul", a, 2), ("doubled", a, ("ineg", a))),
            (("iand", a, b), a, where ("!differ", a, b)),
            ("#c@16", ("ior", ("half", c), 0x8000), where ("ieq", c, -1)),
        }
    }

    fn doubled(build: &mut Build<'_, Function>, a: Operand, _: Operand) -> Operand {
        let zero = build.add_constant(build.result_type(), 0);
        let negated = build.add_op(Op::isub, build.result_type(), &[], &[zero, a]);
        build.add_op(Op::isub, build.result_type(), &[], &[a, negated])
    }

    fn differ(_: &mut Search<'_, Function>, a: Operand, b: Operand) -> bool {
        a != b
    }
}

#[test]
fn builders_and_conditions_of_several_values_see_swizzles() {
    let before = "func @f {\n%a:8x3 = input 0\n%k:8x2 = const 2, 2\n%b:8x2 = imul %a.zx, %k\n%c:8x2 = iand %b, %b
        %d:8x2 = iand %c, %c.yx\n%e:16x2 = const 0xffff, 0xffff\noutput 0, %d\noutput 1, %e\n}";
    let after = optimised(&function(before), &in_rust::Options::default().passes().unwrap());
    let expected = "func @f {\n%0:8x3 = input 0\n%1:8 = const 0x0\n%2:8x2 = isub %1.xx, %0.zx\n%3:8x2 = isub %0.zx, %2
        %4:8x2 = iand %3, %3.yx\n%5:16 = const 0x8000\n%6:16 = const 0x7fff\n%7:16x2 = ior %6.xx, %5.xx
        output 0, %4\noutput 1, %7\n}";
    assert_eq!(after.to_string(), function(expected).to_string());
}
