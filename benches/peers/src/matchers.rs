//! ISLE's generated function as a matcher for our driver. It finds the rule, and our replacement is built.

use nir_core::{Function, Op, Opcode, Pass, Value};
use rules_runtime::internal::{Class, Finder, Match, PassData, STATE_OPERANDS, State};
use rules_runtime::{Build, Operand};
use with_isle::{Host, VARIANTS};

/// Builds nothing, so that the right-hand sides compile to nothing.
struct Reader<'a>(&'a Function);

impl Host for Reader<'_> {
    #[inline(always)]
    fn function(&self) -> &Function {
        self.0
    }

    #[inline(always)]
    fn constant(&mut self, _size: u8, _bits: u64) -> Value {
        Value(0)
    }

    #[inline(always)]
    fn op(&mut self, _op: Op, _size: u8, _operands: &[Value]) -> Value {
        Value(0)
    }
}

pub struct Isle<'a> {
    ours: &'a Pass,
    /// For each opcode, whether ISLE is asked. A table spares it the calls that cannot match.
    is_root: Vec<bool>,
}

impl<'a> Isle<'a> {
    pub fn new(ours: &'a Pass) -> Self {
        let is_root = |op: &Op| VARIANTS.iter().any(|variant| variant.matched[0].1 == *op);
        Isle { ours, is_root: Op::ALL.iter().map(is_root).collect() }
    }

    /// A matcher that is never asked, which leaves the driver's own work.
    pub fn without_rules(ours: &'a Pass) -> Self {
        Isle { ours, is_root: vec![false; Op::ALL.len()] }
    }
}

impl Finder<Function> for Isle<'_> {
    fn data(&self) -> &PassData<'_, Op> {
        self.ours.data()
    }

    fn constant_candidates(&self) -> u32 {
        0
    }

    fn build(&self, builder: u32, build: &mut Build<'_, Function>, operands: &[Operand]) -> Operand {
        self.ours.build(builder, build, operands)
    }

    #[inline(always)]
    fn state(&self, op: Op, _operands: [Class; STATE_OPERANDS]) -> State {
        State { class: 1, candidates: self.is_root[op.index()].into() }
    }

    /// All the matching happens here, inside the driver's tightest loop.
    #[inline(always)]
    fn narrow(&self, candidates: u32, function: &Function, root: Value) -> u32 {
        if candidates == 0 {
            return 0;
        }
        with_isle::simplify(&mut Reader(function), root).map_or(0, |(variant, _)| variant + 1)
    }

    /// Puts what matched in the slots that the replacement reads.
    fn find(&self, candidates: u32, search: &mut Match<'_, Function>) -> Option<u32> {
        let variant = &VARIANTS[candidates as usize - 1];
        for &(slot, op, first, is_swapped) in variant.matched {
            assert!(slot == 0 || search.op(slot, op, first), "ISLE matched another opcode");
            if is_swapped {
                search.swap(first);
            }
        }
        Some(variant.rule)
    }
}
