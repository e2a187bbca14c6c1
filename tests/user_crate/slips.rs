//! A plain `cargo build` shows slips of the pen, and goes on.

use crate::cargo::{Crate, dependency, run, succeed};

const RULES: &str = "opcode mul(a: float, b: float) -> float = ('$fmul', a, b)
(('mul', a, 1), a),
(('mul', a, inf), a),
(('mul', a, 3), a, allow 'integer-as-float'),
for s in [16] { if size == 16 { (('mul@{s}', a, 2.0), a), } }
";

fn user(name: &str, manifest: &str, module: &str) -> Crate {
    let user = Crate::new(name, 2024, manifest);
    user.write("slips.rules", RULES);
    user.write("src/program.rs", include_str!("sources/program.rs"));
    let head = "#![deny(warnings)]\n#![allow(deprecated, dead_code)]\nmod program;\nfn main() {}";
    user.write("src/main.rs", &format!("{head}\n{module}\n"));
    user
}

fn assert_build_shows_slips(user: &Crate) -> String {
    let built = run(&mut user.cargo("build"));
    assert!(built.succeeded, "{}", built.messages);
    for shown in ["[integer-as-float]", "slips.rules:2:", "write `1.0`", "[accidental-variable]", "[never-equal]"] {
        assert!(built.messages.contains(shown), "{shown}\n{}", built.messages);
    }
    assert!(!built.messages.contains("slips.rules:4:"), "{}", built.messages);
    built.messages
}

#[test]
fn through_the_macro() {
    let dependencies = ["rules-macro", "rules-runtime"].map(|name| dependency(name, name)).concat();
    let modules = r#"mod file { rules_macro::rules! { ir: crate::program::Program<Op>, file: "slips.rules" } }
        mod inline { rules_macro::rules! { ir: crate::program::Program<Op>, rules: {
            opcode and(a: uint, b: uint) -> uint = ("$and", a, b)
            (("and", a, true), a),
        } } }"#;
    let messages = assert_build_shows_slips(&user("macro-slips", &format!("[dependencies]\n{dependencies}"), modules));
    assert!(messages.contains("did you mean `True`?") && messages.contains("src/main.rs:8:25"), "{messages}");
}

#[test]
fn through_a_build_script_that_also_follows_the_manifest() {
    let (runtime, generator) = (dependency("before", "rules-runtime"), dependency("rules-codegen", "rules-codegen"));
    let manifest = format!("[dependencies]\n{runtime}[build-dependencies]\n{generator}");
    let user = user("script-slips", &manifest, r#"mod rules { include!(concat!(env!("OUT_DIR"), "/rules.rs")); }"#);
    let call = r#"rules_codegen::build("ir: crate::program::Program<Op>, file: \"slips.rules\"", "rules.rs")"#;
    user.write("build.rs", &format!("fn main() -> Result<(), rules_codegen::BuildError> {{ {call} }}"));
    user.write("src/program.rs", &user.read("src/program.rs").replace("rules_runtime", "before"));
    assert_build_shows_slips(&user);

    // The generated code names the runtime as the manifest does.
    for file in ["Cargo.toml", "src/program.rs"] {
        user.write(file, &user.read(file).replace("before", "after"));
    }
    succeed(&mut user.cargo("build"));
}
