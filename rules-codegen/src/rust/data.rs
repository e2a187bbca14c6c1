//! The run-time crate's plain data as constant expressions.

use proc_macro2::{Literal as Token, TokenStream};
use quote::{format_ident, quote};
use rules_runtime::internal::{
    ClassOf, Computation, Formula, Kind, Lanes, Literal, Size, Step, Term, Type, TypeClass, TypeOf, WideBits,
};
use rules_runtime::{Flags, Swizzle};

use super::number;

/// Bits, in hexadecimal unless they are a small number.
pub fn bits(value: u64) -> Token {
    match value {
        0..=64 => Token::u64_unsuffixed(value),
        _ => format!("{value:#x}").parse().expect("this is a literal"),
    }
}

pub fn kind(kind: Kind) -> TokenStream {
    let variant = format_ident!("{kind:?}");
    quote!(Kind::#variant)
}

fn optional(value: Option<u8>) -> TokenStream {
    value.map(Token::u8_unsuffixed).map_or(quote!(None), |value| quote!(Some(#value)))
}

fn lane_count(lanes: Lanes) -> TokenStream {
    lanes.fixed().map(Token::u8_unsuffixed).map_or(quote!(Lanes::Root), |count| quote!(Lanes::Fixed(#count)))
}

pub fn class(class: TypeClass) -> TokenStream {
    format!("TypeClass::{class:?}").parse().expect("a variant with a number is an expression")
}

pub fn ty(ty: Type) -> TokenStream {
    let (kind, bits, lanes) = (kind(ty.kind), optional(ty.bits), optional(ty.lanes));
    let (class, variable, legal) = (class(ty.class), ty.variable, ty.legal.0);
    let rest = (ty != Type::new(ty.kind, ty.bits, ty.lanes))
        .then(|| quote!(.with(#class, #variable, rt::internal::Sizes(#legal))));
    quote!(rt::internal::Type::new(#kind, #bits, #lanes) #rest)
}

fn type_of(ty: TypeOf) -> TokenStream {
    let (size, lanes) = (size(ty.size), lane_count(ty.lanes));
    let class = match ty.class {
        ClassOf::Fixed(TypeClass::Int) => return quote!(TypeOf::int(#size, #lanes)),
        ClassOf::Fixed(own) => {
            let own = class(own);
            quote!(Fixed(#own))
        }
        ClassOf::Slot(slot) => quote!(Slot(#slot)),
    };
    quote!(TypeOf { size: #size, lanes: #lanes, class: ClassOf::#class })
}

pub fn flags(flags: Flags) -> TokenStream {
    if flags == Flags::STRICT {
        return quote!(Flags::STRICT);
    }
    if flags.names().count() < flags.bits().count_ones() as usize {
        let bits = flags.bits();
        return quote!(Flags::from_bits_retain(#bits));
    }
    let mut names = flags.names().map(|name| format_ident!("{}", name.to_uppercase()));
    let first = names.next().unwrap_or_else(|| format_ident!("NONE"));
    quote!(Flags::#first #(.union(Flags::#names))*)
}

pub fn swizzle(swizzle: Swizzle) -> TokenStream {
    let lanes = swizzle.lanes().map(Token::u8_unsuffixed);
    quote!(const { Swizzle::new(&[#(#lanes),*]) })
}

fn size(size: Size) -> TokenStream {
    let (variant, value) = match size {
        Size::Fixed(bits) => (quote!(Fixed), number(bits.into())),
        Size::Of(index) => (quote!(Of), number(index.into())),
    };
    quote!(#variant(#value))
}

pub fn literal(literal: Literal) -> TokenStream {
    let (variant, value) = match literal {
        Literal::Bits(value) => (quote!(Bits), proc_macro2::TokenTree::from(bits(value)).into()),
        Literal::Float(value) => (quote!(Float), proc_macro2::TokenTree::from(bits(value)).into()),
        Literal::Wide(WideBits(value)) => (quote!(Wide), quote!(rt::internal::WideBits(#value))),
        Literal::Option(index) => (quote!(Option), quote!(#index)),
        Literal::BitSize(of) => (quote!(BitSize), size(of)),
    };
    quote!(Literal::#variant(#value))
}

fn term(term: Term) -> TokenStream {
    let own = size(term.size());
    match term {
        Term::Input(index, lane, _) => {
            let lane = lane.map(Token::u8_unsuffixed).map_or(quote!(None), |lane| quote!(Some(#lane)));
            let index = number(index.into());
            quote!(Term::Input(#index, #lane, #own))
        }
        Term::Constant(value, _) => {
            let value = literal(value);
            quote!(Term::Constant(#value, #own))
        }
        Term::Apply(primitive, from, _, operands) => {
            let (primitive, from, operands) =
                (format_ident!("{primitive:?}"), size(from), operands.map(Token::u16_unsuffixed));
            quote!(Term::Apply(Primitive::#primitive, #from, #own, [#(#operands),*]))
        }
    }
}

pub fn formula(formula: &Formula) -> TokenStream {
    let terms = formula.terms.iter().copied().map(term);
    let results = formula.results.iter().copied().map(Token::u16_unsuffixed);
    quote!(Formula::new(&[#(#terms),*], &[#(#results),*]))
}

/// `op` gives the path of each opcode.
pub fn step(step: &Step<usize>, op: impl Fn(usize) -> TokenStream) -> TokenStream {
    match step {
        Step::Slot(slot) => {
            let slot = number((*slot).into());
            quote!(Step::Slot(#slot))
        }
        Step::Constant(value, own) => {
            let (value, own) = (literal(*value), type_of(*own));
            quote!(Step::Constant(#value, #own))
        }
        Step::Number(value, own) => {
            let (value, own) = (literal(*value), size(*own));
            quote!(Step::Number(#value, #own))
        }
        Step::Build(opcode, own) => {
            let (opcode, own) = (op(*opcode), type_of(*own));
            quote!(Step::Build(#opcode, #own))
        }
        Step::Convert(members, own) => {
            let members = members.iter().map(|member| member.map(&op).map_or(quote!(None), |op| quote!(Some(#op))));
            let own = type_of(*own);
            quote!(Step::Convert([#(#members),*], #own))
        }
        Step::Compute(Computation { function, operands, sizes, is_built }, own) => {
            let [function, operands] = [*function as usize, (*operands).into()].map(number);
            let (sizes, own) = (sizes.map(size), type_of(*own));
            quote!(Step::Compute(Computation { function: #function, operands: #operands, sizes: [#(#sizes),*], is_built: #is_built }, #own))
        }
        Step::Retype(own) => {
            let own = type_of(*own);
            quote!(Step::Retype(#own))
        }
        Step::Call(builder, operands, own) => {
            let own = type_of(*own);
            quote!(Step::Call(#builder, #operands, #own))
        }
        Step::Flag(added) => {
            let added = flags(*added);
            quote!(Step::Flag(#added))
        }
        Step::Swizzle(lanes) => {
            let lanes = swizzle(*lanes);
            quote!(Step::Swizzle(#lanes))
        }
    }
}
