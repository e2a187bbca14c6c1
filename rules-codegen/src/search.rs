//! One search as code.
//!
//! A search is a list of checks, and of choices between the two orders of commutative operands. Each check comes as
//! early as its slots allow, the cheap ones first. A short list becomes nested loops. A long one becomes a function
//! for each choice, where a failure names the choices that could mend it and the others are not tried again.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use rules_dsl::RuleSet;
use rules_dsl::model::{Apply, Condition, Constant, NodeId, NodeKind, Rule, Terms, Test};
use rules_runtime::Flags;
use rules_runtime::internal::{Formula, choice_bit, holds_without_facts};

use crate::{data, externs, ident, number};

/// Nested loops try every combination of orders, which is no burden up to this many choices.
const MOST_NESTED_CHOICES: usize = 4;

/// What a search names outside itself.
pub trait Names {
    /// The path of an opcode, if the IR has it.
    fn opcode(&self, index: usize) -> Option<TokenStream>;
    /// The path of a static that holds a formula.
    fn formula(&mut self, formula: &Formula) -> TokenStream;
}

/// Checks that follow one another, each with the choices that decide what it sees.
#[derive(Default)]
struct Stretch {
    checks: Vec<(TokenStream, u64)>,
    /// The slot that changes places with its neighbour before the next stretch.
    swapped: Option<NodeId>,
}

pub struct Plan {
    stretches: Vec<Stretch>,
}

struct Planner<'a, N> {
    set: &'a RuleSet,
    rule: &'a Rule,
    terms: &'a Terms,
    names: &'a mut N,
    done: Vec<Stretch>,
    current: Stretch,
    blame: Vec<u64>,
    /// For each variable, the first of its unswizzled occurrences that was filled.
    seen: Vec<Option<NodeId>>,
    /// For each class, whether its size has been checked.
    sized: Vec<bool>,
}

impl Plan {
    /// The automaton vouches for the root's opcode, and the list of candidates for its size.
    pub fn new(set: &RuleSet, rule: &Rule, names: &mut impl Names) -> Plan {
        let terms = &rule.terms;
        let (blame, seen) = (vec![0; terms.slots()], vec![None; terms.variables.len()]);
        let sized = (0..terms.classes.len()).map(|class| class == terms.nodes[0].class).collect();
        let mut planner =
            Planner { set, rule, terms, names, done: Vec::new(), current: Stretch::default(), blame, seen, sized };
        if terms.root_lanes != Terms::ANY_LANES {
            let counts = data::bits(terms.root_lanes.into());
            planner.check(0, quote!(s.root_lanes(#counts)));
        }
        planner.node(0);
        planner.operands(0);
        planner.conditions_on_uses(0);
        planner.swizzled_variables();
        planner.conditions();
        planner.guards();
        if terms.search().iter().flat_map(|node| &node.conditions).any(|&index| set.conditions[index].asks_about_uses())
        {
            planner.check(0, quote!(s.matched_on_uses()));
        }
        planner.done.push(planner.current);
        Plan { stretches: planner.done }
    }

    /// Whether the plan needs more than one function.
    fn is_long(&self) -> bool {
        self.stretches.len() > MOST_NESTED_CHOICES + 1
    }

    /// The body of a `fn(s: &mut Search) -> bool`.
    pub fn body(&self) -> TokenStream {
        if self.is_long() { self.chained() } else { self.nested() }
    }

    fn nested(&self) -> TokenStream {
        let (last, earlier) = self.stretches.split_last().expect("a plan has a stretch");
        let tests: Vec<&TokenStream> = last.checks.iter().map(|(test, _)| test).collect();
        let all = if tests.is_empty() { quote!(true) } else { quote!(#(#tests)&&*) };
        if earlier.is_empty() {
            return all;
        }
        let mut inner = quote!(if #all { return true; });
        for stretch in earlier.iter().rev() {
            let (tests, slot) = (stretch.checks.iter().map(|(test, _)| test), stretch.swapped.map(number));
            inner = quote!(loop { #inner if !s.swap(#slot) { break; } });
            if !stretch.checks.is_empty() {
                inner = quote!(if #(#tests)&&* { #inner });
            }
        }
        quote!(#inner false)
    }

    fn chained(&self) -> TokenStream {
        let name = |choice: usize| -> Ident { format_ident!("after_choice_{choice}") };
        let require = |(test, blame): &(TokenStream, u64)| {
            let blame = data::bits(*blame);
            quote!(if !#test { return Err(#blame); })
        };
        let functions = self.stretches.iter().enumerate().map(|(choice, stretch)| {
            let (own, checks) = (name(choice), stretch.checks.iter().map(require));
            let rest = match stretch.swapped.map(number) {
                Some(slot) => {
                    let (bit, next) = (data::bits(choice_bit(choice)), name(choice + 1));
                    quote!(s.either(#slot, #bit, #next as fn(&mut Match<'_>) -> Attempt))
                }
                None => quote!(Ok(())),
            };
            quote!(fn #own(s: &mut Match<'_>) -> Attempt { #(#checks)* #rest })
        });
        let first = name(0);
        quote!(#(#functions)* #first(s).is_ok())
    }
}

impl<N: Names> Planner<'_, N> {
    fn check(&mut self, slot: NodeId, test: TokenStream) {
        self.current.checks.push((test, self.blame[slot]));
    }

    /// Plans the operands of a node whose own checks have put them in their slots.
    fn operands(&mut self, id: NodeId) {
        let Some(apply) = self.terms.nodes[id].apply() else { return };
        let first = apply.operands.start;
        let mut blame = self.blame[id];
        if self.set.signature(apply.operator).commutative && !self.alike(first, first + 1) {
            blame |= choice_bit(self.done.len());
            self.current.swapped = Some(first);
            self.done.push(std::mem::take(&mut self.current));
        }
        apply.operands.clone().for_each(|operand| self.blame[operand] = blame);
        // Opcodes turn the wrong order away soonest.
        let (inner, leaves): (Vec<_>, Vec<_>) =
            apply.operands.clone().partition(|&operand| self.terms.nodes[operand].apply().is_some());
        inner.iter().chain(&leaves).for_each(|&operand| self.node(operand));
        apply.operands.clone().for_each(|operand| self.conditions_on_uses(operand));
        inner.into_iter().for_each(|operand| self.operands(operand));
    }

    /// Whether two subpatterns are the same to the letter, so that their order cannot matter.
    fn alike(&self, a: NodeId, b: NodeId) -> bool {
        self.rule.display_node(self.set, a).to_string() == self.rule.display_node(self.set, b).to_string()
    }

    fn node(&mut self, id: NodeId) {
        let (node, slot) = (&self.terms.nodes[id], number(id));
        match node.kind {
            NodeKind::Apply(ref apply) => self.application(id, apply),
            NodeKind::Constant(constant @ Constant::Float(_)) => {
                let [half, single, double] = [16, 32, 64].map(|size| data::bits(constant.at(size)));
                self.check(id, quote!(s.float(#slot, #half, #single, #double)));
            }
            NodeKind::Constant(constant) => {
                let value = data::bits(constant.at(64));
                self.check(id, quote!(s.int(#slot, #value)));
            }
            NodeKind::Variable { index, constant, made_as } => {
                if node.swizzle.is_none() && *self.seen[index].get_or_insert(id) != id {
                    let first = self.seen[index].unwrap_or(id);
                    let other = number(first);
                    self.current.checks.push((quote!(s.same(#slot, #other)), self.blame[id] | self.blame[first]));
                }
                if constant && !node.conditions.iter().any(|&index| self.set.conditions[index].needs_constant()) {
                    self.check(id, quote!(s.constant(#slot)));
                }
                if let Some(kind) = made_as.map(data::kind) {
                    self.check(id, quote!(s.typed(#slot, #kind)));
                }
            }
            NodeKind::BitSize(_) => {}
        }
        let class = &self.terms.classes[node.class];
        if class.sizes != class.implied && !std::mem::replace(&mut self.sized[node.class], true) {
            let sizes = class.sizes.iter().map(|bits| number(bits.into()));
            self.check(id, quote!(s.sized(#slot, #(#sizes)|*)));
        }
    }

    fn application(&mut self, id: NodeId, apply: &Apply) {
        let (slot, first) = (number(id), number(apply.operands.start));
        let ops: Vec<TokenStream> =
            self.set.members(&apply.operator).iter().filter_map(|&index| self.names.opcode(index)).collect();
        match (self.terms.nodes[id].swizzle.map(data::swizzle), &ops[..]) {
            (Some(swizzle), _) => self.check(id, quote!(s.swizzled_op(#slot, &[#(#ops),*], #swizzle, #first))),
            (None, _) if id == 0 => {}
            (None, [op]) => self.check(id, quote!(s.op(#slot, #op, #first))),
            (None, _) => self.check(id, quote!(s.any_op(#slot, &[#(#ops),*], #first))),
        }
        let forbidden = self.rule.forbidden(apply);
        if forbidden != Flags::NONE {
            let forbidden = data::flags(forbidden);
            self.check(id, quote!(s.lacks(#slot, #forbidden)));
        }
    }

    fn swizzled_variables(&mut self) {
        let mut bound: Vec<bool> = self.seen.iter().map(Option::is_some).collect();
        for (id, node) in self.terms.search().iter().enumerate() {
            let (Some(index), Some(swizzle)) = (node.variable(), node.swizzle.map(data::swizzle)) else { continue };
            let variable = &self.terms.variables[index];
            let (slot, home, lanes) = (number(id), number(variable.slot), number(variable.lanes.into()));
            if !std::mem::replace(&mut bound[index], true) {
                self.blame[variable.slot] = self.blame[id];
                self.check(id, quote!(s.bind_whole(#slot, #home, #lanes)));
            }
            self.current
                .checks
                .push((quote!(s.same_swizzled(#slot, #home, #swizzle)), self.blame[id] | self.blame[variable.slot]));
        }
    }

    /// The conditions on values, those that need the analyses last.
    fn conditions(&mut self) {
        let nodes = self.terms.search().iter().enumerate();
        let mut conditions: Vec<(NodeId, &Condition)> = nodes
            .flat_map(|(id, node)| node.conditions.iter().map(move |&index| (id, index)))
            .map(|(id, index)| (id, &self.set.conditions[index]))
            .filter(|(_, condition)| !condition.asks_about_uses() && condition.test.of_size_alone().is_none())
            .collect();
        conditions.sort_by_key(|(_, condition)| matches!(condition.test, Test::Known(_)));
        conditions.into_iter().for_each(|(id, condition)| self.condition(id, condition));
    }

    /// Uses often turn a search away, and counting them is cheap, so that does not wait for the rest of the pattern.
    fn conditions_on_uses(&mut self, id: NodeId) {
        let conditions = self.terms.nodes[id].conditions.iter().map(|&index| &self.set.conditions[index]);
        conditions.filter(|condition| condition.asks_about_uses()).for_each(|condition| self.condition(id, condition));
    }

    fn condition(&mut self, id: NodeId, condition: &Condition) {
        let slot = number(id);
        let (method, argument) = match &condition.test {
            Test::EveryLane(test) => (quote!(all), self.names.formula(test)),
            Test::AnyLane(test) => (quote!(any), self.names.formula(test)),
            Test::Known(test) if holds_without_facts(test, condition.sizes) => {
                (quote!(known), self.names.formula(test))
            }
            Test::Known(test) => (quote!(known_by_facts), self.names.formula(test)),
            Test::Flag(flag) => {
                let flag = data::flags(*flag);
                return self.check(id, quote!(!s.lacks(#slot, #flag)));
            }
            Test::Extern(test) => {
                let (function, options) = (ident(&test.function), test.options.iter().copied().map(number));
                let module = externs::module(condition.in_prelude);
                let method = if test.asks_about_uses { quote!(test_uses) } else { quote!(test) };
                // A closure is one more function for rustc to compile.
                let call = match test.options.len() {
                    0 => quote!(#module::#function),
                    _ => {
                        quote!({ let options = s.options(); move |s, x| #module::#function(s, x #(, options[#options])*) })
                    }
                };
                return self.check(id, quote!(s.#method(#slot, #call)));
            }
        };
        self.check(id, quote!(s.#method(#slot, &#argument)));
    }

    fn guards(&mut self) {
        for guard in &self.rule.guards {
            let variables = self.terms.preorder(guard.root).filter_map(|id| self.terms.nodes[id].mentions());
            let blame = variables.fold(0, |all, index| all | self.blame[self.terms.variables[index].slot]);
            let formula = self.names.formula(&guard.formula);
            self.current.checks.push((quote!(s.guard(&#formula)), blame));
        }
    }
}
