#[path = "../program.rs"]
mod program;

mod lacking {
    rules_macro::rules! {
        ir: crate::program::Program<Op>,
        rules: {
            opcode add(a: float, b: float) -> float
            opcode sum(a: floatx2) -> floatx1
            (("add", a, 0.0), a),
            (("add", a, ("add", a, 0.0)), ("!add", a, a)),
            //~ `"!add"` [ir-lacks] the rule at src/bin/wrong_types.rs:11 needs flags
            (("sum", a), ("add", "a.x", "a.y")),
            //~ `a` [ir-lacks] the rule at src/bin/wrong_types.rs:13 needs vectors
        }
    }
}

mod lacking_in_a_file {
    rules_macro::rules! { ir: crate::program::Program<Op>, file: "exact.rules" }
    //~ `"exact.rules"` the rule at exact.rules:3 needs flags
}

mod no_variant {
    enum Kind {
        Neg,
    }

    rules_macro::rules! {
        ir: crate::program::Program<Op>,
        opcodes: Kind,
        //~ `Kind` `AddSat`
        rules: { opcode neg(a: int) -> int opcode add_sat(a: int, b: int) -> int }
    }
}

mod wrong_functions {
    rules_macro::rules! {
        ir: crate::program::Program<Op>,
        conditions: crate::functions,
        rules: {
            option limit: int
            opcode add(a: uint32, b: uint32) -> uint32
            condition takes_a_number(x) = extern
            condition forgets_its_option(x) = extern reads limit
            constant is_signed(x: uint32) -> uint32 extern
            constant forgets_the_size(x: uint) -> uint extern
            (("add", "a(takes_a_number)", "#b"), ("is_signed", b)),
            (("add", "a(forgets_its_option)", "#b"), ("forgets_the_size", b)),
        }
    }
    //~ takes_a_number
    //~ forgets_its_option
    //~ expected fn pointer `fn(u32) -> u32`
    //~ expected fn pointer `fn(u64, u8) ->
}

mod functions {
    use rules_runtime::{Ir, Operand, Search};

    pub fn takes_a_number(x: u64) -> bool {
        x == 0
    }

    pub fn forgets_its_option<I: Ir>(_: &mut Search<'_, I>, _: Operand) -> bool {
        true
    }

    pub fn is_signed(x: i32) -> i32 {
        x
    }

    pub fn forgets_the_size(x: u64) -> u64 {
        x
    }
}

fn main() {}
