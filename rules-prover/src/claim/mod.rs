//! What a rule claims at one instance, as terms.
//!
//! An instruction may have several possible results: any bits where it is undefined, and any NaN where it gives NaN.
//! The claim is that for all inputs, and all *choices* of such results in the replacement, some choices in the search
//! give the same. Each choice is one more input of the graph.
//!
//! A solver takes only "for all". So the search's choices are replaced by *witnesses*: terms over the other inputs. If
//! for each input some witness makes the sides agree, the rule holds. If none does, that input is a counterexample
//! only once no choice at all is found for it; otherwise that choice is a new witness.
//!
//! In an IR with poison, an undefined result is no choice: it spreads, until a `freeze` makes one.

mod builder;
mod conditions;
mod effects;
mod freedom;
mod machine;
mod memory;
mod waivers;
mod witness;

use rules_dsl::RuleSet;
use rules_dsl::internal::Instance;
use rules_dsl::internal::model::{FloatMode, NodeId, Rule};
use rules_runtime::Flags;
use rustc_hash::FxHashMap;

use crate::graph::{Expr, FALSE, Graph, Laws, Term};
use crate::instance::is_value;
pub use builder::claim;
pub use effects::{built_instructions, deciding_operands, lanes_computed};
pub use freedom::{gives_any_nan, inner_floats, passes_on, promised};
pub use machine::{Holder, extended_goal, holder, immediates, replaced_instructions};
pub use memory::{Memory, Plane};
pub use waivers::{has_real_reading, is_made_as_float};
pub use witness::Witness;

/// The most terms of one instance.
const TERMS: usize = 100_000;

/// In what ways the two sides may differ, beyond what the marks on the search allow.
#[derive(Clone, Copy, Debug, Default)]
pub struct Relaxation {
    /// Waivers that a rule does not have, to see whether it would hold with them.
    pub added: Flags,
    /// Whether those are on every instruction of the search, and not on its root alone.
    pub everywhere: bool,
    pub over_reals: bool,
    pub mode: FloatMode,
}

impl Relaxation {
    /// For the rule as it is written.
    pub fn of(set: &RuleSet, rule: &Rule) -> Relaxation {
        let over_reals = (rule.inexact || rule.approximate) && has_real_reading(set, rule);
        Relaxation { over_reals, ..Relaxation::default() }
    }
}

pub struct Claim {
    pub graph: Graph,
    /// Each lane of each variable, and then all else that is free: poison, options, memory and the choices.
    pub inputs: Vec<Term>,
    /// How many of those are of variables.
    pub variable_inputs: usize,
    /// For each input of a variable, whether it is poison.
    pub poison: Vec<Term>,
    /// The options that guards read, by index, each with its input.
    pub options: Vec<(usize, Term)>,
    pub memory: Memory,
    /// What the conditions, guards and types promise.
    pub conditions: Vec<Condition>,
    /// One for each lane of the root.
    pub lanes: Vec<Lane>,
    /// For the lanes of the replacement's nodes that have a choice, the bits that they end up with.
    pub chosen: FxHashMap<(NodeId, u8), Term>,
    /// The replacement's choices of a float. These may be NaN, and so have no real value.
    pub float_choices: Vec<Term>,
    /// For each instruction of the search that has a domain, where it is outside of it.
    pub undefined: Vec<(NodeId, Term)>,
    /// For each narrow value that a target's instruction reads whole, the input that has the bits above it.
    pub upper_bits: Vec<(Holder, Term)>,
}

#[derive(Clone, Copy)]
pub struct Condition {
    pub test: Term,
    /// The value of the search that it speaks of, unless it is a guard.
    pub subject: Option<Term>,
}

pub struct Lane {
    pub replacement: Value,
    /// With the search's choices as inputs.
    pub open: Comparison,
    /// With each witness in their place. There is at least one.
    pub witnessed: Vec<Comparison>,
    /// True where the sides differ with every witness.
    pub failure: Term,
    choices: Vec<witness::Choice>,
}

#[derive(Clone, Copy)]
pub struct Comparison {
    pub search: Value,
    pub differs: Term,
}

/// One lane of a node. A result that is undefined or any NaN needs no choice if it reaches the root unchanged: there
/// the two tests below are enough to compare the sides.
#[derive(Clone, Copy)]
pub struct Value {
    pub bits: Term,
    /// True where it may have any bits instead, or is poison.
    pub is_undefined: Term,
    /// True where float arithmetic made it, so that a NaN stands for any.
    pub is_arithmetic: Term,
}

impl Value {
    fn fixed(bits: Term) -> Value {
        Value { bits, is_undefined: FALSE, is_arithmetic: FALSE }
    }
}

impl Claim {
    /// One that has the inputs of the variables, and nothing else yet.
    fn over_variables(instance: &Instance<'_>, mode: FloatMode) -> Claim {
        let mut claim = Claim {
            graph: Graph::in_mode(Laws::Verbatim, mode),
            inputs: Vec::new(),
            variable_inputs: 0,
            poison: Vec::new(),
            options: Vec::new(),
            memory: Memory::new(instance.set.dialect.has_poison),
            conditions: Vec::new(),
            lanes: Vec::new(),
            chosen: FxHashMap::default(),
            float_choices: Vec::new(),
            undefined: Vec::new(),
            upper_bits: Vec::new(),
        };
        let (terms, mut may_be_poison) = (&instance.rule.terms, Vec::new());
        for ((index, variable), is_constant) in
            terms.variables.iter().enumerate().zip(instance.set.constant_variables(terms))
        {
            for _ in 0..instance.variable_shape(index).lanes {
                claim.input(instance.bits(variable.first));
                may_be_poison
                    .push(instance.set.dialect.has_poison && !is_constant && is_value(instance, variable.first));
            }
        }
        claim.variable_inputs = claim.inputs.len();
        claim.poison = may_be_poison.into_iter().map(|may| if may { claim.input(1) } else { FALSE }).collect();
        claim
    }

    fn input(&mut self, bits: u8) -> Term {
        let input = self.graph.intern(Expr::Input(self.inputs.len()), bits);
        self.inputs.push(input);
        input
    }

    /// The tests of all conditions.
    pub fn assumptions(&self) -> Vec<Term> {
        self.conditions.iter().map(|condition| condition.test).collect()
    }

    /// The terms that the conditions and the lanes' outcomes depend on, oldest first.
    pub fn cone(&self) -> Vec<Term> {
        let mut roots = [self.assumptions(), self.inputs.clone()].concat();
        for lane in &self.lanes {
            let sides = lane.witnessed.iter().map(|comparison| comparison.search).chain([lane.replacement]);
            roots.extend(sides.flat_map(|side| [side.bits, side.is_undefined]).chain([lane.failure]));
        }
        self.graph.cone(&roots)
    }
}

impl Lane {
    /// The search, with the first witness.
    pub fn search(&self) -> Value {
        self.witnessed[0].search
    }

    /// Whether the search has choices, so that a failure alone refutes nothing.
    pub fn has_choices(&self) -> bool {
        !self.choices.is_empty()
    }
}

/// The flags of `nnan` and `ninf`, which make an instruction undefined where it meets a NaN or an infinity.
const UNDEFINING: Flags = Flags::KEEP_NAN.union(Flags::KEEP_INF);
