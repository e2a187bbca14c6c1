//! The commands on a Python file itself, and what a merge request's job needs of them.

use std::fs;

use serde_json::Value;
use tempfile::TempDir;

use crate::{Run, file_of, nir_rules};

const RIGHT: &str = "(('iadd', a, 0), a),";
const WRONG: &str = "(('isub', a, 1), a),";

fn run(files: &[(&str, &str)], arguments: &str) -> Run {
    let directory = TempDir::new().unwrap();
    for (name, text) in files {
        fs::create_dir_all(directory.path().join(name).parent().unwrap()).unwrap();
        fs::write(directory.path().join(name), text).unwrap();
    }
    let without_solver = if arguments.starts_with("prove") { " --no-solver --no-cache" } else { "" };
    nir_rules(directory.path(), &Vec::from_iter(format!("{arguments}{without_solver}").split(' ')))
}

fn records(run: &Run) -> Vec<Value> {
    run.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn verdicts(rules: &str, matcher: Option<&str>) -> Vec<String> {
    let (python, mut files) = (file_of(rules), Vec::from_iter(matcher.map(|source| ("nir_search.c", source))));
    files.extend([("in.py", &*python)].into_iter().chain(matcher.map(|_| ("nir_opcodes.py", "opcodes = {}"))));
    let ran = run(&files, "prove in.py --format json");
    assert!(ran.status < 2, "{}", ran.stderr);
    records(&ran).iter().map(|record| record["verdict"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn every_message_points_at_the_python_line() {
    let python = file_of(&format!("{RIGHT}\n\n{WRONG}\n(('iadd@32', a, b), ('iadd@16', a, b)),\n{RIGHT}"));
    let files = [("in.py", &*python)];
    let check = run(&files, "check in.py");
    assert!(
        check.status == 1 && ["--> in.py:5:", "--> in.py:6:", "2 | "].iter().all(|it| check.stderr.contains(it)),
        "{}",
        check.stderr
    );
    let found = records(&run(&files, "check in.py --format json"));
    assert!(
        found
            .iter()
            .all(|it| it["file"] == "in.py" && it["line"] == it["end_line"] && it["fix"] == Value::Array(Vec::new()))
    );
    let prove = run(&files, "prove in.py --format json");
    assert_eq!(Vec::from_iter(records(&prove).iter().map(|it| it["line"].as_u64().unwrap())), [2, 4, 6]);
    assert!(run(&files, "prove in.py --format github").stdout.contains("title=refuted,file=in.py,line=4,"));
}

#[test]
fn the_workbench_runs_a_python_file() {
    let (python, function) = (
        file_of(&format!("\n{RIGHT}")),
        "func @f {\n%0:32 = input 0\n%1:32 = const 0\n%2:32 = iadd %0, %1\noutput 0, %2\n}",
    );
    for (command, shown) in [
        ("opt f.nir --trace", "in.py:3"),
        ("why in.py:3 f.nir", "in.py:3"),
        ("coverage f.nir", "1 "),
        ("report f.nir", "new:  in.py"),
    ] {
        let ran = run(&[("in.py", &python), ("f.nir", function)], &format!("{command} --rules in.py"));
        assert!(ran.status == 0 && (ran.stdout + &ran.stderr).contains(shown), "{command}: {}", ran.stderr);
    }
}

#[test]
fn only_what_is_new_is_judged_against_a_base() {
    let known = "(('imul', a, 2), a, 'true', TestStatus.XFAIL),";
    let old = file_of(&format!("{WRONG}\n{RIGHT}\n{known}"));
    let judged = |rules: &str| {
        let ran = run(&[("old.py", &old), ("new.py", &file_of(rules))], "prove new.py --base old.py --format json");
        (ran.status, Vec::from_iter(records(&ran).iter().map(|it| it["line"].as_u64().unwrap())))
    };
    assert_eq!(judged(&format!("{known}\n(('iadd', b, 0), b, 'options->new'),\n\n{WRONG}")), (0, vec![]));
    assert_eq!(judged(&format!("{WRONG}\n(('ior', a, 0), a),")), (0, vec![3]));
    assert_eq!(judged("(('isub', a, 2), a),"), (1, vec![2]));
    assert_eq!(judged("(('imul', a, 3), a, 'true', TestStatus.XFAIL),"), (0, vec![2]));
    assert_eq!(judged("(('imul', a, 2), a),"), (1, vec![2]), "it is no longer expected to fail");

    let declared = |meaning: &str| {
        format!("opcode f(a: uint8, b: uint8) -> uint8 commutative = ('{meaning}', a, b)\n(('f', a, a), a),\n{WRONG}")
    };
    let against = |new: &str| {
        run(&[("old.rules", &declared("iand")), ("new.rules", &declared(new))], "prove new.rules --base old.rules")
    };
    assert!(against("iand").stderr.ends_with("0 unknown; 2 more as in the base\n"));
    assert!(
        ["error[refuted]", "error[false-property]", "1 more as in"]
            .iter()
            .all(|it| against("isub").stderr.contains(it))
    );
    assert_eq!(run(&[("new.rules", RIGHT)], "prove new.rules --base absent.rules").status, 2);
}

#[test]
fn an_id_follows_the_meaning_alone() {
    let python = file_of(&format!("{RIGHT}\n{WRONG}\n(('iadd', c, 0), c),"));
    let found = records(&run(&[("in.py", &python)], "prove in.py --format json"));
    assert!(found[0]["id"].is_string() && found[0]["id"] == found[2]["id"] && found[0]["id"] != found[1]["id"]);
}

#[test]
fn a_rule_is_judged_in_each_mode_that_its_condition_allows() {
    let [flushes, keeps] =
        ["flush_to_zero", "preserve"].map(|it| format!("nir_is_denorm_{it}(info->float_controls_execution_mode, 16)"));
    let rule = |condition: &str| format!("(('fmul@16', a, 1.0), a, '{condition}'),\n");
    assert_eq!(verdicts(&rule("true"), None), ["refuted"]);
    assert_eq!(verdicts(&(rule(&keeps) + &rule(&format!("!{keeps}"))), None), ["proved", "refuted"]);
    assert_eq!(
        verdicts(&(rule(&format!("!{flushes}")) + &rule(&keeps) + &rule(&flushes)), None),
        ["proved", "proved", "refuted"]
    );
    let found = records(&run(&[("in.py", &file_of(&rule("true")))], "prove in.py --format json"));
    assert_eq!(found[0]["counterexample"]["mode"].to_string(), r#"{"flush_to_zero":[16],"round_to_zero":[]}"#);
}

#[test]
fn a_mark_means_what_it_does_in_the_tree() {
    let rules = "(('~fmul@16', a, 0.0), 0.0),\n(('fadd(contract)', ('fadd', a, b), c), ('fadd', a, ('fadd', b, c))),";
    assert_eq!(verdicts(rules, Some("expr->fp_math_ctrl_exclude")), ["refuted", "refuted"]);
    assert_ne!(verdicts(rules, Some("ignore_inexact"))[0], "refuted");
}

#[test]
fn gitlab_gets_what_its_code_quality_report_requires() {
    let report = |rules: &str, command: &str| {
        let ran = run(&[("src/in.py", &file_of(rules))], &format!("{command} ./src/in.py --format gitlab"));
        serde_json::from_str::<Vec<Value>>(&ran.stdout).unwrap()
    };
    let (found, moved) = (report(&format!("{RIGHT}\n{WRONG}\n{WRONG}"), "prove"), report(WRONG, "prove"));
    assert_eq!(found[0]["location"].to_string(), r#"{"path":"src/in.py","lines":{"begin":3}}"#);
    assert!(
        found[0]["check_name"] == "refuted"
            && found[0]["severity"] == "critical"
            && found[0]["description"].is_string()
    );
    assert!(
        found.len() == 2
            && found[0]["fingerprint"] != found[1]["fingerprint"]
            && found[0]["fingerprint"] == moved[0]["fingerprint"]
    );
    assert_eq!(report(&format!("{RIGHT}\n{RIGHT}"), "check")[0]["severity"], "minor");
    assert_eq!(report(RIGHT, "prove"), [] as [Value; 0]);
}

#[test]
fn junit_has_a_test_for_each_rule_and_stays_well_formed() {
    let name = "a<&\"\u{1}.rules";
    let ran = run(&[(name, &format!("{RIGHT}\n{WRONG} # ]]> \u{1b}"))], &format!("prove {name} --format junit"));
    let script = "import sys, xml.etree.ElementTree as x; r = x.fromstring(sys.argv[1]); print(r[0].get('tests'), r[0].get('failures'), [[f.get('type') for f in c] for c in r[0]])";
    let parsed = std::process::Command::new("python3").args(["-c", script, &ran.stdout]).output().unwrap();
    assert_eq!(
        (ran.status, &*String::from_utf8_lossy(&parsed.stdout)),
        (1, "2 1 [[], ['refuted']]\n"),
        "{}",
        ran.stdout
    );
}
