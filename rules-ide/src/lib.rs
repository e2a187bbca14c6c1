//! What an editor asks about rule files, in paths, spans and byte offsets. It knows no JSON and no protocol.
//!
//! ```
//! let formatted = rules_ide::format("a.rules".as_ref(), "((\"imul\",a,1),a)")?;
//! assert_eq!(formatted.unwrap(), "(('imul', a, 1), a),\n");
//! # Ok::<(), std::io::Error>(())
//! ```
//!
//! A [`Workspace`] holds the open documents and an [`Analysis`] of each. A [`Cursor`] is a position in one of them, for
//! [`hover`] and [`symbols`].

pub mod codes;
mod cursor;
pub mod diagnostics;
mod format;
pub mod hover;
mod machine;
pub mod outline;
mod remap;
mod roots;
mod scopes;
pub mod symbols;
mod workspace;

use rules_dsl::internal::syntax::SyntaxTree;

pub use cursor::{Context, Cursor};
pub use diagnostics::Diagnosed;
pub use format::{format, format_edits};
pub use workspace::{Analysis, Document, Workspace, identity};

/// The tree of a text that may have errors. It is empty if no thread can be started, which checking the file reports.
fn parse(text: &str) -> SyntaxTree {
    rules_dsl::internal::on_deep_stack(|| SyntaxTree::parse_partial(text)).unwrap_or_else(|_| SyntaxTree::parse(""))
}

/// The runs of lines that differ between two texts, in order. It has no deadline, so the answer does not depend on the
/// machine's load.
pub fn changed_lines(before: &str, after: &str) -> Vec<imara_diff::Hunk> {
    use imara_diff::{Algorithm, Diff, InternedInput};
    Diff::compute(Algorithm::Myers, &InternedInput::new(before, after)).hunks().collect()
}
