//! Adding to a function's arenas, and copying them.

use rules_runtime::internal::{push, room};

/// Gives the index of the first item.
#[inline]
pub fn append<T: Clone>(arena: &mut Vec<T>, items: &[T]) -> u32 {
    let start = arena.len();
    // For so few items, a loop is quicker than a call of `memcpy`.
    for item in items {
        push(arena, item.clone());
    }
    start as u32
}

/// A copy of a function is mostly made to be rewritten, so its arenas have room to grow, as the original's do.
pub fn with_room<T: Clone>(arena: &[T]) -> Vec<T> {
    let mut copy = Vec::with_capacity(arena.len() + room(arena.len()));
    copy.extend_from_slice(arena);
    copy
}
