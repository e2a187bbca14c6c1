//! `opt --target`, and `why`, `--trace` and `coverage` on selection.

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{folder, run, shader, succeed};

const SELECT: &str = include_str!("../select/select.rules");

const TYPED: &str = "func @f {
  %0:i64 = input 0
  %1:i32 = input 1
  %2:ptr = input 2
  %3:i64 = imul %0, %0
  %4:i64 = iadd %3, %0
  %5:i64 = checked_load %2
  %6:i32 = udiv %1, %1
  %7:i64 = iadd %4, %5
  %8:i64, %9:i32 = effect call %7, %6
  output 0, %8
  output 1, %9
}";

const RULES: &str = "target t {
  register r: 32
  immediate word: 32
  opcode li(i: word) -> r = i
  opcode add(a: r, b: r) -> r = ('iadd', a, b)
  opcode mul(a: r, b: r) -> r cost 3 = ('imul', a, b)
  opcode mad(a: r, b: r, c: r) -> r cost 3 = ('iadd', ('imul', a, b), c)
}
(('ineg', ('ineg', a)), a),
select s to t { omit '*'
  ('#c', ('li', c)),
  (('iadd', a, b), ('add', a, b)),
  (('imul', a, b), ('mul', a, b)),
  (('~iadd', ('imul', a, b), c), ('mad', a, b, c)),
  (('iadd', a, b), ('add', b, a)),
  (('ineg', ('ineg', a)), ('r', a)),
}";

fn files() -> TempDir {
    folder(&[
        ("select/s.rules", SELECT),
        ("select/target.rules", include_str!("../select/target.rules")),
        ("typed_ir/opcodes.rules", include_str!("../typed_ir/opcodes.rules")),
        ("typed.nir", TYPED),
        ("r.rules", RULES),
        ("s.nir", &shader("f", "%3:32 = ineg %0; %4:32 = ineg %3; %5:32 = imul %4, %1; %6:32 = iadd %5, %2")),
        ("floats.nir", &shader("f", "%3:32 = fmul %0, %1; %4:32 = fadd %3, %2")),
    ])
}

/// The line of the test target's rule that has this text.
fn line_of(rule: &str) -> usize {
    SELECT.lines().position(|line| line.contains(rule)).unwrap() + 1
}

#[test]
fn any_target_of_any_ir_is_printed() {
    let listing = "func @f {
  %x0 = input 0
  %x1 = input 1
  slli %x2, %x1, 32
  srli %x3, %x2, 32
  %x4 = input 2
  madd %x5, %x0, %x0, %x0
  ldc %x6, %x4
  teqz %x3
  divu %x7, %x3, %x3
  add %x8, %x5, %x6
  %x9, %x10 = effect call %x8, %x7
  output 0, %x9
  output 1, %x10
}\n";
    let folder = files();
    assert_eq!(succeed(&folder, "opt typed.nir --rules select/s.rules --target toy").out, listing);
    assert_eq!(succeed(&folder, "opt typed.nir --rules select/s.rules --target lower").out, listing);
    assert!(
        succeed(&folder, "opt s.nir --rules r.rules --target t").out.contains("  mad %r3, %r0, %r1, %r2\n  output")
    );
    assert!(succeed(&folder, "opt s.nir --rules r.rules --target t --exact").out.contains("mul %r3, %r0, %r1\n  add"));
}

#[test]
fn what_cannot_be_selected_is_told() {
    let twice = format!("{RULES} select again to t {{ omit '*' ('#c', ('li', c)), }}");
    let wide = shader("wide", "%3:64 = u2u64 %0");
    let folder = folder(&[("r.rules", RULES), ("twice.rules", &twice), ("s.nir", &wide)]);
    for (arguments, status, said) in [
        ("opt s.nir --target t", 2, "only the target `rdna2` is built in; for `t`, give its file with `--rules`"),
        ("coverage s.nir --rules r.rules --target u", 2, "no `select` block is for a target `u`; one is for `t`"),
        ("opt s.nir --rules twice.rules --target t", 2, "name one of them: s, again"),
        ("why twice.rules:12 s.nir --rules twice.rules --target again", 2, "that rule is not in `again`"),
        ("opt s.nir --rules r.rules --target t", 1, "in @wide, the target has no register for a value of 64 bits"),
        ("why r.rules:12 s.nir", 1, "in @wide, the target has no register"),
        ("coverage s.nir --rules r.rules --target t", 1, "in @wide, the target has no register"),
    ] {
        let ran = run(&folder, arguments);
        assert!(ran.status == status && ran.errors.contains(said), "{arguments}: {}", ran.errors);
    }
}

#[test]
fn the_trace_has_each_cover_after_the_rewrites() {
    let folder = files();
    let trace = succeed(&folder, "opt s.nir --rules r.rules --target t --trace").errors;
    let cover = "%6 (select s) in @f of s.nir
  r.rules:14 wins in `r` at cost 3; next is r.rules:12 at cost 4
  - %5:32 = imul %0, %1
  - %6:32 = iadd %5, %2
  + mad %r3, %r0, %r1, %r2\n";
    assert!(trace.starts_with("#1 r.rules:9 (pass main)") && trace.ends_with(cover), "{trace}");
    let records = succeed(&folder, "opt s.nir --rules r.rules --target t --trace --format json").records();
    let runner_up = json!({ "file": "r.rules", "line": 12, "cost": 4 });
    let winner = json!({ "file": "r.rules", "line": 14, "cost": 3, "own_cost": 3, "class": "r", "lane": null, "runner_up": runner_up });
    assert_eq!((records.len(), &records[1]["covers"], &records[1]["target"]), (2, &json!([winner]), &json!("t")));
}

/// The kind of the first reason, the rule's cost, and the line and cost of the winner, at a value.
fn why(folder: &TempDir, arguments: &str, root: &str) -> Value {
    let records = succeed(folder, &format!("why {arguments} --format json")).records();
    let case = records.iter().find(|record| record["root"] == root).unwrap_or_else(|| panic!("{records:#?}"));
    json!([case["reasons"][0]["kind"], case["cost"], case["winner"]["line"], case["winner"]["cost"]])
}

#[test]
fn why_tells_which_cover_won_at_what_cost() {
    let folder = files();
    assert_eq!(why(&folder, "r.rules:14 s.nir", "%6"), json!([null, 3, null, null]));
    assert_eq!(why(&folder, "r.rules:12 s.nir", "%6"), json!(["cost", 4, 14, 3]));
    assert_eq!(why(&folder, "r.rules:13 s.nir", "%5"), json!(["absorbed", 3, 14, 3]));
    assert_eq!(why(&folder, "r.rules:15 s.nir --exact", "%6"), json!(["tie", 4, 12, 4]));
    assert_eq!(why(&folder, "r.rules:14 s.nir --exact", "%6"), json!(["option", null, 12, 4]));
    assert_eq!(why(&folder, "r.rules:16 s.nir", "%4"), json!(["earlier-rule", null, null, null]));
    let text = succeed(&folder, "why r.rules:12 s.nir").out;
    let said = "  cost: it matches and costs 4, against 3 of r.rules:14\n  won: r.rules:14, at cost 3\n";
    assert!(text.starts_with("r.rules:12 (select s to t): ") && text.contains(said), "{text}");

    let typed = |rule: &str, root: &str| why(&folder, &format!("select/s.rules:{} typed.nir", line_of(rule)), root);
    // The load counts for the winner, though the selector has paid for it by the end.
    let add = line_of("(('iadd', a, b), ('add'");
    assert_eq!(typed("('addc'", "%7"), json!(["sink", null, add, 5]));
    assert_eq!(typed("('addi'", "%4"), json!(["constant", null, line_of("('madd'"), 3]));
    assert_eq!(typed("(a, ('zx'", "%1"), json!([null, 2, null, null]));
}

#[test]
fn coverage_counts_covers_and_their_costs() {
    let folder = files();
    let text = succeed(&folder, "coverage s.nir --rules r.rules --target t").out;
    assert!(
        text.contains("('mad', a, b, c))  # cost 3\n") && text.contains("1 rewrite, and 1 cover at a cost of 3,"),
        "{text}"
    );
    let records = succeed(&folder, "coverage s.nir --rules r.rules --target t --exact --format json").records();
    let fired = records.iter().filter(|it| it["count"] != 0).map(|it| json!([it["line"], it["pass"], it["cost"]]));
    assert_eq!(Value::from_iter(fired), json!([[9, "main", null], [12, "s", 1], [13, "s", 3]]));
    assert_eq!(succeed(&folder, "coverage s.nir --rules r.rules --format json").records().len(), 1);
}

#[test]
fn the_built_in_target_answers_as_its_generated_code_selects() {
    let folder = files();
    let plain = succeed(&folder, "opt floats.nir --target rdna2").out;
    assert_eq!(succeed(&folder, "opt floats.nir --target rdna2 --trace").out, plain);
    let trace = succeed(&folder, "opt floats.nir --target rdna2 --trace --format json").records();
    let is_fused = |record: &&Value| record["after"][0].as_str().is_some_and(|line| line.starts_with("v_fma"));
    let (record, winner) = trace.iter().find(is_fused).map(|record| (record, &record["covers"][0])).unwrap();
    let place = format!("{}:{}", winner["file"].as_str().unwrap(), winner["line"]);
    let answer = why(&folder, &format!("{place} floats.nir --target rdna2"), record["root"].as_str().unwrap());
    assert_eq!(answer, json!([null, winner["cost"], null, null]));
    let counts = succeed(&folder, "coverage floats.nir --target rdna2 --format json").records();
    assert!(
        counts.iter().any(|it| (&it["file"], &it["line"]) == (&winner["file"], &winner["line"]) && it["count"] == 1)
    );
}
