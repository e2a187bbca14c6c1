//! Instruction selection: the cheapest cover of a function with a target's instructions.
//!
//! It goes as iburg does (Fraser, Hanson and Proebsting, 1992). A target's classes of registers and operands are the
//! nonterminals. `label` goes through the function forwards, and finds the cheapest rule for each value in each class.
//! `reduce` goes backwards, and builds the instructions of the labels that effects need.
//!
//! That is optimal on trees. A value with several uses is *paid for* in its cheapest class as soon as it is labelled:
//! its users get that register for nothing, and so absorb the value only where that is no dearer.

mod assembly;
mod code;
mod emit;
mod explain;
mod hand_over;
mod immediates;
mod label;
mod nodes;
mod paths;
mod reduce;
mod selection;
mod sharing;
mod target;
mod type_table;

pub use emit::{Emit, MachineInstruction, MachineOperand, NoRegister, Other, Register};
pub use explain::Cover;
pub use selection::{Chain, MachineStep, SelectRule, Selection};
pub use target::{ClassInfo, ClassKind, ClassSet, Declared, Extension, MachineOpInfo, Target, TargetInfo};
pub use type_table::{Edge, TypeTable};

use crate::graph::Graph;
use crate::ir::{AnyIr, Layout, Value};
use crate::matching::{Finder, Slots};
use code::Code;
use nodes::Nodes;

/// Selects instructions for one function after another. It keeps its tables between runs, so reuse one.
#[derive(Debug)]
pub struct Selector<T: Target> {
    layout: Layout,
    graph: Graph,
    slots: Slots,
    nodes: Nodes,
    /// For each block of the layout, the node after its last.
    block_ends: Vec<u32>,
    /// Those that are alive.
    phis: Vec<Value>,
    /// Scratch space for the immediates of one instruction.
    excess: Vec<immediates::Limited>,
    code: Code<T>,
    /// Whether the labels are as building has left them.
    is_built: bool,
}

impl<T: Target> Default for Selector<T> {
    fn default() -> Self {
        let (layout, graph, slots, nodes, block_ends, phis, excess, code) = Default::default();
        Selector { layout, graph, slots, nodes, block_ends, phis, excess, code, is_built: false }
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
        let mut run = Run { ir, selection, selector: self };
        run.label(&layout);
        let outcome = run.reduce(emit).map_err(Into::into).and_then(|cost| run.hand_over(&layout, emit).map(|()| cost));
        (self.layout, self.is_built) = (layout, true);
        outcome
    }
}

/// One selector at work on one function.
struct Run<'a, I, T: Target, M> {
    ir: &'a I,
    selection: &'a Selection<T, M>,
    selector: &'a mut Selector<T>,
}

impl<I: AnyIr, T: Target, M> Run<'_, I, T, M> {
    /// How many labels a node has.
    #[inline(always)]
    fn width(&self) -> usize {
        T::__CLASSES.map_or(self.selection.blank.len(), |(count, _)| count + 1)
    }

    #[inline(always)]
    fn registers(&self) -> ClassSet {
        T::__CLASSES.map_or(self.selection.registers, |(_, registers)| registers)
    }

    #[inline(always)]
    fn is_register(&self, class: u8) -> bool {
        self.registers() >> class & 1 == 1
    }

    /// Whether a value may have several nodes. A typed vector has one, which no register holds.
    #[inline(always)]
    fn has_lanes(&self) -> bool {
        I::HAS_VECTORS && !self.ir.dialect().is_typed()
    }

    #[inline(always)]
    fn lane_count(&self, value: Value) -> u8 {
        if self.has_lanes() { self.ir.shape(value).lanes.max(1) } else { 1 }
    }
}
