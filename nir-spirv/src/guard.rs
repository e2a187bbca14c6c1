//! The rewrites that are right in NIR, but not in the SPIR-V that would be written for them.

use nir_core::{Flags, Function, Ir, Op, Opcode, Value};
use rules_runtime::internal::{AnyOpcode, Kind};
use rules_runtime::{Built, Def, Observer, Rewrite};
use rustc_hash::FxHashSet;

use crate::float_controls::FloatControls;
use crate::{Growth, forms, poison};

/// Refuses those rewrites, and shows the others to the caller's observer.
pub struct Guard<'a, 'o> {
    pub growth: Growth,
    pub is_exact: bool,
    pub floats: &'a FloatControls,
    /// The loads that cannot give poison.
    pub defined_loads: &'a FxHashSet<Value>,
    pub inner: Option<&'a mut (dyn Observer<Function> + 'o)>,
}

impl Observer<Function> for Guard<'_, '_> {
    fn allows(&mut self, function: &Function, rewrite: &Rewrite<'_>) -> bool {
        (self.growth == Growth::Allowed || rewrite.growth <= 0)
            && self.keeps_float_semantics(function, rewrite)
            && !poison::is_let_through(function, rewrite, self.defined_loads)
            && self.inner.as_mut().is_none_or(|inner| inner.allows(function, rewrite))
    }

    fn rewritten(&mut self, function: &Function, rewrite: &Rewrite<'_>, result: Value, made: &[Value]) {
        if let Some(inner) = &mut self.inner {
            inner.rewritten(function, rewrite, result, made);
        }
    }
}

impl Guard<'_, '_> {
    fn keeps_float_semantics(&self, function: &Function, rewrite: &Rewrite<'_>) -> bool {
        let mut built = Vec::new();
        FloatOp::collect(function, rewrite.replacement, &mut built);
        if built.is_empty() {
            return true;
        }
        let matched: Vec<FloatOp> = rewrite.matched.iter().filter_map(|&it| FloatOp::of(function, it)).collect();
        let matched_sizes = matched.iter().fold(0, |sizes, it| sizes | it.sizes);
        let is_preserved = |it: &FloatOp| self.floats.preserves(it.sizes) && forms::obeys_preserve_mode(it.op);
        // `InverseSqrt` is undefined at 0, where `1 / Sqrt` is infinite, and `FMix` may round otherwise than its steps.
        let must_match_driver = (self.is_exact
            || function.flags(rewrite.root).intersects(Flags::EXACT | Flags::KEEP_INF))
            && !matches!(function.def(rewrite.root), Def::Op(op) if forms::is_approximate(op));
        built.iter().all(|new| {
            let is_in_match = matched.iter().any(|old| old.op == new.op);
            let has_unknown_mode = !self.floats.may_rewrite(new.sizes);
            // It would come under the default mode, since an integer instruction has no demands to pass on.
            let gains_fast_math = self.floats.uses_fast_math && matched_sizes == 0;
            let leaves_preserve_mode = self.floats.preserves(new.sizes)
                && !forms::obeys_preserve_mode(new.op)
                && (matched.is_empty() || matched.iter().any(is_preserved));
            let gains_approximation = must_match_driver && forms::is_approximate(new.op) && !is_in_match;
            !(has_unknown_mode || gains_fast_math || leaves_preserve_mode || gains_approximation)
        })
    }
}

/// An instruction that computes with floats. A selection only passes bits on, so it is none.
struct FloatOp {
    op: Op,
    /// The sizes of its floats, or-ed together. Each is a power of two.
    sizes: u8,
}

impl FloatOp {
    fn new(op: Op, bits: u8, operand_bits: impl Iterator<Item = u8>) -> Option<FloatOp> {
        let info = op.info();
        let typed = info.operands.iter().zip(operand_bits).chain([(&info.result, bits)]);
        let floats = typed.filter(|(ty, _)| ty.kind == Kind::Float);
        let sizes = floats.fold(forms::inner_float_size(op), |sizes, (_, bits)| sizes | bits);
        let is_selection = matches!(op, Op::b2f16 | Op::b2f32 | Op::b2f64);
        (sizes != 0 && !is_selection).then_some(FloatOp { op, sizes })
    }

    fn of(function: &Function, value: Value) -> Option<FloatOp> {
        let Def::Op(op) = function.def(value) else { return None };
        FloatOp::new(
            op,
            function.shape(value).bits,
            function.each_operand(value).map(|it| function.shape(it.value).bits),
        )
    }

    fn collect(function: &Function, built: &Built, found: &mut Vec<FloatOp>) {
        let Built::Op { opcode, bits, operands } = built else { return };
        let bits_of = |operand: &Built| match *operand {
            Built::Read(operand) => function.shape(operand.value).bits,
            Built::Constant { bits } | Built::Op { bits, .. } => bits,
        };
        found.extend(FloatOp::new(Op::ALL[*opcode], *bits, operands.iter().map(bits_of)));
        operands.iter().for_each(|operand| FloatOp::collect(function, operand, found));
    }
}
