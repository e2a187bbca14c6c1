//! `fmt`.

use std::io::Write;
use std::process::{Command, Stdio};

use crate::{Folder, Ran, project_files, support};

const UNTIDY: &str = include_str!("untidy.rules");

fn formatted(text: &str) -> String {
    let folder = Folder::with(&[("a.rules", text)]);
    assert_eq!(folder.run(&["fmt", "a.rules"]), Ran { status: 0, out: String::new(), errors: String::new() }, "{text}");
    let again = folder.run(&["fmt", "--check", "a.rules"]);
    assert_eq!((again.status, &*again.out), (0, ""), "a second run changes\n{}", folder.read("a.rules"));
    folder.read("a.rules")
}

/// The expanded rules, and the codes of the errors.
fn meaning(text: &str) -> (Vec<String>, Vec<&'static str>) {
    let checked = support::check(text);
    let rules = checked.set.rules().map(|rule| rule.display(&checked.set).to_string()).collect();
    (rules, checked.errors().map(|error| error.code).collect())
}

#[test]
fn there_is_one_layout() {
    let tidy = formatted(UNTIDY);
    insta::assert_snapshot!(tidy);
    assert_eq!(meaning(&tidy), meaning(UNTIDY));
    assert_eq!(meaning(&tidy).0.len(), 10);
}

#[test]
fn the_library_is_formatted() {
    let files = ["rules", "examples", "nir-spirv"].map(|folder| project_files(folder, "rules")).concat();
    assert!(files.len() > 30);
    let paths = files.iter().map(|path| path.to_str().unwrap());
    let ran = Folder::with(&[]).run(&["fmt", "--check"].into_iter().chain(paths).collect::<Vec<_>>());
    assert_eq!(ran.status, 0, "run `nir-rules fmt` on these:\n{}{}", ran.out, ran.errors);
}

#[test]
fn a_rule_stays_on_one_line_up_to_120_characters() {
    let rule = |width: usize| format!("(('ineg', {}), 0),", "é".repeat(width - 16));
    assert_eq!(rule(120).chars().count(), 120);
    let with_comment = format!("{}  # A comment does not count.\n", rule(120));
    assert_eq!(formatted(&with_comment), with_comment);
    assert_eq!(formatted(&rule(121)), rule(121).replace(" 0", "\n  0") + "\n");
}

/// Blanks, line breaks or comments after each comma and opening bracket outside strings and comments.
fn scattered(text: &str, gaps: &[&str], random: &mut fastrand::Rng) -> String {
    let (mut out, mut until, mut depth) = (String::new(), None, 0);
    for c in text.chars() {
        out.push(c);
        match (until, c) {
            (Some(end), _) => until = Some(end).filter(|&end| end != c),
            (None, '\'' | '"') => until = Some(c),
            (None, '#') => until = Some('\n'),
            (None, ')' | ']') => depth -= 1,
            (None, '(' | '[' | ',') => {
                depth += i32::from(c != ',');
                let gap = gaps[random.usize(..gaps.len())].replace('N', &out.len().to_string());
                // Not at the end of a line, where it would make a blank one.
                out += if depth > 0 && c != ',' || gap.trim() != "" || !gap.contains('\n') { &gap } else { "" };
            }
            _ => {}
        }
    }
    out
}

#[test]
fn the_library_comes_back_from_any_spacing_and_keeps_any_comment() {
    let mut random = fastrand::Rng::with_seed(1);
    let library: String =
        project_files("rules", "rules").iter().map(|path| std::fs::read_to_string(path).unwrap() + "\n").collect();
    let library = formatted(&library);
    assert_eq!(formatted(&scattered(&library, &["", " ", "\t  ", "\n"], &mut random)), library);

    let commented = scattered(&library, &["", "", "", "", " # N\n", "\n\n# N\n# N\n\n"], &mut random);
    let tidy = formatted(&commented);
    let comments =
        |text: &str| text.split("# ").skip(1).map(|rest| rest.lines().next().unwrap().to_owned()).collect::<Vec<_>>();
    assert_eq!(comments(&tidy), comments(&commented));
    assert_eq!(meaning(&tidy).0, meaning(&library).0);
    assert!(meaning(&tidy).0.len() > 500);
}

#[test]
fn commas_and_quotes_stay_where_they_matter() {
    for text in [
        "option fast: bool,\n(search, replacement),\n",
        "condition is_cheap(x) = extern,\nuses,\n",
        "let single = (a,)\nlet call = f(a)\nlet quote = \"it's\"\n",
        "let x = f\n(a, b),\n",
        "",
        "# Only a comment.\n",
    ] {
        assert_eq!(formatted(text), text);
    }
}

#[test]
fn a_typed_file_comes_back_from_any_spacing() {
    let text = [include_str!("../typed_ir/opcodes.rules"), include_str!("../typed_ir/main.rules")].concat();
    let (text, mut random) = (text.replace("include 'opcodes.rules'\n", ""), fastrand::Rng::with_seed(1));
    assert_eq!(formatted(&scattered(&text, &["", " ", "\t  ", "\n"], &mut random)), text);
    let commented = formatted(&scattered(&text, &["", "", " # N\n"], &mut random));
    assert!(meaning(&commented) == meaning(&text) && meaning(&text).0.len() > 30);
    assert_eq!(
        formatted(
            "opcode  f [n:cc] (a:int@T,* xs:any@_,)->(s:int@T,c:ptr)reads  memory or  traps\n((f,x:=(g,),x),()),"
        ),
        "opcode f[n: cc](a: int@T, *xs: any@_) -> (s: int@T, c: ptr) reads memory or traps\n((f, x := (g,), x), ()),\n"
    );
}

#[test]
fn a_name_that_is_also_a_keyword_may_end_a_list() {
    assert_eq!(formatted("let names = [a, not,] + [where,]"), "let names = [a, not] + [where]\n");
}

#[test]
fn line_endings_and_a_byte_order_mark_stay() {
    let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    assert_eq!(formatted(&windows(UNTIDY)), windows(&formatted(UNTIDY)));
}

#[test]
fn check_shows_the_change_and_writes_nothing() {
    let text = "(('iadd', a, 0), a),\n(('imul',a,1),a)\n";
    let folder = Folder::with(&[("a.rules", text)]);
    let ran = folder.run(&["fmt", "--check", "a.rules"]);
    assert_eq!((ran.status, &*ran.out), (1, "a.rules:2: not formatted\n-(('imul',a,1),a)\n+(('imul', a, 1), a),\n"));
    assert_eq!(folder.read("a.rules"), text);
}

#[test]
fn a_file_that_does_not_parse_is_left_alone_and_the_others_are_done() {
    let broken = "(('iadd',a,0),a),\n(('imul',a,1),a\n";
    let folder = Folder::with(&[("broken.rules", broken), ("ill.rules", "(('nothing',a),b)")]);
    let ran = folder.run(&["fmt", "broken.rules", "ill.rules"]);
    assert_eq!(ran.status, 1);
    assert!(ran.errors.contains("this `(` is never closed\n --> broken.rules:2:1"), "{}", ran.errors);
    assert_eq!([folder.read("broken.rules"), folder.read("ill.rules")], [broken, "(('nothing', a), b),\n"]);
    assert_eq!(folder.run(&["fmt", "missing.rules", "broken.rules"]).status, 2);
}

#[test]
fn a_dash_is_standard_input() {
    let mut command = Command::new(env!("CARGO_BIN_EXE_nir-rules"));
    let mut child = command.args(["fmt", "-"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(b"(('imul',a,1),a)").unwrap();
    assert_eq!(Ran::from(child.wait_with_output().unwrap()).out, "(('imul', a, 1), a),\n");
}

#[cfg(unix)]
#[test]
fn a_write_that_fails_leaves_the_file_whole() {
    let text = "(('imul',a,1),a),\n".repeat(1000);
    let folder = Folder::with(&[("a.rules", &text)]);
    let ran = folder.run_within("trap '' XFSZ; ulimit -f 4", &["fmt", "a.rules"]);
    assert!(ran.status == 2 && ran.errors.starts_with("error: cannot write `a.rules`"), "{ran:?}");
    assert_eq!((folder.read("a.rules"), std::fs::read_dir(folder.path("")).unwrap().count()), (text, 1));
}
