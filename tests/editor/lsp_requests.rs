//! Hover, completion, definition, fixes and formatting. `‸` marks the cursor.

use serde_json::{Value, json};

use crate::Folder;
use crate::client::{Client, apply, bytes};

#[test]
fn hover_gives_signatures_meanings_and_sizes() {
    let folder = Folder::with(&[]);
    let mut client = Client::start(&folder);
    let hovers = [
        "(('uadd_ca‸rry@32', a, 0), 0),",
        "(('ishl', ‸a, ('iand', b, 31)), ('ishl', a, b)),",
        "(('ishl', a, ('iand', b, 31)), ('ishl', a, b‸)),",
        "(('flt', ('fneg', a), ('fneg', b)), ‸('flt', b, a)),",
        "(('fadd', a, ('fneg', 'b‸')), ('fsub', a, b)),",
        "for s in [16, 32] { (('iadd@{s}', a, ‸0), a), }",
        "for op in ['iand', 'ior'] {\n  ((o‸p, a, a), a),\n}",
        "(('fdo‸t3', a, ",
        "(('iand', a, '#b(is_o‸dd)'), a),",
        "(('ineg', a), a, 'options->ffma_max‸_uses > 1'),",
        "# Doubles. ```\nlet twice(x) =\n  ('iadd', x, x)  # beside\n# Not this.\n(('imul', a, 2), twi‸ce(a)),",
        "opcode plus(a: int, b: int) -> int = ('$a‸dd', a, b)",
        "# ia‸dd",
    ];
    let shown = hovers.map(|marked| {
        let hover = client.ask_at("hover", "a.rules", marked);
        format!("{marked}\n=>\n{}\n", hover["contents"]["value"].as_str().unwrap_or("nothing"))
    });
    insta::assert_snapshot!(shown.join("\n"));
}

#[test]
fn completion_offers_what_can_stand_there() {
    let folder = Folder::with(&[("sub/masks.rules", "let low_byte = 0xff")]);
    let mut client = Client::start(&folder);
    for (marked, offered, withheld) in [
        ("(('fa‸", "fadd", "is_odd"),
        ("opcode mine(a: int) -> int\n(('ineg', ('‸', a)), a),", "mine", "lower_sub"),
        ("(('iadd', a, '#b(is_odd, ‸", "is_pos_power_of_two", "iadd"),
        ("(('fadd(‸)', a, 0.0), a),", "nsz", "fadd"),
        ("(('iadd@‸", "32", "iadd"),
        ("(('ineg', a), a, '!options->lo‸'),", "lower_sub", "iadd"),
        ("option stage: enum(vertex, pixel)\n(('ineg', a), a, 'options->stage == ‸'),", "pixel", "lower_sub"),
        ("(('ineg', a), a, allow 'hidden-‸", "hidden-rule", "iadd"),
        ("(('ineg', gone), gone),\n(('iadd', first, '#second'), ‸", "second", "gone"),
        ("for gone in [1] { }\nfor size in [8] {\n  (('iadd@{‸", "size", "gone"),
        ("let f(gone) = gone\nlet g(part) = ('ineg', ‸", "part", "gone"),
        ("include 'sub/masks.rules'\n(('iand', a, ‸", "low_byte", "iand"),
        ("opcode twice(part: int) -> int = ('iadd', ‸", "part", "iadd"),
        ("include 'sub/‸", "sub/masks.rules", "iadd"),
    ] {
        let names = client.completions(marked);
        assert!(names.contains(&offered.to_owned()) && !names.contains(&withheld.to_owned()), "{marked}: {names:?}");
    }
    assert_eq!(client.completions("# (('‸"), [""; 0]);
    let items = client.ask_at("completion", "a.rules", "(('~fad‸");
    let item = items.as_array().unwrap().iter().find(|item| item["label"] == "fadd").unwrap();
    assert_eq!(item["detail"], "fadd(a: float, b: float) -> float");
    assert_eq!(apply("(('~fad", &json!([item["textEdit"]])), "(('~fadd");
}

#[test]
fn definitions_are_found_in_scope_in_includes_and_in_the_prelude() {
    let folder = Folder::with(&[("masks.rules", "# Masks.\nlet low_byte = 0xff\n")]);
    let mut client = Client::start(&folder);
    // `§` stands before the definition.
    for marked in [
        "let k = 1\nfor §k in [2] { (('iadd', a, ‸k), a), }",
        "for k in [2] { }\n(('iadd', a, k‸), a),\nlet §k = 1",
        "let x = 1\nlet f(§x) = ('ineg', ‸x)",
        "let f(x) = [‸x for §x in x]",
        "for §s in [8] {\n  (('iadd@{‸s}', a, \n}",
        "(('iadd', §'#b', a), ('iadd', a, ‸b)),",
        "§option fast: bool\n(('ineg', a), a, 'options->fa‸st'),",
        "§opcode iadd(a: int) -> int\n(('ia‸dd', a), a),",
        "§condition is_odd(x) = extern\n(('ineg', 'a(is‸_odd)'), a),",
    ] {
        let found = client.ask_at("definition", "a.rules", &marked.replace('§', ""));
        let starts =
            found.as_array().unwrap().iter().map(|place| bytes(&marked.replace(['§', '‸'], ""), &place["range"]).start);
        assert_eq!(starts.collect::<Vec<_>>(), [marked.replace('‸', "").find('§').unwrap()], "{marked}");
    }
    for (marked, start) in [
        ("include 'masks.rules'\n(('iand', a, low_‸byte), a),", "low_byte = 0xff"),
        ("include 'mas‸ks.rules'", "# Masks."),
        ("(('ia‸dd', a, 0), a),", "opcode iadd(a: int, b: int)"),
    ] {
        let place = &client.ask_at("definition", "a.rules", marked)[0];
        let text = std::fs::read_to_string(place["uri"].as_str().unwrap().strip_prefix("file://").unwrap()).unwrap();
        assert!(text[bytes(&text, &place["range"]).start..].starts_with(start), "{marked}");
    }
}

#[test]
fn the_names_of_a_typed_ir_are_known() {
    let folder = Folder::with(&[("opcodes.rules", include_str!("../typed_ir/opcodes.rules"))]);
    let mut client = Client::start(&folder);
    let file = |marked: &str| format!("include 'opcodes.rules'\n{marked}");
    for (marked, offered, withheld) in [
        ("(('icmp', 'cc.‸", "slt", "sum"),
        ("(('add_carry.‸", "carry", "slt"),
        ("(('‸", "total", "total/2"),
        ("(('‸", "shift_and_add", "add_carry.sum"),
        ("(('select', c, 'a@‸", "ptr", "cc"),
        ("(('iadd@‸", "128", "iadd"),
        ("(('bor(!‸", "disjoint", "ptr"),
        ("opcode f(a: ‸", "ptr", "iadd"),
        ("(whole := ('iadd', a, 0), ‸", "whole", "iadd"),
    ] {
        let names = client.completions(&file(marked));
        assert!(names.contains(&offered.to_owned()) && !names.contains(&withheld.to_owned()), "{marked}: {names:?}");
    }
    for (marked, definition, hover) in [
        ("opcode f(a: p‸tr) -> int", "type ptr", "type ptr: 64"),
        ("(('select', c, 'a@p‸tr', a), a),", "type ptr", "a: ptr"),
        ("(('icmp', e‸q, a, a), True),", "attribute cc", "enum(eq, ne"),
        ("(('icmp', 'cc.e‸q', a, a), True),", "attribute cc", "enum(eq, ne"),
        ("(('icmp', 'c‸c.eq', a, a), True),", "attribute cc", "enum(eq, ne"),
        ("(('bor(dis‸joint)', a, a), 0),", "flag disjoint", "flag disjoint on bor"),
        ("(('add_carry.s‸um', a, 0), a),", "opcode add_carry", "add_carry.sum(a: int, b: int) -> int"),
        ("(('to‸tal', a), a),", "opcode total", "*terms"),
        ("(('is‸hl', a, 0), a),", "opcode ishl", "ishl(a: int@A, count: int@B) -> int@A"),
        ("(('imul', a, 3), ('shift_a‸nd_add', a, 3)),", "builder shift_and_add", "builder shift_and_add"),
        ("(('store', o, ('load', o, p, m), p, m), ‸m),", "m), p, m), m)", "m: memory"),
        ("(('isub', x := ('ishl', a, _), 0), ‸x),", "('ishl', a, _)", "x: 8, 16"),
        ("opcode f[n: int](*xs: int) -> int = reduce('$add', x‸s + [n])", "xs: int", "opcode f"),
        ("opcode f[n: int](*xs: int) -> int = reduce('$add', xs + [‸n])", "n: int", "opcode f"),
    ] {
        let place = &client.ask_at("definition", "a.rules", &file(marked))[0];
        let is_here = place["uri"] == client.uri("a.rules");
        let text = if is_here { file(marked).replace('‸', "") } else { folder.read("opcodes.rules") };
        assert!(text[bytes(&text, &place["range"]).start..].starts_with(definition), "{marked}: {place}");
        let shown = client.ask_at("hover", "a.rules", &file(marked))["contents"]["value"].to_string();
        assert!(shown.contains(hover), "{marked}: {shown}");
    }
}

#[test]
fn fixes_are_code_actions() {
    let folder = Folder::with(&[]);
    let mut client = Client::start(&folder);
    for (marked, title, fixed) in [
        ("(('ishl', 𝑥, 0), 𝑥),\n(('iad‸', a, 0), a),", "Change `iad` to `iadd`", "(('iadd', a, 0), a),"),
        (
            "(('extract_u8', 𝑥, b), ('ushr', 𝑥, ‸b)),",
            "Change `b` to `'b@32'`",
            "(('extract_u8', 𝑥, 'b@32'), ('ushr', 𝑥, b)),",
        ),
        ("(('iadd', a, 0), a)‸\n(('imul', a, 1), a),", "Insert `,`", "(('iadd', a, 0), a),\n(('imul', a, 1), a),"),
    ] {
        let actions = client.ask_at("codeAction", "a.rules", marked);
        let [action] = &actions.as_array().unwrap()[..] else { panic!("{actions}") };
        let text = apply(&marked.replace('‸', ""), &action["edit"]["changes"][client.uri("a.rules")]);
        assert!(action["title"] == title && text.ends_with(fixed), "{action}: {text}");
    }
    assert_eq!(client.ask_at("codeAction", "a.rules", "‸\n(('iad', a, 0), a),"), json!([]));
}

#[test]
fn formatting_gives_what_fmt_does() {
    let folder = Folder::with(&[]);
    let mut client = Client::start(&folder);
    let untidy = include_str!("untidy.rules");
    for text in [untidy, &format!("\u{feff}(𝑥,𝑥),{}", untidy.replace('\n', "\r\n")), "\n\n"] {
        folder.write("copy.rules", text);
        folder.run(&["fmt", "copy.rules"]);
        assert_eq!(
            apply(text, &client.ask_at("formatting", "a.rules", &format!("‸{text}"))),
            folder.read("copy.rules")
        );
    }
    assert_eq!(client.ask_at("formatting", "a.rules", "(('ineg',a),a‸"), Value::Null);
}

#[test]
fn every_position_of_every_stage_of_typing_gets_an_answer() {
    let folder = Folder::with(&[]);
    let mut client = Client::start(&folder);
    let text = "let f(𝑥) = [𝑥 for é in 𝑥] # c\nfor s in [8] { (('~iadd@{s}(nsz).x', \"#b\", 1e-3), b, allow 'x') } ) include '";
    for (at, _) in text.char_indices() {
        for marked in [format!("{}‸", &text[..at]), format!("{}‸{}", &text[..at], &text[at..])] {
            assert!(client.ask_at("definition", "a.rules", &marked).is_array());
            assert!(!client.ask_at("hover", "a.rules", &marked).is_array());
        }
    }
    let beyond =
        json!({ "textDocument": { "uri": client.uri("a.rules") }, "position": { "line": 99, "character": 99 } });
    assert!(client.ask("textDocument/completion", beyond).is_array());
}
