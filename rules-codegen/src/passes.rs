//! The passes: their rules, their automata, and the searches, replacements and formulas that they share.

use std::collections::BTreeSet;
use std::hash::Hash;

use proc_macro2::{Ident, Literal, TokenStream};
use quote::{format_ident, quote};
use rules_dsl::model::{OptionExpr, Pass, Rule};
use rules_dsl::{Automaton, Diagnostic, RuleSet};
use rules_runtime::internal::{Formula, Replacement, Step, Transitions};
use rustc_hash::FxHashMap;

use crate::needs::{self, Need};
use crate::search::{Names, Plan};
use crate::{Target, data, externs, imports, number, options};

/// Searches go into modules of this many, which rustc compiles in parallel.
const SEARCHES_PER_MODULE: usize = 256;

/// Numbers things in the order of their first use.
struct Pool<T>(FxHashMap<T, usize>);

impl<T: Eq + Hash> Pool<T> {
    fn new() -> Self {
        Pool(FxHashMap::default())
    }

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
    replacements: Pool<Replacement<usize>>,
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
    let (formulas, replacements, search_numbers) = (Pool::new(), Pool::new(), Pool::new());
    let mut shared =
        Shared { set, variants, formulas, replacements, search_numbers, searches: Vec::new(), compiled: Vec::new() };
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
        let name = format_ident!("searches_{index}");
        quote!(mod #name { use super::{Op, Search, rt}; #imports #(use super::#modules;)* #(#searches)* })
    });
    let formulas = shared.formulas.in_order().into_iter().enumerate().map(|(index, formula)| {
        let (name, formula) = (format_ident!("FORMULA_{index}"), data::formula(formula));
        quote!(static #name: Formula = #formula;)
    });
    let replacements = shared.replacements.in_order().into_iter().enumerate().map(|(index, replacement)| {
        let replacement = data::replacement(replacement, |opcode| shared.opcode(opcode).unwrap_or_default());
        let name = format_ident!("REPLACEMENT_{index}");
        quote!(static #name: Replacement<Op> = #replacement;)
    });
    let steps = shared.replacements.0.keys().flat_map(|replacement| replacement.steps.iter());
    let computed =
        steps.filter_map(|step| if let Step::Compute(computed, ..) = step { Some(computed.function) } else { None });
    let constants = externs::constants(set, &computed.collect());
    let searched = shared.compiled.iter().flat_map(|rule| rule.terms.search());
    let used: BTreeSet<usize> = searched.flat_map(|node| node.conditions.iter().copied()).collect();
    let conditions = externs::conditions(used.into_iter().map(|index| &set.conditions[index]), externs::module);
    let tokens = quote! {
        use rt::internal::{Automaton, Compiled, Rule, Table, Transitions};
        #own
        #prelude
        type Texts = &'static [(&'static str, &'static str)];
        pub(super) const fn describe(files: Texts, prelude: Texts) -> rt::Rules<Ir> {
            const CONDITIONS: &[rt::internal::ExternCondition<Ir>] = &[#(#conditions),*];
            rt::Rules(rt::internal::Description { files, prelude, conditions: CONDITIONS, constants: CONSTANTS, passes })
        }
        #constants
        static PASSES: [Compiled<Ir>; #count] = [#(#passes),*];
        #(#search_modules)*
        #(#replacements)*
        #(#formulas)*
    };
    (tokens, needs::of(set, &shared.compiled))
}

impl<'a> Shared<'a> {
    fn pass(&mut self, pass: &'a Pass, target: &Target, errors: &mut Vec<Diagnostic>) -> TokenStream {
        let (mut files, mut tests) = (Pool::new(), Pool::new());
        let (mut rules, mut entries) = (Vec::new(), Vec::new());
        for (ordinal, rule) in pass.rules.iter().enumerate().filter(|(_, rule)| rule.can_fire()) {
            let bound = rule.bind(self.set, &|index| self.variants[index].as_ref().map(|_| index));
            let replacement = match externs::require_modules(self.set, rule, target).and(bound) {
                Ok(Some(replacement)) => format_ident!("REPLACEMENT_{}", self.replacements.number(replacement)),
                Ok(None) => continue,
                Err(error) => {
                    errors.push(*error);
                    continue;
                }
            };
            let location = self.set.sources.location(rule.origin.span);
            let file = location.path.to_string_lossy().into_owned();
            let search = self.search(rule, &format!("{}:{}", file.escape_debug(), location.line));
            let sizes = rule.terms.classes[rule.terms.nodes[0].class].sizes.0.into();
            let test = tests.number(rule.enabled.as_ref().map_or(&OptionExpr::Constant(1), |test| &test.expression));
            let numbers = [sizes, test, ordinal, files.number(file), location.line].map(number);
            entries.push(quote!(Rule(#search, &#replacement, #(#numbers),*)));
            rules.push(rule);
        }
        let automaton = self.automaton(&Automaton::build(self.set, &rules, Automaton::BUDGET));
        self.compiled.extend(rules);
        let runs_once = pass.runs_once;
        let (name, files, tests) = (&pass.name, files.in_order(), tests.in_order());
        let tests = tests.into_iter().map(|test| options::expression(test));
        let (depth, slots) = (number(pass.depth() as usize), number(pass.slots()));
        quote! {
            Compiled {
                name: #name,
                files: &[#(#files),*],
                rules: &[#(#entries),*],
                automaton: #automaton,
                enabled: |options| vec![#(#tests != 0),*],
                compute,
                runs_once: #runs_once,
                depth: #depth,
                slots: #slots,
            }
        }
    }

    /// The path of the function for a rule's search.
    fn search(&mut self, rule: &Rule, place: &str) -> TokenStream {
        let body = Plan::new(self.set, rule, self).body();
        let index = self.search_numbers.number(body.to_string());
        let (module, name) =
            (format_ident!("searches_{}", index / SEARCHES_PER_MODULE), format_ident!("search_{index}"));
        if index == self.searches.len() {
            let doc = format!(" {place}: `{}`", rule.display_node(self.set, 0));
            self.searches.push(quote!(#[doc = #doc] pub fn #name(s: &mut Search<'_>) -> bool { #body }));
        }
        quote!(#module::#name)
    }

    fn automaton(&self, automaton: &Automaton) -> TokenStream {
        let opcodes = automaton.opcodes.iter().filter_map(|&(opcode, Transitions { targets, filters, strides })| {
            let (opcode, targets) = (self.opcode(opcode)?, Literal::u32_unsuffixed(targets));
            let [filters, strides] = [filters, strides].map(|numbers| numbers.map(Literal::u32_unsuffixed));
            Some(quote!((#opcode, Transitions { targets: #targets, filters: [#(#filters),*], strides: [#(#strides),*] })))
        });
        let halves = |word: u32| [word as u16, (word >> 16) as u16];
        let states = automaton.states.iter().flat_map(|(class, rules)| {
            [*class].into_iter().chain(halves(rules.len() as u32)).chain(rules.iter().copied().flat_map(halves))
        });
        let (filters, targets, states) =
            (table(automaton.filters.iter().copied()), table(automaton.targets.iter().copied()), table(states));
        let constants = automaton.constants.iter().map(|&(bits, value, class)| {
            let (bits, value, class) = (number(bits.into()), data::bits(value), number(class.into()));
            quote!((#bits, Some(#value)) => #class)
        });
        let [other, mixed] = [automaton.other_constant, automaton.mixed_constant].map(Literal::u16_unsuffixed);
        quote! {
            Automaton {
                opcodes: &[#(#opcodes),*],
                filters: #filters,
                targets: #targets,
                states: #states,
                constant_class: |bits, value| match (bits, value) {
                    #(#constants,)*
                    (_, Some(_)) => #other,
                    (_, None) => #mixed,
                },
            }
        }
    }
}

fn table(entries: impl Iterator<Item = u16>) -> TokenStream {
    let bytes = Literal::byte_string(&entries.flat_map(u16::to_le_bytes).collect::<Vec<u8>>());
    quote!(Table(#bytes))
}
