//! What follows the results of a line.

use itertools::Itertools;
use nir_core::internal::words::{Parsed, Words, expected, is_word, number, quoted, split_operand};
use rules_dsl::internal::function::{Definition, NO_VALUE, Op};
use rules_dsl::internal::nearest_name;
use rules_runtime::internal::{AnyOpcode, Family, Keyword, OpInfo, Sizes, TypeClass};
use rules_runtime::{Flags, Operand, Value, ValueType};

use super::{Reader, Results};
use crate::listing::counted;

impl<'a, 't> Reader<'a, 't> {
    /// Returns whether it ends its block.
    pub(super) fn instruction(&mut self, results: &Results<'t>, mut words: Words<'t>) -> Parsed<'t, bool> {
        let mut flags = Flags::NONE;
        loop {
            let from_here = words.rest.trim_start_matches(|c: char| c == ',' || c.is_ascii_whitespace());
            let word = words.expect("an operation", Some)?;
            // An opcode may have the name of a flag, but then no other name follows it.
            let is_before_name = words.clone().next().is_some_and(|next| !next.starts_with(['%', '[']));
            match self.set.names.flag(word) {
                Some(flag) if is_before_name || Op::declared(self.set, word).is_none() => flags |= flag,
                _ if !Keyword::is_reserved(word) => return self.application(results, flags, from_here).map(|()| false),
                _ if flags != Flags::NONE => return Err((word, "only an opcode has flags".to_owned())),
                _ => return self.other(results, word, words),
            }
        }
    }

    /// An instruction whose first word is reserved.
    fn other(&mut self, results: &Results<'t>, word: &'t str, mut words: Words<'t>) -> Parsed<'t, bool> {
        let slot = |words: &mut Words<'t>| words.expect("the number of a slot", |word| word.parse().ok());
        let name = |words: &mut Words<'t>| words.expect("a name", |name| is_word(name).then(|| name.to_owned().into()));
        let takes_several = self.set.dialect.is_typed() && !results.named.contains(&None);
        let (keyword, operands) = match (word, results.named.len()) {
            ("const", 1) => return self.constant(results.value, words).map(|()| false),
            ("input", 1) => (Keyword::Input(slot(&mut words)?), Vec::new()),
            ("output", 0) => (Keyword::Output(slot(&mut words)?), vec![words.expect("a value", Some)?]),
            ("phi", 1) => self.phi(&mut words)?,
            ("jump", 0) => (Keyword::Jump(self.blocks(&mut words, 1)?), Vec::new()),
            (_, 2..) if !takes_several => return Err((word, format!("{} cannot have these results", quoted(word)))),
            ("opaque", _) => (Keyword::Opaque(name(&mut words)?), words.by_ref().collect()),
            ("effect", _) => (Keyword::Effect(name(&mut words)?), words.by_ref().collect()),
            ("branch", _) => {
                let operands = words.take_while_ref(|word| word.starts_with('%')).collect();
                (Keyword::Branch(self.blocks(&mut words, 0)?), operands)
            }
            ("output" | "jump" | "return", _) => return Err((word, format!("`{word}` has no result"))),
            _ => return Err((word, format!("`{word}` has one result, as in `%1:32 = {word} …`"))),
        };
        words.finish()?;
        let ends_block = matches!(&keyword, Keyword::Jump(targets) | Keyword::Branch(targets) if !targets.is_empty());
        let is_phi = matches!(keyword, Keyword::Phi(_));
        let read =
            |&word: &&'t str| self.operand(word).map(|read| if is_phi { read } else { self.unswizzled(word, read) });
        let reads = operands.iter().map(read).try_collect()?;
        let has_several = results.named.len() > 1;
        let value = if has_several { self.reserve(results.first, NO_VALUE) } else { results.value };
        self.draft.define(value, Definition::Other(keyword), reads);
        self.places[value.index()].1 = operands;
        results.named.iter().flatten().filter(|_| has_several).for_each(|&part| self.draft.define_result(part, value));
        Ok(ends_block)
    }

    fn constant(&mut self, value: Value, mut words: Words<'t>) -> Parsed<'t, ()> {
        let (ty, is_typed) = (self.draft.type_of(value), self.set.dialect.is_typed());
        let mut lanes = Vec::new();
        while lanes.len() < ty.lanes().into() && !(is_typed && lanes.len() == 1 && words.clone().next().is_none()) {
            let word = words.expect("a number for each lane", Some)?;
            // The verifier tells what is wrong with any other size.
            lanes.push(number(word, if Sizes::POSSIBLE.contains(ty.bits()) { ty.bits() } else { 128 })?);
            if is_typed && lanes.last() != lanes.first() {
                return Err((
                    word,
                    "in a typed IR all lanes of a constant are equal; write any other as `opaque`".into(),
                ));
            }
        }
        lanes.truncate(if is_typed { 1 } else { usize::MAX });
        self.draft.define(value, Definition::Constant(lanes), Vec::new());
        words.finish()
    }

    fn phi(&self, words: &mut Words<'t>) -> Parsed<'t, (Keyword<'static>, Vec<&'t str>)> {
        if words.clone().next().is_none_or(|first| first.starts_with('%')) {
            return Ok((Keyword::Phi(Vec::new()), words.collect()));
        }
        let (mut blocks, mut operands) = (Vec::new(), Vec::new());
        while let Some(label) = words.next() {
            blocks.push(self.block(label.strip_suffix(':').ok_or_else(|| expected("`BLOCK: VALUE`", label))?)?);
            operands.push(words.expect("a value", Some)?);
        }
        Ok((Keyword::Phi(blocks), operands))
    }

    fn blocks(&self, words: &mut Words<'t>, least: usize) -> Parsed<'t, Vec<usize>> {
        let first: Vec<&str> = (0..least).map(|_| words.expect("a block", Some)).try_collect()?;
        first.into_iter().chain(words).map(|label| self.block(label)).collect()
    }

    fn block(&self, label: &'t str) -> Parsed<'t, usize> {
        self.labels.get(label).copied().ok_or_else(|| (label, format!("there is no block {}", quoted(label))))
    }

    fn operand(&self, word: &'t str) -> Parsed<'t, Operand> {
        let (name, swizzle) = split_operand(word)?;
        let value = self.values.get(name).ok_or_else(|| (word, format!("{} is not defined", quoted(word))))?;
        match swizzle {
            None => Ok(self.draft.whole(value)),
            Some(_) if self.set.dialect.is_typed() => Err((word, "a typed IR has no swizzles".to_owned())),
            Some(swizzle) => Ok(Operand { value, swizzle }),
        }
    }

    /// A value that holds just the lanes that `read` takes: its own, or a new move.
    fn unswizzled(&mut self, word: &'t str, read: Operand) -> Operand {
        if read == self.draft.whole(read.value) {
            return read;
        }
        let value = self.reserve(word, self.draft.type_of(read.value).vector(read.swizzle.count().into()));
        self.draft.define(value, Definition::Op(Op::moving(self.set), Flags::NONE), vec![read]);
        self.draft.whole(value)
    }

    /// `text` starts with the name of the opcode.
    fn application(&mut self, results: &Results<'t>, flags: Flags, text: &'t str) -> Parsed<'t, ()> {
        let (name, attributes, operands) = split_application(text)?;
        let op = self.member(name, operands.len())?;
        let info = op.info();
        let result_count = match info.form.family {
            Family::Results(_, count) => count.into(),
            _ => usize::from(info.result.class.is_value()),
        };
        let counts = [
            ("takes", "attribute", info.form.attributes.into(), attributes.len()),
            ("takes", "operand", info.value_count(), operands.len()),
            ("gives", "result", result_count, results.named.len()),
        ];
        if let Some((verb, noun, wanted, found)) = counts.into_iter().find(|(.., wanted, found)| wanted != found) {
            return Err((name, format!("`{name}` {verb} {}, but has {found}", counted(wanted as u64, noun))));
        }
        let mut reads: Vec<Operand> = operands.iter().map(|word| self.operand(word)).try_collect()?;
        let bits = |value: Value| self.draft.type_of(value).bits();
        let sizes =
            info.size_variables(bits(results.value), |at| bits(reads.get(at).map_or(results.value, |it| it.value)));
        for (word, &declared) in attributes.into_iter().zip(&info.operands[operands.len()..]) {
            // A size that no attribute has is an operand's or the result's, where the verifier will find it.
            let ty = declared.class.sized(sizes.of(declared));
            let constant = self.attribute(info, word, ty)?;
            reads.push(self.draft.attribute(ty, constant));
        }
        let named = results.named.iter().enumerate().filter_map(|(index, &value)| Some((index, value?)));
        for (index, value) in named.chain(results.named.is_empty().then_some((0, results.value))) {
            self.draft.define(value, Definition::Op(op.sibling(self.set, index), flags), reads.clone());
            self.places[value.index()].1.clone_from(&operands);
        }
        Ok(())
    }

    /// The opcode of that name; of a variadic one, that which takes `count` operands.
    fn member(&self, name: &'t str, count: usize) -> Parsed<'t, Op<'a>> {
        let Some(first) = Op::declared(self.set, name) else {
            let opcodes = (0..self.set.opcodes.len()).filter_map(|index| Op::at(self.set, index));
            let nearest = nearest_name(name, opcodes.map(|op| op.info().declared_name()));
            let advice = nearest.map_or(String::new(), |nearest| format!("; did you mean `{nearest}`?"));
            return Err((name, format!("unknown opcode {}{advice}", quoted(name))));
        };
        let (Family::Arities(_, arities), least) = (first.info().form.family, first.info().value_count()) else {
            return Ok(first);
        };
        let most = least + usize::from(arities) - 1;
        match (least..=most).contains(&count) {
            true => Ok(first.sibling(self.set, count - least)),
            false => Err((name, format!("`{name}` takes {least} to {most} operands, but has {count}"))),
        }
    }

    fn attribute(&self, info: &OpInfo, word: &'t str, ty: ValueType) -> Parsed<'t, u128> {
        let TypeClass::Enum(index) = TypeClass::of(ty) else {
            return if Sizes::ALL.contains(ty.bits()) { number(word, ty.bits()) } else { Ok(0) };
        };
        let (name, members) = &self.set.names.enums[usize::from(index)];
        let bare = word.strip_prefix(&**name).and_then(|rest| rest.strip_prefix('.')).unwrap_or(word);
        let wrong = || expected(&format!("a `{name}` for `{}` ({})", info.declared_name(), members.join(", ")), word);
        members.iter().position(|member| member == bare).map(|member| member as u128).ok_or_else(wrong)
    }
}

/// The name, the attributes and the operands of `name[a, b] %1, %2`.
fn split_application(text: &str) -> Parsed<'_, (&str, Vec<&str>, Vec<&str>)> {
    let (name, rest) =
        text.split_at(text.find(|c: char| ",[".contains(c) || c.is_ascii_whitespace()).unwrap_or(text.len()));
    let (attributes, operands) = match rest.trim_start().strip_prefix('[') {
        Some(inside) => inside.split_once(']').ok_or_else(|| (rest.trim_start(), "this `[` has no `]`".to_owned()))?,
        None => rest.split_at(0),
    };
    Ok((name, Words { rest: attributes }.collect(), Words { rest: operands }.collect()))
}
