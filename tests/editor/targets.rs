//! The formatter, the language server, `expand` and `prove` on targets. `‸` marks the cursor.

use serde_json::{Value, json};

use crate::client::{Client, bytes};
use crate::{Folder, support};

const RULES: &str = "target t {
  let twice(v) = ('iadd', v, v)
  register r: 32 holds low_bits
  register zr: r holds zero_extended
  immediate word: 32
  # The machine's own sum.
  opcode iadd(a: r, b: r) -> r cost 2 = ('iadd', a, b)
  opcode li(i: word) -> r = i
  for n in [16] {
    opcode 'twice{n}'(a: 'r@int{n}') -> 'r@int{n}' = twice(a)
  }
}
select s to t {
  omit ['*']
  ('#c', ('zr', ('li', c))),
  (('iadd', a, b), ('iadd', a, b)),
  (('imul@16', a, 2), ('twice16', a)),
}
";

fn marked(at: &str) -> String {
    assert!(RULES.contains(&at.replace('‸', "")), "{at}");
    RULES.replacen(&at.replace('‸', ""), at, 1)
}

#[test]
fn the_formatter_lays_out_both_blocks() {
    let format = |text: &str| rules_ide::format("a.rules".as_ref(), text).unwrap().unwrap();
    assert_eq!(format(&RULES.replace("  ", "").replace(", ", ",").replace(" -> ", "->").replace("{\n", "{ ")), RULES);
    let (operands, syntax) = (
        "first_operand: r, second_operand: r, third_operand: r",
        "'m $first_operand, $second_operand, $third_operand'",
    );
    let long = format(&format!("target t {{ opcode m({operands}) -> r cost 2 syntax {syntax} = first_operand }}"));
    assert_eq!(
        long,
        format!("target t {{\n  opcode m({operands}) -> r cost 2\n    syntax {syntax} = first_operand\n}}\n")
    );
    let seed = include_str!("../../fuzz/seeds/target.rules");
    assert_eq!((&*format(seed), support::rules(seed).selects.len()), (seed, 1));
}

#[test]
fn a_name_is_the_target_s_in_a_replacement_and_the_ir_s_elsewhere() {
    let folder = Folder::with(&[]);
    let mut client = Client::start(&folder);
    for (at, defined) in [
        ("b), ('ia‸dd', a, b)),", "opcode iadd"),
        ("opcode ia‸dd", "opcode iadd"),
        ("('twi‸ce16', a)", "opcode 'twice{n}'"),
        ("('z‸r', ('li'", "register zr"),
        ("(i: wo‸rd)", "immediate word"),
        ("-> ‸r cost", "register r"),
        ("(a: '‸r@int", "register r"),
        ("to ‸t", "target t"),
        ("= twi‸ce(a)", "twice(v)"),
    ] {
        let found = client.ask_at("definition", "a.rules", &marked(at));
        assert_eq!(bytes(RULES, &found[0]["range"]).start, RULES.find(defined).unwrap(), "{at}");
    }
    for (at, said) in [
        ("(('ia‸dd', a, b),", "opcode iadd(a: int, b: int)"),
        ("= ('ia‸dd', a, b)", "opcode iadd(a: int, b: int)"),
        ("b), ('ia‸dd', a, b)),", "# The machine's own sum.\nopcode iadd(a: r, b: r) -> r cost 2"),
        ("b), ('ia‸dd', a, b)),", "; cost 2 into r"),
        ("('twi‸ce16', a)", "twice16(a: r@int16) -> r@int16\n# with n = 16"),
        ("('twice16', ‸a)", "a: 16 bits; read in r"),
    ] {
        let hover = client.ask_at("hover", "a.rules", &marked(at));
        assert!(hover["contents"]["value"].as_str().unwrap().contains(said), "{at}: {hover}");
    }
}

#[test]
fn completion_offers_a_target_s_names_where_they_can_stand() {
    let folder = Folder::with(&[]);
    let mut client = Client::start(&folder);
    for (more, offered, withheld) in [
        ("select s to t { (('ineg', a), ('‸", "twice16", "lower_sub"),
        ("select s to t { (('ineg', ('‸", "imul", "twice16"),
        ("select s to t { (('ineg', a), ('li', 'a@‸", "zr", "li"),
        ("select s to t { (('ineg', '#a(‸", "word", "zr"),
        ("select s to t { omit '‸", "imul", "li"),
        ("select other to ‸", "t", "zr"),
        ("target t { opcode neg(a: ‸", "word", "li"),
        ("target t { operand o: 32 = [r, ‸]", "word", "li"),
        ("target t { opcode neg(a: r) -> r = ‸", "a", "zr"),
        ("let load(c) = ('‸", "li", "lower_sub"),
        ("pass p { (('ineg', a), ('‸", "imul", "li"),
        ("select s to t { let inner = 1 }\n(('iadd', a, ‸", "a", "inner"),
    ] {
        let names = client.completions(&format!("{RULES}{more}"));
        assert!(names.contains(&offered.to_owned()) && !names.contains(&withheld.to_owned()), "{more}: {names:?}");
    }
}

#[test]
fn the_outline_has_blocks_and_declarations() {
    let folder = Folder::with(&[]);
    let mut client = Client::start(&folder);
    client.edit("a.rules", RULES);
    let symbols =
        client.ask("textDocument/documentSymbol", json!({ "textDocument": { "uri": client.uri("a.rules") } }));
    let names = symbols.as_array().unwrap().iter().map(|it| json!([it["name"], it["containerName"]]));
    let inside = ["twice", "r", "zr", "word", "iadd", "li", "twice{n}"].map(|name| json!([name, "target t"]));
    let expected = [json!(["target t", null])].into_iter().chain(inside).chain([json!(["select s to t", null])]);
    assert_eq!(Value::from_iter(names), Value::from_iter(expected));
    assert_eq!(bytes(RULES, &symbols[0]["location"]["range"]), 0..RULES.find("\nselect").unwrap());
}

#[test]
fn a_wrong_select_rule_is_refuted_on_save_and_by_prove() {
    let wrong = RULES.replace("a, 2), ('twice16'", "a, 3), ('twice16'");
    let folder = Folder::with(&[("a.rules", &wrong)]);
    let mut client = Client::start(&folder);
    client.edit("a.rules", &wrong);
    client.tell_of("textDocument/didSave", "a.rules");
    client.expect("a.rules", &["refuted"]);
    let ran = folder.run(&["prove", "a.rules", "--no-cache", "--format", "json"]);
    let last: Value = serde_json::from_str(ran.out.lines().last().unwrap()).unwrap();
    assert_eq!([&last["verdict"], &last["pass"], &last["target"]], ["refuted", "s", "t"]);
}

#[test]
fn expand_shows_a_select_block_in_each_view() {
    let folder = Folder::with(&[("a.rules", RULES)]);
    let view = |name: &str| folder.run(&["expand", "a.rules", "--pass", "s", "--to", name]).out;
    let rules = view("rules");
    assert!(
        rules.starts_with("select s to t {\n  omit [") && rules.contains("c))),  # a.rules:15; cost 1 into zr\n"),
        "{rules}"
    );
    let again = support::rules(&format!("{}{rules}", &RULES[..RULES.find("select").unwrap()]));
    assert_eq!(again.selects[0].data(), support::rules(RULES).selects[0].data());
    assert!(view("plan").contains("    build: $1@r, $2@r, iadd\n    cost 2 into r\n"), "{}", view("plan"));
    assert!(view("automaton").starts_with("select s to t\n  rules ") && view("dot").contains("label=\"select s to t"));
    assert!(syn::parse_file(&view("rust")).is_ok() && view("rust").contains("fn select_s"));
    assert!(folder.run(&["check", "a.rules"]).errors.ends_with("0 errors, 0 warnings; 3 rules accepted\n"));
}
