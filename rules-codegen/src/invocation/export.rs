//! What an IR's crate exports, so that other crates can compile and interpret their own rules over its prelude.

use proc_macro2::{Ident, TokenStream};
use quote::quote;
use rules_dsl::RuleSet;

use super::dependency::dependency;
use crate::rust::externs::Function;
use crate::rust::{Target, ident};

/// The macro `name`, and a hidden module `__prelude` that the crate's root must hold or re-export.
pub fn export(name: &Ident, prelude: &RuleSet, target: &Target) -> TokenStream {
    let paths: Vec<String> = prelude.sources.files().map(|file| file.path.to_string_lossy().into_owned()).collect();
    let texts: Vec<&str> = prelude.sources.files().map(|file| &*file.text).collect();
    let (ir, runtime) = (&target.ir.ty, &target.runtime);
    let seen = if prelude.dialect.is_typed() { quote!(runtime::Typed<Ir>) } else { quote!(Ir) };
    let conditions = target.conditions.as_ref().map_or(
        quote!(
            pub mod conditions {}
        ),
        |path| quote!(pub use #path as conditions;),
    );
    let of_several = prelude.opcodes.iter().filter(|opcode| opcode.condition.is_some()).filter_map(Function::of_opcode);
    let externs = prelude.conditions.iter().filter_map(Function::of_condition).chain(of_several).map(|function| {
        let name = ident(function.name);
        function.entry(quote!(conditions::#name))
    });
    let macro_crate = dependency("rules-macro");
    let opcodes = target.opcodes.as_ref().map_or(quote!(super::Op), |path| quote!(#path));
    quote! {
        #[doc(hidden)]
        pub mod __prelude {
            pub use #macro_crate::rules as compile;
            pub use #runtime as runtime;
            pub use #opcodes as Op;
            pub type Ir = #ir;
            #conditions
            pub static FILES: &[(&str, &str)] = &[#((#paths, #texts)),*];
            pub static CONDITIONS: &[runtime::internal::ExternCondition<#seen>] = &[#(#externs),*];
        }

        /// Compiles a rule file over this crate's IR and its standard opcodes, options and conditions.
        ///
        /// It takes `file` or `rules`, and optionally `conditions` and `passes`, as `rules_macro::rules!` does.
        #[macro_export]
        macro_rules! #name {
            ($($arguments:tt)*) => {
                $crate::__prelude::compile! {
                    ir: $crate::__prelude::Ir,
                    prelude_opcodes: $crate::__prelude::Op,
                    runtime: $crate::__prelude::runtime,
                    prelude_conditions: $crate::__prelude::conditions,
                    prelude: [#(#paths #texts)*],
                    $($arguments)*
                }
            };
        }
    }
}
