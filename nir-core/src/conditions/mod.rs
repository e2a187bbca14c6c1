//! The standard conditions that are written in Rust. `rules/conditions.rules` declares them.

mod demanded_bits;
mod fusion;
mod uses;
mod values;

pub use demanded_bits::*;
pub use fusion::*;
pub use uses::*;
pub use values::*;

use rules_runtime::{Def, Ir, Value};

use crate::{Function, Op};

type Search<'a> = rules_runtime::Search<'a, Function>;

fn op_of(search: &Search<'_>, value: Value) -> Option<Op> {
    if let Def::Op(op) = search.ir().def(value) { Some(op) } else { None }
}
