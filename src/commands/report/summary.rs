//! The figures of a comparison. Programs are counted by their costs, not kept, so memory does not grow with them.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use super::program::Id;
use super::statistics::Statistics;

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Change {
    pub before: u64,
    pub after: u64,
}

impl Change {
    pub fn difference(self) -> i64 {
        self.after as i64 - self.before as i64
    }

    /// `None` where something came from nothing.
    pub fn percent(self) -> Option<f64> {
        (self.before > 0 || self.after == 0).then(|| 100.0 * self.difference() as f64 / self.before.max(1) as f64)
    }

    fn is_over_10_percent(self) -> bool {
        10 * self.after.abs_diff(self.before) > self.before
    }
}

/// The programs that are helped, or hurt, or either.
#[derive(Serialize)]
pub struct Group {
    pub programs: u64,
    pub over_10_percent: u64,
    #[serde(flatten)]
    pub total: Change,
    pub change: Option<Statistics>,
    /// Leaves out the programs that cost nothing before.
    pub percent: Option<Statistics>,
}

#[derive(Clone, Serialize)]
pub struct Named {
    pub program: String,
    #[serde(flatten)]
    pub change: Change,
}

/// The programs that only one side has, and the names of the first few.
#[derive(Clone, Default, Serialize)]
pub struct OneSided {
    pub programs: u64,
    pub first: Vec<String>,
}

#[derive(Serialize)]
pub struct Summary {
    /// The programs that both sides have. The other figures, but for `lost` and `gained`, are of these alone.
    pub programs: u64,
    #[serde(flatten)]
    pub total: Change,
    pub affected: Group,
    pub helped: Group,
    pub hurt: Group,
    pub winners: Vec<Named>,
    pub losers: Vec<Named>,
    pub lost: OneSided,
    pub gained: OneSided,
    pub unread_files: u64,
}

#[derive(Default)]
pub struct Tally {
    /// How many names each list keeps.
    top: usize,
    counts: BTreeMap<Change, u64>,
    winners: Ranking,
    losers: Ranking,
    lost: OneSided,
    gained: OneSided,
    added: u64,
}

/// The largest change first; of equal ones, that of the smaller program, and then the earlier.
type Ranking = BTreeMap<(Reverse<u64>, u64, u64), Named>;

impl Tally {
    pub fn new(top: usize) -> Tally {
        Tally { top, ..Tally::default() }
    }

    pub fn add(&mut self, id: &Id, before: Option<u32>, after: Option<u32>) {
        let one_sided = match (before, after) {
            (Some(before), Some(after)) => {
                return self.add_shared(id, Change { before: before.into(), after: after.into() });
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

    fn add_shared(&mut self, id: &Id, change: Change) {
        *self.counts.entry(change).or_default() += 1;
        self.added += 1;
        let ranking = match change.difference() {
            ..0 => &mut self.winners,
            0 => return,
            1.. => &mut self.losers,
        };
        let rank = (Reverse(change.difference().unsigned_abs()), change.before, self.added);
        ranking.insert(rank, Named { program: id.to_string(), change });
        if ranking.len() > self.top {
            ranking.pop_last();
        }
    }

    pub fn finish(self, unread_files: u64) -> Summary {
        let all = self.group(|_| true);
        Summary {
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

    fn group(&self, belongs: fn(i64) -> bool) -> Group {
        let members = || self.counts.iter().map(|(&it, &count)| (it, count)).filter(|(it, _)| belongs(it.difference()));
        let sum = |term: fn(Change) -> u64| members().map(|(change, count)| term(change) * count).sum();
        Group {
            programs: sum(|_| 1),
            over_10_percent: sum(|change| change.is_over_10_percent().into()),
            total: Change { before: sum(|change| change.before), after: sum(|change| change.after) },
            change: Statistics::of(members().map(|(change, count)| (change.difference() as f64, count))),
            percent: Statistics::of(members().filter_map(|(change, count)| Some((change.percent()?, count)))),
        }
    }
}
