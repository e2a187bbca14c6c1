//! The lints and the printer on typed rules.

use crate::check;

fn codes(text: &str) -> String {
    let mut checked = check(text);
    rules_dsl::internal::lint_without_loops(&mut checked).unwrap();
    Vec::from_iter(checked.diagnostics.iter().map(|found| found.code)).join(" ")
}

/// The first rule of each pair fires wherever the second does, and not the other way.
const WIDER: &[(&str, &str)] = &[
    ("('select', c, a, b), a", "('select', c, 'a@ptr', b), a"),
    ("('select@64', c, a, b), a", "('select', c, ('frame',), b), b"),
    ("('icmp', test, a, b), True", "('icmp', eq, a, b), True"),
    ("('bor', a, b), a", "('bor(disjoint)', a, b), a"),
    ("('bor', a, b), a", "('bor(!disjoint)', a, b), a"),
    ("('isub', a, 'b(!is_power_of_two)'), a", "('isub', 0, 'b(!is_power_of_two)'), 0"),
    ("('isub', _, _), 0", "('isub', a, a), 0"),
    ("('isub', ('ishl', a, b), ('ishl', a, b)), 0", "('isub', x := ('ishl', a, b), x), 0"),
    ("('isub', x := ('ishl', a, b), x), 0", "('isub', x := ('ishl', a, 1), x), 0"),
    ("('ishl', a, b), a", "('ishl', 'a@T', 'b@T'), a"),
    ("('ishl', 'a@T', 'b@T'), a", "('ishl', a, a), a"),
    ("('ptr_add', p, n), p", "('ptr_add', p, n), p, where ('apart', p, p)"),
    ("('sextend', ('ireduce', a)), 0", "('sextend', ('ireduce', a)), ('sextend', a)"),
    ("('bitcast', ('load', o, p, m)), 0", "('bitcast', ('load', o, p, m)), ('load', o, p, m)"),
    ("('store', o, v, p, w := ('store', o, _, p, m)), w", "('store', o, v, p, ('store', o, _, p, m)), m"),
    ("('isub', a, 'b(is_power_of_two)'), a", "('isub@128', a, 1 << 100), a"),
];

#[test]
fn a_wider_rule_hides_a_narrower_one_and_not_the_other_way() {
    for (wide, narrow) in WIDER {
        assert_eq!(codes(&format!("({wide}), ({narrow})")), "hidden-rule", "{wide} {narrow}");
        assert_eq!(codes(&format!("({narrow}), ({wide})")), "", "{narrow} {wide}");
    }
}

#[test]
fn rules_that_differ_in_what_only_a_typed_ir_has_are_left_alone() {
    for text in [
        "(('select', c, 'a@int', b), a), (('select', c, 'a@float', b), a)",
        "(('isub@128', a, 1 << 64), a), (('isub@128', a, 0), a)",
        "(('isub@128', a, -1), a), (('isub@128', a, 0xffffffffffffffff), a)",
        "(('icmp', eq, a, b), True), (('icmp', ne, a, b), True)",
        "(('ptr_add', p, _), p, where ('apart', p, p)), (('ptr_add', p, _), p, where ('!apart', p, p))",
        "(('add_carry.sum', a, b), a), (('add_carry.carry', a, b), True), (('total', a), a), (('total', a, b), a)",
        "('1@int32', ('total', 2)), ('2@int32', ('total', 3)), ('#c@int64', ('total', ('high_part', c)))",
        "option one: int option other: int
         (('isub', a, b), a, where ('$eq', b, 'options->one')), (('isub', a, b), a, where ('$eq', b, 'options->other'))",
    ] {
        assert_eq!(codes(text), "", "{text}");
    }
}

#[test]
fn a_name_counts_as_used_wherever_it_stands() {
    let declared = "option o: int condition c(x) = extern condition d(x, y) = extern reads o flag small on f where True
        opcode f(a: int) -> int nsw where True";
    assert_eq!(codes(&format!("{declared} (('f', 'a(!c)'), a, where ('d', a, a))")), "");
    assert_eq!(codes(&format!("{declared} (('f', a), a)")), "unused-condition unused-condition");
}

#[test]
fn a_misspelt_member_is_a_slip() {
    for (test, expected) in
        [("sltt", true), ("EQ", true), ("'equal'", true), ("_", false), ("test", false), ("cc", false)]
    {
        let found = codes(&format!("(('icmp', {test}, a, a), True)"));
        assert_eq!(found, if expected { "accidental-variable" } else { "" }, "{test}");
    }
    assert_eq!(codes("(('isub@64', a, 1 << 100), a)"), "unmatchable-literal");
}

#[test]
fn every_form_prints_as_it_reads_back_and_has_no_warning() {
    let text = include_str!("main.rules");
    let printed = |text: &str| {
        let set = check(text).into_result().unwrap_or_else(|errors| panic!("{errors}"));
        Vec::from_iter(set.rules().map(|rule| rule.display(&set).to_string()))
    };
    let options = &text[..text.find('#').unwrap()];
    assert_eq!(printed(&format!("{options}{}", printed(text).join(",\n"))), printed(text));
    assert_eq!(codes(text), "");
}
