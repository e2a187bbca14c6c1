//! A short cut past pest for the commonest item: a rule of nothing but tuples, strings, names and numbers.
//!
//! It builds just the nodes that the grammar would, or else gives up; all errors are the grammar's. With it, a file
//! of rules parses two to three times as fast, which counts in each build and at each keystroke in an editor.

use super::SyntaxKind;
use super::tree::{Arena, NodeData};

/// The rule at `start`, with its comma. Nodes that were stored before it gave up stay in the arena, unused.
pub fn rule(text: &str, start: usize, nodes: &mut Arena) -> Option<NodeData> {
    let mut reader = Reader { text, at: start, nodes, elements: Vec::new() };
    let tuple = reader.tuple()?;
    reader.takes(',').then(|| reader.nodes.branch(SyntaxKind::rules, start..reader.at, [tuple]))
}

struct Reader<'a> {
    text: &'a str,
    at: usize,
    nodes: &'a mut Arena,
    /// The elements so far of all tuples that are open.
    elements: Vec<NodeData>,
}

impl<'a> Reader<'a> {
    /// Skips blanks, and gives what follows.
    fn rest(&mut self) -> &'a str {
        let rest = self.text[self.at..].trim_ascii_start();
        self.at = self.text.len() - rest.len();
        rest
    }

    fn takes(&mut self, mark: char) -> bool {
        let is_next = self.rest().starts_with(mark);
        self.at += usize::from(is_next);
        is_next
    }

    fn tuple(&mut self) -> Option<NodeData> {
        let (start, first) = (self.at, self.elements.len());
        self.takes('(').then_some(())?;
        while self.elements.len() == first || self.takes(',') {
            let element = self.element()?;
            self.elements.push(element);
        }
        self.takes(')').then(|| self.nodes.branch(SyntaxKind::group, start..self.at, self.elements.drain(first..)))
    }

    fn element(&mut self) -> Option<NodeData> {
        let (rest, start) = (self.rest(), self.at);
        let is_letter = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
        let (kind, length) = match rest.bytes().next()? {
            b'(' => return self.tuple(),
            b'-' if rest[1..].starts_with(|c: char| c.is_ascii_digit()) => {
                self.at += 1;
                let parts = [NodeData::leaf(SyntaxKind::prefix, start..self.at), self.element()?];
                return Some(self.nodes.branch(SyntaxKind::operation, start..self.at, parts));
            }
            b'\'' => {
                let last = 1 + rest.bytes().skip(1).position(|byte| matches!(byte, b'\'' | b'\n'))?;
                rest[last..].starts_with('\'').then_some((SyntaxKind::string, last + 1))?
            }
            b'0'..=b'9' => {
                let has_fraction = !rest.starts_with("0x") && !rest.starts_with("0X");
                (SyntaxKind::number, rest.bytes().position(|byte| !(is_letter(byte) || has_fraction && byte == b'.'))?)
            }
            first if is_letter(first) => (SyntaxKind::name, rest.bytes().position(|byte| !is_letter(byte))?),
            _ => return None,
        };
        self.at += length;
        Some(NodeData::leaf(kind, start..self.at))
    }
}

#[cfg(test)]
mod tests {
    use super::super::parser::Parser;
    use super::super::{SyntaxKind, SyntaxNode, SyntaxTree};
    use super::Arena;

    fn shape(node: SyntaxNode<'_>) -> String {
        format!("({:?} {:?} {})", node.kind(), node.range(), node.children().map(shape).collect::<String>())
    }

    #[test]
    fn it_gives_what_the_grammar_does_or_nothing() {
        let pieces = [
            "a", "not", "where", "'é'", "'{a}'", "'a", "1", "-1", "- 1", "-a", "1.5e3", "1e-3", "0x1f", "0x1.8", "1_0",
            "1a", "(a)", "(a,)", "(a, 1)", "()", "f(a, b)", "a é", "# c\n", "\r\n", "\u{c}", "\u{b}", " ", ",", ")",
            "[0]", "",
        ];
        let mut taken = 0;
        for (first, second) in pieces.iter().flat_map(|first| pieces.map(|second| (first, second))) {
            for text in
                [format!("({first}, {second}),"), format!("(a, {first}{second}),"), format!("(a, b){first}{second},")]
            {
                if super::rule(&text, 0, &mut Arena::default()).is_none() {
                    continue;
                }
                let mut grammar = Parser::new(&text, false);
                grammar.read(SyntaxKind::item, 0..text.len()).expect(&text);
                let [fast, slow] =
                    [SyntaxTree::parse(&text), grammar.finish()].map(|tree| tree.items().next().map(shape));
                assert_eq!(fast, slow, "{text}");
                taken += 1;
            }
        }
        assert!(taken > 200, "{taken}");
    }
}
