//! Between NIR's flags, and the execution modes and decorations that say what may be done to floats.
//!
//! A function may serve several entry points, so what any of them demands holds for the whole module.

use nir_core::Flags;
use rspirv::spirv::{ExecutionMode, FPFastMathMode as Mode};
use rustc_hash::FxHashMap;

use crate::decorations::Decorations;
use crate::instruction::Id;

const SIZES: [u8; 3] = [16, 32, 64];
const KEEP_ALL: Flags = Flags::STRICT.without(Flags::EXACT);
const ASSUMPTIONS: [(Mode, Flags); 3] =
    [(Mode::NSZ, Flags::KEEP_SZ), (Mode::NOT_INF, Flags::KEEP_INF), (Mode::NOT_NAN, Flags::KEEP_NAN)];

/// An inexact rule may need any of these, so an instruction that lacks one is `exact`.
pub const LIBERTIES: Mode =
    Mode::ALLOW_RECIP.union(Mode::ALLOW_CONTRACT).union(Mode::ALLOW_REASSOC).union(Mode::ALLOW_TRANSFORM);

/// Each `u8` here is a set of float sizes.
#[derive(Default)]
pub struct FloatControls {
    /// Rounded or flushed otherwise than the folder does.
    unmodelled: u8,
    /// `SignedZeroInfNanPreserve`.
    preserved: u8,
    /// `FPFastMathDefault`, for each entry point that has it and each of `SIZES`.
    defaults_by_entry: FxHashMap<Id, [Mode; 3]>,
    /// What all those allow.
    defaults: Option<[Mode; 3]>,
    /// Whether demands are spelt with `FPFastMathMode`, which must not meet `NoContraction`.
    pub uses_fast_math: bool,
    /// Whether some result is `Invariant`: another shader that has the same expression must get the same bits.
    pub is_invariant: bool,
}

impl FloatControls {
    pub fn add_mode(&mut self, mode: ExecutionMode, width: u32) {
        use ExecutionMode::*;
        let size = SIZES.into_iter().find(|&size| u32::from(size) == width).unwrap_or(0);
        match mode {
            DenormFlushToZero
            | RoundingModeRTZ
            | RoundingModeRTPINTEL
            | RoundingModeRTNINTEL
            | FloatingPointModeALTINTEL => self.unmodelled |= size,
            SignedZeroInfNanPreserve => self.preserved |= size,
            _ => {}
        }
    }

    pub fn add_default(&mut self, entry: Id, size: u8, mode: Mode) {
        let modes = self.defaults_by_entry.entry(entry).or_insert([Mode::NONE; 3]);
        if let Some(index) = SIZES.iter().position(|&known| known == size) {
            modes[index] = mode;
        }
        self.uses_fast_math = true;
    }

    pub fn finish(&mut self) {
        let common = |a: [Mode; 3], b: [Mode; 3]| std::array::from_fn(|index| a[index] & b[index]);
        self.defaults = self.defaults_by_entry.values().copied().reduce(common);
    }

    pub fn is_modelled(&self, sizes: u8) -> bool {
        self.unmodelled & sizes == 0
    }

    fn default_mode(&self, sizes: u8) -> Option<Mode> {
        let modes = self.defaults?.into_iter().zip(SIZES).filter(|(_, size)| size & sizes != 0);
        modes.map(|(mode, _)| mode).reduce(Mode::intersection)
    }

    /// The fast-math mode of an instruction on floats of `sizes`, unless that is left to the API.
    pub fn mode(&self, decorations: Decorations, sizes: u8) -> Option<Mode> {
        let decorated = if decorations.no_contraction { Some(Mode::NONE) } else { decorations.fast_math };
        let mode = decorated.or(self.default_mode(sizes))?;
        Some(if mode.contains(Mode::FAST) { Mode::all() - Mode::FAST } else { mode })
    }

    /// The demands of an instruction. `by_nature` are those that it makes unless a mode speaks for it.
    pub fn demands(&self, decorations: Decorations, sizes: u8, by_nature: Flags) -> Flags {
        let invariance = if self.is_invariant && sizes != 0 { Flags::EXACT } else { Flags::NONE };
        let preserved = invariance | if self.preserved & sizes != 0 { KEEP_ALL } else { Flags::NONE };
        let Some(mode) = self.mode(decorations, sizes) else { return preserved | by_nature };
        let lacking =
            [(LIBERTIES, Flags::EXACT)].into_iter().chain(ASSUMPTIONS).filter(|(bits, _)| !mode.contains(*bits));
        lacking.fold(preserved, |flags, (_, demand)| flags | demand)
    }

    /// The mode to decorate an instruction with, if any. It had `former`, and `exact` stands for `exact_liberties`.
    pub fn decoration(&self, demands: Demands, former: Decorations, exact_liberties: Mode) -> Option<Mode> {
        let Demands { flags, sizes, by_nature } = demands;
        let liberties = if flags.intersects(Flags::EXACT) { exact_liberties } else { LIBERTIES };
        let assumed = ASSUMPTIONS.into_iter().filter(|(_, demand)| !flags.intersects(*demand));
        let allowed = assumed.fold(liberties, |mode, (bit, _)| mode | bit);
        let kept = Decorations { no_contraction: false, ..former };
        let suffices = self.demands(kept, sizes, by_nature) & flags == flags & Flags::STRICT
            && self.mode(kept, sizes).is_none_or(|mode| allowed.contains(mode));
        if suffices { former.fast_math } else { Some(allowed) }
    }
}

/// What an instruction that is written asks of its floats.
#[derive(Clone, Copy)]
pub struct Demands {
    pub flags: Flags,
    pub sizes: u8,
    pub by_nature: Flags,
}
