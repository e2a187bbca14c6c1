//! How the tables with an entry for each instruction grow. Doubling would leave up to half of a large one unused.

/// The spare room for a table of this length.
#[inline]
pub(crate) fn room(length: usize) -> usize {
    length.clamp(4, 1024).max(length / 4)
}

/// Makes sure that `more` entries fit.
#[inline]
pub fn reserve<T>(table: &mut Vec<T>, more: usize) {
    if table.capacity() - table.len() < more {
        grow(table, more);
    }
}

#[cold]
fn grow<T>(table: &mut Vec<T>, more: usize) {
    table.reserve_exact(more + room(table.len()));
}

/// Adds an entry, and gives its index.
#[inline]
pub fn push<T>(table: &mut Vec<T>, entry: T) -> usize {
    reserve(table, 1);
    table.push(entry);
    table.len() - 1
}

/// Adds default entries until there are at least `length`.
#[inline]
pub fn pad<T: Default + Clone>(table: &mut Vec<T>, length: usize) {
    if table.len() < length {
        reserve(table, length - table.len());
        table.resize(length, T::default());
    }
}
