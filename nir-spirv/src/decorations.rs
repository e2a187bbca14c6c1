//! The decorations of an id, as far as they bear on optimisation.

use rspirv::spirv::{BuiltIn, Decoration, FPFastMathMode, Op};

use crate::instruction::{Id, encode};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Decorations {
    pub relaxed: bool,
    pub no_contraction: bool,
    pub no_signed_wrap: bool,
    pub no_unsigned_wrap: bool,
    pub fast_math: Option<FPFastMathMode>,
    /// Any but those above, such as `NonUniform`. No flag stands for it, so the instruction is copied, not rewritten.
    pub has_others: bool,
    pub is_block: bool,
    /// Of a variable: two loads may differ, though the shader stores nothing.
    pub may_change: bool,
}

impl Decorations {
    /// Adds a decoration, given with its operands.
    pub fn add(&mut self, words: &[u32]) {
        match (Decoration::from_u32(words[0]), &words[1..]) {
            (Some(Decoration::RelaxedPrecision), []) => self.relaxed = true,
            (Some(Decoration::NoContraction), []) => self.no_contraction = true,
            (Some(Decoration::NoSignedWrap), []) => self.no_signed_wrap = true,
            (Some(Decoration::NoUnsignedWrap), []) => self.no_unsigned_wrap = true,
            (Some(Decoration::FPFastMathMode), &[mode]) => {
                self.fast_math = Some(FPFastMathMode::from_bits_retain(mode))
            }
            (other, _) => {
                self.has_others = true;
                self.is_block |= other == Some(Decoration::Block);
                self.may_change |= lets_memory_change(words);
            }
        }
    }

    /// Writes those that flags stand for.
    pub fn encode(self, id: Id, out: &mut Vec<u32>) {
        let plain = [
            (self.relaxed, Decoration::RelaxedPrecision),
            (self.no_contraction, Decoration::NoContraction),
            (self.no_signed_wrap, Decoration::NoSignedWrap),
            (self.no_unsigned_wrap, Decoration::NoUnsignedWrap),
        ];
        for (_, decoration) in plain.into_iter().filter(|(is_set, _)| *is_set) {
            encode(out, Op::Decorate, &[&[id, decoration as u32]]);
        }
        if let Some(mode) = self.fast_math {
            encode(out, Op::Decorate, &[&[id, Decoration::FPFastMathMode as u32, mode.bits()]]);
        }
    }
}

/// Whether what a decoration marks can change under a shader. Demotion, a reported intersection and the repacking of
/// rays each change some built-ins, and compilers do not always mark those `Volatile`.
pub fn lets_memory_change(decoration: &[u32]) -> bool {
    use BuiltIn::*;
    match (Decoration::from_u32(decoration[0]), &decoration[1..]) {
        (Some(Decoration::Volatile | Decoration::Aliased), _) => true,
        (Some(Decoration::BuiltIn), &[built_in]) => BuiltIn::from_u32(built_in).is_none_or(|built_in| {
            matches!(built_in, HelperInvocation | RayTmaxKHR | HitTNV | WarpIDNV | SMIDNV)
                || matches!(built_in, SubgroupSize | SubgroupLocalInvocationId)
                || (SubgroupEqMask as u32..=SubgroupLtMask as u32).contains(&(built_in as u32))
        }),
        _ => false,
    }
}
