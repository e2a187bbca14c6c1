//! Adding to a function's arenas.

use rules_runtime::internal::push;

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
