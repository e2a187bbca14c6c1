//! Finds options under which some expressions are true and others false, or shows that there are none.
//!
//! It backtracks over the bits of booleans and flag sets, and over the values of enums and integers. It decides only
//! what a failing expression depends on, and tries the default first, so that an answer changes few options.

use std::collections::VecDeque;

use rules_runtime::internal::OptionType;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::model::{OptionExpr, OptionOperator, RuleSet};

/// How many expressions one question may evaluate.
const EVALUATIONS: usize = 20_000;
/// How many conflicts one question may take into account.
const CONFLICTS: usize = 256;
const ALL_BITS: i64 = -1;

/// An expression, and whether it must be true.
pub type Demand<'a> = (&'a OptionExpr, bool);
/// Options that differ from [`Solver::base`], in order, with their values.
pub type Changes = Vec<(usize, i64)>;

#[derive(Debug, PartialEq, Eq)]
pub enum Answer {
    With(Changes),
    Never,
    /// The search was too long, or an integer may have a value that it did not try.
    Unknown,
}

pub struct Solver<'a> {
    set: &'a RuleSet,
    /// The defaults, changed if a conflict refuses them.
    pub base: Vec<i64>,
    /// For each option, the conflicts that name it.
    conflicts_of: Vec<Vec<usize>>,
}

pub fn for_each_option(expression: &OptionExpr, visit: &mut impl FnMut(usize)) {
    match expression {
        OptionExpr::Constant(_) => {}
        OptionExpr::Option(index) => visit(*index),
        OptionExpr::Binary(_, sides) => sides.iter().for_each(|side| for_each_option(side, visit)),
    }
}

impl<'a> Solver<'a> {
    pub fn new(set: &'a RuleSet) -> Self {
        let mut conflicts_of = vec![Vec::new(); set.options.len()];
        for (index, conflict) in set.conflicts.iter().enumerate() {
            for_each_option(&conflict.expression, &mut |option| conflicts_of[option].push(index));
        }
        let mut solver = Solver { set, base: set.options.iter().map(|option| option.default).collect(), conflicts_of };
        let conflicts: Vec<Demand<'_>> = set.conflicts.iter().map(|conflict| (&conflict.expression, false)).collect();
        if let Answer::With(changes) = solver.solve_despite_conflicts(&conflicts) {
            changes.into_iter().for_each(|(option, value)| solver.base[option] = value);
        }
        solver
    }

    /// Options that meet the demands, and that no conflict refuses.
    pub fn solve(&self, demands: &[Demand<'_>]) -> Answer {
        let conflicts = self.conflicts_near(demands).into_iter();
        let has_all = conflicts.len() <= CONFLICTS;
        let conflicts = conflicts.map(|index| (&self.set.conflicts[index].expression, false));
        match self.solve_despite_conflicts(&demands.iter().copied().chain(conflicts).collect::<Vec<_>>()) {
            // The defaults meet the other conflicts, but changed options may not.
            Answer::With(changes) if !has_all && !changes.is_empty() => Answer::Unknown,
            answer => answer,
        }
    }

    pub fn solve_despite_conflicts(&self, demands: &[Demand<'_>]) -> Answer {
        let mut search =
            Search { solver: self, demands, decided: FxHashMap::default(), evaluations: 0, is_exhaustive: true };
        if !search.succeeds() {
            return if search.is_exhaustive { Answer::Never } else { Answer::Unknown };
        }
        let values = search.decided.keys().map(|&option| (option, search.option(option, true).bits));
        let mut changes: Changes = values.filter(|&(option, value)| value != self.base[option]).collect();
        changes.sort_unstable();
        Answer::With(changes)
    }

    /// The conflicts that share an option with the demands, or with another such conflict, the nearest first.
    /// Where there are too many, one more than `CONFLICTS`.
    pub fn conflicts_near(&self, demands: &[Demand<'_>]) -> Vec<usize> {
        let (mut near, mut seen, mut options) = (Vec::new(), FxHashSet::default(), FxHashSet::default());
        let mut expressions: VecDeque<&OptionExpr> = demands.iter().map(|demand| demand.0).collect();
        while let Some(expression) = expressions.pop_front() {
            for_each_option(expression, &mut |option| {
                if !self.conflicts_of[option].is_empty() && options.insert(option) {
                    let unseen = self.conflicts_of[option].iter().filter(|&&index| seen.insert(index));
                    for &index in unseen.take(CONFLICTS + 1 - near.len()) {
                        near.push(index);
                        expressions.push_back(&self.set.conflicts[index].expression);
                    }
                }
            });
        }
        near
    }
}

/// A value of which only some bits are decided. The others are 0 in `bits`.
#[derive(Clone, Copy)]
struct Partial {
    bits: i64,
    /// The bits that are not decided.
    open: i64,
}

impl Partial {
    fn exactly(bits: i64) -> Partial {
        Partial { bits, open: 0 }
    }

    fn from_truth(truth: Option<bool>) -> Partial {
        truth.map_or(Partial { bits: 0, open: 1 }, |truth| Partial::exactly(truth.into()))
    }

    fn truth(self) -> Option<bool> {
        (self.bits != 0 || self.open == 0).then_some(self.bits != 0)
    }

    fn combine(operator: OptionOperator, a: Partial, b: Partial) -> Partial {
        let open = a.open | b.open;
        let differ = Partial { bits: (a.bits ^ b.bits) & !open, open };
        let junction = |decisive: bool| match [a.truth(), b.truth()] {
            truths if truths.contains(&Some(decisive)) => Partial::from_truth(Some(decisive)),
            [first, second] => Partial::from_truth(first.and(second)),
        };
        let arithmetic =
            |bits: i64| if open == 0 { Partial::exactly(bits) } else { Partial { bits: 0, open: ALL_BITS } };
        match operator {
            OptionOperator::And => junction(false),
            OptionOperator::Or => junction(true),
            OptionOperator::Equal => Partial::from_truth(differ.truth().map(|differs| !differs)),
            OptionOperator::NotEqual => Partial::from_truth(differ.truth()),
            OptionOperator::Less => Partial::from_truth((open == 0).then_some(a.bits < b.bits)),
            OptionOperator::LessOrEqual => Partial::from_truth((open == 0).then_some(a.bits <= b.bits)),
            OptionOperator::BitAnd => {
                Partial { bits: a.bits & b.bits, open: open & (a.bits | a.open) & (b.bits | b.open) }
            }
            OptionOperator::BitOr => Partial { bits: a.bits | b.bits, open: open & !(a.bits | b.bits) },
            OptionOperator::BitXor => differ,
            OptionOperator::Add => arithmetic(a.bits.wrapping_add(b.bits)),
            OptionOperator::Subtract => arithmetic(a.bits.wrapping_sub(b.bits)),
        }
    }
}

struct Search<'a> {
    solver: &'a Solver<'a>,
    demands: &'a [Demand<'a>],
    decided: FxHashMap<usize, Partial>,
    evaluations: usize,
    /// Whether no case has been left out.
    is_exhaustive: bool,
}

impl Search<'_> {
    /// With `completed`, what is not decided has its base value.
    fn option(&self, index: usize, completed: bool) -> Partial {
        let open = match &self.solver.set.options[index].ty {
            OptionType::Bool => 1,
            OptionType::Flags(members) => i64::MAX >> (63 - members.len()),
            OptionType::Int | OptionType::Enum(_) => ALL_BITS,
        };
        let value = self.decided.get(&index).copied().unwrap_or(Partial { bits: 0, open });
        if completed { Partial::exactly(value.bits | self.solver.base[index] & value.open) } else { value }
    }

    fn value(&self, expression: &OptionExpr, completed: bool) -> Partial {
        match expression {
            OptionExpr::Constant(value) => Partial::exactly(*value),
            OptionExpr::Option(index) => self.option(*index, completed),
            OptionExpr::Binary(operator, sides) => {
                Partial::combine(*operator, self.value(&sides[0], completed), self.value(&sides[1], completed))
            }
        }
    }

    fn succeeds(&mut self) -> bool {
        self.evaluations += self.demands.len();
        if self.evaluations > EVALUATIONS {
            self.is_exhaustive = false;
            return false;
        }
        let fails =
            |(expression, wanted): Demand<'_>, completed| self.value(expression, completed).truth() == Some(!wanted);
        let Some(&(failing, _)) = self.demands.iter().find(|&&demand| fails(demand, true)) else { return true };
        if self.demands.iter().any(|&demand| fails(demand, false)) {
            return false;
        }
        let (option, bit) = self.undecided(failing, ALL_BITS);
        let before = self.option(option, false);
        for choice in self.choices(option, bit) {
            self.decided.insert(option, choice);
            if self.succeeds() {
                return true;
            }
        }
        self.decided.insert(option, before);
        false
    }

    /// The option and bit to decide next: one on which an undecided bit among the `wanted` bits of `expression` depends.
    fn undecided(&self, expression: &OptionExpr, wanted: i64) -> (usize, i64) {
        let open = wanted & self.value(expression, false).open;
        let (operator, sides) = match expression {
            OptionExpr::Constant(_) => unreachable!("a constant has no open bit"),
            OptionExpr::Option(index) => return (*index, open & open.wrapping_neg()),
            OptionExpr::Binary(operator, sides) => (operator, sides),
        };
        let left = self.value(&sides[0], false);
        let (is_left, wanted) = match operator {
            OptionOperator::And | OptionOperator::Or => (left.truth().is_none(), ALL_BITS),
            OptionOperator::BitAnd | OptionOperator::BitOr | OptionOperator::BitXor => (left.open & open != 0, open),
            _ => (left.open != 0, ALL_BITS),
        };
        self.undecided(&sides[usize::from(!is_left)], wanted)
    }

    fn choices(&mut self, option: usize, bit: i64) -> Vec<Partial> {
        let (base, before) = (self.solver.base[option], self.option(option, false));
        let mut values = match &self.solver.set.options[option].ty {
            OptionType::Bool | OptionType::Flags(_) => {
                let with = |value: i64| Partial { bits: before.bits | value & bit, open: before.open & !bit };
                return vec![with(base), with(!base)];
            }
            OptionType::Enum(members) => (0..members.len() as i64).collect(),
            OptionType::Int => {
                let mut bounds = vec![base, 0];
                self.demands.iter().for_each(|demand| self.bounds(demand.0, option, &mut bounds));
                bounds.iter().flat_map(|bound| [-1, 0, 1].map(|step| bound.wrapping_add(step))).collect::<Vec<_>>()
            }
        };
        values.sort_unstable_by_key(|&value| (value.abs_diff(base), value));
        values.dedup();
        values.into_iter().map(Partial::exactly).collect()
    }

    /// The numbers that an integer meets. If it is only compared with them, they and their neighbours stand for all.
    fn bounds(&mut self, expression: &OptionExpr, option: usize, bounds: &mut Vec<i64>) {
        use OptionOperator::*;
        let OptionExpr::Binary(operator, sides) = expression else { return };
        for (side, other) in [(&sides[0], &sides[1]), (&sides[1], &sides[0])] {
            let mut is_constant = true;
            for_each_option(other, &mut |_| is_constant = false);
            let number = self.value(other, true).bits;
            if *side == OptionExpr::Option(option) && !matches!(operator, And | Or) {
                self.is_exhaustive &= is_constant && matches!(operator, Equal | NotEqual | Less | LessOrEqual);
                bounds.push(number);
            } else if is_constant {
                bounds.push(number);
            }
            self.bounds(side, option, bounds);
        }
    }
}
