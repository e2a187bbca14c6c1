//! Recognises Python, and a little C, in an item that does not parse, and says how the same is written here.

use std::ops::Range;

use super::brackets;
use super::parser::skip_blank;
use crate::diagnostic::Diagnostic;
use crate::source::{FileId, Span};

const IMPORT: &str = "`nir-rules import FILE.py` converts a whole rule file of Mesa's";

/// The error for the item at `start`, which stops making sense at `at`, if a known idiom is the cause.
pub fn idiom(file: FileId, text: &str, start: usize, at: usize) -> Option<Diagnostic> {
    let item = BrokenItem { file, text, start, at };
    item.statement().or_else(|| item.expression())
}

/// How long the string in triple quotes is with which `text` starts. Its lines are not to be read as items.
pub fn triple_quoted(text: &str) -> Option<usize> {
    let quotes = ["\"\"\"", "'''"].into_iter().find(|quotes| text.starts_with(quotes))?;
    Some(text[quotes.len()..].find(quotes).map_or(quotes.len(), |inside| inside + 2 * quotes.len()))
}

struct BrokenItem<'a> {
    file: FileId,
    text: &'a str,
    start: usize,
    at: usize,
}

fn is_letter(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// The name at the start of `text`, and what follows it and its blanks.
fn split_name(text: &str) -> (&str, &str) {
    let (name, rest) = text.split_at(text.find(|c| !is_letter(c)).unwrap_or(text.len()));
    (name, rest.trim_start_matches([' ', '\t']))
}

impl BrokenItem<'_> {
    fn span(&self, bytes: Range<usize>) -> Span {
        Span::new(self.file, bytes)
    }

    /// Where a tail of the text starts.
    fn offset(&self, tail: &str) -> usize {
        self.text.len() - tail.len()
    }

    fn python(&self, bytes: Range<usize>, what: &str, help: &str) -> Diagnostic {
        let message = format!("{what} is Python, which a `.rules` file does not take");
        Diagnostic::error("syntax", self.span(bytes), message).note(IMPORT).help(help)
    }

    fn lambda(&self, bytes: Range<usize>) -> Diagnostic {
        self.python(bytes, "`lambda`", "name the function: `let NAME(x, …) = VALUE`")
    }

    fn statement(&self) -> Option<Diagnostic> {
        let (start, whole) = (self.start, &self.text[self.start..]);
        if triple_quoted(whole).is_some() {
            return Some(self.python(start..start + 3, "a string in triple quotes", "a comment starts with `#`"));
        }
        if whole.starts_with("//") || whole.starts_with("/*") {
            let error = Diagnostic::error("syntax", self.span(start..start + 2), "this is a comment in C's style");
            return Some(error.help("a comment starts with `#`, and ends with its line"));
        }
        // `let f = lambda` is a whole item, so the error comes with the next.
        if let Some(before) = self.text[..start].trim_end_matches(' ').strip_suffix("lambda")
            && !before.ends_with(is_letter)
        {
            return Some(self.lambda(before.len()..before.len() + "lambda".len()));
        }
        let (name, rest) = split_name(whole);
        let help = match name {
            "" => return None,
            "import" | "from" => "remove it; `include 'FILE'` reads another `.rules` file",
            "def" => "a function is one expression: `let NAME(x, …) = VALUE`",
            "else" | "elif" => "write a second block with the opposite test: `if not (TEST) { … }`",
            "while" => "loop over a list: `for NAME in range(…) { … }`",
            "assert" | "with" | "class" | "return" | "continue" | "break" => {
                "remove it; a file holds only rules, declarations, `let`, `for` and `if`"
            }
            _ => return self.assignment(name, rest).or_else(|| self.list_method(name, rest)),
        };
        Some(self.python(start..start + name.len(), &format!("`{name}`"), help))
    }

    fn assignment(&self, name: &str, rest: &str) -> Option<Diagnostic> {
        let operator = ["+=", "="].into_iter().find(|sign| rest.starts_with(sign) && !rest.starts_with("=="))?;
        let (start, end) = (self.start, self.offset(rest) + operator.len());
        let value = skip_blank(self.text, end);
        // A list of rules starts `[((`, or is empty and is filled later.
        let next = |at: usize, mark: char| self.text[at..].starts_with(mark).then(|| skip_blank(self.text, at + 1));
        let starts_rules = |first| next(first, ']').or_else(|| next(next(first, '(')?, '('));
        let what = format!("`{name} {operator}`");
        Some(if operator == "+=" || next(value, '[').and_then(starts_rules).is_some() {
            self.python(start..end, &what, "remove it: rules stand in the file by themselves, alone or in a list")
                .edit(self.span(start..value), "")
        } else {
            self.python(start..end, &what, &format!("write `let {name} =`")).edit(self.span(start..start), "let ")
        })
    }

    fn list_method(&self, name: &str, rest: &str) -> Option<Diagnostic> {
        let (method, arguments) = split_name(rest.strip_prefix('.')?);
        let call = self.start..self.offset(arguments);
        matches!(method, "extend" | "append").then(|| {
            let help =
                "remove it, and end the rules with `,`: they stand in the file by themselves, alone or in a list";
            let error = self.python(call.clone(), &format!("`{name}.{method}(…)`"), help).edit(self.span(call), "");
            let end = brackets::closing(arguments).map(|close| self.offset(arguments) + close + 1);
            end.into_iter().fold(error, |error, end| error.edit(self.span(end..end), ","))
        })
    }

    fn expression(&self) -> Option<Diagnostic> {
        let (at, before, rest) = (self.at, &self.text[self.start..self.at], &self.text[self.at..]);
        let trimmed = before.trim_end();
        let last_name = &trimmed[trimmed.trim_end_matches(is_letter).len()..];
        let last = self.start + trimmed.len() - last_name.len()..self.start + trimmed.len();
        let (next_name, after) = split_name(rest);
        let inside = brackets::unclosed(before).map(|open| &before[open..=open]);
        let (keyword, _) = split_name(before);
        let found = at..at + 1;
        Some(match rest.chars().next()? {
            '\'' | '"' if last.end == at && matches!(last_name, "f" | "F") => self
                .python(last.clone(), "an f-string", "remove the `f`: any string takes values in braces")
                .edit(self.span(last), ""),
            '.' => self.attribute(last_name, last)?,
            ':' if inside.is_none() && matches!(keyword, "for" | "if") => {
                self.python(found, "a block that starts with `:`", "put the block in braces: `{ … }`")
            }
            ':' if inside == Some("[") => {
                self.python(found, "a slice", "pick the items: `[list[i] for i in range(START, END)]`")
            }
            '{' if trimmed.ends_with(['=', '(', '[', ',']) || last_name == "in" => {
                self.python(found, "a dictionary or a set", "write a list, of pairs if need be: `[(KEY, VALUE), …]`")
            }
            '\\' => self.python(found.clone(), "a `\\` that joins lines", "remove it").edit(self.span(found), ""),
            _ if last_name == "lambda" => self.lambda(last),
            _ if next_name == "not" && split_name(after).0 == "in" => {
                self.python(at..self.offset(after) + 2, "`not in`", "write `not (x in list)`")
            }
            _ if next_name == "is" => self.python(at..at + 2, "`is`", "compare with `==` or `!=`"),
            _ if next_name == "for" && inside == Some("(") => {
                self.python(at..at + 3, "a generator in round brackets", "write a list: `[VALUE for NAME in LIST]`")
            }
            _ => return None,
        })
    }

    /// The text at `at` is a `.`, after the name `owner` if there is one.
    fn attribute(&self, owner: &str, owner_bytes: Range<usize>) -> Option<Diagnostic> {
        let (name, _) = split_name(&self.text[self.at + 1..]);
        let whole = owner_bytes.start..self.at + 1 + name.len();
        let what = format!("`{owner}.{name}`");
        let is_lanes = rules_runtime::Swizzle::parse(name).is_some() && !owner.is_empty();
        Some(match (owner, name, crate::expand::literal_named(name)) {
            (_, "", _) => return None,
            (_, "format", _) => self.python(whole, "`.format`", "put the value into the string: `'iadd@{size}'`"),
            ("math" | "np" | "numpy", _, Some(literal)) => {
                self.python(whole.clone(), &what, &format!("write `{literal}`")).edit(self.span(whole), literal)
            }
            ("math" | "np" | "numpy", ..) => {
                self.python(whole, &what, "write the number, or compute it with operators")
            }
            ("itertools", ..) => self.python(whole, &what, "nest one `for` in another"),
            ("nir_algebraic", ..) => self.python(whole, &what, "remove it; `pass NAME { … }` makes a pass"),
            _ if is_lanes => {
                let error = Diagnostic::error("syntax", self.span(whole.clone()), "a swizzle stands inside quotes");
                error.help(format!("write `'{owner}.{name}'`")).edit(self.span(whole), format!("'{owner}.{name}'"))
            }
            _ => self.python(whole, &what, "values have no methods; use operators, comprehensions and `let`"),
        })
    }
}

/// What to write in place of a function of Python's, or of Mesa's `nir_algebraic`.
pub fn instead_of_function(name: &str) -> Option<&'static str> {
    Some(match name {
        "str" | "format" => "put the value into a string: `'iadd@{size}'`",
        "int" => "`//` divides integers, and rounds down",
        "list" | "tuple" => "write `[*items]` or `(*items,)`",
        "enumerate" => "write `zip(range(len(items)), items)`",
        "pow" => "write `base ** exponent`",
        "min" | "max" | "abs" => "choose with `x if TEST else y`",
        "ignore_exact" => "mark the opcode: `'op(ignore_exact)'`",
        _ => return None,
    })
}
