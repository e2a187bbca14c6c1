//! The rewrite driver.
//!
//! One sweep in dominance order cleans each instruction and tries the rules on it. Operands come before their users,
//! so the sweep needs no lists of users: a replaced value forwards to its successor. That alone is the fixed point,
//! unless a rule asks about uses or a loop's phi collapses. Those instructions go to a worklist, which builds lists
//! of users and revisits only what a change can affect.
//!
//! The worklist always takes the earliest instruction, and holds every one at which a rule could fire. So the result
//! does not depend on how well a matcher filters, and generated code and interpreter agree exactly.
//!
//! A rule may undo part of another's replacement before a third can match the whole of it. Mesa's rules do, since Mesa
//! takes users first. So once a chain of rewrites is long enough to be a circle, what is built is matched in that order.

mod budget;
mod build;
mod clean;
mod duplicates;
mod fast_path;
mod incremental;
mod observer;
mod schedule;
mod worklist;
mod writes;

pub use budget::RewriteLoop;
pub(crate) use fast_path::state_of;
pub use incremental::{Editor, Tracked};
pub use observer::{Built, Observer, Rewrite};

use std::any::Any;
use std::panic::AssertUnwindSafe;

use crate::graph::{Graph, Marks};
use crate::ir::{AnyIr, Def, Layout, Operand, Value};
use crate::matching::{Match, Matcher, Mention, Slots, State};
use crate::semantics::word::Scratch;
use crate::typed::{Reader, Typed, TypedIr};
use budget::Budget;
use duplicates::Duplicates;
use fast_path::Stop;

/// Runs passes on functions. It keeps its tables between runs, so reuse one.
#[derive(Debug, Default)]
pub struct Driver {
    layout: Layout,
    graph: Graph,
    /// For a look at the function that leaves those two as they are.
    recount: (Layout, Graph),
    duplicates: Duplicates,
    budget: Budget,
    slots: Slots,
    folding: Scratch,
    /// Instructions that must be cleaned before any other, the next one last.
    pending: Vec<Value>,
    phis: Vec<Value>,
    /// Whether one of those reads a later value.
    has_loop: bool,
    /// What rules have built in the place of constants, in order. Folding it would only undo them.
    unfolded: Vec<Value>,
    /// Set where a replacement may have made what nothing reads: by a `builder`, or as the operand of what has folded.
    may_have_unused: bool,
    operand_stack: Vec<Operand>,
    worklist: worklist::Scratch,
    schedule: schedule::Scratch,
    /// The [`Reader`] of the last typed function, for its tables and the signatures that it has checked. It is taken out
    /// for a run, so a panic leaves none half changed.
    reader: AssertUnwindSafe<Option<Box<dyn Any + Send + Sync>>>,
}

impl Driver {
    /// A driver with empty tables.
    pub fn new() -> Self {
        Self::default()
    }

    /// With `true`, no inexact (`~`) rule fires, whatever the flags of the instructions. A lowering that an option asks
    /// for still does.
    #[must_use]
    pub fn exact(mut self, exact: bool) -> Self {
        self.graph.is_exact = exact;
        self
    }

    /// Runs each pass in turn, until none of its rules applies and nothing is left to clean up. Returns whether the
    /// function changed.
    ///
    /// After an error the function is still valid, and computes what it did.
    pub fn run<I: AnyIr, M: Matcher<I>>(&mut self, ir: &mut I, passes: &[M]) -> Result<bool, RewriteLoop> {
        self.run_with(ir, passes, None)
    }

    /// Like [`Driver::run`], for an IR with types. `ir` is usually a borrowed view of a function.
    pub fn run_typed<T: TypedIr, M: Matcher<Typed<T>>>(&mut self, ir: T, passes: &[M]) -> Result<bool, RewriteLoop> {
        let kept = self.reader.take().and_then(|reader| reader.downcast::<Reader<T::Op>>().ok());
        let mut reader = kept.unwrap_or_default();
        let mut function = Typed::read_with(ir, &mut reader);
        let outcome = self.run(&mut function, passes);
        let changed = function.write_changes();
        reader.reclaim(function);
        *self.reader = Some(reader);
        outcome.map(|_| changed)
    }

    /// Like [`Driver::run`], and tells `observer` of each rewrite.
    pub fn run_observed<I: AnyIr, M: Matcher<I>>(
        &mut self,
        ir: &mut I,
        passes: &[M],
        observer: &mut dyn Observer<I>,
    ) -> Result<bool, RewriteLoop> {
        self.run_with(ir, passes, Some(observer))
    }

    fn run_with<I: AnyIr, M: Matcher<I>>(
        &mut self,
        ir: &mut I,
        passes: &[M],
        mut observer: Option<&mut dyn Observer<I>>,
    ) -> Result<bool, RewriteLoop> {
        let (mut changed, mut is_clean) = (false, false);
        self.unfolded.clear();
        // A pass without rules would only clean up, which any other does too.
        let needs_clean_up = passes.iter().all(|matcher| matcher.is_empty());
        for matcher in
            passes.iter().filter(|matcher| !matcher.is_empty()).chain(passes.first().filter(|_| needs_clean_up))
        {
            if std::mem::replace(&mut is_clean, true) && !self.has_root(ir, matcher) {
                continue;
            }
            let observer = observer.as_deref_mut().map(|observer| observer as _);
            let off_limits = if matcher.data().runs_once { ir.value_count() } else { usize::MAX };
            let mut run = Run { ir, matcher, driver: self, observer, unmatched: off_limits, unmerged: off_limits };
            let mut rewrote = run.reach_fixed_point()?;
            while run.release_writes() {
                rewrote |= run.reach_fixed_point()?;
            }
            if rewrote && matcher.data().runs_once {
                (run.unmatched, run.unmerged) = (0, usize::MAX);
                run.reach_fixed_point()?;
            }
            changed |= rewrote;
        }
        Ok(changed)
    }

    /// Whether some rule could fire, by the opcodes alone. Most lowerings find nothing, and once an earlier pass has cleaned
    /// the function, this look is all that they cost.
    fn has_root<I: AnyIr>(&mut self, ir: &I, matcher: &impl Matcher<I>) -> bool {
        if matcher.constant_candidates() != 0 {
            return true;
        }
        let (layout, _) = &mut self.recount;
        layout.fill(|layout| ir.layout(layout));
        layout.order.iter().any(|&value| matches!(ir.def(value), Def::Op(op) if matcher.mention(op) == Mention::AtRoot))
    }
}

/// One pass at work on one function.
struct Run<'a, I: AnyIr, M> {
    ir: &'a mut I,
    matcher: &'a M,
    driver: &'a mut Driver,
    observer: Option<&'a mut dyn Observer<I>>,
    /// No rule fires at a value whose id is this or higher. In a `once` pass, those are the ones that it has built.
    unmatched: usize,
    /// No arithmetic with such an id is merged with a duplicate. Were an original `fdiv(a, b)` merged into an equal one
    /// that a `once` pass has just built, no rule would fire on it. A second round, without rules, merges them.
    unmerged: usize,
}

impl<I: AnyIr, M: Matcher<I>> Run<'_, I, M> {
    fn reach_fixed_point(&mut self) -> Result<bool, RewriteLoop> {
        self.driver.slots.reserve(self.matcher.data().slots);
        self.survey();
        self.driver.budget.start(self.driver.layout.order.len(), self.ir.value_count());
        self.sweep();
        self.finish()
    }

    /// Empties the worklist, and sweeps again for as long as that can find more.
    fn finish(&mut self) -> Result<bool, RewriteLoop> {
        let mut changed = false;
        loop {
            self.run_worklist();
            if !self.driver.graph.changed {
                return Ok(self.driver.graph.has_dead && self.drop_dead() || changed);
            }
            changed = true;
            self.write_back();
            self.driver.budget.check(self.matcher.data())?;
            if !self.needs_sweep() {
                return Ok(true);
            }
            self.survey();
            self.sweep();
        }
    }

    /// Whether the changes may have left work that the worklist cannot see.
    fn needs_sweep(&mut self) -> bool {
        let Driver { duplicates, graph, has_loop, .. } = &mut *self.driver;
        // Use counts cannot see a dead cycle of phis. An instruction that was kept for its trap may have become safe,
        // or lost its last use.
        let may_have_dead = *has_loop || self.ir.dialect().has_traps;
        duplicates.missed_some()
            || graph.facts.may_sharpen()
            || graph.drop_lost_demands(self.ir)
            || may_have_dead && self.finds_dead()
    }

    fn finds_dead(&mut self) -> bool {
        let (layout, graph) = &mut self.driver.recount;
        layout.fill(|layout| self.ir.layout(layout));
        graph.demands.are_unread = true;
        graph.survey(self.ir, &layout.order);
        graph.has_dead
    }

    /// Returns whether the IR let any go. It may keep what it cannot drop, such as a parameter.
    fn drop_dead(&mut self) -> bool {
        self.write_back();
        let Driver { layout: before, recount: (after, _), .. } = &mut *self.driver;
        after.fill(|layout| self.ir.layout(layout));
        after.order.len() < before.order.len()
    }

    fn survey(&mut self) {
        let driver = &mut *self.driver;
        driver.layout.fill(|layout| self.ir.layout(layout));
        driver.graph.demands.are_unread = !self.matcher.data().reads_flags;
        driver.graph.survey(self.ir, &driver.layout.order);
        driver.duplicates.reset(driver.layout.order.len());
        driver.phis.clear();
        driver.has_loop = false;
    }

    fn sweep(&mut self) {
        let order = std::mem::take(&mut self.driver.layout.order);
        let mut rest = order.iter();
        loop {
            self.hash_deferred();
            let Driver { graph, duplicates, .. } = &mut *self.driver;
            match fast_path::advance(self.ir, self.matcher, &mut graph.values, duplicates, &mut rest) {
                Some(Stop::Unclean(value)) => self.driver.pending.push(value),
                Some(Stop::Constant(value, other)) => self.merge_constant(value, other),
                Some(Stop::Candidates(root, candidates)) => self.search(root, candidates),
                None => break,
            }
            while let Some(value) = self.driver.pending.pop() {
                self.visit(value);
            }
        }
        self.driver.layout.order = order;
        self.start_worklist();
    }

    #[inline(always)]
    fn visit(&mut self, value: Value) {
        if !self.driver.graph.has(value, Marks::LIVE) {
            return;
        }
        match self.ir.def(value) {
            Def::Op(op) => {
                if let Some(state) = self.clean_op(value, op) {
                    self.try_rules(value, state);
                }
            }
            Def::Constant => {
                let candidates = self.matcher.constant_candidates();
                if self.clean_constant(value) && candidates != 0 {
                    self.try_rules(value, State { class: 0, candidates });
                }
            }
            Def::Phi => {
                self.driver.phis.push(value);
                self.follow_operands(value);
                self.note_phi(value);
                self.clean_phi(value);
            }
            Def::Opaque | Def::Branch | Def::Effect => self.follow_operands(value),
        }
    }

    fn note_phi(&mut self, phi: Value) {
        self.driver.has_loop |= self.driver.graph.note_phi(self.ir, phi);
    }

    #[inline(always)]
    fn try_rules(&mut self, root: Value, state: State) {
        let candidates = self.matcher.narrow(state.candidates, self.ir, root);
        if candidates != 0 {
            self.search(root, candidates);
        }
    }

    fn search(&mut self, root: Value, candidates: u32) {
        let Driver { graph, slots, .. } = &mut *self.driver;
        let mut search = Match::new(self.ir, graph, slots, &self.matcher.data().options, root);
        if let Some(rule) = self.matcher.find(candidates, &mut search) {
            self.fire(root, rule);
        }
    }

    #[inline(never)]
    fn fire(&mut self, root: Value, rule: u32) {
        let driver = &mut *self.driver;
        driver.slots.swapped.fill(false);
        if driver.budget.may_be_circle(root) {
            driver.graph.users_first_from = driver.graph.users_first_from.min(self.ir.value_count() as u32);
        }
        if std::mem::take(&mut driver.slots.deferred)
            || root.0 >= driver.graph.users_first_from && !driver.graph.uses_are_final
        {
            driver.graph.enqueue(root);
        } else if root.index() >= self.unmatched {
            // It was built by a pass that runs once.
        } else if self.observer.is_some() {
            self.fire_observed(root, rule);
        } else if driver.budget.spend(root, rule, self.ir.value_count()) {
            self.build(root, &self.matcher.data().rules[rule as usize].replacement);
        }
    }
}
