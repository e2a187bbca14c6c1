use crate::{linted_without_loops, summary};

fn second_of(first: &str, second: &str) -> String {
    summary(&linted_without_loops(&format!("{first},\n{second},")))
}

/// The first search of each pair matches all that the second does, and more.
const WIDER: &[(&str, &str)] = &[
    ("('iadd', a, b)", "('iadd', a, 0)"),
    ("('iadd', a, b)", "('iadd', a, a)"),
    ("('iadd', ('ineg', a), b)", "('iadd', a, ('ineg', ('inot', b)))"),
    ("('iand', ('ior', a, b), a)", "('iand', a, ('ior', ('inot', b), a))"),
    ("('ineg', a)", "('ineg@32', a)"),
    ("('iadd', a, 255)", "('iadd@8', a, -1)"),
    ("('fadd', a, 1.0)", "('fadd@32', a, 0x3f800000)"),
    ("('iadd', a, '#b')", "('iadd', a, 7)"),
    ("('iadd', a, '#b')", "('iadd', a, 'b(is_odd)')"),
    ("('iadd', a, 'b(is_odd)')", "('iadd', a, 7)"),
    ("('isub', '#a', b)", "('isub', a, ('ineg', '#a'))"),
    ("('fneg', ('fabs', a))", "('fneg', ('fabs(is_used_once)', a))"),
    ("('fneg', a)", "('~fneg', a)"),
    ("('fneg(nsz)', a)", "('~fneg', a)"),
    ("('fneg(nsz)', a)", "('fneg(nsz,nnan)', a)"),
    ("('~fneg(ignore_exact)', a)", "('~fneg', a)"),
    ("('fneg', 'a@float')", "('fneg', ('fabs', a))"),
    ("('fadd', a, ('b2f', b))", "('fadd', a, ('b2f32', b))"),
    ("('fadd', a, b)", "('fadd', a, 'b.x')"),
];

#[test]
fn a_wider_search_hides_a_narrower_one_and_not_the_other_way() {
    for (wide, narrow) in WIDER {
        let (wide, narrow) = (format!("({wide}, a)"), format!("({narrow}, a)"));
        assert_eq!(second_of(&wide, &narrow), "2:hidden-rule", "{wide} {narrow}");
        assert_eq!(second_of(&narrow, &wide), "", "{narrow} {wide}");
    }
}

#[test]
fn rules_that_only_overlap_are_left_alone() {
    for (first, second) in [
        ("(('isub', 0, a), a)", "(('isub', a, 0), a)"),
        ("(('ineg@16', a), a)", "(('ineg@32', a), a)"),
        ("(('fadd', a, 0.0), a)", "(('fadd', a, -0.0), a)"),
        ("(('iadd', a, 255), a)", "(('iadd', a, -1), a)"),
        ("(('iadd', a, 'b(is_odd)'), a)", "(('iadd', a, 6), a)"),
        ("(('fneg(nnan)', a), a)", "(('fneg(nsz)', a), a)"),
        ("(('fneg', ('fabs(nsz)', a)), a)", "(('fneg(nsz)', ('fabs', a)), a)"),
        ("(('fadd', 'a.x', b), b)", "(('fadd', 'a.y', b), b)"),
        // The first cannot be built at 8 bits.
        ("(('ineg', a), ('fneg', a))", "(('ineg', ('inot', a)), a)"),
        // The first fires only on scalars.
        ("(('fadd', a, b), ('fdot2', ('vec2', a, b), 1.0))", "(('fadd', a, 0.0), a)"),
        // The two negations may be different vectors.
        ("(('isub', a, a), 0)", "(('isub', ('ineg', a), ('ineg', a)), 0)"),
        // `a.x` is the vector's first lane in one, and the first that is read in the other.
        ("(('ffma', 'a.x', b, c), b)", "(('ffma', 'a.x', b, a), b)"),
        ("(('isub', a, b), a, where ('ult', a, b))", "(('isub', a, b), b, where ('ult', b, a))"),
        ("(('ineg', a), a, 'has_bfi')", "(('ineg', a), a, 'has_bfm')"),
        ("pass one { (('ineg', a), a) }", "pass two { (('ineg', a), a) }"),
    ] {
        assert_eq!(summary(&linted_without_loops(&format!("{first},\n{second},").replace("},", "}"))), "", "{first}");
    }
}

#[test]
fn guards_must_be_among_those_of_the_later_rule() {
    let guarded = "(('iadd', a, b), a, where ('ieq', ('iand', a, b), 0))";
    let narrower = "(('iadd', x, y), x, where ('ult', x, 9), where ('ieq', 0, ('iand', y, x)))";
    assert_eq!(second_of(guarded, narrower), "2:hidden-rule");
    assert_eq!(second_of(narrower, guarded), "");
}

#[test]
fn options_must_imply_those_of_the_earlier_rules() {
    let under = |tests: &[&str]| {
        let rules = tests.iter().zip(0..).map(|(test, index)| format!("(('ineg', a), {index}, '{test}'),\n"));
        summary(&linted_without_loops(&(rules.collect::<String>() + "conflict 'has_bfi && lower_sub'")))
    };
    assert_eq!(under(&["has_bfi || has_bfm", "has_bfm"]), "2:hidden-rule");
    assert_eq!(under(&["has_bfm", "has_bfi || has_bfm"]), "");
    assert_eq!(under(&["ffma_max_uses > 2", "ffma_max_uses == 7"]), "2:hidden-rule");
    assert_eq!(under(&["!lower_sub", "has_bfi"]), "2:hidden-rule");
    assert_eq!(under(&["has_bfm", "!has_bfm", "true"]), "3:hidden-rule");
    assert_eq!(under(&["has_bfm", "false"]), "2:never-enabled");
}

#[test]
fn a_duplicate_may_be_spelt_differently() {
    let rule = "(('iadd', ('ineg', a), b), ('isub', b, a), 'has_bfi && has_bfm')";
    for (second, expected) in [
        (rule, "2:duplicate-rule"),
        ("(('iadd', x, ('ineg', y)), ('isub', x, y), 'has_bfm && has_bfi')", "2:duplicate-rule"),
        ("(('iadd', x, ('ineg', y)), ('isub', y, x), 'has_bfm && has_bfi')", "2:hidden-rule"),
    ] {
        assert_eq!(second_of(rule, second), expected, "{second}");
    }
}

#[test]
fn the_hider_is_found_among_thousands_with_the_same_root() {
    let text = "for n in range(5000) { (('iadd@32', a, n), a), }\n(('iadd@32', 4321, ('ineg', a)), a)";
    assert_eq!(summary(&linted_without_loops(text)), "2:hidden-rule");
}
