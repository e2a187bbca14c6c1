//! `expand`.

use crate::{Folder, support};

const RULES: &str = "let twice(x) = ('iadd', x, x)
for s in [16, 32] { (('imul@{s}', a, 2), twice(a), 'options->lower_sub'), }
pass late { (('ineg', ('ineg', a)), a), }";

fn expand(name: &str, flags: &[&str]) -> String {
    let ran = Folder::with(&[(name, RULES)]).run(&[&["expand", name], flags].concat());
    assert_eq!((ran.status, &*ran.errors), (0, ""));
    ran.out
}

#[test]
fn rules_come_with_their_lines_and_loop_values() {
    let late = "pass late {\n  (('ineg', ('ineg', a)), a),  # a.rules:3\n}\n";
    let main = "pass main {
  (('imul@16', a, 2), ('iadd', a, a), 'options->lower_sub'),  # a.rules:2, with s = 16
  (('imul@32', a, 2), ('iadd', a, a), 'options->lower_sub'),  # a.rules:2, with s = 32\n}\n";
    assert_eq!(expand("a.rules", &[]), format!("{main}\n{late}"));
    assert_eq!(expand("a.rules", &["--pass", "late"]), late);
}

#[test]
fn the_expanded_library_reads_back_as_the_same_rules() {
    let text = support::nir_rules(env!("CARGO_MANIFEST_DIR"), &["expand", "rules/library.rules"]).stdout;
    let sets = [&support::rules(str::from_utf8(&text).unwrap()), &*support::LIBRARY];
    let [again, library] = sets.map(|set| set.rules().map(|rule| rule.display(set).to_string()).collect::<Vec<_>>());
    assert_eq!(again, library);
}

#[test]
fn the_plan_shows_checks_choices_and_steps() {
    let rule = "(('iadd', ('imul', a, '#b(is_pos_power_of_two)'), a), ('imul', a, ('iadd', b, 1))),";
    let ran = Folder::with(&[("a.rules", rule)]).run(&["expand", "a.rules", "--to", "plan"]);
    let plan = "pass main: 3 states

  a.rules:1: (('iadd', ('imul', a, '#b(is_pos_power_of_two)'), a), ('imul', a, ('iadd', b, 1)))
    candidate in 1 of the states, at 1, 8, 16, 32 or 64 bits
    precheck: the first or second operand is the first or second operand of the first or second operand
    search 0:
      either order of $1 and $2:
        $1 is imul, with its operands from $3
        either order of $3 and $4:
          $3 is $2
          $4 meets is_pos_power_of_two
    build: $2, $4, 1@bits($0), iadd@bits($0), imul@bits($0)
";
    assert_eq!(ran.out, plan);
}

#[test]
fn rust_has_a_function_for_each_search() {
    let code = expand("a.rules", &["--to", "rust"]);
    syn::parse_file(&code).unwrap();
    assert!(code.contains("/// a.rules:3: `('ineg', ('ineg', a))`") && code.contains("nir_core::Function"), "{code}");
    let own = Folder::with(&[("a.rules", "opcode flip(a: int) -> int\n(('flip', ('flip', a)), a),")]);
    assert!(own.run(&["expand", "a.rules", "--to", "rust"]).out.contains("pub enum Op"));
}

#[test]
fn the_automaton_has_figures_and_a_graph() {
    let figures = expand("a.rules", &["--to", "automaton"]).split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(figures.starts_with("pass main rules 2 opcodes 1 states "), "{figures}");
    assert!(figures.contains("pass late rules 1 opcodes 1 states 3 ") && figures.ends_with("candidates, most 1"));
    let graph = r#"digraph automaton {
  rankdir=LR
  node [fontname=monospace]
  subgraph cluster_0 {
    label="pass late\l"
    p0s1 [shape=box, label="state 1: ineg\l"]
    p0s1 -> p0c1 [style=dashed]
    p0s2 [shape=box, label="state 2: ineg\l('ineg', ('ineg', a))  a.rules:3\l"]
    p0s2 -> p0c1 [style=dashed]
    p0c1 [label="class 1\l"]
    p0c1 -> p0s2 [label="1"]
  }
}
"#;
    assert_eq!(expand("a.rules", &["--to", "dot", "--pass", "late"]), graph);
}

#[cfg(unix)]
#[test]
fn a_path_stays_text() {
    let name = "a\"]; \\N &lt;\n.rules";
    assert!(expand(name, &["--to", "dot"]).contains(r#"a))  a\"]; \\N &amp;lt;\\n.rules:3\l"]"#));
    assert_eq!(support::rules(&expand(name, &[])).rules().count(), 3);
    syn::parse_file(&expand(name, &["--to", "rust"])).unwrap();
}

#[test]
fn a_file_with_errors_gives_nothing() {
    let folder = Folder::with(&[("a.rules", "(('ineg', a), a),\n(('ineg', a), b),")]);
    let ran = folder.run(&["expand", "a.rules", "-o", "out"]);
    assert_eq!((ran.status, &*ran.out, folder.path("out").exists()), (1, "", false));
}
