//! The lints of `check`.

#[path = "../support/mod.rs"]
mod support;

mod cheapest;
mod hidden;
mod loops;
mod options;
mod slips;
mod typed_loops;
mod unused;

use std::fs;

use rules_dsl::Checked;
use serde_json::Value;

/// What `check` finds in the first of some files.
fn findings_in(files: &[(&str, &str)]) -> Vec<Value> {
    let directory = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, text)| fs::write(directory.path().join(name), text).unwrap());
    let output = support::nir_rules(&directory, &["check", "--format", "json", files[0].0]);
    assert!(matches!(output.status.code(), Some(0 | 1)), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn findings(text: &str) -> Vec<Value> {
    findings_in(&[("test.rules", text)])
}

/// Each diagnostic as `LINE:CODE`, parted by spaces.
fn summary(checked: &Checked) -> String {
    let place =
        |found: &rules_dsl::Diagnostic| format!("{}:{}", checked.set.sources.location(found.span).line, found.code);
    checked.diagnostics.iter().map(place).collect::<Vec<_>>().join(" ")
}

fn linted_without_loops(text: &str) -> Checked {
    let mut checked = support::check(text);
    rules_dsl::internal::lint_without_loops(&mut checked).unwrap();
    checked
}

#[test]
fn every_lint_is_shown_with_its_cause() {
    let output = support::nir_rules(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/lints"), &["check", "all.rules"]);
    assert_eq!(output.status.code(), Some(0));
    insta::with_settings!({snapshot_path => "", prepend_module_to_snapshot => false, omit_expression => true}, {
        insta::assert_snapshot!("all", String::from_utf8(output.stderr).unwrap());
    });
}

#[test]
fn a_rule_can_allow_a_lint_and_the_others_can_be_denied() {
    let directory = tempfile::tempdir().unwrap();
    for (code, text) in [
        ("rewrite-loop", "(('ineg', a), ('isub', 0, a), ALLOW), (('isub', 0, a), ('ineg', a))"),
        ("rewrite-loop", "(('ineg', a), ('isub', 0, a)), (('isub', 0, a), ('ineg', a), ALLOW)"),
        ("hidden-rule", "(('imul', a, b), a), (('imul', a, 0), 0, ALLOW)"),
        ("duplicate-rule", "(('imul', a, 0), 0), (('imul', a, 0), 0, ALLOW)"),
        ("never-enabled", "(('imul', a, 0), 0, False, ALLOW)"),
        ("unmatchable-literal", "(('imul@8', a, 256), 0, ALLOW)"),
        ("accidental-variable", "(('fmin', a, inf), a, ALLOW)"),
        ("integer-as-float", "(('fmul', a, 1), a, ALLOW)"),
        ("float-as-integer", "(('imul', a, 1.0), a, ALLOW)"),
    ] {
        for (allowed, status) in [(code, 0), ("no-effect", 1)] {
            fs::write(directory.path().join("a.rules"), text.replace("ALLOW", &format!("allow '{allowed}'"))).unwrap();
            let output = support::nir_rules(&directory, &["check", "--deny-warnings", "a.rules"]);
            let shown = String::from_utf8(output.stderr).unwrap();
            assert_eq!((output.status.code(), shown.contains(code)), (Some(status), status == 1), "{text}\n{shown}");
        }
    }
}

#[test]
fn an_integer_literal_must_survive_truncation_at_some_size() {
    for (search, warns) in [
        ("('iand@8', a, 0xff)", false),
        ("('iand@8', a, -128)", false),
        ("('iand@8', a, 0x100)", true),
        ("('iand@8', a, -129)", true),
        ("('iand', a, 0x100000000)", false),
        ("('ishl', a, 0x100000000)", true),
        ("('iand@1', a, -1)", false),
        ("('iand@1', a, 2)", true),
        ("('fadd@16', a, 0x3f800000)", true),
        ("('fadd@32', a, 0.1)", true),
    ] {
        let found = summary(&linted_without_loops(&format!("({search}, a)")));
        assert_eq!(found, if warns { "1:unmatchable-literal" } else { "" }, "{search}");
    }
}

#[test]
fn an_error_sets_off_no_lint() {
    for text in [
        // The broken rule holds the only uses.
        "option o: bool let m = 3 condition c(x) = extern\n(('ineg', a), a), (('iadd', 'a(c)', m, m), a, 'o')",
        // The broken conflict would part the rules.
        "conflict 'lower_sub && has_bfii'
         (('isub', a, b), ('iadd', a, ('ineg', b)), 'lower_sub'), (('iadd', a, ('ineg', b)), ('isub', a, b), 'has_bfi')",
        // The broken rule would fire first.
        "(('ineg', a), ('iadd', ('inot', a), 1, 1)),\n(('ineg', a), ('isub', 0, a)),\n(('isub', 0, a), ('ineg', a))",
    ] {
        let found = findings(text);
        assert!(found.len() == 1 && found[0]["severity"] == "error", "{text}\n{found:#?}");
    }
}

#[test]
fn an_error_elsewhere_hides_no_lint() {
    let found = findings("(('fneg', a), b),\n(('iadd', a, b), ('iadd', b, a)),\n(('iadd', a, 0), a)");
    let codes: Vec<_> = found.iter().map(|found| found["code"].as_str().unwrap()).collect();
    assert_eq!(codes, ["unbound-variable", "rewrite-loop", "hidden-rule"]);
}

#[test]
fn the_library_has_no_warning() {
    let output = support::nir_rules(env!("CARGO_MANIFEST_DIR"), &["check", "--deny-warnings", "rules/library.rules"]);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
fn the_manual_lists_every_lint() {
    let manual = include_str!("../../docs/lints.md");
    let codes = rules_dsl::internal::ALLOWABLE_CODES.iter().chain(&[
        "unused-option",
        "unused-condition",
        "unused-let",
        "never-equal",
    ]);
    codes.for_each(|code| assert!(manual.contains(&format!("| `{code}` |")), "{code}"));
}
