//! Lines, words and numbers, whatever the opcodes. Every word is a slice of the text, so its address gives its place for an error.

use rules_runtime::Swizzle;
use rules_runtime::internal::word::mask;

/// Why text is no valid list of functions.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{line}:{column}: {message}")]
#[non_exhaustive]
pub struct ParseError {
    /// The line, from 1.
    pub line: usize,
    /// The character in the line, from 1.
    pub column: usize,
    /// What is wrong.
    pub message: String,
}

/// The word at fault, and what is wrong with it.
pub type Parsed<'a, T> = Result<T, (&'a str, String)>;

/// Reads each function of a text with `read`, which gets its name, the first word of its header, and the lines after.
pub fn read_functions<'a, F>(
    text: &'a str,
    read: impl Fn(&'a str, &'a str, &mut Lines<'a>) -> Parsed<'a, F>,
) -> Result<Vec<F>, ParseError> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    functions(Lines(text.split(['\n', '\r'])), read).map_err(|(word, message)| {
        let before = &text[..word.as_ptr().addr() - text.as_ptr().addr()];
        let column = 1 + before.chars().rev().take_while(|c| !['\n', '\r'].contains(c)).count();
        ParseError { line: 1 + before.matches(['\n', '\r']).count() - before.matches("\r\n").count(), column, message }
    })
}

fn functions<'a, F>(
    mut lines: Lines<'a>,
    read: impl Fn(&'a str, &'a str, &mut Lines<'a>) -> Parsed<'a, F>,
) -> Parsed<'a, Vec<F>> {
    let mut functions = Vec::new();
    while let Some(mut header) = lines.next() {
        let Some(keyword) = header.next() else { continue };
        let name = header.next().and_then(|name| name.strip_prefix('@')).filter(|_| keyword == "func");
        let name =
            name.and_then(|name| name.strip_suffix('{').or_else(|| (header.next() == Some("{")).then_some(name)));
        let Some(name) = name else { return Err((keyword, "expected `func @NAME {`".to_owned())) };
        header.finish()?;
        functions.push(read(name, keyword, &mut lines)?);
    }
    Ok(functions)
}

/// The lines of a text, without their comments.
pub struct Lines<'a>(std::str::Split<'a, [char; 2]>);

impl<'a> Iterator for Lines<'a> {
    type Item = Words<'a>;

    #[inline]
    fn next(&mut self) -> Option<Words<'a>> {
        self.0.next().map(|line| Words { rest: line.split_once('#').map_or(line, |(code, _)| code) })
    }
}

/// The words of a line. Commas count as blanks.
#[derive(Clone)]
pub struct Words<'a> {
    /// What has not been read.
    pub rest: &'a str,
}

impl<'a> Iterator for Words<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        let parts_words = |byte: u8| byte == b',' || byte.is_ascii_whitespace();
        let start = self.rest.bytes().position(|byte| !parts_words(byte))?;
        let length = self.rest[start..].bytes().position(parts_words).unwrap_or(self.rest.len() - start);
        let word;
        (word, self.rest) = self.rest[start..].split_at(length);
        Some(word)
    }
}

impl<'a> Words<'a> {
    /// The next word, as `read` takes it.
    pub fn expect<T>(&mut self, what: &str, read: impl FnOnce(&'a str) -> Option<T>) -> Parsed<'a, T> {
        match self.next() {
            Some(word) => read(word).ok_or_else(|| expected(what, word)),
            None => Err((self.rest, format!("expected {what} before the end of the line"))),
        }
    }

    /// Fails if a word is left.
    pub fn finish(&mut self) -> Parsed<'a, ()> {
        self.next().map_or(Ok(()), |extra| Err(expected("the end of the line", extra)))
    }
}

/// Whether the text form can hold `name` as one word.
pub fn is_word(name: &str) -> bool {
    !name.is_empty() && !name.contains(|c: char| c.is_whitespace() || c.is_control() || "#,{}".contains(c))
}

/// A word as a message can show it.
pub fn quoted(word: &str) -> String {
    format!("`{}`", word[..word.floor_char_boundary(60)].escape_debug())
}

/// The error for a word that is not `what`.
pub fn expected<'a>(what: &str, word: &'a str) -> (&'a str, String) {
    (word, format!("expected {what}, found {}", quoted(word)))
}

/// Hexadecimal bits, or a decimal integer that may be negative.
pub fn number(word: &str, bits: u8) -> Parsed<'_, u128> {
    let fits = |value: &u128| *value <= mask(bits);
    let value = match (word.strip_prefix("0x").or_else(|| word.strip_prefix("0X")), word.starts_with('-')) {
        (Some(digits), _) => u128::from_str_radix(digits, 16).ok().filter(fits),
        (None, false) => word.parse().ok().filter(fits),
        (None, true) => {
            let value = word.parse().ok().filter(|&value: &i128| value >= !(mask(bits) >> 1) as i128);
            value.map(|value| value as u128 & mask(bits))
        }
    };
    value.ok_or_else(|| expected(&format!("a number of {bits} bits"), word))
}

/// The name of the value that an operand reads, and its swizzle.
#[inline]
pub fn split_operand(word: &str) -> Parsed<'_, (&str, Option<Swizzle>)> {
    if !word.starts_with('%') {
        return Err(expected("a value such as `%3` or `%3.xy`", word));
    }
    let Some((name, letters)) = word.split_once('.') else { return Ok((word, None)) };
    let swizzle =
        Swizzle::parse(letters).ok_or_else(|| expected("1 to 16 of the letters `xyzwefghijklmnop`", letters))?;
    Ok((name, Some(swizzle)))
}
