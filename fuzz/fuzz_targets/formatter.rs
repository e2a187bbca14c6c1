//! What parses is formatted to the same tree with the same comments, and a second run changes nothing.

#![no_main]

use rules_dsl::{Findings, Sources, syntax};
use rules_ide::tokens::{Kind, tokens};

/// The syntax tree without its places.
fn tree(text: &str) -> String {
    let mut sources = Sources::default();
    let file = sources.add("fuzz.rules".as_ref(), text);
    let tree = format!("{:?}", syntax::parse(file, &sources.file(file).text, &mut Findings::default()));
    tree.split("Span {").map(|part| part.split_once('}').map_or(part, |(_, rest)| rest)).collect()
}

fn comments(text: &str) -> Vec<&str> {
    tokens(text).filter(|token| token.kind == Kind::Comment).map(|token| token.text.trim_end()).collect()
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let format = |text: &str| rules_ide::format("fuzz.rules".as_ref(), text).expect("a thread starts").ok();
    let Some(formatted) = format(text) else { return };
    assert_eq!(format(&formatted).as_ref(), Some(&formatted));
    assert_eq!(comments(&formatted), comments(text));
    assert_eq!(tree(&formatted), tree(text), "{formatted}");
});
