//! What the user is told of an import.

use std::fmt::{self, Formatter};

use crate::document::Document;

fn count(count: usize, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}

pub fn write(out: &mut Formatter<'_>, document: &Document<'_>) -> fmt::Result {
    let rules = |number| count(number, "rule", "rules");
    let (passes, options) =
        (count(document.passes.len(), "pass", "passes"), count(document.options.count(), "option", "options"));
    let left_out = match document.rules().filter(|rule| rule.is_left_out()).count() {
        0 => String::new(),
        number => format!(" ({number} only as a comment)"),
    };
    writeln!(out, "imported {}{left_out} in {passes}, with {options}", rules(document.rules().count()))?;
    document.passes.iter().try_for_each(|(name, its_rules)| writeln!(out, "  {name}: {}", rules(its_rules.len())))?;

    let changes = document.changes().into_iter().map(|(change, number)| {
        let (tag, sentence) = change.wording();
        format!("[{tag}] {}: {sentence}", rules(number))
    });
    section(out, "adapted, and marked so in their comments", changes)?;
    let options = document.options.others().map(|(name, source)| format!("{name} = {source}"));
    section(out, "options to set from what C computed", options)?;
    let conditions = document.declarations.conditions.iter().map(|(name, external)| match &external.source {
        Some(source) => format!("{name} = {source}"),
        None => name.clone(),
    });
    section(out, "conditions to implement in Rust", conditions)?;
    let opcodes = document.declarations.opcodes.keys().map(|name| match document.declarations.prelude.operator(name) {
        Some(_) => format!("{name}, whose signature is not the standard one"),
        None => (*name).to_owned(),
    });
    section(out, "opcodes declared by their signature alone", opcodes)
}

fn section(out: &mut Formatter<'_>, title: &str, items: impl Iterator<Item = String>) -> fmt::Result {
    for (index, item) in items.enumerate() {
        if index == 0 {
            writeln!(out, "{title}:")?;
        }
        writeln!(out, "  {item}")?;
    }
    Ok(())
}
