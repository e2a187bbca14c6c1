//! A matcher that shows each instruction to a closure before the real matcher tries it.

use nir_core::{Function, Op, Search};
use rules_dsl::Interpreter;
use rules_runtime::internal::{Class, Replacement, STATE_OPERANDS, State};
use rules_runtime::{Matcher, RulePlace};

pub struct Spy<'a, F> {
    pub pass: &'a Interpreter<'a, Function>,
    pub look: F,
    /// How many slots `look` needs.
    pub slots: usize,
    /// Without the pass's rules, the driver only cleans up.
    pub rules_fire: bool,
}

impl<F: Fn(&mut Search<'_, Function>)> Matcher<Function> for Spy<'_, F> {
    fn is_empty(&self) -> bool {
        false
    }

    fn slots(&self) -> usize {
        // Any instruction may be the root now, and its operands go into slots.
        self.pass.slots().max(self.slots).max(1 + rules_runtime::MAX_LANES)
    }

    /// Every instruction has candidates: the pass's, counted from 1.
    fn state(&self, op: Op, operands: [Class; STATE_OPERANDS]) -> State {
        let state = self.pass.state(op, operands);
        State { candidates: state.candidates + 1, ..state }
    }

    fn find(&self, candidates: u32, search: &mut Search<'_, Function>) -> Option<u32> {
        (self.look)(search);
        if self.rules_fire && candidates > 1 { self.pass.find(candidates - 1, search) } else { None }
    }

    fn name(&self) -> &str {
        self.pass.name()
    }

    fn runs_once(&self) -> bool {
        self.pass.runs_once()
    }

    fn compute(&self, function: u32, sizes: [u8; 2], operands: &[u64]) -> u64 {
        self.pass.compute(function, sizes, operands)
    }

    fn depth(&self) -> u32 {
        self.pass.depth()
    }

    fn options(&self) -> &[i64] {
        self.pass.options()
    }

    fn constant_class(&self, bits: u8, value: Option<u64>) -> Class {
        self.pass.constant_class(bits, value)
    }

    fn replacement(&self, rule: u32) -> &Replacement<Op> {
        self.pass.replacement(rule)
    }

    fn ordinal(&self, rule: u32) -> usize {
        self.pass.ordinal(rule)
    }

    fn place(&self, rule: u32) -> RulePlace {
        self.pass.place(rule)
    }
}
