//! What a report says.

use serde_json::json;

use crate::{Folder, SIDES, assert_has, chain, objects};

#[test]
fn the_text_has_every_figure() {
    let text = Folder::with_shaders().output(&format!("report s {SIDES} --set shrink --set grow"));
    let expected = "\
base: test.rules
new:  test.rules with shrink, grow
Counts are of ALU instructions other than mov, vecN, fneg and fabs.

total instructions in shared programs: 40 -> 33 (-17.50%)
instructions in affected programs: 37 -> 30 (-18.92%)
helped: 3 (2 by more than 10%)
HURT: 2 (2 by more than 10%)
unchanged: 2

change             mean   median       min      max
affected (abs)    -1.40       -2        -6       +2
affected (rel)  -32.50%  -35.00%  -100.00%  +40.00%
helped (abs)      -3.33       -2        -6       -2
helped (rel)    -56.67%  -60.00%  -100.00%  -10.00%
HURT (abs)        +1.50    +1.50        +1       +2
HURT (rel)      +40.00%  +40.00%   +40.00%  +40.00%
95% confidence interval of the mean (abs): -5.29 to +2.49
95% confidence interval of the mean (rel): -129.18% to +64.18%

largest winners:
  s/a/twins.nir @main#2: 10 -> 4 (-60.00%)
  s/a.nir @vanishes: 2 -> 0 (-100.00%)
  s/a/twins.nir @main: 20 -> 18 (-10.00%)

largest losers:
  s/b.nir @grows: 5 -> 7 (+40.00%)
  s/a.nir @appears: 0 -> 1
";
    assert_eq!(text, expected);
}

#[test]
fn top_shortens_the_lists() {
    let text = Folder::with_shaders().output(&format!("report s {SIDES} --set shrink --top 1"));
    assert!(text.ends_with("largest winners:\n  s/a/twins.nir @main#2: 10 -> 4 (-60.00%)\n"), "{text}");
}

#[test]
fn no_change_and_no_cost_divide_by_nothing() {
    let folder = Folder::with_shaders();
    let rest = "instructions in affected programs: 0 -> 0\nhelped: 0\nHURT: 0\nunchanged:";
    let text = folder.output(&format!("report s {SIDES} --both shrink"));
    assert!(text.ends_with(&format!("programs: 30 -> 30 (0.00%)\n{rest} 7\n")), "{text}");
    assert!(folder.output("report s/c.nir").ends_with(&format!("programs: 0 -> 0\n{rest} 1\n")));
    // A module with no function: its header, `OpCapability Linkage` and `OpMemoryModel Logical GLSL450`.
    let words = [0x0723_0203, 0x1_0000, 0, 1, 0, 2 << 16 | 17, 5, 3 << 16 | 14, 0, 1];
    folder.write("none.spv", words.map(u32::to_le_bytes).as_flattened());
    assert!(folder.output("report none.spv").ends_with(&format!("programs: 0 -> 0\n{rest} 0\n")));
}

#[test]
fn each_side_takes_its_own_flags() {
    let folder = Folder::with_shaders();
    let sides = |flags: &str| {
        let lines = objects(&folder.output(&format!("report s --format json {flags}")));
        json!([lines[0]["base"], lines[0]["new"], lines.last().unwrap()["before"]])
    };
    assert_eq!(sides(""), json!(["the input, unoptimised", "the library", 40]));
    assert_eq!(sides("--base-input --rules test.rules"), json!(["the input, unoptimised", "test.rules", 40]));
    assert_eq!(sides("--set lower_sub")[0], "the library");
    assert_eq!(
        sides(&format!("{SIDES} --both grow --base-set shrink --base-pass main")),
        json!(["pass main of test.rules with grow, shrink", "test.rules with grow", 33])
    );
}

#[test]
fn a_sweep_has_a_row_for_each_value() {
    let folder = Folder::with_shaders();
    let table = "
level  before  after   change  helped  >10%  HURT  >10%
0          40     40    0.00%       0     0     0     0
1          40     30  -25.00%       3     2     0     0
2          40     32  -20.00%       3     2     1     1
";
    let text = folder.output(&format!("report s {SIDES} --sweep level=0..2"));
    assert!(text.ends_with(table), "{text}");
    let lines = objects(&folder.output(&format!("report s {SIDES} --sweep shrink=true,false --format json")));
    let rows: Vec<_> = lines[1..].iter().map(|line| json!([line["value"], line["after"]])).collect();
    assert_eq!(rows, [json!(["true", 30]), json!(["false", 40])]);
    assert_has(&folder.output(&format!("report s {SIDES} --sweep level=5..=6")), "Every value gives the same");
}

#[test]
fn wrong_usage_is_explained() {
    let folder = Folder::with_shaders();
    folder.write("bare/notes.txt", "");
    for (flags, message) in [
        ("s --sweep ffma_max_uses", "expected OPTION=FIRST..LAST"),
        ("s --sweep ffma_max_uses=6..2", "ends before it starts"),
        ("s --sweep ffma_max_uses=a..b", "no range of integers"),
        ("s --sweep ffma_max_uses=0..9000000000000", "at most 64 values"),
        ("s --sweep fuse_ffma=1..2", "the new side with fuse_ffma=2: option `fuse_ffma` takes true or false"),
        ("s --base-set fuse_fma", "the base: unknown option `fuse_fma`; did you mean `fuse_ffma`?"),
        ("s --base-input --base-set fuse_ffma", "cannot be used with"),
        ("s -o missing/out.html", "cannot write `missing/out.html`"),
        ("bare --format html", "file in `bare`"),
        ("missing --format json", "cannot read `missing`"),
    ] {
        folder.refuses(&format!("report {flags}"), message);
    }
}

#[test]
fn a_program_that_does_not_settle_is_lost() {
    let run = Folder::with_shaders().run(&format!("report s {SIDES} --set spin"));
    assert_eq!(run.status, 1);
    assert_has(&run.errors, "s/b.nir @grows, on the new side: pass `main` does not settle");
    assert_has(&run.out, "shared programs: 35 -> 35");
    assert_has(&run.out, "LOST (only in the base): 1\n  s/b.nir @grows\n");
}

#[cfg(unix)]
#[test]
fn names_cannot_steer_a_terminal() {
    let folder = Folder::new();
    folder.write("s/\u{1b}[2J\n.nir", chain("f", &[("ineg", 2)]));
    assert_has(&folder.output(&format!("report s {SIDES} --set shrink")), "s/\\u{1b}[2J\\n.nir @f: 2 -> 0");
}
