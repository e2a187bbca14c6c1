//! A crate that compiles its own rules for NIR. That CI rejects an ill-sized rule rests on this.

use crate::cargo::{Crate, Ran, dependency, run};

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

/// The crates that Cargo built.
fn compiled(built: &Ran) -> Vec<&str> {
    built.messages.lines().filter_map(|line| line.trim_start().strip_prefix("Compiling ")?.split(' ').next()).collect()
}

#[test]
fn an_ill_sized_rule_stops_the_build_and_each_edit_is_noticed() {
    let user = Crate::new("user", 2021, &format!("[dependencies]\n{}", dependency("renamed", "nir-core")));
    let write = |name: &str, text: &str| user.write(name, text);
    let cargo_run = || run(&mut user.cargo("run"));
    write("src/main.rs", MAIN);
    write("top.rules", TOP);

    let ill_sized = "(('extract_i8', a, b), ('ishr', ('ishl', a, ('imul', ('isub', 3, b), 8)), 24)),\n";
    write("bytes.rules", ill_sized);
    let built = cargo_run();
    assert!(!built.succeeded);
    let errors = built
        .messages
        .lines()
        .skip_while(|line| !line.starts_with("error"))
        .take_while(|line| !line.contains("src/main.rs"));
    insta::with_settings!({ snapshot_path => ".", prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!("edits", errors.map(str::trim_end).collect::<Vec<_>>().join("\n"));
    });
    assert!(built.messages.contains("due to 1 previous error"), "{}", built.messages);

    write("bytes.rules", &ill_sized.replacen("a, b)", "'a(is_wider_than)', 'b@32')", 1));
    let built = cargo_run();
    assert_eq!(built.output, "[isub, imul, ishl, ishr]\n", "{}", built.messages);
    assert_eq!(compiled(&built), ["user"]);

    write("unrelated.rules", "(");
    assert_eq!(compiled(&cargo_run()), [""; 0]);

    write("bytes.rules", "(('extract_i8', 'a(is_wider_than)', b), ('iand', a, b)),\n");
    let built = cargo_run();
    assert_eq!((&*built.output, compiled(&built)), ("[iand]\n", vec!["user"]));

    write("top.rules", &TOP.replace("= 8", "= 32"));
    assert_eq!(cargo_run().output, "[extract_i8]\n");
}
