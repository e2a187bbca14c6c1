//! Slips of the pen.

use crate::support::{check, fixed};

#[test]
fn each_slip_is_a_warning_whose_fix_says_what_was_meant() {
    for (code, cases) in [
        (
            "accidental-variable",
            &[
                ("(('iand', a, @@), a)", "true", "True"),
                ("(('iand', a, @@), @@)", "FALSE", "False"),
                ("(('fmin', a, @@), a)", "inf", "float('inf')"),
                ("(('fmin', a, @@), a)", "'nan'", "float('nan')"),
                ("(('fsin', @@), 0.0)", "pi", "3.141592653589793"),
                ("let mask = 0xff\n(('iand', a, @@), ('extract_u8', a, 0))", "maks", "mask"),
                ("(('iand', a, @@), ('umin', a, @@))\nlet mask = 0xff", "maks", "mask"),
                ("let MASK = 0xff\n(('iand', a, @@), a)", "mask", "MASK"),
                ("for count in [1] { (('ishl', a, @@), ('iadd', a, a)), }", "cuont", "count"),
                ("let low(width) = ('ishl', a, @@)\n(low(1), a)", "widht", "width"),
            ][..],
        ),
        (
            "integer-as-float",
            &[
                ("(('fadd', a, a), ('fmul', a, @@))", "2", "2.0"),
                ("(('fmul', a, @@), ('fneg', a))", "-1", "-1.0"),
                ("(('fmul', a, @@), a)", "'1@32'", "'1.0@32'"),
                ("(('fmul', a, @@), a)", "0xff", "255.0"),
                ("(('fadd', a, a), ('fmul', a, @@))", "4 / 2", "float(4 / 2)"),
                ("(('fdiv', a, a), @@)", "1", "1.0"),
                ("(('bcsel', c, @@, 0), ('b2f', c))", "1", "1.0"),
                ("(('fdot2', a, b), ('fdot2', a, ('vec2', 0, @@)))", "1", "1.0"),
                ("(('fabs', '#a'), a, where ('flt', @@, a))", "1", "1.0"),
                ("opcode halve(a: float) -> float = ('fdiv', a, @@)", "2", "2.0"),
                ("condition is_small(x: float) = ('flt', x, @@)", "1", "1.0"),
            ],
        ),
        (
            "float-as-integer",
            &[("(('imul', a, @@), a)", "1.0", "1"), ("(('iadd', a, a), ('ishl', a, @@))", "1.0", "1")],
        ),
        (
            "never-equal",
            &[
                ("for s in [16, 32] { if @@ == 16 { (('iadd@{s}', a, 0), a), } }", "size", "s"),
                ("for size in [16] { if 16 != @@ { } }", "sise", "size"),
                ("for size in [16] { if @@ in [16, 32] { } }", "sise", "size"),
                ("let small = 8\nfor s in [8] { if s in [@@, 32] { } }", "smal", "small"),
                ("for op in ['iadd'] { if @@ == 'iadd' { } }", "opp", "op"),
                ("for s in [16] { if s == @@ { } }", "'16'", "16"),
                ("let sizes = [size for size in [8] if @@ == 8]", "s", "size"),
            ],
        ),
    ] {
        for (text, written, meant) in cases {
            let [wrong, right] = [written, meant].map(|word| text.replace("@@", word));
            let checked = check(&wrong);
            let [warning] = &checked.diagnostics[..] else { panic!("{wrong}\n{:#?}", checked.diagnostics) };
            assert_eq!((warning.code, checked.errors().count(), checked.slips().count()), (code, 0, 1), "{wrong}");
            assert_eq!(fixed(&wrong, warning), right);
            assert_eq!(check(&right).slips().next(), None, "{right}");
        }
    }
}

#[test]
fn a_slip_whose_fix_is_not_known_gets_advice() {
    for (text, advice) in [
        ("(('iadd', a, None), a)", "write the number"),
        ("(('iadd', a, zero), a)", "`let zero = …`"),
        ("(('imin', a, INT_MAX), a)", "`let INT_MAX = …`"),
        ("(('ineg', a + b), 0)", "write a term"),
        ("(('iadd', 'ineg', a), 0)", "`('ineg', …)`"),
        ("let mask = 0xff\n(('iand', a, 'mask'), a)", "remove the quotes"),
        ("for count in [1] { }\n(('ishl', a, count), a)", "move the rule"),
        ("for n in [2] { (('fadd', a, a), ('fmul', a, n)), }", "`float(…)`"),
        ("(('fneg', a), ('fmul', a, bit_size(a)))", "convert it"),
        ("(('ushr', a, 1), ('imul', a, 0.5))", "an opcode for floats"),
        ("(('udiv', a, a), 1, where a != 0)", "as a term"),
        ("(('isub', a, b), 0, where a == b)", "as a term"),
        ("if ffma_max_uses == 4 { }", "options->ffma_max_uses"),
    ] {
        let helps: Vec<String> = check(text).slips().filter_map(|warning| warning.help.clone()).collect();
        assert!(matches!(&helps[..], [help] if help.contains(advice)), "{text}: {helps:?}");
    }
}

#[test]
fn where_such_a_name_is_an_error_it_has_the_same_fix() {
    for (text, written, meant) in [
        ("(('ior', a, ('inot', a)), @@)", "true", "True"),
        ("(('fmax', a, -@@), a)", "inf", "float('inf')"),
        ("let mask = 0xff\n(('extract_u8', a, 0), ('iand', a, @@))", "maks", "mask"),
        ("if @@ { }", "false", "False"),
        ("for size in [8] { if @@ < 16 { } }", "sise", "size"),
    ] {
        let wrong = text.replace("@@", written);
        assert_eq!(fixed(&wrong, check(&wrong).errors().next().expect(text)), text.replace("@@", meant));
    }
}

#[test]
fn what_is_meant_is_left_alone() {
    for text in [
        "(('fmax', a, 0), ('fclamp_pos', a))",
        "(('fmul@32', a, 0x3f800000), a)",
        "(('fmul@16', a, 0x3c00), a)",
        "(('flt', a, 0x00000001), ('fge', 0.0, a))",
        "(('ldexp', a, 1), ('fadd', a, a))",
        "(('iand', 'a@bool32', 1.0), ('b2f', a))",
        "(('ieq', ('b2f', a), 1.0), ('b2b1', a))",
        "(('bcsel', c, 1, 0), ('b2i', c))",
        "(('fabs', 'a@32'), ('iand', a, 0x7fffffff))",
        "(('fmin', a, '#inf(is_finite)'), a)",
        "(('iadd', one, other), ('isub', one, ('ineg', other)))",
        "(('bcsel', cond, value, value), value)",
        "(('bcsel', COND, X, X), X)",
        "let a = 'a'\n(('imul', a, 0), 0)",
        "let masks = [1]\n(('iand', mask, mask), mask)",
        "let width = 8\n(('iadd', widths, 0), widths)",
        "for x in [0] { (('imul', x1, x), x), }",
        "pass p { let mask = 0xff }\n(('iand', a, mark), ('iand', mark, a))",
        "for operand in [a, 0] { if operand == a { } if operand == 0 { } }",
        "for operand in [a] { if operand == b { } }",
        "for op in [iadd, imul] { if op == imul { } if op in [iadd, isub] { } }",
        "let neutral(op) = 0 if op == iadd else 1",
    ] {
        assert_eq!(check(text).diagnostics, [], "{text}");
    }
}

#[test]
fn the_standard_declarations_have_none() {
    let files = nir_core::__prelude::FILES;
    let checked = rules_dsl::check(&rules_dsl::Embedded(files), files[0].0.as_ref(), None).unwrap();
    assert_eq!(checked.diagnostics, []);
}
