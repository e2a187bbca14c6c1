//! What every pass does beside its rules, as a pass of its own.

use rules_runtime::internal::{Class, Finder, Match, PassData, STATE_OPERANDS, State};
use rules_runtime::{Build, Driver, Operand};

use crate::{Function, Op};

struct NoRules(PassData<'static, Op>);

impl Finder<Function> for NoRules {
    fn data(&self) -> &PassData<'_, Op> {
        &self.0
    }

    fn constant_candidates(&self) -> u32 {
        0
    }

    fn build(&self, _: u32, _: &mut Build<'_, Function>, _: &[Operand]) -> Operand {
        unreachable!("only a rule runs a builder")
    }

    fn state(&self, _: Op, _: [Class; STATE_OPERANDS]) -> State {
        State::default()
    }

    fn find(&self, _: u32, _: &mut Match<'_, Function>) -> Option<u32> {
        None
    }
}

impl Function {
    /// Folds constants, propagates copies, merges duplicates and drops dead code.
    pub(crate) fn clean_up(&mut self) {
        let (options, rules, compute) = (Vec::new(), Vec::new(), Box::new(|_, _: &[u8], _: &[u128]| 0));
        let pass = NoRules(PassData {
            name: "clean_up",
            runs_once: false,
            reads_flags: false,
            depth: 0,
            slots: 0,
            options,
            rules,
            compute,
        });
        Driver::new().run(self, &[pass]).expect("only rules can loop");
    }
}
