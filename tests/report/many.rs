//! Many files and functions, on many threads.

use crate::{Folder, SIDES, assert_has, chain};

const OPT: &str = "opt --rules test.rules --set shrink";

/// Enough functions for several pieces of parsing.
fn long_file() -> String {
    (0..600).map(|index| chain(&format!("f{index}"), &[("imul", 1 + index % 23), ("ineg", index % 5)])).collect()
}

#[test]
fn the_number_of_threads_changes_nothing() {
    let folder = Folder::with_shaders();
    let mut random = fastrand::Rng::with_seed(6);
    folder.write("s/0.nir", long_file());
    for index in 0..300 {
        let text = chain("f", &[("isub", random.usize(..3)), ("ineg", random.usize(..40))]);
        folder.write(&format!("s/{}/{index}.nir", index % 7), if index % 50 == 0 { "bad" } else { &text });
    }
    let report = |format| format!("report s {SIDES} --set shrink --set grow --format {format}");
    for command in [format!("{OPT} s"), format!("{OPT} s --diff"), report("text"), report("json"), report("html")] {
        let [one, many] = [1, 7].map(|jobs| folder.run(&format!("{command} -j {jobs}")));
        assert_eq!((one.status, many.status, one.errors.lines().count()), (2, 2, 6), "{}", one.errors);
        assert!(!one.out.is_empty() && one.out == many.out && one.errors == many.errors, "{command}");
    }
}

#[test]
fn a_long_file_keeps_its_order_and_its_line_numbers() {
    let (folder, text) = (Folder::new(), long_file());
    folder.write("long.nir", text.replace('\n', "\r\n"));
    assert!(folder.output("opt long.nir --rules test.rules") == text);
    folder.write("long.nir", format!("{text}func @bad {{\n  nonsense\n}}\n{text}worse"));
    folder.refuses("opt long.nir", &format!("long.nir:{}:3: ", text.lines().count() + 2));
}

#[test]
fn one_bad_file_does_not_stop_the_others() {
    let folder = Folder::with_shaders();
    folder.write("s/a/bad.nir", "func @f {\n");
    folder.write("s/binary.nir", [0xff, 0xfe]);
    let report = folder.run(&format!("report s missing.nir {SIDES} --set shrink"));
    let opt = folder.run(&format!("{OPT} s/c.nir missing.nir s"));
    for run in [&report, &opt] {
        assert_eq!(run.status, 2);
        ["s/a/bad.nir:1:1: ", "`s/binary.nir`", "`missing.nir`"].iter().for_each(|it| assert_has(&run.errors, it));
    }
    assert_has(&report.out, "shared programs: 40 -> 30");
    assert_has(&report.out, "files that could not be read: 3");
    let files: Vec<_> = opt.out.lines().filter_map(|line| line.strip_prefix("# ")).collect();
    assert_eq!(files, ["s/c.nir", "s/a/twins.nir", "s/a.nir", "s/b.nir", "s/c.nir"]);
    assert_eq!(nir_core::parse(&opt.out).unwrap().len(), 8);
}

#[test]
fn a_run_with_no_result_replaces_no_file() {
    let folder = Folder::with_shaders();
    let before = folder.read("s/b.nir");
    assert_eq!(folder.run("opt s/b.nir --rules test.rules --set spin -o s/b.nir").status, 1);
    assert_eq!(folder.run("report missing -o s/b.nir").status, 2);
    assert_eq!(folder.read("s/b.nir"), before);
}

#[test]
fn out_dir_mirrors_the_folders() {
    let folder = Folder::with_shaders();
    // The output lies among the input, and is not taken for it.
    for _ in 0..2 {
        assert_eq!(folder.output(&format!("{OPT} s --out-dir s/out")), "");
    }
    assert_eq!(folder.read("s/out/a/twins.nir"), folder.output(&format!("{OPT} s/a/twins.nir")));
    assert!(!folder.path("s/out/out").exists());

    folder.write("t/c.nir", chain("other", &[]));
    for paths in ["s t", "s/c.nir t", "s t/c.nir", "s/c.nir t/c.nir"] {
        folder.refuses(&format!("{OPT} {paths} --out-dir out"), "`s/c.nir` and `t/c.nir` would both go to");
        assert!(!folder.path("out").exists());
    }
}

#[cfg(unix)]
#[test]
fn links_are_followed_but_not_in_circles() {
    let folder = Folder::with_shaders();
    folder.write("elsewhere/d.nir", chain("linked", &[("imul", 2)]));
    for (target, link) in [("../elsewhere", "s/link"), ("..", "s/a/up"), ("nowhere", "s/broken")] {
        std::os::unix::fs::symlink(target, folder.path(link)).unwrap();
    }
    assert_has(&folder.output(&format!("report s {SIDES}")), "shared programs: 42 -> 42");
    std::os::unix::fs::symlink("nowhere", folder.path("s/broken.nir")).unwrap();
    assert_has(&folder.run("report s").errors, "cannot read `s/broken.nir`");
}
