//! What editors know of the language keeps up with its grammar.

use std::collections::BTreeSet;

use crate::Folder;
use crate::client::Client;

fn keywords() -> BTreeSet<&'static str> {
    let is_keyword = |line: &&str| line.contains("!letter") || line.contains("_word ") && line.contains("= @{");
    let rules = include_str!("../../rules-dsl/src/syntax/grammar.pest").lines().filter(is_keyword);
    let strings = rules.flat_map(|line| line.split('"').skip(1).step_by(2));
    strings.filter(|word| !word.is_empty() && word.chars().all(char::is_alphabetic)).collect()
}

#[test]
fn the_textmate_grammar_has_every_keyword() {
    let grammar = include_str!("../../editors/vscode/syntaxes/nir-rules.tmLanguage.json");
    assert_eq!(serde_json::from_str::<serde_json::Value>(grammar).unwrap()["scopeName"], "source.nir-rules");
    let words: BTreeSet<&str> = grammar.split(['(', '|', ')', ':']).collect();
    assert!(keywords().len() > 25);
    assert_eq!(keywords().difference(&words).collect::<Vec<_>>(), [&""; 0]);
}

#[test]
fn completion_has_every_keyword() {
    let folder = Folder::with(&[]);
    let offered = Client::start(&folder).completions("‸");
    assert_eq!(keywords().into_iter().filter(|word| !offered.contains(&word.to_string())).collect::<Vec<_>>(), [""; 0]);
}
