//! A compiled pass under one set of options: its tables, and the generated code that they number.

use super::build::Build;
use super::checks::Match;
use super::compiled::{Code, Compiled};
use super::matcher::{Finder, Mention, PassData, State};
use super::tables::Tables;
use crate::graph::Class;
use crate::ir::{AnyIr, Operand, STATE_OPERANDS, Value};
use crate::semantics::Opcode;

/// The generated code of a rule set, by number, for the IR `I`.
pub trait Searches<I: AnyIr> {
    /// Runs a search.
    fn search(&self, number: u32, at: &mut Match<'_, I>) -> bool;

    /// Runs a quick test of a root, which is true wherever the searches behind it match.
    fn precheck(&self, number: u32, ir: &I, root: Value) -> bool;

    /// Runs a `builder`.
    fn build(&self, number: u32, build: &mut Build<'_, I>, operands: &[Operand]) -> Operand;
}

impl<I: AnyIr> Searches<I> for &'static Code<I> {
    #[inline(always)]
    fn search(&self, number: u32, at: &mut Match<'_, I>) -> bool {
        self.searches[number as usize](at)
    }

    #[inline(always)]
    fn precheck(&self, number: u32, ir: &I, root: Value) -> bool {
        self.prechecks[number as usize](ir, root)
    }

    fn build(&self, number: u32, build: &mut Build<'_, I>, operands: &[Operand]) -> Operand {
        (self.build)(number, build, operands)
    }
}

/// A compiled pass with its options resolved. Make it once, and run it on many functions.
///
/// Name it as [`Pass`], or for an IR with lifetimes or type parameters as the `Pass` that the macro defines.
pub struct CompiledPass<Op: 'static, S> {
    tables: Tables<Op>,
    code: S,
}

/// A compiled pass over the IR `I`, with its options resolved. Make it once, and run it on many functions.
pub type Pass<I> = CompiledPass<<I as AnyIr>::Op, &'static Code<I>>;

impl<Op: Opcode> Compiled<Op> {
    /// The pass under the options with these values.
    pub fn with_options<S>(&'static self, options: &[i64], code: S) -> CompiledPass<Op, S> {
        CompiledPass { tables: Tables::new(self, options), code }
    }
}

impl<Op, S> CompiledPass<Op, S> {
    /// The pass's name.
    pub fn name(&self) -> &str {
        self.tables.data.name
    }

    /// Whether the options leave no rule.
    pub fn is_empty(&self) -> bool {
        self.tables.data.rules.is_empty()
    }

    /// The places of the rules that the options leave.
    pub(crate) fn ordinals(&self) -> impl Iterator<Item = usize> {
        self.tables.data.rules.iter().map(|rule| rule.ordinal)
    }

    /// Goes on from one candidate to the end of its list, and gives 0 if none passes its quick tests.
    #[inline]
    fn first_that_may_match<I: AnyIr>(&self, mut candidates: u32, ir: &I, root: Value) -> u32
    where
        S: Searches<I>,
    {
        let bits = ir.shape(root).bits;
        while candidates != 0 {
            let candidate = &self.tables.candidates[candidates as usize];
            let passes = |number: u32| self.code.precheck(number, ir, root);
            if candidate.root_sizes & bits != 0 && candidate.precheck.checked_sub(1).is_none_or(passes) {
                break;
            }
            candidates = candidate.next;
        }
        candidates
    }
}

impl<I: AnyIr<Op: Opcode>, S: Searches<I>> Finder<I> for CompiledPass<I::Op, S> {
    #[inline]
    fn data(&self) -> &PassData<'_, I::Op> {
        &self.tables.data
    }

    #[inline]
    fn constant_class(&self, bits: u8, value: Option<u64>) -> Class {
        self.tables.constants.class(bits, value)
    }

    #[inline(always)]
    fn constant_candidates(&self) -> u32 {
        self.tables.constant_list
    }

    fn build(&self, builder: u32, build: &mut Build<'_, I>, operands: &[Operand]) -> Operand {
        self.code.build(builder, build, operands)
    }

    #[inline(always)]
    fn mention(&self, op: I::Op) -> Mention {
        self.tables.mention(op)
    }

    #[inline(always)]
    fn state(&self, op: I::Op, operands: [Class; STATE_OPERANDS]) -> State {
        self.tables.state(op, operands)
    }

    #[inline(always)]
    fn height(&self, class: Class) -> u32 {
        self.tables.height(class)
    }

    #[inline(always)]
    fn narrow(&self, list: u32, ir: &I, root: Value) -> u32 {
        let [first, second, _] = ir.first_operands(root).values;
        if list <= std::hint::select_unpredictable(first == second, 0, self.tables.last_same_operands_list) {
            return 0;
        }
        self.first_that_may_match(list, ir, root)
    }

    #[inline]
    fn find(&self, mut candidates: u32, search: &mut Match<'_, I>) -> Option<u32> {
        while candidates != 0 {
            let candidate = &self.tables.candidates[candidates as usize];
            if self.code.search(candidate.search, search)
                && search.accepts(&self.tables.data.rules[candidate.rule as usize].replacement)
            {
                return Some(candidate.rule);
            }
            candidates = self.first_that_may_match(candidate.next, search.0.ir, search.0.root);
        }
        None
    }
}
