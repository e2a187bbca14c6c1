//! `--set` and `--exact`, in every command that runs rules.

use std::fs;

use crate::{folder, run, shader, succeed};

const MODULE: &[u8] = include_bytes!("../../examples/tile.spv");

#[test]
fn a_setting_that_leaves_a_default_changes_nothing() {
    let files = folder(&[("s.nir", include_str!("lighting.nir"))]);
    for command in ["opt s.nir", "report s.nir --format json", "coverage s.nir"] {
        let plain = succeed(&files, command).out;
        for settings in ["fuse_ffma=false", "ffma_max_uses=4", "lower_fsat --set lower_fsat=false"] {
            assert!(succeed(&files, &format!("{command} --set {settings}")).out == plain, "{command} --set {settings}");
        }
        assert_eq!(run(&files, &format!("{command} --set lower_fsat=maybe --set lower_fsat=false")).status, 2);
    }
    let undone = succeed(&files, "report s.nir --both fuse_ffma --set fuse_ffma=false --format json").records();
    assert_eq!([&undone[0]["base"], &undone[0]["new"]], ["the library with fuse_ffma", "the library"]);
}

#[test]
fn only_a_lowering_lets_a_module_grow() {
    let files = folder(&[("by-seven.rules", "(('udiv', a, 16), ('udiv', a, 7)),")]);
    fs::write(files.path().join("in.spv"), MODULE).unwrap();
    succeed(&files, "opt in.spv -o in.spv --rules by-seven.rules");
    let optimised = |flags: &str| {
        let trace = succeed(&files, &format!("opt in.spv -o out.spv --trace{flags}")).errors;
        (trace, fs::read(files.path().join("out.spv")).unwrap())
    };
    let plain = optimised("");
    for setting in ["fuse_ffma=false", "lower_fsat=false", "ffma_max_uses=2", "regroup_matrices"] {
        assert_eq!(optimised(&format!(" --set {setting}")), plain, "{setting}");
    }
    let arithmetic = |bytes: &[u8]| nir_spirv::Module::from_bytes(bytes).unwrap().arithmetic_count();
    assert!(arithmetic(&optimised(" --set lower_idiv_const").1) > arithmetic(&plain.1));
}

#[test]
fn exact_switches_inexact_rules_off() {
    let rules = "(('~fadd', ('fsub', a, b), b), a),\n(('fneg', ('fneg', a)), a),\n";
    let lines = "%3:32 = fsub %0, %1; %4:32 = fadd %3, %1; %5:32 = fneg %4; %6:32 = fneg %5";
    let files = folder(&[("r.rules", rules), ("s.nir", &shader("f", lines))]);
    let printed = |command: &str| succeed(&files, &format!("{command} s.nir --rules r.rules"));
    assert!(!printed("opt").out.contains("fadd"));
    let exact = printed("opt --exact").out;
    assert!(exact.contains("fadd") && !exact.contains("fneg"), "{exact}");

    let rows = printed("coverage --exact --deny-unfired --format json").records();
    assert!(rows[0]["enabled"] == false && rows[0]["count"] == 0 && rows[1]["count"] == 1, "{rows:?}");
    assert!(printed("why --exact r.rules:1").out.contains("option: `--exact` switches inexact rules off"));
    for (flag, before, after) in [("--exact", 0, 2), ("--base-exact", 2, 0)] {
        let program = &printed(&format!("report {flag} --base-rules r.rules --format json")).records()[1];
        assert!(program["before"] == before && program["after"] == after, "{flag}: {program}");
    }
}

#[test]
fn exact_holds_for_a_module() {
    let files = folder(&[("r.rules", "(('~fmul', a, b), a),")]);
    fs::write(files.path().join("in.spv"), MODULE).unwrap();
    for (flag, keeps_product) in [("", false), (" --exact", true)] {
        succeed(&files, &format!("opt in.spv -o out.spv --rules r.rules{flag}"));
        assert_eq!(succeed(&files, "opt out.spv --limit 0").out.contains("fmul"), keeps_product);
    }
}

#[test]
#[ignore = "needs Z3 on the PATH; scripts/test runs it"]
fn exact_suggests_no_inexact_rule() {
    let files = folder(&[("r.rules", ""), ("s.nir", &shader("f", "%3:32 = fsub %0, %1; %4:32 = fadd %3, %1"))]);
    let command = "suggest s.nir --rules r.rules --size 2 --min-saved 1 --no-cache";
    assert!(succeed(&files, command).out.contains("~fadd"));
    assert_eq!(succeed(&files, &format!("{command} --exact")).out, "");
}
