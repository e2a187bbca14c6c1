//! What writing a function back needs to know, beside the function.

use nir_core::{Block, Operand, Value};
use rspirv::spirv::FPFastMathMode;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::forms::Form;
use crate::instruction::Id;
use crate::numeric::Numeric;

pub struct Record {
    /// For each of the body's blocks, unless it is never reached.
    pub blocks: Vec<Option<Block>>,
    /// The ids of extracts, shuffles and bitcasts, by what they read and their type. They are no instructions in NIR.
    pub copies: FxHashMap<(Operand, Numeric), Id>,
    /// What the fast-math modes of all `exact` instructions still allow.
    pub exact_liberties: FPFastMathMode,
    /// What all `FPFastMathMode` decorations in the function allow.
    pub common_mode: FPFastMathMode,
    /// The loads from memory that no shader can have stored poison to.
    pub defined_loads: FxHashSet<Value>,
    pub(super) origins: Vec<Origin>,
}

impl Record {
    pub fn origin(&self, value: Value) -> &Origin {
        self.origins.get(value.index()).unwrap_or(&Origin::Made)
    }
}

/// What a value was in the module.
pub enum Origin {
    /// Nothing: a rule made it, or it is a constant or a part of something else.
    Made,
    Computed {
        id: Id,
        numeric: Numeric,
        form: Option<&'static Form>,
    },
    Carried(Carried),
    /// Without an id if it stands for a variable. It has an operand for each [`Incoming::Operand`].
    Phi {
        id: Option<Id>,
        ty: Id,
        parents: Vec<(Id, Incoming)>,
    },
    /// Reads a phi whose id must stay, and takes that id if the phi is replaced.
    PhiKeeper {
        phi: Value,
        id: Id,
        ty: Id,
    },
    /// A parameter, a specialisation constant or the like.
    Outside {
        id: Id,
        ty: Id,
    },
    Undefined {
        ty: Id,
    },
    /// Hides the count of a shift of `bits` bits from the rules, which take counts to wrap. A shift that reads such a
    /// value needs no mask: where the count is too large, the result was undefined already.
    Count {
        bits: u8,
    },
}

/// An instruction that is written as it was read, but for the ids of its operands.
pub struct Carried {
    /// The result is 0 where the instruction is new.
    pub words: Vec<u32>,
    /// For each of the value's operands, the word that names it and the type that it must have.
    pub reads: Vec<(usize, Id)>,
}

#[derive(Clone, Copy)]
pub enum Incoming {
    Operand,
    /// From a block that is never reached.
    Id(Id),
    Undefined,
}
