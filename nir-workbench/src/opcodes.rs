//! The opcodes that functions are over: NIR's, which are compiled in, or those that a rule file declares.

use std::fmt::Display;

use nir_core::ParseError;
use rules_dsl::RuleSet;
use rules_dsl::internal::{function, opcode_like};
use rules_runtime::internal::{AnyIr, AnyOpcode, ExternCondition, OpInfo, Printable, Printer};
use rules_runtime::{Def, Opcode};

use crate::listing::Listed;
use crate::optimiser::Optimiser;

/// A set of opcodes, with the type of the functions over it.
pub trait Opcodes: Copy + Send + Sync {
    /// A function. `Display` gives its text form, and with `{:#}` each value keeps its id.
    type Function: Listed + Clone + Display + Send + Sync;

    /// Reads and verifies every function of a text.
    fn parse(self, text: &str) -> Result<Vec<Self::Function>, ParseError>;

    /// One of NIR's functions, or else why it is none over these opcodes.
    fn convert(self, function: nir_core::Function) -> Result<Self::Function, String>;

    /// The opcode that has the name and signature of a declared one.
    fn like(self, declared: &OpInfo) -> Option<OpOf<Self>>;

    /// The conditions that are written in Rust, and can be asked.
    fn conditions<'a>(self) -> &'a [ExternCondition<Self::Function>]
    where
        Self: 'a;

    /// Whether an instruction with the opcode costs nothing.
    fn is_free(self, op: OpOf<Self>) -> bool;

    /// The number of instructions that have an opcode, and are not free.
    fn cost(self, function: &Self::Function) -> usize {
        let printer = Printer::new(function);
        let lines = function.block_values().flat_map(|block| printer.lines(block));
        lines.filter(|line| matches!(function.def(line[0]), Def::Op(op) if !self.is_free(op))).count()
    }

    /// Passes that are compiled for NIR, if these are its opcodes.
    fn adopt<'a>(self, _: Optimiser<'a>) -> Option<Optimiser<'a, Self>> {
        None
    }
}

/// An opcode of that set.
pub type OpOf<O> = <<O as Opcodes>::Function as AnyIr>::Op;

/// NIR's opcodes.
#[derive(Clone, Copy)]
pub struct Nir;

impl Opcodes for Nir {
    type Function = nir_core::Function;

    fn parse(self, text: &str) -> Result<Vec<Self::Function>, ParseError> {
        nir_core::parse(text)
    }

    fn convert(self, function: nir_core::Function) -> Result<Self::Function, String> {
        Ok(function)
    }

    fn like(self, declared: &OpInfo) -> Option<nir_core::Op> {
        opcode_like(declared)
    }

    fn conditions<'a>(self) -> &'a [ExternCondition<Self::Function>] {
        nir_core::__prelude::CONDITIONS
    }

    fn is_free(self, op: nir_core::Op) -> bool {
        op.is_free()
    }

    fn cost(self, function: &Self::Function) -> usize {
        function.cost()
    }

    fn adopt<'a>(self, passes: Optimiser<'a>) -> Option<Optimiser<'a>> {
        Some(passes)
    }
}

/// The opcodes that a rule set declares, its prelude's included.
#[derive(Clone, Copy)]
pub struct Declared<'a> {
    set: &'a RuleSet,
    extends_nir: bool,
}

impl<'a> Declared<'a> {
    /// Those of `set`, unless it has just the prelude's. Its prelude, if it has one, is the standard one.
    pub fn of(set: &'a RuleSet) -> Option<Self> {
        let extends_nir = set.has_prelude();
        let has_own = set.opcodes.iter().any(|opcode| !opcode.in_prelude && !opcode.is_constant);
        (!extends_nir || has_own).then_some(Declared { set, extends_nir })
    }

    /// Whether the rules of another set, or else those of the library, mean the same on functions over these opcodes.
    pub fn can_run(self, other: Option<&RuleSet>) -> bool {
        match other.filter(|other| Declared::of(other).is_some()) {
            Some(other) => (other.dialect.typing, &other.names) == (self.set.dialect.typing, &self.set.names),
            None => self.extends_nir,
        }
    }
}

impl<'s> Opcodes for Declared<'s> {
    type Function = function::Function<'s>;

    fn parse(self, text: &str) -> Result<Vec<Self::Function>, ParseError> {
        crate::parse::parse(self.set, text)
    }

    fn convert(self, function: nir_core::Function) -> Result<Self::Function, String> {
        let converted = self.parse(&function.to_string()).map(|mut functions| functions.remove(0));
        converted.map_err(|error| format!("@{} does not fit the rules' opcodes: {}", function.name(), error.message))
    }

    fn like(self, declared: &OpInfo) -> Option<function::Op<'s>> {
        function::Op::like(self.set, declared)
    }

    fn conditions<'a>(self) -> &'a [ExternCondition<Self::Function>]
    where
        Self: 'a,
    {
        // A file that stands alone means its author's functions, whatever their names.
        if self.extends_nir { nir_core::internal::all() } else { &[] }
    }

    fn is_free(self, op: function::Op<'s>) -> bool {
        op.is_copy() || self.extends_nir && nir_core::Op::from_name(&op.info().name).is_some_and(nir_core::Op::is_free)
    }
}
