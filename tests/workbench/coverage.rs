use std::fs;

use tempfile::TempDir;

use crate::{folder, run, shader, succeed, support};

const RULES: &str = "\
for op in ['ineg', 'inot'] { ((op, (op, a)), a), }
(('isub', a, a), 0),
include 'more.rules'
";
const MORE: &str = "pass late { (('iadd', a, a), ('ishl', a, 1), 'options->has_bfi'), }";

fn corpus() -> TempDir {
    let text = shader("f", "%3:32 = ineg %0; %4:32 = ineg %3; %5:32 = iadd %4, %4");
    folder(&[("r.rules", RULES), ("more.rules", MORE), ("s/a.nir", &text.repeat(2)), ("s/b.nir", &text)])
}

#[test]
fn the_text_lists_what_fires_and_what_does_not() {
    let expected = "\
Fired:
       3  r.rules:1  ((op, (op, a)), a)

Never fired:
  r.rules:1  ((op, (op, a)), a)
      with op = 'inot'
  r.rules:2  (('isub', a, a), 0)

Switched off by the options:
  more.rules:1  (('iadd', a, a), ('ishl', a, 1), 'options->has_bfi')

3 rewrites in 3 functions. Of 4 rules after loops, 1 fired, 2 never did, and the options switch off 1.
";
    assert_eq!(succeed(corpus(), "coverage s --rules r.rules").out, expected);
    assert_eq!(run(corpus(), "coverage s --rules r.rules --deny-unfired").status, 1);
    assert_eq!(run(corpus(), "coverage s --rules more.rules --deny-unfired").status, 0);
}

#[test]
fn lcov_has_a_line_for_each_rule_and_a_branch_for_each_turn() {
    let expected = "TN:\nSF:r.rules\nBRDA:1,0,0,3\nBRDA:1,0,1,0\nBRF:2\nBRH:1\nDA:1,3\nDA:2,0\nLF:2\nLH:1\nend_of_record\n\
                    TN:\nSF:more.rules\nBRF:0\nBRH:0\nDA:1,3\nLF:1\nLH:1\nend_of_record\n";
    assert_eq!(succeed(corpus(), "coverage s --rules r.rules --set has_bfi --format lcov").out, expected);
}

#[test]
fn the_built_in_library_counts_as_its_files_do() {
    let count = |flags: &str| {
        let command = format!("coverage examples/tile.nir --set fuse_ffma --set has_bfi --format json{flags}");
        succeed(env!("CARGO_MANIFEST_DIR"), &command).records()
    };
    let records = count("");
    assert_eq!(records, count(" --rules rules/library.rules"));
    assert_eq!(records.len(), support::LIBRARY.rules().count());
    assert!(records.iter().any(|record| record["count"] != 0));
}

#[test]
fn a_bad_file_is_reported_and_the_others_are_counted() {
    let files = corpus();
    fs::write(files.path().join("s/bad.nir"), "func").unwrap();
    let ran = run(&files, "coverage s --rules r.rules");
    assert!(ran.status == 2 && ran.errors.contains("bad.nir") && ran.out.contains("3 rewrites"), "{}", ran.errors);
    assert_eq!(run(&files, "coverage s/bad.nir -o out").status, 2);
    assert!(!files.path().join("out").exists());
}
