//! Opcodes and conditions from the tree at hand, and from a file of meanings.

use std::fs;

use crate::{Import, Run, file_of, nir_rules};

/// An opcode's name, its operands' types and then its result's, and its C.
type Opcode<'a> = (&'a str, &'a str, &'a str);

/// Imports rules in a tree that has these opcodes and other files.
fn in_tree(opcodes: &[Opcode<'_>], files: &[(&str, &str)], rules: &str, arguments: &[&str]) -> Import {
    let mut module = "from types import SimpleNamespace
opcodes = {}
def add(name, types, c):
    *operands, result = [(spelt.partition('x')[0], int(spelt.partition('x')[2] or 0)) for spelt in types.split()]
    opcodes[name] = SimpleNamespace(
        input_types=[it[0] for it in operands], input_sizes=[it[1] for it in operands], output_type=result[0],
        output_size=result[1], const_expr=c, algebraic_properties='2src_commutative' * (name in ['umin', 'fmul', 'iadd']))
"
    .to_owned();
    module.extend(opcodes.iter().map(|opcode| format!("add{opcode:?}\n")));
    Import::of_files(&[&[("nir_opcodes.py", &*module), ("in.py", &file_of(rules))], files].concat(), arguments)
}

impl Import {
    fn command(&self, line: &str) -> Run {
        nir_rules(self.directory.path(), &Vec::from_iter(line.split(' ')))
    }

    fn verdicts(&self) -> Vec<String> {
        assert_eq!(self.run.status, 0, "{}", self.run.stderr);
        let records = self.command("prove out.rules --no-cache --format json").stdout;
        let records = records.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
        let rules = records.filter(|record| record["rule"].as_str().is_some_and(|rule| rule.starts_with('(')));
        rules.map(|record| record["verdict"].as_str().unwrap().to_owned()).collect()
    }

    /// What `op` folds to, at a result of that shape, or `None` if it stays. Each operand is `SHAPE = const LANES`.
    fn folded(&self, op: &str, shape: &str, operands: &[&str]) -> Option<String> {
        let constants = String::from_iter(operands.iter().enumerate().map(|(at, text)| format!("%{at}:{text}\n")));
        let reads = Vec::from_iter((0..operands.len()).map(|at| format!("%{at}"))).join(", ");
        let function = format!("func @f {{\n{constants}%9:{shape} = {op} {reads}\noutput 0, %9\n}}\n");
        fs::write(self.directory.path().join("f.nir"), function).unwrap();
        let run = self.command("opt f.nir --rules out.rules");
        assert_eq!(run.status, 0, "{}{}", self.run.stderr, run.stderr);
        let lanes = run.stdout.lines().find_map(|line| line.split_once("const ")).filter(|_| !run.stdout.contains(op));
        lanes.map(|(_, lanes)| lanes.split('#').next().unwrap().trim().to_owned())
    }
}

#[test]
fn a_new_opcode_computes_what_its_c_does() {
    // The C, its types, the size of the unsized ones, the operands and the result.
    let cases: [(&str, &str, u8, &[u64], u64); 16] = [
        ("(src0 + src1) >> 1", "uint uint uint", 8, &[0xff, 0xff], 0xff),
        ("(src0 + src1) >> 1", "uint uint uint", 32, &[0xffff_ffff, 1], 0),
        ("src0 < 1u", "int uint", 32, &[0xffff_ffff], 0),
        ("src0 < 1l", "int uint", 32, &[0xffff_ffff], 1),
        ("src0 * sizeof(src0) + bit_size", "int int", 16, &[3], 22),
        ("src0 >> 4", "int int", 1, &[1], 1),
        ("(int8_t)src0 / -2 % 5", "uint uint", 64, &[0xf2], 2),
        ("src1 ? -src0 : +src0", "int bool32 int", 32, &[1, 0xffff_ffff], 0xffff_ffff),
        ("/* Halves. */ src0 * .5e0f // No more.", "float float", 16, &[0x4400], 0x4000),
        ("(src0 + 1e-10) - src0 > 0", "float bool32", 32, &[0x3f80_0000], 0xffff_ffff),
        ("(src0 + 1e-10f) - src0 > 0", "float bool32", 32, &[0x3f80_0000], 0),
        ("CLAMP(floorf(src0), -4, INT8_MAX)", "float int", 32, &[0xc020_0000], 0xffff_fffd),
        ("dst = 0; for (int i = 0; i < bit_size; ++i) if (src0 >> i & 1) dst += 2;", "uint uint", 64, &[0xf1], 10),
        ("int i = 0; while (i < 8) { if (src0 >> i < 3) break; i++; } dst = i;", "uint uint", 32, &[40], 4),
        ("int x = 1, y; if (src0) { int x = 5; y = x; } else y = 7; dst = y *= x + 1;", "uint uint", 32, &[9], 10),
        ("sign_of(src0) + sign_of(src1) * 4", "int int int", 32, &[0x8000_0000, 6], 3),
    ];
    let names = Vec::from_iter((0..cases.len()).map(|index| format!("op{index}_acme")));
    let opcodes = Vec::from_iter(cases.iter().zip(&names).map(|(case, name)| (&**name, case.1, case.0)));
    let rule = |(case, name): (&(_, _, _, &[u64], _), _)| {
        format!("(('{name}', {}), 0, 'never')", &"a, b"[..case.3.len() * 3 - 2])
    };
    let folder =
        "static inline int\nsign_of(int x)\n{\n   if (x < 0) {\n      return -1;\n   }\n   return x != 0;\n}\n";
    let rules = Vec::from_iter(cases.iter().zip(&names).map(rule)).join(",\n");
    let import = in_tree(&opcodes, &[("nir_constant_expressions.py", folder)], &rules, &["--strict"]);
    for ((c, types, bits, operands, expected), name) in cases.iter().zip(&names) {
        let sizes = Vec::from_iter(types.split(' ').map(|ty| if ty == "bool32" { 32 } else { *bits }));
        let operands =
            Vec::from_iter(operands.iter().zip(&sizes).map(|(value, bits)| format!("{bits} = const {value:#x}")));
        let folded =
            import.folded(name, &sizes[sizes.len() - 1].to_string(), &Vec::from_iter(operands.iter().map(|it| &**it)));
        assert_eq!(folded, Some(format!("{expected:#x}")), "`{c}`\n{}", import.run.stderr);
    }
}

#[test]
fn vectors_have_members() {
    let opcodes = [("turn_acme", "uintx2 uintx3", "dst.x = src0.y; dst.y = dst.z = src0.x; dst.z |= 8;")];
    let import = in_tree(&opcodes, &[], "(('turn_acme.x', a), 'a.y')", &[]);
    assert_eq!(import.folded("turn_acme", "16x3", &["16x2 = const 0x1, 0x2"]).unwrap(), "0x2, 0x1, 0x9");
    assert_eq!(import.verdicts(), ["proved"]);
}

#[test]
fn poison_and_what_c_leaves_undefined_are_outside_the_domain() {
    let opcodes = [
        ("half_acme", "uint32 uint32", "dst = src0 / 2; if (src0 & 1) poison = true;"),
        ("shift_acme", "uint32 uint32 uint32", "src0 << src1"),
        ("safe_acme", "uint32 uint32 uint32", "src1 < 32 && src0 >> src1 ? 1 : 0"),
    ];
    let rules = "(('half_acme', a), ('ushr', ('iadd', a, 1), 1)), (('ushr@32', a, 1), ('half_acme', a)),
        (('shift_acme', a, b), ('ishl', a, b)), (('ishl@32', a, b), ('shift_acme', a, b)),
        (('imul@32', a, 0), ('safe_acme', a, 40))";
    assert_eq!(in_tree(&opcodes, &[], rules, &[]).verdicts(), ["proved", "refuted", "proved", "refuted", "proved"]);
}

#[test]
fn rules_are_judged_by_the_tree_s_meaning_of_a_standard_opcode() {
    let with = |c| in_tree(&[("umin", "uint uint uint", c)], &[], "(('umin', a, 0), 0)", &[]);
    let same = with("MIN2(src0, src1)");
    assert!(!same.text().contains("opcode") && !same.run.stderr.contains("umin"));
    assert_eq!(same.verdicts(), ["proved"]);
    let swapped = with("MAX2(src0, src1)");
    assert!(swapped.run.stderr.contains("; at size 32, and also at 1, 8, 16, 64"), "{}", swapped.run.stderr);
    assert_eq!(swapped.verdicts(), ["refuted"]);
    let gate = swapped.command("prove in.py --no-cache");
    assert!(gate.status == 1 && gate.stderr.contains("note: in this tree umin(0x"), "{}", gate.stderr);
    let special = with("src0 == 0x12345678 ? src0 : MIN2(src0, src1)");
    assert!(special.run.stderr.contains("umin(0x12345678, "), "{}", special.run.stderr);
    assert_eq!(special.verdicts(), ["refuted"]);
}

#[test]
fn a_smaller_domain_is_a_difference_and_the_promises_of_flags_stay() {
    let opcodes = [("iadd", "int int int", "dst = src0 + src1; poison = src0 == 77 && src1 == 77;")];
    let rules = "(('ishl@32', a, 1), ('iadd', a, a)), (('ult', ('iadd(no_unsigned_wrap)', a, b), a), False)";
    let import = in_tree(&opcodes, &[], rules, &[]);
    assert!(import.run.stderr.contains("iadd(0x4d, 0x4d) is poison, and here 0x9a"), "{}", import.run.stderr);
    assert_eq!(import.verdicts(), ["refuted", "proved"]);
}

#[test]
fn some_differences_are_none() {
    let opcodes = [
        ("frsq", "float float", "bit_size < 64 ? 1 / sqrtf(src0) : 1 / sqrt(src0)"),
        ("fneg", "float float", "isnan(src0) ? NAN : -src0"),
        ("udiv", "uint uint uint", "src1 ? src0 / src1 : 99"),
    ];
    let import = in_tree(&opcodes, &[], "(('udiv', ('frsq', ('fneg', a)), 1), a)", &[]);
    assert!(!import.run.stderr.contains("opcodes"), "{}", import.run.stderr);
}

#[test]
fn an_old_conversion_has_all_its_sizes() {
    let opcodes = [("i2b1", "int bool1"), ("i2b8", "int bool8"), ("i2b16", "int bool16"), ("i2b32", "int bool32")];
    let opcodes = opcodes.map(|(name, types)| (name, types, "src0 != 0"));
    let import =
        in_tree(&opcodes, &[], "(('i2b', ('ineg', a)), ('i2b', a)), (('i2b32', ('inot', a)), ('i2b', a))", &[]);
    assert_eq!(import.verdicts(), ["proved", "refuted"]);
    assert_eq!(import.folded("i2b16", "16", &["64 = const 0x100000000"]).unwrap(), "0xffff");
}

#[test]
fn c_that_is_out_of_reach_leaves_a_signature_and_a_reason() {
    let deep = format!("{}src0{}", "(".repeat(1000), ")".repeat(1000));
    let cases = [
        ("mystery(src0)", "`mystery` is not known"),
        ("0", "it is no function of its operands"),
        ("switch (src0) { default: dst = 1; }", "it is not plain C"),
        ("int parts[2] = { src0, 1 }; dst = 1;", "it has an array"),
        ("for (dst = 0; dst < src0; dst++);", "the count of a loop depends on the operands"),
        ("while (1) dst = src0;", "it takes more than 16384 steps"),
        ("dst = src0; for (int i = 0; i < 40; i++) dst *= dst + 1;", "it is too large as one term"),
        ("again(src0)", "calls nest more than 8 deep"),
        ("dst = src0; break;", "it jumps out of the opcode"),
        ("MIN2(src0)", "`MIN2` takes 2 arguments"),
        ("(float)src0 & 1", "`&` takes no floats"),
        (&format!("mystery{deep}"), "`mystery` is not known"),
    ];
    let folder = [("nir_constant_expressions.py", "static int again(int x) {\n   return again(x);\n}\n")];
    for (c, reason) in cases {
        let import = in_tree(&[("odd_acme", "uint32 uint32", c)], &folder, "(('odd_acme', a), a)", &[]);
        assert!(import.run.stderr.contains(&format!("can give:\n  odd_acme: {reason}\n")), "{}", import.run.stderr);
        assert!(import.text().contains("opcode odd_acme(src0: uint32) -> uint32\n"));
    }
}

#[test]
fn a_file_of_meanings_is_laid_over_each_import() {
    let opcodes = [("odd_acme", "uint32 uint32", "mystery(src0) + 1"), ("even_acme", "uint32 uint32", "asm(src0)")];
    let rules = "(('odd_acme', 'a(is_small)'), ('ior', ('even_acme', a), 1)),
        (('imul', a, '#b(uint)'), a, TransformCondExpr('mystery(b) == 2 && a->bit_size == 32'))";
    assert_eq!(in_tree(&opcodes, &[], rules, &[]).verdicts(), ["unknown", "unknown"]);
    let meanings = "constant mystery(x: uint32) -> uint32 = ('ishl', x, 1)
        opcode even_acme(a: uint32) -> uint32 = ('isub', ('odd_acme', a), 1)
        condition is_small(x: uint) = known ('ult', x, 100)";
    let import = in_tree(&opcodes, &[("m.rules", meanings)], rules, &["--meanings", "m.rules"]);
    assert_eq!(import.verdicts(), ["proved", "refuted"]);
    assert!(!import.text().contains("extern") && !import.run.stderr.contains("without a meaning"));
    assert_eq!(import.command("import in.py --meanings m.rules").stdout, import.text());
    assert!(import.command("prove in.py --no-cache --meanings m.rules").stderr.contains("1 proved"));
    assert_eq!(import.command("import in.py --meanings m.rules -o m.rules").status, 2);
}

#[test]
fn a_fault_in_the_meanings_has_its_line() {
    for (text, expected) in [
        ("\nopcode odd(a: uint) -> uint = ('absent', a)", "m.rules:2: unknown opcode `absent`"),
        ("\n\n(('ineg', a), a),", "m.rules:3: a file of meanings has no rules"),
        ("condition odd(x) = ('ine', x,", "m.rules:1: "),
    ] {
        let import = in_tree(&[], &[("m.rules", text)], "(('iabs', a), a)", &["--meanings", "m.rules"]);
        assert!(import.failure().starts_with(&format!("error: {expected}")), "{}", import.failure());
    }
}

#[test]
fn a_rule_that_cannot_run_is_left_out_and_counted() {
    let rules = "(('iabs', 'a(is_uniform)'), 0), (('inot', 'a(is_uniform)'), 0),\n(('iabs', a), a),\n(('inot', a), ('u2u8', a))";
    let import = Import::of_rules(rules);
    assert!(import.removes("iabs", "%0:32 = input 0\n%9:32 = iabs %0", &[]));
    for command in ["opt f.nir", "coverage f.nir", "report f.nir", "why in.py:3 f.nir"] {
        let run = import.command(&format!("{command} --rules in.py"));
        let counts = ["`is_uniform` is written in Rust", "2 rules left out", "in.py:4:", "1 rule left out"];
        assert!(run.status == 0 && counts.iter().all(|it| run.stderr.matches(it).count() == 1), "{}", run.stderr);
    }
}

#[test]
fn the_tree_s_header_tells_what_its_conditions_mean() {
    let rules = "(('fsat', 'a(is_zero_to_one)'), a), (('umod', 'a(is_unsigned_multiple_of_4)', 4), 0),
        (('fsub', 'a(is_finite)', a), 0.0), (('fsqrt', 'a(is_a_number_not_negative)'), a)";
    let newer = "nir_analyze_fp_class nir_def_num_lsb_zero nir_alu_instr_is_nan_preserve";
    let imports = ["", newer].map(|header| in_tree(&[], &[("nir_search_helpers.h", header)], rules, &[]));
    for (op, body, expected) in [
        ("fsat", "%1:32 = slt %0, %0\n%9:32 = fsat %1", [false, true]),
        ("umod", "%1:32 = const 0x4\n%2:32 = imul %0, %1\n%9:32 = umod %2, %1", [false, true]),
        ("fsub", "%9:32 = fsub %0, %0", [false, true]),
        ("fsub", "%9:32 = keep_inf fsub %0, %0", [false, false]),
        ("fsub", "%1:32 = fsat %0\n%9:32 = keep_inf keep_nan fsub %1, %1", [true, true]),
        ("fsqrt", "%1:32 = fabs %0\n%9:32 = fsqrt %1", [false, true]),
        ("fsqrt", "%1:32 = fabs %0\n%9:32 = keep_nan fsqrt %1", [false, false]),
        ("fsqrt", "%9:32 = fsqrt %0", [false, false]),
    ] {
        let removed = imports.each_ref().map(|import| import.removes(op, &format!("%0:32 = input 0\n{body}"), &[]));
        assert_eq!(removed, expected, "{body}");
    }
}

#[test]
fn newer_conditions_hold_where_they_say() {
    let vector = |lanes: &str| format!("%1:32 = const 0x0\n%2:32x2 = vec2 {lanes}\n%9:32 = fsum2 %2");
    let bytes = |lane| format!("%1:8x4 = unpack_32_4x8 %0\n%2:8 = inot %1.{lane}\noutput 1, %2\n%9:8 = ineg %1.y");
    let twice = "%1:32 = ineg %0\noutput 1, %1\n%9:32 = inot %1";
    let cases: [(&str, &str, &str, &str); 6] = [
        ("('fsum2', 'a(y_is_zero)'), 'a.x'", "fsum2", &vector("%0, %1"), &vector("%1, %0")),
        ("('ineg', ('unpack_32_4x8(xz_components_unused).y', a)), 0", "ineg", &bytes('w'), &bytes('z')),
        (
            "('inot', ('ineg', 'a(has_multiple_uses)')), a",
            "inot",
            twice,
            "output 1, %0\n%1:32 = ineg %0\n%9:32 = inot %1",
        ),
        ("('inot', 'a(cannot_add_output_modifier)'), a", "inot", twice, "%1:32 = fneg %0\n%9:32 = inot %1"),
        (
            "('fsqrt(is_not_only_used_by_fadd)', a), a",
            "fsqrt",
            "%9:32 = fsqrt %0",
            "%1:32 = fsqrt %0\n%9:32 = fadd %1, %0",
        ),
        ("('fneg', 'a(is_le_pos_one)'), a", "fneg", "%1:32 = fsat %0\n%9:32 = fneg %1", "%9:32 = fneg %0"),
    ];
    for (rule, op, holds, fails) in cases {
        let import = Import::of_rules(&format!("({rule})"));
        let removed = [holds, fails].map(|body| import.removes(op, &format!("%0:32 = input 0\n{body}"), &[]));
        assert_eq!(removed, [true, false], "{rule}");
    }
}
