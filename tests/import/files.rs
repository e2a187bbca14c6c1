//! Whole files: their arguments, their tree, their passes and their lines.

use std::fs;
use std::path::Path;

use crate::{Import, file_of, nir_rules};

const TREE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/import/tree");

#[test]
fn a_driver_s_file_needs_no_arguments() {
    let run = nir_rules(TREE.as_ref(), &["import", "driver/acme.py"]);
    assert_eq!(run.status, 0, "{}", run.stderr);
    insta::assert_snapshot!(format!("{}\n{}", run.stdout.replace(env!("CARGO_PKG_VERSION"), "VERSION"), run.stderr));
    assert!(!Path::new(TREE).join("compiler/nir/__pycache__").exists());
}

#[test]
fn a_new_opcode_needs_its_signature() {
    let python = file_of("(('blend_acme', a, a), a),");
    let alone = Import::of_file(&python, &["--strict"]);
    assert!(alone.failure().contains("imported from in.py:2") && alone.failure().contains("with `-p`"));
    let text = Import::of_file(&python, &["-p", &format!("{TREE}/compiler/nir")]).text();
    assert!(text.contains("opcode blend_acme(src0: float32, src1: float32) -> float32 commutative\n"));
}

#[test]
fn a_file_outside_a_tree_has_type_sizes() {
    let rules = file_of("(('fneg@%d' % s, ('fneg', a)), a) for s in type_sizes('float') + type_sizes('uint32')");
    let rules = Import::of_file(&format!("from nir_opcodes import type_sizes\n{rules}"), &[]).rules();
    assert_eq!(rules, [16, 32, 64, 32].map(|size| format!("(('fneg@{size}', ('fneg', a)), a),  # in.py:3")));
}

#[test]
fn further_arguments_reach_the_file() {
    let parser = "import argparse; p = argparse.ArgumentParser(); p.add_argument('--gen', type=int, required=True)";
    let python = format!("{parser}\n{}", file_of("(('imul', a, p.parse_args().gen), a),"));
    assert_eq!(Import::of_file(&python, &["--", "--gen", "9"]).rules(), ["(('imul', a, 9), a),  # in.py:3"]);
    assert!(Import::of_file(&python, &[]).failure().contains("required: --gen"));
}

#[test]
fn line_ends_and_a_byte_order_mark_make_no_difference() {
    let python = file_of("(('iadd', a, 0), a),\n(('imul', a, 1), a),");
    let saved = format!("\u{feff}{}", python.trim_end().replace('\n', "\r\n"));
    assert_eq!(Import::of_file(&saved, &[]).text(), Import::of_file(&python, &[]).text());
}

#[test]
fn a_rule_from_another_module_is_kept_without_a_line() {
    let import = Import::of_file("", &[]);
    let directory = import.directory.path();
    fs::write(directory.join("shared.py"), "rules = [(('iadd', 'a', 0), 'a')]").unwrap();
    fs::write(directory.join("in.py"), format!("import shared\n{}", file_of("*shared.rules"))).unwrap();
    assert!(nir_rules(directory, &["import", "in.py"]).stdout.contains("  (('iadd', a, 0), a),  # in.py\n"));
}

#[test]
fn the_tree_s_matcher_tells_how_zeros_match() {
    let import = Import::of_rules("(('fadd', a, -0.0), a), (('iadd', a, 0), a, TestStatus.PASS)");
    let directory = import.directory.path();
    fs::copy(format!("{TREE}/compiler/nir/nir_opcodes.py"), directory.join("nir_opcodes.py")).unwrap();
    for (matcher, is_signed) in [("x == y", false), ("x == y && signbit(x) == signbit(y)", true)] {
        fs::write(directory.join("nir_search.c"), matcher).unwrap();
        assert_eq!(nir_rules(directory, &["import", "in.py"]).stdout.contains("a, -0.0)"), is_signed);
    }
}
