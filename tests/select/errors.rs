//! What is refused of targets and `select` blocks. `INSTA_UPDATE=always` refreshes what is expected.

use rules_dsl::Checked;

const CONSTANTS: &str = "('#c@int', ('li', c)), ('#c@ptr', ('li', c)), ('#c@float', ('to_f', ('li', c))),";

fn summary(checked: &Checked) -> String {
    let lines = checked.diagnostics.iter().map(|found| {
        let (place, more) = (checked.set.sources.text(found.span), found.notes.iter().chain(&found.help));
        let more = String::from_iter(more.map(|line| format!("\n    {line}")));
        format!("\n  {} at `{}`: {}{more}", found.code, place.get(..40).unwrap_or(place), found.message)
    });
    lines.collect()
}

#[test]
fn each_misuse_has_its_message() {
    let said = |line: &str| match line.starts_with(['(', 'o']) {
        true => summary(&crate::check(&format!("select lower to toy {{ omit '*' {CONSTANTS} {line} }}"))),
        false => summary(&crate::check(line)),
    };
    let lines = include_str!("misuse.txt").lines().skip(1).map(|line| (line, said(line)));
    let (accepted, refused): (Vec<_>, Vec<_>) = lines.partition(|(_, said)| said.is_empty());
    insta::with_settings!({ snapshot_path => "", prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!("misuse", String::from_iter(refused.iter().map(|(line, said)| format!("{line}{said}\n"))));
    });
    assert_eq!(accepted, []);
}

#[test]
fn a_selector_that_lacks_any_needed_rule_shows_the_instruction() {
    let whole = include_str!("select.rules").replace("include 'target.rules'", "");
    assert_eq!(summary(&crate::check(&whole)), "");
    for (old, new, shown) in [
        ("(('isub', a, b), ('sub', a, b)),", "", "`%2:i8 = isub %0:i8, %1:i8`, and 3 more"),
        ("('isub', a, b), ('sub'", "('isub@64', a, b), ('sub'", "`%2:i8 = isub %0:i8, %1:i8`, and 2 more"),
        ("('isub', a, b), ('sub'", "('isub', a, '#b'), ('sub'", "isub"),
        ("('isub', a, b), ('sub'", "('isub', a, 'b(is_used_once)'), ('sub'", "isub"),
        ("('isub', a, b), ('sub'", "('~isub', a, b), ('sub'", "isub"),
        ("('mul', a, b))", "('mul', a, b), 'options->has_sh2add')", "imul %0:i8, %1:i8` with has_sh2add=false"),
        ("'cc.ne', a, b)", "'cc.eq', a, b)", "icmp[ne] %0:i8, %1:i8"),
        ("('#c@float', ('to_f', ('li', c))),", "", "`%0:f16 = const …`"),
        ("(a, ('zx'", "('a@8', ('zx'", "udiv"),
    ] {
        assert!(whole.contains(old), "{old}");
        let said = summary(&crate::check(&whole.replace(old, new)));
        assert!(said.starts_with("\n  incomplete at") && said.contains(shown), "{new}{said}");
    }
    let both_ways = "('mul', a, b), 'options->has_sh2add'), (('imul', a, b), ('mul', b, a), '!options->has_sh2add')";
    assert_eq!(summary(&crate::check(&whole.replace("('mul', a, b))", both_ways))), "");
}

#[test]
fn each_rule_prints_so_that_it_reads_back() {
    let set = crate::support::rule_file("tests/select/select.rules");
    let printed =
        |set: &rules_dsl::RuleSet| String::from_iter(set.rules().map(|rule| format!("{},\n", rule.display(set))));
    let again =
        crate::check(&format!("option has_sh2add: bool\nselect lower to toy {{ omit '*'\n{} }}", printed(&set)));
    assert_eq!((summary(&again), printed(&again.set)), (String::new(), printed(&set)));
    assert_eq!(again.set.selects[0].data(), set.selects[0].data());
}

#[test]
fn a_class_around_a_computed_constant_keeps_it_within_a_limit() {
    let with = |second: &str| {
        crate::support::check(&format!(
            "target t {{
               register r: 32 immediate short: uint32 where ('ult', x, 32) immediate long: uint32 limit 1
               operand any: 32 = [r, short, long]
               opcode li(a: any) -> r = a opcode field(a: r, b: any, c: any) -> r = ('iand', ('ushr', a, b), c)
             }}
             select s to t {{ omit '*' ('#c', ('li', c)),
               (('ushr', ('iand', a, '#m'), '#n'), ('field', a, {second}, ('ushr', m, n))), }}"
        ))
    };
    assert!(summary(&with("('iand', n, 31)")).contains("this may have more than 1 of `long`"));
    let named = "('short', ('iand', n, 31))";
    let set = with(named).into_result().unwrap();
    assert!(set.rules().last().unwrap().display(&set).to_string().contains(named));
}

#[test]
fn the_example_of_the_manual_is_accepted() {
    let example = include_str!("../../docs/selection.md").split("```").nth(1).unwrap().strip_prefix("python").unwrap();
    assert_eq!(summary(&crate::support::check(example)), "");
}
