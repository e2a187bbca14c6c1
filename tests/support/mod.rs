//! What the tests and the benchmarks share.

#![allow(dead_code, reason = "each test binary uses a part")]

pub mod instances;
pub mod random;
pub mod values;

use std::path::Path;
use std::process::{Command, Output};
use std::sync::LazyLock;

use nir_core::{Driver, Function, Options};
use rules_dsl::internal::Interpreter;
use rules_dsl::{Checked, Diagnostic, Disk, Embedded, RuleSet};

/// The standard declarations.
pub static STANDARD: LazyLock<RuleSet> = LazyLock::new(|| {
    let files = nir_core::__prelude::FILES;
    rules_dsl::check(&Embedded(files), files[0].0.as_ref(), None).unwrap().into_result().unwrap()
});

/// The rule library.
pub static LIBRARY: LazyLock<RuleSet> = LazyLock::new(|| rule_file("rules/library.rules"));

/// A rule file that has no error, by its path from the project's root.
pub fn rule_file(path: impl AsRef<Path>) -> RuleSet {
    let checked = rules_dsl::check(&Disk(env!("CARGO_MANIFEST_DIR").into()), path.as_ref(), Some(&STANDARD));
    checked.unwrap().into_result().unwrap_or_else(|errors| panic!("{errors}"))
}

/// Checks a text as the file `test.rules`.
pub fn check(text: &str) -> Checked {
    rules_dsl::check(&Embedded(&[("test.rules", text)]), "test.rules".as_ref(), Some(&STANDARD)).unwrap()
}

/// A text with the fix of one of its diagnostics applied.
pub fn fixed(text: &str, diagnostic: &Diagnostic) -> String {
    assert!(!diagnostic.fix.is_empty(), "{text} has no fix");
    let (mut text, mut edits) = (text.to_owned(), diagnostic.fix.clone());
    edits.sort_by_key(|edit| edit.span);
    edits.iter().rev().for_each(|edit| text.replace_range(edit.span.range(), &edit.text));
    text
}

/// Rules that have no error.
pub fn rules(text: &str) -> RuleSet {
    check(text).into_result().unwrap_or_else(|errors| panic!("{errors}"))
}

/// The one function of a text.
pub fn function(text: &str) -> Function {
    let [function] = nir_core::parse(text).unwrap_or_else(|error| panic!("{error}\n{text}")).try_into().unwrap();
    function
}

/// An interpreter for each pass of `set`, under settings such as `lower_fmod` or `ffma_max_uses=2`.
pub fn interpreters<'a>(set: &'a RuleSet, settings: &[&str]) -> Vec<Interpreter<'a, Function>> {
    let options = set.option_values(settings.iter().copied()).unwrap();
    let interpreter = |pass| Interpreter::new(set, pass, &options, nir_core::__prelude::CONDITIONS).unwrap();
    set.passes.iter().map(interpreter).collect()
}

/// The library's generated passes, under such settings.
pub fn library_passes(settings: &[&str]) -> Vec<nir_core::Pass> {
    let mut options = Options::default();
    settings.iter().for_each(|setting| options.set(setting).unwrap());
    options.passes().unwrap()
}

/// A copy of `function` after `passes`, which must settle and leave it valid.
pub fn optimised(function: &Function, passes: &[impl rules_runtime::Matcher<Function>]) -> Function {
    let mut result = function.clone();
    Driver::new().run(&mut result, passes).unwrap_or_else(|error| panic!("{error}\n{function}"));
    result.verify().unwrap_or_else(|error| panic!("{error} in\n{result:#}\nwhich came from\n{function:#}"));
    result
}

/// Runs the command line in `directory`.
pub fn nir_rules(directory: impl AsRef<Path>, arguments: &[&str]) -> Output {
    Command::new(env!("CARGO_BIN_EXE_nir-rules")).current_dir(directory).args(arguments).output().unwrap()
}
