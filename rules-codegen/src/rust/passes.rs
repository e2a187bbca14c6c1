//! A plan as Rust: the passes with their tables, and the searches, replacements and formulas that they share.

use std::collections::BTreeSet;

use proc_macro2::{Ident, Literal, TokenStream};
use quote::{ToTokens, format_ident, quote};
use rules_dsl::RuleSet;
use rules_dsl::internal::model::{NodeId, Pass};
use rules_dsl::internal::plan::{Automaton, PackedAutomaton, PassPlan, Plan, Pool, Precheck};
use rules_runtime::internal::Step;

use super::externs::Function;
use super::search::Printer;
use super::{Need, Target, constants, data, driver_type, externs, imports, number, options};

/// Searches go into modules of this many, which rustc compiles in parallel.
const SEARCHES_PER_MODULE: usize = 256;

/// Gives the path of an opcode.
type OpcodePath<'a> = &'a dyn Fn(usize) -> TokenStream;

/// Defines `PASSES` and all that it needs, and the items that a generic IR needs in the user's own module.
pub fn generate(
    set: &RuleSet,
    plan: &Plan<'_>,
    target: &Target,
    needs: &[Need],
    opcode: OpcodePath<'_>,
) -> (TokenStream, TokenStream) {
    let is_generic = target.ir.is_generic();
    let mut printer = Printer {
        set,
        opcode,
        is_generic,
        formulas: Pool::default(),
        tests: Pool::default(),
        test_functions: Vec::new(),
        is_selecting: false,
    };
    let mut searches = Vec::new();
    for rule in plan.rules() {
        // The first rule that has a search names it.
        if rule.search == searches.len() {
            let (name, body) = (format_ident!("search_{}", rule.search), printer.body(&plan.searches[rule.search]));
            let (file, pattern) = (plan.files[rule.file].escape_debug(), rule.rule.display_node(set, NodeId::ROOT));
            let doc = format!(" {file}:{}: `{pattern}`", rule.line);
            let head = printer.head(&name);
            searches.push(quote!(#[doc = #doc] pub #head -> bool { #body }));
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
    let search_modules = (0..).map(search_module).zip(searches.chunks(SEARCHES_PER_MODULE));
    let tests = (!printer.test_functions.is_empty()).then(|| (format_ident!("tests"), &printer.test_functions[..]));
    let search_modules = search_modules.chain(tests).map(|(name, searches)| {
        let ir = if is_generic { quote!(Host) } else { quote!(Ir) };
        quote!(mod #name { use super::{#ir, Op, rt}; #imports #(use super::#modules;)* #(#searches)* })
    });
    let formulas = printer.formulas.iter().enumerate().map(|(index, formula)| {
        let (name, formula) = (format_ident!("FORMULA_{index}"), data::formula(formula));
        quote!(static #name: Formula = #formula;)
    });
    let references = shared(plan, opcode);
    let steps = plan.steps.iter();
    let computed =
        steps.filter_map(|step| if let Step::Compute(computed, ..) = step { Some(computed.function) } else { None });
    let constants = constants::generate(set, &computed.collect());
    let functions: BTreeSet<Function<'_>> = plan.rules().flat_map(|it| Function::of_rule(set, it.rule)).collect();
    let (code, host) = code(set, plan, target, &functions, needs);
    let items = quote! {
        use rt::internal::{Automaton, Code, Compiled, Varints, Shared, Table};
        #own
        #prelude
        #code
        #constants
        static PASSES: [Compiled<Op>; #count] = [#(#passes),*];
        #(#search_modules)*
        static SHARED: Shared<Op> = #references;
        #(#formulas)*
    };
    (items, host)
}

/// All that depends on the IR's type: what gives the searches by number, and `describe`.
fn code(
    set: &RuleSet,
    plan: &Plan<'_>,
    target: &Target,
    functions: &BTreeSet<Function<'_>>,
    needs: &[Need],
) -> (TokenStream, TokenStream) {
    let is_generic = target.ir.is_generic();
    let search = |index: usize| {
        let (module, name) = (search_module(index / SEARCHES_PER_MODULE), format_ident!("search_{index}"));
        quote!(#module::#name)
    };
    let precheck = |precheck: &Precheck| {
        let places = precheck.0.iter().flat_map(|place| [place.outer.bits().into(), place.path().into()]).map(number);
        quote!(rt::internal::repeats::<Ir, #(#places),*>)
    };
    let searches: Vec<TokenStream> = (0..plan.searches.len()).map(search).collect();
    let prechecks: Vec<TokenStream> = plan.prechecks.iter().map(precheck).collect();
    let called =
        plan.steps.iter().filter_map(|step| if let Step::Call(builder, ..) = *step { Some(builder) } else { None });
    let builders = called.collect::<BTreeSet<u32>>().into_iter().filter_map(|builder| {
        let function = Function::of_opcode(set.function(builder))?;
        let call = function.call(function.path(is_generic), std::iter::empty());
        Some(quote!(#builder => #call,))
    });
    let entries = |is_condition: bool| {
        let own = functions.iter().filter(move |function| function.options.is_some() == is_condition);
        own.map(|function| function.entry(function.path(is_generic)))
    };
    let (conditions, builder_entries) = (entries(true), entries(false));
    let generics = is_generic.then(|| quote!(<Ir: Host + 'static>));
    let build_generics = is_generic.then(|| quote!(<Ir: Host>));
    let table = quote!(Code { searches: &[#(#searches),*], prechecks: &[#(#prechecks),*], build });
    let reference = if is_generic { quote!(const { &#table }) } else { quote!(&CODE) };
    let shared = quote! {
        fn build #build_generics(builder: u32, s: &mut rt::Build<'_, Ir>, operands: &[rt::Operand]) -> rt::Operand {
            match builder { #(#builders)* _ => unreachable!("no replacement calls this") }
        }
        type Texts = &'static [(&'static str, &'static str)];
        pub(super) const fn describe #generics(files: Texts, prelude: Texts) -> rt::Rules<Ir> {
            let externs = const {
                rt::internal::Externs::<Ir> { conditions: &[#(#conditions),*], constants: CONSTANTS, builders: &[#(#builder_entries),*] }
            };
            rt::internal::Description { files, prelude, externs, code: #reference, passes, selections }.into_rules()
        }
    };
    if !is_generic {
        return (quote!(#shared static CODE: Code<Ir> = #table;), TokenStream::new());
    }
    let ((declared, implemented), needs) =
        (externs::host_methods(functions), needs.iter().map(Need::generic_assertion));
    let [search_numbers, precheck_numbers] = [searches.len(), prechecks.len()].map(|count| (0..count).map(number));
    let inner = quote! {
        #shared
        pub trait Host: rt::internal::AnyIr<Op = Op> + Sized { #declared }
        #[derive(Clone, Copy)]
        pub struct Generated;
        impl<Ir: Host> rt::internal::Searches<Ir> for Generated {
            fn search(&self, number: u32, s: &mut Match<'_, Ir>) -> bool {
                #(#needs)*
                match number { #(#search_numbers => #searches(s),)* _ => false }
            }
            fn precheck(&self, number: u32, ir: &Ir, root: rt::Value) -> bool {
                match number { #(#precheck_numbers => #prechecks(ir, root),)* _ => true }
            }
            fn build(&self, number: u32, s: &mut rt::Build<'_, Ir>, operands: &[rt::Operand]) -> rt::Operand {
                build(number, s, operands)
            }
        }
    };
    let (generics, ir) = (&target.ir.generics, driver_type(set, target.ir.ty.to_token_stream()));
    let outer = quote! {
        /// A compiled pass with its options resolved. One serves the IR whatever its lifetimes and type parameters.
        #[allow(dead_code)]
        pub type Pass = __rules_runtime::CompiledPass<__RulesOp, __rules::Generated>;
        #[allow(non_snake_case, clippy::all, clippy::pedantic)]
        impl #generics __rules::Host for #ir { #implemented }
    };
    (inner, outer)
}

fn compiled(plan: &Plan<'_>, planned: &PassPlan<'_>, opcode: OpcodePath<'_>) -> TokenStream {
    let (pass @ Pass { name, runs_once, .. }, reads_flags) = (planned.pass, planned.reads_flags);
    let (rules, automaton) = (Literal::byte_string(&plan.pack_rules(planned)), automaton(&planned.automaton, opcode));
    let (depth, slots) = (number(pass.depth() as usize), number(pass.slots()));
    quote! {
        Compiled {
            name: #name,
            shared: &SHARED,
            rules: Varints(#rules),
            automaton: #automaton,
            runs_once: #runs_once,
            reads_flags: #reads_flags,
            depth: #depth,
            slots: #slots,
        }
    }
}

fn automaton(automaton: &Automaton, opcode: OpcodePath<'_>) -> TokenStream {
    let PackedAutomaton { transitions, filters, targets, states, links, heights } = automaton.pack();
    let [transitions, filters, targets, states, links, heights] =
        [transitions, filters, targets, states, links, heights].map(|bytes| Literal::byte_string(&bytes));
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
            links: Varints(#links),
            heights: Table(#heights),
            constants: rt::internal::ConstantClasses { own: &[#(#constants),*], others: [#(#others),*], mixed: #mixed },
        }
    }
}

/// The data that rules refer to by number.
fn shared(plan: &Plan<'_>, opcode: OpcodePath<'_>) -> TokenStream {
    let steps = plan.steps.iter().map(|step| data::step(step, opcode));
    let (files, tests) = (plan.files.iter(), plan.option_tests.iter().map(|test| options::expression(test)));
    quote! {
        Shared {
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
