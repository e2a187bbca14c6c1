//! The order of trials. Each has a penalty, and the lowest runs first, so that limited work goes where loops are likely.
//!
//! The numbers are tuned, and only their order and sums matter. They decide which loops are found in time, but never
//! whether a warning is true.

// First trials. The plain search at its usual sizes has no penalty.

/// Some size is not the usual one.
pub const OTHER_SIZES: usize = 3;
/// A guard's variables are masked.
pub const MASKED: usize = 3;
/// Operands are swapped, or a variable is a constant.
pub const VARIED: usize = 4;
/// The root has the second least number of lanes. Each further number costs one more.
pub const MORE_LANES: usize = 5;

// Added to a trial's penalty for keeping a rule from firing.

/// The rule fired before the seed, and may have taken its place.
pub const BLOCK_BEFORE_SEED: usize = 1;
/// The rule fired after the seed.
pub const BLOCK_AFTER_SEED: usize = 4;

// How far a rule is from leading back to the seed, for a trial that makes it fire.

/// It builds something that looks like the seed's search.
pub const FEEDS_SEED: usize = 0;
/// It builds one of the opcodes in the seed's search.
pub const BUILDS_SEED_OPCODE: usize = 2;
/// Other rules lead from what it builds to the seed's root.
pub const LEADS_TO_SEED: usize = 3;
/// No chain of rules does.
pub const UNRELATED: usize = 5;
/// Added if the rules so far have shrunk the term, since a loop must restore its size.
pub const SHRINKS: usize = 2;

// What else such a trial costs.

/// The program is changed.
pub const EDIT: usize = 2;
/// Only options or constants are changed. This does not add up along a chain of trials.
pub const NO_EDIT: usize = 1;
/// The same chain of rules was tried before, at other sizes or with other constants.
pub const REPEATED_CHAIN: usize = 2;
/// Constants or maskings are guessed as well.
pub const GUESS: usize = 1;
/// How many guessed constants share one penalty. Each later group costs one more.
pub const GUESSES_PER_STEP: usize = 4;

/// The penalty for running a trial again with the next choice of constants, where `choice` is the present one.
///
/// If some rule failed on a constant, other choices are worth trying soon, and in batches.
pub fn other_constants(penalty: usize, choice: usize, some_rule_wants_them: bool) -> usize {
    const BATCH: usize = 8;
    let (added, least) = if some_rule_wants_them { (usize::from(choice % BATCH == BATCH - 1), 3) } else { (2, 5) };
    (penalty + added).max(least)
}
