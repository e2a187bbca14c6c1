//! Rules that are too hard for bit-blasting, other solvers, and the files of queries.

use std::fs;
use std::process::Command;

use crate::{prover_with_z3, support};

fn verdicts(text: &str) -> Vec<&'static str> {
    let (prover, set) = (prover_with_z3(), support::rules(text));
    set.rules().map(|rule| prover.decide(&set, rule).name()).collect()
}

#[test]
#[ignore = "needs Z3 on the PATH; scripts/test runs it"]
fn products_and_quotients_of_unknowns_are_proved() {
    let right = "
        (('udiv', ('imul(no_unsigned_wrap)', x, y), y), x),
        (('umod', ('imul(no_unsigned_wrap)', x, y), y), 0),
        (('udiv', ('isub', x, ('umod', x, y)), y), ('udiv', x, y), where ('ine', y, 0)),
        for s in [16, 32, 64] {
          (('imul_high@{s}', x, y),
            ('isub', ('isub', ('umul_high', x, y), ('iand', ('ishr', x, s - 1), y)), ('iand', ('ishr', y, s - 1), x))),
        }
        (('f2f32', ('fmul', ('f2f64', 'x@32'), ('f2f64', 'y@32'))), ('fmul', x, y)),
        (('f2f16', ('fdiv', ('fneg', ('f2f32', 'x@16')), ('f2f32', 'y@16'))), ('fdiv', ('fneg', x), y)),
        (('fadd', ('fadd', x, x), x), ('fmul', x, 3.0)),
        (('fadd', ('fmul', x, 4.0), x), ('fmul', x, 5.0)),";
    assert_eq!(verdicts(right), ["proved"; 10]);
    let wrong = "
        (('udiv', ('imul', x, y), y), x),
        (('f2f32', ('ffma', ('f2f64', 'x@32'), ('f2f64', 'y@32'), ('f2f64', 'z@32'))), ('fadd', ('fmul', x, y), z)),
        (('fadd', ('fmul', x, 4.0), ('fneg', x)), ('fmul', x, 3.0)),";
    assert_eq!(verdicts(wrong), ["refuted"; 3]);
}

/// Each slip is wrong for few divisors, so that a lemma which claimed too much would prove it.
#[test]
#[ignore = "needs Z3 on the PATH; scripts/test runs it"]
fn a_slip_in_the_division_by_a_constant_is_not_proved() {
    let library = fs::read_to_string("rules/library/lowerings/division.rules").unwrap();
    for (right, wrong, rule) in [
        ("('ult', ('ishl', 1, scale(divisor))", "('ult', ('ishl', 2, scale(divisor))", 0),
        ("('uadd_sat', a, rounds_down)", "('iadd', a, rounds_down)", 0),
        ("is_one_bit(magnitude), 2, 1)", "is_one_bit(magnitude), 1, 1)", 2),
    ] {
        assert!(library.contains(right));
        let set = support::rules(&library.replace("[8, 16, 32, 64]", "[32]").replace(right, wrong));
        assert_ne!(prover_with_z3().decide(&set, set.rules().nth(rule).unwrap()).name(), "proved", "{wrong}");
    }
}

#[test]
#[ignore = "needs Z3 on the PATH; scripts/test runs it"]
fn all_inputs_are_tried_where_the_solver_has_no_theory() {
    let text = "
        (('fge', 2.0, ('fexp2', ('u2f32', ('iand', 'a@32', 0x3fffff)))), ('uge', 1, ('iand', a, 0x3fffff))),
        (('feq', ('fsin', ('u2f32', ('iand', 'a@32', 0x3fffff))), ('fsin', 3000001.0)), False),";
    assert_eq!(verdicts(text), ["proved", "refuted"]);
}

const NEEDS_A_SOLVER: &str = "(('ult', ('umin', 'a@32', b), a), ('ult', b, a)),
(('flt', ('ffloor', 'a@32'), 0.0), ('flt', a, 0.0)),\n(('iand@32', ('fabs', ('fadd', a, b)), 0x80000000), 0, allow 'refuted'),";

#[test]
#[ignore = "needs Z3 on the PATH; scripts/test runs it"]
fn each_dumped_query_is_a_file_of_standard_smt_lib() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("a\n.rules"), NEEDS_A_SOLVER).unwrap();
    assert!(support::nir_rules(&folder, &["prove", "a\n.rules", "--dump-smt", "out/smt"]).status.success());
    let files = Vec::from_iter(fs::read_dir(folder.path().join("out/smt")).unwrap().map(|it| it.unwrap().path()));
    assert!(files.len() >= 2);
    for path in files {
        let (text, answer) =
            (fs::read_to_string(&path).unwrap(), Command::new("z3").arg(&path).output().unwrap().stdout);
        assert!(text.contains(&format!("; Z3 answered {}", String::from_utf8(answer).unwrap())), "{text}");
        assert!(!text.contains("to_ieee_bv") && !text.contains("check-sat-using"), "{text}");
    }
    let refused = support::nir_rules(&folder, &["prove", "a\n.rules", "--dump-smt", "a\n.rules"]);
    assert_eq!(refused.status.code(), Some(2));
}

/// The stand-in for cvc5 passes the first trial, and then says `answer`.
#[cfg(unix)]
#[test]
#[ignore = "needs Z3 on the PATH; scripts/test runs it"]
fn another_solver_may_prove_but_its_examples_are_replayed() {
    use std::os::unix::fs::PermissionsExt;
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("a.rules"), "(('fsin@64', ('fsin', ('fmul', a, 0.0))), ('fmul', a, 0.0)),").unwrap();
    let verdict = |answer: &str| {
        let script = format!(
            "#!/bin/sh\n[ $1 = --version ] && echo 0 && exit\nwhile read -r line; do case $line in
            *'(not x)'*) echo unsat;; *check-sat*) echo '{answer}';; *get-value*) echo '((b0 #x0))';; *echo*) echo end-of-answer;;
            esac; done"
        );
        fs::write(folder.path().join("cvc5"), script).unwrap();
        fs::set_permissions(folder.path().join("cvc5"), fs::Permissions::from_mode(0o755)).unwrap();
        let path = format!("{}:{}", folder.path().display(), std::env::var("PATH").unwrap());
        let mut command = Command::new(env!("CARGO_BIN_EXE_nir-rules"));
        let output = command
            .args(["prove", "a.rules", "--no-cache", "--format=json"])
            .current_dir(&folder)
            .env("PATH", path)
            .output();
        serde_json::from_slice::<serde_json::Value>(&output.unwrap().stdout)
            .map(|record| record["verdict"].to_string())
            .ok()
    };
    let found = ["unsat", "sat", "(error)"].map(|answer| verdict(answer).unwrap());
    assert_eq!(found, ["\"proved\"", "\"tested\"", "\"tested\""]);
}
