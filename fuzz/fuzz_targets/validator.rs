//! Any text is checked and linted, each finding can be shown, and each accepted rule prints as one that is accepted.

#![no_main]

use std::sync::LazyLock;

use rules_dsl::{Checked, Embedded, RuleSet, lints};

/// A few opcodes of each kind. The standard prelude would take most of the time to copy.
static PRELUDE: LazyLock<RuleSet> =
    LazyLock::new(|| check(include_str!("../prelude.rules"), None).into_result().expect("the prelude is right"));

fn check(text: &str, prelude: Option<&RuleSet>) -> Checked {
    rules_dsl::check(&Embedded(&[("fuzz.rules", text)]), "fuzz.rules".as_ref(), prelude).expect("the file is in memory")
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut checked = check(text, Some(&PRELUDE));
    // The search for loops may take a second.
    if checked.set.rules().count() <= 2 {
        lints::lint(&mut checked)
    } else {
        rules_dsl::internal::lint_without_loops(&mut checked)
    }
    .expect("a thread starts");
    for found in &checked.diagnostics {
        found.render(&checked.set.sources, false);
    }
    if checked.errors().next().is_none() {
        let printed = |set: &RuleSet| {
            let blocks =
                set.blocks().enumerate().filter(|(_, pass)| !pass.rules.is_empty()).take(4).map(|(index, pass)| {
                    // A `select` block must be complete, so all of it is printed.
                    let (omit, count) = if index < set.passes.len() { ("", 8) } else { ("omit '*'", usize::MAX) };
                    let rules = pass.rules.iter().take(count).map(|rule| format!("{},\n", rule.display(set)));
                    format!("{} {{ {omit}\n{}}}\n", set.heading(index), String::from_iter(rules))
                });
            String::from_iter(blocks)
        };
        let again = check(&printed(&checked.set), Some(&checked.set)).into_result();
        assert_eq!(again.map(|set| printed(&set)), Ok(printed(&checked.set)));
    }
});
