//! `--inline`, `--scalarise` and `--straight-line`, on every command that reads shaders.

use std::fs;
use std::process::Command;

use serde_json::json;
use tempfile::TempDir;

use crate::{folder, run, succeed, support};

/// The two negations meet only after inlining, and only two of the four products are read.
const SHADER: &str = "#version 450
layout(location = 0) in vec4 colour;
layout(location = 0) out vec2 result;
vec4 flipped(vec4 v) { return -v; }
void main() {
    vec4 square = flipped(-colour) * colour;
    result = colour.w > 0.5 ? square.xy : vec2(dFdx(square.x));
}";

const RULES: &str = "(('fneg', ('fneg', a)), a),";
const VECTORS: &str =
    "func @f {\n%0:32x4 = input 0\n%1:32x4 = fmul %0, %0\n%2:32 = fdot2 %1.xy, %0.zw\noutput 0, %2\n}\n";

fn shaders() -> TempDir {
    let folder = folder(&[("s.frag", SHADER), ("r.rules", RULES), ("in/v.nir", VECTORS)]);
    let compiler =
        Command::new("glslangValidator").args(["-V", "s.frag", "-o", "in/s.spv"]).current_dir(&folder).output();
    assert!(compiler.expect("install the package glslang-tools").status.success());
    folder
}

#[track_caller]
fn assert_refused(folder: &TempDir, arguments: &str, message: &str) {
    let ran = run(folder, arguments);
    assert!(ran.status == 2 && ran.errors.contains(message), "{arguments}: {}", ran.errors);
}

#[test]
fn report_counts_entry_points_and_lanes() {
    let folder = shaders();
    let costs = |flags: &str| {
        let records = succeed(&folder, format!("report in --format json {flags}").trim()).records();
        let programs = records.iter().filter(|record| record["type"] == "program");
        programs.map(|it| format!("{} {}", it["name"].as_str().unwrap(), it["before"])).collect::<Vec<_>>()
    };
    assert_eq!(costs(""), ["main 2", "flipped 0", "f 2"]);
    assert_eq!(costs("--inline"), ["main 2", "f 2"]);
    assert_eq!(costs("--scalarise"), ["main 3", "f 4"]);
    assert!(succeed(&folder, "report in --scalarise").out.contains("Shaders are read with --scalarise.\n"));
}

#[test]
fn a_saved_report_is_a_base_only_for_shaders_that_are_read_alike() {
    let folder = shaders();
    let saved = succeed(&folder, "report in --inline --scalarise --format json");
    assert_eq!((&saved.records()[0]["version"], &saved.records()[0]["view"]), (&json!(2), &json!(["scalarise"])));
    fs::write(folder.path().join("scalar.json"), saved.out).unwrap();
    succeed(&folder, "report in -o plain.json");
    succeed(&folder, "report in --scalarise --base-report scalar.json");
    assert_refused(
        &folder,
        "report in --base-report scalar.json",
        "made with `--scalarise`, but this run has no such flag",
    );
    assert_refused(&folder, "report in --inline --base-report scalar.json", "but this run has `--inline`");
    assert_refused(&folder, "report in --scalarise --base-report plain.json", "made without `--scalarise`");
}

#[test]
fn coverage_and_why_see_across_calls_and_each_lane() {
    let folder = shaders();
    for (flags, count) in [("", 0), (" --inline", 1), (" --scalarise", 2)] {
        let coverage = succeed(&folder, &format!("coverage in --rules r.rules --format json{flags}"));
        let why = succeed(&folder, &format!("why r.rules:1 in --format json{flags}"));
        assert_eq!([&coverage.records()[0]["count"], &why.records()[0]["fired"]], [count; 2], "{flags}");
    }
}

#[test]
fn suggest_counts_what_a_rule_saves_in_each_lane() {
    let text = "func @f {\n%0:8x3 = input 0\n%1:8x3 = inot %0\n%2:8x3 = inot %1\noutput 0, %2\n}\n";
    let folder = folder(&[("r.rules", RULES), ("s.nir", text)]);
    let found = succeed(&folder, "suggest s.nir --rules r.rules --scalarise --format json --no-cache").records();
    assert_eq!((&found[0]["rule"], &found[0]["saved"]), (&json!("(('inot', ('inot', a)), a),"), &json!(6)));
}

#[test]
fn a_corpus_is_in_the_fixed_subset_and_has_had_no_rule() {
    let folder = shaders();
    succeed(&folder, "opt in --scalarise --straight-line --no-passes -o corpus.nir");
    let text = fs::read_to_string(folder.path().join("corpus.nir")).unwrap();
    let functions = nir_core::parse(&text).unwrap();
    assert_eq!(functions.iter().map(|it| (it.name(), it.cost())).collect::<Vec<_>>(), [("main", 3), ("f", 4)]);
    assert_eq!(text.matches("fneg").count(), 4, "{text}");
    assert!(["opaque", "effect", "phi", "branch", "jump"].iter().all(|word| !text.contains(word)), "{text}");
}

#[test]
fn a_module_is_given_only_as_text() {
    let folder = shaders();
    let original = fs::read(folder.path().join("in/s.spv")).unwrap();
    for flag in ["--inline", "--scalarise", "--straight-line", "--no-passes"] {
        let only_text = format!("`{flag}` gives only the text form");
        assert_refused(&folder, &format!("opt in/s.spv {flag} -o in/s.spv"), &only_text);
        assert_refused(&folder, &format!("opt in {flag} --out-dir in"), &only_text);
        assert!(succeed(&folder, &format!("opt in/s.spv {flag} -o -")).out.starts_with("func @main"));
    }
    assert_eq!(fs::read(folder.path().join("in/s.spv")).unwrap(), original);
    assert_eq!(support::function(&fs::read_to_string(folder.path().join("in/v.nir")).unwrap()).cost(), 4);
}

#[test]
fn a_file_with_opcodes_of_its_own_runs_on_what_is_scalarised() {
    let own = "opcode square(a: float) -> float = ('fmul', a, a)\n(('fmul', a, a), ('square', a)),";
    let folder = folder(&[("own.rules", own), ("v.nir", VECTORS), ("own.nir", &VECTORS.replace("fmul %0,", "square"))]);
    assert_eq!(succeed(&folder, "opt v.nir --rules own.rules --scalarise").out.matches(":32 = square").count(), 2);
    succeed(&folder, "opt own.nir --rules own.rules --inline");
    assert_refused(&folder, "opt own.nir --rules own.rules --scalarise", "; `--scalarise` takes only NIR's opcodes");
}
