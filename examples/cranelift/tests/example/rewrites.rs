//! What becomes of the functions in `tests/clif`. A comment `; leaves:` lists a function's opcodes after the rules.

use cranelift_codegen::ir::{Function, Inst, Opcode, SourceLoc};
use cranelift_reader::ParseOptions;
use cranelift_rules::Optimiser;

use crate::{optimise, parse};

fn instructions(function: &Function) -> impl Iterator<Item = (Inst, Opcode)> {
    let all = function.layout.blocks().flat_map(|block| function.layout.block_insts(block));
    all.map(|inst| (inst, function.dfg.insts[inst].opcode()))
}

#[test]
fn each_function_leaves_what_it_says() {
    let (mut optimiser, mut wrong, mut count) = (Optimiser::default(), Vec::new(), 0);
    for entry in std::fs::read_dir("tests/clif").unwrap() {
        let text = std::fs::read_to_string(entry.unwrap().path()).unwrap();
        for (function, details) in cranelift_reader::parse_test(&text, ParseOptions::default()).unwrap().functions {
            let expected = details.comments.iter().find_map(|comment| comment.text.strip_prefix("; leaves: "));
            let after = optimise(&mut optimiser, &function);
            let left = Vec::from_iter(instructions(&after).map(|(_, opcode)| opcode.to_string())).join(" ");
            wrong.extend((expected != Some(&left)).then(|| format!("{left}\nin place of {expected:?}, in\n{after}")));
            count += 1;
        }
    }
    assert!(wrong.is_empty() && count >= 25, "of {count}:\n{}", wrong.join("\n"));
}

#[test]
fn a_new_access_keeps_the_location_and_the_flags_of_the_old() {
    let before = parse(
        "function %f(i64) -> i32 {
         block0(v0: i64):
         @0010 v1 = iconst.i64 8
         @0020 v2 = iadd v0, v1
         @0030 v3 = load.i32 user7 big v2-2
         @0040 return v3
         }",
    );
    let after = optimise(&mut Optimiser::default(), &before);
    let (load, _) = instructions(&after).next().unwrap();
    assert!(after.dfg.display_inst(load).to_string().ends_with("load.i32 user7 big v0+6"), "{after}");
    assert_eq!(after.srcloc(load), SourceLoc::new(0x30));
}

#[test]
fn a_call_keeps_its_stack_map_and_may_change_the_slot() {
    let before = parse(
        "function %f(i32) -> i32 {
             ss0 = explicit_slot 4
             fn0 = %collect()
         block0(v0: i32):
             v1 = stack_addr.i64 ss0
             v2 = isub v0, v0
             v3 = iadd v0, v2
             store notrap v3, v1
             call fn0(), stack_map=[i32 @ ss0+0]
             v4 = load.i32 notrap v1
             store notrap v0, v1
             return v4
         }",
    );
    let after = optimise(&mut Optimiser::default(), &before);
    let (insts, opcodes): (Vec<Inst>, Vec<Opcode>) = instructions(&after).unzip();
    use Opcode::{Call, Load, Return, StackAddr, Store};
    assert_eq!(opcodes, [StackAddr, Store, Call, Load, Store, Return]);
    assert_eq!(after.dfg.user_stack_map_entries(insts[2]).map(<[_]>::len), Some(1));
}

/// Each load could skip every store, one rewrite at a time.
#[test]
fn a_long_run_of_accesses_settles() {
    let pair = |index: usize| format!("v{index} = load.i32 v0+{}\nstore v{index}, v0+{}\n", 8 * index, 8 * index + 4);
    let body = String::from_iter((1..=4000).map(pair));
    let before = parse(&format!("function %f(i64) {{\nblock0(v0: i64):\n{body}return\n}}"));
    assert_eq!(instructions(&optimise(&mut Optimiser::default(), &before)).count(), 8001);
}
