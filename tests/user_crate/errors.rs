//! What rustc shows for mistakes. In the sources, ``//~ `TOKENS` TEXT`` asks for an error that underlines those tokens,
//! starting on the line above, and says that text. Without tokens, it underlines the whole invocation that ends there.

use serde_json::Value;

use crate::cargo::{Crate, dependency, run};

/// The first has errors that come as macros expand, after which rustc need not check the types of the second.
const SOURCES: [(&str, &str); 2] = [
    ("src/bin/wrong_rules.rs", include_str!("sources/wrong_rules.rs")),
    ("src/bin/wrong_types.rs", include_str!("sources/wrong_types.rs")),
];

#[derive(Debug)]
struct Error {
    file: String,
    /// The first line of the tokens, or the last of an invocation.
    line: usize,
    tokens: Option<String>,
    text: String,
}

fn reported(message: &Value) -> Option<Error> {
    let mut span = message["spans"].as_array()?.iter().find(|span| span["is_primary"] == true)?;
    // Of an error inside a macro of the standard library, rustc shows the call.
    while !span["file_name"].as_str()?.starts_with("src/") {
        span = &span["expansion"]["span"];
    }
    let (file, number) = (span["file_name"].as_str()?, |name: &str| span[name].as_u64().unwrap() as usize);
    let source = SOURCES.iter().find(|(name, _)| *name == file);
    let tokens = source.map(|(_, source)| &source[number("byte_start")..number("byte_end")]);
    let tokens = tokens.filter(|tokens| !tokens.starts_with("rules_macro::rules!")).map(str::to_owned);
    let line = number(if tokens.is_some() { "line_start" } else { "line_end" });
    // The rendered message quotes the source, and with it what is asked for.
    let text = message["rendered"].as_str()?.lines().filter(|line| !line.contains("//~")).collect();
    Some(Error { file: file.to_owned(), line, tokens, text })
}

fn expected((file, source): (&str, &str)) -> Vec<Error> {
    let (mut errors, mut line) = (Vec::new(), 0);
    for (number, text) in (1..).zip(source.lines()) {
        let Some(wish) = text.trim().strip_prefix("//~ ") else {
            line = number;
            continue;
        };
        let parts = wish.strip_prefix('`').and_then(|wish| wish.split_once("` "));
        let (tokens, text) = parts.map_or((None, wish), |(tokens, text)| (Some(tokens.to_owned()), text));
        errors.push(Error { file: file.to_owned(), line, tokens, text: text.to_owned() });
    }
    errors
}

#[test]
fn each_mistake_is_an_error_at_its_tokens() {
    let dependencies = ["rules-macro", "rules-runtime"].map(|name| dependency(name, name)).concat();
    let user = Crate::new("mistakes", 2024, &format!("[dependencies]\n{dependencies}"));
    SOURCES.iter().for_each(|(name, text)| user.write(name, text));
    user.write("src/program.rs", include_str!("sources/program.rs"));
    user.write("exact.rules", "opcode neg(a: float) -> float\n\n(('neg', ('neg', ('neg', a))), ('!neg', a)),\n");

    // A build stops where a check would, and finds the dependencies built.
    let built = run(&mut user.cargo("build --keep-going --message-format=json"));
    let records = built.output.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let errors = records.filter(|record| record["message"]["level"] == "error");
    let reported: Vec<Error> = errors.filter_map(|record| reported(&record["message"])).collect();
    let expected: Vec<Error> = SOURCES.into_iter().flat_map(expected).collect();

    let meets = |got: &Error, wish: &Error| {
        (&got.file, got.line, &got.tokens) == (&wish.file, wish.line, &wish.tokens) && got.text.contains(&wish.text)
    };
    let missing: Vec<&Error> = expected.iter().filter(|wish| !reported.iter().any(|got| meets(got, wish))).collect();
    let extra: Vec<&Error> = reported.iter().filter(|got| !expected.iter().any(|wish| meets(got, wish))).collect();
    assert!(
        !built.succeeded && missing.is_empty() && extra.is_empty(),
        "missing: {missing:#?}\nnot asked for: {extra:#?}\n{}",
        built.messages
    );
}
