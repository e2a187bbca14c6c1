//! What an editor asks about rule files, in paths, spans and byte offsets. It knows no JSON and no protocol.

mod carry;
mod cursor;
pub mod findings;
mod formatting;
pub mod hover;
pub mod names;
mod prelude;
mod roots;
mod scopes;
mod workspace;

pub use cursor::{Context, Cursor};
pub use formatting::format;
pub use hover::Paragraph;
pub use names::Sort;
pub use workspace::{Analysis, Document, Earlier, Workspace, identity};
