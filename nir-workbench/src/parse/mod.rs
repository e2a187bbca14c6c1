//! The text form over the opcodes that a rule file declares.
//!
//! What a line means depends on the types of its operands, which later lines may define. So a first pass takes the
//! labels and results of all lines, and a second the rest.

mod instruction;

use nir_core::ParseError;
use nir_core::internal::names::Names;
use nir_core::internal::words::{Lines, Parsed, Words, expected, is_word, quoted, read_functions};
use rules_dsl::RuleSet;
use rules_dsl::internal::function::{Draft, Function, Malformed, NO_VALUE};
use rules_runtime::internal::TypeClass;
use rules_runtime::{MAX_LANES, Value, ValueType};
use rustc_hash::FxHashMap;

/// Reads and verifies every function of a text.
pub fn parse<'a>(set: &'a RuleSet, text: &str) -> Result<Vec<Function<'a>>, ParseError> {
    read_functions(text, |name, header, lines| {
        if !is_word(name) {
            return Err((name, format!("{name:?} cannot name a function")));
        }
        let (values, labels, places) = Default::default();
        Reader { set, draft: Draft::new(set, name), values, labels, places }.function(header, lines)
    })
}

struct Reader<'a, 't> {
    set: &'a RuleSet,
    draft: Draft<'a>,
    values: Names<'t>,
    labels: FxHashMap<&'t str, usize>,
    /// For each value, the word that defines it and those of its operands.
    places: Vec<(&'t str, Vec<&'t str>)>,
}

/// A line after the first pass.
enum Line<'t> {
    Label(&'t str),
    Return(&'t str),
    Instruction(Results<'t>, Words<'t>),
}

/// What stands before the `=` of a line.
struct Results<'t> {
    /// The line's first word.
    first: &'t str,
    /// A `_` is `None`.
    named: Vec<Option<Value>>,
    /// The first of those, or else the instruction that gives no value.
    value: Value,
}

impl<'a, 't> Reader<'a, 't> {
    fn function(mut self, header: &'t str, lines: &mut Lines<'t>) -> Parsed<'t, Function<'a>> {
        let mut has_ended_block = false;
        for (index, line) in self.first_pass(header, lines)?.into_iter().enumerate() {
            has_ended_block = match line {
                Line::Label(_) if index == 0 => false,
                Line::Label(_) if has_ended_block => {
                    self.draft.start_block();
                    false
                }
                Line::Label(label) => {
                    return Err((label, "the block before this one must end with `jump`, `branch` or `return`".into()));
                }
                Line::Return(first) | Line::Instruction(Results { first, .. }, _) if has_ended_block => {
                    return Err(expected("a label or `}` after the end of a block", first));
                }
                Line::Return(_) => true,
                Line::Instruction(results, words) => self.instruction(&results, words)?,
            };
        }
        self.draft.finish(TypeClass::Int).map_err(|Malformed { value, operand, message }| {
            let (word, operands) = &self.places[value.index()];
            (*operand.and_then(|index| operands.get(index)).unwrap_or(word), message)
        })
    }

    fn first_pass(&mut self, header: &'t str, lines: &mut Lines<'t>) -> Parsed<'t, Vec<Line<'t>>> {
        let (mut read, mut block) = (Vec::new(), 0);
        for whole in lines {
            let mut words = whole.clone();
            let Some(first) = words.next() else { continue };
            let line = match first.strip_suffix(':').filter(|label| !label.starts_with('%')) {
                _ if first == "}" => return words.finish().map(|()| read),
                _ if first == "return" => words.finish().map(|()| Line::Return(first))?,
                Some(label) => {
                    block += usize::from(!read.is_empty());
                    if self.labels.insert(label, block).is_some() {
                        return Err((label, format!("there is already a block {}", quoted(label))));
                    }
                    words.finish().map(|()| Line::Label(label))?
                }
                None if first == "_" || first.starts_with('%') => {
                    Line::Instruction(self.results(first, &mut words)?, words)
                }
                None => {
                    Line::Instruction(Results { first, named: Vec::new(), value: self.reserve(first, NO_VALUE) }, whole)
                }
            };
            read.push(line);
        }
        Err((header, "this function has no closing `}`".to_owned()))
    }

    /// Reads up to and with the `=`.
    fn results(&mut self, first: &'t str, words: &mut Words<'t>) -> Parsed<'t, Results<'t>> {
        let (mut word, mut named) = (first, Vec::new());
        while word != "=" {
            named.push((word != "_").then(|| self.result(word)).transpose()?);
            word = words.expect("`=`", |word| (matches!(word, "=" | "_") || word.starts_with('%')).then_some(word))?;
        }
        let value = named.iter().flatten().next().ok_or_else(|| (first, "at least one result needs a name".to_owned()));
        Ok(Results { first, value: *value?, named })
    }

    fn result(&mut self, word: &'t str) -> Parsed<'t, Value> {
        let parts = word.split_once(':').filter(|(name, _)| name.len() > 1 && !name.contains('.'));
        let (name, ty) = parts.ok_or_else(|| expected("`%NAME:TYPE`", word))?;
        let value = self.reserve(word, self.value_type(ty).ok_or_else(|| expected(&self.types_in_words(), ty))?);
        if self.values.define(name, value) {
            Ok(value)
        } else {
            Err((name, format!("{} is defined twice", quoted(name))))
        }
    }

    fn reserve(&mut self, word: &'t str, ty: ValueType) -> Value {
        let value = self.draft.reserve(ty);
        self.places.resize(value.index() + 1, (word, Vec::new()));
        value
    }

    /// Any size passes here, since an adapter may have values that no opcode takes.
    fn value_type(&self, text: &str) -> Option<ValueType> {
        let is_typed = self.set.dialect.is_typed();
        let scalar = |text: &str| {
            if let Some(index) = self.set.names.types.iter().position(|(name, _)| name == text) {
                return Some(TypeClass::Named(index as u8).sized(self.set.names.types[index].1));
            }
            let (class, digits) = match text.split_at_checked(1)? {
                _ if !is_typed => (TypeClass::Int, text),
                ("i", digits) => (TypeClass::Int, digits),
                ("f", digits) => (TypeClass::Float, digits),
                _ => (TypeClass::Any, text),
            };
            Some(class.sized(digits.parse().ok()?))
        };
        scalar(text).or_else(|| {
            let (lane, count) = text.rsplit_once('x')?;
            let count = count.parse().ok().filter(|&count| count > 0 && (is_typed || count <= MAX_LANES as u16))?;
            Some(scalar(lane)?.vector(count))
        })
    }

    fn types_in_words(&self) -> String {
        if !self.set.dialect.is_typed() {
            return format!("`BITS` or `BITSxLANES` with 1 to {MAX_LANES} lanes, since the rules declare no types");
        }
        let own = self.set.names.types.first().map_or(String::new(), |(name, _)| format!(", `{name}`"));
        format!("a type such as `i32`{own} or `f32x4`")
    }
}
