//! Option expressions, such as `'options->has_bfi && !options->lower_bfm'`. Precedence is C's.

use std::sync::LazyLock;

use pest::Parser as _;
use pest::pratt_parser::{Assoc, Op, PrattParser};

use super::parser::error_offset;
use super::word::Piece;
use super::{Grammar, Pair, SyntaxKind, brackets, next};

/// An option expression before its names and types are known.
#[derive(Debug)]
pub enum OptionAst<'a> {
    Number(Piece<'a>),
    /// A name after `options->`.
    Option(Piece<'a>),
    /// `true`, `false`, an option, or a member of an enum or flag set.
    Name(Piece<'a>),
    Prefix(Piece<'a>, Box<OptionAst<'a>>),
    Infix(Piece<'a>, Box<[OptionAst<'a>; 2]>),
}

/// From the loosest operator to the tightest.
static OPERATORS: LazyLock<PrattParser<SyntaxKind>> = LazyLock::new(|| {
    use SyntaxKind::*;
    let levels =
        [c_or, c_and, bit_or, bit_xor, bit_and, c_equality, c_order, sum].map(|kind| Op::infix(kind, Assoc::Left));
    levels.into_iter().fold(PrattParser::new(), PrattParser::op).op(Op::prefix(c_prefix))
});

/// Reads an option expression, or gives the offset at which it stops making sense.
pub fn parse(text: &str) -> Result<OptionAst<'_>, usize> {
    // The file's grammar would skip a `#` as the start of a comment.
    if let Some(at) = text.find('#').or_else(|| brackets::too_deep(text)) {
        return Err(at);
    }
    let mut parsed = Grammar::parse(SyntaxKind::c_expression, text).map_err(|error| error_offset(&error))?;
    Ok(operand(next(&mut parsed)))
}

fn piece<'a>(pair: &Pair<'a>) -> Piece<'a> {
    Piece { text: pair.as_str(), offset: pair.as_span().start() }
}

fn operand(pair: Pair<'_>) -> OptionAst<'_> {
    match pair.as_rule() {
        SyntaxKind::c_operation => OPERATORS
            .map_primary(operand)
            .map_prefix(|operator, operand| OptionAst::Prefix(piece(&operator), Box::new(operand)))
            .map_infix(|left, operator, right| OptionAst::Infix(piece(&operator), Box::new([left, right])))
            .parse(pair.into_inner()),
        SyntaxKind::c_option => OptionAst::Option(piece(&next(&mut pair.into_inner()))),
        SyntaxKind::number => OptionAst::Number(piece(&pair)),
        _ => OptionAst::Name(piece(&pair)),
    }
}
