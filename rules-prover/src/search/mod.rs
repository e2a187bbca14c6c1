//! Looking for inputs without a solver.

mod columns;
mod edges;
mod exhaust;
mod sampler;
mod shrink;

pub use edges::{draw, edge_values, simplest};
pub use exhaust::Space;
pub use sampler::Sampler;
pub use shrink::shrink;
