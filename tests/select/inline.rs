//! A target that is written in the macro, and whose tokens have lost their places, since another macro has put one in.

use nir_workbench::Assembly;
use rules_runtime::Selector;

macro_rules! selector {
    ($size:tt) => {
        nir_core::rules! {
            rules: {
                target small {
                    register r: $size holds low_bits at [16, 32]
                    immediate word: uint32
                    opcode li(i: word) -> r = i
                    opcode add(a: r@int32, b: r@int32) -> r cost 2 syntax "add $result <- $a + $b" = ("iadd", a, b)
                }
                select lower to small {
                    omit ["*"]
                    ("#c", ("li", c)),
                    (("iadd", a, b), ("add", a, b)),
                }
            }
        }
    };
}

mod rules {
    selector!(32);
}

#[test]
fn it_selects() {
    let text = "func @f {\n %0:32 = input 0\n %1:32 = const 7\n %2:32 = iadd %0, %1\n output 0, %2\n}";
    let selection = rules::Options::default().select_lower().unwrap();
    let assembly = Assembly::new(&crate::support::function(text), &selection, &mut Selector::new()).unwrap();
    assert!(assembly.text.contains("  li %r1, 7\n  add %r2 <- %r0 + %r1\n") && assembly.cost == 3, "{}", assembly.text);
}
