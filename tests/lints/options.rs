use crate::{linted_without_loops, support};

const OPTIONS: &str = "option p: bool option q: bool = True option n: int = 2
option e: enum(red, green, blue) option f: flags(one, two, four)\n";

fn is_called_never_true(declarations: &str, test: &str) -> bool {
    let checked = linted_without_loops(&format!("{OPTIONS}{declarations}\n(('iadd', a, 0), a, '{test}')"));
    assert!(checked.errors().next().is_none(), "{test}: {:?}", checked.diagnostics);
    checked.diagnostics.iter().any(|found| found.code == "never-enabled")
}

#[test]
fn integers_are_judged_only_where_that_is_certain() {
    assert!(is_called_never_true("", "n > 4 && n < 5"));
    assert!(is_called_never_true("", "n && n == 0"));
    assert!(is_called_never_true("conflict 'n < -1'", "n == -7"));
    assert!(!is_called_never_true("", "n > 4 && n < 6"));
    assert!(!is_called_never_true("", "n + n == 1000"));
    assert!(!is_called_never_true("", "(n & 0x30) == 0x10 && n > 0x1000"));
    assert!(!is_called_never_true("", "n > ffma_max_uses + 100"));
}

#[test]
fn wide_flag_sets_are_no_harder() {
    let members: Vec<String> = (0..63).map(|bit| format!("m{bit}")).collect();
    let declaration = format!("option wide: flags({})", members.join(", "));
    assert!(is_called_never_true(&declaration, "(wide & m62) && !(wide & (m61 | m62))"));
    assert!(!is_called_never_true(&declaration, "(wide & (m61 | m62)) && !(wide & m61)"));
}

fn expression(rng: &mut fastrand::Rng, depth: u32) -> String {
    let comparison = rng.choice(["==", "!=", "<", "<=", ">", ">="]).unwrap();
    let flags = rng.choice(["one", "two", "(one | four)", "~two"]).unwrap();
    match rng.u8(..if depth == 0 { 6 } else { 12 }) {
        0 => "p".to_owned(),
        1 => "q".to_owned(),
        2 => format!("n {comparison} {}", rng.i8(-2..3)),
        3 => format!("e {comparison} {}", rng.choice(["red", "green", "blue"]).unwrap()),
        4 => format!("(f & {flags})"),
        5 => format!("(f {} {flags}) == {}", rng.choice(["&", "|", "^"]).unwrap(), rng.choice(["one", "two"]).unwrap()),
        6 | 7 => format!("!({})", expression(rng, depth - 1)),
        8 => format!("({} || {})", expression(rng, depth - 1), expression(rng, depth - 1)),
        _ => format!("({} && {})", expression(rng, depth - 1), expression(rng, depth - 1)),
    }
}

#[test]
fn never_true_agrees_with_trying_all_options() {
    let (mut rng, mut never) = (fastrand::Rng::with_seed(3), 0);
    for _ in 0..300 {
        // The defaults are allowed, so the conflict never refuses everything.
        let conflict = format!("conflict 'p && {}'", expression(&mut rng, 1));
        let test = format!("{} && {}", expression(&mut rng, 3), expression(&mut rng, 3));
        let set = support::rules(&format!("{OPTIONS}{conflict}\n(('iadd', a, 0), a, '{test}')"));
        let mut values: Vec<i64> = set.options.iter().map(|option| option.default).collect();
        let first = set.option("p").unwrap();
        let can_hold = (0..2 * 2 * 7 * 3 * 8).any(|case: i64| {
            values[first..].copy_from_slice(&[case % 2, case / 2 % 2, case / 4 % 7 - 3, case / 28 % 3, case / 84]);
            set.passes[0].rules[0].enabled.as_ref().unwrap().holds(&values)
                && !set.conflicts.iter().any(|conflict| conflict.holds(&values))
        });
        assert_eq!(is_called_never_true(&conflict, &test), !can_hold, "{conflict}\n{test}");
        never += usize::from(!can_hold);
    }
    assert!((30..270).contains(&never), "{never}");
}
