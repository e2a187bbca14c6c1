//! Running a pass again after a few changes, with the tables of the last run.
//!
//! The worklist already repairs counts, classes and facts after a rule's rewrite, so a caller's change takes the same
//! path. The function stays borrowed meanwhile: a change that the driver was not told of would leave it wrong facts.

use super::{Driver, RewriteLoop, Run};
use crate::graph::Marks;
use crate::ir::{Def, Ir, Operand, Value};
use crate::matching::Matcher;
use crate::semantics::{Flags, Shape};

/// A function that is kept at the fixed point of one pass while it is changed. [`Driver::track`] makes one.
///
/// ```
/// use nir_core::{Driver, Op, Operand, Options, Value};
///
/// let text = "func @f {\n %0:32 = input 0\n %1:32 = input 1\n %2:32 = imul %0, %1\n output 0, %2\n}";
/// let (mut function, passes) = (nir_core::parse(text)?.remove(0), Options::default().passes()?);
/// let main = passes.iter().find(|pass| pass.name() == "main").unwrap();
/// let mut driver = Driver::new();
/// let mut tracked = driver.track(&mut function, main)?;
/// // The second input turns out to be 8.
/// tracked.edit(|editor| {
///     let eight = editor.add_constant(Value(2), 32, &[8]);
///     editor.set_operand(Value(2), 1, Operand::scalar(eight));
/// })?;
/// assert!(function.ops().eq([Op::ishl]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Tracked<'a, I: Ir, M> {
    editor: Editor<'a, I, M>,
}

/// Changes a [`Tracked`] function. The changes must keep it in SSA form, and its operands at the sizes that they had.
///
/// # Panics
///
/// Each method panics if it is given an instruction that is no longer in the function, or an operand that does not
/// dominate its place.
pub struct Editor<'a, I: Ir, M> {
    run: Run<'a, I, M>,
    /// The first id that this edit has made.
    first_added: usize,
    /// The instructions that it has made or changed, in order.
    touched: Vec<Value>,
    /// Values that have lost a use. It is counted until the edit ends, so that they can be read again meanwhile.
    released: Vec<Value>,
}

impl Driver {
    /// Runs one pass as [`Driver::run`] does, and keeps the tables, so that it can run again on only what changes.
    pub fn track<'a, I: Ir, M: Matcher<I>>(
        &'a mut self,
        ir: &'a mut I,
        pass: &'a M,
    ) -> Result<Tracked<'a, I, M>, RewriteLoop> {
        self.run(ir, std::slice::from_ref(pass))?;
        self.graph.link_users(ir);
        let run = Run { ir, matcher: pass, driver: self, observer: None, unmatched: usize::MAX, unmerged: usize::MAX };
        Ok(Tracked { editor: Editor { run, first_added: 0, touched: Vec::new(), released: Vec::new() } })
    }
}

impl<'a, I: Ir, M: Matcher<I>> Tracked<'a, I, M> {
    /// The function.
    pub fn ir(&self) -> &I {
        self.editor.ir()
    }

    /// Lets `change` edit the function, and then runs the pass on all that this can affect.
    ///
    /// After an error the function is still valid, and computes what the edit made it compute.
    pub fn edit<T>(&mut self, change: impl FnOnce(&mut Editor<'a, I, M>) -> T) -> Result<T, RewriteLoop> {
        self.editor.begin();
        let result = change(&mut self.editor);
        self.editor.end().map(|()| result)
    }
}

impl<I: Ir, M: Matcher<I>> Editor<'_, I, M> {
    /// The function. What this edit has added is in no block yet.
    pub fn ir(&self) -> &I {
        self.run.ir
    }

    /// Makes a constant that will stand before the instruction `before`, which is no phi.
    pub fn add_constant(&mut self, before: Value, bits: u8, lanes: &[u64]) -> Value {
        let value = self.run.ir.add_constant(bits, lanes);
        self.insert(value, before)
    }

    /// Makes an arithmetic instruction that will stand before `before`, which is no phi.
    pub fn add_op(&mut self, before: Value, op: I::Op, shape: Shape, flags: Flags, operands: &[Operand]) -> Value {
        operands.iter().for_each(|operand| self.require_readable(operand.value, before));
        let value = self.run.ir.add_op(op, shape, flags, operands);
        self.insert(value, before)
    }

    /// Changes one operand of any instruction.
    pub fn set_operand(&mut self, user: Value, index: usize, operand: Operand) {
        let old = self.redirect(user, index, operand);
        self.forget_uses(old);
    }

    /// Makes all users of `old` read `new`, but for those that this edit has added. So `new` may be computed from `old`.
    pub fn replace(&mut self, old: Value, new: Value) {
        self.require_live(old);
        let mut link = self.run.driver.graph.first_use(self.run.ir, old);
        while let Some((found, next)) = self.run.driver.graph.use_at(link) {
            if found.user.index() < self.first_added {
                let swizzle = self.run.ir.operand(found.user, found.index).swizzle;
                self.redirect(found.user, found.index, Operand { value: new, swizzle });
            }
            link = next;
        }
        self.forget_uses(old);
    }

    /// Changes the flags of an arithmetic instruction.
    pub fn set_flags(&mut self, value: Value, flags: Flags) {
        self.require_live(value);
        self.run.ir.set_flags(value, flags);
        self.touched.push(value);
    }

    /// Removes an effect whose result nothing reads, such as a store. It must not end its block.
    pub fn remove_effect(&mut self, effect: Value) {
        self.require_live(effect);
        let info = self.run.driver.graph.info_mut(effect);
        assert!(info.uses == 0 && self.run.ir.def(effect) == Def::Effect, "{effect:?} is no effect without uses");
        info.marks.remove(Marks::PINNED);
        self.touched.push(effect);
    }

    fn require_live(&self, value: Value) {
        assert!(self.run.driver.graph.is_live(value), "{value:?} is no longer in the function");
    }

    fn require_readable(&mut self, operand: Value, user: Value) {
        self.require_live(user);
        let (ir, Driver { graph, layout, .. }) = (&*self.run.ir, &mut *self.run.driver);
        // An IR may have kept a parameter that nothing read.
        let is_kept = |position: u32| layout.order.get(position as usize) == Some(&operand);
        if ir.def(operand) == Def::Opaque && ir.operand_count(operand) == 0 && is_kept(graph.info(operand).position) {
            graph.info_mut(operand).marks |= Marks::LIVE | Marks::VARYING;
        }
        // New instructions stand before the original that has their position.
        let (ours, theirs) = (graph.info(operand).position, graph.info(user).position);
        let comes_first = layout.dominates(ours, theirs) && (ours != theirs || operand.index() >= graph.first_new);
        self.require_live(operand);
        assert!(comes_first || self.run.ir.def(user) == Def::Phi, "{operand:?} does not dominate {user:?}");
    }

    fn insert(&mut self, value: Value, before: Value) -> Value {
        self.require_live(before);
        assert!(self.run.ir.def(before) != Def::Phi, "nothing can stand before the phi {before:?}");
        self.run.adopt(value, before);
        self.touched.extend(self.run.driver.pending.pop());
        value
    }

    /// Gives the value that was read.
    fn redirect(&mut self, user: Value, index: usize, operand: Operand) -> Value {
        self.require_readable(operand.value, user);
        let old = self.run.driver.graph.add_read(self.run.ir, user, index, operand);
        if self.run.ir.def(user) == Def::Phi {
            self.run.note_phi(user);
        }
        self.released.push(old);
        self.touched.push(user);
        old
    }

    /// Drops the outdated entries of a list of uses, which would count twice if their operands were changed back.
    fn forget_uses(&mut self, value: Value) {
        self.run.driver.graph.first_use(self.run.ir, value);
    }

    fn begin(&mut self) {
        let Run { ir, driver, .. } = &mut self.run;
        self.first_added = ir.value_count();
        driver.budget.start(driver.layout.order.len() + self.first_added - driver.graph.first_new, self.first_added);
        driver.graph.resume();
    }

    fn end(&mut self) -> Result<(), RewriteLoop> {
        let run = &mut self.run;
        run.driver.graph.release_all(run.ir, self.released.drain(..));
        run.driver.graph.drop_unused(run.ir, &self.touched);
        run.driver.pending.extend(self.touched.drain(..).rev());
        run.settle();
        // The facts of a loop's phi are not repaired, and a `once` pass must tell what it builds from all else.
        if run.driver.graph.facts.may_sharpen() || run.matcher.data().runs_once {
            run.write_back();
            return run.driver.run(run.ir, std::slice::from_ref(run.matcher)).map(drop);
        }
        run.finish().map(drop)
    }
}
