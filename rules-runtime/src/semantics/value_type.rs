//! The types of values in a typed IR.

use std::fmt;

use super::types::Shape;

/// What tells two types of one size apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum TypeClass {
    /// An integer or a boolean.
    Int,
    /// A float.
    Float,
    /// The rule file's `type` with this number.
    Named(u8),
    /// An attribute that is a number. Like any attribute, it is a constant operand to the driver.
    Immediate,
    /// The rule file's `attribute` with this number.
    Enum(u8),
    /// A state of memory.
    Memory,
    /// The result of an opcode that has none.
    Nothing,
    /// Only in a signature: any class that [is a value's](TypeClass::is_value), the same wherever it has one size variable.
    Any,
}

impl TypeClass {
    /// Whether the IR itself has values of this class. The others exist for the driver alone.
    pub const fn is_value(self) -> bool {
        matches!(self, TypeClass::Int | TypeClass::Float | TypeClass::Named(_) | TypeClass::Any)
    }

    /// Whether it is an attribute's.
    pub const fn is_attribute(self) -> bool {
        matches!(self, TypeClass::Immediate | TypeClass::Enum(_))
    }
}

/// The type of a value: an integer, a float or a `type` of the rule file, alone or as the lanes of a vector.
///
/// The macro defines a constant for each `type` in its module `types`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ValueType {
    class: TypeClass,
    bits: u8,
    lanes: u16,
}

impl ValueType {
    /// A type that no opcode takes, for all that the rule file does not declare.
    pub const OTHER: ValueType = ValueType::new(TypeClass::Int, 0, 1);

    /// An integer or boolean of that many bits.
    pub const fn int(bits: u8) -> ValueType {
        ValueType::new(TypeClass::Int, bits, 1)
    }

    /// A float of that many bits.
    pub const fn float(bits: u8) -> ValueType {
        ValueType::new(TypeClass::Float, bits, 1)
    }

    /// That many lanes of this type's. One lane is a scalar.
    #[must_use]
    pub const fn vector(self, lanes: u16) -> ValueType {
        ValueType { lanes, ..self }
    }

    /// The type of one lane.
    #[must_use]
    pub const fn lane(self) -> ValueType {
        self.vector(1)
    }

    /// The size of one lane.
    pub const fn bits(self) -> u8 {
        self.bits
    }

    /// The number of lanes.
    pub const fn lanes(self) -> u16 {
        self.lanes
    }

    /// Whether its lanes are integers.
    pub const fn is_int(self) -> bool {
        matches!(self.class, TypeClass::Int)
    }

    /// Whether its lanes are floats.
    pub const fn is_float(self) -> bool {
        matches!(self.class, TypeClass::Float)
    }

    pub(crate) const fn new(class: TypeClass, bits: u8, lanes: u16) -> ValueType {
        ValueType { class, bits, lanes }
    }

    /// A number that no other type has.
    #[inline]
    pub(crate) fn key(self) -> u64 {
        let class = match self.class {
            TypeClass::Int => 0,
            TypeClass::Float => 1,
            TypeClass::Named(index) => 2 | u64::from(index) << 8,
            TypeClass::Immediate => 3,
            TypeClass::Enum(index) => 4 | u64::from(index) << 8,
            TypeClass::Memory => 5,
            TypeClass::Nothing => 6,
            TypeClass::Any => 7,
        };
        class | u64::from(self.bits) << 16 | u64::from(self.lanes) << 24
    }

    pub(crate) const fn class(self) -> TypeClass {
        self.class
    }
}

impl TypeClass {
    /// The class of a type.
    pub const fn of(ty: ValueType) -> TypeClass {
        ty.class
    }

    /// The scalar type of this class and size.
    pub const fn sized(self, bits: u8) -> ValueType {
        ValueType::new(self, bits, 1)
    }
}

/// In an IR without types, every value counts as an integer.
impl From<Shape> for ValueType {
    #[inline]
    fn from(shape: Shape) -> ValueType {
        ValueType::int(shape.bits).vector(shape.lanes.into())
    }
}

/// The names that a rule file gives to types, attributes and flags, each in the order of its declaration.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DeclaredNames {
    /// Each `type`, with its size.
    pub types: Vec<(String, u8)>,
    /// Each `attribute`, with its members.
    pub enums: Vec<(String, Vec<String>)>,
    /// Each `flag`.
    pub flags: Vec<String>,
}

impl DeclaredNames {
    /// The name of a class that has a size of its own, or no size.
    pub fn of_class(&self, class: TypeClass) -> Option<&str> {
        match class {
            TypeClass::Named(index) => Some(&self.types.get(usize::from(index))?.0),
            TypeClass::Enum(index) => Some(&self.enums.get(usize::from(index))?.0),
            TypeClass::Memory => Some("memory"),
            TypeClass::Nothing => Some("nothing"),
            TypeClass::Int | TypeClass::Float | TypeClass::Immediate | TypeClass::Any => None,
        }
    }

    /// A type as the text form spells it: `i32`, `f32x4`, `ptr`.
    pub fn display(&self, ty: ValueType) -> impl fmt::Display {
        fmt::from_fn(move |f| {
            match self.of_class(ty.class) {
                Some(name) => f.write_str(name)?,
                None => write!(f, "{}{}", if ty.is_float() { 'f' } else { 'i' }, ty.bits)?,
            }
            if ty.lanes == 1 { Ok(()) } else { write!(f, "x{}", ty.lanes) }
        })
    }
}
