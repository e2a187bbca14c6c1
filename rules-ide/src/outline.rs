//! The blocks and declarations of a file, as they are written.

use std::ops::Range;

use rules_dsl::FileId;
use rules_dsl::internal::syntax::SyntaxKind;

use crate::symbols::SymbolKind;
use crate::{Analysis, scopes};

/// A block or a declaration.
pub struct Entry {
    /// Its name. That of a block has its keyword, as `target small`.
    pub name: String,
    /// What it declares. A block has none.
    pub kind: Option<SymbolKind>,
    /// All of its text.
    pub bytes: Range<usize>,
    /// The name of the block that it stands in.
    pub block: Option<String>,
}

/// The entries of a file, in its order. Rules have no names, and are left out.
pub fn entries(analysis: &Analysis, file: FileId) -> Vec<Entry> {
    use SyntaxKind::{attribute, binding, class, condition, machine, nominal, opcode, option, own_flag, pass, select};
    // For each open block, its entry, unless it is a loop or an `if`.
    let (mut entries, mut open) = (Vec::<Entry>::new(), Vec::<Option<usize>>::new());
    for item in analysis.tree(file).items() {
        let block = open.iter().rev().flatten().next().map(|&index| entries[index].name.clone());
        open.iter().flatten().for_each(|&index| entries[index].bytes.end = item.range().end);
        let kind = match item.kind() {
            pass | machine | select => None,
            opcode | condition | own_flag => Some(SymbolKind::Function),
            nominal | attribute | class => Some(SymbolKind::Type),
            option => Some(SymbolKind::Property),
            binding => Some(SymbolKind::Variable),
            SyntaxKind::close => {
                open.pop();
                continue;
            }
            _ => {
                open.extend(scopes::opens_block(item).then_some(None));
                continue;
            }
        };
        let words: Vec<&str> = item.children().map(|part| part.text().trim_matches(['\'', '"'])).collect();
        let name = words.get(1).filter(|_| kind.is_some()).map_or_else(|| words.join(" "), |&name| name.to_owned());
        open.extend(kind.is_none().then_some(Some(entries.len())));
        entries.extend((!name.trim().is_empty()).then(|| Entry { name, kind, bytes: item.range(), block }));
    }
    entries
}
