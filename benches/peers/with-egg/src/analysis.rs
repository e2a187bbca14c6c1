//! Sizes and constant folding as an e-class analysis, and the conditions that read it.

use std::fmt;
use std::str::FromStr;

use egg::{Analysis, DidMerge, Id, Language, Subst};
use nir_core::Flags;
use rules_runtime::internal::{AnyOpcode, Folder};
use rules_runtime::internal::{mask, signed};

use crate::generated::{Nir, opcode};

pub type EGraph = egg::EGraph<Nir, Constants>;

/// A number of bits, written `i32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Size(pub u8);

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "i{}", self.0)
    }
}

impl FromStr for Size {
    type Err = ();

    fn from_str(text: &str) -> Result<Size, ()> {
        text.strip_prefix('i').and_then(|bits| bits.parse().ok()).map(Size).ok_or(())
    }
}

#[derive(Default)]
pub struct Constants(Folder);

#[derive(Clone, Copy, Debug)]
pub struct Data {
    /// 0 for a bare number.
    pub size: u8,
    pub bits: Option<u64>,
}

impl Analysis<Nir> for Constants {
    type Data = Data;

    fn make(egraph: &mut EGraph, node: &Nir, _: Id) -> Data {
        let size = node.children().first().map_or(0, |&size| egraph[size].data.size);
        match *node {
            Nir::Size(Size(size)) => Data { size, bits: None },
            Nir::Number(number) => Data { size, bits: Some(number as u64) },
            Nir::Const([_, number]) => Data { size, bits: egraph[number].data.bits.map(|bits| bits & mask(size)) },
            _ => Data { size, bits: fold(egraph, node, size) },
        }
    }

    fn merge(&mut self, to: &mut Data, from: Data) -> DidMerge {
        egg::merge_option(&mut to.bits, from.bits, |_, _| DidMerge(false, false))
    }

    /// A constant needs no other form, so the rest is pruned, as in egg's `math` example.
    fn modify(egraph: &mut EGraph, id: Id) {
        if let Data { size: size @ 1.., bits: Some(bits) } = egraph[id].data {
            let constant = add_constant(egraph, size, bits);
            egraph.union(id, constant);
            egraph[id].nodes.retain(|node| matches!(node, Nir::Const(_)));
        }
    }
}

fn fold(egraph: &mut EGraph, node: &Nir, size: u8) -> Option<u64> {
    let (info, operands) = (opcode(node)?.info(), &node.children()[1..]);
    let known = |&operand: &Id| egraph[operand].data.bits;
    let shared = info.shared(size, |index| egraph[operands[index]].data.size);
    let bits: Vec<u64> = operands.iter().map(known).collect::<Option<_>>()?;
    egraph.analysis.0.evaluate(info, Flags::NONE, shared, 0, |index, _| Some(bits[index]))
}

pub fn add_constant(egraph: &mut EGraph, size: u8, bits: u64) -> Id {
    let children = [Nir::Size(Size(size)), Nir::Number(signed(bits, size))].map(|leaf| egraph.add(leaf));
    egraph.add(Nir::Const(children))
}

/// What a search has bound.
pub struct Match<'a>(&'a EGraph, &'a Subst);

impl Match<'_> {
    fn data(&self, variable: &str) -> Data {
        self.0[self.1[variable.parse().expect("it begins with `?`")]].data
    }

    pub fn size(&self, variable: &str) -> u8 {
        self.data(variable).size
    }

    pub fn number(&self, variable: &str) -> u64 {
        self.data(variable).bits.expect("the variable stands inside a `const`")
    }
}

/// A condition for `rewrite!`.
pub fn holds(test: fn(&Match<'_>) -> bool) -> impl Fn(&mut EGraph, Id, &Subst) -> bool {
    move |egraph, _, subst| test(&Match(egraph, subst))
}
