//! The program, on small files.

use std::process::Command;

/// The exit status, the standard output and the standard error.
pub fn run(arguments: &[&str]) -> (i32, String, String) {
    let output = Command::new(env!("CARGO_BIN_EXE_cranelift-rules")).args(arguments).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

pub fn run_on(command: &[&str], text: &str) -> (i32, String, String) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("file.clif");
    std::fs::write(&path, text).unwrap();
    run(&[command, &[path.to_str().unwrap()]].concat())
}

#[test]
fn every_run_line_of_a_folder_passes() {
    let files = std::fs::read_dir("tests/clif").unwrap().map(|entry| std::fs::read_to_string(entry.unwrap().path()));
    let lines: usize = files.map(|text| text.unwrap().matches("; run").count()).sum();
    let (status, out, errors) = run(&["test", "tests/clif"]);
    assert_eq!(out.lines().last(), Some(&*format!("{lines} passed, 0 failed, 0 skipped")), "{out}");
    assert_eq!((status, &*errors), (0, ""));
}

#[test]
fn a_wrong_expectation_fails_and_what_cannot_be_judged_is_skipped() {
    let text = "test run
        set enable_llvm_abi_extensions
        target x86_64
        function %quotient(i32, i32) -> i32 {
        block0(v0: i32, v1: i32):
            v2 = udiv v0, v1
            return v2
        }
        ; run: %quotient(6, 3) == 2
        ; run: %quotient(6, 3) != 3
        ; run: %quotient(6, 3) == 3
        ; run: %quotient(6, 0) == 0
        function %endless() -> i8 {
            fn0 = %endless() -> i8
        block0:
            v0 = call fn0()
            return v0
        }
        ; run
        function %invalid(i32) -> i64 {
        block0(v0: i32):
            return v0
        }
        ; run: %invalid(1) == 1
        function %remainder(i8, i8) -> i8 {
        block0(v0: i8, v1: i8):
            v2 = srem v0, v1
            return v2
        }
        ; run: %remainder(-128, -1) == 0
        ; run: %only_test_run_takes_any_name(7, 4) == 3
        function %same(f32) -> f32 {
        block0(v0: f32):
            return v0
        }
        ; run: %same(+NaN) == -NaN
        ; run: %same(+NaN) == 0.0
        ; running on is no run line";
    let (status, out, _) = run_on(&["test", "--verbose"], text);
    for reason in [
        "it returns another NaN",
        "the interpreter traps on `srem`",
        "it runs more than",
        "the verifier rejects the function",
    ] {
        assert!(out.contains(&format!("1 skipped: {reason}")), "{reason}\n{out}");
    }
    assert!(out.contains("file.clif:11: %quotient(6, 3): expected == 3, but it returns 2"), "{out}");
    assert!(out.contains("file.clif:12: %quotient(6, 0): expected == 0, but it traps"), "{out}");
    assert!(
        out.ends_with(
            "4 pass the verifier after the rules, 0 do not, 1 did not before\n3 passed, 3 failed, 4 skipped\n"
        )
    );
    assert_eq!(status, 1);
}

/// The function breaks the promise of its alias regions, so the rules change what it returns.
#[test]
fn a_line_that_only_the_rules_break_fails() {
    let text = r#"function %f(i32, i32) -> i32 {
            ss0 = explicit_slot 4
            region0 = 0 "one"
            region1 = 1 "other"
        block0(v0: i32, v1: i32):
            v2 = stack_addr.i64 ss0
            store region0 v0, v2
            v4 = ireduce.i16 v1
            store region1 v4, v2
            v3 = load.i32 region0 v2
            return v3
        }
        ; run: %f(1, 2) == 2
        ; run: %f(1, 2) == 3"#;
    let (status, out, _) = run_on(&["test"], text);
    assert!(
        out.contains("file.clif:13: %f(1, 2): expected == 2, but it returns 1; without the rules it returns 2"),
        "{out}"
    );
    assert_eq!((status, out.lines().last()), (1, Some("0 passed, 2 failed, 0 skipped")));
}

#[test]
fn what_cannot_be_read_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let bad_line = "function %f() -> i8 {\nblock0:\nv0 = iconst.i8 1\nreturn v0\n}\n; run: %f( == 1";
    for ((status, _, errors), message) in [
        (run(&["test", "missing.clif"]), "missing.clif"),
        (run(&["compare", folder.path().to_str().unwrap()]), "there is no `.clif` file"),
        (run_on(&["test"], "\nfunction %f( {"), "file.clif:2: "),
        (run_on(&["test"], bad_line), "file.clif:6: "),
        (run_on(&["opt"], "function %f() -> i8 {\nblock0:\nreturn\n}"), "file.clif:1: %f: the verifier rejects it"),
        (run(&["test"]), "Usage"),
    ] {
        assert!(status == 2 && errors.contains(message), "{status}: {errors}");
    }
}

#[test]
fn opt_prints_and_compare_counts() {
    let text = "function %f(i32) -> i32 {\nblock0(v0: i32):\nv1 = ineg v0\nv2 = ineg v1\nreturn v2\n}";
    let (status, out, _) = run_on(&["opt"], text);
    assert!(status == 0 && out.contains("return v0") && !out.contains("ineg"), "{out}");
    let (status, out, _) = run_on(&["compare"], text);
    let row = out.lines().find(|line| line.starts_with("instructions")).unwrap();
    assert_eq!(Vec::from_iter(row.split_whitespace()), ["instructions", "3", "1", "1", "1"]);
    assert!(status == 0 && out.contains("ratio"), "{out}");
}
