//! `never-cheapest`, and the other lints on files with targets.

use rules_dsl::{Checked, Embedded};

const TARGET: &str = "option fast: bool conflict 'options->fast && options->lower_sub'
target t {
  register r: 32 holds low_bits at [16, 32]
  register zr: r holds zero_extended
  register spare: 32
  immediate small: int32 where ('$ult', x, 16)
  immediate wide: int32 limit 1
  immediate word: int32
  operand near: 32 = [r, small]
  operand far: 32 = [r, wide]
  operand unread: 32
  form doubled(a: r) -> near = ('$add', a, a)
  form asked(a: r) -> unread = a
  opcode li(i: word) -> r = i
  opcode add(a: r, b: near) -> r = ('$add', a, b)
  opcode both(a: far, b: far) -> r
  opcode neg(a: r) -> r = ('$sub', 0, a)
  opcode mul(a: r, b: r) -> r cost 3 = ('$mul', a, b)
  opcode leave(a: r) -> spare
  opcode back(a: spare) -> r
  for n in range(7) {
    opcode 'one{n}'(a: r) -> r cost n
    opcode 'two{n}'(a: r, b: r) -> r cost n
    opcode 'three{n}'(a: r, b: r, c: r) -> r cost n
    opcode 'far{n}'(a: far) -> r cost n
  }
}
select s to t { omit '*'
  ('#c', ('li', c)),
  (('iadd', a, b), ('add', a, b)),
  (('imul', a, b), ('mul', a, b)),
";

/// The text of each rule that is warned of, and the warning.
fn warnings(rules: &str) -> Vec<(String, String)> {
    let checked = crate::linted_without_loops(&format!("{TARGET}{rules} }}"));
    let said = checked.diagnostics.iter().map(|found| {
        assert_eq!(found.code, "never-cheapest", "{}", found.render(&checked.set.sources, false));
        (checked.set.sources.text(found.span).to_owned(), found.message.clone())
    });
    said.collect()
}

#[test]
fn a_rule_that_always_loses_is_reported_with_both_costs() {
    const DEARER: &str = "another cover of its search costs";
    for (others, rule, said) in [
        (
            "",
            "(('iadd', ('imul', a, b), c), ('three5', a, b, c))",
            "it costs 5, and another cover of its search costs 4",
        ),
        ("", "(('iadd', c, ('imul', a, b)), ('three5', a, b, c), 'options->fast')", DEARER),
        ("", "(('~iadd', 'a(is_used_once)', b), ('two2', a, b), where ('ult', a, b))", DEARER),
        ("", "(('iadd', a, b), ('two1', a, b))", "it costs 1, and another cover that costs 1 always wins the tie"),
        ("", "(('iadd', a, 3), ('one2', a))", "costs 2, and another cover of its search costs 1"),
        ("", "(('iadd', a, '#b(small)'), ('one2', a))", "costs 2, and another cover of its search costs 1"),
        ("", "(('iadd', a, 300), ('one3', a))", "costs 3, and another cover of its search costs 2"),
        ("", "(('iadd', a, a), ('one2', a))", DEARER),
        ("", "(7, ('neg', ('li', -7)))", DEARER),
        ("(('iadd', a, a), ('doubled', a)),", "(('iadd', ('iadd', a, a), b), ('two2', a, b))", "search costs 1"),
        ("(('ineg', a), ('zr', ('one1', a))),", "(('ineg', a), ('one2', a))", DEARER),
        ("(('ineg@16', a), ('one1', a)), (('ineg@32', a), ('one2', a)),", "(('ineg', a), ('one3', a))", "at most 2"),
        ("(('ineg', a), ('one1', a), 'fast || has_bfi'),", "(('ineg', a), ('one2', a), 'fast')", DEARER),
        ("(('ineg', a), ('one1', a), '!lower_sub'),", "(('ineg', a), ('one2', a), 'fast')", DEARER),
        ("(('ineg', a), ('far1', a)),", "(('ineg', a), ('far2', a))", DEARER),
        ("(a, ('zr', ('one1', a))),", "('a@16', ('zr', ('one2', a)))", DEARER),
        ("(a, ('zr', ('one1', a))),", "(a, ('zr', ('neg', a)))", "wins the tie"),
        ("", "('a@32', ('zr', ('one1', a)))", "costs 1, and another cover of its search costs 0"),
        ("", "(('ineg', a), ('leave', a))", "nothing reads a value in `spare`"),
        ("", "(a, ('leave', a))", "nothing reads a value in `spare`"),
    ] {
        let found = warnings(&format!("{others} {rule},"));
        assert!(matches!(&found[..], [(text, message)] if text == rule && message.contains(said)), "{rule}: {found:?}");
        assert_eq!(warnings(&format!("{others} {}, allow 'never-cheapest'),", &rule[..rule.len() - 1])), []);
    }
}

#[test]
fn a_rule_that_can_win_is_not() {
    for rules in [
        // The larger match wins a tie.
        "(('iadd', ('imul', a, b), c), ('three4', a, b, c))",
        "(('iadd', a, 300), ('one2', a))",
        // What the rule does not read may cost anything.
        "(('imul', a, 0), ('one6', ('li', 0)))",
        "(('ineg', 'a(is_used_once)'), ('one1', a)), (('ineg', a), ('one2', a))",
        "(('ineg', a), ('one1', a), where ('ult', a, 9)), (('ineg', a), ('one2', a))",
        "(('ineg@16', a), ('one1', a)), (('ineg', a), ('one2', a))",
        "(('~fneg', a), ('one1', a)), (('fneg', a), ('one2', a))",
        "(('fneg(nsz)', a), ('one1', a)), (('fneg', a), ('one2', a))",
        "(('ineg', a), ('one1', a), 'fast'), (('ineg', a), ('one2', a))",
        "(('ineg', a), ('one1', a)), (('ineg', a), ('zr', ('one2', a)))",
        "(a, ('zr', ('one2', a))), (('ineg', a), ('one1', 'a@zr')), (('ineg', a), ('one2', a))",
        "(a, ('zr', ('one1', a)), 'fast'), (a, ('zr', ('one2', a)))",
        "(('ineg', a), ('one1', a)), (('ineg', a), ('far2', a))",
        // With two literals, the rule of one instruction has to load one.
        "(('isub', a, b), ('both', a, b)), (('isub', a, b), ('two0', ('far1', a), ('far1', b)))",
        "(('ineg', a), ('both', a, 300)), (('ineg', a), ('far2', a))",
        "(('ineg', a), ('asked', a))",
        "(('ineg', a), ('leave', a)), (a, ('back', a))",
    ] {
        assert_eq!(warnings(&format!("{rules},")), [], "{rules}");
    }
}

/// A search of up to `depth` levels. It adds the variables that it has.
fn random_search(random: &mut fastrand::Rng, depth: u8, variables: &mut Vec<&str>) -> String {
    match random.u8(if depth == 2 {
        0..3
    } else if depth == 1 {
        0..8
    } else {
        3..8
    }) {
        0 => format!("('ineg', {})", random_search(random, depth - 1, variables)),
        op @ (1 | 2) => {
            let [a, b] = [(); 2].map(|()| random_search(random, depth - 1, variables));
            format!("('{}', {a}, {b})", if op == 1 { "iadd" } else { "imul" })
        }
        3 => random.choice(["3", "300", "'#k(small)'"]).unwrap().to_owned(),
        _ => {
            variables.push(random.choice(["a", "b", "c"]).unwrap());
            variables[variables.len() - 1].to_owned()
        }
    }
}

/// The selector never builds a rule that is warned of, in functions with shared values and literals.
#[test]
fn no_warning_is_false() {
    let (mut random, mut warned, mut built) = (fastrand::Rng::with_seed(1), 0, 0);
    for _ in 0..std::env::var("FILES").map_or(40, |count| count.parse().unwrap()) {
        let mut text = format!("{TARGET} (('ineg', a), ('neg', a)), (a, ('zr', ('one{}', a))),\n", random.u8(..3));
        for _ in 0..12 {
            let mut variables = Vec::new();
            let search = random_search(&mut random, 2, &mut variables);
            variables.sort();
            variables.dedup();
            let operands = variables.iter().map(|name| match random.u8(..6) {
                0 => format!("'{name}@zr'"),
                1 => format!("('far0', {name})"),
                _ => name.to_string(),
            });
            let (operands, cost) = (Vec::from_iter(operands).join(", "), random.u8(..7));
            let replacement = match (variables.len(), random.u8(..4)) {
                (0, _) => format!("('one{cost}', ('li', 1))"),
                (1, 0) => format!("('doubled', ('one{cost}', {operands}))"),
                (2, 0) => format!("('one{cost}', ('both', {operands}))"),
                (count, 1) => format!("('zr', ('{}{cost}', {operands}))", ["one", "two", "three"][count - 1]),
                (count, _) => format!("('{}{cost}', {operands})", ["one", "two", "three"][count - 1]),
            };
            text += &format!("({search}, {replacement}),\n");
        }
        let checked = crate::linted_without_loops(&(text.clone() + "}"));
        let warnings = Vec::from_iter(checked.diagnostics.iter().filter(|it| it.code == "never-cheapest"));
        let backend = nir_workbench::Backend::new(nir_workbench::Nir, &checked.set, "t", &[]).unwrap();
        for _ in 0..30 {
            let mut function =
                "func @f {\n%0:32 = input 0\n%1:32 = input 1\n%2:32 = const 3\n%3:32 = const 300\n%4:32 = const 301\n"
                    .to_owned();
            for value in 5..14 {
                let [a, b] = [(); 2].map(|()| if random.bool() { value - 1 } else { random.u8(..value) });
                let made = [format!("ineg %{a}"), format!("iadd %{a}, %{b}"), format!("imul %{a}, %{b}")];
                function += &format!("%{value}:32 = {}\n", random.choice(made).unwrap());
            }
            function += "output 0, %13\n}";
            for rule in backend.assemble_counting(&crate::support::function(&function), false).unwrap().1 {
                let span = backend.block.pass.rules[rule].origin.span;
                let warning = warnings.iter().find(|warning| warning.span == span);
                assert!(
                    warning.is_none(),
                    "{}\n{text}\n{function}",
                    warning.unwrap().render(&checked.set.sources, false)
                );
                built += 1;
            }
        }
        warned += warnings.len();
    }
    assert!(warned > 50 && built > 1000, "{warned} {built}");
}

fn toy(edit: impl Fn(&str) -> String) -> Checked {
    let files = [
        ("select/select.rules", &*edit(include_str!("../select/select.rules"))),
        ("select/target.rules", &*edit(include_str!("../select/target.rules"))),
        ("typed_ir/opcodes.rules", include_str!("../typed_ir/opcodes.rules")),
    ];
    let mut checked = rules_dsl::check(&Embedded(&files), files[0].0.as_ref(), None).unwrap();
    nir_workbench::lint(&mut checked).unwrap();
    checked
}

#[test]
fn a_right_selector_has_no_warning_and_a_dear_opcode_shows_the_cover_that_wins() {
    assert_eq!(crate::summary(&toy(str::to_owned)), "");
    let checked = toy(|text| text.replace("c: x) -> x cost 3", "c: x) -> x cost 5"));
    let [warning] = &checked.diagnostics[..] else { panic!("{}", crate::summary(&checked)) };
    let labels = Vec::from_iter(warning.labels.iter().map(|(span, said)| (checked.set.sources.text(*span), &**said)));
    let add = ("(('iadd', a, b), ('add', a, b))", "that cover has this rule, at cost 1");
    let mul = ("(('imul', a, b), ('mul', a, b))", "that cover has this rule, at cost 3");
    assert!(labels.contains(&add) && labels.contains(&mul), "{labels:?}");
    let fused = toy(|text| {
        text.replace(
            "place: x) -> x reads memory or traps = ('$add'",
            "place: x) -> x reads memory or traps cost 3 = ('$add'",
        )
    });
    assert!(matches!(&fused.diagnostics[..], [it] if it.message.ends_with("costs 2")), "{}", crate::summary(&fused));
}

#[test]
fn the_other_lints_see_select_rules() {
    let codes = |rules: &str| {
        let checked = crate::linted_without_loops(&format!("{TARGET}{rules} }}"));
        Vec::from_iter(checked.diagnostics.iter().map(|found| found.code))
    };
    assert_eq!(codes("(('ineg', a), ('neg', a), 'fast && lower_sub'),"), ["never-enabled"]);
    assert_eq!(codes("(('fmul', a, 2), ('neg', a)),"), ["integer-as-float"]);
    assert_eq!(codes("(('iand', a, true), ('neg', a)),"), ["accidental-variable"]);
    assert_eq!(codes("let idle = 1"), ["unused-let"]);
    assert_eq!(codes("} option slow: bool select s to t { (('ineg', a), ('neg', a), 'slow'),"), [""; 0]);
}

/// Nothing that `check`, `expand` and `fmt` run panics on a target or a selector with some words changed.
#[test]
fn damaged_targets_get_diagnostics_or_code() {
    let random = std::cell::RefCell::new(fastrand::Rng::with_seed(0));
    let mut accepted = 0;
    for _ in 0..std::env::var("FILES").map_or(12, |count| count.parse().unwrap()) {
        let checked = toy(|text| {
            let (words, mut random) =
                (Vec::from_iter(text.split_inclusive([',', '(', ')', ' ', '\n'])), random.borrow_mut());
            let mut damaged = words.clone();
            for _ in 0..random.u8(..5) {
                let at = random.usize(..words.len());
                let is_like = |word: &&&str| {
                    word.chars().last() == words[at].chars().last()
                        && word.starts_with('\'') == words[at].starts_with('\'')
                };
                damaged[at] = random.choice(Vec::from_iter(words.iter().filter(is_like))).unwrap();
            }
            _ = rules_ide::format("a.rules".as_ref(), &damaged.concat()).unwrap();
            damaged.concat()
        });
        let set = &checked.set;
        checked.diagnostics.iter().for_each(|found| _ = found.render(&set.sources, false));
        if checked.errors().next().is_none() {
            let mut target = rules_codegen::internal::Target::new(syn::parse_quote!(Program));
            target.conditions = Some(syn::parse_quote!(conditions));
            assert!(rules_codegen::internal::generate(set, &target).errors.is_empty());
            assert!(rules_dsl::internal::plan::Plan::new(set, set).display(set).to_string().contains("select "));
        }
        accepted += set.rules().count();
    }
    assert!(accepted > 100);
}
