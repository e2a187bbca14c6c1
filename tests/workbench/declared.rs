//! Each command on a rule file's own opcodes: beside NIR's, standing alone, and typed.

use tempfile::TempDir;

use crate::{folder, run, succeed};

/// `is_used_once` is written in Rust for NIR.
const EXTENDED: &str = "opcode twice(a: int) -> int = ('iadd', a, a)
(('twice', ('ineg(is_used_once)', a)), ('ineg', ('twice', a))),
(('ineg', ('ineg', a)), a),
";

const ALONE: &str =
    "standalone opcode twice(a: int) -> int = ('$add', a, a) opcode ineg(a: int) -> int = ('$sub', 0, a)
(('twice', ('ineg', a)), ('ineg', ('twice', a))),
(('ineg', ('ineg', a)), a),
opcode isub(a: int, b: int) -> int = ('$sub', a, b)
";

const TYPED: &str =
    "include 'opcodes.rules' opcode twice(a: int) -> int = ('$add', a, a) opcode ineg(a: int) -> int = ('$sub', 0, a)
(('twice', ('ineg', a)), ('ineg', ('twice', a))),
(('ineg', ('ineg', a)), a),
";

const FUNCTION: &str = "func @f {
  %0:32 = input 0
  %1:32 = ineg %0
  %2:32 = twice %1
  %3:32 = ineg %2
  output 0, %3
}
";

fn files(rules: &str, text: &str) -> TempDir {
    folder(&[("opcodes.rules", include_str!("../typed_ir/opcodes.rules")), ("r.rules", rules), ("f.nir", text)])
}

/// A function of these lines, which `;` parts.
fn function(lines: &str) -> String {
    format!("func @f {{\n  {}\n}}\n", lines.replace("; ", "\n  "))
}

#[test]
fn each_command_reads_each_kind_of_file() {
    for (rules, ty) in [(EXTENDED, "32"), (ALONE, "32"), (TYPED, "i32")] {
        let files = files(rules, FUNCTION);
        let out = |command: &str| succeed(&files, &format!("{command} f.nir --rules r.rules")).out;
        assert_eq!(out("opt"), function(&format!("%0:{ty} = input 0; %1:{ty} = twice %0; output 0, %1")));
        let diff = out("opt --diff");
        assert!(diff.starts_with("# @f: cost 3 -> 1\n") && diff.contains(&format!("-  %2:{ty} = twice %1")), "{diff}");
        let trace = succeed(&files, "opt f.nir --rules r.rules --trace --format json").records();
        assert_eq!(trace[0]["before"][1], format!("%2:{ty} = twice %1"));
        assert_eq!([&trace[0]["line"], &trace[1]["line"]], [2, 3]);
        assert!(out("why r.rules:2").contains("It fired 1 time in 1 function."));
        assert!(out("coverage --deny-unfired").contains("2 rewrites in 1 function"));
        let report = succeed(&files, "report f.nir --rules r.rules --base-input --format json").records();
        assert_eq!([&report[1]["before"], &report[1]["after"]], [3, 1]);
        assert!(out("report --format html").contains(&format!(":{ty} = twice %0")));
        let unknown = run(&files, "opt f.nir");
        assert!(unknown.status == 2 && unknown.errors.contains("f.nir:4:11: unknown opcode `twice`"));
    }
}

#[test]
fn each_kind_of_file_gets_suggestions() {
    let text = function("%0:32 = input 0; %1:32 = twice %0; %2:32 = isub %1, %0; output 0, %2");
    for rules in [EXTENDED, ALONE, TYPED] {
        let found = succeed(files(rules, &text), "suggest f.nir --rules r.rules --no-cache --format json").records();
        assert_eq!(found[0]["rule"], "(('isub', ('twice', a), a), a),", "{rules}");
    }
}

#[test]
fn a_suggestion_has_attributes_and_serves_128_bits() {
    let text = function(
        "%0:i128 = input 0; %1:i128 = input 1; %2:i1 = icmp[ult] %0, %1; %3:i1 = bnot %2; output 0, %3; \
         %4:i32 = input 2; %5:i32 = iadd_imm[5] %4; %6:i32 = iadd_imm[7] %5; output 1, %6",
    );
    let ran =
        succeed(files("include 'opcodes.rules'", &text), "suggest f.nir --rules r.rules --no-cache --min-saved 1");
    assert!(ran.out.contains("(('bnot', ('icmp', 'cc.ult', a, b)), ('icmp', 'cc.uge', a, b)),"), "{}", ran.out);
    assert!(ran.errors.contains("cost 4 -> 2"), "{}{}", ran.out, ran.errors);
}

#[test]
fn the_base_of_a_report_is_the_library_only_where_that_fits() {
    let base = |rules: &str| {
        let records = succeed(files(rules, FUNCTION), "report f.nir --rules r.rules --format json").records();
        records[0]["base"].as_str().unwrap().to_owned()
    };
    assert_eq!([EXTENDED, ALONE, TYPED].map(base), ["the library", "the input, unoptimised", "the input, unoptimised"]);
    let files = files(TYPED, FUNCTION);
    std::fs::write(files.path().join("fewer.rules"), TYPED.replace("(('ineg', ('ineg', a)), a),", "")).unwrap();
    std::fs::write(files.path().join("alone.rules"), ALONE).unwrap();
    let records = succeed(&files, "report f.nir --rules r.rules --base-rules fewer.rules --format json").records();
    assert_eq!([&records[1]["before"], &records[1]["after"]], [3, 1]);
    let refused = run(&files, "report f.nir --rules r.rules --base-rules alone.rules");
    assert!(refused.status == 2 && refused.errors.contains("alone.rules is for another IR"), "{}", refused.errors);
}

#[test]
fn spirv_takes_new_opcodes_as_text_but_not_as_a_module() {
    let files = files("opcode product(a: float, b: float) -> float\n(('fmul', a, b), ('product', a, b)),", "");
    std::fs::copy(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/tile.spv"), files.path().join("t.spv")).unwrap();
    let text = succeed(&files, "opt t.spv --rules r.rules").out;
    assert!(text.contains(" product %") && !text.contains(" fmul "), "{text}");
    let errors = succeed(&files, "opt t.spv --rules r.rules -o out.spv").errors;
    assert!(errors.contains("the IR has no opcode `product`") && errors.contains("1 rule left out"), "{errors}");
    std::fs::write(files.path().join("r.rules"), ALONE).unwrap();
    let refused = run(&files, "opt t.spv --rules r.rules");
    assert!(refused.status == 2 && refused.errors.contains("does not fit the rules' opcodes: unknown opcode"));
}

#[test]
fn a_rule_that_needs_rust_is_left_out_by_name() {
    for (rule, name) in [
        ("(('isub', ('iadd(is_used_once)', a, b), b), a),", "is_used_once"),
        ("constant log(a: int) -> int extern (('imul', a, '#b'), ('ishl', a, ('log', b))),", "log"),
        ("(('imul', a, '#b'), ('shift_and_add', a, b)),", "shift_and_add"),
        ("(('load', 0, p, ('store', 0, _, q, m)), ('load', 0, p, m), where ('apart', p, q)),", "apart"),
    ] {
        let ran = run(files(&format!("include 'opcodes.rules'\n{rule}"), "func @f {\n}"), "opt f.nir --rules r.rules");
        let message = format!("`{name}` is written in Rust, so only compiled rules can use it");
        assert!(
            ran.status == 0 && ran.errors.contains("1 rule left out") && ran.errors.contains(&message),
            "{}",
            ran.errors
        );
    }
}

#[test]
fn a_trace_shows_writes_and_constants() {
    let rules = "include 'opcodes.rules'
        (('store', o, ('load', o, p, m), p, m), m),
        (('store', 0, v, ('ptr_add', p, 8), m), ('store', 8, v, p, m)),
        ('0x1001@32', ('bor', 0x1000, 1)),";
    let text = function(
        "%0:ptr = input 0; %1:i32 = load[4] %0; store[4] %1, %0; %3:i64 = const 8; %4:ptr = ptr_add %0, %3; \
         %5:i32 = const 0x1001; store[0] %5, %4",
    );
    let trace = succeed(files(rules, &text), "opt f.nir --rules r.rules --trace").errors;
    for line in
        ["  - store[4] %1, %0\n  `store` becomes nothing", "  - %5:i32 = const 0x1001", "`store` becomes `store`"]
    {
        assert!(trace.contains(line), "{line}\n{trace}");
    }
}

#[test]
fn why_names_each_kind_of_check() {
    const FORWARD: &str = "(('load@T', o, p, ('store', o, 'v@T', p, m)), v)";
    let cases = [
        ("(('icmp', eq, a, a), True)", "%x:i1 = icmp[ne] %a, %a", "attribute: `test` is ne, not eq"),
        ("(('iadd_imm', 0, a), a)", "%x:i32 = iadd_imm[-3] %a", "attribute: `imm` is -3, not 0"),
        (FORWARD, "store[4] %a, %p; %x:i32 = load[0] %p", "variable: `o` is 0 in one place and 4 in another"),
        (
            FORWARD,
            "store[0] %a, %p; %x:i8 = load[0] %p",
            "size: %0 is a `:i32` and %4 is a `:i8`, but `@T` gives them one size",
        ),
        (
            FORWARD,
            "store[0] %a, %p; %x:f32 = load[0] %p",
            "type: %0 is a `:i32` and %4 is a `:f32`, but `@T` gives them one type",
        ),
        (FORWARD, "store[0] %a, %p; effect call; %x:i32 = load[0] %p", "memory: no write follows the last effect"),
        (
            FORWARD,
            "checked_store %a, %p; %x:i32 = load[0] %p",
            "memory: the last write is `checked_store %0, %2`, and the rule needs `store`",
        ),
        (
            "(('select', _, 'a@ptr', a), a)",
            "%c:i1 = input 3; %y:i64 = input 4; %x:i64 = select %c, %y, %y",
            "type: %5 is a `:i64`, and the rule needs a `ptr`",
        ),
        (
            "(('isub', x := ('ishl', _, _), x), 0)",
            "%y:i32 = ishl %a, %b; %z:i32 = nuw ishl %b, %a; %x:i32 = isub %y, %z",
            "variable: `x` is %3 in one place and %4 in another",
        ),
        (
            "(('bor(!disjoint)', a, a), a)",
            "%x:i32 = disjoint bor %a, %a",
            "condition: `disjoint` holds of %3, and the rule has `!disjoint`",
        ),
        (
            "(('ireduce', ('sextend', a)), ('sextend', a))",
            "%y:i64 = sextend %a; %x:i8 = ireduce %y",
            "size: the replacement's `sextend` is not legal from 32 to 8 bits",
        ),
        (
            "(('bitcast', ('load', o, p, m)), ('load', o, p, m))",
            "%y:f32 = load[0] %p; store[0] %a, %p; %x:i32 = bitcast %y",
            "memory: memory may change after %3 reads it, and before the replacement would",
        ),
        (
            "(('store', o, 'v@32', p, ('store', o, 'w@32', p, m)), ('store', o, v, p, m))",
            "store[0] %a, %p; %x:i32 = load[4] %p; store[0] %b, %p",
            "memory: `store[0] %0, %2` must stay, since it may be read before the next write",
        ),
        (
            "(('checked_store', v, p, ('checked_store', v, p, m)), ('checked_store', v, p, m))",
            "checked_store %a, %p; checked_store %a, %p; %x:i32 = input 3",
            "memory: `checked_store %0, %2` must stay, since it may trap",
        ),
        (
            "(('band@128', a, 0x80000000000000000000000000000000), a)",
            "%y:i128 = input 3; %z:i128 = const 0x10000000000000000; %x:i128 = band %y, %z",
            "literal: the constant is 0x10000000000000000, not",
        ),
        (
            "option most: int = 4 (('imul', a, '#b'), a, where ('$ult', b, 'options->most'))",
            "%y:i32 = const 9; %x:i32 = imul %a, %y",
            "is false; `b` is 9; `most` is 4",
        ),
        ("('5@32', ('bor', 4, 1))", "%x:i32 = const 6", "%3:i32 = const 0x6\n  literal: the constant is 6, not 5"),
        ("option on: bool ('5@32', ('bor', 4, 1), 'on')", "%x:i32 = const 5", "option: `on` is false"),
        (
            "option on: bool (('load', 0, p, ('store', 0, _, q, m)), ('load', 0, p, m), 'on', where ('apart', p, q))",
            "store[0] %a, %p; %x:i32 = load[0] %p",
            "also condition: `apart` is written in Rust, so only compiled rules can ask it",
        ),
    ];
    let wrong = cases.into_iter().filter_map(|(rule, lines, wanted)| {
        let text = function(&format!("%a:i32 = input 0; %b:i32 = input 1; %p:ptr = input 2; {lines}; output 0, %x"));
        let ran = run(files(&format!("include 'opcodes.rules'\n{rule},"), &text), "why r.rules:2 f.nir");
        (!ran.out.contains(wanted)).then(|| format!("{wanted}\n{}{}", ran.out, ran.errors))
    });
    let wrong: Vec<String> = wrong.collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
