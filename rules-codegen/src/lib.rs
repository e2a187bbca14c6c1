//! Checked rules to Rust.
//!
//! The output is the opcode enum, a typed `Options`, and for each pass an automaton and one small function for each
//! search. It reaches the IR only through `rules_runtime::Ir`. The same rules always give the same tokens.

mod data;
mod opcodes;
mod options;
mod passes;
mod search;

use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;
use rules_dsl::model::{Extern, Test};
use rules_dsl::{Diagnostic, RuleSet};

/// The Rust items that generated code builds on, as paths that hold where the code is put.
#[derive(Clone)]
#[non_exhaustive]
pub struct Target {
    /// The type that implements `Ir`.
    pub ir: syn::Type,
    /// The `rules_runtime` crate.
    pub runtime: syn::Path,
    /// An enum with a variant for each of the prelude's opcodes. If there is none, an enum `Op` is generated.
    pub opcodes: Option<syn::Path>,
    /// The module with the functions of the file's `extern` conditions.
    pub conditions: Option<syn::Path>,
    /// The same for the prelude's conditions, if that is another module.
    pub prelude_conditions: Option<syn::Path>,
}

impl Target {
    /// A target that generates its own opcodes and has no conditions in Rust.
    pub fn new(ir: syn::Type) -> Target {
        let runtime = syn::parse_quote!(::rules_runtime);
        Target { ir, runtime, opcodes: None, conditions: None, prelude_conditions: None }
    }
}

/// Generated items, for one module.
#[derive(Debug)]
#[non_exhaustive]
pub struct Generated {
    /// The items.
    pub tokens: TokenStream,
    /// An error for each rule that was left out because the target lacks something that it needs.
    pub errors: Vec<Diagnostic>,
}

impl Generated {
    /// The items as formatted source.
    pub fn pretty(&self) -> String {
        prettyplease::unparse(&syn::parse2(self.tokens.clone()).expect("generated items parse"))
    }
}

/// Generates the code for a rule set.
pub fn generate(set: &RuleSet, target: &Target) -> Generated {
    let names = opcodes::variant_names(set, target.opcodes.is_some());
    let Target { ir, runtime, .. } = target;
    let (op, op_impl) = match &target.opcodes {
        Some(existing) => (quote!(use #existing as __RulesOp;), TokenStream::new()),
        None => opcodes::generate(set, &names),
    };
    let own = target.conditions.iter();
    let prelude = target.prelude_conditions.iter().chain(&target.conditions).take(1);
    let (options, options_impl) = options::generate(set);
    let mut errors = Vec::new();
    let passes = passes::generate(set, target, &names, &mut errors);
    let imports = imports();
    let tokens = quote! {
        #op
        #options
        type __RulesIr = #ir;
        use #runtime as __rules_runtime;
        #(#[allow(unused_imports)] use #own as __rules_conditions;)*
        #(#[allow(unused_imports)] use #prelude as __rules_prelude_conditions;)*

        #[allow(unused, non_upper_case_globals, clippy::all, clippy::pedantic)]
        mod __rules {
            use super::{__RulesIr as Ir, __RulesOp as Op, __rules_runtime as rt};
            #imports
            type Search<'a> = rt::Search<'a, Ir>;
            #op_impl
            #options_impl
            #passes
        }
    };
    Generated { tokens, errors }
}

/// An entry for each function of the set's `extern` conditions, as an interpreter takes them. Each expects the
/// module with those functions to be named `conditions`.
pub fn extern_conditions(set: &RuleSet) -> Vec<TokenStream> {
    let externs = set.conditions.iter().filter_map(|condition| match &condition.test {
        Test::Extern(test) => Some(test),
        _ => None,
    });
    let entry = |test: &Extern| {
        let (name, function, options) = (&test.function, ident(&test.function), (0..test.options.len()).map(number));
        quote!((#name, |search, operand, _options| conditions::#function(search, operand #(, _options[#options])*)))
    };
    externs.map(entry).collect()
}

/// Named one by one: a glob import in each of many modules takes rustc quadratic time.
fn imports() -> TokenStream {
    quote! {
        use rt::internal::{Attempt, Formula, Literal, Primitive, Replacement, Size::Fixed, Size::Of, Step, Term};
        use rt::{Flags, Kind, Swizzle};
    }
}

/// A name from a rule file as an identifier, also where it is one of Rust's keywords.
fn ident(name: &str) -> Ident {
    match name {
        "_" | "self" | "Self" | "super" | "crate" => Ident::new(&format!("{name}_"), Span::call_site()),
        _ if name != "gen"
            && syn::parse2::<Ident>(quote::ToTokens::into_token_stream(Ident::new(name, Span::call_site())))
                .is_ok() =>
        {
            Ident::new(name, Span::call_site())
        }
        _ => Ident::new_raw(name, Span::call_site()),
    }
}

/// A number without a type suffix.
fn number(value: usize) -> proc_macro2::Literal {
    proc_macro2::Literal::usize_unsuffixed(value)
}
