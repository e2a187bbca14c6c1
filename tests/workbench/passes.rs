//! `--pass`, given more than once.

use tempfile::TempDir;

use crate::{folder, run, shader, succeed};

/// Each pass takes one step, and `second` can follow only `first`.
const RULES: &str = "pass second { (('ineg', ('ineg', a)), a), }
pass first { (('isub', 0, a), ('ineg', a)), }
pass other { (('inot', ('inot', a)), a), }";

fn files() -> TempDir {
    let lines = "%z:32 = const 0; %3:32 = isub %z, %0; %4:32 = ineg %3; %5:32 = inot %4; %6:32 = inot %5";
    folder(&[("r.rules", RULES), ("s.nir", &shader("f", lines))])
}

#[test]
fn passes_run_in_the_order_given_and_may_run_twice() {
    let folder = files();
    for (passes, cost) in [("first second", 2), ("second first", 4), ("second first second other", 0)] {
        let flags = |flag: &str| passes.split(' ').map(|pass| format!(" {flag} {pass}")).collect::<String>();
        let (pass, base_pass) = (flags("--pass"), flags("--base-pass"));
        let diff = succeed(&folder, &format!("opt s.nir --rules r.rules --diff{pass}")).out;
        assert!(diff.starts_with(&format!("# @f: cost 4 -> {cost}\n")), "{diff}");

        let report = format!("report s.nir --rules r.rules --base-rules r.rules --format json{pass}{base_pass}");
        let report = succeed(&folder, &report).records();
        assert_eq!(report[0]["base"], format!("passes {} of r.rules", passes.replace(' ', ", ")));
        assert_eq!([&report[1]["before"], &report[1]["after"]], [cost; 2]);

        let fired = u32::from(cost < 4);
        let coverage = succeed(&folder, &format!("coverage s.nir --rules r.rules --format json{pass}")).records();
        assert_eq!((coverage.len(), &coverage[0]["count"]), (if cost == 0 { 3 } else { 2 }, &fired.into()));
        assert_eq!(succeed(&folder, &format!("why r.rules:1 s.nir --format json{pass}")).records()[0]["fired"], fired);

        let suggested = succeed(&folder, &format!("suggest s.nir --rules r.rules --top 0 --no-cache{pass}")).errors;
        assert!(suggested.contains(&format!("cost {cost} -> ")), "{suggested}");
    }
}

#[test]
fn the_library_s_passes_may_be_named_too() {
    let folder = files();
    let all = succeed(&folder, "opt s.nir").out;
    assert_eq!(succeed(&folder, "opt s.nir --pass late --pass main --pass main").out, all);
    assert_ne!(succeed(&folder, "opt s.nir --pass late --pass early").out, all);
}

#[test]
fn expand_shows_them_in_that_order() {
    let shown = succeed(files(), "expand r.rules --pass other --pass second --pass other").out;
    assert_eq!(
        shown.lines().filter(|line| line.starts_with("pass")).collect::<Vec<_>>(),
        ["pass other {", "pass second {"]
    );
}

#[test]
fn an_unknown_name_is_refused_in_any_place() {
    let folder = files();
    let on_shaders =
        ["opt", "report", "coverage", "suggest", "why r.rules:1"].map(|it| format!("{it} s.nir --rules r.rules"));
    for command in on_shaders.iter().map(String::as_str).chain(["expand r.rules"]) {
        let ran = run(&folder, &format!("{command} --pass second --pass third"));
        let message = "there is no pass `third`; there are: second, first, other";
        assert!(ran.status == 2 && ran.errors.contains(message), "{command}: {}", ran.errors);
    }
    let ran = run(&folder, "why r.rules:1 s.nir --pass first");
    assert_eq!((ran.status, &*ran.errors), (2, "error: that rule is in no pass that `--pass` names\n"));
}
