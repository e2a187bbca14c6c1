//! The figures of a comparison. Programs are counted by their costs, not kept, so memory does not grow with them.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;
use serde::Serialize;

use super::program::{Program, ProgramId};
use super::statistics::Statistics;

/// A cost on two sides.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Change {
    /// In the base.
    pub before: u64,
    /// On the new side.
    pub after: u64,
}

impl Change {
    /// Negative where the new side is cheaper.
    pub fn difference(self) -> i64 {
        self.after as i64 - self.before as i64
    }

    /// The difference as a share of the base. `None` where something came from nothing.
    pub fn percent(self) -> Option<f64> {
        (self.before > 0 || self.after == 0).then(|| 100.0 * self.difference() as f64 / self.before.max(1) as f64)
    }
}

/// The programs that are helped, or hurt, or either.
#[derive(Serialize)]
pub struct ProgramGroup {
    /// How many there are.
    pub programs: u64,
    /// How many of them change by more than 10%.
    pub over_10_percent: u64,
    /// The sum of their costs.
    #[serde(flatten)]
    pub total: Change,
    /// Of their differences.
    pub change: Option<Statistics>,
    /// Of their differences in percent. Leaves out the programs that cost nothing before.
    pub percent: Option<Statistics>,
}

/// A program that is helped or hurt.
#[derive(Clone, Serialize)]
pub struct NamedChange {
    /// Its [`ProgramId`], as text.
    pub program: String,
    /// Its cost.
    #[serde(flatten)]
    pub change: Change,
}

/// A `select` rule that wins more or less often, or at another cost.
#[derive(Serialize)]
pub struct RuleChange {
    /// Its text, after loops and `let`s.
    pub rule: String,
    /// How often it wins.
    pub count: Change,
    /// What its own instructions cost in all.
    pub cost: Change,
}

/// The programs that only one side has, and the names of the first few.
#[derive(Clone, Default, Serialize)]
pub struct OneSided {
    /// How many there are.
    pub programs: u64,
    /// Each is a [`ProgramId`], as text.
    pub first: Vec<String>,
}

/// The figures of one new side against the base.
#[derive(Serialize)]
pub struct Summary {
    /// The programs that both sides have. The other figures, but for `lost` and `gained`, are of these alone.
    pub programs: u64,
    /// The sum of their costs.
    #[serde(flatten)]
    pub total: Change,
    /// Those whose cost changes.
    pub affected: ProgramGroup,
    /// Those whose cost falls.
    pub helped: ProgramGroup,
    /// Those whose cost rises.
    pub hurt: ProgramGroup,
    /// The largest falls.
    pub winners: Vec<NamedChange>,
    /// The largest rises.
    pub losers: Vec<NamedChange>,
    /// For a target, the rules whose share of the cost changes most.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub covers: Vec<RuleChange>,
    /// Those that only the base has.
    pub lost: OneSided,
    /// Those that only the new side has.
    pub gained: OneSided,
    /// How many shaders could not be read.
    pub unread_files: u64,
}

/// A [`Summary`] in the making.
#[derive(Default)]
pub struct Tally {
    /// How many names each list keeps.
    top: usize,
    counts: BTreeMap<Change, u64>,
    winners: Ranking,
    losers: Ranking,
    /// For each `select` rule, its count and its cost.
    covers: BTreeMap<String, [Change; 2]>,
    lost: OneSided,
    gained: OneSided,
    added: u64,
}

/// The largest change first; of equal ones, that of the smaller program, and then the earlier.
type Ranking = BTreeMap<(Reverse<u64>, u64, u64), NamedChange>;

impl Tally {
    /// Each list of programs keeps `top` names.
    pub fn new(top: usize) -> Tally {
        Tally { top, ..Tally::default() }
    }

    /// Counts a program, as the new side with this index has it.
    pub fn add(&mut self, Program { id, before, after, .. }: &Program, side: usize) {
        let one_sided = match (before, &after[side]) {
            (Some(before), Some(after)) => {
                for (rule, used) in &before.covers {
                    let [count, cost] = self.covers.entry(rule.clone()).or_default();
                    (count.before, cost.before) =
                        (count.before + u64::from(used.count), cost.before + u64::from(used.cost));
                }
                for (rule, used) in &after.covers {
                    let [count, cost] = self.covers.entry(rule.clone()).or_default();
                    (count.after, cost.after) =
                        (count.after + u64::from(used.count), cost.after + u64::from(used.cost));
                }
                return self.add_shared(id, Change { before: before.cost.into(), after: after.cost.into() });
            }
            (Some(_), None) => &mut self.lost,
            (None, Some(_)) => &mut self.gained,
            (None, None) => return,
        };
        one_sided.programs += 1;
        if one_sided.first.len() < self.top {
            one_sided.first.push(id.to_string());
        }
    }

    fn add_shared(&mut self, id: &ProgramId, change: Change) {
        *self.counts.entry(change).or_default() += 1;
        self.added += 1;
        let ranking = match change.difference() {
            ..0 => &mut self.winners,
            0 => return,
            1.. => &mut self.losers,
        };
        let rank = (Reverse(change.difference().unsigned_abs()), change.before, self.added);
        ranking.insert(rank, NamedChange { program: id.to_string(), change });
        if ranking.len() > self.top {
            ranking.pop_last();
        }
    }

    /// The figures of all programs that were added.
    pub fn finish(self, unread_files: u64) -> Summary {
        let all = self.group(|_| true);
        let covers = self.covers.iter().map(|(rule, &[count, cost])| RuleChange { rule: rule.clone(), count, cost });
        let size = |it: &RuleChange| [it.cost, it.count].map(|change| change.difference().unsigned_abs());
        let covers = covers.filter(|it| size(it) != [0, 0]).sorted_by_key(|it| Reverse(size(it)));
        Summary {
            covers: covers.take(self.top).collect(),
            programs: all.programs,
            total: all.total,
            affected: self.group(|difference| difference != 0),
            helped: self.group(|difference| difference < 0),
            hurt: self.group(|difference| difference > 0),
            winners: self.winners.into_values().collect(),
            losers: self.losers.into_values().collect(),
            lost: self.lost,
            gained: self.gained,
            unread_files,
        }
    }

    fn group(&self, belongs: fn(i64) -> bool) -> ProgramGroup {
        let members = || self.counts.iter().map(|(&it, &count)| (it, count)).filter(|(it, _)| belongs(it.difference()));
        let sum = |term: fn(Change) -> u64| members().map(|(change, count)| term(change) * count).sum();
        ProgramGroup {
            programs: sum(|_| 1),
            over_10_percent: sum(|change| u64::from(10 * change.after.abs_diff(change.before) > change.before)),
            total: Change { before: sum(|change| change.before), after: sum(|change| change.after) },
            change: Statistics::of(members().map(|(change, count)| (change.difference() as f64, count))),
            percent: Statistics::of(members().filter_map(|(change, count)| Some((change.percent()?, count)))),
        }
    }
}
