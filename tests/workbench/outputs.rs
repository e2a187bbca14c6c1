//! No command destroys a file, and output goes where its path leads.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};

use tempfile::TempDir;

use crate::endings::{WRITERS, command, contents, ending, place};
use crate::{folder, run, shader, succeed};

const IMPORTER: &str = "import nir_algebraic, helper\nopen('table.txt').read()\nnir_algebraic.AlgebraicPass('p', [])\n";

fn project() -> TempDir {
    let [f, g] = ["f", "g"].map(|name| shader(name, "%3:32 = ineg %0; %4:32 = ineg %3"));
    let project = folder(&[
        ("my.rules", "# Notes.\ninclude 'more.rules'\n"),
        ("more.rules", "(('ineg', ('ineg', a)), a),\n"),
        ("a/first.nir", &f),
        ("a/x.nir", &f),
        ("b/x.nir", &g),
        ("c/x.nir", "(('ineg', ('ineg', a)), a),\n"),
        ("mesa.py", IMPORTER),
        ("helper.py", "x = 1\n"),
        ("table.txt", "1\n"),
    ]);
    let path = |name| project.path().join(name);
    fs::create_dir(path("crossed")).unwrap();
    for (target, link) in [("my.rules", "link"), ("b", "b-link"), ("x.nir", "crossed/first.nir")] {
        symlink(target, path(link)).unwrap();
    }
    fs::hard_link(path("more.rules"), path("hard")).unwrap();
    succeed(&project, "report a -o saved.json");
    project
}

#[test]
fn an_output_that_is_an_input_is_refused_before_anything_is_written() {
    let project = project();
    let before = contents(&project);
    let readers = [
        "opt a --rules",
        "report a --rules",
        "report a --base-rules",
        "coverage a --rules",
        "suggest a --rules",
        "expand",
    ];
    let spellings = ["my.rules", "more.rules", "link", "hard", "a/../my.rules"];
    let of_rules = readers.iter().flat_map(|reader| spellings.map(|output| format!("{reader} my.rules -o {output}")));
    let of_shaders = ["opt", "report", "coverage", "suggest"].into_iter().flat_map(|name| {
        ["b -o b/x.nir", "a b/x.nir -o b-link/x.nir", ". -o a/x.nir"].map(|rest| format!("{name} {rest}"))
    });
    let others = [
        "opt a/x.nir --rules link -o my.rules",
        "report a/x.nir -o a/x.nir",
        "report a --base-report saved.json -o saved.json --format html",
        "suggest a --solver table.txt -o table.txt",
        "opt a b --out-dir b",
        "opt b a --out-dir b-link",
        "opt a b --out-dir new/../b",
        "opt a b --out-dir new",
        "opt a --out-dir crossed",
        "opt a --rules c/x.nir --out-dir c",
        "import mesa.py -o mesa.py",
        "import mesa.py -o helper.py",
        "import mesa.py -o table.txt",
    ];
    for arguments in of_rules.chain(of_shaders).chain(others.map(String::from)) {
        let ran = run(&project, &arguments);
        assert!(ran.status == 2 && ran.errors.ends_with("; nothing is written\n"), "{arguments}: {}", ran.errors);
        assert!(contents(&project) == before && !project.path().join("new").exists(), "{arguments}");
    }
}

#[test]
fn a_shader_may_be_replaced_by_its_own_result() {
    for arguments in ["b/x.nir -o b-link/x.nir", "b --out-dir b", "b b-link b/x.nir --out-dir b"] {
        let project = project();
        let optimised = succeed(&project, "opt b/x.nir").out;
        succeed(&project, &format!("opt {arguments}"));
        assert_eq!(fs::read_to_string(project.path().join("b/x.nir")).unwrap(), optimised, "{arguments}");
    }
}

#[test]
fn a_dash_is_standard_output_and_a_descriptor_is_appended_to() {
    let place = place();
    for arguments in WRITERS {
        let printed = succeed(&place, arguments).out;
        assert_eq!(succeed(&place, &format!("{arguments} -o -")).out, printed);
        assert!(!place.path().join("-").exists());
        for (redirection, output) in [(">>", "/dev/stdout"), ("2>>", "/dev/stderr"), ("3>>", "/dev/fd/3")] {
            fs::write(place.path().join("out"), "old\n").unwrap();
            let ended =
                ending(&mut command(&place, &format!("exec {redirection} out"), &format!("{arguments} -o {output}")));
            let log = fs::read_to_string(place.path().join("out")).unwrap();
            assert!(
                ended.0 == Some(0) && log.starts_with(&format!("old\n{printed}")),
                "{arguments} -o {output}: {log}"
            );
        }
    }
    let both = run(&place, "opt s.nir --trace --format json -o -");
    assert!(both.status == 2 && both.out.is_empty() && both.errors.contains("both go to standard output"));
}

#[test]
fn a_read_only_file_is_refused() {
    let place = place();
    fs::create_dir(place.path().join("results")).unwrap();
    for name in ["out", "r.rules", "results/s.nir"] {
        let path = place.path().join(name);
        fs::OpenOptions::new().append(true).create(true).open(&path).unwrap();
        fs::set_permissions(path, Permissions::from_mode(0o444)).unwrap();
    }
    let before = contents(&place);
    let others = ["fmt r.rules", "opt hard.nir s.nir --out-dir results"].map(String::from);
    for arguments in WRITERS.iter().map(|arguments| format!("{arguments} -o out")).chain(others) {
        let ran = run(&place, &arguments);
        assert!(ran.status == 2 && ran.errors.ends_with("`: it is read-only\n"), "{arguments}: {}", ran.errors);
        assert_eq!(contents(&place), before, "{arguments}");
    }
}

#[test]
fn a_replaced_file_keeps_its_owner_and_mode() {
    let place = place();
    let path = place.path().join("out");
    // Only root can give a file away.
    if fs::metadata(&path).unwrap().uid() == 0 {
        chown(&path, Some(1234), Some(5678)).unwrap();
    }
    fs::set_permissions(&path, Permissions::from_mode(0o640)).unwrap();
    let marks = || fs::metadata(&path).map(|it| (it.uid(), it.gid(), it.mode())).unwrap();
    let before = marks();
    succeed(&place, "opt s.nir -o out");
    assert_eq!((marks(), fs::read_to_string(&path).unwrap()), (before, succeed(&place, "opt s.nir").out));
}

#[test]
fn a_link_is_followed_even_to_a_file_that_does_not_exist() {
    let place = place();
    let path = |name| place.path().join(name);
    for (target, link) in [("temporary/next", "link"), ("../made", "temporary/next"), ("circle", "circle")] {
        symlink(target, path(link)).unwrap();
    }
    for input in ["s.nir", "hard.nir"] {
        succeed(&place, &format!("opt {input} -o link"));
        assert_eq!(fs::read_to_string(path("made")).unwrap(), succeed(&place, &format!("opt {input}")).out);
    }
    assert_eq!(run(&place, "opt s.nir -o circle").status, 2);
    assert!(["link", "temporary/next", "circle"].iter().all(|link| path(link).is_symlink()));
}
