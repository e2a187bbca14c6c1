//! Files that are wrong.

use std::fs;

use crate::{Import, file_of, nir_rules};

#[test]
fn a_python_error_has_its_file_and_line() {
    let cases = [
        ("x = 1\ny = z", "in.py:2: NameError: name 'z' is not defined"),
        ("x = 1\n\ny = = 2", "in.py:3: SyntaxError: invalid syntax"),
        ("import json\ndef f():\n  json.loads('')\nf()", "in.py:3: JSONDecodeError"),
        ("import sys\ntry:\n  1 // 0\nexcept Exception:\n  sys.exit(1)", "in.py:3: ZeroDivisionError"),
        ("raise SystemExit('no device')", "in.py:1: SystemExit: no device"),
        ("x = 1", "in.py: it makes no `nir_algebraic.AlgebraicPass`"),
        ("from nir_algebraic import *\nAlgebraicPass('a {', [])", "in.py:2: `a {` is no name in C"),
        ("from nir_algebraic import *\nfor _ in 'ab': AlgebraicPass('p', [])", "in.py:2: there is already a pass `p`"),
    ];
    for (python, expected) in cases {
        let import = Import::of_file(python, &[]);
        assert!(import.failure().starts_with(&format!("error: {expected}")), "{}", import.failure());
    }
}

#[test]
fn every_malformed_rule_is_reported_in_one_run() {
    let cases = [
        ("(('iadd', a, None), a)", "a term is a tuple, a string or a number, and this is a value of type `NoneType`"),
        ("((1, a), a)", "a term starts with an opcode, and this is a number"),
        ("(('ineg', a),)", "a rule is `(search, replacement, …)`, and this is a tuple that is too short"),
        ("(('ineg', \"a'), b\"), a)", "`a'), b` is not a variable: it goes wrong at `'), b`"),
        ("(('ineg', a), a, 'options->x &&')", "`options->x &&` is not a C expression: it ends too soon"),
        ("(('ineg', a), a, 3)", "a rule's condition is a string, and this is a number"),
        ("(('ineg', a), a, 'x', 'y')", "a rule has one condition of each kind; join them with `&&`"),
        ("(('ineg', a), a, '(' * 2000)", "a C expression may have 256 operators"),
    ];
    let expected = cases.iter().zip(2..).map(|((_, message), line)| format!("error: in.py:{line}: {message}\n"));
    assert_eq!(Import::of_rules(&cases.map(|(python, _)| python).join(",\n")).failure(), String::from_iter(expected));
}

#[test]
fn a_huge_or_deep_term_is_refused() {
    for (growth, times) in [("('iadd', t, t)", 80), ("('ineg', t)", 5000)] {
        let python = format!("t = 'a'\nfor _ in range({times}): t = {growth}\n{}", file_of("(t, a)"));
        assert!(
            Import::of_file(&python, &[]).failure().contains("in.py:4: a rule may have 32768 nodes, nested 100 deep")
        );
    }
}

#[test]
fn a_rule_that_check_refuses_is_a_comment_unless_the_import_is_strict() {
    let python = file_of("(('iadd', a, 0), a),\n(('ineg', a), ('u2u32', a)),");
    let stopped = Import::of_file(&python, &["--strict"]);
    assert!(stopped.failure().contains("error[size-") && stopped.failure().contains("imported from in.py:3"));
    let skipped = Import::of_file(&python, &[]);
    assert_eq!(skipped.text(), Import::of_file(&python, &["--skip-refused"]).text());
    assert_eq!(skipped.rules()[1], "# (('ineg', a), ('u2u32', a)),  # in.py:3 [left out: refused]");
    assert!(skipped.run.stderr.contains("imported 2 rules (1 only as a comment)"));
}

#[test]
fn wrong_paths_are_usage_errors() {
    let import = Import::of_rules("");
    let cases: [(&[&str], &str); 4] = [
        (&["absent.py"], "cannot read `absent.py`"),
        (&["."], "cannot read `.`"),
        (&["in.py", "-p", "."], "nir_opcodes.py`"),
        (&["in.py", "-o", "./in.py"], "`-o` names the input `in.py`"),
    ];
    for (arguments, expected) in cases {
        let run = nir_rules(import.directory.path(), &[&["import"], arguments].concat());
        assert!(run.status == 2 && run.stderr.contains(expected), "{}", run.stderr);
    }
    assert_eq!(fs::read_to_string(import.directory.path().join("in.py")).unwrap(), file_of(""));
}
