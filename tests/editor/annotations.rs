//! `--format github`.

use crate::Folder;

const ILL_SIZED: &str = "(('fneg@8', a), a),\n";
const WRONG: &str = "(('isub@8', a, b),\n  ('isub', b, a)),\n";

/// Each line, as its command with its properties, and its message.
fn annotations(out: &str) -> Vec<(&str, &str)> {
    out.lines().map(|line| line.strip_prefix("::").unwrap().split_once("::").unwrap()).collect()
}

#[test]
#[ignore = "needs Z3 on the PATH; scripts/test runs it"]
fn the_steps_of_the_manual_s_workflow_reject_ill_sized_and_wrong_rules() {
    let steps =
        include_str!("../../docs/editors.md").lines().filter_map(|line| line.trim().strip_prefix("- run: nir-rules "));
    let steps: Vec<String> = steps.map(|step| step.replace("$(git ls-files '*.rules')", "rules/main.rules")).collect();
    let statuses = |text: &str| {
        let folder = Folder::with(&[("rules/main.rules", text)]);
        steps.iter().map(|step| folder.run(&step.split(' ').collect::<Vec<_>>()).status).collect::<Vec<_>>()
    };
    assert_eq!(statuses("(('isub@8', a, a), 0),\n"), [0, 0, 0]);
    assert_eq!(statuses("(('isub@8',a,a),0)"), [1, 0, 0]);
    assert_eq!(statuses(ILL_SIZED), [0, 1, 1]);
    assert_eq!(statuses("(('isub@8', a, a), 1),\n"), [0, 0, 1]);
}

#[test]
fn check_annotates_the_included_file() {
    let folder = Folder::with(&[
        ("sub/main.rules", "include '../ill.rules'\n(('iadd', a, 0), ('~iadd', 0, 0)),"),
        ("ill.rules", ILL_SIZED),
    ]);
    let ran = folder.run(&["check", "--format", "github", "./sub/main.rules", "ill.rules"]);
    let found = annotations(&ran.out);
    let commands: Vec<&str> = found.iter().map(|(command, _)| *command).collect();
    let warning = "warning title=no-effect,file=sub/main.rules,line=2,endLine=2,col=20,endColumn=20";
    assert_eq!(commands, [warning, "error title=size-illegal,file=ill.rules,line=1,endLine=1,col=3,endColumn=10"]);
    assert!(
        found[1].1.starts_with("error[size-illegal]: no legal size fits") && found[1].1.contains("%0A1 | (('fneg@8'")
    );
    assert_eq!((ran.status, &*ran.errors), (1, "1 error, 1 warning; 1 rule accepted\n"));
}

#[test]
fn prove_annotates_errors_and_counterexamples() {
    let folder = Folder::with(&[("a.rules", &format!("{ILL_SIZED}{WRONG}(('isub@8', a, a), 0),"))]);
    let ran = folder.run(&["prove", "--no-solver", "--no-cache", "--format", "github", "a.rules"]);
    let [(ill, _), (wrong, message)] = annotations(&ran.out)[..] else { panic!("{ran:?}") };
    assert!(ill.starts_with("error title=size-illegal,") && message.contains("note: a@8 = "));
    assert_eq!((ran.status, wrong), (1, "error title=refuted,file=a.rules,line=2,endLine=3"));
}

#[cfg(unix)]
#[test]
fn paths_and_comments_stay_text() {
    let name = "a,line=9::b%0A\r\n::warning::.rules";
    let folder = Folder::with(&[(name, "(('ineg', a), b),  # 100%0A ::warning:: \"</script>\r\n")]);
    let ran = folder.run(&["check", "--format", "github", name]);
    let [(command, message)] = annotations(&ran.out)[..] else { panic!("{ran:?}") };
    assert!(command.contains(",file=a%2Cline=9%3A%3Ab%250A%0D%0A%3A%3Awarning%3A%3A.rules,line=1,"), "{command}");
    assert!(message.contains("# 100%250A ::warning:: \"</script>") && !message.contains('\r'), "{message}");
    let missing = folder.run(&["check", "--format", "github", "missing\n::warning::x"]);
    assert!(missing.status == 2 && !missing.errors.lines().any(|line| line.starts_with("::")), "{missing:?}");
}
