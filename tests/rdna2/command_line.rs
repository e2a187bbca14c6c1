//! `opt --target rdna2`.

use crate::support::nir_rules;

const TWO_FUNCTIONS: &str = "
func @sum {
entry:
  %0:32x2 = input 0
  %1:32x2 = const 0x0, 0x40400000
  jump loop
loop:
  %2:32x2 = phi entry: %1, loop: %4
  %3:32x2 = opaque texture %2
  %4:32x2 = ffma %3, %0.yx, %2
  %5:1 = flt %4.x, %0.x
  branch %5, loop, done
done:
  effect store %4, %5
}
func @scale {
  %0:32 = input 0
  %1:32 = input 1
  %2:32 = fmul %0, %1
  %3:32 = fadd %2, %0
  output 0, %3
}
";

/// The exit status, the output and the errors, in a folder that has `two.nir` and `tile.spv`.
fn opt(arguments: &str) -> (i32, String, String) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("two.nir"), TWO_FUNCTIONS).unwrap();
    std::fs::write(folder.path().join("tile.spv"), include_bytes!("../../examples/tile.spv")).unwrap();
    let output = nir_rules(&folder, &Vec::from_iter(["opt"].into_iter().chain(arguments.split(' '))));
    assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 2, "nothing is written");
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

#[test]
fn functions_with_control_flow_and_modules_are_listed() {
    let (status, text, errors) = opt("two.nir tile.spv --target rdna2");
    assert_eq!((status, &*errors), (0, ""));
    insta::with_settings!({ snapshot_path => "", prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!("listing", text);
    });
    assert_eq!(opt("tile.spv --target rdna2 -o -").1, opt("tile.spv --target rdna2").1);
}

#[test]
fn fusion_can_be_switched_off() {
    for flags in ["--exact", "--set fuse_ffma=false"] {
        let (_, text, _) = opt(&format!("two.nir --target rdna2 {flags}"));
        assert!(text.contains("v_mul_f32 %v2, %v0, %v1\n  v_add_f32 %v3, %v2, %v0\n"), "{flags}: {text}");
    }
}

#[test]
fn a_misuse_is_refused() {
    for (arguments, message) in [
        ("two.nir --target rdna3", "rdna2"),
        ("tile.spv --target rdna2 -o out.spv", "`-o` names a SPIR-V file"),
        ("two.nir --target rdna2 -o two.nir", "two.nir"),
        ("two.nir --target rdna2 --diff", "--diff"),
        ("two.nir --target rdna2 --set lower_ffma", "fuse_ffma"),
        ("absent.nir --target rdna2", "absent.nir"),
    ] {
        let (status, text, errors) = opt(arguments);
        assert!(status == 2 && text.is_empty() && errors.contains(message), "{arguments}: {status} {errors}");
    }
}
