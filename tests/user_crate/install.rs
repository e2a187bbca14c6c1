//! Getting the command line from the packages, and the macro from those and from git.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::cargo::{CHECKOUT, Crate, cargo, dependency, kept, run, succeed};
use crate::packages::unpack;

const MAIN: &str = r#"#![forbid(unsafe_code)]
#![deny(warnings)]

mod program;

use runtime::Node;

compiler::rules! {
    ir: program::Program<Op>,
    rules: {
        opcode neg(a: int) -> int = ("$sub", 0, a)
        (("neg", ("neg", a)), a),
    }
}

fn main() {
    let mut program = program::Program::blank(&[]);
    let mut value = program.push(Node::Opaque, 32, &[]);
    for _ in 0..3 {
        value = program.push(Node::Op(Op::neg), 32, &[value]);
    }
    program.push(Node::Effect, 0, &[value]);
    runtime::Driver::new().run(&mut program, &Options::default().passes().unwrap()).unwrap();
    println!("{:?}", program.nodes());
}
"#;

#[test]
fn the_command_line_installs_and_the_macro_builds_outside_the_checkout() {
    let package = Crate::empty();
    unpack("nir-rules", &package.path(""));
    // The package's lock file expects our crates in a registry. This notes where they are, and moves no other.
    succeed(&mut package.cargo("tree"));
    install_and_use(package.cargo("install --path ."));
    use_the_macro(&(dependency("compiler", "rules-macro") + &dependency("runtime", "rules-runtime")), |_| {});

    let url = repository();
    let from_git = |name: &str, package: &str| format!("{name} = {{ package = '{package}', git = {url:?} }}\n");
    use_the_macro(&(from_git("compiler", "rules-macro") + &from_git("runtime", "rules-runtime")), |user| {
        fs::remove_dir_all(user.path(".cargo")).unwrap();
    });
}

/// Commits the sources as they are now to a new repository, and has Cargo fetch that. Gives its URL.
fn repository() -> String {
    let folder = kept("nir-rules.git");
    drop(fs::remove_dir_all(&folder));
    let git = |arguments: &str| {
        let mut git = Command::new("git");
        git.env_clear().envs(std::env::vars_os().filter(|(name, _)| name == "PATH"));
        // The same sources make the same commit, which Cargo does not build again.
        for role in ["AUTHOR", "COMMITTER"] {
            let fields = [("NAME", "test"), ("EMAIL", ""), ("DATE", "2000-01-01T00:00:00Z")];
            git.envs(fields.map(|(field, value)| (format!("GIT_{role}_{field}"), value)));
        }
        succeed(
            git.env("GIT_DIR", &folder).env("GIT_WORK_TREE", CHECKOUT).current_dir(CHECKOUT).args(arguments.split(' ')),
        )
    };
    git("init");
    git("add Cargo.* LICENSE README.md build.rs benches examples src rules nir-* rules-*");
    git("commit --message sources");

    // Offline, Cargo fetches not even from a file. Asked for a package that is not there, it fetches and does no more.
    let url = format!("file://{}", folder.display());
    let mut fetch = cargo(std::env::temp_dir());
    let fetched = run(fetch.env("CARGO_NET_OFFLINE", "false").args(["install", "--git", &url, "no-such-package"]));
    assert!(fetched.messages.contains("could not find `no-such-package`"), "{}", fetched.messages);
    url
}

fn install_and_use(mut install: Command) {
    let home = tempfile::tempdir().unwrap();
    succeed(install.args(["--debug", "--locked", "--root"]).arg(home.path()));
    let nir_rules = |arguments: &str| {
        run(Command::new(home.path().join("bin/nir-rules")).current_dir(&home).args(arguments.split(' ')))
    };
    let write = |name: &str, text: &str| fs::write(home.path().join(name), text).unwrap();

    write("sizes.rules", "(('ishl', a, b), ('imul', a, b)),");
    let checked = nir_rules("check sizes.rules");
    assert!(!checked.succeeded && checked.messages.starts_with("error[size-"), "{}", checked.messages);

    write("claims.rules", "(('iadd', a, 0), a),\n(('imul', a, 3), a),");
    let proved = nir_rules("prove --no-solver --no-cache --format json claims.rules").output;
    let verdict = |line| serde_json::from_str::<serde_json::Value>(line).unwrap()["verdict"].clone();
    assert_eq!(proved.lines().map(verdict).collect::<Vec<_>>(), ["proved", "refuted"]);

    fs::copy(Path::new(CHECKOUT).join("examples/tile.spv"), home.path().join("tile.spv")).unwrap();
    let optimised = nir_rules("opt tile.spv --diff");
    assert!(optimised.output.starts_with("# @main: cost 4 -> 2"), "{}{}", optimised.output, optimised.messages);
}

fn use_the_macro(dependencies: &str, prepare: impl Fn(&Crate)) {
    let user = Crate::new("macro-user", 2024, &format!("[dependencies]\n{dependencies}"));
    prepare(&user);
    user.write("src/main.rs", MAIN);
    user.write("src/program.rs", &include_str!("sources/program.rs").replace("rules_runtime", "runtime"));
    assert_eq!(succeed(&mut user.cargo("run")), "[Opaque, Op(neg), Effect]\n");

    let tree = succeed(&mut user.cargo("tree --prefix none"));
    let mut built: Vec<&str> = tree.lines().filter_map(|line| line.split(' ').next()).collect();
    built.retain(|name| ["rules-", "nir-", "clap", "lsp", "spirv", "serde"].iter().any(|part| name.contains(part)));
    built.sort_unstable();
    built.dedup();
    assert_eq!(built, ["rules-codegen", "rules-dsl", "rules-macro", "rules-runtime"]);
}
