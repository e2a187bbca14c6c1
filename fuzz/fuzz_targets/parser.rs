//! Any text is parsed, each of its errors can be shown, and the editor's tree of it loses nothing but blanks.

#![no_main]

use rules_dsl::Sources;
use rules_dsl::internal::syntax::{self, SyntaxTree};
use rules_dsl::internal::{Findings, on_deep_stack};

fn parse(text: &str) {
    let (mut sources, mut findings) = (Sources::default(), Findings::default());
    let file = sources.add("fuzz.rules".as_ref(), text);
    let text = &sources.file(file).text;
    syntax::lower(file, &SyntaxTree::parse(text), &mut findings);
    for error in findings.finish() {
        error.render(&sources, false);
        sources.location(error.span);
    }
    let tokens: String = SyntaxTree::parse_partial(text).root().tokens().map(|token| token.text).collect();
    assert_eq!(tokens.replace(char::is_whitespace, ""), text.replace(char::is_whitespace, ""));
}

libfuzzer_sys::fuzz_target!(|text: &str| on_deep_stack(|| parse(text)).expect("a thread starts"));
