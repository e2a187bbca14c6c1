//! `check` and `opt`, from outside.

mod support;

use std::fs;
use std::path::Path;

use serde_json::Value;
use support::nir_rules;

const SHADER: &str = "func @f {\n  %0:32 = input 0\n  %1:32 = ineg %0\n  %2:32 = ineg %1\n  output 0, %2\n}\n";
const OPTIMISED: &str = "func @f {\n  %0:32 = input 0\n  output 0, %0\n}\n";

fn directory(files: &[(&str, &str)]) -> tempfile::TempDir {
    let directory = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, text)| fs::write(directory.path().join(name), text).unwrap());
    directory
}

/// The exit status, standard output and standard error.
fn run(directory: impl AsRef<Path>, arguments: &str) -> (i32, String, String) {
    let output = nir_rules(directory, &arguments.split(' ').collect::<Vec<_>>());
    (
        output.status.code().unwrap(),
        String::from_utf8(output.stdout).unwrap(),
        String::from_utf8(output.stderr).unwrap(),
    )
}

#[test]
fn check_exits_by_what_it_finds() {
    let files = directory(&[
        ("good.rules", "(('ineg', ('ineg', a)), a),"),
        ("warns.rules", "(('ineg@8', a), ('fneg', a)),"),
        ("bad.rules", "\n(('ineg', a), ('u2u8', a)),"),
    ]);
    let status = |arguments: &str| run(&files, arguments).0;
    assert_eq!([status("check good.rules"), status("check warns.rules")], [0, 0]);
    assert_eq!([status("check good.rules bad.rules"), status("check --deny-warnings warns.rules")], [1, 1]);
    assert_eq!([status("check"), status("check --format yaml good.rules")], [2, 2]);

    let (status, json, errors) = run(&files, "check --format json missing.rules bad.rules");
    assert!(status == 2 && errors.contains("cannot read `missing.rules`"), "{errors}");
    let record: Value = serde_json::from_str(&json).unwrap();
    let fields = ["file", "line", "column", "severity", "code"].map(|field| record[field].to_string());
    assert_eq!(fields, ["\"bad.rules\"", "2", "16", "\"error\"", "\"size-pinned\""]);
    assert_eq!(record["fix"][0]["text"], "'a@8'");
}

#[test]
fn opt_runs_the_library_or_a_file() {
    let rules =
        "option twice: bool pass one { (('ineg', a), ('inot', a)), } pass two { (('inot', ('inot', a)), a, 'twice'), }";
    let files = directory(&[("in.nir", SHADER), ("my.rules", rules)]);
    assert_eq!(run(&files, "opt in.nir"), (0, OPTIMISED.to_owned(), String::new()));
    assert_eq!(run(&files, "opt in.nir --rules my.rules").1, SHADER.replace("ineg", "inot"));
    assert_eq!(run(&files, "opt in.nir --rules my.rules --set twice").1, OPTIMISED);
    assert_eq!(run(&files, "opt in.nir --rules my.rules --set twice --pass two").1, SHADER);
    assert!(
        run(&files, "opt in.nir --diff")
            .1
            .contains("cost 2 -> 0\n func @f {\n   %0:32 = input 0\n-  %1:32 = ineg %0\n")
    );
}

#[test]
fn opt_says_what_is_wrong_and_leaves_the_output_alone() {
    let files = directory(&[
        ("in.nir", SHADER),
        ("bad.nir", &format!("{SHADER}{}", SHADER.replace("%2:32", "%2:16"))),
        ("out.nir", "kept"),
        ("loops.rules", "(('ineg', a), ('isub', 0, a)),\n(('isub', 0, a), ('ineg', a)),"),
        ("rust.rules", "condition mine(x) = extern (('ineg', 'a(mine)'), a),"),
    ]);
    for (arguments, expected, message) in [
        ("bad.nir", 2, "bad.nir:10:3: this `ineg` gives the shape `:32`, not `:16`"),
        ("in.nir --set lower_fmodd", 2, "unknown option `lower_fmodd`; did you mean `lower_fmod`?"),
        ("in.nir --set ffma_max_uses=many", 2, "option `ffma_max_uses` takes an integer"),
        ("in.nir --rules loops.rules --pass late", 2, "there is no pass `late`; there are: main"),
        ("in.nir --rules loops.rules", 1, "these rules keep firing:\n  loops.rules:1\n  loops.rules:2"),
    ] {
        let (status, _, errors) = run(&files, &format!("opt -o out.nir {arguments}"));
        assert!(status == expected && errors.contains(message), "{arguments}: {status}: {errors}");
        assert_eq!(fs::read_to_string(files.path().join("out.nir")).unwrap(), "kept");
        assert_eq!(fs::read_dir(&files).unwrap().count(), 5);
    }
    let (status, _, errors) = run(&files, "opt in.nir --rules rust.rules");
    assert!(
        status == 0 && errors.contains("`mine` is written in Rust") && errors.contains("1 rule left out"),
        "{errors}"
    );
}

#[test]
fn opt_can_write_over_its_input() {
    let files = directory(&[("in.nir", SHADER)]);
    assert_eq!(run(&files, "opt in.nir -o in.nir"), (0, String::new(), String::new()));
    assert_eq!(fs::read_to_string(files.path().join("in.nir")).unwrap(), OPTIMISED);
    assert!(run(&files, "opt in.nir -o nowhere/out.nir").2.contains("cannot write `nowhere/out.nir`"));
}

#[test]
fn the_readme_shows_what_its_first_command_prints() {
    let (status, printed, _) = run(env!("CARGO_MANIFEST_DIR"), "opt examples/tile.spv --diff");
    assert!(status == 0 && include_str!("../README.md").contains(&printed), "{printed}");
}
