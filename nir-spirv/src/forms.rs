//! The instructions that are one NIR opcode each. Reading and writing share this table.

use std::sync::LazyLock;

use nir_core::{Flags, Op};
use rspirv::spirv::{GlslStd450Op as Glsl, Op as Core};
use rules_runtime::internal::{AnyOpcode, Kind, Sizes};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Code {
    Core(Core),
    Glsl(Glsl),
}

impl Code {
    /// Whether Vulkan holds the instruction to `SignedZeroInfNanPreserve`, if it has floats.
    pub fn obeys_preserve_mode(self) -> bool {
        use Core::*;
        let is_left_out =
            |op| matches!(op, FMod | FRem | QuantizeToF16 | ConvertFToS | ConvertFToU | ConvertSToF | ConvertUToF);
        matches!(self, Code::Core(op) if !is_left_out(op))
    }
}

/// What SPIR-V asks of the operands and the result that NIR has as integers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Typing {
    /// Integers, each signed or not.
    Free,
    Unsigned,
    UnsignedResult,
    /// Integers; the operands of each lane have the result's type.
    Alike,
    /// The operands have the result's type, of any class.
    Choice,
    /// Numbers of any class.
    Bits,
    Boolean,
}

#[derive(Clone, Copy, Debug)]
pub struct Form {
    pub code: Code,
    pub op: Op,
    pub typing: Typing,
    /// Of the first operand.
    pub sizes: Sizes,
    /// The two operands change places.
    pub is_swapped: bool,
    /// The indices of the operands that are scalars even where the result is a vector.
    scalars: &'static [usize],
    /// A driver need not give the bits that the opcode's meaning does.
    pub is_approximate: bool,
}

impl Form {
    pub fn takes_scalar(&self, index: usize) -> bool {
        self.scalars.contains(&index)
    }

    /// Whether the operand is one of those that `Alike` and `Choice` speak of.
    pub fn has_result_type(&self, index: usize) -> bool {
        match self.typing {
            Typing::Alike => !self.takes_scalar(index),
            Typing::Choice => index > 0,
            _ => false,
        }
    }

    /// What it demands with no decoration. A driver may assume that there is no NaN, but shaders rely on comparisons
    /// to find one, and `NMin` and `NMax` to remove it.
    pub fn demands_by_nature(&self) -> Flags {
        let info = self.op.info();
        let compares_floats = info.operands[0].kind == Kind::Float && info.result.kind == Kind::Bool;
        let removes_nan = matches!(self.code, Code::Glsl(Glsl::NMin | Glsl::NMax));
        if compares_floats || removes_nan { Flags::KEEP_NAN } else { Flags::NONE }
    }
}

pub fn is_shift(op: Op) -> bool {
    matches!(op, Op::ishl | Op::ishr | Op::ushr)
}

/// Whether an opcode is written as an instruction that obeys `SignedZeroInfNanPreserve`.
pub fn obeys_preserve_mode(op: Op) -> bool {
    op == Op::frcp || with_op(op).any(|form| form.code.obeys_preserve_mode())
}

pub fn is_approximate(op: Op) -> bool {
    with_op(op).any(|form| form.is_approximate)
}

/// The size of the floats that an opcode goes through, though its signature has none such; or 0.
pub fn inner_float_size(op: Op) -> u8 {
    use Op::*;
    let packs = matches!(op, pack_half_2x16 | pack_half_2x16_split | fquantize2f16);
    if packs || matches!(op, unpack_half_2x16 | unpack_half_2x16_split_x | unpack_half_2x16_split_y) { 16 } else { 0 }
}

/// The minimum and maximum that each clamp stands for, and the test that its bounds are in order.
pub const CLAMPS: [(Glsl, Glsl, Glsl, Op); 4] = [
    (Glsl::FClamp, Glsl::FMin, Glsl::FMax, Op::fge),
    (Glsl::NClamp, Glsl::NMin, Glsl::NMax, Op::fge),
    (Glsl::SClamp, Glsl::SMin, Glsl::SMax, Op::ige),
    (Glsl::UClamp, Glsl::UMin, Glsl::UMax, Op::uge),
];

const NUMBERS: Sizes = Sizes(8 | 16 | 32 | 64);
/// Vulkan has bit fields, counts and scans at this size alone.
const WORD: Sizes = Sizes(32);
const PLAIN: Form = Form {
    code: Code::Core(Core::Nop),
    op: Op::mov,
    typing: Typing::Free,
    sizes: NUMBERS,
    is_swapped: false,
    scalars: &[],
    is_approximate: false,
};

macro_rules! forms {
    ($({ $($field:ident: $value:expr),* } $set:ident: $($code:ident => $($op:ident)|+),+;)*) => {
        [$({
            let shared = Form { $($field: $value,)* ..PLAIN };
            vec![$($(Form { code: Code::$set($set::$code), op: Op::$op, ..shared }),+),+]
        }),*].concat()
    };
}

/// Of several forms of one opcode, the first that fits is written.
static FORMS: LazyLock<Vec<Form>> = LazyLock::new(|| {
    forms! {
        {} Core: SNegate => ineg, IAdd => iadd, ISub => isub, IMul => imul, SDiv => idiv, SRem => irem, SMod => imod,
            Not => inot, BitwiseAnd => iand, BitwiseOr => ior, BitwiseXor => ixor,
            ShiftLeftLogical => ishl, ShiftRightLogical => ushr, ShiftRightArithmetic => ishr,
            IEqual => ieq, INotEqual => ine,
            SLessThan => ilt, SGreaterThanEqual => ige, ULessThan => ult, UGreaterThanEqual => uge,
            FNegate => fneg, FAdd => fadd, FSub => fsub, FMul => fmul, FDiv => fdiv,
            FOrdEqual => feq, FUnordEqual => fequ, FOrdNotEqual => fneo, FUnordNotEqual => fneu,
            FOrdLessThan => flt, FUnordLessThan => fltu, FOrdGreaterThanEqual => fge, FUnordGreaterThanEqual => fgeu,
            SConvert => i2i8 | i2i16 | i2i32 | i2i64, ConvertFToS => f2i8 | f2i16 | f2i32 | f2i64,
            FConvert => f2f16 | f2f32 | f2f64, ConvertSToF => i2f16 | i2f32 | i2f64, ConvertUToF => u2f16 | u2f32 | u2f64;
        { is_swapped: true } Core:
            SGreaterThan => ilt, SLessThanEqual => ige, UGreaterThan => ult, ULessThanEqual => uge,
            FOrdGreaterThan => flt, FUnordGreaterThan => fltu, FOrdLessThanEqual => fge, FUnordLessThanEqual => fgeu;
        { scalars: &[1] } Core: VectorTimesScalar => fmul;
        { is_approximate: true } Core: FMod => fmod, FRem => frem, Dot => fdot2 | fdot3 | fdot4;
        { typing: Typing::Unsigned } Core: UDiv => udiv, UMod => umod;
        { typing: Typing::UnsignedResult } Core:
            UConvert => u2u8 | u2u16 | u2u32 | u2u64, ConvertFToU => f2u8 | f2u16 | f2u32 | f2u64;
        { sizes: WORD } Core: BitCount => bit_count, QuantizeToF16 => fquantize2f16;
        { sizes: WORD, typing: Typing::Alike } Core: BitReverse => bitfield_reverse;
        { sizes: WORD, typing: Typing::Alike, scalars: &[1, 2] } Core:
            BitFieldUExtract => ubitfield_extract, BitFieldSExtract => ibitfield_extract;
        { sizes: WORD, typing: Typing::Alike, scalars: &[2, 3] } Core: BitFieldInsert => bitfield_insert;
        { sizes: Sizes(1), typing: Typing::Boolean } Core:
            LogicalNot => inot, LogicalAnd => iand, LogicalOr => ior, LogicalEqual => ieq, LogicalNotEqual => ine | ixor;
        { sizes: Sizes(1), typing: Typing::Choice } Core: Select => bcsel;
        { typing: Typing::Bits } Core:
            Bitcast => pack_32_2x16 | pack_32_4x8 | pack_64_2x32 | pack_64_4x16,
            Bitcast => unpack_32_2x16 | unpack_32_4x8 | unpack_64_2x32 | unpack_64_4x16;
        {} Glsl: SAbs => iabs, SSign => isign, SMin => imin, SMax => imax, UMin => umin, UMax => umax,
            FAbs => fabs, FSign => fsign, FMin => fmin, FMax => fmax, NMin => fmin, NMax => fmax,
            Floor => ffloor, Ceil => fceil, Trunc => ftrunc, RoundEven => fround_even, Fract => ffract, Ldexp => ldexp;
        { is_approximate: true } Glsl: Fma => ffma, FMix => flrp, Sqrt => fsqrt, InverseSqrt => frsq;
        { is_approximate: true, sizes: Sizes(16 | 32) } Glsl:
            Sin => fsin, Cos => fcos, Exp2 => fexp2, Log2 => flog2, Pow => fpow;
        { sizes: WORD } Glsl: FindILsb => find_lsb, FindUMsb => ufind_msb, FindSMsb => ifind_msb,
            PackHalf2x16 => pack_half_2x16, UnpackHalf2x16 => unpack_half_2x16,
            PackUnorm2x16 => pack_unorm_2x16, UnpackUnorm2x16 => unpack_unorm_2x16,
            PackSnorm2x16 => pack_snorm_2x16, UnpackSnorm2x16 => unpack_snorm_2x16,
            PackUnorm4x8 => pack_unorm_4x8, UnpackUnorm4x8 => unpack_unorm_4x8,
            PackSnorm4x8 => pack_snorm_4x8, UnpackSnorm4x8 => unpack_snorm_4x8;
    }
});

fn index_by<K: Eq + std::hash::Hash>(key: fn(&Form) -> K) -> FxHashMap<K, Vec<&'static Form>> {
    let mut index = FxHashMap::<K, Vec<_>>::default();
    FORMS.iter().for_each(|form| index.entry(key(form)).or_default().push(form));
    index
}

pub fn with_code(code: Code) -> impl Iterator<Item = &'static Form> {
    static INDEX: LazyLock<FxHashMap<Code, Vec<&Form>>> = LazyLock::new(|| index_by(|form| form.code));
    INDEX.get(&code).into_iter().flatten().copied()
}

pub fn with_op(op: Op) -> impl Iterator<Item = &'static Form> {
    static INDEX: LazyLock<FxHashMap<Op, Vec<&Form>>> = LazyLock::new(|| index_by(|form| form.op));
    INDEX.get(&op).into_iter().flatten().copied()
}
