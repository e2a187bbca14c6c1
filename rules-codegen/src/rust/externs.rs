//! The conditions and builders that are written in Rust.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use rules_dsl::internal::model::{Condition, Extern, OpcodeDecl, Rule, Test};
use rules_dsl::{Diagnostic, RuleSet};

use super::{Target, ident, number};

/// A Rust function that takes the IR's type.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Function<'a> {
    pub name: &'a str,
    in_prelude: bool,
    operands: usize,
    /// The options that a condition reads. A builder has `None`.
    pub options: Option<&'a [usize]>,
}

impl<'a> Function<'a> {
    pub fn of_condition(condition: &'a Condition) -> Option<Self> {
        let Test::Extern(Extern { function, options, .. }) = &condition.test else { return None };
        Some(Function { name: function, in_prelude: condition.in_prelude, operands: 1, options: Some(options) })
    }

    /// That of a builder, or of a condition of several values.
    pub fn of_opcode(opcode: &'a OpcodeDecl) -> Option<Self> {
        let (name, options) = match &opcode.condition {
            Some(condition) => (&*condition.function, Some(&*condition.options)),
            None => opcode.is_builder.then_some((&*opcode.info.name, None))?,
        };
        Some(Function { name, in_prelude: opcode.in_prelude, operands: opcode.info.operands.len(), options })
    }

    /// All that a rule calls.
    pub fn of_rule(set: &'a RuleSet, rule: &'a Rule) -> impl Iterator<Item = Self> {
        rule.terms.nodes.iter().flat_map(|node| {
            let conditions = node.conditions.iter().chain(&node.decorations.negated);
            let opcode = node.apply().and_then(|apply| Function::of_opcode(set.declaration(apply.operator)?));
            conditions.filter_map(|&index| Function::of_condition(&set.conditions[index])).chain(opcode)
        })
    }

    fn method(self) -> Ident {
        format_ident!("{}_{}", module(self.in_prelude).to_string(), self.name)
    }

    /// How generated code names it. Generic code goes through the trait `Host`.
    pub fn path(self, is_generic: bool) -> TokenStream {
        let (module, function, method) = (module(self.in_prelude), ident(self.name), self.method());
        if is_generic { quote!(<Ir as Host>::#method) } else { quote!(#module::#function) }
    }

    /// A call of `path` on `s`, the slice `operands`, and these values of options.
    pub fn call(self, path: TokenStream, options: impl Iterator<Item = TokenStream>) -> TokenStream {
        let operands = (0..self.operands).map(number);
        quote!(#path(s #(, operands[#operands])* #(, #options)*))
    }

    /// An `ExternCondition` or an `ExternBuilder`.
    pub fn entry(self, path: TokenStream) -> TokenStream {
        let options = (0..self.options.map_or(0, <[_]>::len)).map(number).map(|index| quote!(_options[#index]));
        let (name, call, last) = (self.name, self.call(path, options), self.options.map(|_| quote!(, _options)));
        quote!((#name, |s, operands #last| #call))
    }
}

/// The module in which generated code finds a function.
pub fn module(in_prelude: bool) -> TokenStream {
    if in_prelude { quote!(prelude_conditions) } else { quote!(conditions) }
}

/// An error if the rule uses a Rust function, and the target names no module for it.
pub fn require_modules(set: &RuleSet, rule: &Rule, target: &Target) -> Result<(), Box<Diagnostic>> {
    for node in &rule.terms.nodes {
        let conditions = node.conditions.iter().chain(&node.decorations.negated).map(|&index| &set.conditions[index]);
        let conditions = conditions.filter(|condition| matches!(condition.test, Test::Extern(_)));
        let opcode = node.apply().and_then(|apply| set.declaration(apply.operator));
        let opcode = opcode.filter(|opcode| opcode.is_extern || opcode.condition.is_some());
        let mut functions = conditions
            .map(|condition| (&*condition.name, condition.in_prelude))
            .chain(opcode.map(|opcode| (&*opcode.info.name, opcode.in_prelude)));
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

/// The methods of the trait `Host`, and those of its implementation, which stands in the user's module.
pub fn host_methods(functions: &BTreeSet<Function<'_>>) -> (TokenStream, TokenStream) {
    let by_name: BTreeMap<Ident, Function<'_>> = functions.iter().map(|&it| (it.method(), it)).collect();
    let method = |(method, function): (Ident, Function<'_>)| {
        let operands: Vec<Ident> = (0..function.operands).map(|at| format_ident!("operand_{at}")).collect();
        let options: Vec<Ident> =
            (0..function.options.map_or(0, <[_]>::len)).map(|at| format_ident!("option_{at}")).collect();
        let (context, result) = match function.options {
            Some(_) => (quote!(Search), quote!(::core::primitive::bool)),
            None => (quote!(Build), quote!(__rules_runtime::Operand)),
        };
        let signature = quote! {
            fn #method(
                s: &mut __rules_runtime::#context<'_, Self>
                #(, #operands: __rules_runtime::Operand)* #(, #options: ::core::primitive::i64)*
            ) -> #result
        };
        let (module, name) =
            (format_ident!("__rules_{}", module(function.in_prelude).to_string()), ident(function.name));
        (quote!(#signature;), quote!(#[inline] #signature { #module::#name(s #(, #operands)* #(, #options)*) }))
    };
    by_name.into_iter().map(method).unzip()
}
