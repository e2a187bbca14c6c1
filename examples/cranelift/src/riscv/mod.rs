//! A back end for RV64IM: proved rules select the instructions, `regalloc2` allocates, and the result is assembly.
//!
//! ```
//! use cranelift_rules::{riscv::Compiler, rules::Options};
//!
//! let text = "function %scaled(i64, i64) -> i64 {
//!             block0(v0: i64, v1: i64):
//!                 v2 = iconst.i64 3
//!                 v3 = ishl v0, v2
//!                 v4 = iadd v3, v1
//!                 return v4
//!             }";
//! let mut function = cranelift_reader::parse_functions(text).unwrap().remove(0);
//! let mut options = Options::default();
//! options.has_zba = true;
//! assert!(Compiler::new(&options).compile(&mut function)?.text.contains("sh3add a0, a0, a1"));
//! # Ok::<(), cranelift_rules::riscv::Unsupported>(())
//! ```

mod code;
mod convention;
mod emit;
mod print;
pub mod qemu;

use std::fmt;

use cranelift_codegen::ir::{Function, Opcode};
use regalloc2::{MachineEnv, RegallocOptions};
use rules_runtime::{NoRegister, Reader, Selector, Typed};

use crate::Adapter;
use crate::rules::{Op, Options, Selection, rv64};
use code::Code;

pub use print::symbol;

/// Compiles one function after another.
pub struct Compiler {
    reader: Reader<Op>,
    selection: Selection<rv64::Target>,
    selector: Selector<rv64::Target>,
    code: Code,
    registers: MachineEnv,
    allocator: regalloc2::Ctx,
    /// As the assembler spells it.
    architecture: String,
}

/// A function for the GNU assembler.
#[derive(Clone, Debug)]
pub struct Assembly {
    /// Its directives, labels and instructions.
    pub text: String,
    /// The symbols of the functions that it calls, or whose addresses it takes.
    pub references: Vec<String>,
}

/// Why a function is not compiled.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unsupported {
    /// It has a float, a vector or an `i128`.
    Type(NoRegister),
    /// It has this instruction.
    Opcode(Opcode),
    /// It has something else.
    Feature(&'static str),
}

impl From<NoRegister> for Unsupported {
    fn from(error: NoRegister) -> Self {
        Unsupported::Type(error)
    }
}

impl fmt::Display for Unsupported {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Unsupported::Type(error) => error.fmt(f),
            Unsupported::Opcode(opcode) => write!(f, "the back end lacks `{opcode}`"),
            Unsupported::Feature(feature) => write!(f, "the back end lacks {feature}"),
        }
    }
}

impl std::error::Error for Unsupported {}

impl Compiler {
    /// For a processor with the extensions that `options` name.
    pub fn new(options: &Options) -> Compiler {
        let extensions = [(options.has_zba, "_zba"), (options.has_zbb, "_zbb"), (options.has_zbs, "_zbs")];
        Compiler {
            reader: Reader::default(),
            selection: options.select_lower().expect("there are no options to conflict"),
            selector: Selector::new(),
            code: Code::default(),
            registers: convention::allocatable(),
            allocator: regalloc2::Ctx::default(),
            architecture: extensions.iter().filter(|it| it.0).fold("rv64im".to_owned(), |all, it| all + it.1),
        }
    }

    /// The directives that start a file of this compiler's functions.
    pub fn preamble(&self) -> String {
        format!("\t.attribute arch, \"{}\"\n\t.option norelax\n\t.text\n", self.architecture)
    }

    /// The first half of [`Compiler::compile`], up to instructions over virtual registers. Gives their number.
    pub fn select(&mut self, function: &mut Function) -> Result<usize, Unsupported> {
        let (slots, size) = convention::lay_out_slots(function)?;
        let typed = Typed::read_with(Adapter::for_selection(function, slots), &mut self.reader);
        let mut emitter = emit::Emitter::new(typed.original(), &mut self.code, size);
        self.selector.run(&typed, &self.selection, &mut emitter)?;
        emitter.finish();
        self.reader.reclaim(typed);
        Ok(self.code.instructions.len())
    }

    /// Compiles a function that the verifier accepts. It stays as it is.
    pub fn compile(&mut self, function: &mut Function) -> Result<Assembly, Unsupported> {
        self.select(function)?;
        let options = RegallocOptions { validate_ssa: cfg!(debug_assertions), ..RegallocOptions::default() };
        let allocation = regalloc2::run_with_ctx(&self.code, &self.registers, &options, &mut self.allocator);
        print::function(function, &self.code, allocation.expect("the code is in SSA form"), &self.selection)
    }
}
