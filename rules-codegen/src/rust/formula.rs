//! A formula over constants as straight-line Rust.

use std::collections::BTreeSet;

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use rules_runtime::internal::{Formula, Literal, Size, Term};

use super::{data, number};

/// An expression for whether a formula holds of a match. Its inputs are slots, or for a condition all are the `only` one.
/// Where one is not a single number or has more than 64 bits, the expression `interpreted` decides.
pub fn test(formula: &Formula, only: Option<usize>, interpreted: TokenStream) -> TokenStream {
    let slot = |index: u16| only.unwrap_or(index.into());
    let (mut inputs, mut sized) = (BTreeSet::new(), BTreeSet::new());
    let size_of = |index: u16| {
        sized.insert(slot(index));
        let slot = number(slot(index));
        quote!(s.bits(#slot))
    };
    let input = |index: u16| {
        inputs.insert(slot(index));
        format_ident!("slot{}", slot(index)).into_token_stream()
    };
    let Some(value) = straight_line(formula, size_of, input).filter(|_| !inputs.is_empty()) else { return interpreted };
    let (names, slots) = (inputs.iter().map(|slot| format_ident!("slot{slot}")), inputs.iter().copied().map(number));
    let sized = sized.into_iter().map(number);
    // A condition of this kind holds only of a constant.
    let of_others = only.map(number).map(|slot| quote!((None,) if !s.constant(#slot) => false,));
    quote!((match (#(s.number(#slots),)*) {
        (#(Some(#names),)*) if true #(&& s.bits(#sized) <= 64)* => 0 != #value,
        #of_others
        _ => #interpreted,
    }))
}

/// A block that gives a formula's first result as a `u64`, unless it reads an option, a further lane or more than 64 bits.
pub fn straight_line(
    formula: &Formula,
    mut size_of: impl FnMut(u16) -> TokenStream,
    mut input: impl FnMut(u16) -> TokenStream,
) -> Option<TokenStream> {
    let mut size = |size: Size| match size {
        Size::Fixed(bits) => (bits <= 64).then(|| quote!(#bits)),
        Size::Of(index) => Some(size_of(index)),
    };
    let (name, mut steps) = (|index: u16| format_ident!("t{index}"), Vec::new());
    for (index, &term) in (0..).zip(formula.terms.iter()) {
        let (own, bits) = (name(index), size(term.size())?);
        let value = match term {
            Term::Input(_, Some(1..), _) | Term::Constant(Literal::Option(_) | Literal::Wide(_), _) => return None,
            Term::Input(index, ..) => input(index),
            Term::Constant(Literal::BitSize(of), _) => {
                let of = size(of)?;
                quote!(Literal::Bits(#of as u64).at::<u64>(#bits, |_| 0))
            }
            Term::Constant(literal, _) => {
                let literal = data::literal(literal);
                quote!(#literal.at::<u64>(#bits, |_| 0))
            }
            Term::Apply(primitive, from, _, operands) => {
                let (primitive, from, operands) = (format_ident!("{primitive:?}"), size(from)?, operands.map(name));
                quote!(Primitive::apply_known::<{ Primitive::#primitive as usize }>(#from, #bits, [#(#operands),*]))
            }
        };
        steps.push(quote!(let #own = #value;));
    }
    let result = name(formula.results[0]);
    Some(quote!({ #(#steps)* #result }))
}
