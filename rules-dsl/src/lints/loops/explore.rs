//! The search for programs that loop: for each rule, the most promising trials first, until its share of work is spent.

use std::collections::VecDeque;
use std::hash::BuildHasher;

use rules_runtime::internal::mask;
use rules_runtime::{Def, Flags, Ir, Opcode};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::constants::{Pools, relatives};
use super::feeds::{Distances, Feeds, may_feed};
use super::instantiate::{Seed, Twist};
use super::near_miss::{NearMiss, Outcome};
use super::replay::{Loop, Suspect};
use super::sketch::{Part, Sketch};
use super::stage::{ATTEMPT_WORK, Ending, RuleId, Setup, Stage, Visit};
use super::witness::Witnesses;
use crate::lints::solver::{Answer, Demand};
use crate::model::Rule;
use crate::sizes::usual_size;

/// The most work that is spent on one rule.
const WORK_PER_SEED: usize = 1_500_000;
/// The work of making a trial.
const SKETCH_WORK: usize = 200;
/// About the work of one trial, all told.
const TRIAL_WORK: usize = 2_500;
/// The rewrites after which a trial is suspected of looping.
const FUEL: usize = 48;
/// How often a program is changed to let one more rule match.
const MENDS: usize = 6;
/// How many other sets of constants are tried.
const ROLLS: usize = 48;
/// How many combinations of sizes a rule is tried at.
const SIZINGS: usize = 25;
/// The most nodes in a search that is explored.
const SEARCH_NODES: usize = 256;

pub struct Explorer<'a, 's, I: Ir + 'static> {
    pub(super) stage: Stage<'a, 's, I>,
    pub(super) witnesses: Witnesses,
    pub(super) loops: &'s mut Vec<Loop<'a>>,
    /// Programs that lead into a loop that their own rule is no part of. A rule of the loop may give a smaller one.
    pub(super) strays: Vec<Suspect>,
    /// Programs that compute with integers of 1 bit. They come last, since a wider one would tell an author more.
    pub(super) one_bit: Vec<Suspect>,
    /// The work that replays have taken, which the search does not pay for.
    pub(super) replay_work: usize,
    feeds: Feeds,
    pools: Pools,
}

enum Plan<'a> {
    Seed(Seed),
    Sketch(Sketch<'a>),
}

/// How a trial came about.
#[derive(Clone, Default)]
struct Lineage<'a> {
    demands: Vec<Demand<'a>>,
    /// The higher, the less likely to loop.
    penalty: usize,
    mends: usize,
    roll: usize,
    /// A hash of the rules that it was changed for.
    path: u64,
}

/// The exploration from one rule.
struct Quest<'a, 'd> {
    seed: RuleId,
    distances: &'d Distances,
    /// The opcodes of the rule's search.
    consumed: Vec<usize>,
    /// The trials to come, by penalty.
    queue: Vec<VecDeque<(Plan<'a>, Lineage<'a>)>>,
    tried: FxHashSet<u64>,
    paths: FxHashSet<u64>,
    ranks: FxHashMap<RuleId, usize>,
    /// About how many more trials there is time for.
    room: usize,
}

impl<'a> Quest<'a, '_> {
    fn push(&mut self, plan: Plan<'a>, lineage: Lineage<'a>) {
        self.queue.resize_with(self.queue.len().max(lineage.penalty + 1), VecDeque::new);
        self.queue[lineage.penalty].push_back((plan, lineage));
    }

    /// The least penalty at which a new trial would not get its turn.
    fn cutoff(&self) -> usize {
        let mut waiting = 0;
        let is_full = |trials: &VecDeque<_>| {
            waiting += trials.len();
            waiting > self.room
        };
        self.queue.iter().position(is_full).unwrap_or(usize::MAX)
    }
}

impl<'a> Lineage<'a> {
    fn demand(&mut self, rule: &'a Rule, enabled: bool) {
        let demand = rule.enabled.as_ref().map(|test| (&test.expression, enabled));
        self.demands.extend(demand.filter(|demand| !self.demands.contains(demand)));
    }

    fn with_penalty(&self, penalty: usize) -> Lineage<'a> {
        Lineage { penalty, ..self.clone() }
    }
}

impl<'a, 's, I: Ir> Explorer<'a, 's, I> {
    pub fn new(stage: Stage<'a, 's, I>, loops: &'s mut Vec<Loop<'a>>) -> Self {
        let (witnesses, feeds) = (Witnesses::new(&stage), Feeds::new(&stage));
        Explorer {
            stage,
            witnesses,
            loops,
            strays: Vec::new(),
            one_bit: Vec::new(),
            replay_work: 0,
            feeds,
            pools: Pools::default(),
        }
    }

    /// Adds the loops that it finds within `work`. Returns the rules from which it did not get to search.
    pub fn explore(mut self, work: usize) -> Vec<&'a Rule> {
        let mut distances: FxHashMap<Vec<usize>, Distances> = FxHashMap::default();
        let roots =
            |stage: &Stage<'_, '_, I>, id| stage.interpreter.opcodes(id, 0).iter().map(|op| op.index()).collect();
        let (mut seeds, mut left_out) = (Vec::new(), Vec::new());
        for id in 0..self.stage.rules.len() as RuleId {
            if self.stage.work > work / 2 {
                left_out.extend(id..self.stage.rules.len() as RuleId);
                break;
            }
            let Stage { interpreter, .. } = &self.stage;
            let mut spent = 0;
            let entry = distances.entry(roots(&self.stage, id));
            let distances = entry.or_insert_with(|| self.feeds.distances_to(interpreter.opcodes(id, 0), &mut spent));
            self.stage.work += spent;
            if self.feeds.distance(id, distances).is_some() {
                if self.stage.rule(id).terms.search_len <= SEARCH_NODES { &mut seeds } else { &mut left_out }.push(id);
            }
        }
        for (place, &seed) in seeds.iter().enumerate() {
            // Each rule gets its first trial, unless those alone take far more than the work.
            if self.stage.work > work + work / 2 || self.has_enough() {
                left_out.extend(&seeds[place..]);
                break;
            }
            let share = work.saturating_sub(self.stage.work) / (seeds.len() - place);
            self.quest(seed, &distances[&roots(&self.stage, seed)], share.min(WORK_PER_SEED));
        }
        let deferred = std::mem::take(&mut self.strays).into_iter().chain(std::mem::take(&mut self.one_bit));
        deferred.for_each(|suspect| self.replay(suspect));
        if self.has_enough() {
            self.loops.last_mut().into_iter().for_each(|last| last.ended_search = true);
        }
        left_out.into_iter().map(|id| self.stage.rule(id)).collect()
    }

    fn quest(&mut self, seed: RuleId, distances: &Distances, work: usize) {
        let (rule, deadline) = (self.stage.rule(seed), self.stage.work + work);
        let consumed = (0..rule.terms.search_len).flat_map(|node| self.stage.interpreter.opcodes(seed, node));
        let (queue, tried, paths, ranks) = Default::default();
        let consumed = consumed.map(|op| op.index()).collect();
        let mut quest = Quest { seed, distances, consumed, queue, tried, paths, ranks, room: work / TRIAL_WORK };
        self.push_seeds(&mut quest, rule);
        while let Some((plan, lineage)) = quest.queue.iter_mut().find_map(VecDeque::pop_front) {
            quest.room = deadline.saturating_sub(self.stage.work) / TRIAL_WORK;
            self.trial(&mut quest, plan, lineage);
            if self.stage.work >= deadline {
                break;
            }
        }
    }

    fn push_seeds(&self, quest: &mut Quest<'a, '_>, rule: &'a Rule) {
        let terms = &rule.terms;
        let mut sizings: Vec<Vec<u8>> =
            vec![terms.classes.iter().filter_map(|class| usual_size(class.sizes)).collect()];
        for (index, class) in terms.classes.iter().enumerate() {
            for earlier in 0..sizings.len() {
                let usual = sizings[earlier][index];
                for bits in class.sizes.iter().rev().filter(|&bits| bits != usual).take(SIZINGS - sizings.len()) {
                    sizings.push(sizings[earlier].clone());
                    sizings.last_mut().into_iter().for_each(|sizes| sizes[index] = bits);
                }
            }
        }
        let mut lane_counts = (1..=16).filter(|lanes| terms.root_lanes >> lanes & 1 != 0);
        let fixed = terms.nodes[0].lanes;
        let lanes = if fixed == 0 { lane_counts.next().unwrap_or(1) } else { fixed };
        let mut twists = vec![(Twist::None, 0), (Twist::Mirrored, 4)];
        twists.extend((0..terms.variables.len().min(8)).map(|variable| (Twist::Constant(variable), 4)));
        twists.extend(self.maskings(rule).into_iter().map(|twist| (twist, 3)));
        let mut lineage = Lineage::default();
        lineage.demand(rule, true);
        let mut push = |sizes: &Vec<u8>, lanes, twist, penalty| {
            if penalty < quest.cutoff() {
                quest.push(Plan::Seed(Seed { sizes: sizes.clone(), lanes, twist }), lineage.with_penalty(penalty));
            }
        };
        for (twist, penalty) in twists {
            sizings.iter().zip(0..).for_each(|(sizes, place)| push(sizes, lanes, twist, penalty + 3 * place.min(1)));
        }
        for (lanes, penalty) in lane_counts.filter(|_| fixed == 0).take(3).zip(5..) {
            push(&sizings[0], lanes, Twist::None, penalty);
        }
    }

    fn trial(&mut self, quest: &mut Quest<'a, '_>, plan: Plan<'a>, lineage: Lineage<'a>) -> Option<()> {
        self.stage.work += SKETCH_WORK + 20 * lineage.demands.len();
        let Answer::With(options) = self.stage.solver.solve(&lineage.demands) else { return None };
        let mut sketch = match plan {
            Plan::Seed(seed) => self.plant(self.stage.rule(quest.seed), seed)?,
            Plan::Sketch(sketch) => sketch,
        };
        self.stage.work += self.pools.choose(self.stage.set, &mut sketch, lineage.roll);
        let (program, origins) = sketch.finish()?;
        if !quest.tried.insert(FxBuildHasher.hash_one((&program, &options))) {
            // A guard refuses many constants, so that several rolls give the same program. A later one may not.
            if (1..ROLLS).contains(&lineage.roll) {
                quest.push(
                    Plan::Sketch(with_constants(&sketch, |_| None)?),
                    Lineage { roll: lineage.roll + 1, ..lineage },
                );
            }
            return None;
        }
        let trace = self.stage.run(&program, Setup { options: &options, fuel: FUEL, left_out: &[] })?;
        let outcome = Outcome { sketch: &sketch, origins: &origins, ir: &trace.ir };
        if trace.ending != Ending::Settled {
            self.suspect(quest.seed, Suspect::new(program, options, &trace));
        }
        self.branch(quest, &outcome, &trace.visits, lineage, trace.ending == Ending::Settled);
        Some(())
    }

    /// Queues the trials that go another way at some instruction. Each keeps enabled the rules that fired before it.
    fn branch(
        &mut self,
        quest: &mut Quest<'a, '_>,
        outcome: &Outcome<'_, 'a, I>,
        visits: &[Visit],
        mut lineage: Lineage<'a>,
        has_settled: bool,
    ) {
        let (mut has_started, mut growth, mut fired_before) = (false, 0, Vec::new());
        let mut wants_other_constants = false;
        for visit in visits {
            if has_started && has_settled {
                wants_other_constants |= self.try_to_match(quest, outcome, visit, &lineage, growth);
            }
            let Some(fired) = visit.fired else { continue };
            if fired != quest.seed && !fired_before.contains(&fired) {
                let penalty = lineage.penalty + if has_started { 4 } else { 1 };
                self.try_to_block(quest, outcome.sketch, fired, &lineage.with_penalty(penalty));
                wants_other_constants |= !has_started;
            }
            fired_before.push(fired);
            has_started |= fired == quest.seed;
            growth += self.feeds.growth[fired as usize];
            lineage.demand(self.stage.rule(fired), true);
        }
        // Even where no rule asks for it, another constant may fold to one that keeps an earlier rule away.
        if lineage.roll < ROLLS && (wants_other_constants || lineage.mends == 0) {
            let step = if wants_other_constants { usize::from(lineage.roll % 8 == 7) } else { 2 };
            let penalty = (lineage.penalty + step).max(if wants_other_constants { 3 } else { 5 });
            if penalty < quest.cutoff()
                && let Some(sketch) = with_constants(outcome.sketch, |_| None)
            {
                quest.push(Plan::Sketch(sketch), Lineage { roll: lineage.roll + 1, penalty, ..lineage });
            }
        }
    }

    /// Queues trials in which a rule that fired does not.
    fn try_to_block(&mut self, quest: &mut Quest<'a, '_>, sketch: &Sketch<'a>, id: RuleId, lineage: &Lineage<'a>) {
        if lineage.penalty >= quest.cutoff() {
            return;
        }
        let rule = self.stage.rule(id);
        if rule.enabled.is_some() {
            let mut lineage = lineage.clone();
            lineage.demand(rule, false);
            quest.push(Plan::Sketch(sketch.clone()), lineage);
        }
        let forbidden = rule.terms.search().iter().filter_map(|node| Some(rule.forbidden(node.apply()?)));
        let forbidden = forbidden.fold(Flags::NONE, Flags::union);
        for flag in [Flags::EXACT, Flags::KEEP_SZ, Flags::KEEP_NAN, Flags::KEEP_INF] {
            if forbidden.intersects(flag) && (flag == Flags::EXACT || !forbidden.intersects(Flags::EXACT)) {
                quest.push(Plan::Sketch(Sketch { flags: sketch.flags | flag, ..sketch.clone() }), lineage.clone());
            }
        }
        if self.stage.rules[id as usize].asks_about_uses {
            quest.push(Plan::Sketch(Sketch { is_shared: true, ..sketch.clone() }), lineage.clone());
        }
    }

    /// How unlikely a rule is to lead back to the seed.
    fn rank(&mut self, quest: &mut Quest<'a, '_>, id: RuleId) -> usize {
        *quest.ranks.entry(id).or_insert_with(|| {
            self.stage.work += ATTEMPT_WORK;
            match self.feeds.distance(id, quest.distances) {
                Some(0) if may_feed(self.stage.set, self.stage.rule(id), self.stage.rule(quest.seed)) => 0,
                _ if self.feeds.builds_any(id, &quest.consumed) => 2,
                Some(_) => 3,
                None => 5,
            }
        })
    }

    /// Queues trials in which a rule fires that did not. Returns whether one wants other constants.
    fn try_to_match(
        &mut self,
        quest: &mut Quest<'a, '_>,
        outcome: &Outcome<'_, 'a, I>,
        visit: &Visit,
        parent: &Lineage<'a>,
        growth: isize,
    ) -> bool {
        let Def::Op(op) = outcome.ir.def(visit.root) else { return false };
        let (mut miss, mut wants_other_constants, mut cutoff) = (NearMiss::default(), false, quest.cutoff());
        let has_free_constants = outcome.sketch.parts.iter().any(|(_, part)| matches!(part, Part::Free { .. }));
        for place in 0..self.stage.interpreter.rooted_at(op).len() {
            let id = self.stage.interpreter.rooted_at(op)[place];
            self.stage.work += 2;
            if Some(id) == visit.fired || cutoff <= parent.penalty {
                break;
            }
            let rule = self.stage.rule(id);
            // Rules that only shrink a term cannot loop.
            let rank = self.rank(quest, id) + if growth + self.feeds.growth[id as usize] < 0 { 2 } else { 0 };
            for swapped in [false, true].into_iter().take(1 + usize::from(op.info().commutative)) {
                if parent.penalty.max(1 + rank) >= cutoff {
                    break;
                }
                self.stage.work += ATTEMPT_WORK;
                if !miss.find(&self.stage, outcome, id, visit.root, swapped) {
                    continue;
                }
                let mends = miss.changes_program() || !rule.guards.is_empty();
                let refolds = miss.refolds().filter(|_| mends || has_free_constants);
                wants_other_constants |= refolds.is_some() || !rule.guards.is_empty();
                if miss.refolds() != refolds || mends && parent.mends == MENDS {
                    continue;
                }
                // The same step at another size, or with other constants, is less likely to show something new.
                let path = FxBuildHasher.hash_one((parent.path, id, swapped && mends));
                let repeat = if quest.paths.contains(&path) { 2 } else { 0 };
                let penalty = repeat + if mends { parent.penalty + 2 + rank } else { parent.penalty.max(1 + rank) };
                if penalty >= cutoff {
                    continue;
                }
                self.stage.work += SKETCH_WORK;
                let Some(sketch) = self.mend(outcome, id, &miss, Twist::None) else { continue };
                let mut lineage = Lineage { penalty, path, mends: parent.mends + usize::from(mends), ..parent.clone() };
                lineage.demand(rule, true);
                for (place, value) in
                    refolds.flatten().into_iter().flat_map(|(value, bits)| relatives(value, bits).enumerate())
                {
                    let penalty = penalty + 1 + place / 4;
                    if penalty < cutoff
                        && let Some(sketch) = with_constants(&sketch, |bits| Some(value & mask(bits)))
                    {
                        self.stage.work += SKETCH_WORK / 2;
                        quest.push(Plan::Sketch(sketch), lineage.with_penalty(penalty));
                    }
                }
                for twist in if penalty + 1 < cutoff { self.maskings(rule) } else { Vec::new() } {
                    self.stage.work += SKETCH_WORK;
                    if let Some(sketch) = self.mend(outcome, id, &miss, twist) {
                        quest.push(Plan::Sketch(sketch), lineage.with_penalty(penalty + 1));
                    }
                }
                if mends || lineage.demands.len() > parent.demands.len() {
                    quest.push(Plan::Sketch(sketch), lineage);
                }
                quest.paths.insert(path);
                cutoff = quest.cutoff();
                if !mends && refolds.is_none() {
                    break;
                }
            }
        }
        wants_other_constants
    }
}

/// The sketch with a new value, or none, for the free constants of each size. There is no sketch if it has none.
fn with_constants<'a>(sketch: &Sketch<'a>, new: impl Fn(u8) -> Option<u64>) -> Option<Sketch<'a>> {
    sketch.parts.iter().find(|(_, part)| matches!(part, Part::Free { .. }))?;
    let mut sketch = sketch.clone();
    for (shape, part) in &mut sketch.parts {
        if let Part::Free { value, .. } = part {
            *value = new(shape.bits);
        }
    }
    Some(sketch)
}
