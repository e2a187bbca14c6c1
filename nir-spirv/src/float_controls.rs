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

const ALL_ASSUMPTIONS: Mode = Mode::NSZ.union(Mode::NOT_INF).union(Mode::NOT_NAN);

/// An inexact rule may need any of these, so an instruction that lacks one is `exact`.
pub const LIBERTIES: Mode =
    Mode::ALLOW_RECIP.union(Mode::ALLOW_CONTRACT).union(Mode::ALLOW_REASSOC).union(Mode::ALLOW_TRANSFORM);

const VULKAN_DEFAULT: Mode = LIBERTIES.union(ALL_ASSUMPTIONS);

/// Each `u8` here is a set of float sizes.
#[derive(Default)]
pub struct FloatControls {
    /// Rounded or flushed otherwise than the folder does.
    unmodelled: u8,
    /// `DenormPreserve`.
    with_subnormals: u8,
    /// `SignedZeroInfNanPreserve`.
    preserved: u8,
    preserved_by_entry: FxHashMap<Id, u8>,
    /// `FPFastMathDefault`, for each entry point that has it and each of `SIZES`.
    defaults_by_entry: FxHashMap<Id, [Mode; 3]>,
    /// What all those allow.
    defaults: Option<[Mode; 3]>,
    /// What some entry point allows with no decoration, by size and by whether the instruction obeys
    /// `SignedZeroInfNanPreserve`.
    widest_defaults: Vec<(u8, bool, Mode)>,
    /// Whether demands are spelt with `FPFastMathMode`, which must not meet `NoContraction`.
    pub uses_fast_math: bool,
    /// Whether some result is `Invariant`: another shader that has the same expression must get the same bits.
    pub is_invariant: bool,
}

impl FloatControls {
    pub fn add_mode(&mut self, entry: Id, mode: ExecutionMode, width: u32) {
        use ExecutionMode::*;
        let size = SIZES.into_iter().find(|&size| u32::from(size) == width).unwrap_or(0);
        match mode {
            DenormFlushToZero
            | RoundingModeRTZ
            | RoundingModeRTPINTEL
            | RoundingModeRTNINTEL
            | FloatingPointModeALTINTEL => self.unmodelled |= size,
            DenormPreserve => self.with_subnormals |= size,
            SignedZeroInfNanPreserve => {
                self.preserved |= size;
                *self.preserved_by_entry.entry(entry).or_default() |= size;
            }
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

    pub fn finish(&mut self, entries: impl Iterator<Item = Id>) {
        let common = |a: [Mode; 3], b: [Mode; 3]| std::array::from_fn(|index| a[index] & b[index]);
        self.defaults = self.defaults_by_entry.values().copied().reduce(common);
        let entries: Vec<Id> = entries.collect();
        for (index, size) in SIZES.into_iter().enumerate() {
            for obeys in [false, true] {
                let default = |entry| match (self.defaults_by_entry.get(entry), self.preserved_by_entry.get(entry)) {
                    (Some(modes), _) => modes[index],
                    (_, Some(preserved)) if obeys && preserved & size != 0 => LIBERTIES,
                    _ => VULKAN_DEFAULT,
                };
                let widest = entries.iter().map(default).reduce(Mode::union).unwrap_or(VULKAN_DEFAULT);
                self.widest_defaults.push((size, obeys, widest));
            }
        }
    }

    /// Which rules fire depends on a value's other uses, and even an exact one changes what a driver fuses. So an
    /// invariant result keeps its expression.
    pub fn may_rewrite(&self, sizes: u8) -> bool {
        self.is_modelled(sizes) && (!self.is_invariant || sizes == 0)
    }

    pub fn preserves(&self, sizes: u8) -> bool {
        self.preserved & sizes != 0
    }

    pub fn keeps_subnormals(&self, sizes: u8) -> bool {
        self.with_subnormals & sizes != 0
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
        decorated.or(self.default_mode(sizes)).map(spelt_out)
    }

    /// The demands of an instruction. `by_nature` are those that it makes unless a mode speaks for it.
    pub fn demands(&self, decorations: Decorations, sizes: u8, by_nature: Flags) -> Flags {
        let invariance = if self.is_invariant && sizes != 0 { Flags::EXACT } else { Flags::NONE };
        let preserved = invariance | if self.preserves(sizes) { KEEP_ALL } else { Flags::NONE };
        let Some(mode) = self.mode(decorations, sizes) else { return preserved | by_nature };
        let lacking =
            [(LIBERTIES, Flags::EXACT)].into_iter().chain(ASSUMPTIONS).filter(|(bits, _)| !mode.contains(*bits));
        lacking.fold(preserved, |flags, (_, demand)| flags | demand)
    }

    /// All that a driver may allow itself with an instruction. The defaults of its operands and its result add up.
    fn widest_mode(&self, decorated: Option<Mode>, sizes: u8, obeys_preserve_mode: bool) -> Mode {
        let defaults = self.widest_defaults.iter().filter(|it| it.0 & sizes != 0 && it.1 == obeys_preserve_mode);
        decorated.map_or_else(|| defaults.map(|it| it.2).fold(Mode::NONE, Mode::union), spelt_out)
    }

    /// The mode to decorate an instruction with, if any. It had `former`, and `exact` stands for `exact_liberties`.
    pub fn decoration(&self, demands: Demands, former: Option<Mode>, exact_liberties: Mode) -> Option<Mode> {
        let Demands { flags, sizes, obeys_preserve_mode } = demands;
        let liberties = if flags.intersects(Flags::EXACT) { exact_liberties } else { LIBERTIES };
        let assumed = ASSUMPTIONS.into_iter().filter(|(_, demand)| !flags.intersects(*demand));
        let allowed = assumed.fold(liberties, |mode, (bit, _)| mode | bit);
        if allowed.contains(self.widest_mode(former, sizes, obeys_preserve_mode)) { former } else { Some(allowed) }
    }

    /// The same for an instruction that only moves floats, and so has no flags. It may stand for any other in its
    /// function, so it assumes no more than `common`, which all decorations there allow, and than the default.
    pub fn decoration_of_move(&self, former: Option<Mode>, sizes: u8, common: Mode) -> Option<Mode> {
        let default = if self.preserves(sizes) { Some(Mode::NONE) } else { self.default_mode(sizes) };
        let (widest, banned) =
            (self.widest_mode(former, sizes, true), ALL_ASSUMPTIONS - (common & default.unwrap_or(common)));
        if self.uses_fast_math && widest.intersects(banned) { Some(widest - banned) } else { former }
    }
}

/// `mode`, with the bits that `Fast` stands for in its place.
pub fn spelt_out(mode: Mode) -> Mode {
    if mode.contains(Mode::FAST) { VULKAN_DEFAULT } else { mode }
}

/// What an instruction that is written asks of its floats.
#[derive(Clone, Copy)]
pub struct Demands {
    pub flags: Flags,
    pub sizes: u8,
    pub obeys_preserve_mode: bool,
}
