//! The search for programs that loop.
//!
//! Each rule that may lead back to itself is the *seed* of one exploration. A *trial* runs the pass on one program
//! under one set of options. The first trials are instances of the seed's search, and each queues others in which one
//! more rule fires, or one fewer. The most promising run first, until the seed's share of the work is spent.

use std::collections::BTreeSet;
use std::hash::BuildHasher;

use rules_runtime::internal::{AnyIr, AnyOpcode, mask};
use rules_runtime::{Def, Flags};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::constants::{Pools, relatives};
use super::feeds::{Distances, Feeds, may_feed, roots};
use super::instantiate::{Variation, usual_instance};
use super::near_miss::{NearMiss, Outcome};
use super::penalty;
use super::queue::{History, Queue, Subject};
use super::replay::{Loop, Suspect, still_firing};
use super::sketch::{Part, Sketch};
use super::stage::{ATTEMPT_WORK, Ending, RuleId, Stage, Visit};
use super::witness::Witnesses;
use crate::instance::{Instance, root_lane_counts};
use crate::model::{ClassId, Rule};
use crate::option_solver::Answer;

/// The most work that is spent on one seed.
const WORK_PER_SEED: usize = 1_500_000;
/// The work of making a sketch.
const SKETCH_WORK: usize = 200;
/// The work of solving for one option expression.
const DEMAND_WORK: usize = 20;
/// The work of considering a rule for a near miss.
const CANDIDATE_WORK: usize = 2;
/// About the work of one trial, all told.
const TRIAL_WORK: usize = 2_500;
/// The rewrites after which a trial is suspected of looping.
const FUEL: usize = 48;
/// How often a program is changed to let one more rule match.
const EDITS: usize = 6;
/// How many other choices of constants are tried.
const CONSTANT_CHOICES: usize = 48;
/// How many combinations of sizes a seed is tried at.
const SIZINGS: usize = 25;
/// How many numbers of lanes a seed is tried at, beside the least.
const OTHER_LANE_COUNTS: usize = 3;
/// How many of a seed's variables are each tried as a constant.
const CONSTANT_VARIABLES: usize = 8;
/// The most nodes in a search that is explored.
const SEARCH_NODES: usize = 256;

/// Looks for the loops of one pass.
pub struct Explorer<'a, 's, I: AnyIr> {
    pub(super) stage: Stage<'a, 's, I>,
    pub(super) witnesses: Witnesses,
    pub(super) loops: &'s mut Vec<Loop<'a>>,
    /// Programs that lead into a loop that their seed is no part of. A rule of the loop may give a smaller one.
    pub(super) indirect: Vec<Suspect>,
    /// Programs that compute with integers of 1 bit. They come last, since a wider one would tell an author more.
    pub(super) one_bit: Vec<Suspect>,
    /// The work that replays have taken, which the search does not pay for.
    pub(super) replay_work: usize,
    feeds: Feeds,
    pools: Pools,
}

/// The exploration from one seed.
struct Exploration<'a, 'd> {
    seed: RuleId,
    /// To the root opcodes of the seed.
    distances: &'d Distances,
    /// The opcodes of the seed's search.
    seed_opcodes: BTreeSet<usize>,
    queue: Queue<'a>,
    /// A hash of the program and options of each trial that has run.
    tried: FxHashSet<u64>,
    /// The [`History::chain`] of each trial that was queued to make a rule fire.
    chains: FxHashSet<u64>,
    /// The results of [`Explorer::remoteness`].
    remoteness: FxHashMap<RuleId, usize>,
}

impl<'a, 's, I: AnyIr> Explorer<'a, 's, I> {
    pub fn new(stage: Stage<'a, 's, I>, loops: &'s mut Vec<Loop<'a>>) -> Self {
        let (witnesses, feeds) = (Witnesses::new(&stage), Feeds::new(&stage));
        let (indirect, one_bit, pools) = Default::default();
        Explorer { stage, witnesses, loops, indirect, one_bit, replay_work: 0, feeds, pools }
    }

    /// Adds the loops that it finds within `work`. Returns the rules from which it did not get to search.
    pub fn explore(mut self, work: usize) -> Vec<&'a Rule> {
        let mut distances: FxHashMap<Vec<usize>, Distances> = FxHashMap::default();
        let (mut seeds, mut left_out) = (Vec::new(), Vec::new());
        for id in 0..self.stage.rules.len() as RuleId {
            // Choosing the seeds may take half of the work.
            if self.stage.work > work / 2 {
                left_out.extend(id..self.stage.rules.len() as RuleId);
                break;
            }
            let entry = distances.entry(roots(&self.stage, id));
            let distances = entry.or_insert_with_key(|roots| self.feeds.distances_to(roots, &mut self.stage.work));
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
            self.explore_seed(seed, &distances[&roots(&self.stage, seed)], share.min(WORK_PER_SEED));
        }
        let deferred = std::mem::take(&mut self.indirect).into_iter().chain(std::mem::take(&mut self.one_bit));
        deferred.for_each(|suspect| self.replay(suspect));
        if self.has_enough() {
            self.loops.last_mut().into_iter().for_each(|last| last.ended_search = true);
        }
        left_out.into_iter().map(|id| self.stage.rule(id)).collect()
    }

    fn explore_seed(&mut self, seed: RuleId, distances: &Distances, work: usize) {
        let (rule, deadline) = (self.stage.rule(seed), self.stage.work + work);
        let opcodes = rule.terms.search_ids().flat_map(|node| self.stage.interpreter.opcodes(seed, node));
        let seed_opcodes = opcodes.map(|op| op.number()).collect();
        let (queue, tried, chains, remoteness) = Default::default();
        let mut exploration = Exploration { seed, distances, seed_opcodes, queue, tried, chains, remoteness };
        exploration.queue.room = work / TRIAL_WORK;
        self.queue_first_trials(&mut exploration.queue, rule);
        while let Some((subject, history)) = exploration.queue.pop() {
            exploration.queue.room = deadline.saturating_sub(self.stage.work) / TRIAL_WORK;
            self.trial(&mut exploration, subject, history);
            if self.stage.work >= deadline {
                break;
            }
        }
    }

    fn queue_first_trials(&self, queue: &mut Queue<'a>, rule: &'a Rule) {
        let Some(usual) = usual_instance(self.stage.set, rule) else { return };
        let mut instances = vec![usual];
        for (index, class) in ClassId::enumerate(&rule.terms.classes) {
            for earlier in 0..instances.len() {
                let usual = instances[earlier].sizes[index];
                for bits in class.sizes.iter().rev().filter(|&bits| bits != usual).take(SIZINGS - instances.len()) {
                    let mut other = instances[earlier].clone();
                    other.sizes[index] = bits;
                    instances.push(other);
                }
            }
        }
        let mut variations = vec![(Variation::None, 0), (Variation::Swapped, penalty::VARIED)];
        let variables = 0..rule.terms.variables.len().min(CONSTANT_VARIABLES);
        variations.extend(variables.map(|variable| (Variation::Constant(variable), penalty::VARIED)));
        variations.extend(self.maskings(rule).into_iter().map(|variation| (variation, penalty::MASKED)));
        let mut history = History::default();
        history.demand(rule, true);
        let mut push = |instance: &Instance<'a>, variation, penalty| {
            if penalty < queue.cutoff() {
                queue.push(Subject::Search(instance.clone(), variation), history.with_penalty(penalty));
            }
        };
        for (variation, penalty) in variations {
            push(&instances[0], variation, penalty);
            instances[1..].iter().for_each(|instance| push(instance, variation, penalty + penalty::OTHER_SIZES));
        }
        for (lanes, penalty) in root_lane_counts(rule).skip(1).take(OTHER_LANE_COUNTS).zip(penalty::MORE_LANES..) {
            push(&Instance { lanes, ..instances[0].clone() }, Variation::None, penalty);
        }
    }

    fn trial(
        &mut self,
        exploration: &mut Exploration<'a, '_>,
        subject: Subject<'a>,
        history: History<'a>,
    ) -> Option<()> {
        self.stage.work += SKETCH_WORK + DEMAND_WORK * history.demands.len();
        let Answer::With(options) = self.stage.solver.solve(&history.demands) else { return None };
        let mut sketch = match subject {
            Subject::Search(instance, variation) => self.instantiate(&instance, variation)?,
            Subject::Sketch(sketch) => sketch,
        };
        self.stage.work += self.pools.choose(self.stage.set, &mut sketch, history.constants);
        let (program, origins) = sketch.finish()?;
        if !exploration.tried.insert(FxBuildHasher.hash_one((&program, &options))) {
            // A guard refuses many constants, so that several choices give the same program. A later one may not.
            if (1..CONSTANT_CHOICES).contains(&history.constants) {
                let history = History { constants: history.constants + 1, ..history };
                exploration.queue.push_sketch(with_constants(&sketch, |_| None)?, history);
            }
            return None;
        }
        let trace = self.stage.run(&program, &options, FUEL, &[])?;
        let outcome = Outcome { sketch: &sketch, origins: &origins, ir: &trace.ir };
        if trace.ending != Ending::Settled {
            self.suspect(exploration.seed, Suspect { program, options, rules: still_firing(&trace) });
        }
        self.queue_alternatives(exploration, &outcome, &trace.visits, history, trace.ending == Ending::Settled);
        Some(())
    }

    /// Queues the trials that go another way at some instruction. Each keeps enabled the rules that fired before it.
    fn queue_alternatives(
        &mut self,
        exploration: &mut Exploration<'a, '_>,
        outcome: &Outcome<'_, 'a, I>,
        visits: &[Visit],
        mut history: History<'a>,
        has_settled: bool,
    ) {
        let (mut seed_has_fired, mut growth, mut fired_before) = (false, 0, Vec::new());
        let mut wants_other_constants = false;
        for visit in visits {
            if seed_has_fired && has_settled {
                wants_other_constants |= self.try_to_match(exploration, outcome, visit, &history, growth);
            }
            let Some(fired) = visit.fired else { continue };
            if fired != exploration.seed && !fired_before.contains(&fired) {
                let penalty = history.penalty
                    + if seed_has_fired { penalty::BLOCK_AFTER_SEED } else { penalty::BLOCK_BEFORE_SEED };
                self.try_to_block(&mut exploration.queue, outcome.sketch, fired, &history.with_penalty(penalty));
                wants_other_constants |= !seed_has_fired;
            }
            fired_before.push(fired);
            seed_has_fired |= fired == exploration.seed;
            growth += self.feeds.growth[fired as usize];
            history.demand(self.stage.rule(fired), true);
        }
        // Even where no rule asks for it, another constant may fold to one that keeps an earlier rule away.
        if history.constants < CONSTANT_CHOICES && (wants_other_constants || history.edits == 0) {
            let penalty = penalty::other_constants(history.penalty, history.constants, wants_other_constants);
            if penalty < exploration.queue.cutoff()
                && let Some(sketch) = with_constants(outcome.sketch, |_| None)
            {
                exploration.queue.push_sketch(sketch, History { constants: history.constants + 1, penalty, ..history });
            }
        }
    }

    /// Queues trials in which a rule that fired does not.
    fn try_to_block(&self, queue: &mut Queue<'a>, sketch: &Sketch<'a>, id: RuleId, history: &History<'a>) {
        if history.penalty >= queue.cutoff() {
            return;
        }
        let rule = self.stage.rule(id);
        if rule.enabled.is_some() {
            let mut history = history.clone();
            history.demand(rule, false);
            queue.push_sketch(sketch.clone(), history);
        }
        let forbidden = rule.terms.search().iter().filter_map(|node| Some(rule.forbidden(node.apply()?)));
        let forbidden = forbidden.fold(Flags::NONE, Flags::union);
        for flag in [Flags::EXACT, Flags::KEEP_SZ, Flags::KEEP_NAN, Flags::KEEP_INF] {
            if forbidden.intersects(flag) && (flag == Flags::EXACT || !forbidden.intersects(Flags::EXACT)) {
                queue.push_sketch(Sketch { flags: sketch.flags | flag, ..sketch.clone() }, history.clone());
            }
        }
        if self.stage.rules[id as usize].asks_about_uses {
            queue.push_sketch(Sketch { is_shared: true, ..sketch.clone() }, history.clone());
        }
    }

    /// The penalty for how unlikely a rule is to lead back to the seed.
    fn remoteness(&mut self, exploration: &mut Exploration<'a, '_>, id: RuleId) -> usize {
        *exploration.remoteness.entry(id).or_insert_with(|| {
            self.stage.work += ATTEMPT_WORK;
            match self.feeds.distance(id, exploration.distances) {
                Some(0) if may_feed(self.stage.set, self.stage.rule(id), self.stage.rule(exploration.seed)) => {
                    penalty::FEEDS_SEED
                }
                _ if !self.feeds.builds[id as usize].is_disjoint(&exploration.seed_opcodes) => {
                    penalty::BUILDS_SEED_OPCODE
                }
                Some(_) => penalty::LEADS_TO_SEED,
                None => penalty::UNRELATED,
            }
        })
    }

    /// Queues trials in which a rule fires that did not. Returns whether one wants other constants.
    ///
    /// `growth` is how many nodes the rewrites before this visit have added.
    fn try_to_match(
        &mut self,
        exploration: &mut Exploration<'a, '_>,
        outcome: &Outcome<'_, 'a, I>,
        visit: &Visit,
        parent: &History<'a>,
        growth: isize,
    ) -> bool {
        let Def::Op(op) = outcome.ir.def(visit.root) else { return false };
        let (mut miss, mut wants_other_constants, mut cutoff) =
            (NearMiss::default(), false, exploration.queue.cutoff());
        let has_free_constants = outcome.sketch.parts.iter().any(|(_, part)| matches!(part, Part::Free { .. }));
        for place in 0..self.stage.interpreter.rooted_at(op).len() {
            let id = self.stage.interpreter.rooted_at(op)[place];
            self.stage.work += CANDIDATE_WORK;
            if Some(id) == visit.fired || cutoff <= parent.penalty {
                break;
            }
            let rule = self.stage.rule(id);
            let shrinks = growth + self.feeds.growth[id as usize] < 0;
            let remoteness = self.remoteness(exploration, id) + if shrinks { penalty::SHRINKS } else { 0 };
            let if_unedited = parent.penalty.max(penalty::NO_EDIT + remoteness);
            let if_edited = parent.penalty + penalty::EDIT + remoteness;
            for swapped in [false, true].into_iter().take(1 + usize::from(op.info().commutative)) {
                if if_unedited >= cutoff {
                    break;
                }
                self.stage.work += ATTEMPT_WORK;
                if !miss.find(&self.stage, outcome, id, visit.root, swapped) {
                    continue;
                }
                let is_edit = miss.changes_program() || !rule.guards.is_empty();
                let refolds = miss.refolds().filter(|_| is_edit || has_free_constants);
                wants_other_constants |= refolds.is_some() || !rule.guards.is_empty();
                if miss.refolds() != refolds || is_edit && parent.edits == EDITS {
                    continue;
                }
                let chain = FxBuildHasher.hash_one((parent.chain, id, swapped && is_edit));
                let repeat = if exploration.chains.contains(&chain) { penalty::REPEATED_CHAIN } else { 0 };
                let penalty = repeat + if is_edit { if_edited } else { if_unedited };
                if penalty >= cutoff {
                    continue;
                }
                self.stage.work += SKETCH_WORK;
                let Some(sketch) = self.apply_changes(outcome, id, &miss, Variation::None) else { continue };
                let mut history =
                    History { penalty, chain, edits: parent.edits + usize::from(is_edit), ..parent.clone() };
                history.demand(rule, true);
                for (place, value) in
                    refolds.flatten().into_iter().flat_map(|(value, bits)| relatives(value, bits).enumerate())
                {
                    let penalty = penalty + penalty::GUESS + place / penalty::GUESSES_PER_STEP;
                    if penalty < cutoff
                        && let Some(sketch) = with_constants(&sketch, |bits| Some(value & mask(bits)))
                    {
                        self.stage.work += SKETCH_WORK / 2;
                        exploration.queue.push_sketch(sketch, history.with_penalty(penalty));
                    }
                }
                for variation in if penalty + penalty::GUESS < cutoff { self.maskings(rule) } else { Vec::new() } {
                    self.stage.work += SKETCH_WORK;
                    if let Some(sketch) = self.apply_changes(outcome, id, &miss, variation) {
                        exploration.queue.push_sketch(sketch, history.with_penalty(penalty + penalty::GUESS));
                    }
                }
                if is_edit || history.demands.len() > parent.demands.len() {
                    exploration.queue.push_sketch(sketch, history);
                }
                exploration.chains.insert(chain);
                cutoff = exploration.queue.cutoff();
                if !is_edit && refolds.is_none() {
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
