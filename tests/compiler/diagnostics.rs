//! The exact text of errors. `cargo insta review`, or `INSTA_UPDATE=always`, refreshes what is expected.

use rules_dsl::{Checked, Disk, Severity};

use crate::support::{STANDARD, check};

fn rendered(checked: &Checked) -> String {
    let texts = checked.diagnostics.iter().map(|diagnostic| diagnostic.render(&checked.set.sources, false));
    texts.collect::<Vec<_>>().join("\n\n")
}

#[test]
fn errors_read_as_expected() {
    let disk = Disk(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/compiler/errors").into());
    for name in ["sizes", "names", "syntax"] {
        let checked = rules_dsl::check(&disk, format!("{name}.rules").as_ref(), Some(&STANDARD)).unwrap();
        insta::with_settings!({ snapshot_path => "errors", prepend_module_to_snapshot => false, omit_expression => true }, {
            insta::assert_snapshot!(name, rendered(&checked));
        });
    }
}

#[test]
fn each_fix_mends_its_error() {
    for wrong in [
        "(('extract_i8', a, b), ('ishr', ('ishl', a, ('imul', ('isub', 3, b), 8)), 24))",
        "(('iadd', 'a@16', '#b@uint32(is_odd)'), a)",
        "(('usub_borrow', a, b), ('b2i32', ('ult', a, b)))",
        "(('b2f', 'a@1'), ('b2f32', a))",
        "(('ieq', a, a), ('ieq', 0, 0))",
        "(('flt@32', a, b), ('flt', b, a))",
        "(('~fmull', a, b), a)",
        "(('fneg', 'a(is_a_number,is_finit)'), a)",
        "(('ineg', a), a, '!options->lower_fmodd')",
        "(('ineg', '#a'), '#a')",
        "(('fmul@32', a, 0.1), a)",
        "(('ineg', a), a)\n(('inot', a), a)",
    ] {
        let [diagnostic] = &check(wrong).diagnostics[..] else { panic!("{wrong} has not one error") };
        let mended = crate::support::fixed(wrong, diagnostic);
        assert_eq!(rendered(&check(&mended)), "", "{mended}");
    }
}

#[test]
fn no_size_is_advised_that_is_useless_or_illegal() {
    for (rule, advice) in [
        ("(('idiv@32', ('ilt', a, b), c), c)", "convert the boolean"),
        ("(('idiv', 'a@32', ('ilt', b, c)), a)", "convert the boolean"),
        ("(('idiv', a, b), ('ilt', a, b))", "the replacement is a boolean"),
        ("(('idiv', 7, 7), True)", "the replacement is a boolean"),
        ("(('idiv', a, b), ('bcsel', a, b, b))", "compare the number"),
        ("(('fadd@32', ('u2u8', a), b), b)", "convert one of them"),
        ("(('flt@32', a, b), ('flt', b, a))", "put it on an operand: `'a@32'`"),
        ("(('u2u32@16', 'a@8'), 0)", "remove the `@16`"),
        ("(('ine', a, 0), a)", "match only that size: `'a@1'`"),
        ("(('iand', a, b), ('bcsel', a, b, False))", "match only that size: `'a@1'`"),
    ] {
        let help = check(rule).errors().next().and_then(|error| error.help.clone()).unwrap_or_default();
        assert!(help.contains(advice), "{rule}: {help}");
    }
}

/// Each line is a random rule, and says whether it is well sized.
#[test]
fn size_verdicts_are_right() {
    let text = include_str!("sizes.txt");
    let checked = check(text);
    for (line, rule) in (1..).zip(text.lines()).filter(|(_, rule)| rule.starts_with('(')) {
        let here = checked.errors().filter(|error| checked.set.sources.location(error.span).line == line);
        let codes: Vec<&str> = here.map(|error| error.code).collect();
        assert!(codes.iter().all(|code| code.starts_with("size-")), "{rule}: {codes:?}");
        assert_eq!(codes.is_empty(), rule.ends_with("# ok"), "{rule}: {codes:?}");
    }
}

#[test]
fn a_rule_that_can_never_be_built_is_only_a_warning() {
    let checked = check("(('ineg@8', a), ('fneg', a))");
    let found: Vec<_> = checked.diagnostics.iter().map(|found| (found.severity, found.code)).collect();
    assert_eq!(found, [(Severity::Warning, "never-fires")]);
    assert!(check("(('ineg@8', a), ('fneg', a), allow 'never-fires')").diagnostics.is_empty());
}

#[test]
fn columns_count_characters_whatever_the_line_ends() {
    for end in ["\n", "\r\n", "\r"] {
        let checked = check(&format!("\u{feff}# ∀{end}\t(('iadd', é, 'ü@7'), é),{end}"));
        let location = checked.set.sources.location(checked.diagnostics[0].span);
        assert_eq!((location.line, location.column), (2, 17));
    }
}

/// No prefix of a file, and no file with a character missing, makes the compiler panic.
#[test]
fn damaged_files_get_diagnostics() {
    let text = include_str!("forms.rules");
    let mut refused = 0;
    for (at, character) in text.char_indices().step_by(23) {
        for damaged in [text[..at].to_owned(), [&text[..at], &text[at + character.len_utf8()..]].concat()] {
            refused += usize::from(!rendered(&check(&damaged)).is_empty());
        }
    }
    assert!(refused > text.len() / 23);
}

#[test]
fn a_space_before_the_bracket_of_a_call_is_pointed_out() {
    let checked = crate::support::check("(('iadd', a, 0), ('ishl', a, bit_size (a))),");
    let helps: Vec<_> = checked.errors().map(|error| error.help.as_deref()).collect();
    assert_eq!(helps, [Some("for a call or an index, remove the space")]);
}
