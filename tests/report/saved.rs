//! Saved reports as the base.

use std::fs;

use crate::{Folder, SIDES, assert_has, chain, objects};

/// A report as the first release wrote it. It must always open: never regenerate it.
const VERSION_1: &str = include_str!("version-1.json");

const AGAINST_SAVED: &str = "report s --rules test.rules --base-report old.json";

#[test]
fn a_saved_base_gives_what_a_live_one_does() {
    let folder = Folder::with_shaders();
    folder.output("report s --rules test.rules --set shrink -o old.json");
    let live = folder.output(&format!("report s {SIDES} --base-set shrink --set grow --format json"));
    // Other spellings of the same files, in another order, and some of them twice.
    let paths = format!("s/c.nir {} ./s/a/", folder.path("s").canonicalize().unwrap().display());
    let saved =
        folder.output(&format!("report {paths} --rules test.rules --set grow --base-report old.json -o old.json"));
    let (live, again) = (objects(&live), objects(&folder.read("old.json")));
    assert_eq!((&*saved, &again[1..]), ("", &live[1..]));
    assert_eq!(again[0]["base"], "test.rules with shrink, as saved in old.json");
}

#[test]
fn version_1_opens_however_it_was_stored() {
    let folder = Folder::with_shaders();
    let from_windows = format!("\u{feff}{}", VERSION_1.trim_end().replace('\n', "\r\n"));
    let with_additions =
        VERSION_1.replace("{\"type\":\"program\",", "{\"type\":\"x\"}\n\n{\"type\":\"program\",\"y\":[1],");
    for text in [VERSION_1, &from_windows, &with_additions] {
        folder.write("old.json", text);
        let report = folder.output(AGAINST_SAVED);
        assert_has(&report, "shared programs: 30 -> 40");
        assert_has(&report, "s/a/twins.nir @main#2: 4 -> 10");
    }
}

#[test]
fn programs_on_one_side_are_named() {
    let folder = Folder::with_shaders();
    folder.write("old.json", VERSION_1);
    fs::remove_dir_all(folder.path("s/a")).unwrap();
    fs::remove_file(folder.path("s/c.nir")).unwrap();
    folder.write("s/b.nir", chain("renamed", &[("imul", 9)]) + &chain("stays", &[("imul", 3)]));
    folder.write("s/b2.nir", chain("main", &[]));
    let text = folder.output(&format!("{AGAINST_SAVED} --top 3"));
    assert_has(&text, "shared programs: 3 -> 5");
    let lost =
        "LOST (only in the base): 4\n  s/a/twins.nir @main\n  s/a/twins.nir @main#2\n  s/b.nir @grows\n  and 1 more";
    assert_has(&text, lost);
    assert_has(&text, "GAINED (only on the new side): 2\n  s/b.nir @renamed\n  s/b2.nir @main\n");

    // What was lost then is not lost again.
    folder.output(&format!("{AGAINST_SAVED} -o old.json"));
    assert!(folder.output(AGAINST_SAVED).ends_with("unchanged: 5\n"));

    fs::rename(folder.path("s"), folder.path("moved")).unwrap();
    assert_has(&folder.run("report moved --base-report old.json").errors, "has none of these programs");
}

#[test]
fn a_damaged_report_is_refused_and_replaces_nothing() {
    let folder = Folder::with_shaders();
    let lines: Vec<&str> = VERSION_1.split_inclusive('\n').collect();
    let of_lines = |indices: &[usize]| indices.iter().map(|&index| lines[index]).collect::<String>();
    folder.write("out.html", "kept");
    for (text, message) in [
        (String::new(), "old.json:1: this is no saved report"),
        ("func @f {\n}\n".to_owned(), "old.json:1: this is no saved report"),
        (VERSION_1.replace("\"version\":1", "\"version\":900"), "old.json:1: this report has version 900"),
        (of_lines(&[0, 1, 2]), "old.json:4: the report is cut off"),
        (of_lines(&[0, 1]) + &lines[2][..30], "old.json:3: EOF while parsing"),
        (of_lines(&[0, 1, 1, 8]), "old.json:3: s/a/twins.nir @main is listed twice"),
        (of_lines(&[0, 7, 1, 8]), "old.json:3: the files are not in the order"),
        (VERSION_1.replace("\"after\":18,", ""), "old.json:2: missing field `after`"),
        (VERSION_1.repeat(2), "old.json:10: a file holds only one report"),
        (folder.output("report s --sweep ffma_max_uses=2..3 --format json"), "a sweep cannot be a base"),
    ] {
        folder.write("old.json", text);
        folder.refuses(&format!("{AGAINST_SAVED} -o out.html"), message);
        assert_eq!(folder.read("out.html"), "kept");
    }
}
