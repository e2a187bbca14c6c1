//! Files as editors save them give the same results, with the right columns.

use crate::Folder;

const SHADER: &str =
    "# négation\nfunc @f {\n  %0:32 = input 0\n  %1:32 = ineg %0\n  %2:32 = ineg %1\n  output 0, %2\n}\n";
const RULES: &str = "# négation\n(('ineg', ('ineg', é)), é),\n";

const WAYS: [fn(&str) -> String; 6] = [
    |text| text.to_owned(),
    |text| text.replace('\n', "\r\n"),
    |text| text.replace('\n', "\r"),
    |text| format!("\u{feff}{text}"),
    |text| text.replace(' ', "\t"),
    |text| text.trim_end().to_owned(),
];

#[test]
fn results_are_the_same() {
    for save in WAYS {
        let folder = Folder::with(&[
            ("règles/否 定.rules", &save(RULES)),
            ("é.rules", &save("include 'règles/否\u{a0}定.rules'\n").replace('\u{a0}', " ")),
            ("ü.nir", &save(SHADER)),
        ]);
        let optimised = folder.run(&["opt", "ü.nir", "--rules", "é.rules"]);
        assert_eq!(optimised.out, "func @f {\n  %0:32 = input 0\n  output 0, %0\n}\n", "{optimised:?}");
        assert_eq!(
            folder.run(&["expand", "é.rules"]).out,
            "pass main {\n  (('ineg', ('ineg', é)), é),  # règles/否 定.rules:2\n}\n"
        );
    }
}

#[test]
fn places_are_the_same() {
    for save in WAYS {
        for (text, place) in [("(('ineg', é), b),\n", "é.rules:1:15"), ("\n\n(('ineg', é), b),\n", "é.rules:3:15")]
        {
            let errors = Folder::with(&[("é.rules", &save(text))]).run(&["check", "é.rules"]).errors;
            assert!(errors.contains(&format!("--> {place}\n")), "{errors}");
            let lines: Vec<Vec<char>> = errors.lines().map(|line| line.chars().collect()).collect();
            assert_eq!(lines[3][lines[4].iter().position(|&c| c == '^').unwrap()], 'b', "{errors}");
        }
        let errors =
            Folder::with(&[("ü.nir", &save(&SHADER.replace("ineg %1", "ineg %7")))]).run(&["opt", "ü.nir"]).errors;
        assert!(errors.starts_with("error: ü.nir:5:16: "), "{errors}");
    }
}

#[test]
fn another_encoding_is_refused_with_its_line() {
    let folder = Folder::with(&[]);
    folder.write("a.rules", b"\n# n\xe9gation\n");
    assert_eq!(folder.run(&["check", "a.rules"]).errors, "error: cannot read `a.rules`: line 2 is not UTF-8\n");
}

#[test]
fn columns_are_right_far_into_a_long_line() {
    let rules = "(('ineg', é), b), ".repeat(300);
    let folder = Folder::with(&[("a.rules", &rules)]);
    let errors = folder.run(&["check", "a.rules"]).errors;
    assert!((0..300).all(|rule| errors.contains(&format!("--> a.rules:1:{}\n", 15 + 18 * rule))));
}
