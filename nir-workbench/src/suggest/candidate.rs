//! A shape and its cheaper equivalent, written as a rule.

use std::fmt::{self, Display, Formatter};

use itertools::Itertools;
use nir_core::Op as NirOp;
use rules_prover::Liberty;
use rules_runtime::internal::{Kind, TypeClass, float};

use super::opcode::Op;
use super::regroup::Regrouping;
use super::term::Term;
use super::vocabulary::Vocabulary;
use crate::listing;

#[derive(Clone)]
pub struct Candidate<'a> {
    vocabulary: &'a Vocabulary<'a>,
    pub search: Term<'a>,
    replacement: Term<'a>,
    /// The conditions of each variable that has some.
    conditions: Vec<(Term<'a>, &'static str)>,
    /// An option expression, or nothing.
    options: String,
    pub liberties: Vec<Liberty>,
    /// Whether the instructions below the root have the liberties too.
    pub everywhere: bool,
    /// Whether it matches only the sizes at which it was found.
    pub is_sized: bool,
    /// The text of a more general rule that stands for it.
    pub general: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Search,
    Replacement,
}

impl<'a> Candidate<'a> {
    pub fn new(shape: &Term<'a>, cheaper: &Term<'a>, vocabulary: &'a Vocabulary<'a>) -> Self {
        // What need not be a constant for the replacement to be cheap may be any value.
        let is_folded = |leaf: &Term<'a>| {
            let is_attribute =
                |part: &Term<'a>| part.op().is_some_and(|op| part.operands()[op.info.value_count()..].contains(leaf));
            cheaper.parts().any(|part| part.folds() && part.parts().contains(leaf) || is_attribute(part))
        };
        let widen = &mut |leaf: &Term<'a>| match *leaf {
            Term::Constant(index, bits) if !is_folded(leaf) => Term::Variable(index, bits),
            _ => leaf.clone(),
        };
        let built = cheaper.parts().filter(|part| !part.folds()).filter_map(Term::op);
        let options = vocabulary.unless_lowered(built.filter(|op| !shape.ops().contains(op)));
        let (search, replacement) = (shape.map_leaves(widen), cheaper.map_leaves(widen));
        Candidate {
            vocabulary,
            search,
            replacement,
            conditions: Vec::new(),
            options,
            liberties: Vec::new(),
            everywhere: false,
            is_sized: false,
            general: None,
        }
    }

    /// Its constants stay constants, since any value in their place could be grouped back.
    pub fn regrouped(shape: &Term<'a>, regrouping: Regrouping<'a>, vocabulary: &'a Vocabulary<'a>) -> Self {
        let Regrouping { term, shared, used_once } = regrouping;
        let shared = shared.into_iter().map(|leaf| (leaf, "(!is_used_once, is_not_const)"));
        let used_once = used_once.into_iter().map(|leaf| (leaf, "(is_used_once, is_not_const)"));
        let conditions = shared.chain(used_once).filter(|(leaf, _)| matches!(leaf, Term::Variable(..))).collect();
        let widened = Candidate::new(shape, &term, vocabulary);
        Candidate { search: shape.clone(), replacement: term, conditions, ..widened }
    }

    pub fn is_inexact(&self) -> bool {
        self.liberties.contains(&Liberty::Rounding)
    }

    /// Less for a rule that matches more. A `#` rules out some values; a literal or a repeated leaf, nearly all.
    pub fn narrowness(&self) -> usize {
        const ANY_CONSTANT: usize = 1;
        const ONE_VALUE: usize = 2;
        let leaves = self.search.parts().filter(|part| part.op().is_none()).collect_vec();
        let marks = leaves.iter().map(|leaf| match leaf {
            Term::Literal(..) => ONE_VALUE,
            Term::Constant(..) => ANY_CONSTANT,
            _ => 0,
        });
        marks.sum::<usize>() + ONE_VALUE * leaves.iter().duplicates().count()
    }

    fn head(&self, op: Op<'a>, term: &Term<'a>) -> String {
        let is_root = std::ptr::eq(term, &self.search);
        let info = op.info;
        let has_floats = info.operands.iter().chain([&info.result]).any(|ty| ty.kind == Kind::Float);
        let has_liberties = !self.is_inexact() && (is_root || self.everywhere && has_floats);
        let mut marks = self.liberties.iter().filter(|_| has_liberties).map(|liberty| liberty.mark()).collect_vec();
        // Several new instructions, or a slower one, are a loss where the old ones stay.
        let is_slower =
            self.replacement.ops().any(|op| op.is_slow() && self.replacement.count(op) > self.search.count(op));
        let needs_single_use =
            self.vocabulary.set.has_prelude() && !is_root && !op.is_free && (self.replacement.cost() > 1 || is_slower);
        if needs_single_use && self.search.parts().filter(|&part| part == term).count() == 1 {
            marks.push("is_used_once");
        }
        let marks = if marks.is_empty() { String::new() } else { format!("({})", marks.join(",")) };
        format!("{}{}{marks}", if is_root && self.is_inexact() { "~" } else { "" }, info.spelling())
    }

    fn text(&self, term: &Term<'a>, is_float: bool, side: Side) -> String {
        match *term {
            Term::Apply(op, ..) => {
                let head = if side == Side::Search { self.head(op, term) } else { op.info.spelling().to_owned() };
                let mut operands =
                    term.typed_operands(is_float).map(|(operand, is_float)| self.text(operand, is_float, side));
                let all = op.members.iter().zip(op.info.operands.iter()).map(|(member, ty)| match (member, ty.class) {
                    (&Some(member), TypeClass::Enum(index)) => {
                        let (name, members) = &self.vocabulary.set.names.enums[usize::from(index)];
                        format!("'{name}.{}'", members[member as usize])
                    }
                    _ => operands.next().unwrap_or_default(),
                });
                let all = all.collect_vec();
                format!("('{head}', {})", op.info.written_order().map(|index| &all[index]).format(", "))
            }
            // Logic on truth values is logic on each bit of a word.
            Term::Literal(value, 1) if !self.is_sized && self.search.ops().all(|op| op.is_logic()) => {
                (-(value as i64)).to_string()
            }
            Term::Literal(value, bits) => literal(value, bits, is_float),
            Term::Variable(index, bits) | Term::Constant(index, bits) => {
                let name = char::from(b'a' + index as u8);
                let mark = if matches!(term, Term::Constant(..)) { "#" } else { "" };
                // Most rules about truth values are wrong for wider ones.
                let size = if self.is_sized || bits == 1 && self.reads_unsized(term) {
                    format!("@{bits}")
                } else {
                    String::new()
                };
                let conditions = self.conditions.iter().find(|(leaf, _)| leaf == term).map_or("", |(_, text)| text);
                let is_bare = side == Side::Replacement || [mark, &size, conditions].concat().is_empty();
                if is_bare { name.to_string() } else { format!("'{mark}{name}{size}{conditions}'") }
            }
        }
    }

    /// Whether the search reads a leaf as a boolean of any size.
    fn reads_unsized(&self, leaf: &Term<'a>) -> bool {
        let typed = self.search.parts().filter_map(|part| Some(part.operands().iter().zip(&part.op()?.operands)));
        typed.flatten().any(|(operand, ty)| operand == leaf && ty.kind == Kind::Bool && ty.bits.is_none())
    }

    /// Keeps a folded constant from overflowing or vanishing where the steps one by one would not.
    fn guard(&self, folded: &Term<'a>) -> Option<String> {
        let test = match folded.op()?.like.filter(|_| self.vocabulary.set.has_prelude())? {
            NirOp::fmul | NirOp::fdiv | NirOp::frcp => "fisnormal",
            NirOp::fadd | NirOp::fsub => "fisfinite",
            _ => return None,
        };
        Some(format!("where ('{test}', {})", self.text(folded, true, Side::Replacement)))
    }
}

/// An integer literal stands for its bits, so it serves for a float that has no better spelling.
fn literal(value: u64, bits: u8, is_float: bool) -> String {
    if !is_float || !float::decode(value, bits).is_finite() {
        return listing::number(value, bits, Kind::Int);
    }
    let digits = listing::number(value, bits, Kind::Float);
    if digits.parse() == Ok(float::decode(value, bits)) { digits } else { format!("'{digits}@{bits}'") }
}

impl Display for Candidate<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if let Some(general) = &self.general {
            return write!(f, "{general},");
        }
        let is_float = self.search.gives_float();
        let sides = [(&self.search, Side::Search), (&self.replacement, Side::Replacement)];
        let options = (!self.options.is_empty()).then(|| format!("'{}'", self.options));
        let folded = self.replacement.parts().filter(|part| part.folds() && self.is_inexact()).unique();
        let parts = sides.into_iter().map(|(term, side)| self.text(term, is_float, side));
        write!(f, "({}),", parts.chain(options).chain(folded.filter_map(|part| self.guard(part))).format(", "))
    }
}
