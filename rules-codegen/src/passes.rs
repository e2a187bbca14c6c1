//! The passes: their rules, their automata, and the searches, replacements and formulas that they share.

use std::collections::BTreeSet;
use std::hash::Hash;

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use rules_dsl::model::{OptionExpr, Pass, Rule};
use rules_dsl::{Automaton, Diagnostic, RuleSet};
use rules_runtime::internal::{Formula, Replacement, Step};
use rustc_hash::FxHashMap;

use crate::needs::{self, Need};
use crate::precheck::Precheck;
use crate::search::{Names, Plan};
use crate::{Target, automaton, data, externs, imports, number, options};

/// Searches go into modules of this many, which rustc compiles in parallel.
const SEARCHES_PER_MODULE: usize = 256;

/// Numbers things in the order of their first use.
struct Pool<T>(FxHashMap<T, usize>);

impl<T> Default for Pool<T> {
    fn default() -> Self {
        Pool(FxHashMap::default())
    }
}

impl<T: Eq + Hash> Pool<T> {
    fn number(&mut self, thing: T) -> usize {
        let next = self.0.len();
        *self.0.entry(thing).or_insert(next)
    }

    fn in_order(&self) -> Vec<&T> {
        let mut things: Vec<(&T, &usize)> = self.0.iter().collect();
        things.sort_unstable_by_key(|(_, number)| **number);
        things.into_iter().map(|(thing, _)| thing).collect()
    }
}

struct Shared<'a> {
    set: &'a RuleSet,
    variants: &'a [Option<Ident>],
    formulas: Pool<Formula>,
    steps: Pool<Step<usize>>,
    prechecks: Pool<Precheck>,
    files: Pool<String>,
    tests: Pool<&'a OptionExpr>,
    /// Each body as text, so that rules with one search share its function.
    search_numbers: Pool<String>,
    searches: Vec<TokenStream>,
    compiled: Vec<&'a Rule>,
}

impl Names for Shared<'_> {
    fn opcode(&self, index: usize) -> Option<TokenStream> {
        self.variants[index].as_ref().map(|variant| quote!(Op::#variant))
    }

    fn formula(&mut self, formula: &Formula) -> TokenStream {
        let name = format_ident!("FORMULA_{}", self.formulas.number(formula.clone()));
        quote!(super::#name)
    }
}

/// Defines `PASSES`, and all that it needs.
pub fn generate(
    set: &RuleSet,
    target: &Target,
    variants: &[Option<Ident>],
    errors: &mut Vec<Diagnostic>,
) -> (TokenStream, Vec<Need>) {
    let (formulas, steps, prechecks, files, tests, search_numbers, searches, compiled) = Default::default();
    let mut shared =
        Shared { set, variants, formulas, steps, prechecks, files, tests, search_numbers, searches, compiled };
    let passes: Vec<TokenStream> = set.passes.iter().map(|pass| shared.pass(pass, target, errors)).collect();
    let count = number(passes.len());

    let imports = imports();
    let own = target.conditions.as_ref().map(|_| {
        quote!(
            use super::__rules_conditions as conditions;
        )
    });
    let prelude = target.prelude_conditions.as_ref().or(target.conditions.as_ref());
    let prelude = prelude.map(|_| {
        quote!(
            use super::__rules_prelude_conditions as prelude_conditions;
        )
    });
    let modules: Vec<TokenStream> = [(false, &own), (true, &prelude)]
        .iter()
        .filter(|(_, import)| import.is_some())
        .map(|&(in_prelude, _)| externs::module(in_prelude))
        .collect();
    let search_modules = shared.searches.chunks(SEARCHES_PER_MODULE).enumerate().map(|(index, searches)| {
        let name = search_module(index);
        quote!(mod #name { use super::{Match, Op, rt}; #imports #(use super::#modules;)* #(#searches)* })
    });
    let formulas = shared.formulas.in_order().into_iter().enumerate().map(|(index, formula)| {
        let (name, formula) = (format_ident!("FORMULA_{index}"), data::formula(formula));
        quote!(static #name: Formula = #formula;)
    });
    let references = shared.references();
    let steps = shared.steps.0.keys();
    let computed =
        steps.filter_map(|step| if let Step::Compute(computed, ..) = step { Some(computed.function) } else { None });
    let constants = externs::constants(set, &computed.collect());
    let searched = shared.compiled.iter().flat_map(|rule| rule.terms.search());
    let used: BTreeSet<usize> = searched.flat_map(|node| node.conditions.iter().copied()).collect();
    let conditions = externs::conditions(used.into_iter().map(|index| &set.conditions[index]), externs::module);
    let tokens = quote! {
        use rt::internal::{Automaton, Compiled, Varints, Shared, Table};
        #own
        #prelude
        type Texts = &'static [(&'static str, &'static str)];
        pub(super) const fn describe(files: Texts, prelude: Texts) -> rt::Rules<Ir> {
            const CONDITIONS: &[rt::internal::ExternCondition<Ir>] = &[#(#conditions),*];
            rt::internal::Description { files, prelude, conditions: CONDITIONS, constants: CONSTANTS, passes }.into_rules()
        }
        #constants
        static PASSES: [Compiled<Ir>; #count] = [#(#passes),*];
        #(#search_modules)*
        static SHARED: Shared<Ir> = #references;
        #(#formulas)*
    };
    (tokens, needs::of(set, &shared.compiled))
}

impl<'a> Shared<'a> {
    fn pass(&mut self, pass: &'a Pass, target: &Target, errors: &mut Vec<Diagnostic>) -> TokenStream {
        let (mut rules, mut numbers) = (Vec::new(), Vec::new());
        for (ordinal, rule) in pass.rules.iter().enumerate().filter(|(_, rule)| rule.can_fire()) {
            let bound = rule.bind(self.set, &|index| self.variants[index].as_ref().map(|_| index));
            match externs::require_modules(self.set, rule, target).and(bound) {
                Ok(Some(replacement)) => {
                    self.describe(rule, ordinal, replacement, &mut numbers);
                    rules.push(rule);
                }
                Ok(None) => {}
                Err(error) => errors.push(*error),
            }
        }
        let automaton =
            automaton::generate(&Automaton::build(self.set, &rules, Automaton::BUDGET), |op| self.opcode(op));
        let numbers = data::numbers([rules.len()].into_iter().chain(numbers));
        self.compiled.extend(rules);
        let Pass { name, runs_once, .. } = pass;
        let (depth, slots) = (number(pass.depth() as usize), number(pass.slots()));
        quote! {
            Compiled {
                name: #name,
                shared: &SHARED,
                rules: #numbers,
                automaton: #automaton,
                runs_once: #runs_once,
                depth: #depth,
                slots: #slots,
            }
        }
    }

    /// Adds a rule's entry of `Compiled::rules` to `numbers`.
    fn describe(&mut self, rule: &'a Rule, ordinal: usize, replacement: Replacement<usize>, numbers: &mut Vec<usize>) {
        let location = self.set.sources.location(rule.origin.span);
        let file = location.path.to_string_lossy().into_owned();
        let precheck = Precheck::of(self.set, rule);
        numbers.extend([
            self.tests.number(rule.enabled.as_ref().map_or(&OptionExpr::Constant(1), |test| &test.expression)),
            self.search(rule, &file, location.line),
            precheck.map_or(0, |precheck| 1 + self.prechecks.number(precheck)),
            precheck.is_some_and(Precheck::needs_twins).into(),
            rule.terms.classes[rule.terms.nodes[0].class].sizes.0.into(),
            replacement.is_inexact.into(),
            ordinal,
            self.files.number(file),
            location.line,
            replacement.inherits.len(),
        ]);
        let inherits = replacement.inherits.into_iter();
        numbers.extend(inherits.flat_map(|(slot, passed)| [slot.into(), usize::from(passed.bits())]));
        numbers.push(replacement.steps.len());
        numbers.extend(replacement.steps.into_iter().map(|step| self.steps.number(step)));
    }

    /// All that rules refer to by number.
    fn references(&self) -> TokenStream {
        let searches = (0..self.searches.len()).map(|index| {
            let (module, name) = (search_module(index / SEARCHES_PER_MODULE), format_ident!("search_{index}"));
            quote!(#module::#name)
        });
        let prechecks = self.prechecks.in_order().into_iter().map(|precheck| precheck.path());
        let steps =
            self.steps.in_order().into_iter().map(|step| data::step(step, |op| self.opcode(op).unwrap_or_default()));
        let (files, tests) =
            (self.files.in_order(), self.tests.in_order().into_iter().map(|test| options::expression(test)));
        quote! {
            Shared {
                searches: &[#(#searches),*],
                prechecks: &[#(#prechecks),*],
                steps: &[#(#steps),*],
                files: &[#(#files),*],
                enabled: |options| vec![#(#tests != 0),*],
                compute,
            }
        }
    }

    /// The number of the function for a rule's search.
    fn search(&mut self, rule: &Rule, file: &str, line: usize) -> usize {
        let body = Plan::new(self.set, rule, self).body();
        let index = self.search_numbers.number(body.to_string());
        if index == self.searches.len() {
            let name = format_ident!("search_{index}");
            let doc = format!(" {}:{line}: `{}`", file.escape_debug(), rule.display_node(self.set, 0));
            self.searches.push(quote!(#[doc = #doc] pub fn #name(s: &mut Match<'_>) -> bool { #body }));
        }
        index
    }
}

fn search_module(index: usize) -> Ident {
    format_ident!("searches_{index}")
}
