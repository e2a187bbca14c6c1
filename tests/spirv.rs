//! SPIR-V on the command line. The optimiser itself is tested in `nir-spirv`.

mod support;

use std::fs;
use std::path::Path;

use tempfile::TempDir;

const SHADER: &[u8] = include_bytes!("../examples/tile.spv");

fn directory(files: &[(&str, &[u8])]) -> TempDir {
    let directory = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        let path = directory.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, bytes)).unwrap();
    }
    directory
}

/// The exit status, and standard output followed by standard error.
fn run(directory: impl AsRef<Path>, arguments: &str) -> (i32, String) {
    let output = support::nir_rules(directory, &arguments.split(' ').collect::<Vec<_>>());
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

fn read(directory: &TempDir, name: &str) -> Vec<u8> {
    fs::read(directory.path().join(name)).unwrap()
}

fn arithmetic(directory: &TempDir, name: &str) -> usize {
    nir_spirv::Module::from_bytes(&read(directory, name)).unwrap().arithmetic_count()
}

#[test]
fn a_module_stays_one_in_a_file_and_is_text_elsewhere() {
    let files = directory(&[("in.spv", SHADER), ("unmarked.frag", SHADER)]);
    let optimised = nir_spirv::optimise(SHADER).unwrap();
    for (input, output) in [("in.spv", "out.spv"), ("unmarked.frag", "out.bin"), ("unmarked.frag", "unmarked.frag")] {
        assert_eq!(run(&files, &format!("opt {input} -o {output}")), (0, String::new()));
        assert_eq!(read(&files, output), optimised);
    }
    assert_eq!([arithmetic(&files, "in.spv"), arithmetic(&files, "out.spv")], [4, 2]);
    let (status, text) = run(&files, "opt in.spv");
    assert!(status == 0 && text.starts_with("func @main {") && text.contains("fsat"), "{text}");
    assert_eq!(run(&files, "opt in.spv -o out.nir").0, 0);
    assert_eq!(read(&files, "out.nir"), text.as_bytes());
    assert_eq!(run(&files, "opt out.nir"), (0, text));
}

#[test]
fn an_input_is_replaced_only_by_its_own_result() {
    let text: &[u8] = b"func @f {\n}\n";
    let files = directory(&[("module.nir", SHADER), ("text.nir", text)]);
    for arguments in ["module.nir -o module.nir", "text.nir --diff -o ./text.nir", "module.nir text.nir -o text.nir"] {
        let (status, said) = run(&files, &format!("opt {arguments}"));
        assert!(status == 2 && said.contains("names the input"), "{said}");
        assert_eq!([read(&files, "module.nir"), read(&files, "text.nir")], [SHADER, text]);
    }
}

#[test]
fn what_cannot_be_one_module_is_refused() {
    let files = directory(&[("in.spv", SHADER), ("in.nir", b"func @f {\n}\n")]);
    for (arguments, message) in
        [("in.spv in.spv", "use `--out-dir`"), ("in.spv --diff", "no `--diff`"), ("in.nir", "`in.nir` is text")]
    {
        let (status, said) = run(&files, &format!("opt {arguments} -o out.spv"));
        assert!(status == 2 && said.contains(message) && !files.path().join("out.spv").exists(), "{said}");
    }
}

#[test]
fn a_bad_module_is_named_and_left_alone_and_the_others_are_done() {
    let cut = &SHADER[..SHADER.len() - 4];
    let files = directory(&[("in/a.spv", cut), ("in/deep/b.SPV", SHADER), ("in/c.spv", b"#version 450\n")]);
    let message = format!("error: in/a.spv: at word {}: the module is cut off inside a function\n", cut.len() / 4);
    assert_eq!(run(&files, "opt in/a.spv -o in/a.spv"), (2, message.clone()));
    assert_eq!(read(&files, "in/a.spv"), cut);

    let (status, said) = run(&files, "opt in --out-dir out");
    assert!(status == 2 && said.contains(&message) && said.contains("`in/c.spv`: it is GLSL"), "{said}");
    assert_eq!(arithmetic(&files, "out/deep/b.SPV"), 2);
    let (status, said) = run(&files, "report in");
    assert!(status == 2 && said.contains(&message) && said.contains("in/deep/b.SPV @main"), "{said}");
}

#[test]
fn rewrites_are_traced_and_limited() {
    let files = directory(&[("in.spv", SHADER)]);
    let (status, trace) = run(&files, "opt in.spv -o all.spv --trace");
    assert!(status == 0 && trace.matches("in @main of in.spv").count() == 3, "{trace}");
    assert_eq!(read(&files, "all.spv"), nir_spirv::optimise(SHADER).unwrap());
    let results = [0, 1, 2, 3].map(|limit| {
        assert_eq!(run(&files, &format!("opt in.spv -o out.spv --limit {limit}")).0, 0);
        run(&files, "opt out.spv --limit 0").1
    });
    assert_eq!(results.each_ref().map(|text| text.contains("udiv")), [true, false, false, false]);
    assert_eq!(results.each_ref().map(|text| text.contains("fmul")), [true, true, false, false]);
}

#[test]
fn a_rule_file_may_lower_but_not_need_a_capability() {
    let files = directory(&[
        ("in.spv", SHADER),
        ("lowers.rules", b"(('fmin', a, b), ('fneg', ('fmax', ('fneg', a), ('fneg', b)))),"),
        ("widens.rules", b"(('udiv@32', a, b), ('u2u32', ('udiv', ('u2u64', a), ('u2u64', b)))),"),
    ]);
    assert_eq!(run(&files, "opt in.spv -o out.spv --rules lowers.rules").0, 0);
    assert_eq!(arithmetic(&files, "out.spv"), 6);
    let (status, said) = run(&files, "opt in.spv -o in.spv --rules widens.rules");
    assert!(status == 1 && said.contains("in.spv: in @main,") && said.contains("capability Int64"), "{said}");
    assert_eq!(read(&files, "in.spv"), SHADER);
}
