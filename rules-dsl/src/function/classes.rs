//! Telling integers from floats and pointers, where a function gives only sizes.
//!
//! Values that a phi or an `any` ties together form one set, which takes the first class that is stated for a member.
//! Whether all the others agree is left to the verifier.

use rules_runtime::internal::{AnyOpcode, Type, TypeClass};
use rules_runtime::{Def, Value};

use super::Function;

/// A union-find, with the class of each set at its root.
struct Sets {
    parents: Vec<usize>,
    classes: Vec<TypeClass>,
}

impl Sets {
    fn root(&mut self, value: Value) -> usize {
        let mut at = value.index();
        while self.parents[at] != at {
            self.parents[at] = self.parents[self.parents[at]];
            at = self.parents[at];
        }
        at
    }

    /// Gives the class of the value's set, which becomes `class` if it had none.
    fn pin(&mut self, value: Value, class: TypeClass) -> TypeClass {
        let root = self.root(value);
        if self.classes[root] == TypeClass::Any {
            self.classes[root] = class;
        }
        self.classes[root]
    }

    fn join(&mut self, a: Value, b: Value) {
        let other = self.root(b);
        self.pin(a, self.classes[other]);
        self.parents[other] = self.root(a);
    }
}

/// Gives a class to each value whose own is [`TypeClass::Any`].
pub(super) fn settle(function: &mut Function<'_>, default: TypeClass) {
    let classes: Vec<TypeClass> = function.nodes.iter().map(|node| TypeClass::of(node.ty)).collect();
    if !classes.contains(&TypeClass::Any) {
        return;
    }
    let mut sets = Sets { parents: (0..classes.len()).collect(), classes };
    for &value in function.blocks.iter().flatten() {
        let node = function.node(value);
        let operands = node.operands.iter().map(|operand| operand.value);
        match node.def {
            Def::Phi => operands.for_each(|operand| sets.join(operand, value)),
            Def::Op(op) => {
                let typed = operands.zip(op.info().operands.iter().copied()).chain([(value, op.info().result)]);
                for (value, ty) in typed.clone() {
                    let is_tied = |(_, other): &(Value, Type)| (other.class, other.variable) == (ty.class, ty.variable);
                    match typed.clone().find(is_tied).filter(|_| ty.class == TypeClass::Any) {
                        Some((first, _)) => sets.join(first, value),
                        None => _ = sets.pin(value, ty.class),
                    }
                }
            }
            _ => {}
        }
    }
    for (node, id) in function.nodes.iter_mut().zip(0..).filter(|(node, _)| TypeClass::of(node.ty) == TypeClass::Any) {
        node.ty = sets.pin(Value(id), default).sized(node.ty.bits()).vector(node.ty.lanes());
    }
}
