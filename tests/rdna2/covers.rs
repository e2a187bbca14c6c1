//! What the passes and the selector make of small functions. `INSTA_UPDATE=always` refreshes what is expected.

use crate::{assembly, support};

/// A function of instructions that `;` parts. A name that none defines is an input, a number is a constant, and both
/// have the size of their instruction, unless they give one. The last value is the output.
fn function(case: &str) -> nir_core::Function {
    let (mut lines, mut known, mut last) = (Vec::new(), Vec::new(), "");
    for instruction in case.split("; ") {
        let (result, rest) = instruction.split_once(" = ").unwrap();
        let (name, bits) = result.split_once(':').unwrap_or((result, "32"));
        let (head, operands) = rest.strip_suffix(')').unwrap().split_once('(').unwrap();
        let operands = Vec::from_iter(operands.split(", ").map(|operand| {
            let (word, size) = operand.split_once(':').unwrap_or((operand, if bits == "1" { "32" } else { bits }));
            let (value, slot) = (word.split('.').next().unwrap(), lines.len());
            let constant = match word.parse::<f64>() {
                Ok(it) if word.contains('.') => {
                    Some(rules_runtime::internal::float::encode(it, size.parse().unwrap()).to_string())
                }
                parsed => (parsed.is_ok() || word.starts_with("0x")).then(|| word.to_owned()),
            };
            if let Some(constant) = constant {
                lines.push(format!("%{slot}:{size} = const {constant}"));
                return format!("%{slot}");
            }
            if !known.contains(&value) {
                known.push(value);
                lines.push(format!("%{value}:{size} = input {slot}"));
            }
            format!("%{word}")
        }));
        lines.push(format!("%{name}:{bits} = {head} {}", operands.join(", ")));
        known.push(name);
        last = name;
    }
    support::function(&format!("func @f {{\n{}\noutput 0, %{last}\n}}", lines.join("\n")))
}

fn instructions(case: &str) -> Vec<String> {
    let text = assembly(&function(case));
    let lines =
        text.lines().filter(|line| line.starts_with("  ") && !line.contains("input") && !line.contains("output"));
    lines.map(str::to_owned).collect()
}

#[test]
fn each_case_has_its_instructions() {
    let said = |line: &str| match line.starts_with('#') {
        true => format!("{line}\n"),
        false => format!("{line}\n{}\n", instructions(line).join("\n")),
    };
    insta::with_settings!({ snapshot_path => "", prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!("covers", String::from_iter(include_str!("covers.txt").lines().map(said)));
    });
}

#[test]
fn each_insert_is_one_instruction_nested_or_not() {
    let inner = "p = iand(m, a); q = inot(m); r = iand(q, b); s = ior(p, r)";
    for (case, inserts, all) in [
        (inner.to_owned(), 1, 1),
        (format!("{inner}; t = iand(n, c); u = inot(n); v = iand(u, s); w = ior(t, v)"), 2, 2),
        (format!("{inner}; t = iand(n, s); u = inot(n); v = iand(u, c); w = ior(t, v)"), 2, 2),
        ("p = iand(a, 0xff); q = iand(b, 0xffffff00); r = ior(p, q); s = iand(r, 0xf00fffff); t = iand(c, 0x0ff00000); u = ior(s, t)".to_owned(), 2, 2),
        ("p = ishl(b, 10); q = ixor(p, a); r = iand(q, 0xffc00); s = ixor(r, a); t = ishl(c, 20); u = ixor(t, s); v = iand(u, 0x3ff00000); w = ixor(v, s)".to_owned(), 2, 4),
        ("p = bitfield_insert(a, b, 8, 4); q = bitfield_insert(p, c, 16, 4)".to_owned(), 2, 4),
    ] {
        let lines = instructions(&case);
        assert_eq!((lines.iter().filter(|it| it.contains("v_bfi_b32")).count(), lines.len()), (inserts, all), "{case}: {lines:#?}");
    }
}
