//! Integers that were made reals. Compared or converted back, they stay integers: solvers are slow to mix the two.

use rules_runtime::internal::Primitive::{self, *};

use crate::bits::mask;
use crate::graph::{FALSE, Graph, TRUE, Term};

/// The least and the greatest integer of a size below 128 bits.
fn limits(is_signed: bool, bits: u8) -> (i128, i128) {
    let most = (mask(bits) >> u8::from(is_signed)) as i128;
    (if is_signed { -most - 1 } else { 0 }, most)
}

impl Graph {
    /// The conversion and its operand, if a term makes a real of an integer.
    pub(super) fn converted_integer(&self, term: Term) -> Option<(Primitive, Term)> {
        [SignedToFloat, UnsignedToFloat]
            .into_iter()
            .find_map(|conversion| Some((conversion, self.applied(conversion, term)?[0])))
    }

    fn is_below(&mut self, (conversion, integer): (Primitive, Term), bound: i128) -> Term {
        let is_signed = conversion == SignedToFloat;
        match limits(is_signed, self.bits(integer)) {
            (least, _) if bound <= least => FALSE,
            (_, most) if bound > most => TRUE,
            _ => self.with_constant(if is_signed { SignedLess } else { UnsignedLess }, integer, bound as u128),
        }
    }

    /// For a primitive that reads reals and gives bits.
    pub(crate) fn rewrite_on_integers(&mut self, primitive: Primitive, bits: u8, [a, b, _]: [Term; 3]) -> Option<Term> {
        let is_wide = |term: Term| self.converted_integer(term).is_some_and(|(_, integer)| self.bits(integer) == 128);
        if bits == 128 || is_wide(a) || is_wide(b) {
            return None;
        }
        if matches!(primitive, FloatToSigned | FloatToUnsigned) {
            let (source, (least, most)) = (self.converted_integer(a)?, limits(primitive == FloatToSigned, bits));
            let resized =
                self.build(if source.0 == SignedToFloat { SignExtend } else { ZeroExtend }, bits, &[source.1]);
            let (is_low, fits) = (self.is_below(source, least), self.is_below(source, most + 1));
            let [least, most] = [least, most].map(|limit| self.constant(limit as u128, bits));
            let capped = self.select(fits, resized, most);
            return Some(self.select(is_low, least, capped));
        }
        let is_reversed = self.value(a).is_some();
        let (converted, bound) = if is_reversed { (b, a) } else { (a, b) };
        let source = self.converted_integer(converted).filter(|_| primitive != Exponent)?;
        let bound = self.number(bound).filter(|bound| !bound.is_nan())?;
        let is_less = self.is_below(source, bound.ceil() as i128);
        let is_at_most = self.is_below(source, (bound.floor() as i128).saturating_add(1));
        Some(match (primitive, is_reversed) {
            (FloatEqual, _) => self.apply(Xor, &[is_less, is_at_most]),
            (FloatLess, false) => is_less,
            (FloatLess, true) => self.not(is_at_most),
            (_, false) => is_at_most,
            (_, true) => self.not(is_less),
        })
    }
}
