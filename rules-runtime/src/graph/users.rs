//! For each value, the operands that read it and the roots whose conditions asked about those.
//!
//! Lists only grow. An entry whose operand has since died or changed is dropped when the list is next walked.

use super::{Graph, Marks, ValueInfo};
use crate::ir::{AnyIr, Value, arena, each_read};

/// One operand that reads a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Use {
    /// The instruction that has the operand.
    pub user: Value,
    /// Which of its operands it is.
    pub index: usize,
}

/// Conditions know nothing of the uses of a value that has more, which bounds the work of each query and change.
pub(crate) const MAX_USES_SEEN: u32 = 256;

/// An index into [`Users::links`], counted from 1; 0 ends a list.
pub(crate) type LinkId = u32;

#[derive(Clone, Copy, Debug)]
struct Link {
    user: Value,
    index: u32,
    next: LinkId,
}

#[derive(Debug, Default)]
pub(crate) struct Users {
    /// Whether `first_use` is filled. Most runs never need it.
    linked: bool,
    first_use: Vec<LinkId>,
    first_watcher: Vec<LinkId>,
    links: Vec<Link>,
}

impl Users {
    pub fn clear(&mut self) {
        self.linked = false;
        self.first_use.clear();
        self.first_watcher.clear();
        self.links.clear();
    }

    #[inline(never)]
    fn fill<I: AnyIr>(&mut self, ir: &I, values: &[ValueInfo]) {
        self.linked = true;
        self.first_use.resize(values.len(), 0);
        let mut length = self.links.len();
        let uses =
            values.iter().map(|info| if !info.marks.contains(Marks::FORWARDED) { info.uses as usize } else { 0 }).sum();
        arena::reserve(&mut self.links, uses);
        self.links.resize(length + uses, Link { user: Value(0), index: 0, next: 0 });
        let (first_use, links) = (&mut self.first_use[..], &mut self.links[..]);
        for (user, _) in (0..).map(Value).zip(values).filter(|(_, info)| info.marks.contains(Marks::LIVE)) {
            each_read(ir, user, |index, operand| {
                let next = std::mem::replace(&mut first_use[operand.index()], length as LinkId + 1);
                links[length] = Link { user, index: index as u32, next };
                length += 1;
            });
        }
    }

    /// Notes a new use, if lists are kept.
    #[inline]
    pub fn link(&mut self, value: Value, user: Value, index: usize) {
        if self.linked {
            push(&mut self.first_use, &mut self.links, value, user, index);
        }
    }
}

#[inline]
fn push(heads: &mut Vec<LinkId>, links: &mut Vec<Link>, value: Value, user: Value, index: usize) {
    arena::pad(heads, value.index() + 1);
    let link = Link { user, index: index as u32, next: heads[value.index()] };
    heads[value.index()] = arena::push(links, link) as LinkId + 1;
}

impl Graph {
    /// The head of the list of `value`'s uses, all of them current.
    pub fn first_use<I: AnyIr>(&mut self, ir: &I, value: Value) -> LinkId {
        self.link_users(ir);
        let Some(&head) = self.users.first_use.get(value.index()) else { return 0 };
        let (mut previous, mut at) = (0, head);
        while let Some((found, next)) = self.use_at(at) {
            if self.has(found.user, Marks::LIVE) && ir.operand(found.user, found.index).value == value {
                previous = at;
            } else if previous == 0 {
                self.users.first_use[value.index()] = next;
            } else {
                self.users.links[previous as usize - 1].next = next;
            }
            at = next;
        }
        self.users.first_use[value.index()]
    }

    /// The use at a link, and the link after it.
    #[inline]
    pub fn use_at(&self, link: LinkId) -> Option<(Use, LinkId)> {
        let Link { user, index, next } = self.users.links[link.checked_sub(1)? as usize];
        Some((Use { user, index: index as usize }, next))
    }

    /// Starts to keep lists of users. No live operand may name a forwarded value.
    #[inline]
    pub(crate) fn link_users<I: AnyIr>(&mut self, ir: &I) {
        if !self.users.linked {
            self.users.fill(ir, &self.values);
        }
    }

    /// Puts `root` on the worklist when the uses of `value` next change.
    pub fn watch(&mut self, value: Value, root: Value) {
        let head = self.users.first_watcher.get(value.index()).copied().unwrap_or(0);
        if self.use_at(head).is_none_or(|(latest, _)| latest.user != root) {
            push(&mut self.users.first_watcher, &mut self.users.links, value, root, 0);
        }
    }

    #[inline(always)]
    pub(crate) fn uses_changed(&mut self, value: Value) {
        if self.users.first_watcher.get(value.index()).is_some_and(|&head| head != 0) {
            self.wake_watchers(value);
        }
    }

    #[inline(never)]
    fn wake_watchers(&mut self, value: Value) {
        if self.info(value).uses > MAX_USES_SEEN {
            return;
        }
        let mut at = std::mem::take(&mut self.users.first_watcher[value.index()]);
        while let Some((watcher, next)) = self.use_at(at) {
            self.enqueue(watcher.user);
            at = next;
        }
    }
}
