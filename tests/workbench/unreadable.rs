//! A file that cannot be read is refused with the cause.

use std::fs;

use crate::{folder, run, shader, succeed};

#[test]
fn a_file_that_is_no_shader_is_named_for_what_it_is() {
    let assembly = "  OpCapability Shader\n  OpMemoryModel Logical GLSL450\n";
    for (name, text, cause) in [
        ("a.nir", "", "it is empty"),
        ("a.spv", "", "it is empty"),
        ("a.nir", "\u{feff} \r\n", "it is empty"),
        ("a.nir", "# To do.\n", "it is empty but for comments"),
        ("a.txt", "\u{feff}#version 450\nvoid main() {}\n", "it is GLSL"),
        ("a.spv", "// Light.\n#version 450\n", "it is GLSL"),
        ("a.frag", "float half(float x) { return x / 2.0; }\n", "it is GLSL"),
        ("a.hlsl", "float4 main() : SV_Target { return 0; }\n", "it is a shader's source code"),
        ("a.txt", assembly, "it is SPIR-V assembly"),
        ("a.spv", assembly, "it is SPIR-V assembly"),
        ("a.spv", "func @f {\n}\n", "it is in the text form"),
    ] {
        for command in ["opt", "report", "coverage"] {
            let ran = run(folder(&[(name, text)]), &format!("{command} {name}"));
            let is_named = ran.errors.starts_with(&format!("error: cannot read `{name}`: {cause}"));
            assert!(ran.status == 2 && is_named, "{text}: {}", ran.errors);
        }
    }
    let commented = folder(&[("a.frag", "#version 450\nfunc @f {\n  nonsense\n}\n")]);
    assert!(run(commented, "opt a.frag").errors.starts_with("error: a.frag:3:3: "));
}

#[test]
fn text_that_is_not_utf_8_gets_one_message_in_every_format() {
    let files = folder(&[("s.nir", &shader("f", "%3:32 = ineg %0"))]);
    let utf_16: Vec<u8> = "\u{feff}# é\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (bytes, line) in [(&b"\n\r\n# n\xe9gation\n"[..], 3), (&utf_16, 1)] {
        fs::write(files.path().join("bad"), bytes).unwrap();
        for command in ["check", "fmt", "opt", "import", "report s.nir --base-report"] {
            let ran = run(&files, &format!("{command} bad"));
            let expected = format!("error: cannot read `bad`: line {line} is not UTF-8\n");
            assert_eq!((ran.status, ran.errors), (2, expected), "{command}");
        }
    }
    fs::write(files.path().join("bad"), b"\r\r\xe9").unwrap();
    assert!(run(&files, "opt bad").errors.contains("line 3 is not UTF-8"));
    let declared = b"# coding: latin-1\n# n\xe9gation\nimport nir_algebraic\nnir_algebraic.AlgebraicPass('p', [])\n";
    fs::write(files.path().join("declared.py"), declared).unwrap();
    succeed(&files, "import declared.py");
}
