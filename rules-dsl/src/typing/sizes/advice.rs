//! The fixes that size errors offer.
//!
//! The size that would end an error need not be one that an author could want: `'idiv@1'` is legal and useless, and
//! `'fadd@8'` is only the next error. Such a size is never offered.

use rules_runtime::internal::{Kind, Primitive, Sizes, Term, Type, mask, signed};

use super::wording::bits;
use super::{Cause, Checker, Limit};
use crate::diagnostic::Diagnostic;
use crate::model::{Constant, NodeId, NodeKind, Operator, RuleSet};
use crate::syntax::word;

/// 32 if it is one of the sizes, or else the largest.
pub fn usual_size(sizes: Sizes) -> Option<u8> {
    if sizes.contains(32) { Some(32) } else { sizes.iter().next_back() }
}

/// Whether an operator takes its operands as numbers. Logic, selections, tests of equality and packing take mere bits.
pub fn does_arithmetic(set: &RuleSet, operator: Operator) -> bool {
    use Primitive::*;
    let is_bitwise = |primitive| matches!(primitive, And | Or | Xor | Equal | Select | ZeroExtend | SignExtend);
    let Some(opcode) = set.declaration(operator) else {
        return matches!(operator, Operator::Primitive(primitive) if !is_bitwise(primitive));
    };
    let Some(meaning) = &opcode.info.meaning else { return opcode.info.result.kind == Kind::Int };
    meaning.terms.iter().any(|term| match *term {
        Term::Apply(ShiftLeft | UnsignedShiftRight, _, _, [_, count, _]) => {
            !matches!(meaning.terms[count as usize], Term::Constant(..))
        }
        Term::Apply(primitive, ..) => !is_bitwise(primitive),
        Term::Input(..) | Term::Constant(..) => false,
    })
}

/// The advice where a value of the search cannot be given `size`. `is_result` tells that it is the search's root.
pub(super) fn conversion(size: u8, is_result: bool) -> String {
    match (size, is_result) {
        (1, true) => "the replacement is a boolean; convert it to a number of the search's size".to_owned(),
        (1, false) => "compare the number to get a boolean, or convert the boolean to a number".to_owned(),
        (_, true) => "convert the replacement to the search's size".to_owned(),
        (_, false) => format!("convert it to {}", bits(Sizes::only(size))),
    }
}

impl Checker<'_> {
    /// Whether `size` makes sense for a node, going by the node itself and the opcode that reads it.
    pub(super) fn suits(&self, node: NodeId, size: u8) -> bool {
        let takes = |operator: Operator, ty: Type| {
            ty.sizes().contains(size) && (size != 1 || ty.bits == Some(1) || !does_arithmetic(self.set, operator))
        };
        let suits_itself = match &self.terms.nodes[node].kind {
            NodeKind::Apply(apply) => takes(apply.operator, self.set.signature(apply.operator).result),
            NodeKind::Variable { made_as, .. } => made_as.is_none_or(|kind| kind.sizes().contains(size)),
            NodeKind::Constant(Constant::Int(value)) => {
                value & mask(size) == *value || signed(*value, size) as u64 == *value
            }
            NodeKind::Constant(Constant::Wide(_)) => size >= 64,
            NodeKind::Constant(Constant::Option(_)) => true,
            NodeKind::Constant(Constant::Float(_)) => Kind::Float.sizes().contains(size),
            NodeKind::Constant(Constant::Bool(_)) => size == 1,
            NodeKind::BitSize(_) => size != 1,
        };
        let user =
            self.users.get_or_init(|| self.terms.users())[node].and_then(|user| self.terms.nodes[user].kind.apply());
        suits_itself
            && user.is_none_or(|user| {
                takes(user.operator, self.set.signature(user.operator).operands[user.operands.offset_of(node)])
            })
    }

    /// Adds the help for two sizes that must be one.
    pub(super) fn advise_on_conflict(&self, error: Diagnostic, [a, b]: [Limit; 2]) -> Diagnostic {
        for (changed, other) in [(b, a), (a, b)].into_iter().filter(|(changed, _)| changed.cause == Cause::Annotation) {
            if other.cause == Cause::Result && other.node == changed.node {
                return self.offer_operand_size(error, changed.node, changed.sizes.0);
            }
            if self.suits(changed.node, other.sizes.0) {
                return self.offer_size(error, "change the size", changed.node, other.sizes.0);
            }
        }
        error.help(match a.sizes.0.min(b.sizes.0) {
            1 => conversion(1, false),
            _ => "convert one of them to the other's size".to_owned(),
        })
    }

    /// `'flt@32'` is meant as a comparison of 32-bit floats, but the `@` of an opcode is the size of its result.
    fn offer_operand_size(&self, error: Diagnostic, node: NodeId, size: u8) -> Diagnostic {
        let written = &self.terms.nodes[node];
        let types = written.kind.apply().map_or(&[][..], |apply| self.set.signature(apply.operator).operands);
        let operand = written.kind.operands().zip(types).find(|(_, ty)| ty.bits.is_none()).map(|(operand, _)| operand);
        let operand = operand.filter(|&operand| self.terms.nodes[operand].bits.is_none() && self.suits(operand, size));
        let error = match operand {
            Some(operand) => {
                self.offer_size(error, "`@` gives the size of the result; put it on an operand", operand, size)
            }
            None => error.help(format!("remove the `@{size}`, since the size of the result is fixed")),
        };
        let (text, annotation) = (self.set.sources.text(written.head), format!("@{size}"));
        let is_written_out = text.contains(&annotation) && (operand.is_none() || !error.fix.is_empty());
        if is_written_out {
            error.edit(written.head, text.replacen(&annotation, "", 1))
        } else {
            Diagnostic { fix: Vec::new(), ..error }
        }
    }

    /// Adds the help, and where the node is written out the edit, that puts `@size` on a node.
    pub(super) fn offer_size(&self, diagnostic: Diagnostic, advice: &str, node: NodeId, size: u8) -> Diagnostic {
        let written = self.set.sources.text(self.head(node));
        let Some(word) = word::parse(written.trim_matches(['\'', '"']))
            .ok()
            .filter(|word| word.is_number || word.name.text == self.bare_name(node))
        else {
            return diagnostic.help(format!("{advice}: `'{}@{size}'`", self.bare_name(node)));
        };
        let text = written.trim_matches(['\'', '"']);
        let name_end = word.name.offset + word.name.text.len();
        let old = word.annotation.map_or("", |annotation| annotation.text);
        let kind = old.trim_start_matches('@').trim_end_matches(|c: char| c.is_ascii_digit());
        let new = format!("'{}@{kind}{size}{}'", &text[..name_end], &text[name_end + old.len()..]);
        diagnostic.help(format!("{advice}: `{new}`")).edit(self.head(node), new)
    }
}
