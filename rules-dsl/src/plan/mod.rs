//! The plan: how the rules are matched, as plain data.
//!
//! Every decision about generated code is made here: the automaton, the prechecks, the order of each search's checks,
//! what rules share, and how the tables are packed. An emitter only prints it. The interpreter never reads it, so that
//! it can be the oracle.

mod automaton;
mod pack;
mod precheck;
mod print;
mod search;

use std::hash::Hash;

use rules_runtime::Flags;
use rules_runtime::internal::{Replacement, Sizes, Step};
use rustc_hash::FxHashMap;

use crate::diagnostic::Diagnostic;
use crate::model::{NodeId, OptionExpr, Pass, Rule, RuleSet};
use crate::syntax::Fallible;
pub use automaton::Automaton;
pub use pack::PackedAutomaton;
pub use precheck::{OperandSet, Place, Precheck};
pub use search::{Check, CheckKind, SearchPlan, Segment};

/// The passes of a rule set, and the tables that their rules share. Opcodes are indices into
/// [`opcodes`](crate::model::SetModel::opcodes).
#[derive(Debug, Default)]
pub struct Plan<'a> {
    /// The passes in order, and then the `select` blocks.
    pub passes: Vec<PassPlan<'a>>,
    /// The distinct searches.
    pub searches: Pool<SearchPlan>,
    /// The distinct prechecks.
    pub prechecks: Pool<Precheck>,
    /// The distinct steps of replacements.
    pub steps: Pool<Step<usize>>,
    /// The distinct expressions over options.
    pub option_tests: Pool<&'a OptionExpr>,
    /// The files that rules come from.
    pub files: Pool<String>,
    /// An error for each rule that was left out because the target lacks something that it needs.
    pub errors: Vec<Diagnostic>,
}

/// One pass, for all values of the options.
#[derive(Debug)]
pub struct PassPlan<'a> {
    /// The pass.
    pub pass: &'a Pass,
    /// Those of its rules that can fire on the target, as the automaton numbers them.
    pub rules: Vec<RulePlan<'a>>,
    /// The filter in front of the rules.
    pub automaton: Automaton,
    /// Whether some search may look at flags. If none does, the driver need not work out what readers demand.
    pub reads_flags: bool,
}

/// One rule, with its parts as indices into the tables of the [`Plan`].
#[derive(Debug)]
pub struct RulePlan<'a> {
    /// The rule.
    pub rule: &'a Rule,
    /// Its index in its pass.
    pub ordinal: usize,
    /// Its file.
    pub file: usize,
    /// Its line, from 1.
    pub line: usize,
    /// What must hold of the options.
    pub option_test: usize,
    /// The sizes that its root can have.
    pub root_sizes: Sizes,
    /// The test in front of its search.
    pub precheck: Option<usize>,
    /// Its search.
    pub search: usize,
    /// The slots of the matched instructions, each with the flags that the new ones inherit from it.
    pub inherits: Vec<(u16, Flags)>,
    /// The steps of its replacement.
    pub steps: Vec<usize>,
}

/// What the code is planned for.
pub trait Target {
    /// Whether the IR has an opcode of the set. A search for one that it lacks is left out.
    fn has_opcode(&self, _opcode: usize) -> bool {
        true
    }

    /// An error if the rule needs something that the target lacks.
    fn require(&self, _rule: &Rule) -> Fallible<()> {
        Ok(())
    }
}

/// An IR that has every opcode of a set, but for the computed constants.
impl Target for RuleSet {
    fn has_opcode(&self, opcode: usize) -> bool {
        !self.opcodes[opcode].is_constant
    }
}

impl<'a> Plan<'a> {
    /// Plans every pass of `set`.
    pub fn new(set: &'a RuleSet, target: &dyn Target) -> Plan<'a> {
        let mut plan = Plan::default();
        for pass in set.blocks() {
            let mut rules = Vec::new();
            for (ordinal, rule) in pass.rules.iter().enumerate().filter(|(_, rule)| rule.can_fire()) {
                let replacement = rule.bind(set, &|opcode| target.has_opcode(opcode).then_some(opcode));
                match target.require(rule).and(replacement) {
                    Ok(Some(replacement)) => rules.push(plan.add_rule(set, target, rule, ordinal, replacement)),
                    Ok(None) => {}
                    Err(error) => plan.errors.push(*error),
                }
            }
            let searched: Vec<&Rule> = rules.iter().map(|planned| planned.rule).collect();
            let mut automaton = Automaton::build(set, &searched, Automaton::BUDGET);
            automaton.opcodes.retain(|&(opcode, _)| target.has_opcode(opcode));
            let reads_flags = rules.iter().any(|rule| plan.searches[rule.search].reads_flags(set));
            plan.passes.push(PassPlan { pass, rules, automaton, reads_flags });
        }
        plan
    }

    /// The rules of all passes.
    pub fn rules(&self) -> impl Iterator<Item = &RulePlan<'a>> {
        self.passes.iter().flat_map(|pass| &pass.rules)
    }

    fn add_rule(
        &mut self,
        set: &RuleSet,
        target: &dyn Target,
        rule: &'a Rule,
        ordinal: usize,
        Replacement { inherits, steps, .. }: Replacement<usize>,
    ) -> RulePlan<'a> {
        let source = set.sources.file(rule.origin.span.file);
        let enabled = rule.enabled.as_ref().map_or(&OptionExpr::Constant(1), |test| &test.expression);
        RulePlan {
            rule,
            ordinal,
            file: self.files.intern(source.path.to_string_lossy().into_owned()),
            line: source.shown_line(rule.origin.span.start),
            option_test: self.option_tests.intern(enabled),
            // A chain rule is never searched for, but options enable it like any other.
            root_sizes: match rule.selected.as_ref().and_then(|selected| selected.data.chain) {
                Some(_) => Sizes(0),
                None => rule.terms.classes[rule.terms.nodes[NodeId::ROOT].class].sizes,
            },
            precheck: Precheck::of(set, rule).map(|precheck| self.prechecks.intern(precheck)),
            search: self.searches.intern(SearchPlan::new(set, rule, &|opcode| target.has_opcode(opcode))),
            inherits,
            steps: steps.into_iter().map(|step| self.steps.intern(step)).collect(),
        }
    }
}

/// Distinct things, in the order of their first use.
#[derive(Debug)]
pub struct Pool<T> {
    things: Vec<T>,
    indices: FxHashMap<T, usize>,
}

impl<T> Default for Pool<T> {
    fn default() -> Self {
        Pool { things: Vec::new(), indices: FxHashMap::default() }
    }
}

impl<T: Clone + Eq + Hash> Pool<T> {
    /// The index of `thing`, which is added if it is new.
    pub fn intern(&mut self, thing: T) -> usize {
        *self.indices.entry(thing).or_insert_with_key(|thing| {
            self.things.push(thing.clone());
            self.things.len() - 1
        })
    }
}

impl<T> std::ops::Deref for Pool<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.things
    }
}
