//! Ill-formed `.nir` is refused with its place and cause.

#[test]
fn errors_name_their_place_and_cause() {
    for (body, expected) in [
        ("%1:32 = fadd %0", "3:1: `fadd` takes 2 operands, but has 1"),
        ("%1:16 = fadd %0, %0", "3:1: this `fadd` gives the shape `:32`, not `:16`"),
        ("%1:32x2 = fneg %0", "3:1: operand 1 of `fneg` has the shape `:32`, but must have `:32x2`"),
        ("%1:8 = u2u8 %0; %2:8 = fneg %1", "4:1: `fneg` works on 16, 32 or 64 bits, not 8"),
        ("%1:8 = u2u8 %0; %2:32 = ishl %0, %1", "4:1: operand 2 of `ishl` has the shape `:8`, but must have `:32`"),
        ("%1:32 = fneg %0.y", "3:1: operand 1 reads `.y` of a value that has 1 lane"),
        ("%1:32 = fneg %0.q", "3:17: expected 1 to 16 of the letters `xyzwefghijklmnop`, found `q`"),
        ("%1:32 = fnag %0", "3:9: unknown opcode `fnag`"),
        ("%1:32 = fneg %7", "3:14: `%7` is not defined"),
        ("%1:32 = fneg %1", "3:1: operand 1 is not defined on every path to here"),
        ("%0:32 = input 1", "3:1: `%0` is defined twice"),
        ("%1:8 = const 0x100", "3:14: expected a number of 8 bits, found `0x100`"),
        ("%1:8x2 = const 1", "3:17: expected a number for each lane before the end of the line"),
        ("%1:32 = exact input 1", "3:1: only arithmetic has flags"),
        ("output 0, %0, %0", "3:15: expected the end of the line, found `%0`"),
        ("jump b9", "3:6: there is no block `b9`"),
        ("b1:", "3:1: the block before this one must end with `jump`, `branch` or `return`"),
        ("branch %0, a, a; a:", "3:1: a branch takes one bit"),
        ("jump a; a:; %1:32 = phi a: %0", "5:1: a phi has one operand for each predecessor of its block"),
        (
            "%c:1 = input 1; branch %c, a, b; a:; %1:32 = input 2; jump b; b:; output 0, %1",
            "9:1: operand 1 is not defined on every path to here",
        ),
    ] {
        let text = format!("func @f {{\n%0:32 = input 0\n{}\n}}", body.replace("; ", "\n"));
        assert_eq!(nir_core::parse(&text).unwrap_err().to_string(), expected);
    }
    assert_eq!(nir_core::parse("\nfunc @f {\n").unwrap_err().to_string(), "2:1: this function has no closing `}`");
    assert!(nir_core::parse("func @f {\n%0:33 = input 0\n}").unwrap_err().message.contains("1, 8, 16, 32 or 64 bits"));
}

#[test]
fn files_as_people_save_them_read_alike() {
    let clean =
        "func @é {\n  %0:32x2 = input 0\n  %1:32 = const 0xff\n  %2:32 = nsw iadd %0.y, %1\n  output 0, %2\n}\n";
    let variants = [
        format!("\u{feff}{}", clean.replace('\n', "\r\n")),
        format!("# note\n{clean}").replace('\n', "\r"),
        clean.replace(' ', "\t").trim_end().to_owned(),
        clean.replace('\n', "  # ∀ note\n\n").replace("0xff", "0XFF").replace("%2", "%sum"),
        clean.replace("0xff", "255").replace(", ", ","),
    ];
    for text in variants {
        assert_eq!(crate::support::function(&text).to_string(), clean);
    }
}

/// Whatever still parses after damage must be valid, so that the optimiser can trust it.
#[test]
fn damaged_text_is_refused_or_optimises() {
    let (mut rng, passes) = (fastrand::Rng::with_seed(1), crate::support::library_passes(&[]));
    let mut accepted = 0;
    for seed in 0..4000 {
        let style = crate::support::random::Style { size: 6, ..Default::default() };
        let text = crate::support::random::program(seed / 20, style).to_string();
        let mut words: Vec<&str> = text.split_inclusive([' ', '\n']).collect();
        let (to, from) = (rng.usize(..words.len()), rng.usize(..words.len()));
        words[to] = words[from];
        for function in nir_core::parse(&words.concat()).unwrap_or_default() {
            crate::support::optimised(&function, &passes);
            accepted += 1;
        }
    }
    assert!((100..2000).contains(&accepted), "{accepted}");
}
