//! Proved peephole rules for Cranelift's IR, and a proved instruction selector for [RISC-V](riscv).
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
mod conditions;
pub mod riscv;

use cranelift_codegen::ir::Function;
use rules_runtime::{Driver, RewriteLoop};

pub use adapter::Adapter;

/// The generated code.
pub mod rules {
    use std::borrow::BorrowMut;

    use cranelift_codegen::ir::Function;
    use rules_runtime::{Rules, Typed};

    rules_macro::rules! {
        ir: for<F: BorrowMut<Function>> crate::Adapter<F>,
        file: "rules/cranelift.rules",
        conditions: crate::conditions,
        // Every other opcode has the name of its variant.
        opcodes: cranelift_codegen::ir::Opcode {
            icmp_x2 => Icmp, icmp_x4 => Icmp, icmp_x8 => Icmp, icmp_x16 => Icmp, fcmp_x2 => Fcmp, fcmp_x4 => Fcmp,
            load_notrap => Load, load_readonly => Load, store_notrap => Store,
            float_to_bits => Bitcast, bits_to_float => Bitcast, truth => Brif, taken => Brif,
            load_le => Load, uload8_le => Uload8, uload16_le => Uload16, uload32_le => Uload32,
            sload8_le => Sload8, sload16_le => Sload16, sload32_le => Sload32,
            store_le => Store, istore8_le => Istore8, istore16_le => Istore16, istore32_le => Istore32,
        },
    }

    /// The rules, for the crate `rules-test`.
    pub const RULES: Rules<Typed<crate::Adapter>> = rules();
}

/// Runs the rules on one function after another.
pub struct Optimiser {
    driver: Driver,
    passes: Vec<rules::Pass>,
}

impl Default for Optimiser {
    fn default() -> Self {
        let passes = rules::Options::default().passes().expect("there are no options to conflict");
        Optimiser { driver: Driver::new(), passes }
    }
}

impl Optimiser {
    /// Rewrites, folds, merges duplicates and drops dead code in a function that the verifier accepts. Returns whether
    /// any instruction changed.
    pub fn run(&mut self, function: &mut Function) -> Result<bool, RewriteLoop> {
        self.driver.run_typed(Adapter::new(function), &self.passes)
    }
}
