//! The operations that are written by hand. Every opcode's meaning is a formula over these.

use super::float::{self, decode, encode};
use super::types::{Kind, Sizes, Type, mask, signed};

const BITS: Type = Type { legal: Sizes::POSSIBLE, ..Type::new(Kind::Uint, None, None) };
const FLOAT: Type = Type::new(Kind::Float, None, None);
const WORD: Type = Type::new(Kind::Uint, Some(32), None);
const LONG: Type = Type::new(Kind::Uint, Some(64), None);
const BIT: Type = Type::new(Kind::Bool, Some(1), None);

#[inline]
fn each_row([a, b, c]: [&[u64]; 3], results: &mut [u64], compute: impl Fn([u64; 3]) -> u64) {
    results.iter_mut().zip(a).zip(b).zip(c).for_each(|(((result, &a), &b), &c)| *result = compute([a, b, c]));
}

macro_rules! primitives {
    ($($(#[$doc:meta])* $variant:ident $name:literal ($($operand:ident),*) -> $result:ident,)*) => {
        /// A total function on the bits of up to three scalars.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Primitive { $($(#[$doc])* $variant,)* }

        impl Primitive {
            /// Every primitive.
            pub const ALL: &[Primitive] = &[$(Primitive::$variant),*];

            /// The spelling in rule files.
            pub fn name(self) -> &'static str {
                match self { $(Primitive::$variant => $name,)* }
            }

            /// The types of the operands.
            #[inline]
            pub fn operands(self) -> &'static [Type] {
                match self { $(Primitive::$variant => &[$($operand),*],)* }
            }

            /// The type of the result.
            #[inline]
            pub fn result(self) -> Type {
                match self { $(Primitive::$variant => $result,)* }
            }

            /// As [`Primitive::apply`], for each row of three columns. Each primitive gets a loop of its own.
            #[inline]
            pub fn apply_to_each(self, from: u8, to: u8, operands: [&[u64]; 3], results: &mut [u64]) {
                match (self, from, to) {
                    $((Primitive::$variant, 32, 32) => each_row(operands, results, |row| Primitive::$variant.compute(32, 32, row)),
                    (Primitive::$variant, ..) => each_row(operands, results, |row| Primitive::$variant.compute(from, to, row)),)*
                }
            }
        }
    };
}

primitives! {
    /// Wrapping sum.
    Add "$add" (BITS, BITS) -> BITS,
    /// Wrapping difference.
    Sub "$sub" (BITS, BITS) -> BITS,
    /// Low half of the product.
    Mul "$mul" (BITS, BITS) -> BITS,
    /// High half of the unsigned product.
    UnsignedMulHigh "$umul_high" (BITS, BITS) -> BITS,
    /// High half of the signed product.
    SignedMulHigh "$smul_high" (BITS, BITS) -> BITS,
    /// Unsigned quotient; 0 for a divisor of 0.
    UnsignedDiv "$udiv" (BITS, BITS) -> BITS,
    /// Unsigned remainder; 0 for a divisor of 0.
    UnsignedRem "$urem" (BITS, BITS) -> BITS,
    /// Signed quotient, toward zero and wrapping; 0 for a divisor of 0.
    SignedDiv "$sdiv" (BITS, BITS) -> BITS,
    /// Signed remainder, with the dividend's sign; 0 for a divisor of 0.
    SignedRem "$srem" (BITS, BITS) -> BITS,
    /// Bitwise and.
    And "$and" (BITS, BITS) -> BITS,
    /// Bitwise or.
    Or "$or" (BITS, BITS) -> BITS,
    /// Bitwise exclusive or.
    Xor "$xor" (BITS, BITS) -> BITS,
    /// Left shift, by a count that wraps at the size.
    ShiftLeft "$shl" (BITS, WORD) -> BITS,
    /// Right shift that fills with zeros, by a count that wraps at the size.
    UnsignedShiftRight "$ushr" (BITS, WORD) -> BITS,
    /// Right shift that fills with the sign, by a count that wraps at the size.
    SignedShiftRight "$sshr" (BITS, WORD) -> BITS,
    /// Equal bits.
    Equal "$eq" (BITS, BITS) -> BIT,
    /// Unsigned less-than.
    UnsignedLess "$ult" (BITS, BITS) -> BIT,
    /// Signed less-than.
    SignedLess "$slt" (BITS, BITS) -> BIT,
    /// The lesser, unsigned.
    UnsignedMin "$umin" (BITS, BITS) -> BITS,
    /// The greater, unsigned.
    UnsignedMax "$umax" (BITS, BITS) -> BITS,
    /// The lesser, signed.
    SignedMin "$smin" (BITS, BITS) -> BITS,
    /// The greater, signed.
    SignedMax "$smax" (BITS, BITS) -> BITS,
    /// The second operand if the first is set, else the third.
    Select "$select" (BIT, BITS, BITS) -> BITS,
    /// The number of set bits.
    CountOnes "$count_ones" (BITS) -> WORD,
    /// The number of zeros above the highest set bit; the size, for 0.
    LeadingZeros "$leading_zeros" (BITS) -> WORD,
    /// The bits in reverse order.
    Reverse "$reverse" (BITS) -> BITS,
    /// To any size: truncates, or extends with zeros.
    ZeroExtend "$zero_extend" (BITS) -> BITS,
    /// To any size: truncates, or extends with the sign.
    SignExtend "$sign_extend" (BITS) -> BITS,
    /// Flips the sign bit.
    FloatNeg "$fneg" (FLOAT) -> FLOAT,
    /// Clears the sign bit.
    FloatAbs "$fabs" (FLOAT) -> FLOAT,
    /// Rounded sum.
    FloatAdd "$fadd" (FLOAT, FLOAT) -> FLOAT,
    /// Rounded product.
    FloatMul "$fmul" (FLOAT, FLOAT) -> FLOAT,
    /// Rounded quotient.
    FloatDiv "$fdiv" (FLOAT, FLOAT) -> FLOAT,
    /// `a * b + c`, rounded once.
    FloatMulAdd "$fma" (FLOAT, FLOAT, FLOAT) -> FLOAT,
    /// Rounded square root.
    FloatSqrt "$sqrt" (FLOAT) -> FLOAT,
    /// The lesser; a number wins over NaN, and -0 is less than +0.
    FloatMin "$fmin" (FLOAT, FLOAT) -> FLOAT,
    /// The greater; a number wins over NaN, and -0 is less than +0.
    FloatMax "$fmax" (FLOAT, FLOAT) -> FLOAT,
    /// Ordered equality.
    FloatEqual "$feq" (FLOAT, FLOAT) -> BIT,
    /// Ordered less-than.
    FloatLess "$flt" (FLOAT, FLOAT) -> BIT,
    /// Ordered less-or-equal.
    FloatLessEqual "$fle" (FLOAT, FLOAT) -> BIT,
    /// To an integral value, downward.
    Floor "$floor" (FLOAT) -> FLOAT,
    /// To an integral value, upward.
    Ceil "$ceil" (FLOAT) -> FLOAT,
    /// To an integral value, toward zero.
    Trunc "$trunc" (FLOAT) -> FLOAT,
    /// To the nearest integral value, with ties to even.
    RoundEven "$round_even" (FLOAT) -> FLOAT,
    /// Times two to the power of a signed exponent, rounded once.
    Scale "$scale" (FLOAT, WORD) -> FLOAT,
    /// The `e` for which the operand is `m * 2^e` with `0.5 <= |m| < 1`; 0 for zero, infinity and NaN.
    Exponent "$exponent" (FLOAT) -> WORD,
    /// To a float of any size, rounded to nearest even.
    FloatToFloat "$float_to_float" (FLOAT) -> FLOAT,
    /// To a float of any size, rounded toward zero.
    FloatToFloatTowardZero "$float_to_float_rtz" (FLOAT) -> FLOAT,
    /// From a signed integer to a float of any size.
    SignedToFloat "$signed_to_float" (BITS) -> FLOAT,
    /// From an unsigned integer to a float of any size.
    UnsignedToFloat "$unsigned_to_float" (BITS) -> FLOAT,
    /// To a signed integer of any size, toward zero and saturating; 0 for NaN.
    FloatToSigned "$float_to_signed" (FLOAT) -> BITS,
    /// To an unsigned integer of any size, toward zero and saturating; 0 for NaN.
    FloatToUnsigned "$float_to_unsigned" (FLOAT) -> BITS,
    /// Two to the power of the operand.
    Exp2 "$exp2" (FLOAT) -> FLOAT,
    /// Logarithm to base two.
    Log2 "$log2" (FLOAT) -> FLOAT,
    /// Sine, of radians.
    Sin "$sin" (FLOAT) -> FLOAT,
    /// Cosine, of radians.
    Cos "$cos" (FLOAT) -> FLOAT,
    /// The first operand to the power of the second.
    Pow "$pow" (FLOAT, FLOAT) -> FLOAT,
    /// The bytes that a state of memory has from an address on, the lowest first.
    Load "$load" (LONG, LONG) -> BITS,
    /// A state of memory, with the bytes of the third operand from an address on.
    Store "$store" (LONG, LONG, BITS) -> LONG,
}

impl Primitive {
    /// Whether the result's size is free of the operand's.
    pub fn is_conversion(self) -> bool {
        use Primitive::*;
        matches!(
            self,
            ZeroExtend
                | SignExtend
                | FloatToFloat
                | FloatToFloatTowardZero
                | SignedToFloat
                | UnsignedToFloat
                | FloatToSigned
                | FloatToUnsigned
        )
    }

    /// Whether it is `$load` or `$store`, whose result [`Primitive::apply`] cannot tell.
    #[inline]
    pub fn touches_memory(self) -> bool {
        matches!(self, Primitive::Load | Primitive::Store)
    }

    /// Whether its result, a float, can be infinite where its operands are not.
    pub(crate) fn may_overflow(self) -> bool {
        use Primitive::*;
        matches!(self, FloatAdd | FloatMul | FloatDiv | FloatMulAdd | Scale | Exp2 | Pow)
            || self.is_conversion() && self.result().kind == Kind::Float
    }

    /// The result at `to` bits, where the unsized operands have `from` bits. Both are at most 64. Bits above a
    /// value's size are zero.
    ///
    /// Transcendentals come from `libm` in double precision, which gives the same bits on every host.
    pub fn apply(self, from: u8, to: u8, operands: [u64; 3]) -> u64 {
        self.compute(from, to, operands)
    }

    /// [`Primitive::apply`] of the one with this index in [`Primitive::ALL`], which compiles to that operation alone.
    #[inline]
    pub fn apply_known<const INDEX: usize>(from: u8, to: u8, operands: [u64; 3]) -> u64 {
        const { Primitive::ALL[INDEX] }.compute(from, to, operands)
    }

    // A build that does not optimise would keep all arms in each copy.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn compute(self, from: u8, to: u8, [a, b, c]: [u64; 3]) -> u64 {
        use Primitive::*;
        let int = |value: u64| signed(value, from);
        let real = |value: u64| decode(value, from);
        let round = |number: f64| encode(number, to);
        let count = b & u64::from(from - 1);
        let result = match self {
            Add => a.wrapping_add(b),
            Sub => a.wrapping_sub(b),
            Mul => a.wrapping_mul(b),
            UnsignedMulHigh => ((u128::from(a) * u128::from(b)) >> from) as u64,
            SignedMulHigh => ((i128::from(int(a)) * i128::from(int(b))) >> from) as u64,
            UnsignedDiv | UnsignedRem | SignedDiv | SignedRem if int(b) == 0 => 0,
            UnsignedDiv => a / b,
            UnsignedRem => a % b,
            SignedDiv => int(a).wrapping_div(int(b)) as u64,
            SignedRem => int(a).wrapping_rem(int(b)) as u64,
            And => a & b,
            Or => a | b,
            Xor => a ^ b,
            ShiftLeft => a << count,
            UnsignedShiftRight => a >> count,
            SignedShiftRight => (int(a) >> count) as u64,
            Equal => u64::from(a == b),
            UnsignedLess => u64::from(a < b),
            SignedLess => u64::from(int(a) < int(b)),
            UnsignedMin => a.min(b),
            UnsignedMax => a.max(b),
            SignedMin => int(a).min(int(b)) as u64,
            SignedMax => int(a).max(int(b)) as u64,
            Select if a != 0 => b,
            Select => c,
            CountOnes => a.count_ones().into(),
            LeadingZeros => (a << (64 - from)).leading_zeros().min(from.into()).into(),
            Reverse => a.reverse_bits() >> (64 - from),
            ZeroExtend => a,
            SignExtend => int(a) as u64,
            FloatNeg => a ^ 1 << (from - 1),
            FloatAbs => a & mask(from) >> 1,
            FloatAdd => round(real(a) + real(b)),
            FloatMul => round(real(a) * real(b)),
            FloatDiv => round(real(a) / real(b)),
            FloatMulAdd => float::fma(real(a), real(b), real(c), to),
            FloatSqrt => round(real(a).sqrt()),
            FloatMin | FloatMax if real(a).is_nan() => round(real(b)),
            FloatMin | FloatMax if real(b).is_nan() => a,
            FloatMin => round(std::cmp::min_by(real(a), real(b), f64::total_cmp)),
            FloatMax => round(std::cmp::max_by(real(a), real(b), f64::total_cmp)),
            FloatEqual => u64::from(real(a) == real(b)),
            FloatLess => u64::from(real(a) < real(b)),
            FloatLessEqual => u64::from(real(a) <= real(b)),
            Floor => round(real(a).floor()),
            Ceil => round(real(a).ceil()),
            Trunc => round(real(a).trunc()),
            RoundEven => round(real(a).round_ties_even()),
            Scale => round(libm::scalbn(real(a), b as i32)),
            Exponent => libm::frexp(real(a)).1 as u64,
            FloatToFloat => round(real(a)),
            FloatToFloatTowardZero => float::encode_toward_zero(real(a), to),
            // Going through `f64` would round a wide integer twice. A half has overflowed long before that.
            SignedToFloat if to == 32 => (int(a) as f32).to_bits().into(),
            UnsignedToFloat if to == 32 => (a as f32).to_bits().into(),
            SignedToFloat => round(int(a) as f64),
            UnsignedToFloat => round(a as f64),
            FloatToSigned => (real(a) as i64).clamp(i64::MIN >> (64 - to), i64::MAX >> (64 - to)) as u64,
            FloatToUnsigned => (real(a) as u64).min(mask(to)),
            Exp2 => round(libm::exp2(real(a))),
            Log2 => round(libm::log2(real(a))),
            Sin => round(libm::sin(real(a))),
            Cos => round(libm::cos(real(a))),
            Pow => round(libm::pow(real(a), real(b))),
            Load | Store => 0,
        };
        result & mask(to)
    }
}
