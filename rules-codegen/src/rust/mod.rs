//! A plan as Rust. Nothing about matching is decided here.

mod constants;
mod data;
pub mod externs;
mod formula;
mod ir_type;
mod names;
mod needs;
pub mod opcodes;
mod options;
mod passes;
mod search;
mod select;

use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;
use rules_dsl::internal::plan::{self, Plan};
use rules_dsl::{Diagnostic, Rule, RuleSet};

pub use ir_type::IrType;
pub use needs::Need;

/// The Rust items that generated code builds on, as paths that hold where the code is put.
#[derive(Clone)]
#[non_exhaustive]
pub struct Target {
    /// The type that implements one of the traits.
    pub ir: IrType,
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
        Target {
            ir: IrType { generics: Default::default(), ty: ir },
            runtime,
            opcodes: None,
            conditions: None,
            prelude_conditions: None,
        }
    }
}

/// The IR as the driver sees it.
pub fn driver_type(set: &RuleSet, ir: TokenStream) -> TokenStream {
    if set.dialect.is_typed() { quote!(__rules_runtime::Typed<#ir>) } else { ir }
}

/// Generated items, for one module.
#[derive(Debug)]
#[non_exhaustive]
pub struct Generated {
    /// The items.
    pub tokens: TokenStream,
    /// An error for each rule that was left out because the target lacks something that it needs.
    pub errors: Vec<Diagnostic>,
    pub(crate) needs: Vec<Need>,
}

impl Generated {
    /// The items as formatted source.
    pub fn pretty(&self) -> String {
        pretty(self.tokens.clone())
    }
}

/// Items as formatted source.
pub fn pretty(items: TokenStream) -> String {
    prettyplease::unparse(&syn::parse2(items).expect("generated items parse"))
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
    let (pass, code) = match ir.is_generic() {
        true => (quote!(super::Pass), quote!(Generated)),
        false => (quote!(rt::Pass<Ir>), quote!(&CODE)),
    };
    let (options, options_impl) = options::generate(set, &code);
    let (targets, selections) = select::generate(set, &code);
    let plan = Plan::new(set, &Planned { set, target, names: &names });
    let needs = needs::of(set, &plan);
    let (passes, host) = passes::generate(set, &plan, target, &needs, &|opcode| opcodes::path(&names[opcode]));
    let (imports, constants) = (imports(), names::generate(&set.names));
    let static_ir = driver_type(set, ir.with_static_lifetimes());
    let alias = (!ir.has_type_parameters()).then(|| quote!(#[allow(dead_code)] type __RulesIr = #static_ir;));
    let import = (!ir.is_generic()).then(|| quote!(__RulesIr as Ir,));
    let tokens = quote! {
        #op
        #options
        #constants
        #targets
        #alias
        #host
        use #runtime as __rules_runtime;
        #(#[allow(unused_imports)] use #own as __rules_conditions;)*
        #(#[allow(unused_imports)] use #prelude as __rules_prelude_conditions;)*

        #[allow(unused, private_interfaces, non_upper_case_globals, clippy::all, clippy::pedantic)]
        mod __rules {
            use super::{#import __RulesOp as Op, __rules_runtime, __rules_runtime as rt};
            #imports
            #op_impl
            pub(super) type Pass = #pass;
            #options_impl
            #selections
            #passes
        }
    };
    Generated { tokens, needs: if ir.has_type_parameters() { Vec::new() } else { needs }, errors: plan.errors }
}

/// A target as the planner sees it.
struct Planned<'a> {
    set: &'a RuleSet,
    target: &'a Target,
    names: &'a [Option<Ident>],
}

impl plan::Target for Planned<'_> {
    fn has_opcode(&self, opcode: usize) -> bool {
        self.names[opcode].is_some()
    }

    fn require(&self, rule: &Rule) -> Result<(), Box<Diagnostic>> {
        externs::require_modules(self.set, rule, self.target)
    }
}

/// Named one by one: a glob import in each of many modules takes rustc quadratic time.
fn imports() -> TokenStream {
    quote! {
        use rt::internal::{Attempt, Computation, Formula, Kind, Lanes, Literal, Match, Primitive, Size::Fixed, Size::Of, Step, Term};
        use rt::internal::{ClassOf, TypeClass, TypeOf};
        use rt::{Flags, Swizzle};
    }
}

/// A name from a rule file as an identifier, also where it is one of Rust's keywords.
pub fn ident(name: &str) -> Ident {
    // These have no raw form, so they get a `_`. So does `self_`, which would else be taken.
    match name.trim_end_matches('_') {
        "" | "self" | "Self" | "super" | "crate" => Ident::new(&format!("{name}_"), Span::call_site()),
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
pub fn number(value: usize) -> proc_macro2::Literal {
    proc_macro2::Literal::usize_unsuffixed(value)
}
