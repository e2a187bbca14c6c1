//! Short cuts for the analyses through an opcode's meaning. They are read off it, and change no fact.

use super::formula::{Formula, Term};
use super::opcode::{OpInfo, Role};
use super::primitive::Primitive::*;
use super::types::Kind;

/// How facts pass through an opcode.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Transfer {
    /// Whether it is float arithmetic of one size, lane by lane and defined everywhere, so that ranges alone pass.
    pub is_on_ranges: bool,
    /// A bit for each of the first three operands: if nothing is known of that one, nothing is of the result.
    pub absorbing: u8,
    /// The same where some operands are one value, since a square has a sign.
    pub absorbing_if_repeated: u8,
}

impl Transfer {
    /// No short cut.
    pub const NONE: Transfer = Transfer { is_on_ranges: false, absorbing: 0, absorbing_if_repeated: 0 };

    /// The most terms of a meaning that [is on ranges](Transfer::is_on_ranges).
    pub(crate) const MOST_TERMS: usize = 16;

    /// That of an opcode.
    pub fn of(info: &OpInfo) -> Transfer {
        let Some(meaning) = info.meaning.as_ref().filter(|_| info.role != Role::Freeze) else { return Transfer::NONE };
        let last = meaning.terms[meaning.terms.len() - 1];
        let is_on_floats = |term: &Term| match *term {
            Term::Apply(primitive, from, ..) => {
                let mut types = primitive.operands().iter().copied().chain([primitive.result()]);
                from == last.size() && types.all(|ty| ty.kind == Kind::Float)
            }
            Term::Input(..) | Term::Constant(..) => true,
        };
        Transfer {
            is_on_ranges: info.types().all(|ty| ty.kind == Kind::Float && ty.lanes.is_none())
                && info.domains.is_empty()
                && info.operands.len() <= 3
                && meaning.terms.len() <= Transfer::MOST_TERMS
                && matches!(last, Term::Apply(..))
                && usize::from(meaning.results[0]) + 1 == meaning.terms.len()
                && meaning.terms.iter().all(|term| term.size() == last.size() && is_on_floats(term)),
            absorbing: absorbing(meaning, |a, b| a == b),
            absorbing_if_repeated: absorbing(meaning, |_, _| true),
        }
    }
}

/// `may_be_equal` tells of two operands by their indices.
fn absorbing(meaning: &Formula, may_be_equal: impl Fn(u16, u16) -> bool) -> u8 {
    let mut sets: Vec<u8> = Vec::new();
    for &term in meaning.terms.iter() {
        sets.push(match term {
            Term::Input(index @ ..3, ..) => 1 << index,
            Term::Apply(primitive, _, _, operands) => {
                let [a, b, c] = operands.map(|step| sets[usize::from(step)]);
                let factors = match operands.map(|step| meaning.terms[usize::from(step)]) {
                    [Term::Input(a, ..), Term::Input(b, ..), _] if may_be_equal(a, b) => 0,
                    _ => a | b,
                };
                match primitive {
                    FloatNeg | Sin | Cos | Log2 | Pow => a,
                    FloatAdd | FloatDiv => a | b,
                    FloatMul => factors,
                    FloatMulAdd => factors | c,
                    _ => 0,
                }
            }
            Term::Input(..) | Term::Constant(..) => 0,
        });
    }
    meaning.results.iter().fold(0, |all, &step| all | sets[usize::from(step)])
}
