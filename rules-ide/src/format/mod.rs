//! The text of a rule file to its formatted text.

mod edits;
mod layout;
mod words;

use std::io;
use std::path::Path;

use rules_dsl::Sources;
use rules_dsl::internal::syntax::SyntaxTree;
use rules_dsl::internal::{Findings, on_deep_stack, syntax};

pub use self::edits::format_edits;
use self::layout::layout;
use crate::diagnostics::Diagnosed;

/// The formatted text, or why the file does not parse. A byte-order mark and CRLF are kept.
pub fn format(path: &Path, text: &str) -> io::Result<Result<String, Diagnosed>> {
    on_deep_stack(|| {
        let (mut sources, mut findings) = (Sources::default(), Findings::default());
        let file = sources.add(path, text);
        let tree = SyntaxTree::parse(&sources.file(file).text);
        syntax::lower(file, &tree, &mut findings);
        let errors = findings.finish();
        if !errors.is_empty() {
            return Err(Diagnosed { sources, diagnostics: errors });
        }
        let mark = if text.starts_with('\u{feff}') { "\u{feff}" } else { "" };
        let line_end =
            if text.split_once('\n').is_some_and(|(first, _)| first.ends_with('\r')) { "\r\n" } else { "\n" };
        Ok(mark.to_owned() + &layout(&tree).replace('\n', line_end))
    })
}
