//! Python that is pasted into a rule file is named, with its spelling here.

use crate::support::{check, fixed};

const RULE: &str = "(('ineg', ('ineg', a)), a)";

#[test]
fn the_fix_leaves_the_rules_that_were_meant() {
    for (text, named) in [
        ("optimizations = [\n   RULE,\n]", "`optimizations =`"),
        ("optimizations = [  # why\n   RULE,\n]", "`optimizations =`"),
        ("optimizations += [\n   RULE,\n]", "`optimizations +=`"),
        ("optimizations.extend([\n   RULE,\n])", "`optimizations.extend(…)`"),
        ("late.append(RULE)", "`late.append(…)`"),
        ("a = 'a'\nRULE", "`a =`"),
        ("for n in ['neg'] { (('ineg', (f'i{n}', a)), a), }", "an f-string"),
        ("let x = 1 + \\\n  2\nRULE", "a `\\`"),
    ] {
        let text = text.replace("RULE", RULE);
        let [error] = &check(&text).diagnostics[..] else { panic!("{text} has not one error") };
        assert!(error.message.starts_with(named) && error.notes[0].contains("nir-rules import"), "{error:?}");
        let set = check(&fixed(&text, error)).into_result().unwrap();
        assert_eq!(set.rules().map(|rule| rule.display(&set).to_string()).collect::<Vec<_>>(), [RULE], "{text}");
    }
}

#[test]
fn each_idiom_gets_one_error_that_names_it() {
    for (text, named, advice) in [
        ("for s in [16] { (('iadd@{}'.format(s), a, 0), a), }", "`.format`", "'iadd@{size}'"),
        ("for s in [16] { (('iadd@%d' % s, a, 0), a), }", "`%`", "'iadd@{size}'"),
        ("for s in [16] { (('iadd@' + str(s), a, 0), a), }", "`str`", "'iadd@{size}'"),
        ("for s in [16] { (('iadd@' + s, a, 0), a), }", "a string", "'iadd@{…}'"),
        ("for s in [16] { (('iadd@{s:d}', a, 0), a), }", "`{`", "without a format"),
        ("for s in [16]:\n    optimizations.extend([])\n", "`:`", "braces"),
        ("if True { } else { }", "`else`", "opposite test"),
        ("from math import pi", "`from`", "include"),
        ("def twice(x):\n    return x\n", "`def`", "let NAME(x, …)"),
        ("let twice = lambda x: x", "`lambda`", "let NAME(x, …)"),
        ("(('fmul', a, math.inf), a),", "`math.inf`", "float('inf')"),
        ("for x, y in itertools.product([1], [2]) { }", "`itertools.product`", "nest"),
        ("print(nir_algebraic.AlgebraicPass('p', rules).render())", "AlgebraicPass", "pass NAME"),
        ("let inverse = {'ilt': 'ige'}", "a dictionary", "pairs"),
        ("let rest = [1, 2][1:]", "a slice", "range"),
        ("let three = [a] * 3", "a number", "to repeat"),
        ("if 1 not in [2] { }", "`not in`", "not (x in list)"),
        ("let each = (x for x in [1])", "a generator", "a list"),
        ("\"\"\"What this is\nfor (and why).\"\"\"\n", "triple quotes", "`#`"),
        ("// What this is for.\n", "C's style", "`#`"),
        ("(('fneg', a.x), a),", "a swizzle", "'a.x'"),
        ("lett x = 1", "`lett`", "`let`"),
    ] {
        let [error] = &check(text).diagnostics[..] else { panic!("{text} has not one error") };
        let help = error.help.as_deref().unwrap_or_default();
        assert!(error.message.contains(named) && help.contains(advice), "{text}\n{error:?}");
    }
}
