//! Each limit of `docs/limits.md` is refused in a few words, under caps on memory and on CPU time.

use rayon::prelude::*;

use crate::{Folder, Ran};

/// 1 GiB of address space, of which idle stacks and heaps take a part, and 20 seconds.
const CAPS: &str = "ulimit -v 1048576; ulimit -t 20; export RAYON_NUM_THREADS=2";

fn assert_refused(ran: &Ran, file: &str, words: &str) {
    let is_clear = ran.errors.contains(file) && ran.errors.contains(words) && ran.errors.len() < 20_000;
    assert!(
        ran.status != 0 && is_clear,
        "expected {words:?}, found {}",
        &ran.errors[..ran.errors.floor_char_boundary(2000)]
    );
}

fn numbered(count: usize, pattern: &str) -> String {
    (0..count).map(|number| pattern.replace('§', &number.to_string()).replace('¶', &(number + 1).to_string())).collect()
}

#[test]
fn a_rule_file_past_a_limit_is_refused() {
    let cases = [
        (format!("(('ineg', {}), 0),", "a".repeat(1 << 20)), "longer than 4096 bytes"),
        (format!("let s0 = 'x'\n{}", numbered(13, "let s¶ = s§ + s§\n")), "longer than 4096 bytes"),
        ("a,".repeat(15 << 20), "more than 2000000 brackets, commas and operators"),
        ("(".repeat(1 << 20), "nested more than 128 deep"),
        ("if True {\n".repeat(100_000), "nested more than 128 deep"),
        (format!("let x = {}1", "1 + ".repeat(10_000)), "nested more than 128 deep"),
        ("(reduce('iadd', [a for i in range(200)]), a),".to_owned(), "nested more than 128 deep"),
        (
            "let both(x) = ('iadd', x, x)\n".to_owned() + &format!("({}a{}, a)", "both(".repeat(15), ")".repeat(15)),
            "more than 16384 nodes",
        ),
        (
            format!(
                "opcode o0(a: int) -> int = ('ineg', a)\n{}",
                numbered(40, "opcode o¶(a: int) -> int = ('o§', ('o§', a))\n")
            ),
            "more than 16384 primitives",
        ),
        (
            format!(
                "opcode o0(a: int) -> int = ('ineg', a)\n{}",
                numbered(12, "opcode o¶(a: int) -> int = ('o§', ('o§', a))\n")
            ) + "for i in range(1960) { (('ineg', a), a, where ('ieq', ('o12', a), 0)), }",
            "more than 8000000 primitives",
        ),
        ("for i in range(100001) { (('ineg', i), 0), }".to_owned(), "more than 100000 rules"),
        ("for i in range(10001) { option 'o{i}': bool }".to_owned(), "more than 10000 declarations"),
        ("for i in range(1001) { pass 'p{i}' { } }".to_owned(), "more than 1000 passes"),
        ("for i in range(10 ** 18) { }".to_owned(), "more than 8000000 steps"),
        ("let all = [range(7000000) for i in range(1000)]".to_owned(), "more than 8000000 steps"),
        (format!("opcode wide({}) -> int", numbered(17, "a§: int, ")), "at most 16 operands"),
        ("opcode wide(a: intx17) -> int".to_owned(), "at most 16 lanes"),
        (format!("option many: flags({})", numbered(64, "m§, ")), "at most 63 members"),
        (format!("option many: enum({})", numbered(1025, "m§, ")), "at most 1024 members"),
        ("x ?\n".repeat(100_000), "the rest of this file is not read"),
    ];
    cases.into_par_iter().for_each(|(text, words)| {
        assert_refused(
            &Folder::with(&[("big.rules", &text)]).run_within(CAPS, &["check", "big.rules"]),
            "big.rules",
            words,
        );
    });
}

#[test]
fn includes_past_a_limit_are_refused() {
    let folder = Folder::with(&[("endless.rules", "include '/dev/zero'")]);
    (0..200).for_each(|number| folder.write(&format!("{number}.rules"), format!("include '{}.rules'", number + 1)));
    assert_refused(&folder.run_within(CAPS, &["check", "0.rules"]), "128.rules", "nested more than 128 deep");
    assert_refused(&folder.run_within(CAPS, &["check", "endless.rules"]), "endless.rules", "larger than 32 MiB");
}

#[test]
fn a_file_that_is_too_large_is_refused() {
    let folder = Folder::with(&[]);
    for (command, file, words) in [("check", "big.rules", "32 MiB"), ("fmt", "big.rules", "32 MiB")] {
        std::fs::File::create(folder.path(file)).unwrap().set_len(8 << 30).unwrap();
        assert_refused(&folder.run_within(CAPS, &[command, file]), file, words);
    }
}

#[test]
fn many_errors_cost_no_more_than_their_number() {
    for text in [numbered(3000, "(('iadd', a, §), b), "), numbered(1500, "(('iadd@32', a, §), a),\n").repeat(2)] {
        let ran = Folder::with(&[("a.rules", &text)]).run_within(CAPS, &["check", "--deny-warnings", "a.rules"]);
        assert!(ran.status == 1 && ran.errors.matches("]: ").count() >= 1500 && ran.errors.len() < 3000 * 1000);
    }
}

#[test]
fn a_search_for_loops_that_leaves_rules_out_says_so_and_fails_nothing() {
    let text = "let sum(x) = reduce('iadd', [reduce('iadd', [x for i in range(16)]) for j in range(16)])
        for k in [1, 2] { (('imul', sum(a), k), ('imul', a, 256 * k)), }";
    let ran = Folder::with(&[("a.rules", text)]).run(&["check", "--deny-warnings", "a.rules"]);
    assert!(
        ran.errors.starts_with("note[loops-unsearched]: the search for loops did not start from this rule and 1 more"),
        "{ran:?}"
    );
    assert!(ran.status == 0 && ran.errors.ends_with("0 errors, 0 warnings; 2 rules accepted\n"));
}
