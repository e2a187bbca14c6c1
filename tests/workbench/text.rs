//! Names, paths and comments stay text in what is written for other programs.

use std::fs;

use serde_json::Value;
use tempfile::TempDir;

use crate::{folder, install_solver, shader, support};

/// A path of two parts, since it has a slash.
const PATH: &str = "Zq \"it's\" |fn| <!--<script></script>\n(assert false)\r\nDA:9,9\nend_of_record\n\u{1b}[2J";

const RULES: &str = "
# Zq \"quoted\" |barred| </script> (assert false) (echo \"end-of-answer\")
opcode impl(self: uint, fn: uint) -> uint = ('ior', self, fn)
(('isub', ('impl', assert, unsafe), ('iand', assert, unsafe)), ('ixor', assert, unsafe)),
(('ineg', ('ineg', match)), match),
";

fn place() -> (TempDir, String, String) {
    let (rules, shaders) = (format!("{PATH}.rules"), format!("{PATH}.nir"));
    (folder(&[(&rules, RULES), (&shaders, &shader("fn</script>", "%3:32 = ineg %0; %4:32 = ineg %3"))]), rules, shaders)
}

/// Standard output, and then standard error.
fn output(place: &TempDir, arguments: &[&str]) -> String {
    let output = support::nir_rules(place, arguments);
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(output.status.success(), "{text}");
    text
}

#[test]
fn no_text_of_the_user_reaches_the_solver() {
    let (place, rules, _) = place();
    install_solver(
        &place,
        "printf '%s\\n' \"$query\" >> log; printf '(:rlimit 0)\\nunsat\\n(:rlimit 1)\\nend-of-answer\\n'",
    );
    output(&place, &["prove", &rules, "--solver", "./solver", "--no-cache"]);
    let log = fs::read_to_string(place.path().join("log")).unwrap();
    assert!(log.contains("bvsub"), "{log}");
    for word in ["Zq", "script", "impl ", "self", "fn", "unsafe", "assert false", "|"] {
        assert!(!log.contains(word), "{word} in {log}");
    }
}

#[test]
fn a_path_adds_no_lcov_record() {
    let (place, rules, shaders) = place();
    let text = output(&place, &["coverage", &shaders, "--rules", &rules, "--format", "lcov"]);
    let kinds: Vec<&str> = text.split_terminator(['\n', '\r']).map(|line| line.split(':').next().unwrap()).collect();
    assert_eq!(kinds, ["TN", "SF", "BRF", "BRH", "DA", "DA", "LF", "LH", "end_of_record"]);
}

#[test]
fn a_page_holds_paths_and_names_as_data() {
    let (place, rules, shaders) = place();
    let page = output(&place, &["report", &shaders, "--rules", &rules, "--format", "html"]);
    let (before, rest) = page.split_at(page.find("{\"programs\"").unwrap());
    let (data, after) = rest.split_once('<').unwrap();
    assert!(after.starts_with("/script>") && !before.contains("Zq") && !after.contains("Zq"));
    let data: Value = serde_json::from_str(data).unwrap();
    assert_eq!([&data["programs"][1]["file"], &data["programs"][1]["name"]], [&shaders, "fn</script>"]);
}

#[test]
fn a_path_cannot_steer_a_terminal_or_start_a_line() {
    let (place, rules, shaders) = place();
    let linted = format!("{PATH}.unused.rules");
    fs::write(place.path().join(&linted), "option idle: bool\n(('ineg', ('ineg', a)), a),").unwrap();
    for text in [
        output(&place, &["check", &linted]),
        output(&place, &["opt", &shaders, "--rules", &rules, "--trace"]),
        output(&place, &["coverage", &shaders, "--rules", &rules]),
        output(&place, &["why", &format!("{rules}:5"), &shaders]),
    ] {
        assert!(text.contains("Zq") && !text.contains(['\r', '\u{1b}']) && !text.contains("\n(assert"), "{text}");
    }
}
