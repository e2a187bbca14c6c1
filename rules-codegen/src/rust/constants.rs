//! The constants that replacements compute, in Rust or by their meanings.

use std::collections::BTreeSet;

use proc_macro2::TokenStream;
use quote::quote;
use rules_dsl::RuleSet;
use rules_dsl::internal::model::OpcodeDecl;
use rules_runtime::internal::{Kind, Type};

use super::{data, externs, ident, number};

/// The function `compute` of a pass, and the list `CONSTANTS`, for these numbers of [`SetModel::function`].
pub fn generate(set: &RuleSet, functions: &BTreeSet<u32>) -> TokenStream {
    let (mut arms, mut externs) = (Vec::new(), Vec::new());
    for &function in functions {
        let (constant, function) = (set.function(function), number(function as usize));
        if constant.is_extern {
            let (name, index, call) = (&*constant.info.name, number(externs.len()), call(constant));
            externs.push(quote!((#name, |sizes, operands| #call)));
            arms.push(quote!(#function => CONSTANTS[#index].1(sizes, operands),));
        } else {
            let meaning = constant.info.meaning.iter().map(data::formula);
            arms.push(
                quote!(#function => { static MEANING: Formula = #(#meaning)*; MEANING.compute(sizes, operands) }),
            );
        }
    }
    quote! {
        const CONSTANTS: &[rt::internal::ExternConstant] = &[#(#externs),*];

        fn compute(function: u32, sizes: &[u8], operands: &[u128]) -> u128 {
            match function { #(#arms)* _ => unreachable!("no replacement computes this") }
        }
    }
}

/// Calls a constant's function on `operands`, through a pointer of the type that its declaration gives.
fn call(constant: &OpcodeDecl) -> TokenStream {
    let (module, function, info) = (externs::module(constant.in_prelude), ident(&constant.info.name), &constant.info);
    let (mut types, mut arguments): (Vec<_>, Vec<_>) =
        info.operands.iter().enumerate().map(|(index, &ty)| (rust_type(ty), decode(ty, index))).unzip();
    let variables: BTreeSet<u8> = info.types().filter(|ty| ty.bits.is_none()).map(|ty| ty.variable).collect();
    for variable in variables.into_iter().map(|variable| number(variable.into())) {
        types.push(quote!(u8));
        arguments.push(quote!(sizes[#variable]));
    }
    let (result, size) = (rust_type(info.result), size(info.result));
    let encoded = match (info.result.kind, info.result.bits) {
        (Kind::Float, Some(32)) => quote!(u128::from(result.to_bits())),
        (Kind::Float, _) => quote!(u128::from(rt::internal::float::encode(result, #size))),
        (Kind::Bool, _) => quote!(u128::from(result).wrapping_neg()),
        (Kind::Int | Kind::Uint, _) => quote!(result as u128),
    };
    quote!({
        let function: fn(#(#types),*) -> #result = #module::#function;
        let result = function(#(#arguments),*);
        #encoded
    })
}

fn rust_type(ty: Type) -> TokenStream {
    let widest = if ty.sizes().contains(128) { 128 } else { 64 };
    let name = match (ty.kind, ty.bits) {
        (Kind::Bool, _) => "bool".to_owned(),
        (Kind::Float, Some(32)) => "f32".to_owned(),
        (Kind::Float, _) => "f64".to_owned(),
        (kind, bits) => {
            format!("{}{}", if kind == Kind::Int { 'i' } else { 'u' }, bits.filter(|&bits| bits >= 8).unwrap_or(widest))
        }
    };
    let name = ident(&name);
    quote!(#name)
}

fn size(ty: Type) -> TokenStream {
    let variable = number(ty.variable.into());
    ty.bits.map(|bits| number(bits.into())).map_or(quote!(sizes[#variable]), |bits| quote!(#bits))
}

fn decode(ty: Type, index: usize) -> TokenStream {
    let (index, size, rust) = (number(index), size(ty), rust_type(ty));
    match (ty.kind, ty.bits) {
        (Kind::Bool, _) => quote!(operands[#index] != 0),
        (Kind::Float, Some(32)) => quote!(f32::from_bits(operands[#index] as u32)),
        (Kind::Float, _) => quote!(rt::internal::float::decode(operands[#index] as u64, #size)),
        (Kind::Int, _) => quote!(rt::internal::word::signed(operands[#index], #size) as #rust),
        (Kind::Uint, _) => quote!(operands[#index] as #rust),
    }
}
