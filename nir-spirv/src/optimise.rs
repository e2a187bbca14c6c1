//! Rounds of lifting, rewriting and writing, until one changes nothing.
//!
//! The driver reaches its own fixed point in one. But what it finds can make two carried instructions equal, or an
//! index constant, and only lifting sees that.

use std::borrow::Cow;

use nir_core::{Driver, Function};
use rspirv::spirv::Op;
use rules_runtime::{Matcher, Observer};
use rustc_hash::FxHashMap;

use crate::Growth;
use crate::binary::{Binary, MAX_BOUND};
use crate::body::Body;
use crate::classes::counts_as_arithmetic;
use crate::declarations::Declarations;
use crate::edit;
use crate::error::Error;
use crate::guard::Guard;
use crate::instruction::{Id, Instruction, instructions};
use crate::lift::{Purpose, lift};
use crate::write::{Pool, Written, write};

const MAX_ROUNDS: usize = 64;

pub struct Optimiser<'a, 'o, M> {
    pub passes: &'a [M],
    pub growth: Growth,
    pub is_exact: bool,
    pub observer: Option<&'a mut (dyn Observer<Function> + 'o)>,
    pub driver: Driver,
}

impl<M: Matcher<Function>> Optimiser<'_, '_, M> {
    pub fn run<'b>(&mut self, binary: &'b Binary) -> Result<Cow<'b, Binary>, Error> {
        let mut current = Cow::Borrowed(binary);
        for round in 0..MAX_ROUNDS {
            // Only the first round may grow: writing may expand an opcode into steps that a rule would lower again.
            let may_grow = self.growth == Growth::Allowed && round == 0;
            let Some(words) = self.round(&current, may_grow)? else { break };
            current = Cow::Owned(Binary::new(words)?);
        }
        Ok(current)
    }

    /// The new module, if any function has changed.
    fn round(&mut self, binary: &Binary, may_grow: bool) -> Result<Option<Vec<u32>>, Error> {
        let declarations = Declarations::new(binary);
        let mut pool = Pool::new(&declarations);
        let mut changed = Vec::new();
        for range in &binary.functions {
            let Some(body) = Body::new(&declarations, range.clone())? else { continue };
            let checkpoint = pool.checkpoint();
            let written = self.rewrite(&body, &mut pool)?;
            let (old, new) = (&binary.words[range.clone()], &written.words);
            let is_new_glsl = |it: Instruction<'_>| it.op == Op::ExtInst && Some(it.words[3]) == pool.added_glsl_set();
            let count = |words| {
                instructions(words, 0).filter(|&it| counts_as_arithmetic(binary, it) || is_new_glsl(it)).count()
            };
            if is_renaming(old, new) || pool.bound > MAX_BOUND || !may_grow && count(new) > count(old) {
                pool.roll_back(checkpoint);
            } else {
                changed.push((range.clone(), written));
            }
        }
        Ok((!changed.is_empty()).then(|| edit::apply(binary, &pool, &changed)))
    }

    fn rewrite(&mut self, body: &Body<'_>, pool: &mut Pool<'_>) -> Result<Written, Error> {
        let purpose = if self.growth == Growth::Refused { Purpose::RewriteWithLibrary } else { Purpose::Rewrite };
        let (mut function, record) = lift(body, purpose)?;
        let mut guard = Guard {
            growth: self.growth,
            is_exact: self.is_exact,
            floats: &body.declarations.floats,
            defined_loads: &record.defined_loads,
            inner: self.observer.as_deref_mut(),
        };
        let settled = self.driver.run_observed(&mut function, self.passes, &mut guard);
        settled.map_err(|cause| Error::Unsettled { function: body.name(), cause })?;
        write(body, function, &record, pool, &mut self.driver)
            .map_err(|problem| Error::Unwritable { function: body.name(), problem })
    }
}

/// Whether two functions differ only in the ids of their results.
fn is_renaming(old: &[u32], new: &[u32]) -> bool {
    old == new
        || old.len() == new.len() && {
            let results = instructions(new, 0).zip(instructions(old, 0));
            let former: FxHashMap<Id, Id> = results.filter_map(|(new, old)| new.result().zip(old.result())).collect();
            old.iter().zip(new).all(|(old, new)| old == new || former.get(new) == Some(old))
        }
}
