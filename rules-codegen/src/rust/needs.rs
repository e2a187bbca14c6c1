//! What rules need of an IR beyond the least. Only rustc can tell whether the IR has it.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use rules_dsl::internal::model::{RuleNode, Test};
use rules_dsl::internal::plan::Plan;
use rules_dsl::{Diagnostic, RuleSet};
use rules_runtime::Flags;

/// A constant of the `Ir` trait that must be true, and the error if it is not.
#[derive(Debug)]
pub struct Need {
    constant: &'static str,
    /// It names the first rule that has the need.
    pub error: Diagnostic,
}

impl Need {
    /// The same as a statement of a function that is generic over `Ir`. rustc checks it for each type that it is used on.
    pub(super) fn generic_assertion(&self) -> TokenStream {
        let (constant, message) = (Ident::new(self.constant, Span::call_site()), &self.error.message);
        quote!(const { assert!(Ir::#constant, "{}", #message) };)
    }

    /// An item that fails to compile, with `message`, at the tokens from `first` to `last`.
    pub fn assertion(&self, message: &str, first: Span, last: Span) -> TokenStream {
        let constant = Ident::new(self.constant, Span::call_site());
        let test = quote!(<__RulesIr as __rules_runtime::internal::AnyIr>::#constant);
        let arguments = quote_spanned!(last=> (#test, "{}", #message));
        let call = quote_spanned!(first=> ::core::assert! #arguments);
        quote!(#[allow(clippy::all)] const _: () = #call;)
    }
}

/// The needs of the rules that were compiled.
pub fn of(set: &RuleSet, plan: &Plan<'_>) -> Vec<Need> {
    let uses_flags = |node: &RuleNode| {
        node.apply().is_some_and(|apply| apply.adds != Flags::NONE)
            || node.conditions.iter().any(|&index| matches!(set.conditions[index].test, Test::Flag(_)))
    };
    let uses_lanes =
        |node: &RuleNode| node.lanes.fixed() > Some(1) || node.swizzle.is_some_and(|swizzle| swizzle.reach() > 1);
    let need = |constant, test: &dyn Fn(&RuleNode) -> bool, what: &str, help: &str| {
        let rules = plan.rules().map(|planned| planned.rule);
        let mut needy = rules.filter_map(|rule| Some((rule, rule.terms.nodes.iter().find(|node| test(node))?)));
        let (rule, node) = needy.next()?;
        let place = set.sources.location(rule.origin.span);
        let message = format!("the rule at {}:{} needs {what}, which the IR lacks", place.path.display(), place.line);
        let mut error = Diagnostic::error("ir-lacks", node.head, message).help(help);
        let others = needy.count();
        error.notes.extend((others > 0).then(|| format!("rules that need the same: {others} more")));
        Some(Need { constant, error })
    };
    let flags = "implement `flags` and `set_flags`, and add `const HAS_FLAGS: bool = true;`";
    let needs = [
        need("HAS_FLAGS", &uses_flags, "flags", flags),
        need(
            "HAS_VECTORS",
            &uses_lanes,
            "vectors",
            "implement `Ir`, whose operands have swizzles, in place of `ScalarIr`",
        ),
    ];
    needs.into_iter().flatten().collect()
}
