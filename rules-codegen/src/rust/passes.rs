//! A plan as Rust: the passes with their tables, and the searches, replacements and formulas that they share.

use std::collections::BTreeSet;

use proc_macro2::{Ident, Literal, TokenStream};
use quote::{format_ident, quote};
use rules_dsl::RuleSet;
use rules_dsl::internal::model::{NodeId, Pass};
use rules_dsl::internal::plan::{Automaton, PackedAutomaton, PassPlan, Plan, Pool};
use rules_runtime::internal::Step;

use super::search::Printer;
use super::{Target, data, externs, imports, number, options};

/// Searches go into modules of this many, which rustc compiles in parallel.
const SEARCHES_PER_MODULE: usize = 256;

/// Gives the path of an opcode.
type OpcodePath<'a> = &'a dyn Fn(usize) -> TokenStream;

/// Defines `PASSES`, and all that it needs.
pub fn generate(set: &RuleSet, plan: &Plan<'_>, target: &Target, opcode: OpcodePath<'_>) -> TokenStream {
    let mut printer = Printer { set, opcode, formulas: Pool::default() };
    let mut searches = Vec::new();
    for rule in plan.rules() {
        // The first rule that has a search names it.
        if rule.search == searches.len() {
            let (name, body) = (format_ident!("search_{}", rule.search), printer.body(&plan.searches[rule.search]));
            let (file, pattern) = (plan.files[rule.file].escape_debug(), rule.rule.display_node(set, NodeId::ROOT));
            let doc = format!(" {file}:{}: `{pattern}`", rule.line);
            searches.push(quote!(#[doc = #doc] pub fn #name(s: &mut Search<'_>) -> bool { #body }));
        }
    }
    let passes = plan.passes.iter().map(|pass| compiled(plan, pass, opcode));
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
    let search_modules = searches.chunks(SEARCHES_PER_MODULE).enumerate().map(|(index, searches)| {
        let name = search_module(index);
        quote!(mod #name { use super::{Op, Search, rt}; #imports #(use super::#modules;)* #(#searches)* })
    });
    let formulas = printer.formulas.iter().enumerate().map(|(index, formula)| {
        let (name, formula) = (format_ident!("FORMULA_{index}"), data::formula(formula));
        quote!(static #name: Formula = #formula;)
    });
    let references = shared(plan, opcode);
    let steps = plan.steps.iter();
    let computed =
        steps.filter_map(|step| if let Step::Compute(computed, ..) = step { Some(computed.function) } else { None });
    let constants = externs::constants(set, &computed.collect());
    let searched = plan.rules().flat_map(|planned| planned.rule.terms.search());
    let used: BTreeSet<usize> = searched.flat_map(|node| node.conditions.iter().copied()).collect();
    let conditions = externs::conditions(used.into_iter().map(|index| &set.conditions[index]), externs::module);
    quote! {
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
    }
}

fn compiled(plan: &Plan<'_>, planned: &PassPlan<'_>, opcode: OpcodePath<'_>) -> TokenStream {
    let pass @ Pass { name, runs_once, .. } = planned.pass;
    let (rules, automaton) = (Literal::byte_string(&plan.pack_rules(planned)), automaton(&planned.automaton, opcode));
    let (depth, slots) = (number(pass.depth() as usize), number(pass.slots()));
    quote! {
        Compiled {
            name: #name,
            shared: &SHARED,
            rules: Varints(#rules),
            automaton: #automaton,
            runs_once: #runs_once,
            depth: #depth,
            slots: #slots,
        }
    }
}

fn automaton(automaton: &Automaton, opcode: OpcodePath<'_>) -> TokenStream {
    let PackedAutomaton { transitions, filters, targets, states } = automaton.pack();
    let [transitions, filters, targets, states] =
        [transitions, filters, targets, states].map(|bytes| Literal::byte_string(&bytes));
    let opcodes = automaton.opcodes.iter().map(|&(index, _)| opcode(index));
    let constants = automaton.constants.iter().map(|&(bits, value, class)| {
        let (bits, value, class) = (number(bits.into()), data::bits(value), number(class.into()));
        quote!((#bits, #value, #class))
    });
    let (others, mixed) =
        (automaton.other_constants.map(Literal::u16_unsuffixed), number(automaton.mixed_constant.into()));
    quote! {
        Automaton {
            opcodes: &[#(#opcodes),*],
            transitions: Varints(#transitions),
            filters: Table(#filters),
            targets: Table(#targets),
            states: Varints(#states),
            constants: rt::internal::ConstantClasses { own: &[#(#constants),*], others: [#(#others),*], mixed: #mixed },
        }
    }
}

/// All that rules refer to by number.
fn shared(plan: &Plan<'_>, opcode: OpcodePath<'_>) -> TokenStream {
    let searches = (0..plan.searches.len()).map(|index| {
        let (module, name) = (search_module(index / SEARCHES_PER_MODULE), format_ident!("search_{index}"));
        quote!(#module::#name)
    });
    let prechecks = plan.prechecks.iter().map(|precheck| {
        let sets = precheck.0.iter().flat_map(|place| [place.outer, place.inner]).map(|set| number(set.bits().into()));
        quote!(rt::internal::repeats::<Ir, #(#sets),*>)
    });
    let steps = plan.steps.iter().map(|step| data::step(step, opcode));
    let (files, tests) = (plan.files.iter(), plan.option_tests.iter().map(|test| options::expression(test)));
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

fn search_module(index: usize) -> Ident {
    format_ident!("searches_{index}")
}
