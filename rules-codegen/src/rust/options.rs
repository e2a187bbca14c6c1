//! The typed `Options`, and option expressions as code.

use proc_macro2::{Ident, Literal, TokenStream};
use quote::quote;
use rules_dsl::RuleSet;
use rules_dsl::internal::model::{OptionDecl, OptionExpr, OptionOperator};
use rules_runtime::internal::OptionType;

use super::{ident, number};

/// The expression over a slice `options`, as an `i64`.
pub fn expression(expression: &OptionExpr) -> TokenStream {
    let (operator, sides) = match expression {
        OptionExpr::Constant(value) => return quote!((#value)),
        OptionExpr::Option(index) => {
            let index = number(*index);
            return quote!(options[#index]);
        }
        OptionExpr::Binary(operator, sides) => (operator, sides),
    };
    let [a, b] = sides.each_ref().map(self::expression);
    match operator {
        OptionOperator::And => quote!(i64::from(#a != 0 && #b != 0)),
        OptionOperator::Or => quote!(i64::from(#a != 0 || #b != 0)),
        OptionOperator::Equal => quote!(i64::from(#a == #b)),
        OptionOperator::NotEqual => quote!(i64::from(#a != #b)),
        OptionOperator::Less => quote!(i64::from(#a < #b)),
        OptionOperator::LessOrEqual => quote!(i64::from(#a <= #b)),
        OptionOperator::BitAnd => quote!((#a & #b)),
        OptionOperator::BitOr => quote!((#a | #b)),
        OptionOperator::BitXor => quote!((#a ^ #b)),
        OptionOperator::Add => quote!(#a.wrapping_add(#b)),
        OptionOperator::Subtract => quote!(#a.wrapping_sub(#b)),
    }
}

/// How one option is held in Rust.
struct Field {
    name: Ident,
    ty: TokenStream,
    /// The definition of its type, if it has its own.
    definition: TokenStream,
    /// Its type as the run-time crate describes it.
    description: TokenStream,
    /// From the field to an `i64`.
    encoded: TokenStream,
    /// From the `i64` in `value` to the field.
    decoded: TokenStream,
}

fn field(option: &OptionDecl) -> Field {
    let name = ident(&option.name);
    let (OptionType::Enum(members) | OptionType::Flags(members)) = &option.ty else {
        let (ty, description, decoded) = match option.ty {
            OptionType::Bool => (quote!(bool), quote!(Bool), quote!(value != 0)),
            _ => (quote!(i64), quote!(Int), quote!(value)),
        };
        return Field {
            encoded: quote!(it.#name as i64),
            name,
            ty,
            definition: TokenStream::new(),
            description,
            decoded,
        };
    };
    let (texts, idents): (Vec<&str>, Vec<Ident>) = members.iter().map(|member| (&**member, ident(member))).unzip();
    let list = quote!(vec![#(#texts.into()),*].into());
    let path = quote!(super::option_types::#name);
    let bits: Vec<Literal> = (0..members.len()).map(number).collect();
    let (definition, description, encoded, decoded) = match option.ty {
        OptionType::Enum(_) => (
            quote!(#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)] pub enum #name { #(#idents),* }),
            quote!(Enum(#list)),
            quote!(it.#name as i64),
            quote!([#(#path::#idents),*][value as usize]),
        ),
        _ => (
            quote!(#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)] pub struct #name { #(pub #idents: ::core::primitive::bool),* }),
            quote!(Flags(#list)),
            quote!([#((it.#name.#idents as i64) << #bits),*].iter().sum()),
            quote!(#path { #(#idents: value >> #bits & 1 != 0),* }),
        ),
    };
    Field {
        ty: quote!(option_types::#name),
        name,
        definition: quote!(#[non_exhaustive] #definition),
        description,
        encoded,
        decoded,
    }
}

/// The struct with the types of its fields, and its methods. `code` gives the searches.
pub fn generate(set: &RuleSet, code: &TokenStream) -> (TokenStream, TokenStream) {
    let is_visible = |index: usize| set.option(&set.options[index].name) == Some(index);
    let visible: Vec<&OptionDecl> =
        (0..set.options.len()).filter(|&index| is_visible(index)).map(|index| &set.options[index]).collect();
    let fields: Vec<Field> = visible.iter().copied().map(field).collect();
    let members = fields.iter().zip(&visible).map(|(Field { name, ty, .. }, option)| {
        let doc = format!(" The option `{}`: {}.", option.name, option.ty);
        quote!(#[doc = #doc] pub #name: #ty)
    });
    let definitions: TokenStream = fields.iter().map(|field| field.definition.clone()).collect();
    let types = (!definitions.is_empty()).then(|| {
        quote! {
            /// The enums and flag sets of [`Options`], each named after its option.
            #[allow(missing_docs, non_camel_case_types, non_snake_case, dead_code, clippy::all)]
            pub mod option_types { #definitions }
        }
    });
    let declaration = quote! {
        /// The options that rules ask about.
        #[allow(non_snake_case, dead_code, clippy::all)]
        #[derive(Clone, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub struct Options { #(#members,)* }
        #types
    };

    let defaults = fields.iter().zip(&visible).map(
        |(Field { name, decoded, .. }, OptionDecl { default, .. })| quote!(#name: { let value = #default; #decoded }),
    );
    let setters = fields.iter().zip(&visible).map(|(Field { name, decoded, description, .. }, option)| {
        let text = &option.name;
        quote!(#text => {
            let value = rt::internal::OptionType::#description.parse(name, text)?;
            self.#name = #decoded;
        })
    });
    let values =
        set.options.iter().enumerate().map(
            |(index, option @ OptionDecl { default, .. })| {
                if is_visible(index) { field(option).encoded } else { quote!(#default) }
            },
        );
    let texts = visible.iter().map(|option| &option.name);
    let conflicts = set.conflicts.iter().map(|conflict| {
        let (test, text) = (expression(&conflict.expression), &conflict.text);
        quote!(if #test != 0 { return Err(rt::OptionError::Conflict(#text.to_owned())); })
    });
    let count = number(set.passes.len());
    let implementation = quote! {
        impl Default for super::Options {
            fn default() -> Self {
                Self { #(#defaults,)* }
            }
        }

        impl super::Options {
            /// The name of every option.
            pub const NAMES: &'static [&'static str] = &[#(#texts),*];

            /// Sets one option from text: `NAME=VALUE`, or `NAME` to switch it on.
            pub fn set(&mut self, setting: &str) -> Result<(), rt::OptionError> {
                let (name, text) = rt::internal::OptionType::split_setting(setting);
                match name {
                    #(#setters)*
                    _ => return Err(rt::OptionError::Unknown(name.to_owned())),
                }
                Ok(())
            }

            /// The passes under these options, early to late. Fails if the options contradict each other.
            pub fn passes(&self) -> Result<Vec<Pass>, rt::OptionError> {
                passes(&values(self), #code)
            }
        }

        fn values(it: &super::Options) -> Vec<i64> {
            vec![#(#values),*]
        }

        fn check(options: &[i64]) -> Result<(), rt::OptionError> {
            #(#conflicts)*
            Ok(())
        }

        fn passes<S: Copy>(options: &[i64], code: S) -> Result<Vec<rt::CompiledPass<Op, S>>, rt::OptionError> {
            check(options)?;
            Ok(PASSES[..#count].iter().map(|pass| pass.with_options(options, code)).collect())
        }
    };
    (declaration, implementation)
}
