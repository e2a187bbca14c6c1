//! The types of opcode signatures, and sets of bit sizes.

use std::fmt;
use std::ops::{BitAnd, Range};

use super::value_type::TypeClass;

/// How an opcode reads or writes bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// Two's complement.
    Int,
    /// Unsigned, or plain bits.
    Uint,
    /// IEEE 754 binary.
    Float,
    /// All zeros or all ones.
    Bool,
}

impl Kind {
    /// Every kind.
    pub const ALL: [Kind; 4] = [Kind::Int, Kind::Uint, Kind::Float, Kind::Bool];

    /// The spelling in rule files.
    pub fn name(self) -> &'static str {
        match self {
            Kind::Int => "int",
            Kind::Uint => "uint",
            Kind::Float => "float",
            Kind::Bool => "bool",
        }
    }

    /// The sizes at which this kind exists, unless a rule file lists others.
    pub const fn sizes(self) -> Sizes {
        match self {
            Kind::Int | Kind::Uint => Sizes::ALL,
            Kind::Float => Sizes(16 | 32 | 64),
            Kind::Bool => Sizes(1 | 8 | 16 | 32),
        }
    }

    /// Equality, with `int` and `uint` counted as one.
    #[inline]
    pub fn resembles(self, other: Kind) -> bool {
        self == other || matches!((self, other), (Kind::Int | Kind::Uint, Kind::Int | Kind::Uint))
    }
}

/// The type of an operand or result in an opcode's signature.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type {
    /// How the bits are read.
    pub kind: Kind,
    /// The size, or `None` where it is that of its size variable.
    pub bits: Option<u8>,
    /// The number of lanes, or `None` where the opcode works lane by lane.
    pub lanes: Option<u8>,
    /// What a typed IR tells apart.
    pub class: TypeClass,
    /// The number of its size variable, which the opcode's other types with that number share.
    pub variable: u8,
    /// The sizes that the variable may have.
    pub legal: Sizes,
}

impl Type {
    /// An integer or float type, with the first size variable and the usual sizes.
    pub const fn new(kind: Kind, bits: Option<u8>, lanes: Option<u8>) -> Type {
        let class = if matches!(kind, Kind::Float) { TypeClass::Float } else { TypeClass::Int };
        Type { kind, bits, lanes, class, variable: 0, legal: kind.sizes() }
    }

    /// The same with the other fields given.
    #[must_use]
    pub const fn with(self, class: TypeClass, variable: u8, legal: Sizes) -> Type {
        Type { class, variable, legal, ..self }
    }

    /// The sizes that a value of this type can have.
    pub fn sizes(self) -> Sizes {
        self.bits.map_or(self.legal, Sizes::only)
    }

    /// For an opcode with one size variable: the shape of this type in an instruction whose unsized and per-lane types have the shape `shared`.
    #[inline]
    pub fn shape(self, shared: Shape) -> Shape {
        Shape { bits: self.bits.unwrap_or(shared.bits), lanes: self.lanes.unwrap_or(shared.lanes) }
    }

    /// The lanes of an operand of this type on which lane `lane` of the result depends.
    pub fn lanes_read(self, lane: u8) -> Range<u8> {
        self.lanes.map_or(lane..lane + 1, |lanes| 0..lanes)
    }

    /// Whether it has several lanes, whatever the instruction.
    pub fn is_vector(self) -> bool {
        self.lanes > Some(1)
    }
}

/// How many lanes a term of a rule has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Lanes {
    /// As many as the matched root.
    Root,
    /// This many.
    Fixed(u8),
}

impl Lanes {
    /// The number, where the root has `root` lanes.
    #[inline]
    pub fn count(self, root: u8) -> u8 {
        self.fixed().unwrap_or(root)
    }

    /// The number, unless only a match tells it.
    #[inline]
    pub fn fixed(self) -> Option<u8> {
        if let Lanes::Fixed(count) = self { Some(count) } else { None }
    }
}

impl fmt::Display for Lanes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Lanes::Root => f.write_str("the root's"),
            Lanes::Fixed(count) => write!(f, "{count}"),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.class == TypeClass::Any { "any" } else { self.kind.name() })?;
        self.bits.map_or(Ok(()), |bits| write!(f, "{bits}"))?;
        self.lanes.map_or(Ok(()), |lanes| write!(f, "x{lanes}"))
    }
}

/// The most lanes that a value can have.
pub const MAX_LANES: usize = 16;

/// The size and the number of lanes of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    /// 1, 8, 16, 32 or 64.
    pub bits: u8,
    /// 1 to 16.
    pub lanes: u8,
}

impl Shape {
    /// One lane of `bits` bits.
    pub const fn scalar(bits: u8) -> Shape {
        Shape { bits, lanes: 1 }
    }

    /// `lanes` lanes of `bits` bits.
    pub const fn vector(bits: u8, lanes: u8) -> Shape {
        Shape { bits, lanes }
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.lanes == 1 { write!(f, "{}", self.bits) } else { write!(f, "{}x{}", self.bits, self.lanes) }
    }
}

/// A set of bit sizes. Each legal size is a power of two, so it serves as its own bit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Sizes(pub u8);

impl Sizes {
    /// 1, 8, 16, 32 and 64.
    pub const ALL: Sizes = Sizes(1 | 8 | 16 | 32 | 64);

    /// Those and 128, which a rule file can add with `sizes`.
    pub const POSSIBLE: Sizes = Sizes(Sizes::ALL.0 | 128);

    /// The set of one size; empty if `bits` is no legal size.
    pub fn only(bits: u8) -> Sizes {
        Sizes(if bits.is_power_of_two() { bits & Sizes::POSSIBLE.0 } else { 0 })
    }

    /// Whether `bits` is in the set.
    pub fn contains(self, bits: u8) -> bool {
        !(self & Sizes::only(bits)).is_empty()
    }

    /// Whether the set has no size.
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// The size, if there is exactly one.
    pub fn single(self) -> Option<u8> {
        self.0.is_power_of_two().then_some(self.0)
    }

    /// The sizes, smallest first.
    pub fn iter(self) -> impl DoubleEndedIterator<Item = u8> + Clone {
        [1, 8, 16, 32, 64, 128].into_iter().filter(move |bits| self.0 & bits != 0)
    }
}

impl BitAnd for Sizes {
    type Output = Sizes;

    fn bitand(self, other: Sizes) -> Sizes {
        Sizes(self.0 & other.0)
    }
}

impl FromIterator<u8> for Sizes {
    fn from_iter<T: IntoIterator<Item = u8>>(sizes: T) -> Sizes {
        Sizes(sizes.into_iter().fold(0, |set, bits| set | Sizes::only(bits).0))
    }
}

/// Reads as prose: `16, 32 or 64`.
impl fmt::Display for Sizes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let count = self.iter().count();
        for (index, bits) in self.iter().enumerate() {
            let separator = match index {
                0 => "",
                _ if index + 1 == count => " or ",
                _ => ", ",
            };
            write!(f, "{separator}{bits}")?;
        }
        Ok(())
    }
}

/// The value with the low `bits` bits set, for `bits` from 1 to 64. For 0 and 128 all are set.
#[inline]
pub fn mask(bits: u8) -> u64 {
    u64::MAX.wrapping_shr(64_u32.wrapping_sub(bits.into()))
}

/// The low `bits` bits of `value`, read as two's complement.
#[inline]
pub fn signed(value: u64, bits: u8) -> i64 {
    let unused = 64_u32.wrapping_sub(bits.into());
    (value.wrapping_shl(unused) as i64).wrapping_shr(unused)
}
