use tempfile::TempDir;

use crate::{folder, run, shader, succeed};

const RULES: &str = "(('ineg', ('ineg', a)), a),\n\n(('fdiv', a, 2.0), ('fmul', a, 0.5)),\n";
const BODY: &str = "%3:32 = ineg %0; %4:32 = ineg %3; %5:32 = const 0x40000000; %6:32 = exact fdiv %4, %5";

/// Four files of 50 functions, each with two rewrites.
fn corpus() -> TempDir {
    let text: String = (0..50).map(|index| shader(&format!("f{index}"), BODY)).collect();
    folder(&[("r.rules", RULES), ("s/a.nir", &text), ("s/b.nir", &text), ("s/c.nir", &text), ("s/d.nir", &text)])
}

#[test]
fn a_trace_shows_rule_and_instructions_and_leaves_the_result_alone() {
    let files = folder(&[("r.rules", RULES), ("s.nir", &shader("f", BODY))]);
    let traced = succeed(&files, "opt s.nir --rules r.rules --trace");
    let expected = "\
#1 r.rules:1 (pass main) in @f of s.nir
  - %3:32 = ineg %0
  - %4:32 = ineg %3
  %4 becomes %0
#2 r.rules:3 (pass main) in @f of s.nir
  - %6:32 = exact fdiv %0, 2.0
  + %9:32 = exact fmul %0, 0.5
  %6 becomes %9
";
    assert_eq!(traced.errors, expected);
    assert_eq!(traced.out, succeed(&files, "opt s.nir --rules r.rules").out);
}

#[test]
fn the_library_s_trace_names_the_line_of_its_rule() {
    let files = folder(&[("s.nir", &shader("f", BODY))]);
    let records = succeed(&files, "opt s.nir --trace --format json").records();
    let (file, line) = (records[0]["file"].as_str().unwrap(), records[0]["line"].as_u64().unwrap());
    let text = std::fs::read_to_string(format!("{}/{file}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    assert_eq!(text.lines().nth(line as usize - 1), RULES.lines().next());
    assert_eq!(run(&files, "opt s.nir --format json").status, 2);
}

#[test]
fn a_limit_keeps_the_first_rewrites_whatever_the_threads() {
    let files = corpus();
    let all = succeed(&files, "opt s --rules r.rules --trace --format json -j 8").records();
    assert_eq!(all.len(), 400);
    for (limit, jobs) in [(0, 2), (1, 8), (233, 1), (233, 8), (400, 3)] {
        let command = format!("opt s --rules r.rules --limit {limit} -j {jobs}");
        assert_eq!(succeed(&files, &format!("{command} --trace --format json")).records(), all[..limit]);
        let result = succeed(&files, &command).out;
        let done = [400 - result.matches("ineg").count(), result.matches("fmul").count()];
        assert_eq!(done, [2 * limit.div_ceil(2), limit / 2]);
        assert!(result.rfind("fmul") < result.find("fdiv").or(Some(usize::MAX)));
    }
}

#[test]
fn a_limit_tells_what_bisection_needs() {
    let files = corpus();
    let note = |limit: u32| succeed(&files, &format!("opt s --rules r.rules --limit {limit}")).errors;
    assert_eq!(note(0), "note: stopped before the first rewrite\n");
    assert!(note(204).starts_with("note: stopped after rewrite 204:\n#204 r.rules:3 (pass main) in @f1 of s/c.nir\n"));
    assert_eq!(note(9999), "note: the limit held nothing back; rewrites in all: 400\n");
}

#[test]
fn a_limit_stops_rules_that_loop() {
    let files =
        folder(&[("r.rules", "(('iadd', a, b), ('iadd', b, a)),"), ("s.nir", &shader("f", "%3:32 = iadd %0, %1"))]);
    assert_eq!(run(&files, "opt s.nir --rules r.rules").status, 1);
    assert!(succeed(&files, "opt s.nir --rules r.rules --limit 3").out.contains("iadd %1, %0"));
}
