//! Runs one pass on small programs, under options that change from run to run, and records what fires.

use rules_runtime::internal::{AnyIr, AnyOpcode, ExternCondition, Externs, Match, STATE_OPERANDS};
use rules_runtime::{Def, Driver, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::program::Program;
use super::sketch::Sketch;
use crate::interpret::Interpreter;
use crate::model::{NodeId, NodeKind, Pass, Requirement, Rule, RuleSet};
use crate::option_solver::{Changes, Solver};

/// The work of building a function and starting the driver on it.
const RUN_WORK: usize = 300;
/// The work of making and cleaning one instruction.
const VALUE_WORK: usize = 30;
/// The work of trying to match one rule.
pub const ATTEMPT_WORK: usize = 15;
/// How many instructions a run may make for each rewrite that it may do.
const VALUES_PER_REWRITE: usize = 32;

/// A rule's number in the interpreter, and its index in [`Stage::rules`].
pub type RuleId = u32;

/// A rule that the IR can run.
pub struct Entry<'a, Op> {
    pub rule: &'a Rule,
    pub asks_about_uses: bool,
    /// What its search wants of each operand of its root, if anything.
    heads: [Option<Def<Op>>; STATE_OPERANDS],
}

/// One pass that repeats, ready to run on one IR.
pub struct Stage<'a, 's, I: AnyIr> {
    pub set: &'a RuleSet,
    pub pass: &'a Pass,
    pub solver: &'s Solver<'s>,
    pub interpreter: Interpreter<'a, I>,
    /// The rules that the IR can run, whatever their options.
    pub rules: Vec<Entry<'a, I::Op>>,
    pub has_all_opcodes: bool,
    /// The work done so far.
    pub work: usize,
    /// The IR's form of each of the set's opcodes.
    pub opcodes: &'s [Option<I::Op>],
    /// Makes a function in which each instruction's value is its place in the program, if that is valid.
    build: &'s dyn Fn(&Program) -> Option<I>,
    /// For the index of each of the IR's opcodes, that of its declaration.
    pub declarations: FxHashMap<usize, usize>,
    /// The root opcodes of the rules that could match, but build what the IR lacks. `None` stands for a constant.
    foreign_roots: FxHashSet<Option<usize>>,
    driver: Driver,
}

/// An instruction at which rules were tried, and the rule that fired.
#[derive(Clone, Copy)]
pub struct Visit {
    pub root: Value,
    pub fired: Option<RuleId>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Settled,
    OutOfFuel,
    DriverGaveUp,
}

/// What one run did.
pub struct Trace<I> {
    /// The function afterwards, with its dead instructions.
    pub ir: I,
    pub visits: Vec<Visit>,
    pub ending: Ending,
}

impl<'a, 's, I: AnyIr> Stage<'a, 's, I> {
    pub fn new(
        set: &'a RuleSet,
        pass: &'a Pass,
        solver: &'s Solver<'s>,
        conditions: &'a [ExternCondition<I>],
        build: &'s dyn Fn(&Program) -> Option<I>,
        opcodes: &'s [Option<I::Op>],
    ) -> Self {
        let mut stage = Stage {
            set,
            pass,
            solver,
            interpreter: Interpreter::without_rules(set, pass, &solver.base, Externs::of_conditions(conditions)),
            rules: Vec::new(),
            has_all_opcodes: true,
            work: 0,
            opcodes,
            build,
            declarations: opcodes.iter().zip(0..).filter_map(|(op, index)| Some(((*op)?.number(), index))).collect(),
            foreign_roots: FxHashSet::default(),
            driver: Driver::new(),
        };
        pass.rules.iter().filter(|rule| rule.can_fire()).for_each(|rule| stage.add(rule));
        stage
    }

    fn add(&mut self, rule: &'a Rule) {
        let added = self.interpreter.add(rule, &|index| self.opcodes[index]);
        if added.is_err() {
            let root = rule.terms.nodes[NodeId::ROOT].apply();
            let roots = root.into_iter().flat_map(|root| self.set.members(&root.operator));
            self.foreign_roots.extend(roots.filter_map(|&index| self.opcodes[index]).map(|op| Some(op.number())));
            if root.is_none() {
                self.foreign_roots.insert(None);
                self.interpreter.visits_constants = true;
            }
        }
        if !added.is_ok_and(|added| added) {
            self.has_all_opcodes = false;
            return;
        }
        let mut heads = [None; STATE_OPERANDS];
        for (head, node) in heads.iter_mut().zip(rule.terms.nodes[NodeId::ROOT].operands()) {
            *head = match (&rule.terms.nodes[node].kind, self.interpreter.opcodes(self.rules.len() as RuleId, node)) {
                (NodeKind::Constant(_) | NodeKind::Variable { constant: true, .. }, _) => Some(Def::Constant),
                (_, &[op]) => Some(Def::Op(op)),
                _ => None,
            };
        }
        let asks_about_uses = rule.asks_about_uses(self.set);
        self.rules.push(Entry { rule, asks_about_uses, heads });
    }

    pub fn rule(&self, id: RuleId) -> &'a Rule {
        self.rules[id as usize].rule
    }

    /// Whether a rule has a condition that is written in Rust, and cannot be asked here.
    pub fn lacks_condition(&self, id: RuleId) -> bool {
        let (rule, nodes) = (self.rule(id), self.rule(id).terms.search().iter());
        let mut conditions = nodes.flat_map(|node| node.conditions.iter().chain(&node.decorations.negated));
        conditions.any(|&index| self.interpreter.lacks(&self.set.conditions[index]))
            || rule.requirements.iter().any(|requirement| matches!(requirement, Requirement::Call { .. }))
    }

    fn build(&mut self, program: &Program) -> Option<I> {
        self.work += RUN_WORK;
        let ir = (self.build)(program)?;
        let mut shapes = program.0.iter().zip(0..).filter_map(|(instruction, id)| Some((instruction.shape()?, id)));
        let has_shape = |(shape, id)| ir.dialect().is_typed() || ir.shape(Value(id)) == shape;
        (ir.value_count() >= program.0.len() && shapes.all(has_shape)).then_some(ir)
    }

    /// Runs the pass. There is no trace if the program is invalid, or meets a rule that this IR cannot run.
    ///
    /// `options` are those that differ from the solver's base. It may do `fuel` rewrites, but none by a rule in `left_out`.
    pub fn run(&mut self, program: &Program, options: &Changes, fuel: usize, left_out: &[RuleId]) -> Option<Trace<I>> {
        let mut ir = self.build(program)?;
        options.iter().for_each(|&(option, value)| self.interpreter.data.options[option] = value);
        let Stage { interpreter, rules, foreign_roots, work, .. } = self;
        let (mut visits, mut rewrites, mut is_out_of_fuel, mut is_foreign) = (Vec::new(), 0, false, false);
        let find = |search: &mut Match<'_, I>| {
            let (ir, root) = (search.ir(), search.slot(0).value);
            let op = if let Def::Op(op) = ir.def(root) { Some(op) } else { None };
            is_foreign |= foreign_roots.contains(&op.map(AnyOpcode::number));
            is_out_of_fuel |= rewrites == fuel || ir.value_count() / VALUES_PER_REWRITE > fuel;
            if is_out_of_fuel || is_foreign {
                return None;
            }
            let first = ir.first_operands(root);
            let defs = std::array::from_fn(|index| ir.def(first.operand(index).value));
            let commutative = op.is_some_and(|op| op.info().commutative);
            let fired = interpreter.candidates(ir.def(root)).iter().copied().find(|&id| {
                let entry = &rules[id as usize];
                *work += 1;
                if !entry.may_match(defs, commutative) || left_out.contains(&id) {
                    return false;
                }
                *work += ATTEMPT_WORK;
                entry.rule.enabled.as_ref().is_none_or(|test| test.holds(search.options()))
                    && interpreter.matches(id, search)
            });
            // A rule that asks about uses is put off until their counts are final, and the visit is recorded then.
            if !fired.is_some_and(|id| rules[id as usize].asks_about_uses && search.defer()) {
                visits.push(Visit { root, fired });
                rewrites += usize::from(fired.is_some());
            }
            fired
        };
        let outcome = self.driver.run(&mut ir, &[interpreter.with_finder(find)]);
        options.iter().for_each(|&(option, _)| self.interpreter.data.options[option] = self.solver.base[option]);
        self.work += VALUE_WORK * ir.value_count();
        let ending = match outcome {
            Err(_) => Ending::DriverGaveUp,
            Ok(_) if is_out_of_fuel => Ending::OutOfFuel,
            Ok(_) => Ending::Settled,
        };
        (!is_foreign).then_some(Trace { ir, visits, ending })
    }

    /// Whether conditions hold of a slot of the instruction for `part`, with no rule in the way.
    pub fn ask(&mut self, sketch: &Sketch<'_>, part: Value, slot: usize, conditions: &[usize]) -> bool {
        let Some((program, origins)) = sketch.finish() else { return false };
        let Some(mut ir) = self.build(&program) else { return false };
        let Stage { set, interpreter, .. } = self;
        let mut answer = false;
        let find = |search: &mut Match<'_, I>| {
            let is_root = origins.get(search.slot(0).value.index()) == Some(&part);
            if is_root && search.defer() {
                return Some(0);
            }
            answer |=
                is_root && conditions.iter().all(|&index| interpreter.holds(&set.conditions[index], slot, search));
            None
        };
        self.driver.run(&mut ir, &[interpreter.with_finder(find)]).is_ok() && answer
    }
}

impl<Op: Copy + PartialEq> Entry<'_, Op> {
    /// A quick look at what made the first operands, in place of the automaton, which takes too long to build.
    fn may_match(&self, [a, b, c]: [Def<Op>; STATE_OPERANDS], commutative: bool) -> bool {
        let fits = |index: usize, def: Def<Op>| self.heads[index].is_none_or(|wanted| wanted == def);
        fits(2, c) && (fits(0, a) && fits(1, b) || commutative && fits(0, b) && fits(1, a))
    }
}
