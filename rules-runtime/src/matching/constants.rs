//! The class of a constant, by one probe of a sparse table. A `match` on hundreds of numbers is hard to predict.

use super::compiled::ConstantClasses;
use crate::facts::Region;
use crate::graph::Class;
use crate::ir::hash_constant;

pub(crate) struct Classifier {
    classes: ConstantClasses,
    /// Places in [`ConstantClasses::own`], counted from 1. The length is a power of two.
    slots: Vec<u32>,
}

impl Classifier {
    pub fn new(classes: ConstantClasses) -> Classifier {
        let mut classifier = Classifier { classes, slots: vec![0; (8 * classes.own.len()).next_power_of_two()] };
        for (place, &(bits, value, _)) in (1..).zip(classes.own) {
            let (slot, _) = classifier.probe(bits, value);
            classifier.slots[slot] = place;
        }
        classifier
    }

    /// `value` is that of the lanes, if they all agree.
    #[inline]
    pub fn class(&self, bits: u8, value: Option<u64>) -> Class {
        let Some(value) = value else { return self.classes.mixed };
        self.probe(bits, value).1.unwrap_or_else(|| self.classes.others[Region::of(bits, value) as usize])
    }

    /// The constant's slot and class, or else the free slot where it belongs.
    #[inline]
    fn probe(&self, bits: u8, value: u64) -> (usize, Option<Class>) {
        let mut slot = hash_constant(bits, value) as usize;
        loop {
            slot = slot.wrapping_add(1) & (self.slots.len() - 1);
            let Some(place) = self.slots[slot].checked_sub(1) else { return (slot, None) };
            let (own_bits, own_value, class) = self.classes.own[place as usize];
            if (own_bits, own_value) == (bits, value) {
                return (slot, Some(class));
            }
        }
    }
}
