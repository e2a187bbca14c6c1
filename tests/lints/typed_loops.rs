//! `rewrite-loop` on an IR with types, attributes and memory.

use nir_workbench::{Declared, Opcodes, Optimiser};
use rules_dsl::Checked;

use crate::support;

fn linted(rules: &str) -> Checked {
    let mut checked = support::check(&format!("{}\n{rules}", include_str!("../typed_ir/opcodes.rules")));
    assert_eq!(checked.errors().next().map(|error| &error.message), None, "{rules}");
    nir_workbench::lint(&mut checked).unwrap();
    checked.diagnostics.retain(|found| found.code == "rewrite-loop");
    checked
}

#[test]
fn each_loop_is_found_and_replays() {
    let mut missed = Vec::new();
    for rules in [
        "(('iadd', a, a), ('imul', a, 2)), (('imul', a, 2), ('iadd', a, a)),",
        "(('iadd@128', a, -1), ('isub', a, 1)), (('isub', a, 1), ('iadd', a, -1)),",
        "(('isub@128', a, '#c'), ('isub', a, ('plus', c, 2)), where ('$eq', ('$and', c, 1), 1)),",
        "(('band@128', a, 0x80000000000000000000000000000000), ('band', 0x80000000000000000000000000000000, a)),",
        "(('icmp', test, a, b), ('bnot', ('icmp', ('inverse', test), a, b))),",
        "(('icmp', ult, a, b), ('icmp', uge, b, a)), (('icmp', uge, a, b), ('icmp', ult, b, a)),",
        "(('iadd_imm@32', i, a), ('iadd', a, i)), (('iadd@32', a, '#c'), ('iadd_imm', c, a)),",
        "(('select', c, 'a@ptr', b), ('select', c, b, a)),",
        "(('select', c, 'a@float', b), ('select', c, b, a)),",
        "(('ishl', a, 'b@8'), ('sshr', a, b)), (('sshr', 'a@64', b), ('ishl', a, b)),",
        "(('sextend', 'a@8'), ('ireduce', ('sextend@128', a))), (('ireduce', ('sextend', 'a@8')), ('sextend', a)),",
        "(('bor(disjoint)', a, b), ('iadd(nuw)', a, b)), (('iadd(nuw)', a, b), ('bor(disjoint)', a, b)),",
        "(('add_carry.sum', a, b), ('iadd', a, b)), (('iadd', a, b), ('add_carry.sum', a, b)),",
        "(('total', a, b, c), ('total', b, c, a)),",
        "(('splat', ('iadd', a, b)), ('iadd', ('splat', a), ('splat', b))),
         (('iadd', ('splat', a), ('splat', b)), ('splat', ('iadd', a, b))),",
        "(('trapz', a), ('trapz', ('isub', 0, a))),",
        "(('load', 8, p, m), ('load', 0, ('ptr_add', p, 8), m)), (('load', 0, ('ptr_add', p, 8), m), ('load', 8, p, m)),",
        "(('store', o, v, p, m), ('store', ('plus', o, 8), v, ('ptr_add', p, -8), m)),",
        "('#c@int32', ('iadd', ('plus', c, 1), -1)),",
    ] {
        let checked = linted(rules);
        let [warning] = &checked.diagnostics[..] else {
            missed.push(format!("{} warnings: {rules}", checked.diagnostics.len()));
            continue;
        };
        let (opcodes, program) = (Declared::of(&checked.set).unwrap(), warning.notes[0].split_once('\n').unwrap().1);
        let mut function = opcodes.parse(program).unwrap_or_else(|error| panic!("{error}\n{program}")).remove(0);
        let optimiser = Optimiser::interpreting(opcodes, &checked.set, &[], &[]).unwrap();
        assert!(optimiser.run(&mut nir_core::Driver::new(), &mut function, None).is_err(), "{rules}\n{program}");
    }
    assert!(missed.is_empty(), "{}", missed.join("\n"));
}

#[test]
fn rules_that_settle_are_left_alone() {
    let all = include_str!("../typed_ir/main.rules").replace("include 'opcodes.rules'", "");
    for rules in [
        &*all,
        "(('icmp', ult, a, b), ('icmp', uge, b, a)), (('icmp', sge, a, b), ('icmp', ult, b, a)),",
        "(('select', ('bnot', c), 'a@ptr', b), ('select', c, b, a)),",
        "(('bor(!disjoint)', a, b), ('bor(disjoint)', a, b)),",
        "(('isub', x := ('imul(!is_used_once)', a, 7), b), ('isub', ('imul', a, 7), b)),",
        "(('select', c, 'p@ptr', q), ('select', c, q, p), where ('!apart', p, q)),",
    ] {
        let checked = linted(rules);
        assert!(checked.diagnostics.is_empty(), "{}", checked.diagnostics[0].render(&checked.set.sources, false));
    }
}
