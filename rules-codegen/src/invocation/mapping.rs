//! Conversions between the generated `Op` and an enum that the IR already has.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};
use rules_dsl::RuleSet;
use rules_dsl::internal::nearest_name;
use rules_runtime::internal::Sizes;
use rustc_hash::FxHashMap;
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::spanned::Spanned;
use syn::{Error, Token};

use crate::rust::{ident, number, opcodes};

/// `Enum { opcode => Variant, … }`.
pub struct Mapping {
    existing: syn::Path,
    variants: Vec<(Ident, syn::Expr)>,
}

impl Parse for Mapping {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let (existing, mut variants) = (input.parse()?, Vec::new());
        if input.peek(syn::token::Brace) {
            let list;
            syn::braced!(list in input);
            let entry = |entry: ParseStream<'_>| {
                let name = Ident::parse_any(entry)?;
                entry.parse::<Token![=>]>()?;
                Ok((name.unraw(), entry.parse()?))
            };
            variants.extend(list.parse_terminated(entry, Token![,])?);
        }
        Ok(Mapping { existing, variants })
    }
}

/// `Op::from_ir` and `Op::to_ir`.
pub fn generate(set: &RuleSet, mapping: &Mapping) -> syn::Result<TokenStream> {
    let existing = &mapping.existing;
    let mut variants: FxHashMap<usize, TokenStream> = FxHashMap::default();
    let by_name = |name: &str| {
        let mut variant = ident(&upper_camel_case(name));
        variant.set_span(existing.span());
        variant.into_token_stream()
    };
    for conversion in &set.conversions {
        variants.extend(conversion.members.iter().map(|&member| (member, by_name(&conversion.generic.info.name))));
    }
    for (name, variant) in &mapping.variants {
        let text = name.to_string();
        let in_family = opcodes::of_enum(set).filter(|(_, opcode)| opcode.info.declared_name() == text);
        let mut members: Vec<usize> = in_family.map(|(index, _)| index).collect();
        members.extend(set.operator(&text).iter().flat_map(|operator| set.members(operator)));
        if members.is_empty() {
            let nearest = nearest_name(&text, set.opcodes.iter().map(|opcode| &*opcode.info.name));
            let help = nearest.map_or(String::new(), |nearest| format!("; did you mean `{nearest}`?"));
            return Err(Error::new(name.span(), format!("the rules declare no opcode `{name}`{help}")));
        }
        variants.extend(members.into_iter().map(|member| (member, variant.to_token_stream())));
    }
    let entries: Vec<(Ident, TokenStream, Sizes)> = opcodes::of_enum(set)
        .map(|(index, opcode)| {
            let variant = variants.remove(&index).unwrap_or_else(|| by_name(opcode.info.declared_name()));
            let sizes = if opcodes::is_named(&opcode.info) { opcode.info.result.sizes() } else { Sizes(0) };
            (opcodes::variant_name(&opcode.info), variant, sizes)
        })
        .collect();

    let mut sharing: FxHashMap<(String, u8), usize> = FxHashMap::default();
    for (_, variant, sizes) in &entries {
        // Size 0 counts the opcodes of a variant at any size.
        sizes
            .iter()
            .chain((!sizes.is_empty()).then_some(0))
            .for_each(|bits| *sharing.entry((variant.to_string(), bits)).or_default() += 1);
    }
    let from_ir = entries.iter().filter_map(|(op, variant, sizes)| {
        // The reader of a typed IR tests the types itself, and some opcodes have no result to take a size from.
        if set.dialect.is_typed() && !sizes.is_empty() && sharing[&(variant.to_string(), 0)] == 1 {
            return Some(quote!((#existing::#variant, _) => ::core::option::Option::Some(Op::#op),));
        }
        let own = sizes.iter().filter(|&bits| sharing[&(variant.to_string(), bits)] == 1);
        let sizes: Vec<_> = own.map(|bits| number(bits.into())).collect();
        (!sizes.is_empty())
            .then(|| quote!((#existing::#variant, #(#sizes)|*) => ::core::option::Option::Some(Op::#op),))
    });
    let to_ir = entries.iter().map(|(op, variant, _)| quote!(Op::#op => #existing::#variant,));
    Ok(quote! {
        #[allow(dead_code, private_interfaces, unreachable_patterns, clippy::all, clippy::pedantic)]
        impl Op {
            /// The opcode of an instruction of that kind whose result has `bits` bits. There is none if the rules
            /// declare none, or several.
            pub fn from_ir(kind: #existing, bits: u8) -> ::core::option::Option<Op> {
                match (kind, bits) { #(#from_ir)* _ => ::core::option::Option::None }
            }

            /// The IR's own kind of instruction.
            pub fn to_ir(self) -> #existing {
                match self { #(#to_ir)* }
            }
        }
    })
}

/// `add_sat` as `AddSat`.
fn upper_camel_case(name: &str) -> String {
    let word = |word: &str| {
        let (first, rest) = word.split_at(word.ceil_char_boundary(1));
        first.to_ascii_uppercase() + rest
    };
    let joined: String = name.split('_').map(word).collect();
    if joined.starts_with(char::is_alphabetic) { joined } else { name.to_owned() }
}
