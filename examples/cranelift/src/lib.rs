//! Proved peephole rules for Cranelift's IR.
//!
//! ```
//! use cranelift_codegen::cursor::{Cursor, FuncCursor};
//! use cranelift_codegen::ir::{Function, InstBuilder, types};
//!
//! let mut function = Function::new();
//! let block = function.dfg.make_block();
//! let x = function.dfg.append_block_param(block, types::I32);
//! let mut cursor = FuncCursor::new(&mut function);
//! cursor.insert_block(block);
//! let eight = cursor.ins().iconst(types::I32, 8);
//! let product = cursor.ins().imul(x, eight);
//! cursor.ins().return_(&[product]);
//!
//! cranelift_rules::Optimiser::default().run(&mut function)?;
//! assert!(function.to_string().contains("ishl v0"));
//! # Ok::<(), rules_runtime::RewriteLoop>(())
//! ```

mod adapter;

use cranelift_codegen::ir::Function;
use rules_runtime::{Driver, Pass, RewriteLoop};

pub use adapter::Adapter;

/// The generated code.
pub mod rules {
    rules_macro::rules! {
        ir: crate::Adapter,
        file: "rules/peephole.rules",
        conditions: crate::constants,
        // Every other opcode has the name of its variant.
        opcodes: cranelift_codegen::ir::Opcode {
            eq => Icmp, ne => Icmp,
            slt => Icmp, sle => Icmp, sgt => Icmp, sge => Icmp,
            ult => Icmp, ule => Icmp, ugt => Icmp, uge => Icmp,
        },
    }
}

mod constants {
    pub fn log2(power: u64, bits: u8) -> u64 {
        power.trailing_zeros().min(bits.into()).into()
    }
}

/// Runs the rules on one function after another.
pub struct Optimiser {
    driver: Driver,
    passes: Vec<Pass<Adapter>>,
}

impl Default for Optimiser {
    fn default() -> Self {
        let passes = rules::Options::default().passes().expect("there are no options to conflict");
        Optimiser { driver: Driver::new(), passes }
    }
}

impl Optimiser {
    /// Rewrites, folds, merges duplicates and drops dead arithmetic. Returns whether the function changed.
    pub fn run(&mut self, function: &mut Function) -> Result<bool, RewriteLoop> {
        let mut adapter = Adapter::new(std::mem::replace(function, Function::new()));
        let outcome = self.driver.run(&mut adapter, &self.passes);
        *function = adapter.into_function();
        outcome
    }
}
