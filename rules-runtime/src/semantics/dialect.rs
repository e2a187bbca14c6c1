//! What a rule file says of its IR as a whole.

/// Whether an IR's values have types, as its rule file says with `ir typed` or `ir untyped`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Typing {
    /// The file does not say. The IR may have types and traps that its adapter cannot show, so the driver is cautious.
    #[default]
    Unstated,
    /// A value is only bits, as in NIR.
    Untyped,
    /// A value has a [`ValueType`](super::ValueType), and a vector is one value without swizzles.
    Typed,
}

/// The properties of an IR that hold for all of its opcodes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Dialect {
    /// Whether values have types.
    pub typing: Typing,
    /// Whether an undefined result spreads to its users.
    pub has_poison: bool,
    /// Whether some opcode [may trap](super::OpInfo::may_trap).
    pub has_traps: bool,
    /// Whether some opcode reads or writes memory.
    pub has_memory: bool,
}

impl Dialect {
    /// Whether values have types.
    #[inline]
    pub const fn is_typed(self) -> bool {
        matches!(self.typing, Typing::Typed)
    }
}
