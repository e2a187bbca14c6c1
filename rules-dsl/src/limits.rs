//! Bounds on rule files, all far above real use. `docs/limits.md` lists them for authors.

/// Bytes in one file.
pub const FILE_BYTES: u64 = 32 << 20;
/// Brackets, commas and operators in one file. The memory that parsing takes goes by these more than by bytes.
pub const PUNCTUATION: usize = 2_000_000;
/// Brackets and operators inside one another; also blocks, includes, `let`s and opcode meanings.
pub const NESTING: usize = 128;
/// Bytes in one name, number or string.
pub const WORD_BYTES: usize = 4096;
/// Opcodes, variables and literals in one rule or meaning; also primitives in one formula.
pub const RULE_NODES: usize = 16_384;
/// Rules after loops are expanded.
pub const RULES: usize = 100_000;
/// Steps of expansion: each value made and each iteration of a loop.
pub const EXPANSION_STEPS: usize = 8_000_000;
/// Declarations after loops are expanded.
pub const DECLARATIONS: usize = 10_000;
/// Passes.
pub const PASSES: usize = 1000;
/// Operands of one opcode.
pub const OPERANDS: usize = rules_runtime::internal::MAX_OPERANDS;
/// Operands that `*name` stands for.
pub const VARIADIC_OPERANDS: usize = 8;
/// `type` and `attribute` declarations together.
pub const TYPES: usize = 256;
/// Members of one option.
pub const MEMBERS: usize = 1024;
/// Pairs of letters that are compared to find what misspelt names meant. Later errors come without a suggestion.
pub const SUGGESTION_WORK: usize = 100_000_000;
/// Syntax errors after which the rest of a file is not read.
pub const SYNTAX_ERRORS: usize = 25;
/// Stack for the compiler's recursion, which `NESTING` bounds.
pub const STACK_BYTES: usize = 64 << 20;
/// The cost of one of a target's opcodes.
pub const COST: u32 = 10_000;
/// The combinations of types of one opcode, or of options, at which a `select` block is checked to be complete.
pub const SELECT_CASES: usize = 1 << 16;
