//! Values, and the swizzled reads of them that instructions hold.

use std::fmt;

use crate::semantics::MAX_LANES;

/// An instruction, and the value that it defines. Ids are dense, so that side tables are plain vectors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(pub u32);

impl Value {
    /// The id as an index.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

const LANE_NAMES: &str = "xyzwefghijklmnop";

/// Which lanes are read, in order. Four bits a lane; unused lanes are zero, so `==` compares swizzles.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(C, packed(4))]
pub struct Swizzle {
    packed: u64,
    len: u8,
}

impl Swizzle {
    /// The first lane alone.
    pub const X: Swizzle = Swizzle { packed: 0, len: 1 };

    /// The first `len` lanes in order, for `len` from 1 to 16.
    #[inline]
    pub const fn identity(len: u8) -> Swizzle {
        Swizzle { packed: 0xfedc_ba98_7654_3210 & u64::MAX >> (64 - 4 * len), len }
    }

    /// The given lanes: 1 to 16 of them, each below 16.
    #[inline]
    pub const fn new(lanes: &[u8]) -> Swizzle {
        assert!(!lanes.is_empty() && lanes.len() <= MAX_LANES, "a swizzle has 1 to 16 lanes");
        let (mut packed, mut at) = (0, 0);
        while at < lanes.len() {
            assert!((lanes[at] as usize) < MAX_LANES, "lanes are numbered 0 to 15");
            packed |= (lanes[at] as u64) << (4 * at);
            at += 1;
        }
        Swizzle { packed, len: lanes.len() as u8 }
    }

    /// Reads 1 to 16 of the letters `xyzwefghijklmnop`.
    pub fn parse(letters: &str) -> Option<Swizzle> {
        if !(1..=MAX_LANES).contains(&letters.len()) {
            return None;
        }
        let packed = letters.chars().rev().try_fold(0, |packed, c| Some(packed << 4 | LANE_NAMES.find(c)? as u64))?;
        Some(Swizzle { packed, len: letters.len() as u8 })
    }

    /// How many lanes are read.
    #[inline]
    pub fn count(self) -> u8 {
        self.len
    }

    /// The lane that is read at `position`.
    #[inline]
    pub fn lane(self, position: u8) -> u8 {
        (self.packed >> (4 * position)) as u8 & 15
    }

    /// The lanes that are read, in order.
    #[inline]
    pub fn lanes(self) -> impl Iterator<Item = u8> + Clone {
        (0..self.len).map(move |position| self.lane(position))
    }

    /// How many lanes a value needs for this swizzle to apply.
    pub fn reach(self) -> u8 {
        self.lanes().max().map_or(0, |lane| lane + 1)
    }

    /// Applies `outer` to the lanes that this swizzle yields.
    #[inline]
    pub fn then(self, outer: Swizzle) -> Swizzle {
        let packed = (0..outer.len).fold(0, |packed, at| packed | u64::from(self.lane(outer.lane(at))) << (4 * at));
        Swizzle { packed, len: outer.len }
    }

    /// Yields `len` lanes: a single lane is repeated, and more are cut short.
    #[inline]
    pub fn fit(self, len: u8) -> Swizzle {
        let packed = if self.len == 1 { self.packed * 0x1111_1111_1111_1111 } else { self.packed };
        Swizzle { packed: packed & u64::MAX >> (64 - 4 * len), len }
    }

    #[inline]
    pub(crate) fn packed(self) -> u64 {
        self.packed
    }
}

impl fmt::Debug for Swizzle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl fmt::Display for Swizzle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.lanes().try_for_each(|lane| f.write_str(&LANE_NAMES[lane as usize..][..1]))
    }
}

/// A read of some lanes of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Operand {
    /// The value that is read.
    pub value: Value,
    /// The lanes that are read.
    pub swizzle: Swizzle,
}

impl Operand {
    /// Reads the first lane, which is all of a scalar.
    #[inline]
    pub const fn scalar(value: Value) -> Operand {
        Operand { value, swizzle: Swizzle::X }
    }

    /// Reads the first `lanes` lanes in order.
    #[inline]
    pub const fn whole(value: Value, lanes: u8) -> Operand {
        Operand { value, swizzle: Swizzle::identity(lanes) }
    }

    /// Applies `outer` to the lanes that this operand reads.
    #[inline]
    pub fn then(self, outer: Swizzle) -> Operand {
        Operand { value: self.value, swizzle: self.swizzle.then(outer) }
    }

    /// Reads `lanes` lanes, as [`Swizzle::fit`] does.
    #[inline]
    pub fn fit(self, lanes: u8) -> Operand {
        Operand { value: self.value, swizzle: self.swizzle.fit(lanes) }
    }
}
