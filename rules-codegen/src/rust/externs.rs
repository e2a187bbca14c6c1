//! The conditions and constants that are written in Rust, and the other constants that replacements compute.

use std::collections::BTreeSet;

use proc_macro2::TokenStream;
use quote::quote;
use rules_dsl::internal::model::{Condition, Extern, OpcodeDecl, Rule, Test};
use rules_dsl::{Diagnostic, RuleSet};
use rules_runtime::internal::{Kind, Type};

use super::{Target, data, ident, number};

/// The module in which generated code finds a function.
pub fn module(in_prelude: bool) -> TokenStream {
    if in_prelude { quote!(prelude_conditions) } else { quote!(conditions) }
}

/// An error if the rule uses a Rust function, and the target names no module for it.
pub fn require_modules(set: &RuleSet, rule: &Rule, target: &Target) -> Result<(), Box<Diagnostic>> {
    for node in &rule.terms.nodes {
        let conditions = node.conditions.iter().map(|&index| &set.conditions[index]);
        let conditions = conditions.filter(|condition| matches!(condition.test, Test::Extern(_)));
        let constant = node.apply().and_then(|apply| set.declaration(apply.operator)).filter(|opcode| opcode.is_extern);
        let mut functions = conditions
            .map(|condition| (&*condition.name, condition.in_prelude))
            .chain(constant.map(|constant| (&*constant.info.name, constant.in_prelude)));
        let has_module =
            |in_prelude: bool| target.conditions.is_some() || in_prelude && target.prelude_conditions.is_some();
        if let Some((name, _)) = functions.find(|&(_, in_prelude)| !has_module(in_prelude)) {
            let message = format!("`{name}` is written in Rust, but no module is named for it");
            let error = Diagnostic::error("extern-condition", node.head, message);
            return Err(Box::new(error.help("add `conditions: path::to::module` to the macro's arguments")));
        }
    }
    Ok(())
}

/// An `ExternCondition` for each of these conditions that is written in Rust.
pub fn conditions<'a>(
    conditions: impl Iterator<Item = &'a Condition>,
    module: impl Fn(bool) -> TokenStream,
) -> Vec<TokenStream> {
    let entry = |condition: &Condition| {
        let Test::Extern(Extern { function: name, options, .. }) = &condition.test else { return None };
        let (module, function, options) = (module(condition.in_prelude), ident(name), (0..options.len()).map(number));
        Some(quote!((#name, |search, operand, _options| #module::#function(search, operand #(, _options[#options])*))))
    };
    conditions.filter_map(entry).collect()
}

/// The function `compute` of a pass, and the list `CONSTANTS`, for these numbers of [`SetModel::function`].
pub fn constants(set: &RuleSet, functions: &BTreeSet<u32>) -> TokenStream {
    let (mut arms, mut externs) = (Vec::new(), Vec::new());
    for &function in functions {
        let (constant, function) = (set.function(function), number(function as usize));
        if constant.is_extern {
            let (name, index, call) = (&*constant.info.name, number(externs.len()), call(constant));
            externs.push(quote!((#name, |operands, bits| #call)));
            arms.push(quote!(#function => CONSTANTS[#index].1(operands, sizes[0]),));
        } else {
            let meaning = constant.info.meaning.iter().map(data::formula);
            arms.push(
                quote!(#function => { static MEANING: Formula = #(#meaning)*; MEANING.compute(sizes, operands) }),
            );
        }
    }
    quote! {
        const CONSTANTS: &[rt::internal::ExternConstant] = &[#(#externs),*];

        fn compute(function: u32, sizes: [u8; 2], operands: &[u64]) -> u64 {
            match function { #(#arms)* _ => unreachable!("no replacement computes this") }
        }
    }
}

/// Calls a constant's function on `operands`, through a pointer of the type that its declaration gives.
fn call(constant: &OpcodeDecl) -> TokenStream {
    let (module, function, info) = (module(constant.in_prelude), ident(&constant.info.name), &constant.info);
    let (mut types, mut arguments): (Vec<_>, Vec<_>) =
        info.operands.iter().enumerate().map(|(index, &ty)| (rust_type(ty), decode(ty, index))).unzip();
    if info.operands.iter().chain([&info.result]).any(|ty| ty.bits.is_none()) {
        types.push(quote!(u8));
        arguments.push(quote!(bits));
    }
    let (result, size) = (rust_type(info.result), size(info.result));
    let encoded = match (info.result.kind, info.result.bits) {
        (Kind::Float, Some(32)) => quote!(u64::from(result.to_bits())),
        (Kind::Float, _) => quote!(rt::internal::float::encode(result, #size)),
        (Kind::Bool, _) => quote!(u64::from(result).wrapping_neg()),
        (Kind::Int | Kind::Uint, _) => quote!(result as u64),
    };
    quote!({
        let function: fn(#(#types),*) -> #result = #module::#function;
        let result = function(#(#arguments),*);
        #encoded
    })
}

fn rust_type(ty: Type) -> TokenStream {
    let name = match (ty.kind, ty.bits) {
        (Kind::Bool, _) => "bool".to_owned(),
        (Kind::Float, Some(32)) => "f32".to_owned(),
        (Kind::Float, _) => "f64".to_owned(),
        (kind, bits) => {
            format!("{}{}", if kind == Kind::Int { 'i' } else { 'u' }, bits.filter(|&bits| bits >= 8).unwrap_or(64))
        }
    };
    let name = ident(&name);
    quote!(#name)
}

fn size(ty: Type) -> TokenStream {
    ty.bits.map(|bits| number(bits.into())).map_or(quote!(bits), |bits| quote!(#bits))
}

fn decode(ty: Type, index: usize) -> TokenStream {
    let (index, size, rust) = (number(index), size(ty), rust_type(ty));
    match (ty.kind, ty.bits) {
        (Kind::Bool, _) => quote!(operands[#index] != 0),
        (Kind::Float, Some(32)) => quote!(f32::from_bits(operands[#index] as u32)),
        (Kind::Float, _) => quote!(rt::internal::float::decode(operands[#index], #size)),
        (Kind::Int, _) => quote!(rt::internal::signed(operands[#index], #size) as #rust),
        (Kind::Uint, _) => quote!(operands[#index] as #rust),
    }
}
