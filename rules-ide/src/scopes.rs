//! The names that `let`s, loops and parameters bind, told from tokens alone.

use rules_dsl::syntax::next_item;

use crate::tokens::{Kind, Token};

#[derive(Clone, Copy)]
pub struct Binding<'a> {
    pub name: Token<'a>,
    /// The word that starts what binds it, such as `let` or `for`.
    pub keyword: Token<'a>,
    pub is_let: bool,
}

/// An open bracket, and the names that are visible in it.
struct Frame<'a> {
    bracket: Token<'a>,
    bindings: Vec<Binding<'a>>,
}

/// The bindings that are visible at `offset`, each before those that it hides. `tokens` has no comments.
pub fn visible<'a>(text: &str, tokens: &[Token<'a>], offset: usize) -> Vec<Binding<'a>> {
    let file = Token { kind: Kind::Open, text: "{", start: 0 };
    let mut frames = vec![Frame { bracket: file, bindings: Vec::new() }];
    let (mut in_lists, mut in_blocks, mut for_next_block) = (Vec::new(), Vec::new(), Vec::new());
    let mut close = |frame: Frame<'a>, end: usize| {
        if (frame.bracket.start..=end).contains(&offset) {
            if frame.bracket.text == "[" { &mut in_lists } else { &mut in_blocks }
                .extend(frame.bindings.into_iter().rev());
        }
    };
    for (index, &token) in tokens.iter().enumerate() {
        // Braces are trusted over other brackets, which may be left open while a rule is typed.
        if matches!(token.text, "{" | "}") || declares(&tokens[index..]) {
            while let Some(frame) = frames.pop_if(|frame| frame.bracket.text != "{") {
                close(frame, token.start);
            }
        }
        let (depth, rest) = (frames.len(), &tokens[index + 1..]);
        let Some(Frame { bracket, bindings }) = frames.last_mut() else { break };
        let binding = |&name: &Token<'a>| Binding { name, keyword: token, is_let: false };
        match token.text {
            "{" => {
                // From the header on, so that a loop's names are known where they are bound.
                let start = for_next_block.first().map_or(token.start, |first: &Binding<'_>| first.name.start);
                frames.push(Frame { bracket: Token { start, ..token }, bindings: std::mem::take(&mut for_next_block) });
            }
            "(" | "[" => frames.push(Frame { bracket: token, bindings: Vec::new() }),
            "}" | ")" | "]" if depth > 1 && (token.text == "}") == (bracket.text == "{") => {
                frames.pop().into_iter().for_each(|frame| close(frame, token.start));
            }
            "for" => {
                let targets = rest.iter().take_while(|token| !matches!(token.text, "in" | "for" | "{"));
                let names = targets.filter(|token| token.kind == Kind::Name).map(binding);
                if bracket.text == "[" { bindings } else { &mut for_next_block }.extend(names);
            }
            "let" if declares(&tokens[index..]) => bindings.push(Binding { is_let: true, ..binding(&rest[0]) }),
            _ => {}
        }
    }
    frames.into_iter().rev().for_each(|frame| close(frame, text.len()));
    in_lists.into_iter().chain(parameters(text, tokens, offset)).chain(in_blocks).collect()
}

/// Whether `tokens` start with a keyword, a name, and its parameters or value.
fn declares(tokens: &[Token<'_>]) -> bool {
    let [keyword, name, next, ..] = tokens else { return false };
    matches!(keyword.text, "let" | "opcode" | "conversion" | "condition" | "constant")
        && matches!(name.kind, Kind::Name | Kind::String)
        && matches!(next.text, "(" | "=")
}

/// Those of the declaration at `offset`.
fn parameters<'a>(text: &str, tokens: &[Token<'a>], offset: usize) -> Vec<Binding<'a>> {
    let start = (0..tokens.partition_point(|token| token.start <= offset)).rfind(|&index| declares(&tokens[index..]));
    let Some(start) = start.filter(|&start| offset <= next_item(text, tokens[start].start)) else {
        return Vec::new();
    };
    let pairs = tokens[start + 2..].windows(2).take_while(|pair| !matches!(pair[0].text, ")" | "="));
    let names = pairs.filter(|pair| matches!(pair[0].text, "(" | ",") && pair[1].kind == Kind::Name);
    names.map(|pair| Binding { name: pair[1], keyword: tokens[start], is_let: false }).collect()
}
