//! The searches of a plan as functions.
//!
//! A search with few choices becomes nested loops. One with more becomes a function for each segment, which returns the
//! conflict set of its failure.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use rules_dsl::RuleSet;
use rules_dsl::internal::model::{Requirement, Test};
use rules_dsl::internal::plan::{Check, CheckKind, Pool, SearchPlan, Segment};
use rules_runtime::internal::{Formula, Samples, choice_bit};

use super::externs::Function;
use super::{data, formula, number};

/// Nested loops try every combination of orders, which is no burden up to this many choices.
const MOST_NESTED_CHOICES: usize = 4;

pub struct Printer<'a> {
    pub set: &'a RuleSet,
    /// The path of each opcode that the IR has.
    pub opcode: &'a dyn Fn(usize) -> TokenStream,
    /// Whether the functions are generic over the IR.
    pub is_generic: bool,
    /// The formulas that the searches name, as `FORMULA_0` and so on.
    pub formulas: Pool<Formula>,
    /// The tests of constants that the searches call, as `test_0` and so on, and the function of each.
    pub tests: Pool<(Formula, Option<usize>)>,
    pub test_functions: Vec<TokenStream>,
    /// Whether the search in hand is a `select` rule's. Those run at every instruction, so their tests are in line.
    pub is_selecting: bool,
}

impl Printer<'_> {
    /// The head of a function that takes a match in progress, up to its arrow.
    pub fn head(&self, name: &Ident) -> TokenStream {
        let generics = self.is_generic.then(|| quote!(<Ir: Host>));
        quote!(fn #name #generics(s: &mut Match<'_, Ir>))
    }

    /// The body of such a function that returns whether the search matches.
    pub fn body(&mut self, SearchPlan { segments }: &SearchPlan) -> TokenStream {
        let last = segments.last().and_then(|segment| segment.checks.last());
        self.is_selecting = last.is_some_and(|check| matches!(check.kind, CheckKind::Offer(..)));
        if segments.len() > MOST_NESTED_CHOICES + 1 { self.chained(segments) } else { self.nested(segments) }
    }

    fn nested(&mut self, segments: &[Segment]) -> TokenStream {
        let (last, earlier) = segments.split_last().expect("a search has a segment");
        let all = if last.checks.is_empty() { quote!(true) } else { self.all(&last.checks) };
        if earlier.is_empty() {
            return all;
        }
        let mut inner = quote!(if #all { return true; });
        for Segment { checks, choice } in earlier.iter().rev() {
            let (all, slot) = (self.all(checks), choice.map(|slot| number(slot.index())));
            inner = quote!(loop { #inner if !s.swap(#slot) { break; } });
            if !checks.is_empty() {
                inner = quote!(if #all { #inner });
            }
        }
        quote!(#inner false)
    }

    fn chained(&mut self, segments: &[Segment]) -> TokenStream {
        let name = |index: usize| -> Ident { format_ident!("segment_{index}") };
        let functions = segments.iter().enumerate().map(|(index, segment)| {
            let checks = segment.checks.iter().map(|check| {
                let (test, conflicts) = (self.check(check), data::bits(check.conflicts));
                quote!(if !#test { return Err(#conflicts); })
            });
            let checks: TokenStream = checks.collect();
            let (head, next, bit) = (self.head(&name(index)), name(index + 1), data::bits(choice_bit(index)));
            let rest = match segment.choice.map(|slot| number(slot.index())) {
                Some(slot) => quote!(s.either(#slot, #bit, #next as fn(&mut Match<'_, Ir>) -> Attempt)),
                None => quote!(Ok(())),
            };
            quote!(#head -> Attempt { #checks #rest })
        });
        let first = name(0);
        quote!(#(#functions)* #first(s).is_ok())
    }

    fn all(&mut self, checks: &[Check]) -> TokenStream {
        let tests = checks.iter().map(|check| self.check(check));
        quote!(#(#tests)&&*)
    }

    fn check(&mut self, check: &Check) -> TokenStream {
        let slot = number(check.slot.index());
        let (method, arguments) = match &check.kind {
            CheckKind::Opcode(opcodes, swizzle, first) => {
                let (ops, first): (Vec<_>, _) =
                    (opcodes.iter().copied().map(self.opcode).collect(), number(first.index()));
                match (swizzle.map(data::swizzle), &ops[..]) {
                    (Some(swizzle), _) => (quote!(swizzled_op), quote!(&[#(#ops),*], #swizzle, #first)),
                    (None, [op]) => (quote!(op), quote!(#op, #first)),
                    (None, _) => (quote!(any_op), quote!(&[#(#ops),*], #first)),
                }
            }
            CheckKind::Lacks(flags) => (quote!(lacks), data::flags(*flags)),
            CheckKind::Int(value) => (quote!(int), list([*value])),
            CheckKind::Wide(value) => (quote!(wide), quote!(#value)),
            CheckKind::Requirement(requirement) => return self.requirement(requirement),
            CheckKind::Float(bits) => (quote!(float), list(*bits)),
            CheckKind::Constant => return quote!(s.constant(#slot)),
            CheckKind::MadeAs(kind) => (quote!(typed), data::kind(*kind)),
            CheckKind::Same(other) => (quote!(same), list([other.index() as u64])),
            CheckKind::Sizes(sizes) => {
                let sizes = sizes.iter().map(|bits| number(bits.into()));
                (quote!(sized), quote!(#(#sizes)|*))
            }
            CheckKind::RootLanes(counts) => {
                let counts = data::bits((*counts).into());
                return quote!(s.root_lanes(#counts));
            }
            CheckKind::BindWhole(lanes, home) => (quote!(bind_whole), list([*home as u64, (*lanes).into()])),
            CheckKind::SameSwizzled(swizzle, home) => {
                let (home, swizzle) = (number(*home), data::swizzle(*swizzle));
                (quote!(same_swizzled), quote!(#home, #swizzle))
            }
            CheckKind::Condition { index, failing } => {
                let (method, test) = self.condition(*index, *failing);
                let interpreted = quote!(s.#method(#slot, #test));
                return match &self.set.conditions[*index].test {
                    Test::EveryLane(test) => self.compiled(test, Some(check.slot.index()), interpreted),
                    _ => interpreted,
                };
            }
            CheckKind::Guard(_, formula) => {
                let method = if formula.reads_options() { quote!(guard_with_options) } else { quote!(guard) };
                let name = self.formula(formula);
                let interpreted = quote!(s.#method(#name));
                return self.compiled(formula, None, interpreted);
            }
            CheckKind::Offer(rule, slots) => {
                let (rule, slots) = (number(*rule), number(*slots));
                return quote!(s.offer_of::<#slots>(#rule));
            }
            CheckKind::AwaitUses => return quote!(s.matched_on_uses()),
        };
        quote!(s.#method(#slot, #arguments))
    }

    /// As [`formula::test`]. Rewrite rules share one function for each test, since thousands of them would slow the build.
    fn compiled(&mut self, test: &Formula, only: Option<usize>, interpreted: TokenStream) -> TokenStream {
        if self.is_selecting {
            return formula::test(test, only, interpreted);
        }
        let index = self.tests.intern((test.clone(), only));
        let name = format_ident!("test_{index}");
        if index == self.test_functions.len() {
            let (head, body) = (self.head(&name), formula::test(test, only, interpreted));
            self.test_functions.push(quote!(#[inline(never)] pub #head -> bool { #body }));
        }
        quote!(super::tests::#name(s))
    }

    fn requirement(&mut self, requirement: &Requirement) -> TokenStream {
        let slots: Vec<_> = requirement.slots().into_iter().map(number).collect();
        match requirement {
            Requirement::Same(..) => quote!(s.same(#(#slots),*)),
            Requirement::SameSize(..) => quote!(s.same_size(#(#slots),*)),
            Requirement::SameClass(..) => quote!(s.same_class(#(#slots),*)),
            Requirement::Class(_, class) => {
                let class = data::class(*class);
                quote!(s.class(#(#slots)*, #class))
            }
            Requirement::Not(_, index) => {
                let ((method, test), sizes) = (self.condition(*index, None), self.set.conditions[*index].sizes.0);
                quote!(s.not(|s| s.sized(#(#slots)*, #sizes) && s.#method(#(#slots)*, #test)))
            }
            Requirement::Call { condition, is_negated, .. } => {
                let function = Function::of_opcode(&self.set.opcodes[*condition]).expect("it is written in Rust");
                let options = function.options.unwrap_or_default().iter().map(|&index| quote!(options[#index]));
                let call = function.call(function.path(self.is_generic), options);
                let test = quote!(({ let options = s.options(); s.test_many(&[#(#slots),*], |s, operands| #call) }));
                if *is_negated { quote!(s.not(|s| #test)) } else { test }
            }
            Requirement::Legal(test) => {
                let test = self.formula(test);
                quote!(s.guard(#test))
            }
            Requirement::CurrentMemory(_) => quote!(s.is_current_memory(#(#slots)*)),
            Requirement::Unobserved(_) => quote!(s.is_unobserved(#(#slots)*)),
        }
    }

    /// The method that tests a condition, and its argument.
    fn condition(&mut self, index: usize, failing: Option<Samples>) -> (TokenStream, TokenStream) {
        let condition = &self.set.conditions[index];
        match &condition.test {
            Test::EveryLane(test) => (quote!(all), self.formula(test)),
            Test::AnyLane(test) => (quote!(any), self.formula(test)),
            Test::Known(test) if let Some(Samples(failing)) = failing => {
                let test = self.formula(test);
                (quote!(known_by_facts), quote!(#test, #failing))
            }
            Test::Known(test) => (quote!(known), self.formula(test)),
            Test::Flag(flag) => (quote!(has), data::flags(*flag)),
            Test::Extern(test) => {
                let function = Function::of_condition(condition).map(|function| function.path(self.is_generic));
                let options = test.options.iter().copied().map(number);
                // A closure is one more function for rustc to compile.
                let call = match test.options.len() {
                    0 => quote!(#function),
                    _ => {
                        quote!({ let options = s.options(); move |s, x| #function(s, x #(, options[#options])*) })
                    }
                };
                (if test.asks_about_uses { quote!(test_uses) } else { quote!(test) }, call)
            }
        }
    }

    fn formula(&mut self, formula: &Formula) -> TokenStream {
        let name = format_ident!("FORMULA_{}", self.formulas.intern(formula.clone()));
        quote!(&super::#name)
    }
}

fn list(numbers: impl IntoIterator<Item = u64>) -> TokenStream {
    let numbers = numbers.into_iter().map(data::bits);
    quote!(#(#numbers),*)
}
