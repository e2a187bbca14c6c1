//! `explain`: every code has an entry, and its examples do what it says.

use std::collections::BTreeSet;

use rayon::prelude::*;

use crate::{Folder, project_files};

fn listed() -> BTreeSet<String> {
    Folder::with(&[]).run(&["explain"]).out.lines().map(|line| line.split(' ').next().unwrap().to_owned()).collect()
}

/// An error that depends on the IR stands in the generated code, for rustc to raise.
fn generated(folder: &Folder, example: &str) -> String {
    folder.write("example.rules", example);
    rules_codegen::build(&format!("ir: Program, file: {:?}", folder.path("example.rules")), folder.path("out.rs"))
        .unwrap();
    folder.read("out.rs")
}

#[test]
#[ignore = "needs Z3 on the PATH; scripts/test runs it"]
fn each_wrong_example_has_its_code_and_each_right_one_has_none() {
    let faults = listed().into_par_iter().filter_map(|code| {
        let shader = "func @f {\n}\n";
        let folder = Folder::with(&[("masks.rules", "let low_byte = 0xff"), ("shader.nir", shader)]);
        let text = folder.run(&["explain", &code]).out;
        let [before, wrong, _, right, _] = text.split("```").collect::<Vec<_>>()[..] else { panic!("{text}") };
        let [wrong, right] = [wrong, right].map(|example| example.strip_prefix("python\n").unwrap());
        let Some((_, command)) = before.rsplit_once("`nir-rules ") else {
            let reported = [wrong, right].map(|example| generated(&folder, example).contains(&format!("[{code}]")));
            return (reported != [true, false]).then_some(code);
        };
        let command = command.split('`').next().unwrap();
        let mut words: Vec<&str> = command.split(' ').chain(["example.rules"]).collect();
        match words[0] {
            "opt" if command.contains(".spv") => words.push(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/tile.spv")),
            "opt" => words.push("shader.nir"),
            "prove" => words.push("--no-cache"),
            _ => {}
        }
        let [wrong, right] = [wrong, right].map(|example| {
            folder.write("example.rules", example);
            folder.run(&words)
        });
        let is_clean = right.status == 0 && !right.errors.contains("]: ") && !right.errors.contains("1 tested");
        (!wrong.errors.contains(&format!("[{code}]: ")) || !is_clean)
            .then(|| format!("{code}:\n{}{}", wrong.errors, right.errors))
    });
    let faults: Vec<String> = faults.collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// The strings that the sources pass first to a maker of diagnostics, or give the name `code`.
fn codes_in_sources() -> BTreeSet<String> {
    let mut codes = BTreeSet::new();
    let crates = ["src", "rules-codegen/src", "rules-dsl/src", "rules-macro/src", "rules-prover/src"];
    for path in crates.into_iter().flat_map(|folder| project_files(folder, "rs")) {
        let source: String = std::fs::read_to_string(path).unwrap().split_whitespace().collect();
        let after = |start: &'static str| source.split(start).skip(1);
        let calls = ["error(\"", "warning(\"", "fail(\"", "report(\""].into_iter().flat_map(after);
        let calls = calls
            .filter_map(|rest| rest.split_once('"'))
            .filter(|(_, rest)| rest.starts_with(','))
            .map(|(code, _)| code);
        let values = ["letcode=", "CODE:&str="].into_iter().flat_map(after).flat_map(|rest| rest.split(';').next());
        let strings = calls.chain(values.flat_map(|value| value.split('"').skip(1).step_by(2)));
        codes
            .extend(strings.filter(|code| code.chars().all(|c| c.is_ascii_lowercase() || c == '-')).map(str::to_owned));
    }
    codes
}

#[test]
fn no_code_lacks_an_entry() {
    let verdicts = rules_prover::Verdict::NAMES.into_iter().filter(|name| !["proved", "inexact"].contains(name));
    let codes = codes_in_sources().into_iter().chain(verdicts.map(str::to_owned)).collect();
    assert_eq!(listed(), codes, "the entries are in `rules-ide/src/codes.md`");
}

#[test]
fn errors_point_to_it() {
    let folder = Folder::with(&[
        ("one.rules", "(('ineg', a), b),"),
        ("two.rules", "(('neg', a), a),\n(('ineg', a), b),"),
        ("fine.rules", ""),
    ]);
    let last_line = |arguments: &[&str]| folder.run(arguments).errors.lines().last().unwrap_or_default().to_owned();
    for command in ["check", "expand"] {
        assert_eq!(
            last_line(&[command, "one.rules"]),
            "For more about this error, try `nir-rules explain unbound-variable`."
        );
    }
    assert!(
        last_line(&["check", "two.rules"])
            .starts_with("For more about an error (unbound-variable, unknown-opcode), try")
    );
    assert_eq!(last_line(&["check", "fine.rules"]), "0 errors, 0 warnings; 0 rules accepted");
    assert_eq!(last_line(&["check", "--format", "json", "one.rules"]), "");
    assert_eq!(
        last_line(&["explain", "size-pined"]),
        "error: there is no code `size-pined`; did you mean `size-pinned`?"
    );
}

#[test]
fn shells_complete_commands_flags_and_codes() {
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let script = Folder::with(&[]).run(&["completions", shell]).out;
        assert!(script.contains("explain") && script.contains("deny-warnings"), "{shell}");
    }
    let folder = Folder::with(&[]);
    folder.write("script", folder.run(&["completions", "bash"]).out);
    let ask = ". ./script; COMP_WORDS=(nir-rules explain size-p); COMP_CWORD=2
        $(complete -p nir-rules | sed 's/.*-F \\([^ ]*\\).*/\\1/') nir-rules size-p explain; echo ${COMPREPLY[@]}";
    let output = std::process::Command::new("bash").args(["-c", ask]).current_dir(folder.path("")).output().unwrap();
    assert_eq!(crate::Ran::from(output).out, "size-pinned\n");
}
