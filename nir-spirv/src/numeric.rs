//! The scalar and vector types, which are those that NIR computes with.

use nir_core::Shape;

/// The widest vector of a shader.
pub const MAX_LANES: usize = 4;

/// The bits of each lane of a constant; 0 past its last.
pub type Lanes = [u64; MAX_LANES];

/// The first lanes of a constant, and zeros after them.
pub fn padded(mut lanes: impl Iterator<Item = u64>) -> Lanes {
    std::array::from_fn(|_| lanes.next().unwrap_or(0))
}

/// What a SPIR-V type says beyond a NIR value's shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    Bool,
    Signed,
    Unsigned,
    Float,
}

impl Class {
    pub fn is_integer(self) -> bool {
        matches!(self, Class::Signed | Class::Unsigned)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Numeric {
    pub class: Class,
    pub shape: Shape,
}

impl Numeric {
    pub fn with_lanes(self, lanes: u8) -> Numeric {
        Numeric { shape: Shape { lanes, ..self.shape }, ..self }
    }

    /// The size if this is a float, else 0. Sizes are powers of two, so `|` makes a set of them.
    pub fn float_size(self) -> u8 {
        if self.class == Class::Float { self.shape.bits } else { 0 }
    }
}
