//! What parses is formatted to the same tree with the same comments, and a second run changes nothing.

#![no_main]

use rules_dsl::Sources;
use rules_dsl::internal::syntax::{self, SyntaxTree, TokenKind};
use rules_dsl::internal::{Findings, on_deep_stack};

/// The abstract syntax without its places, and the comments.
fn contents(text: &str) -> (String, Vec<String>) {
    let mut sources = Sources::default();
    let file = sources.add("fuzz.rules".as_ref(), text);
    let tree = SyntaxTree::parse(&sources.file(file).text);
    let items = format!("{:?}", syntax::lower(file, &tree, &mut Findings::default()));
    let items = items.split("Span {").map(|part| part.split_once('}').map_or(part, |(_, rest)| rest));
    let comments = tree.root().tokens().filter(|token| token.kind == TokenKind::Comment);
    (items.collect(), comments.map(|comment| comment.text.trim_end().to_owned()).collect())
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let format = |text: &str| rules_ide::format("fuzz.rules".as_ref(), text).expect("a thread starts").ok();
    let Some(formatted) = format(text) else { return };
    assert_eq!(format(&formatted).as_ref(), Some(&formatted));
    on_deep_stack(|| assert_eq!(contents(&formatted), contents(text), "{formatted}")).expect("a thread starts");
});
