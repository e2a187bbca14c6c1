//! The C in newer Mesa's `when(…)` as a guard, where it is arithmetic on the constants and the sizes that were matched.

use std::collections::BTreeMap;

use rules_runtime::internal::Kind;
use rules_runtime::internal::Primitive::And;

use crate::c;
use crate::evaluate::{BOOL, Evaluator, Helpers, Type, Value};
use crate::graph::{Graph, Writer};

/// The variables of a search. Each constant whose value C sees has the kind of that value.
pub type Variables = BTreeMap<String, Option<Kind>>;

/// A term of 1 bit, which is false where the C is undefined; or `None` if the C needs more than a guard can say.
pub fn test(text: &str, variables: &Variables, helpers: Helpers<'_>) -> Option<String> {
    let (mut graph, mut inputs) = (Graph::default(), Vec::new());
    let mut evaluator = Evaluator::new(&mut graph, helpers, 32);
    let mut declare = |name: &str, ty: Type, term: String| {
        let step = evaluator.graph.input(inputs.len(), None, ty.bits());
        evaluator.declare(name, Value { step, ty });
        inputs.push(term);
    };
    for (name, kind) in variables.iter().filter(|(name, _)| text.contains(*name)) {
        // The `$or` gives the number a size.
        declare(&format!("{name}->bit_size"), Type::integer(32, true), format!("('$or', bit_size('{name}'), '0@32')"));
        match kind {
            Some(Kind::Int) => declare(name, Type::integer(64, true), format!("('i2i64', '{name}')")),
            Some(Kind::Uint) => declare(name, Type::integer(64, false), format!("('u2u64', '{name}')")),
            Some(Kind::Float) => declare(name, Type::Float(64), format!("('f2f64', '{name}')")),
            Some(Kind::Bool) => declare(name, BOOL, format!("('ine', '{name}', 0)")),
            None => {}
        }
    }
    let (holds, is_undefined) = (evaluator.test(&c::parse(text).ok()?).ok()?, evaluator.is_undefined());
    let is_defined = graph.not(is_undefined);
    let guard = graph.apply(And, &[is_defined, holds]);
    Writer::new(&graph, &|index, _| inputs[index].clone(), |_| false).sized(guard, Kind::Bool).ok()
}
