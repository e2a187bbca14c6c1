//! IRs with types, attributes, effects and several results, from the text of a rule to an optimised function.

#[path = "../support/mod.rs"]
mod support;

mod adapters;
mod effects;
mod errors;
mod ir;
mod lints;
mod rewrites;
mod scalar;
mod text;

use std::marker::PhantomData;

use ir::{Function, View};
use rules_dsl::internal::{Interpreter, opcode_like};
use rules_dsl::{Checked, Embedded};
use rules_runtime::internal::Description;
use rules_runtime::{Driver, Matcher, Opcode, Rules, Typed};

const OPCODES: &str = include_str!("opcodes.rules");

/// Checks a text after the test IR's declarations, as the command line would.
fn check(text: &str) -> Checked {
    let files = [("test.rules", &*format!("include 'opcodes.rules' {text}")), ("opcodes.rules", OPCODES)];
    rules_dsl::check(&Embedded(&files), "test.rules".as_ref(), Some(&support::STANDARD)).unwrap()
}

/// Gives what generated code makes of a function. The interpreter must agree, and a second run must change nothing.
fn optimiser<Op: Opcode, M: for<'a> Matcher<Typed<View<'a, Op>>>>(
    rules: &Rules<Typed<View<'static, Op>>>,
    passes: Vec<M>,
    settings: &[&str],
) -> impl Fn(&str) -> String + use<Op, M> {
    let (files, externs) = (Description::of(rules).files, Description::of(rules).externs);
    let set = rules_dsl::check(&Embedded(files), files[0].0.as_ref(), None).unwrap().set;
    let options = set.option_values(settings.iter().copied()).unwrap();
    // The second run folds a constant that was split, and splits it again.
    let is_redone = settings.contains(&"splits_constants");
    let settings: Vec<String> = settings.iter().map(|&setting| setting.to_owned()).collect();
    let without_rust = text::interpretable(&set, &settings);
    move |text| {
        let before = Function::parse(text, &set.names);
        text::assert_same_from_text::<Op>(&without_rust, &settings, before.clone());
        let (mut function, mut driver) = (before.clone(), Driver::new());
        let [(_, after), (is_changed, again)] = [(); 2].map(|()| {
            (driver.run_typed(View(&mut function, PhantomData), &passes).unwrap(), function.text::<Op>(&set.names))
        });
        assert!(again == after && (!is_changed || is_redone), "{text}\n{after}\n{again}");

        let opcode = |index: usize| opcode_like(&set.opcodes[index].info);
        let interpreter = Interpreter::over(&set, &set.passes[0], &options, externs, &opcode).unwrap();
        // The description's functions take a view that borrows for ever.
        let mut copy = Typed::read(View(Box::leak(Box::new(before)), PhantomData));
        driver.run(&mut copy, &[interpreter]).unwrap();
        assert_eq!(copy.write().0.0.text::<Op>(&set.names), after, "the interpreter differs on {text}");
        after
    }
}

/// Each line is `BEFORE => AFTER`, or a function that stays as it is. A line that starts with `=>` goes on.
#[track_caller]
fn expect(cases: &str, optimise: impl Fn(&str) -> String) {
    let cases = cases.lines().map(str::trim).collect::<Vec<_>>().join("\n").replace("\n=>", " =>").replace(";\n", "; ");
    let without_types = |text: &str| {
        let operand = |word: &str| match word.split_once(':') {
            Some((name, rest)) if name.starts_with(char::is_alphabetic) => {
                name.to_owned() + &rest[rest.trim_end_matches(';').len()..]
            }
            _ => word.to_owned(),
        };
        text.split(' ').map(operand).collect::<Vec<_>>().join(" ")
    };
    let wrong = cases.lines().filter(|case| !case.is_empty()).filter_map(|case| {
        let (before, expected) = case.split_once(" => ").unwrap_or((case, case));
        let after = optimise(before);
        let is_right =
            if before == expected { without_types(&after) == without_types(before) } else { after == expected };
        (!is_right).then(|| format!("{case}\n  gives {after}"))
    });
    let wrong: Vec<String> = wrong.collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
