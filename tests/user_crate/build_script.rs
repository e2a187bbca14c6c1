//! `rules_codegen::build`, without Cargo around it.

use std::fs;

const NEGATION: &str = "opcode neg(a: int) -> int\n(('neg', ('neg', a)), a),\n";

/// The Rust for a file of that name and text, or else the error, after which nothing is written.
fn build(name: &str, text: &str, more_arguments: &str) -> Result<String, String> {
    let folder = tempfile::tempdir().unwrap();
    let (file, output) = (folder.path().join(name), folder.path().join("rules.rs"));
    fs::write(&file, text).unwrap();
    let built = rules_codegen::build(&format!("ir: crate::Program, file: {file:?}, {more_arguments}"), &output);
    assert_eq!(output.exists(), built.is_ok());
    built.map(|()| fs::read_to_string(output).unwrap()).map_err(|error| error.to_string())
}

#[test]
fn the_rust_is_formatted() {
    let rust = build("neg.rules", NEGATION, "").unwrap();
    assert!(rust.contains("\npub enum Op {\n    /// `neg(a: int) -> int`\n    neg,\n}\n"), "{rust}");
    let search = "neg.rules:2: `('neg', ('neg', a))`\n        pub fn search_0(s: &mut Match<'_, Ir>) -> bool {\n";
    assert!(rust.contains(search), "{rust}");
}

#[test]
fn every_error_is_shown_with_its_line() {
    let errors = build("neg.rules", &format!("{NEGATION}(('nag', a), a),\n(('neg', a), b),"), "").unwrap_err();
    assert!(errors.contains("neg.rules:3:") && errors.contains("neg.rules:4:"), "{errors}");
}

#[test]
fn wrong_arguments_are_named() {
    for (arguments, error) in [
        ("ir: Other", "`ir` is given twice"),
        ("rules: {}", "`file` and `rules` exclude each other"),
        ("prelude: \"missing.rules\"", "cannot read `missing.rules`"),
        ("opcodes: Kind { nag => Neg }", "the rules declare no opcode `nag`; did you mean `neg`?"),
        ("condition: here", "expected `ir`, `file`, "),
    ] {
        let message = build("neg.rules", NEGATION, arguments).unwrap_err();
        assert!(message.contains(error), "{message}");
    }
}

#[test]
#[cfg(unix)]
fn a_file_name_cannot_instruct_cargo() {
    let message = build("a\ncargo::rustc-cfg=b", NEGATION, "").unwrap_err();
    assert!(message.contains("Cargo cannot watch"), "{message}");
}

#[test]
fn paths_start_from_the_root_that_is_given() {
    // Cargo sets this variable for a test, and its value is no folder.
    let message = build("neg.rules", NEGATION, r#"root: env!("CARGO_PKG_NAME"), prelude: "rules/standard.rules""#);
    assert!(message.unwrap_err().contains("cannot read `rules/standard.rules`"));
    build("neg.rules", NEGATION, r#"root: env!("CARGO_MANIFEST_DIR"), prelude: "rules/standard.rules""#).unwrap();
    assert!(build("neg.rules", NEGATION, r#"root: env!("NO_SUCH_ROOT")"#).unwrap_err().contains("NO_SUCH_ROOT"));
}
