//! Rule files that could take without end are refused.

use rules_dsl::Embedded;

use crate::support::{STANDARD, check};

fn codes(text: &str) -> Vec<&'static str> {
    let checked = check(text);
    let rendered: usize = checked.diagnostics.iter().map(|found| found.render(&checked.set.sources, false).len()).sum();
    assert!(rendered < 20_000, "{rendered} bytes of messages");
    let mut codes: Vec<_> = checked.errors().map(|error| error.code).collect();
    codes.dedup();
    codes
}

#[test]
fn include_cycles_name_their_files() {
    let files = [("a.rules", "include 'sub/b.rules'"), ("sub/b.rules", "include '../a.rules'")];
    let checked = rules_dsl::check(&Embedded(&files), "a.rules".as_ref(), Some(&STANDARD)).unwrap();
    let [error] = &checked.diagnostics[..] else { panic!("{:?}", checked.diagnostics) };
    assert_eq!((error.code, &*error.notes[0]), ("include-cycle", "a.rules includes sub/b.rules includes a.rules"));
    assert_eq!(codes("include 'test.rules'"), ["include-cycle"]);
    assert_eq!(codes("include 'missing.rules'"), ["include-unreadable"]);
}

#[test]
fn let_cycles_are_refused_even_if_unused() {
    assert_eq!(codes("let a = ('ineg', b)\nlet b = ('inot', a)"), ["let-cycle"]);
    assert_eq!(codes("let f(x) = g(x)\nlet g(x) = ('ineg', f(x))\n(('ineg', a), f(a))"), ["let-cycle"]);
    assert_eq!(codes("let f(x) = ('ineg', f(x))"), ["let-cycle"]);
}

#[test]
fn expansion_is_bounded() {
    let doubling: String = (0..60).map(|n| format!("let t{} = ('iadd', t{n}, t{n})\n", n + 1)).collect();
    let sharing = format!("let both(x) = ('iadd', x, x)\n({}a{}, a)", "both(".repeat(60), ")".repeat(60));
    let meanings: String =
        (0..40).map(|n| format!("opcode o{}(a: int) -> int = ('o{n}', ('o{n}', a))\n", n + 1)).collect();
    for text in [
        "for i in range(10 ** 30) { (('iadd', a, i), a), }",
        "for i in range(1000) { for j in range(1000) { for k in range(1000) { } } }",
        "for i in range(1000) { for j in range(1000) { (('iadd', i, j), 0), } }",
        "for i in range(100000) { option 'o{i}': bool }",
        "let l = [0 for i in range(9999) for j in range(9999)]",
        &format!("{doubling}(('ineg', t60), t0)"),
        &sharing,
        &format!("opcode o0(a: int) -> int = ('ineg', a)\n{meanings}"),
    ] {
        assert_eq!(codes(text).first(), Some(&"limit"), "{text}");
    }
    assert_eq!(codes("(('iadd', a, 9 ** 9 ** 9), a)"), ["arithmetic"]);
}

#[test]
fn a_list_is_built_once_however_often_it_is_indexed() {
    const ITEMS: usize = 20_000;
    let numbers = (0..ITEMS).map(|n| n.to_string()).collect::<Vec<_>>().join(", ");
    for (definition, item) in [
        (format!("let t = [{numbers}]"), "t[i]"),
        (format!("let t = [n for n in range({ITEMS})]"), "t[i - len(t)]"),
        (format!("let t = [(n, [n]) for n in range({ITEMS})]\nlet u = t + t"), "u[i][1][0]"),
        (format!("let t = range({ITEMS})\nlet at(list, i) = list[i] if list != [] else 0"), "at(t, i)"),
        (format!("let at(i) = [{numbers}][i]"), "at(i)"),
    ] {
        let text =
            format!("{definition}\nfor i in range({ITEMS}) {{ if {item} == {ITEMS} - 1 {{ (('iadd', a, i), a), }} }}");
        let set = check(&text).into_result().unwrap();
        let rules: Vec<String> = set.rules().map(|rule| rule.display(&set).to_string()).collect();
        assert_eq!(rules, ["(('iadd', a, 0x4e1f), a)"], "{item}");
    }
}

#[test]
fn nesting_is_bounded() {
    const DEEP: usize = 100_000;
    for text in [
        format!("({}a{}, a)", "('ineg', ".repeat(DEEP), ")".repeat(DEEP)),
        format!("{}{}", "if True { ".repeat(DEEP), "}".repeat(DEEP)),
        format!("(('iadd', a, {}1), a)", "-".repeat(DEEP)),
        format!("(('iadd', a, {}1), a)", "1 + ".repeat(DEEP)),
        format!("(('iadd', a, {}1), a)", "1 if False else ".repeat(DEEP)),
        format!("(('ineg', a), a, '{}true')", "!".repeat(DEEP)),
        format!("(('ineg', '{}'), a)", "a".repeat(DEEP)),
        "(reduce('iadd', [a for i in range(5000)]), a)".to_owned(),
    ] {
        assert_eq!(codes(&text), ["limit"], "{}", &text[..40]);
    }
    assert_eq!(codes(&format!("({}a{}, a)", "('ineg', ".repeat(120), ")".repeat(120))), [""; 0]);
    assert_eq!(codes(&format!("({}?", "where(".repeat(100))), ["syntax"]);
    assert_eq!(codes(&"?\n(".repeat(60)), ["syntax"]);
}
