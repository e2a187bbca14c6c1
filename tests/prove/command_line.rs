//! `prove`, from outside.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

const RIGHT: &str = "(('ineg', ('ineg', a)), a),\n";
const WRONG: &str = "(('ushr', a, 24), ('extract_u8', a, 3)),\n";
/// Right, and beyond the prover without a solver.
const HARD: &str = "(('iadd@32', ('iand', a, b), ('ior', a, b)), ('iadd', a, b)),\n";

/// A directory with `test.rules`, which is also the user's home and all of the PATH.
struct Place(tempfile::TempDir);

impl Place {
    fn new(rules: &str) -> Place {
        let place = Place(tempfile::tempdir().unwrap());
        place.write("test.rules", rules);
        place
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.0.path().join(name), text).unwrap();
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_nir-rules"));
        command.current_dir(&self.0).env_clear().envs([("PATH", self.0.path()), ("HOME", self.0.path())]);
        command.args(["prove", "test.rules"]).args(arguments.split_whitespace());
        command
    }

    /// The exit status and standard error.
    fn text(&self, arguments: &str) -> (i32, String) {
        let output = self.command(arguments).output().unwrap();
        (output.status.code().unwrap(), String::from_utf8(output.stderr).unwrap())
    }

    fn records(&self, arguments: &str) -> Vec<Value> {
        let output = self.command(arguments).args(["--format", "json"]).output().unwrap();
        String::from_utf8(output.stdout).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    fn members(&self, name: &str, arguments: &str) -> Value {
        self.records(arguments).iter().map(|record| record[name].clone()).collect()
    }

    fn cache_entries(&self) -> Vec<PathBuf> {
        let children = |path: PathBuf| fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path());
        children(self.0.path().join("cache")).flat_map(children).collect()
    }
}

#[test]
fn a_refutation_reads_like_a_compile_error() {
    let (status, text) = Place::new(&format!("{WRONG}(('fmul', a, 0.0), 0.0),\n{RIGHT}")).text("--no-solver");
    assert_eq!(status, 1);
    insta::assert_snapshot!(text);
}

#[test]
fn there_is_one_record_for_each_expanded_rule() {
    let place = Place::new(
        "for s in [8, 16] {\n  (('ineg@{s}', ('ineg', a)), a, False),\n}\n(('fadd@16', a, 0.1), a),\n(('fadd@16', a, 0.0), a),",
    );
    assert_eq!(place.members("line", ""), json!([2, 2, 4, 5]));
    assert_eq!(place.members("verdict", ""), json!(["proved", "proved", "vacuous", "refuted"]));
    let refuted = &place.records("")[3];
    assert_eq!(refuted["counterexample"]["inputs"], json!({ "a": { "bits": 16, "hex": "0x8000", "number": "-0.0" } }));
    assert_eq!(refuted["liberties"], json!({ "marks": ["nsz"], "everywhere": false, "proved": true }));
}

#[test]
fn the_status_tells_findings_from_misuse() {
    assert_eq!([RIGHT, HARD, WRONG, "(('ineg', a), b)"].map(|rules| Place::new(rules).text("").0), [0, 1, 1, 1]);
    for misuse in [
        "absent.rules",
        "--solver absent",
        "--shard 0/2",
        "--shard 3/2",
        "--effort 0",
        "--allow proved",
        "--cache test.rules",
    ] {
        assert_eq!(Place::new(RIGHT).text(misuse).0, 2, "{misuse}");
    }
}

#[test]
fn how_to_get_a_solver_is_said_of_one_rule() {
    let (status, text) = Place::new(&HARD.repeat(3)).text("--no-solver");
    assert_eq!(text.matches("pip install z3-solver").count(), 1, "{text}");
    assert!(status == 1 && text.contains("2 more rules") && text.contains("3 tested"), "{text}");
}

#[test]
fn a_verdict_that_is_no_proof_fails_unless_it_is_allowed() {
    let large = "reduce('iadd', [('u2u32', v) for v in [a, b, c, d, e, f]])";
    let rules = [
        ("tested", format!("{large}, ('iadd', 0, {large})")),
        ("unknown", "('fsin', a), ('fsin_amd', a)".to_owned()),
        ("vacuous", "('iadd@8', a, '#b'), a, where ('ult', b, 0)".to_owned()),
        ("refuted", "('ineg', a), a".to_owned()),
    ];
    for (verdict, rule) in &rules {
        let run = |mark: &str, flag: &str| Place::new(&format!("({rule}{mark}),")).text(&format!("--no-solver {flag}"));
        let (status, text) = run("", "");
        assert!(status == 1 && text.contains(&format!("error[{verdict}]")), "{text}");
        assert!(*verdict == "refuted" || text.contains(&format!("`allow '{verdict}'`")), "{text}");
        for (other, _) in &rules {
            for (status, text) in [run(&format!(", allow '{other}'"), ""), run("", &format!("--allow {other}"))] {
                let passes = other == verdict;
                assert!((status == 0) == passes && text.contains("error") != passes, "{other}: {text}");
                assert!(text.contains(&format!("1 {verdict}")), "{text}");
            }
        }
    }
}

#[test]
fn an_allow_that_no_turn_of_a_loop_needs_is_a_warning() {
    let rule = |sizes: &str| {
        format!("for s in [{sizes}] {{ (('ushr@{{s}}', a, 8), ('extract_u8', a, 1), allow 'refuted'), }}")
    };
    let (status, text) = Place::new(&rule("16")).text("--no-solver");
    assert!(status == 0 && text.contains("warning[unneeded-allow]"), "{text}");
    for shard in ["1/1", "1/2"] {
        let (status, text) = Place::new(&rule("16, 32")).text(&format!("--no-solver --shard {shard}"));
        assert!(status == 0 && !text.contains("warning"), "{text}");
    }
}

#[test]
fn a_false_property_fails_and_an_undefined_search_warns() {
    let (status, text) =
        Place::new("opcode sub(a: int, b: int) -> int commutative = ('$sub', a, b)").text("--no-solver");
    assert_eq!(status, 1);
    insta::assert_snapshot!(text);
    let (status, text) = Place::new("(('udiv', a, 0), 1),").text("--no-solver");
    assert!(status == 0 && text.contains("warning[always-undefined]"), "{text}");
}

#[test]
fn a_refutation_tells_what_the_replacement_chose() {
    let rules = "(('iand', ('ine', 'b@8', 0), ('ieq', ('umod', a, b), 0)), ('ieq', ('umod', a, b), 0)),
(('iadd@32', a, 0), ('fmul', a, 1.0)),";
    insta::assert_snapshot!(Place::new(rules).text("--no-solver").1);
}

#[test]
fn shards_part_the_rules() {
    let place = Place::new(&RIGHT.repeat(5));
    assert_eq!(
        [1, 2].map(|shard| place.members("line", &format!("--shard {shard}/2"))),
        [json!([1, 3, 5]), json!([2, 4])]
    );
}

#[test]
fn the_cache_goes_by_meaning() {
    let opcode = |meaning: &str| format!("opcode twice(a: int) -> int = {meaning}\n(('twice', a), ('iadd', a, a)),");
    let place = Place::new(&opcode("('imul', a, 2)"));
    assert_eq!(place.members("verdict", "--cache cache"), json!(["proved"]));
    place.write(
        "test.rules",
        &format!(
            "# Moved, and renamed.\n{}",
            opcode("('imul', a, 2)").replace("(('twice', a), ('iadd', a, a))", "(('twice', x), ('iadd', x, x))")
        ),
    );
    assert_eq!((place.members("line", "--cache cache"), place.cache_entries().len()), (json!([3]), 1));
    place.write("test.rules", &opcode("('imul', a, 3)"));
    assert_eq!(place.members("verdict", "--cache cache"), json!(["refuted"]));
}

#[test]
fn a_damaged_cache_changes_no_verdict() {
    let place = Place::new(&format!("{RIGHT}{WRONG}{HARD}"));
    let expected = place.records("--cache cache");
    let entries = place.cache_entries();
    let contents: Vec<Vec<u8>> = entries.iter().map(|entry| fs::read(entry).unwrap()).collect();
    let damages: [&dyn Fn(usize) -> Vec<u8>; 4] = [
        &|index| contents[(index + 1) % 3].clone(),
        &|index| contents[index][..contents[index].len() - 2].to_vec(),
        &|index| [&contents[index][..65], b"\"Holds\""].concat(),
        &|_| vec![0xff; 100],
    ];
    for damage in damages {
        entries.iter().enumerate().for_each(|(index, entry)| fs::write(entry, damage(index)).unwrap());
        assert_eq!(place.records("--cache cache"), expected);
    }
}

#[cfg(unix)]
mod solvers {
    use std::io::Read;
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    /// Installs a `z3` that passes the first trial, and then runs `script` for each query.
    fn place_with_solver(script: &str) -> Place {
        let place = Place::new(HARD);
        let greeting = "read line; read line; printf '(:version \"0\")\\nsat\\nunsat\\nend-of-answer\\n'";
        place.write(
            "z3",
            &format!(
                "#!/bin/sh\n{greeting}\nwhile read line; do case $line in *end-of-answer*) {script};; esac; done\n"
            ),
        );
        fs::set_permissions(place.0.path().join("z3"), fs::Permissions::from_mode(0o755)).unwrap();
        place
    }

    #[test]
    fn a_solver_that_hangs_fails_or_errs_proves_nothing_and_is_not_remembered() {
        for (script, reason) in [
            ("/bin/sleep 1000", "stopped at its deadline"),
            ("exit 1", "it stopped"),
            ("printf '(error \"x\")\\n(:rlimit 0)\\nunsat\\n(:rlimit 1)\\nend-of-answer\\n'", "it said"),
        ] {
            let place = place_with_solver(script);
            let (status, text) = place.text("--timeout 1 --cache cache");
            assert!(status == 1 && text.contains(reason) && text.contains("1 tested"), "{text}");
            assert_eq!(place.cache_entries().len(), 0);
        }
    }

    #[test]
    fn no_allow_on_a_rule_excuses_a_crash() {
        let place = place_with_solver("exit 137");
        place.write("test.rules", &HARD.replace("b)),\n", "b), allow 'tested'),\n"));
        assert_eq!([place.text("").0, place.text("--no-solver").0, place.text("--allow tested").0], [1, 0, 0]);
    }

    #[test]
    fn a_solver_that_gives_up_is_told_from_one_that_runs_out() {
        for (spent, reason) in [(1_u64, "gave up: no theory"), (1 << 40, "used up the work")] {
            let unknown = format!("printf '(:rlimit 0)\\nunknown\\n(:rlimit {spent})\\nend-of-answer\\n'");
            let why = "printf '(:reason-unknown \"no theory\")\\nend-of-answer\\n'";
            let script = format!("if [ $why ]; then why=; {why}; else {unknown}; fi;; *reason-unknown*) why=1");
            let (_, text) = place_with_solver(&script).text("--no-cache");
            assert!(text.contains(reason), "{text}");
        }
    }

    #[test]
    fn a_crash_in_any_step_of_a_proof_is_told_and_not_remembered() {
        // Over the reals this finds an example, and then asks again with 0.1 as a fraction.
        let first = "printf '(:rlimit 0)\\nsat\\n(:rlimit 1)\\nend-of-answer\\n'";
        let script =
            format!("n=$((n + 1)); case $n in 1) {first};; 2) printf '((f0 1.0))\\nend-of-answer\\n';; *) exit;; esac");
        let place = place_with_solver(&script);
        place.write("test.rules", "(('~fdiv@32', a, 10.0), ('fmul', a, 0.1)),");
        let (_, text) = place.text("--cache cache");
        assert!(text.contains("the solver failed") && place.cache_entries().is_empty(), "{text}");
    }

    #[test]
    fn a_named_solver_that_dies_at_once_is_an_error() {
        assert_eq!(Place::new(RIGHT).text("--solver /bin/false").0, 2);
    }

    #[test]
    fn a_verdict_without_a_solver_does_not_hide_one_with() {
        let place = place_with_solver("printf '(:rlimit 0)\\nunsat\\n(:rlimit 1)\\nend-of-answer\\n'");
        assert_eq!(place.members("verdict", "--no-solver"), json!(["tested"]));
        assert_eq!(place.members("verdict", ""), json!(["proved"]));
    }

    #[test]
    fn the_solver_ends_when_the_prover_is_killed() {
        let place = place_with_solver("/bin/sleep 1000 > held");
        let held = place.0.path().join("held");
        assert!(Command::new("mkfifo").arg(&held).status().unwrap().success());
        let mut prover = place.command("").stderr(Stdio::null()).spawn().unwrap();
        // Opening waits for the solver's child to start, and reading for it to end.
        let mut pipe = fs::File::open(held).unwrap();
        prover.kill().unwrap();
        prover.wait().unwrap();
        assert_eq!(pipe.read(&mut [0]).unwrap(), 0);
    }
}
