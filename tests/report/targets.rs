//! Reports of what is selected for a target.

use serde_json::json;

use crate::{Folder, assert_has, chain, objects};

const RULES: &str = "option has_cube: bool
target t {
  register r: 32
  immediate word: 32
  opcode li(i: word) -> r
  opcode mul(a: r, b: r) -> r cost 3
  opcode cube(a: r, b: r) -> r cost 4
}
(('ineg', ('ineg', a)), a),
select s to t { omit '*'
  ('#c', ('li', c)),
  (('imul', a, b), ('mul', a, b)),
  (('imul', ('imul', a, b), b), ('cube', a, b), 'options->has_cube'),
}";

const REPORT: &str = "report s.nir --rules t.rules --target t";

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("t.rules", RULES);
    folder.write("s.nir", chain("f", &[("imul", 3), ("ineg", 2)]));
    folder
}

#[test]
fn costs_are_the_target_s_and_the_rules_that_change_are_named() {
    let folder = folder();
    // Each `ineg` of the input has no rule, and counts as 1.
    assert_has(&folder.output(REPORT), "shared programs: 11 -> 9 ");
    let text = folder.output(&format!("{REPORT} --set has_cube"));
    assert_has(
        &text,
        "base: t.rules\nnew:  t.rules with has_cube\nCounts are the costs of the instructions that are selected for t.",
    );
    assert_has(&text, "shared programs: 9 -> 7 ");
    assert_has(&text, "change most:\n  (('imul', a, b), ('mul', a, b))\n    wins 3 -> 1, cost 9 -> 3 (-66.67%)\n");
    assert_has(&folder.output(&format!("{REPORT} --set has_cube --format html")), "cube %r");
    assert_has(&folder.output("report s.nir --target rdna2 --exact"), "that are selected for rdna2.");
}

#[test]
fn a_saved_report_keeps_the_covers_and_is_a_base_only_for_a_target() {
    let folder = folder();
    folder.output(&format!("{REPORT} -o old.json"));
    let saved = objects(&folder.read("old.json"));
    assert_eq!((&saved[0]["version"], &saved[0]["target"]), (&json!(2), &json!("t")));
    assert_eq!(saved[1]["covers"], json!({ "(('imul', a, b), ('mul', a, b))": { "count": 3, "cost": 9 } }));
    let report = objects(&folder.output(&format!("{REPORT} --set has_cube --base-report old.json --format json")));
    assert_eq!(report[2]["covers"][1]["cost"], json!({ "before": 0, "after": 4 }));
    folder.refuses("report s.nir --base-report old.json", "this report is for a target; give `--target t`");
    folder.output("report s.nir -o plain.json");
    assert_eq!(objects(&folder.read("plain.json"))[0]["version"], 1);
    folder.refuses(&format!("{REPORT} --base-report plain.json"), "this report is for no target");
}
