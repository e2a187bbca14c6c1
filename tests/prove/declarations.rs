//! What is said of a file beside its verdicts: the properties of its opcodes, and searches that are always undefined.

use rules_dsl::RuleSet;
use rules_prover::{Properties, Prover};

use crate::{prover_with_z3, support};

fn messages(text: &str) -> Vec<String> {
    rules_prover::lint(&support::rules(text)).unwrap().into_iter().map(|found| found.message).collect()
}

fn unproved(prover: &Prover, set: &RuleSet) -> (usize, Vec<String>) {
    let properties = Properties::of(set).unwrap();
    let errors = properties.all().iter().filter_map(|property| prover.prove_property(&properties, property));
    (properties.all().len(), errors.map(|error| error.message).collect())
}

#[test]
fn tests_find_a_false_property() {
    for (declaration, message) in [
        ("(a: int, b: int) -> int commutative = ('$sub', a, b)", "commutative"),
        ("(a: int, b: int) -> int commutative = ('$add', a, b) defined where ('ine', b, 0)", "commutative"),
        ("(a: intx2, b: intx2) -> intx1 commutative = ('imul', 'a.x', 'b.y')", "commutative"),
        ("(a: int, b: int) -> int commutative associative = ('ihadd', a, b)", "associative"),
        ("(a: float, b: float) -> float associative = ('fsub', a, b)", "associative"),
        ("(a: int32, b: int32) -> bool1 associative = ('ieq', a, b)", "associative"),
        ("(c: bool1, a: uint, b: uint) -> uint selection = ('bcsel', c, a, ('iand', a, b))", "a selection"),
        ("(c: uint, a: uint, b: uint) -> uint selection = ('bitfield_select', c, a, b)", "a selection"),
        ("(c: bool1, a: float, b: float) -> float selection = ('fmul', ('bcsel', c, a, b), 1.0)", "a selection"),
    ] {
        assert_eq!(messages(&format!("opcode op{declaration}")), [format!("`op` is not {message}")], "{declaration}");
    }
    assert!(messages("opcode op(a: int, b: int) -> int commutative associative").is_empty());
}

#[test]
#[ignore = "needs Z3 on the PATH; scripts/test runs it"]
fn the_solver_finds_a_property_that_is_seldom_false() {
    let set = support::rules(
        "opcode op(a: int32, b: int32) -> int32 commutative =
           ('bcsel', ('ieq', ('imul', a, 0x9e3779b1), 0x12345678), 0, ('iadd', a, b))",
    );
    assert_eq!(unproved(&prover_with_z3(), &set).1, ["`op` is not commutative"]);
    assert_eq!(
        unproved(&Prover::default(), &set).1,
        ["that `op` is commutative is tested, not proved: there is no solver"]
    );
}

#[test]
#[ignore = "needs Z3 on the PATH; scripts/test runs it"]
fn the_standard_opcodes_have_their_properties() {
    let (count, errors) = unproved(&prover_with_z3(), &support::STANDARD);
    assert!(count > 200 && errors.is_empty(), "{count} properties: {errors:?}");
}

#[test]
fn a_search_that_is_always_undefined_has_a_warning() {
    for (rule, opcode) in [
        ("('udiv', a, 0), 7", "udiv"),
        ("('iadd', ('extract_u8', 'a@32', 4), b), b", "extract_u8"),
        ("('umod', a, '#b'), a, where ('ieq', b, 0)", "umod"),
        ("('fpow', -2.0, a), 0.0", "fpow"),
    ] {
        assert_eq!(messages(&format!("({rule}),")), [format!("this `{opcode}` is undefined wherever the rule fires")]);
    }
    for rule in ["('udiv', a, b), 7", "('extract_u8', a, 4), a", "('udiv', a, 0), 7, allow 'always-undefined'"] {
        assert!(messages(&format!("({rule}),")).is_empty(), "{rule}");
    }
}
