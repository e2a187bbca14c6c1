//! What a `target` block declares.

use std::borrow::Cow;
use std::fmt::Debug;

use crate::semantics::{Formula, Kind, Sizes, TypeClass, ValueType, word};

/// A machine. The macro defines one as `Target` in a module for each `target` block. Only this project implements it.
pub trait Target: Copy + Eq + Debug + 'static {
    /// Its opcodes and operand forms.
    type Op: Copy + Eq + Debug;
    /// Its classes of registers, operands and immediates.
    type Class: Copy + Eq + Debug;

    /// How many classes it has, and which are registers, if that is known as the selector is compiled.
    #[doc(hidden)]
    const __CLASSES: Option<(usize, ClassSet)> = None;

    #[doc(hidden)]
    fn __op(index: u16) -> Self::Op;
    #[doc(hidden)]
    fn __op_index(op: Self::Op) -> u16;
    #[doc(hidden)]
    fn __class(index: u8) -> Self::Class;
    #[doc(hidden)]
    fn __class_index(class: Self::Class) -> u8;
    /// Whether a constant is in the range of an immediate, if there is code for that at this size.
    #[doc(hidden)]
    #[inline(always)]
    fn __fits(_class: u8, _constant: u64, _size: u8) -> Option<bool> {
        None
    }
}

/// A target that was read at run time. Its opcodes and classes are indices into its [`TargetInfo`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Declared;

impl Target for Declared {
    type Op = u16;
    type Class = u8;

    fn __op(index: u16) -> u16 {
        index
    }

    fn __op_index(op: u16) -> u16 {
        op
    }

    fn __class(index: u8) -> u8 {
        index
    }

    fn __class_index(class: u8) -> u8 {
        class
    }
}

/// A set of a target's classes, with a bit for each.
pub type ClassSet = u32;

/// A target's classes and opcodes.
#[derive(Clone, Debug, Default)]
pub struct TargetInfo {
    /// The classes. Each comes after those that it names.
    pub classes: Cow<'static, [ClassInfo]>,
    /// The opcodes and forms.
    pub opcodes: Cow<'static, [MachineOpInfo]>,
}

/// What the bits above a narrow value are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Extension {
    /// Anything.
    Unknown,
    /// Zeros.
    Zero,
    /// Copies of its sign.
    Sign,
}

impl Extension {
    /// A value of so many bits, in a word. Where the upper bits are unknown, they are zeros.
    #[inline]
    pub fn apply(self, value: u128, bits: u8) -> u128 {
        if self == Extension::Sign { word::signed(value, bits) as u128 } else { value & word::mask(bits) }
    }
}

/// Which word declares a class.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ClassKind {
    /// `register`, with the index of the class whose registers it uses: its own, unless it is a subclass.
    Register(u8),
    /// `operand`.
    Operand,
    /// `immediate`, with a test of a constant of any size, and how many distinct ones an instruction may have.
    Immediate(Formula, Option<u8>),
}

/// A class of registers, operands or immediates.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ClassInfo {
    /// Its name.
    pub name: Cow<'static, str>,
    /// What it is.
    pub kind: ClassKind,
    /// Its size.
    pub bits: u8,
    /// How its type is spelt, if that is more than a size. It then holds only floats, or only others.
    pub ty: Option<Kind>,
    /// The sizes of the values that it holds.
    pub sizes: Sizes,
    /// What is above a narrower one.
    pub extension: Extension,
    /// The other classes whose members are its members as they are, directly or not.
    pub includes: ClassSet,
}

/// An opcode or an operand form.
#[derive(Clone, Debug)]
pub struct MachineOpInfo {
    /// Its name.
    pub name: Cow<'static, str>,
    /// Its assembly. `$r` stands for the result, `$` and a hexadecimal digit for an operand, and `$$` for a `$`.
    pub syntax: Cow<'static, str>,
    /// How many operands it has, without the state of memory.
    pub operands: u8,
    /// The class of its result, if it has one.
    pub result: Option<u8>,
}

impl ClassInfo {
    /// Whether a value of this type can be a member.
    pub fn holds(&self, ty: ValueType) -> bool {
        let is_like = |kind: Kind| (kind == Kind::Float) == ty.is_float();
        self.sizes.contains(ty.bits())
            && ty.lanes() == 1
            && TypeClass::of(ty).is_value()
            && (matches!(self.kind, ClassKind::Immediate(..)) || self.ty.is_none_or(is_like))
    }

    /// Whether it is a `register`.
    #[inline]
    pub fn is_register(&self) -> bool {
        matches!(self.kind, ClassKind::Register(_))
    }
}

impl TargetInfo {
    /// The most classes of a target. One more bit of a [`ClassSet`] stands for having no result.
    pub const MAX_CLASSES: usize = ClassSet::BITS as usize - 1;

    /// A class and those that it includes, in the order of their declarations.
    pub fn members(&self, class: u8) -> impl Iterator<Item = (u8, &ClassInfo)> + Clone {
        each(self.classes[usize::from(class)].includes | 1 << class).map(|it| (it, &self.classes[usize::from(it)]))
    }

    /// Where a value of this type is, if no rule makes it: in the first of the narrowest registers that hold it.
    pub fn default_class(&self, ty: ValueType) -> Option<u8> {
        let whole = (0..).zip(self.classes.iter()).filter(|(index, class)| class.kind == ClassKind::Register(*index));
        whole.filter(|(_, class)| class.holds(ty)).min_by_key(|(_, class)| class.bits).map(|(index, _)| index)
    }
}

/// The classes of a set.
#[inline]
pub(super) fn each(mut classes: ClassSet) -> impl Iterator<Item = u8> + Clone {
    std::iter::from_fn(move || {
        let first = (classes != 0).then(|| classes.trailing_zeros() as u8)?;
        classes &= classes - 1;
        Some(first)
    })
}
