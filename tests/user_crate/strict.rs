//! Generated code where least is allowed: awkward names and paths, renamed dependencies, and every warning an error.

#![cfg(unix)]

use crate::cargo::{Crate, dependency, succeed};

const BUILD: &str = r#"
fn main() -> Result<(), generator::BuildError> {
    let arguments = "ir: crate::program::Program<Op>, conditions: crate::functions, opcodes: crate::Kind { fn => Call }";
    generator::build(&format!("{arguments}, file: option_env!(\"RULES\")"), "rules.rs")
}
"#;

#[test]
fn awkward_text_stays_text_and_draws_no_warning() {
    let dependencies = [
        "[dependencies]\n",
        &dependency("compiler", "rules-macro"),
        &dependency("run-time", "rules-runtime"),
        &dependency("tests", "rules-test"),
        "[build-dependencies]\n",
        &dependency("generator", "rules-codegen"),
    ];
    let user = Crate::new("strict", 2024, &dependencies.concat());
    user.write("build.rs", BUILD);
    user.write("src/main.rs", include_str!("sources/strict.rs"));
    user.write("src/program.rs", &include_str!("sources/program.rs").replace("rules_runtime", "run_time"));

    let rules = include_str!("sources/awkward.rules");
    user.write("a \"quote\" */ \\ {0}\n\u{202e}.rules", rules);
    user.write("\"first\" */ \\ {0} \u{202e}.rules", rules);
    user.write("second.rules", &format!("{rules}pass added {{ (('match', a, a), 0), }}\n"));
    let passes = |file: &str| succeed(user.cargo("run").env("RULES", file).env("NIR_RULES_DUMP", user.path("")));
    assert_eq!(passes("\"first\" */ \\ {0} \u{202e}.rules"), "[\"fn\", \"self\"]\n");
    assert_eq!(passes("second.rules"), "[\"fn\", \"self\", \"added\"]\n");
    assert!(user.read("main.37.rs").contains("/// src/main.rs:42: `('while', ('while', type))`"));
}
