//! Guards for refuted rules, and general forms of proved ones.

use rules_prover::{Prover, Verdict};

use crate::{prover_with_z3, support};

/// The rule with the fix of its diagnostic, which must then hold.
fn mended(prover: &Prover, text: &str) -> Option<String> {
    let set = support::rules(text);
    let rule = set.rules().next().unwrap();
    let diagnostic = prover.prove(&set, rule).diagnostic(&set, rule).filter(|it| !it.fix.is_empty())?;
    let fixed = support::fixed(text, &diagnostic);
    let set = support::rules(&fixed);
    assert_eq!(prover.prove(&set, set.rules().next().unwrap()), Verdict::Proved, "{fixed}");
    Some(fixed.split_once("where ")?.1.strip_suffix(')')?.to_owned())
}

#[test]
#[ignore = "needs Z3 on the PATH; scripts/test runs it"]
fn a_refuted_rule_gets_the_weakest_guard() {
    let prover = prover_with_z3();
    let rules = [
        "(('iadd', a, b), ('ior', a, b))",
        "(('umod', a, '#b'), ('iand', a, ('iadd', b, -1)))",
        "(('iabs', a), a)",
        "(('ishr', a, b), ('ushr', a, b))",
        "(('ishl', ('ishl', a, '#b'), '#c'), ('ishl', a, ('iadd', b, c)))",
        "(('iand', ('ior', a, '#b'), '#c'), ('iand', a, c))",
        "(('iand', ('iand', a, '#b'), '#c'), ('iand', a, b))",
        "(('ffloor', a), a)",
        "(('feq', a, a), True)",
        "(('inot', ('flt', a, b)), ('fge', a, b))",
        "(('isub', a, 1), a)",
        "standalone\nopcode add(a: uint, b: uint) -> uint = ('$add', a, b)\nopcode xor(a: uint, b: uint) -> uint = ('$xor', a, b)
(('add@8', a, '#b'), ('xor', a, b))",
    ];
    let found = rules.map(|rule| format!("{rule}\n=> {}\n", mended(&prover, rule).as_deref().unwrap_or("none")));
    insta::assert_snapshot!(found.join("\n"));
}

#[test]
#[ignore = "needs Z3 on the PATH; scripts/test runs it"]
fn a_special_case_becomes_its_general_rule() {
    let prover = prover_with_z3();
    let general = |text: &str| {
        let set = support::rules(text);
        let general = prover.generalise(&set, set.rules().next().unwrap()).unwrap();
        let set = support::rules(&general);
        assert!(
            matches!(prover.prove(&set, set.rules().next().unwrap()), Verdict::Proved | Verdict::Inexact),
            "{general}"
        );
        format!("{text}\n=> {general}\n")
    };
    let rules = [
        "(('imul@32', x, 2048), ('ishl', x, 11))",
        "(('udiv@16', x, 64), ('ushr', x, 6))",
        "(('umod@32', x, 16), ('iand', x, 15))",
        "(('iadd@32', ('iadd', x, 3), 7), ('iadd', x, 10))",
        "(('iand@32', ('ior', x, 0xf0), 0x0f), ('iand', x, 0x0f))",
        "(('ushr@32', ('ishl', x, 8), 8), ('iand', x, 0xffffff))",
        "(('isub@64', ('iadd', ('imul', x, y), z), z), ('imul', x, y))",
        "(('~fmul@32', ('fmul', x, 2.0), 3.0), ('fmul', x, 6.0), 'options->lower_fdiv')",
        "(('iadd', x, 0), x)",
    ];
    insta::assert_snapshot!(rules.map(general).join("\n"));
}

#[test]
fn the_command_takes_a_rule_or_a_file_and_refuses_a_wrong_one() {
    let folder = tempfile::tempdir().unwrap();
    let run = |given: &str| {
        let output = support::nir_rules(&folder, &["generalise", given, "--no-solver", "--no-cache"]);
        (output.status.code().unwrap(), String::from_utf8(output.stdout).unwrap())
    };
    let general = "(('iadd', ('iadd', x, '#b'), '#c'), ('iadd', x, ('iadd', b, c))),\n".to_owned();
    assert_eq!(run("(('iadd@8', ('iadd', x, 3), 7), ('iadd', x, 10))"), (0, general.clone()));
    let loop_of_cases = "for n in [3, 4] { (('iadd@8', ('iadd', x, n), 7), ('iadd', x, n + 7)), }";
    std::fs::write(folder.path().join("a.rules"), loop_of_cases).unwrap();
    assert_eq!(run("a.rules"), (0, general));
    assert_eq!(run("(('iadd', x, 1), x)"), (1, String::new()));
    assert_eq!([run("(('iadd', x"), run("absent.rules")].map(|(status, _)| status), [1, 2]);
}
