//! `select` blocks: what they omit, and the parts of a replacement that only they have.

use rules_runtime::internal::Sizes;

use super::terms::TermBuilder;
use super::{Resolver, Role, UntypedRule, fail};
use crate::diagnostic::Diagnostic;
use crate::expand::{ExpandedSelect, Value, ValueKind};
use crate::model::{Pass, SelectBlock};
use crate::syntax::Fallible;

impl Resolver<'_> {
    /// The block, unless its target is unknown.
    pub(super) fn select_block(&mut self, block: ExpandedSelect) -> Option<SelectBlock<UntypedRule>> {
        let ExpandedSelect { pass: Pass { name, runs_once, rules }, target, origin, omitted: lists } = block;
        let target = self.report_failure(self.target_named(&target), &origin)?;
        let (mut omitted, mut is_whole) = (Vec::new(), true);
        for (list, origin) in &lists {
            let entries = list.items().map_or(std::slice::from_ref(list), |entries| entries);
            for entry in entries {
                let found = self.report_failure(self.omitted(entry), origin);
                is_whole &= found.is_some();
                omitted.extend(found.into_iter().flatten());
            }
        }
        let count = rules.len();
        let rules =
            Vec::from_iter(rules.into_iter().filter_map(|(value, origin)| self.rule(&value, &origin, Some(target))));
        is_whole &= rules.len() == count;
        Some(SelectBlock { pass: Pass { name, runs_once, rules }, target, origin, omitted, is_whole })
    }

    fn target_named(&self, name: &Value) -> Fallible<usize> {
        let (text, targets) = (name.name()?, &self.set.targets);
        targets.iter().rposition(|target| target.name == text).ok_or_else(|| {
            let error = Diagnostic::error("unknown-name", name.span, format!("there is no target `{text}`"));
            Box::new(error.suggest(text, None, targets.iter().map(|target| &*target.name)))
        })
    }

    /// The opcodes of `'udiv'`, `'udiv@16'` or `'pack_*'`.
    fn omitted(&self, entry: &Value) -> Fallible<Vec<(usize, Sizes)>> {
        let (pattern, size) =
            entry.text()?.split_once('@').map_or((entry.text()?, None), |(name, size)| (name, Some(size)));
        let sizes = size.map_or(Sizes::POSSIBLE, |size| Sizes::only(size.parse().unwrap_or(0)));
        if sizes.is_empty() {
            return fail("size-invalid", entry.span, format!("`@{}` is no size", size.unwrap_or_default()));
        }
        let matches = |name: &str| match pattern.split_once('*') {
            Some((start, end)) => name.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
            None => name == pattern,
        };
        let family = self.set.operator(pattern);
        let members = family.as_ref().map_or(&[][..], |operator| self.set.members(operator));
        let instructions = self.set.opcodes.iter().enumerate().filter(|(_, opcode)| !opcode.is_constant);
        let found = instructions.filter(|(index, it)| {
            members.contains(index) || matches(&it.info.name) || matches(it.info.declared_name())
        });
        Some(Vec::from_iter(found.map(|(index, _)| (index, sizes)))).filter(|found| !found.is_empty()).ok_or_else(
            || {
                let error = Diagnostic::error("unknown-opcode", entry.span, format!("no opcode is called `{pattern}`"));
                Box::new(error.suggest(pattern, None, self.set.operators.keys().map(String::as_str)))
            },
        )
    }
}

impl TermBuilder<'_> {
    /// Adds a replacement, which may be a list with effects first, and gives the class whose name stands around it.
    pub(super) fn selected(&mut self, value: &Value) -> Option<u8> {
        let (last, effects) = match &value.kind {
            ValueKind::List(list) if let Some(parts) = list.items.split_last() => parts,
            _ => (value, &[][..]),
        };
        let goal = self.class_around(last);
        self.term(goal.map_or(last, |(_, inner)| inner), Role::Selected);
        effects.iter().for_each(|effect| _ = self.term(effect, Role::Effect));
        goal.map(|(class, _)| class)
    }

    /// Of `('sx', TERM)`, the class and the term.
    pub(super) fn class_around<'v>(&self, value: &'v Value) -> Option<(u8, &'v Value)> {
        let Ok([head, inner]) = value.items() else { return None };
        Some((self.target?.class_named(head.text().ok()?)?, inner))
    }

    /// Of `'a@sx'` in a replacement, the class and the rest.
    pub(super) fn in_class(&self, value: &Value) -> Option<(u8, Value)> {
        let (name, class) = value.text().ok()?.split_once('@').filter(|_| self.is_selecting())?;
        Some((self.target?.class_named(class)?, Value { kind: ValueKind::Text(name.into()), span: value.span }))
    }

    /// Whether the term in hand is the replacement of a `select` rule.
    pub(super) fn is_selecting(&self) -> bool {
        self.target.is_some() && self.side == super::terms::Side::Replacement
    }
}
