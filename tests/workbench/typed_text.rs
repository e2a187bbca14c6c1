//! The text form over declared opcodes: what is printed reads back, and what is wrong is named with its place.

use nir_workbench::{Declared, Opcodes};
use rules_dsl::RuleSet;

use crate::support;

const SAMPLE: &str = include_str!("typed.nir");

fn typed() -> RuleSet {
    support::rule_file("tests/typed_ir/opcodes.rules")
}

fn reprinted(set: &RuleSet, text: &str) -> Result<String, String> {
    let functions = Declared::of(set).unwrap().parse(text).map_err(|error| error.to_string())?;
    Ok(functions.iter().map(ToString::to_string).collect())
}

/// A function of these lines, which `;` parts.
fn function(lines: &str) -> String {
    format!("func @f {{\n  {}\n}}\n", lines.replace("; ", "\n  "))
}

#[test]
fn every_form_reads_back() {
    assert_eq!(reprinted(&typed(), SAMPLE).unwrap(), SAMPLE);
    let loose = SAMPLE.replace("[slt]", " [ cc.slt ]").replace("[8]", "[0x8]").replace(", ", ",").replace('\n', "\r\n");
    assert_eq!(reprinted(&typed(), &loose.replace(",b", ", b")).unwrap(), SAMPLE);
}

#[test]
fn signatures_settle_the_class_of_a_plain_size() {
    let typed_lines = "%0:ptr = input 0; %1:f32 = load[0] %0; %2:i1 = input 1; %3:f32 = const 0x0; \
        %4:f32 = select %2, %1, %3; %5:i32 = bitcast %4; %6:ptr = load[0] %0; store[0] %5, %6; %7:i64 = input 2";
    let plain = typed_lines.replace(":ptr", ":64").replace(":f", ":").replace(":i", ":");
    assert_eq!(reprinted(&typed(), &function(&plain)).unwrap(), function(typed_lines));
}

#[test]
fn an_opcode_may_have_the_name_of_a_keyword_or_a_flag() {
    let set = support::rules("standalone\nopcode phi(a: int) -> int\nopcode exact(a: int) -> int");
    let text = function("%0:8x2 = input 0; %1:8 = phi[] %0.y; %2:8 = exact %1; %3:8 = exact exact %2; output 0, %3");
    assert_eq!(reprinted(&set, &text).unwrap(), text);
    let moved = function("%0:8x2 = input 0; %1:8 = mov %0.y; output 0, %1");
    assert_eq!(reprinted(&set, &function("%0:8x2 = input 0; output 0, %0.y")).unwrap(), moved);
    assert_eq!(reprinted(&set, &moved).unwrap(), moved);
}

#[test]
fn a_fault_is_named_with_its_place() {
    let set = typed();
    let cases = [
        ("%x:i32 = iadd %i, %f", "6:21: operand 2 of `iadd` is a `:f32`, but must be a `:i32`"),
        ("%x:i64 = iadd %i, %i", "6:3: the result of `iadd` is a `:i64`, but must be a `:i32`"),
        ("%x:i32x4 = iadd %i, %i", "6:19: operand 1 of `iadd` is a `:i32`, but must be a `:i32x4`"),
        ("%x:i1 = iadd %c, %c", "6:16: operand 1 of `iadd` must have 8, 16, 32, 64 or 128 bits, not 1"),
        ("%x:i32 = select %c, %i, %f", "6:27: operand 3 of `select` is a `:f32`, but must be a `:i32`"),
        ("%x:i32 = load[0] %i", "6:20: operand 1 of `load` is a `:i32`, but must be a `:ptr`"),
        ("%x:i8 = sextend %i", "6:3: the `legal where` of `sextend` rules out these sizes"),
        ("%x:i32 = disjoint iadd %i, %i", "6:3: the rules declare no flag `disjoint` on `iadd`"),
        ("%x:i32 = iad %i, %i", "6:12: unknown opcode `iad`; did you mean `iadd`?"),
        ("%x:i32 = iadd %i", "6:12: `iadd` takes 2 operands, but has 1"),
        ("%x:i32 = total", "6:12: `total` takes 1 to"),
        ("%x:i32 = add_carry %i, %i", "6:12: `add_carry` gives 2 results, but has 1"),
        ("%x:i32 = store[0] %i, %p", "6:12: `store` gives 0 results, but has 1"),
        ("iadd %i, %i", "6:3: `iadd` gives 1 result, but has 0"),
        ("_, _ = add_carry %i, %i", "6:3: at least one result needs a name"),
        ("%x:i1 = icmp %i, %i", "6:11: `icmp` takes 1 attribute, but has 0"),
        ("%x:i1 = icmp[lt] %i, %i", "6:16: expected a `cc` for `icmp` (eq, ne, slt, sge, ult, uge), found `lt`"),
        ("%x:i1 = icmp[eq %i, %i", "6:15: this `[` has no `]`"),
        ("%x:i32 = load[0x100000000] %p", "6:17: expected a number of 32 bits"),
        ("%x:i32 = iadd %i.x, %i", "6:17: a typed IR has no swizzles"),
        ("%x:i32 = iadd %i, %x", "6:21: operand 2 is not defined on every path to here"),
        ("%x:i32 = iadd %i, %y", "6:21: `%y` is not defined"),
        ("%x:u32 = input 5", "6:6: expected a type such as `i32`, `ptr` or `f32x4`, found `u32`"),
        ("%x:i24 = const 1", "6:3: a constant has 1, 8, 16, 32, 64 or 128 bits, not 24"),
        ("%x:i8x2 = const 1, 2", "6:22: in a typed IR all lanes of a constant are equal"),
        ("%x:i32 = nsw const 1", "6:16: only an opcode has flags"),
        ("%x:i32 = phi %i, %f", "6:20: operand 2 is a `:f32`, but must be a whole `:i32`, as the phi is"),
        ("jump next; next:; %x:i32 = phi next: %i", "8:3: a phi has one operand for each predecessor"),
        ("effect \u{1b}c", "6:10: expected a name, found `\\u{1b}c`"),
        ("jump nowhere", "6:8: there is no block `nowhere`"),
        ("return; trapz %i", "7:3: expected a label or `}` after the end of a block"),
    ];
    let inputs = "%i:i32 = input 0; %f:f32 = input 1; %p:ptr = input 2; %c:i1 = input 3";
    let wrong = cases.into_iter().filter_map(|(lines, wanted)| {
        let found = reprinted(&set, &function(&format!("{inputs}; {lines}")));
        (!found.as_ref().is_err_and(|error| error.starts_with(wanted))).then(|| format!("{lines}: {found:?}"))
    });
    assert_eq!(wrong.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn any_change_to_a_word_is_refused_or_reads_back() {
    let (set, mut rng) = (typed(), fastrand::Rng::with_seed(0));
    let opcodes = Declared::of(&set).unwrap();
    let optimiser = nir_workbench::Optimiser::interpreting(opcodes, &set, &[], &[]).unwrap();
    let words: Vec<&str> = SAMPLE.split_inclusive([' ', '\n', ':', '[']).collect();
    let mut accepted = 0;
    for _ in 0..3000 {
        let mut changed = words.clone();
        changed[rng.usize(..words.len())] = if rng.bool() { words[rng.usize(..words.len())] } else { "" };
        for mut function in opcodes.parse(&changed.concat()).unwrap_or_default() {
            optimiser.run(&mut nir_core::Driver::new(), &mut function, None).unwrap();
            assert_eq!(reprinted(&set, &function.to_string()), Ok(function.to_string()), "{}", changed.concat());
            accepted += 1;
        }
    }
    assert!(accepted > 300, "{accepted}");
}
