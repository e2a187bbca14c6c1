//! Where lines break. What fits on a line stays on it; the rest is broken at its outermost operators and keywords first.

use std::ops::Range;

use itertools::Itertools;
use rules_dsl::internal::syntax::SyntaxTree;

use super::words::{Role, Word, Words};

const WIDTH: usize = 120;
const INDENT: usize = 2;
/// Deeper nesting is indented no further, so that a line always has room and the output stays in proportion.
const DEEPEST: usize = 60;

/// The formatted text of a file that parses.
pub fn layout(tree: &SyntaxTree) -> String {
    let Words { words, items, .. } = Words::new(tree);
    let mut printer = Printer::new(&words);
    let mut indent = 0;
    for item in items {
        if words[item.start].role == Role::Close {
            printer.line(item.start, indent, indent - INDENT);
            indent -= INDENT;
        } else {
            printer.line(item.start, indent, indent);
        }
        printer.item(item.clone(), indent);
        indent += if words[item.end - 1].role == Role::Open { INDENT } else { 0 };
    }
    printer.line(words.len() - 1, 0, 0);
    printer.out
}

struct Printer<'a> {
    words: &'a [Word<'a>],
    /// Where each word would start and end if all stood on one line. Comments count as more than any line holds.
    extents: Vec<Range<usize>>,
    /// For each word, the one after it; for an opening bracket, the one after its partner.
    after: Vec<usize>,
    out: String,
    column: usize,
    /// The last word before which a line was started.
    line_start: usize,
    lines: usize,
}

fn width(word: &Word<'_>) -> usize {
    word.text.chars().count()
}

fn is_spaced(before: &Word<'_>, word: &Word<'_>) -> bool {
    let is_call = word.role == Role::Open && word.text != "{" && matches!(before.role, Role::Value | Role::Close);
    let is_attached = is_call || matches!(word.role, Role::Close | Role::Comma) || word.text == ":";
    !(is_attached || before.role.opens() || before.role == Role::Prefix)
}

impl<'a> Printer<'a> {
    fn new(words: &'a [Word<'a>]) -> Self {
        let (mut extents, mut after, mut open) = (Vec::<Range<usize>>::new(), Vec::new(), Vec::new());
        for (index, word) in words.iter().enumerate() {
            let space = usize::from(index > 0 && is_spaced(&words[index - 1], word));
            let start =
                extents.last().map_or(0, |last| last.end) + if word.comments.is_empty() { space } else { WIDTH };
            extents.push(start..start + width(word));
            after.push(index + 1);
            match &*word.text {
                "(" | "[" => open.push(index),
                ")" | "]" => open.pop().into_iter().for_each(|partner| after[partner] = index + 1),
                _ => {}
            }
        }
        Printer { words, extents, after, out: String::new(), column: 0, line_start: 0, lines: 0 }
    }

    /// The words of `range` that lie in none of its brackets, and the opening brackets.
    fn outermost(&self, range: Range<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(range.start), |&index| self.after.get(index).copied())
            .take_while(move |&index| index < range.end)
    }

    /// `range`, cut before each outermost word that is a `separator`.
    fn parts(&self, range: Range<usize>, separator: impl Fn(usize) -> bool) -> Vec<Range<usize>> {
        let starts = self.outermost(range.clone()).filter(|&index| index == range.start || separator(index));
        starts.chain([range.end]).tuple_windows().map(|(start, end)| start..end).collect()
    }

    /// The elements between a pair of brackets, each with its comma.
    fn elements(&self, inside: Range<usize>) -> Vec<Range<usize>> {
        self.parts(inside, |index| self.words[index - 1].role == Role::Comma)
    }

    fn flat_width(&self, range: &Range<usize>) -> usize {
        self.extents[range.end - 1].end - self.extents[range.start].start
    }

    /// Whether `range` fits on the current line, with `tail` columns after it.
    fn fits(&self, range: &Range<usize>, tail: usize) -> bool {
        let first = range.start;
        let gap = if first == self.line_start { 0 } else { self.extents[first].start - self.extents[first - 1].end };
        self.column + gap + self.flat_width(range) + tail <= WIDTH
    }

    fn break_line(&mut self, indent: usize, leaves_blank_line: bool) {
        if !self.out.is_empty() {
            self.out.push_str(if leaves_blank_line { "\n\n" } else { "\n" });
        }
        self.column = indent.min(DEEPEST);
        self.out.extend(std::iter::repeat_n(' ', self.column));
        self.lines += 1;
    }

    /// Writes the comments before a word at `inner`, and starts its line at `indent`. Blank lines stay between the
    /// items of a block and the elements of a list.
    fn line(&mut self, index: usize, inner: usize, indent: usize) {
        let (word, before) = (&self.words[index], self.words[index.saturating_sub(1)].role);
        let mut is_first = before.opens();
        for (place, comment) in word.comments.iter().enumerate() {
            if place == 0 && comment.breaks == 0 && index > 0 {
                self.out.push_str("  ");
            } else {
                self.break_line(inner, comment.breaks > 1 && !is_first);
                is_first = false;
            }
            self.out.push_str(comment.text);
        }
        let is_last = word.role == Role::Close || word.text.is_empty();
        self.break_line(indent, word.follows_blank_line && !is_first && !is_last);
        self.line_start = index;
    }

    /// Starts a line within an item, where only a comment keeps a blank line before it.
    fn wrap(&mut self, index: usize, indent: usize) {
        if self.words[index].comments.is_empty() {
            self.break_line(indent, false);
            self.line_start = index;
        } else {
            self.line(index, indent, indent);
        }
    }

    /// Writes words on the current line, or at `indent` after a comment.
    fn write(&mut self, range: Range<usize>, indent: usize) {
        for index in range {
            let word = &self.words[index];
            if index != self.line_start && !word.comments.is_empty() {
                self.line(index, indent, if word.role == Role::Close { indent.saturating_sub(INDENT) } else { indent });
            }
            if index != self.line_start && is_spaced(&self.words[index - 1], word) {
                self.out.push(' ');
                self.column += 1;
            }
            self.out.push_str(&word.text);
            self.column += width(word);
        }
    }

    /// A declaration that is too long has a line for each clause, and one for its meaning if that then fits.
    fn item(&mut self, range: Range<usize>, indent: usize) {
        if self.fits(&range, 0) {
            return self.write(range, indent);
        }
        let mut clauses = self.parts(range, |index| self.words[index].role == Role::Clause).into_iter();
        let Some(head) = clauses.next() else { return };
        let equals = self.outermost(head.clone()).find(|&index| self.words[index].text == "=");
        match equals.map(|equals| (head.start..equals + 1, equals + 1..head.end)) {
            Some((name, body)) if !self.fits(&head, 0) => {
                self.expression(name, indent, 0);
                let is_list = matches!(self.words[body.start].role, Role::List | Role::Comprehension);
                let is_bracketed = is_list && self.after[body.start] == body.end;
                let fits_alone = (indent + INDENT).min(DEEPEST) + self.flat_width(&body) <= WIDTH;
                let moves = !self.fits(&body, 0) && (fits_alone || !is_bracketed);
                if moves {
                    self.wrap(body.start, indent + INDENT);
                }
                self.expression(body, indent + if moves { INDENT } else { 0 }, 0);
            }
            _ => self.expression(head, indent, 0),
        }
        for clause in clauses {
            self.wrap(clause.start, indent + INDENT);
            self.expression(clause, indent + INDENT, 0);
        }
    }

    /// `indent` is that of the line on which it starts, and `tail` the width of what must follow it on its last.
    fn expression(&mut self, range: Range<usize>, indent: usize, tail: usize) {
        if self.fits(&range, tail) {
            return self.write(range, indent);
        }
        let is_keyword = |index: usize, keywords: &[&str]| {
            self.words[index].role == Role::Keyword && keywords.contains(&&*self.words[index].text)
        };
        let separators: [&dyn Fn(usize) -> bool; 3] =
            [&|index| is_keyword(index, &["for", "else", "syntax"]), &|index| is_keyword(index, &["if"]), &|index| {
                self.words[index].role == Role::Infix
            }];
        match separators.into_iter().map(|separator| self.parts(range.clone(), separator)).find(|parts| parts.len() > 1)
        {
            Some(parts) => self.fill(parts, indent, indent + INDENT, tail),
            None => self.operand(range, indent, tail),
        }
    }

    /// Puts as many parts on each line as fit there whole. The first follows what is written, at `first_indent`.
    fn fill(&mut self, parts: Vec<Range<usize>>, first_indent: usize, indent: usize, tail: usize) {
        let (count, mut was_broken) = (parts.len(), false);
        for (place, part) in parts.into_iter().enumerate() {
            let tail = if place + 1 == count { tail } else { 0 };
            if place > 0 && (was_broken || !self.fits(&part, tail)) {
                self.wrap(part.start, indent);
            }
            let lines = self.lines;
            self.expression(part, if place == 0 { first_indent } else { indent }, tail);
            was_broken = self.lines != lines;
        }
    }

    /// Words with no operator or keyword between them: only their brackets can be broken.
    fn operand(&mut self, range: Range<usize>, indent: usize, tail: usize) {
        let groups: Vec<usize> = self.outermost(range.clone()).filter(|&index| self.after[index] > index + 2).collect();
        let mut done = range.start;
        for (place, &open) in groups.iter().enumerate() {
            self.write(done..open, indent + INDENT);
            done = self.after[open];
            let (end, tail) = groups.get(place + 1).map_or((range.end, tail), |&next| (next + 1, 0));
            let until_comment = (done..end).take_while(|&index| self.words[index].comments.is_empty()).last();
            let following = until_comment.map_or(0, |last| self.extents[last].end - self.extents[done - 1].end);
            self.group(open..done, indent, following + tail);
        }
        self.write(done..range.end, indent + INDENT);
    }

    /// A tuple hangs from its first element, as `('opcode',` does. A list has its brackets on lines of their own.
    fn group(&mut self, range: Range<usize>, indent: usize, tail: usize) {
        if self.fits(&range, tail) {
            return self.write(range, indent);
        }
        let (open, inside, close, inner) =
            (range.start, range.start + 1..range.end - 1, range.end - 1, indent + INDENT);
        self.write(open..open + 1, inner);
        match self.words[open].role {
            Role::List => self.list(inside, inner),
            Role::Comprehension => {
                self.line(inside.start, inner, inner);
                self.expression(inside, inner, 0);
            }
            _ => {
                let tail = if self.words[close].comments.is_empty() { tail + 1 } else { 0 };
                if !self.words[inside.start].comments.is_empty() {
                    self.wrap(inside.start, inner);
                }
                self.fill(self.elements(inside), inner, inner, tail);
                return self.write(close..close + 1, inner);
            }
        }
        self.line(close, inner, indent);
        self.write(close..close + 1, indent);
    }

    /// Elements without brackets share lines, and others have one each.
    fn list(&mut self, inside: Range<usize>, indent: usize) {
        let is_plain = self.outermost(inside.clone()).count() == inside.len();
        for element in self.elements(inside.clone()) {
            let tail = usize::from(element.end == inside.end);
            let stands_apart = element.start == inside.start || self.words[element.start].follows_blank_line;
            if !is_plain || stands_apart || !self.fits(&element, tail) {
                self.line(element.start, indent, indent);
            }
            self.expression(element, indent, tail);
        }
        self.out.push(',');
    }
}
