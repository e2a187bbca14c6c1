//! A real crate that compiles its own rules, built by Cargo. That CI rejects an ill-sized rule rests on this.

use std::fs;
use std::path::Path;
use std::process::Command;

const MAIN: &str = r#"#![forbid(unsafe_code)]
#![deny(warnings)]

mod mine {
    renamed::rules! { file: "top.rules", conditions: crate::conditions }
}

mod conditions {
    use renamed::{Function, Ir, Operand, Search};

    pub fn is_wider_than(search: &mut Search<'_, Function>, x: Operand, bits: i64) -> bool {
        i64::from(search.ir().shape(x.value).bits) > bits
    }
}

fn main() {
    let text = "func @f {\n%0:32 = input 0\n%1:32 = input 1\n%2:32 = extract_i8 %0, %1\noutput 0, %2\n}";
    let mut function = renamed::parse(text).unwrap().remove(0);
    renamed::Driver::new().run(&mut function, &mine::Options::default().passes().unwrap()).unwrap();
    println!("{:?}", function.ops().collect::<Vec<_>>());
}
"#;

const TOP: &str = "option narrow: int = 8\ncondition is_wider_than(x) = extern reads narrow\ninclude 'bytes.rules'\n";

struct Built {
    succeeded: bool,
    output: String,
    messages: String,
}

impl Built {
    fn compiled(&self) -> Vec<&str> {
        self.messages
            .lines()
            .filter_map(|line| line.trim_start().strip_prefix("Compiling ")?.split(' ').next())
            .collect()
    }
}

fn cargo_run(root: &Path) -> Built {
    let mut cargo = Command::new(env!("CARGO"));
    cargo
        .args(["run", "--offline", "--color=never", "--target-dir=target"])
        .current_dir(root)
        .env("NIR_RULES_DUMP", root);
    let output = cargo.output().unwrap();
    let text = |bytes: Vec<u8>| String::from_utf8(bytes).unwrap();
    Built { succeeded: output.status.success(), output: text(output.stdout), messages: text(output.stderr) }
}

#[test]
fn an_ill_sized_rule_stops_the_build_and_each_edit_is_noticed() {
    let (project, root) =
        (Path::new(env!("CARGO_MANIFEST_DIR")), Path::new(env!("CARGO_TARGET_TMPDIR")).join("user-crate"));
    let write = |name: &str, text: &str| fs::write(root.join(name), text).unwrap();
    let dependency = serde_json::json!(project.join("nir-core"));
    fs::create_dir_all(root.join("src")).unwrap();
    fs::copy(project.join("Cargo.lock"), root.join("Cargo.lock")).unwrap();
    write(
        "Cargo.toml",
        &format!(
            "[workspace]\n[package]\nname = 'user'\nedition = '2021'\n[profile.dev]\ndebug = false\n\
             [dependencies]\nrenamed = {{ package = 'nir-core', path = {dependency} }}\n"
        ),
    );
    write("src/main.rs", MAIN);
    write("top.rules", TOP);

    let ill_sized = "(('extract_i8', a, b), ('ishr', ('ishl', a, ('imul', ('isub', 3, b), 8)), 24)),\n";
    write("bytes.rules", ill_sized);
    let built = cargo_run(&root);
    assert!(!built.succeeded);
    let errors = built
        .messages
        .lines()
        .skip_while(|line| !line.starts_with("error"))
        .take_while(|line| !line.contains("src/main.rs"));
    insta::with_settings!({ snapshot_path => ".", prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!("user_crate", errors.map(str::trim_end).collect::<Vec<_>>().join("\n"));
    });
    assert!(built.messages.contains("due to 1 previous error"), "{}", built.messages);

    write("bytes.rules", &ill_sized.replacen("a, b)", "'a(is_wider_than)', 'b@32')", 1));
    let built = cargo_run(&root);
    assert_eq!(built.output, "[isub, imul, ishl, ishr]\n", "{}", built.messages);
    assert_eq!(built.compiled(), ["user"]);
    assert!(fs::read_to_string(root.join("top.rs")).unwrap().contains("/// bytes.rules:1: `('extract_i8'"));

    write("unrelated.rules", "(");
    assert_eq!(cargo_run(&root).compiled(), [""; 0]);

    write("bytes.rules", "(('extract_i8', 'a(is_wider_than)', b), ('iand', a, b)),\n");
    let built = cargo_run(&root);
    assert_eq!((&*built.output, built.compiled()), ("[iand]\n", vec!["user"]));

    write("top.rules", &TOP.replace("= 8", "= 32"));
    assert_eq!(cargo_run(&root).output, "[extract_i8]\n");
}
