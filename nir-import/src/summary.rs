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
    let opcodes = || document.declarations.opcodes.iter();
    let from_c = opcodes().filter(|(_, it)| it.meaning.is_some() && it.difference.is_none()).map(|(name, _)| *name);
    let from_c = Some(Vec::from_iter(from_c).join(", ")).filter(|names| !names.is_empty());
    section(out, "opcodes whose meaning is their C in the tree", from_c.into_iter())?;
    let differences = document.declarations.differences();
    section(out, "opcodes that differ from the standard ones, and have the tree's meaning", differences)?;
    let unread = |lacks_meaning: bool| {
        let chosen = opcodes().filter(move |(_, it)| it.lacks_meaning() == lacks_meaning);
        chosen.filter_map(|(name, definition)| Some(format!("{name}: {}", definition.obstacle.as_ref()?)))
    };
    section(out, "opcodes that keep the standard meaning where their C is out of reach", unread(false))?;
    section(out, "opcodes without a meaning, which `--meanings` can give", unread(true))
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
