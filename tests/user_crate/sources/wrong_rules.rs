#[path = "../program.rs"]
mod program;

mod inline {
    rules_macro::rules! {
        ir: crate::program::Program<Op>,
        rules: {
            opcode add(a: int, b: int) -> int commutative = ("$add", a, b)
            opcode shl(a: int, count: uint32) -> int = ("$shl", a, count)
            opcode odd(a: integer) -> int
            //~ `integer` [wrong-value]
            option größe: bool
            condition is_even(x) = extern

            (("ad", a, 0), a),
            //~ `"ad"` help: did you mean `add`?
            (("add", größer, 0), größte),
            //~ `größte` [unbound-variable]
            (("add", a, b), ("shl", a, b)),
            //~ `b` must have 32 bits as the count of `shl`
            (("add", a, 0), ("add", a)),
            //~ `("add", a)` takes 2 operands
            (("add", a, 0), a, "options->grösse"),
            //~ `"options->grösse"` [unknown-option]
            (("add", "a(is_even)", 0), a),
            //~ `"a(is_even)"` add `conditions: path::to::module`
            /** A doc comment hides nothing. */ (("add", a, 0), c),
            //~ `c` [unbound-variable]
            for bits in [8, 12] { (("add@{bits}", a, 0), a), }
            //~ `"add@{bits}"` bits = 12
            (("add", a; 0), a),
            //~ `;` [syntax]
        }
    }
}

mod no_file {
    rules_macro::rules! { ir: (), file: "missing.rules" }
    //~ `"missing.rules"` cannot read `missing.rules`
}

mod no_opcode {
    rules_macro::rules! { ir: (), opcodes: Kind { nag => Neg }, file: "exact.rules" }
    //~ `nag` did you mean `neg`?
}

fn main() {}
