//! The automaton and the generated text.

use nir_core::{Function, Instruction, Ir};
use rules_dsl::RuleSet;
use rules_dsl::internal::model::Rule;
use rules_dsl::internal::plan::Automaton;
use rules_runtime::internal::AnyOpcode;

use crate::support::random::{Style, program};
use crate::support::{self, LIBRARY};

/// The candidate rules of each arithmetic instruction of a function of one block.
fn candidates<'a>(set: &RuleSet, automaton: &'a Automaton, function: &Function) -> Vec<&'a [u32]> {
    let (mut classes, mut found) = (vec![0; function.value_count()], Vec::new());
    for value in function.values() {
        classes[value.index()] = match function.instruction(value) {
            Instruction::Constant(lanes) => {
                let uniform = lanes.iter().all(|lane| *lane == lanes[0]).then_some(lanes[0]);
                automaton.constant_class(function.shape(value).bits, uniform)
            }
            Instruction::Op(op) => {
                let entry =
                    automaton.opcodes.iter().find(|(opcode, _)| set.opcodes[*opcode].info.name == op.info().name);
                let entry = entry.map(|(_, entry)| *entry).unwrap_or_default();
                let cases = function.each_operand(value).zip(entry.filters.into_iter().zip(entry.strides));
                let offset = cases.map(|(operand, (filter, stride))| {
                    u32::from(automaton.filters[filter as usize + classes[operand.value.index()] as usize]) * stride
                });
                let (class, rules) =
                    &automaton.states[automaton.targets[(entry.targets + offset.sum::<u32>()) as usize] as usize];
                found.push(&rules[..]);
                *class
            }
            _ => 0,
        };
    }
    found
}

#[test]
fn past_its_budget_the_automaton_gets_coarser_and_loses_no_candidate() {
    let rules: Vec<&Rule> = LIBRARY.rules().collect();
    let automata = [Automaton::BUDGET, 20_000, 3000, 0].map(|budget| Automaton::build(&LIBRARY, &rules, budget));
    let mut totals = [0; 4];
    for seed in 0..200 {
        let function = program(seed, Style { rules: Some(&LIBRARY), control_flow: false, ..Style::default() });
        let finest = candidates(&LIBRARY, &automata[0], &function);
        for (automaton, total) in automata.iter().zip(&mut totals) {
            for (coarse, fine) in candidates(&LIBRARY, automaton, &function).into_iter().zip(&finest) {
                assert!(fine.iter().all(|rule| coarse.contains(rule)), "{function}");
                *total += coarse.len();
            }
        }
    }
    assert!(totals.is_sorted() && 3 * totals[0] < totals[3], "{totals:?}");
}

fn generated(set: &RuleSet) -> String {
    let mut target = rules_codegen::internal::Target::new(syn::parse_quote!(Function));
    (target.opcodes, target.conditions) = (Some(syn::parse_quote!(Op)), Some(syn::parse_quote!(conditions)));
    rules_codegen::internal::generate(set, &target).pretty()
}

#[test]
fn generated_code_is_the_same_every_time() {
    assert!(generated(&LIBRARY) == generated(&support::rule_file("rules/library.rules")));
}

#[test]
fn a_generated_search_can_be_read() {
    let code = generated(&support::rules("(('~fadd', ('fmul(is_used_once)', a, '#b'), ('fneg', a)), a)"));
    let search = code.lines().skip_while(|line| !line.contains("/// test.rules:1")).take_while(|line| *line != "    }");
    insta::with_settings!({ snapshot_path => ".", prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!("search", search.collect::<Vec<_>>().join("\n"));
    });
}
