use serde_json::Value;

use crate::{folder, run, shader, succeed};

/// The kind and message of the first reason of the nearest miss of the last rule, or else `fired`.
fn first_reason(rules: &str, lines: &str) -> String {
    let files = folder(&[("r.rules", rules), ("s.nir", &shader("f", lines))]);
    let records = succeed(&files, &format!("why r.rules:{} s.nir --format json", rules.lines().count())).records();
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    match records.get(1).map(|record| &record["reasons"][0]) {
        None => "nothing".to_owned(),
        Some(Value::Null) => "fired".to_owned(),
        Some(reason) => format!("{}: {}", text(&reason["kind"]), text(&reason["message"])),
    }
}

#[test]
fn each_kind_of_failure_is_named() {
    let product = "%3:32 = fmul %0, %1; %4:32 = fadd %2, %3";
    let by_six = "%3:32 = const 0x6; %4:32 = imul %3, %0";
    let fuse = "(('~fadd', ('fmul', a, b), c), ('ffma', a, b, c))";
    let cases = [
        (fuse, product, "fired"),
        (fuse, "%3:32 = iadd %0, %1", "nothing"),
        (fuse, &product.replace("fmul", "fdiv"), "opcode: %3 is `fdiv`, and the rule needs `fmul`"),
        (fuse, &product.replace("fadd %2, %3", "fsub %3, %2"), "opcode: %4 is `fsub`, and the rule needs `fadd`"),
        (fuse, &product.replace("fmul", "exact fmul"), "flag: %3 has `exact`, and the rule is marked `~`"),
        (
            fuse,
            &format!("{product}; %5:32 = ffloor %4"),
            "flag: %4 feeds a step such as `ffloor` or a test for NaN, so it is computed as written",
        ),
        (
            "(('~fsub', ('fadd', a, b), b), a)",
            "%3:32 = const 0x4b000000; %4:32 = fadd %0, %3; %5:32 = fsub %4, %3",
            "safeguard: an inexact rule may not absorb or cancel a constant",
        ),
        (&fuse.replace("fadd", "fadd@16"), product, "size: %4 has 32 bits, and the search matches 16"),
        (
            &fuse.replace("c))", "c), 'options->fuse_ffma')"),
            product,
            "option: `options->fuse_ffma` is false; `fuse_ffma` is false",
        ),
        (
            &fuse.replace("fmul", "fmul(is_used_once)"),
            &format!("{product}; %5:32 = fmin %3, %4"),
            "condition: `is_used_once` does not hold of %3",
        ),
        (
            "(('fadd(nsz)', a, b), a)",
            "%3:32 = keep_sz fadd %0, %1",
            "flag: %3 has `keep_sz`, and the rule is marked `nsz`",
        ),
        ("(('imul', a, 1), a)", by_six, "literal: the constant is 6, not 1"),
        ("(('imul', a, '#b'), a)", "%3:32 = imul %0, %1", "constant: %1 is no constant, and the rule has `#b`"),
        ("(('imul', a, a), a)", "%3:32 = imul %0, %1", "variable: `a` is %0 in one place and %1 in another"),
        (
            "(('ineg', 'a@float'), a)",
            "%3:32 = ineg %0",
            "type: %0 is `input`, whose result lacks the type that `a` has",
        ),
        ("(('imul', a, '#b(is_odd)'), a)", by_six, "condition: `is_odd` does not hold of 6"),
        (
            "(('iabs', 'a(is_not_negative)'), a)",
            "%3:32 = iabs %0",
            "condition: `is_not_negative` is not known to hold of %0",
        ),
        ("(('imul', a, '#b'), a, where ('ult', b, 4))", by_six, "guard: `('ult', b, 4)` is false; `b` is 6"),
        (
            "(('ineg', a), ('fneg', a))",
            "%3:8 = input 3; %4:8 = ineg %3",
            "size: %4 has 8 bits, and the replacement or a guard cannot be built at that size",
        ),
        (
            "(('isub', 'a.x', 'a.y'), 0)",
            "%3:32x3 = input 3; %4:32 = isub %3.x, %3.z",
            "lanes: the lanes that are read of %3.z are not those that the rule reads",
        ),
    ];
    for (rule, lines, expected) in cases {
        assert_eq!(first_reason(rule, lines), expected, "{rule} on {lines}");
    }
}

#[test]
fn the_rule_that_got_there_first_is_named() {
    let (lines, asked) = ("%3:32 = ineg %0; %4:32 = iadd %1, %3", "(('iadd', a, ('ineg', b)), ('isub', a, b)),");
    let cases = [
        (format!("(('iadd', a, b), ('ior', a, b)),\n{asked}"), "earlier-rule: r.rules:1 comes first, and matches too"),
        (format!("(('ineg', a), ('inot', a)),\n{asked}"), "rewritten: r.rules:1 rewrote the operand %3 first"),
        (
            format!("pass one {{ (('iadd', a, b), ('ior', a, b)) }}\npass two {{ {asked} }}"),
            "earlier-rule: r.rules:1 rewrote it in the earlier pass `one`",
        ),
        (
            format!("pass one {{ (('ineg', a), a) }}\npass two {{ {asked} }}"),
            "rewritten: r.rules:1 rewrote the operand %3 first",
        ),
        (
            "(('ineg', a), ('inot', a)),\n(('iadd', a, ('iabs', b)), a),".to_owned(),
            "opcode: %6 is `inot`, and the rule needs `iabs`; r.rules:1 made it of `%3:32 = ineg %0`",
        ),
        (
            "(('iadd', a, ('ineg', b)), a),\n(('ineg(is_used_once)', a), a),".to_owned(),
            "removed: r.rules:1 consumed it while the rule waited for uses to be counted",
        ),
    ];
    for (rules, expected) in cases {
        assert_eq!(first_reason(&rules, lines), expected, "{rules}");
    }
}

const LOOP: &str = "for op in ['iadd', 'ior'] {\n  ((op, ('ineg', a),\n    0),\n   a),\n}\n";

#[test]
fn any_line_of_a_rule_in_a_loop_will_do() {
    let near = |name| shader(name, "%3:32 = ineg %0; %4:32 = const 0x1; %5:32 = ior %4, %3");
    let text = [shader("far", "%3:32 = iadd %0, %1"), near("a"), near("b"), near("c").replace("0x1", "0x0")].concat();
    let files = folder(&[("r.rules", LOOP), ("s.nir", &text)]);
    let expected = "\
r.rules:2 (pass main): ((op, ('ineg', a), 0), a)
It fired 1 time in 4 functions.

Fired at %5 in @c of s.nir, with op = 'ior'
    %3:32 = ineg %0
    %5:32 = ior 0, %3

Missed at %5 in @a of s.nir, with op = 'ior', and at 1 more like it
    %3:32 = ineg %0
    %5:32 = ior 1, %3
  literal: the constant is 1, not 0

`--top` shows 1 more kind of miss.
";
    for line in 2..=4 {
        assert_eq!(succeed(&files, &format!("why r.rules:{line} s.nir --top 1")).out, expected);
    }
    assert!(succeed(&files, "why r.rules:2 s.nir --with op=iadd").out.contains("did not fire"));
}

#[test]
fn an_included_file_runs_among_the_others() {
    let files = folder(&[
        ("lib.rules", "include 'lib/first.rules'\ninclude 'lib/second.rules'"),
        ("other.rules", "include 'lib/second.rules'"),
        ("lib/first.rules", "(('ineg', a), a),"),
        ("lib/second.rules", "(('ineg', a), 0),"),
        ("s.nir", &shader("f", "%3:32 = ineg %0; %4:32 = ineg %3")),
    ]);
    assert!(succeed(&files, "why lib/second.rules:1 s.nir").out.contains("earlier-rule: lib/first.rules:1"));
    assert!(succeed(files.path().join("lib"), "why second.rules:1 ../s.nir").out.contains("earlier-rule"));
    assert!(succeed(&files, "why lib/second.rules:1 s.nir --rules other.rules").out.contains("It fired"));

    let traced = &succeed(&files, "opt s.nir --trace --format json").records()[0];
    let built_in = format!("why {}:{} s.nir", traced["file"].as_str().unwrap(), traced["line"]);
    assert!(succeed(&files, &built_in).out.contains("It fired 1 time"));
}

#[test]
fn a_wrong_place_is_explained() {
    let files = folder(&[("r.rules", LOOP), ("e.rules", ""), ("s.nir", &shader("f", "%3:32 = ineg %0"))]);
    for (arguments, message) in [
        ("r.rules s.nir", "give a file and a line"),
        ("r.rules:1 s.nir", "there is no rule on line 1 of `r.rules`; the nearest is on line 2"),
        ("absent.rules:1 s.nir", "cannot read `absent.rules`"),
        ("r.rules:2 absent.nir", "cannot read `absent.nir`"),
        ("r.rules:2 s.nir --rules e.rules", "do not include `r.rules`"),
        ("r.rules:2 s.nir --with imul", "no turn of that rule has `imul`"),
        ("r.rules:2 s.nir --set lower_fdvi", "did you mean `lower_fdiv`"),
    ] {
        let ran = run(&files, &format!("why {arguments}"));
        assert!(ran.status == 2 && ran.out.is_empty() && ran.errors.contains(message), "{arguments}: {}", ran.errors);
    }
}
