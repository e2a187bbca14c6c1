//! Instruction selection: the cheapest cover of a function with a target's instructions.
//!
//! It goes as iburg does (Fraser, Hanson and Proebsting, 1992). A target's classes of registers and operands are the
//! nonterminals. `label` goes through the function forwards, and finds the cheapest rule for each value in each class.
//! `reduce` goes backwards, and builds the instructions of the labels that effects need.
//!
//! That is optimal on trees. A value with several uses is *paid for* in its cheapest class as soon as it is labelled:
//! its users get that register for nothing, and so absorb the value only where that is no dearer.

mod assembly;
mod emit;
mod explain;
mod hand_over;
mod immediates;
mod label;
mod reduce;
mod selection;
mod target;

pub use emit::{Emit, MachineInstruction, MachineOperand, NoRegister, Other, Register};
pub use explain::Cover;
pub use selection::{Chain, Edge, MachineStep, SelectRule, Selection, TypeTable};
pub use target::{ClassInfo, ClassKind, ClassSet, Declared, Extension, MachineOpInfo, Target, TargetInfo};

use crate::graph::Graph;
use crate::ir::{AnyIr, Def, Layout, Operand, Swizzle, Value};
use crate::matching::{Finder, Slots};
use crate::semantics::{AnyOpcode, Role};
use label::{Label, Node};

/// Selects instructions for one function after another. It keeps its tables between runs, so reuse one.
#[derive(Debug)]
pub struct Selector<T: Target> {
    layout: Layout,
    graph: Graph,
    slots: Slots,
    /// Each lane of each value is a node. Where there are vectors, this has the first node of each value.
    first_node: Vec<u32>,
    nodes: Vec<Node>,
    /// For each node, one for each class and then one for an instruction without a result.
    labels: Vec<Label>,
    code: reduce::Code<T>,
    /// Whether the labels are as building has left them.
    is_built: bool,
}

impl<T: Target> Default for Selector<T> {
    fn default() -> Self {
        let (layout, graph, slots, first_node, nodes, labels) = Default::default();
        Selector { layout, graph, slots, first_node, nodes, labels, code: reduce::Code::default(), is_built: false }
    }
}

impl<T: Target> Selector<T> {
    /// A selector with empty tables.
    pub fn new() -> Self {
        Self::default()
    }

    /// With `true`, no inexact (`~`) rule applies, whatever the flags of the instructions.
    #[must_use]
    pub fn exact(mut self, exact: bool) -> Self {
        self.graph.is_exact = exact;
        self
    }

    /// Gives `emit` the instructions for a function, block by block with dominators first, and returns their total cost.
    /// A typed IR is given as a [`Typed`](crate::Typed).
    ///
    /// If it fails for want of a register, `emit` has been given nothing.
    pub fn run<I: AnyIr, M: Finder<I>, E: Emit<T>>(
        &mut self,
        ir: &I,
        selection: &Selection<T, M>,
        emit: &mut E,
    ) -> Result<u64, E::Error> {
        let mut layout = std::mem::take(&mut self.layout);
        layout.fill(|layout| ir.layout(layout));
        let mut run = Run { ir, selection, width: selection.target.classes.len() + 1, selector: self };
        run.label(&layout);
        let outcome =
            run.reduce(&layout, emit).map_err(Into::into).and_then(|cost| run.hand_over(&layout, emit).map(|()| cost));
        (self.layout, self.is_built) = (layout, true);
        outcome
    }
}

/// One selector at work on one function.
struct Run<'a, I, T: Target, M> {
    ir: &'a I,
    selection: &'a Selection<T, M>,
    selector: &'a mut Selector<T>,
    /// How many labels a node has.
    width: usize,
}

impl<I: AnyIr, T: Target, M> Run<'_, I, T, M> {
    /// Whether a value may have several nodes. A typed vector has one, which no register holds.
    #[inline(always)]
    fn has_lanes(&self) -> bool {
        I::HAS_VECTORS && !self.ir.dialect().is_typed()
    }

    /// Each lane of a value.
    #[inline(always)]
    fn lanes(&self, value: Value) -> impl DoubleEndedIterator<Item = Operand> + use<I, T, M> {
        let count = if self.has_lanes() { self.ir.shape(value).lanes.max(1) } else { 1 };
        (0..count).map(move |lane| Operand { value, swizzle: Swizzle::new(&[lane]) })
    }

    /// The lane that an operand's first comes from, through moves and vectors.
    #[inline(always)]
    fn source(&self, mut read: Operand) -> Operand {
        while let Def::Op(op) = self.ir.def(read.value)
            && op.is_copy()
        {
            let lane = read.swizzle.lane(0);
            let (index, lane) = if op.info().role == Role::Gather { (lane.into(), 0) } else { (0, lane) };
            read = self.ir.operand(read.value, index).then(Swizzle::new(&[lane]));
        }
        read
    }

    /// The node of an operand's first lane.
    #[inline(always)]
    fn node(&self, read: Operand) -> usize {
        match self.has_lanes() {
            true => self.selector.first_node[read.value.index()] as usize + usize::from(read.swizzle.lane(0)),
            false => read.value.index(),
        }
    }
}
