//! The rules, run by egg, for functions of scalars in one block.

mod analysis;
mod convert;

#[allow(non_camel_case_types, unused_parens, clippy::all)]
mod generated {
    use egg::{Id, LanguageChildren, Rewrite, define_language, rewrite};
    use nir_core::{Op, Opcode};
    use rules_runtime::internal::{Primitive, mask};

    use crate::analysis::{Constants, Size, holds};

    include!(concat!(env!("OUT_DIR"), "/generated.rs"));
}

use std::time::Duration;

use egg::{Rewrite, Runner, StopReason};
use nir_core::Function;

use analysis::Constants;
use generated::Nir;

// Below egg's defaults, at which the few e-graphs that never saturate take nearly all the time. There is no limit on
// time, which would make results depend on the machine.
const ITERATION_LIMIT: usize = 10;
const NODE_LIMIT: usize = 5_000;

/// The rewrites, parsed.
pub struct Egg(Vec<Rewrite<Nir, Constants>>);

impl Egg {
    /// Parses the rewrites.
    #[inline(never)]
    pub fn load() -> Egg {
        Egg(generated::rewrites())
    }

    /// How many rewrites there are.
    pub fn rewrite_count(&self) -> usize {
        self.0.len()
    }

    /// The cheapest function that is found, and whether the e-graph was saturated within the limits.
    #[inline(never)]
    pub fn optimise(&self, function: &Function) -> (Function, bool) {
        let mut runner = Runner::<Nir, Constants>::default()
            .with_iter_limit(ITERATION_LIMIT)
            .with_node_limit(NODE_LIMIT)
            .with_time_limit(Duration::MAX);
        let outputs = convert::add(&mut runner.egraph, function);
        let runner = runner.run(&self.0);
        let is_saturated = matches!(runner.stop_reason, Some(StopReason::Saturated));
        (convert::extract(&runner.egraph, function.name(), &outputs), is_saturated)
    }
}
