//! What the prover says of a rule.

use std::fmt;

use rules_dsl::internal::model::{FloatMode, NodeId, Rule, RuleSet};
use rules_runtime::Flags;
use rules_runtime::internal::Kind;
use serde::{Deserialize, Serialize};

use crate::bits::{float, signed};
use crate::deviation::Deviation;

/// The outcome for one rule.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// At every size, each result that the replacement can have is one that the search can have.
    Proved,
    /// It is marked `~` or `approximate`, and holds over the reals.
    Inexact,
    /// There is neither a proof nor a counterexample.
    Tested(Doubt),
    /// It is wrong.
    Refuted(Box<Refutation>),
    /// It can never fire.
    Vacuous,
    /// It rests on this opcode or condition, which has no meaning.
    Unknown(String),
}

/// A verdict without the names of the rule, as the cache holds it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Finding {
    Vacuous,
    Holds,
    Open(Doubt),
    Fails {
        sizes: Vec<u8>,
        lanes: u8,
        mode: [u8; 2],
        assignment: Vec<u128>,
        size: Option<SizeRemedy>,
        liberty: Option<LibertyRemedy>,
    },
}

/// Why a rule was only tested.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[non_exhaustive]
pub enum Doubt {
    /// It has too many inputs to try them all, and there is no solver.
    #[error("there is no solver")]
    NoSolver,
    /// The solver used up its resources.
    #[error("the solver used up the work that the effort allows")]
    Effort,
    /// The solver gave up for this reason, with resources left.
    #[error("the solver gave up: {0}")]
    GaveUp(String),
    /// The solver was stopped at its deadline.
    #[error("the solver was stopped at its deadline")]
    Deadline,
    /// The solver failed in this way.
    #[error("the solver failed: {0}")]
    SolverFault(String),
    /// It rests on more than the prover knows of `exp2`, `log2`, `pow`, `sin` or `cos`.
    #[error("it rests on the values of a transcendental function")]
    Transcendental,
    /// It could not be proved over the reals, yet no input shows more than a difference in rounding.
    #[error("there is no proof over the reals, yet no input shows more than a difference in rounding")]
    Rounding,
    /// Its search has several possible results, and no way was found to pick that of the replacement for all inputs.
    #[error("its search has several possible results, and no way was found to pick the replacement's")]
    Choices,
    /// A guard or a condition rounds, which the prover cannot tell from the rounding of the rule in another mode.
    #[error("a guard or condition rounds to nearest, while the rule may run where floats round toward zero")]
    GuardRounds,
    /// It has too many terms or combinations of sizes.
    #[error("it is too large to prove")]
    TooLarge,
}

/// Inputs on which a rule is wrong, replayed in the evaluator.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Refutation {
    /// The size at which it is wrong: the first that the rule leaves open, or else that of its values.
    pub bits: u8,
    /// The float mode in which it is wrong.
    pub mode: FloatMode,
    /// The name and value of each variable.
    pub inputs: Vec<(String, Value)>,
    /// What the search gives.
    pub search: Value,
    /// What the replacement gives.
    pub replacement: Value,
    /// What the replacement's instructions give here, where they may give several results.
    pub(crate) picks: Vec<Pick>,
    /// What else it takes to see the fault, such as the bytes of memory.
    pub notes: Vec<String>,
    /// The sizes at which the rule is right, if it has such.
    pub size_remedy: Option<SizeRemedy>,
    /// The least liberties with which the rule is right, if there are such.
    pub liberty_remedy: Option<LibertyRemedy>,
    /// The weakest simple guards with which it is right, if such are found.
    pub guard_remedy: Option<crate::GuardRemedy>,
    /// Its worst error, if it is right over the reals.
    pub deviation: Option<Deviation>,
}

/// One of the results that an instruction may have.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pick {
    pub node: NodeId,
    /// Otherwise it is a NaN.
    pub is_undefined: bool,
    pub value: Value,
}

/// A scalar or a vector.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Value {
    /// How the rule reads it.
    pub(crate) kind: Kind,
    /// Its size.
    pub bits: u8,
    /// The bits of each lane, or `None` where it has none: it is undefined or poison, or it traps.
    pub lanes: Vec<Option<u128>>,
    /// Why a lane has no bits.
    pub(crate) absence: Absence,
    /// Its name, if it is a member of an `attribute`.
    pub(crate) member: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Absence {
    Undefined,
    Poison,
    Trap,
    /// The opcode has no result.
    Nothing,
}

/// A size annotation that would make a rule right.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SizeRemedy {
    /// The position of the search's node to annotate.
    pub(crate) node: usize,
    /// The sizes at which the rule holds.
    pub sizes: Vec<u8>,
    /// Whether that is proved, and not only tested.
    pub is_proved: bool,
}

impl SizeRemedy {
    /// The term of the rule's search to annotate, as it is written.
    pub fn term(&self, set: &RuleSet, rule: &Rule) -> String {
        rule.display_node(set, NodeId::new(self.node)).to_string()
    }
}

/// Marks that would make a rule right.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LibertyRemedy {
    /// All that the rule needs.
    pub liberties: Vec<Liberty>,
    /// Whether instructions below the root need them too.
    pub everywhere: bool,
    /// Whether that is proved, and not only tested.
    pub is_proved: bool,
}

/// Something about floats that a rule may ask leave to ignore.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Liberty {
    /// The sign of zero.
    SignOfZero,
    /// NaN.
    Nan,
    /// Infinity.
    Infinity,
    /// Rounding, and with it the other three.
    Rounding,
}

impl Liberty {
    /// How a rule asks for it.
    pub fn mark(self) -> &'static str {
        self.row().0
    }

    /// Its mark, what advice calls it, and the demand that it waives.
    pub(crate) fn row(self) -> (&'static str, &'static str, Flags) {
        match self {
            Liberty::SignOfZero => ("nsz", "the sign of zero", Flags::KEEP_SZ),
            Liberty::Nan => ("nnan", "NaN", Flags::KEEP_NAN),
            Liberty::Infinity => ("ninf", "infinity", Flags::KEEP_INF),
            Liberty::Rounding => ("~", "rounding", Flags::NONE),
        }
    }
}

impl Verdict {
    /// The name of each kind of verdict.
    pub const NAMES: [&str; 6] = ["proved", "inexact", "tested", "refuted", "vacuous", "unknown"];

    /// The verdicts that fail a run, unless they are allowed.
    pub const ALLOWABLE: [&str; 4] = ["tested", "refuted", "vacuous", "unknown"];

    /// `proved`, `inexact`, `tested`, `refuted`, `vacuous` or `unknown`.
    pub fn name(&self) -> &'static str {
        match self {
            Verdict::Proved => "proved",
            Verdict::Inexact => "inexact",
            Verdict::Tested(_) => "tested",
            Verdict::Refuted(_) => "refuted",
            Verdict::Vacuous => "vacuous",
            Verdict::Unknown(_) => "unknown",
        }
    }
}

impl Doubt {
    /// Whether the same run might go better another time.
    pub(crate) fn is_passing(&self) -> bool {
        matches!(self, Doubt::Deadline | Doubt::SolverFault(_))
    }

    /// What might bring a proof.
    pub(crate) fn remedy(&self) -> Option<&'static str> {
        match self {
            Doubt::NoSolver => Some("install Z3 (`pip install z3-solver`) and put it on the PATH"),
            Doubt::Effort => Some("raise the effort"),
            Doubt::Deadline => Some("raise the timeout"),
            Doubt::SolverFault(_) => Some("check that Z3 runs, and has memory"),
            Doubt::TooLarge => Some("give more of its terms a size"),
            Doubt::GaveUp(_) | Doubt::Transcendental | Doubt::Rounding | Doubt::Choices | Doubt::GuardRounds => None,
        }
    }
}

impl Value {
    /// Each lane in hexadecimal, with all its digits.
    pub fn hex(&self) -> String {
        self.join(|lane| format!("{lane:#0width$x}", width = 2 + usize::from(self.bits.div_ceil(4))))
    }

    /// Each lane as a number of its kind.
    pub fn number(&self) -> String {
        self.join(|lane| match (self.kind, self.bits) {
            _ if let Some(member) = &self.member => member.clone(),
            (_, 1) => (lane != 0).to_string(),
            (Kind::Float, 64) => format!("{:?}", f64::from_bits(lane as u64)),
            (Kind::Float, bits) => format!("{:?}", float::decode(lane, bits) as f32),
            (Kind::Int | Kind::Bool, bits) => signed(lane, bits).to_string(),
            (Kind::Uint, _) => lane.to_string(),
        })
    }

    /// What a side with this result does, as in "gives 0x01 (1)".
    pub(crate) fn as_result(&self) -> String {
        match (&self.lanes[..], self.absence) {
            ([None], Absence::Trap) => "traps".to_owned(),
            ([None], Absence::Nothing) => "does not trap".to_owned(),
            ([None], _) => format!("is {self}"),
            _ => format!("gives {self}"),
        }
    }

    fn join(&self, show: impl Fn(u128) -> String) -> String {
        let absent = match self.absence {
            Absence::Undefined => "undefined",
            Absence::Poison => "poison",
            Absence::Trap => "trap",
            Absence::Nothing => "nothing",
        };
        self.lanes.iter().map(|lane| lane.map_or(absent.to_owned(), &show)).collect::<Vec<_>>().join(", ")
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.lanes == [None] { f.write_str(&self.hex()) } else { write!(f, "{} ({})", self.hex(), self.number()) }
    }
}
