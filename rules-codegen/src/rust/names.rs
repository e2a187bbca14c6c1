//! The modules `types`, `attributes` and `flags`, with a constant for each that the rule file declares.

use proc_macro2::TokenStream;
use quote::quote;
use rules_runtime::internal::DeclaredNames;

use super::{ident, number};

pub fn generate(names: &DeclaredNames) -> TokenStream {
    let types = names.types.iter().enumerate().map(|(index, (name, bits))| {
        let (name, index) = (ident(name), number(index));
        quote!(pub const #name: rt::ValueType = rt::internal::TypeClass::Named(#index).sized(#bits);)
    });
    let enums = names.enums.iter().map(|(name, members)| {
        let (name, indices, members) =
            (ident(name), (0..members.len()).map(number), members.iter().map(|it| ident(it)));
        quote!(pub mod #name { #(pub const #members: ::core::primitive::u64 = #indices;)* })
    });
    let flags = names.flags.iter().enumerate().map(|(index, name)| {
        let (name, index) = (ident(name), number(index));
        quote!(pub const #name: rt::Flags = rt::internal::DeclaredNames::own_flag(#index);)
    });
    let modules = [
        ("types", " The type of each `type`.", types.collect::<TokenStream>()),
        ("attributes", " For each `attribute`, the numbers of its members.", enums.collect()),
        ("flags", " The flag of each `flag`.", flags.collect()),
    ];
    let module = |(name, doc, items): (&str, &str, TokenStream)| {
        let name = ident(name);
        quote! {
            #[doc = #doc]
            #[allow(missing_docs, non_upper_case_globals, non_snake_case, unused, clippy::all)]
            pub mod #name { use super::__rules_runtime as rt; #items }
        }
    };
    modules.into_iter().filter(|(.., items)| !items.is_empty()).map(module).collect()
}
