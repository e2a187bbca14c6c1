use crate::{findings_in, linted_without_loops, summary};

const DECLARATIONS: &str = "option o: bool
let m = 3
condition c(x: uint) = ('ieq', x, 1)
condition c(x: float) = ('feq', x, 1.0)
";

#[test]
fn each_unused_name_is_reported_once() {
    let found = |rules: &str| summary(&linted_without_loops(&format!("{DECLARATIONS}{rules}")));
    assert_eq!(found("(('iadd', a, 0), a)"), "1:unused-option 2:unused-let 3:unused-condition");
    assert_eq!(found("(('iadd', 'a(c)', m), a, 'o')"), "");
    assert_eq!(found("condition d(x) = extern reads o\n(('iadd', 'a(c, d)', m), a)"), "");
    assert_eq!(found("conflict 'o && has_bfi'\n(('iadd', 'a(c)', m), a)"), "");
}

#[test]
fn a_file_without_rules_is_there_to_be_included() {
    let files = [("user.rules", "include 'shared.rules'\n(('iadd', a, m), a)"), ("shared.rules", DECLARATIONS)];
    assert!(findings_in(&files).is_empty());
    assert!(findings_in(&files[1..]).is_empty());
}

#[test]
fn the_named_file_counts_though_its_rules_are_included() {
    let found = findings_in(&[("top.rules", "let m = 3\ninclude 'a.rules'"), ("a.rules", "(('iadd', a, 0), a)")]);
    assert!(found.len() == 1 && found[0]["code"] == "unused-let" && found[0]["file"] == "top.rules", "{found:?}");
}
