//! What is accepted and refused of a typed file. `INSTA_UPDATE=always` refreshes what is expected.

use rules_dsl::{Checked, Diagnostic, Embedded};

use crate::support;

fn summary(checked: &Checked) -> String {
    let line = |found: &Diagnostic| {
        let help = found.help.as_ref().map(|help| format!("\n    help: {help}")).unwrap_or_default();
        format!("\n  {} at `{}`: {}{help}", found.code, checked.set.sources.text(found.span), found.message)
    };
    checked.diagnostics.iter().map(line).collect()
}

#[test]
fn each_misuse_has_its_message() {
    let lines = include_str!("misuse.txt").lines().skip(1).map(|line| (line, summary(&crate::check(line))));
    let (accepted, refused): (Vec<_>, Vec<_>) = lines.partition(|(_, said)| said.is_empty());
    insta::with_settings!({ snapshot_path => "", prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!("misuse", String::from_iter(refused.iter().map(|(line, said)| format!("{line}{said}\n"))));
    });
    assert_eq!(accepted, []);
}

#[test]
fn a_declaration_that_the_prelude_cannot_have_leaves_it_behind() {
    for declaration in ["ir typed", "ir poison", "sizes int = [32]", "type ptr: 64", "opcode f[n: int8](a: int) -> int"]
    {
        let checked = support::check(&format!("{declaration}, (('ineg', a), a)"));
        let [error] = &checked.diagnostics[..] else { panic!("{}", summary(&checked)) };
        assert_eq!(error.message, "unknown opcode `ineg`");
        assert!(error.labels[0].1.ends_with("the file sees no prelude"));
    }
    assert_eq!(summary(&support::check("ir untyped, (('ineg', a), a)")), "");
}

#[test]
fn the_examples_of_the_manual_are_accepted() {
    let examples = |page: &'static str| page.split("```python\n").skip(1).flat_map(|rest| rest.split("```").next());
    let typed = String::from_iter(examples(include_str!("../../docs/typed-irs.md")));
    for example in examples(include_str!("../../docs/language.md")).chain([&*typed]) {
        let files = [("example.rules", example), ("masks.rules", "")];
        let checked = rules_dsl::check(&Embedded(&files), files[0].0.as_ref(), Some(&support::STANDARD)).unwrap();
        assert_eq!(summary(&checked), "", "{example}");
    }
}

#[test]
fn other_spellings_are_accepted() {
    for text in [
        "opcode swap(a: int, b: int) -> (first: int, second: int) = (b, a)",
        "opcode shift(a: int, count: int) -> int = ('$ushr', a, count)",
        "opcode widen(a: int@T) -> int@U = ('$zero_extend@U', a)",
        "flag exact on isub where True (('isub(exact)', a, 0), ('isub(exact)', a, 1))",
        "(('band@128', a, 0xffffffffffffffffffffffffffffffff), ('bor', a, 2 ** 127))",
        "(True, ('bnot', False)), (0, ('total', 1)), (1.0, 2.0)",
    ] {
        assert_eq!(summary(&crate::check(text)), "", "{text}");
    }
}

#[test]
fn an_ir_without_128_bits_refuses_them() {
    for (search, code) in [
        ("('ineg@128', a)", "size-invalid"),
        ("('ineg', 1 << 64)", "literal-range"),
        ("('ineg', 0x80000000000000000000000000000000)", "literal-range"),
    ] {
        assert_eq!(Vec::from_iter(support::check(&format!("({search}, 0)")).errors().map(|it| it.code)), [code]);
    }
}

/// Neither checking, the lints, the printer nor the code generator panics on a rule with one word changed.
#[test]
fn damaged_rules_get_diagnostics_or_code() {
    let text = include_str!("main.rules");
    let (options, rules) = text.split_at(text.find('#').unwrap());
    let words: Vec<&str> = rules.split_inclusive([',', '(', ')', '\n']).collect();
    let is_leaf = |word: &&str| word.trim().len() > 1 && word.ends_with([',', ')']);
    let (leaves, mut random) = (Vec::from_iter(words.iter().copied().filter(is_leaf)), fastrand::Rng::with_seed(0));
    let mut accepted = 0;
    for _ in 0..std::env::var("FILES").map_or(20, |count| count.parse().unwrap()) {
        let damage = |word: &&str| match is_leaf(word) && random.u8(..8) == 0 {
            true => [random.choice(&leaves).unwrap().trim_end_matches([',', ')']), &word[word.len() - 1..]].concat(),
            false => word.to_string(),
        };
        let mut checked = crate::check(&format!("{options}{}", String::from_iter(words.iter().map(damage))));
        rules_dsl::internal::lint_without_loops(&mut checked).unwrap();
        checked.diagnostics.iter().for_each(|found| _ = found.render(&checked.set.sources, false));
        let mut target = rules_codegen::internal::Target::new(syn::parse_quote!(Program));
        target.conditions = Some(syn::parse_quote!(conditions));
        assert!(rules_codegen::internal::generate(&checked.set, &target).errors.is_empty());
        let printed = Vec::from_iter(checked.set.rules().map(|rule| rule.display(&checked.set).to_string()));
        let again = crate::check(&format!("{options}{}", printed.join(",\n")));
        assert_eq!(again.set.rules().count(), printed.len(), "{}", summary(&again));
        accepted += printed.len();
    }
    assert!(accepted > 100);
}
