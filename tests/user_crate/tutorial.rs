//! The manual's pages on other IRs, followed to the letter.
//!
//! A block whose fence names a file is added to the end of that file. A `diff` block changes it. A `console` block is
//! a command and what it prints, where `...` stands for lines that are left out.

use crate::cargo::{Crate, run};
use crate::packages::UNPACKED;

#[test]
#[ignore = "needs Z3 on the PATH; scripts/test runs it"]
fn the_tutorial_and_the_reference_do_what_they_show() {
    follow(&[include_str!("../../docs/tutorial.md"), include_str!("../../docs/own-ir.md")]);
}

#[test]
#[ignore = "needs Z3 on the PATH; scripts/test runs it"]
fn the_later_parts_do_what_they_show() {
    follow(&[include_str!("../../docs/tutorial-typed.md"), include_str!("../../docs/tutorial-selection.md")]);
}

fn follow(pages: &[&str]) {
    let user = Crate::empty();
    for page in pages {
        let blocks = page.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap());
        for (fence, block) in blocks {
            let block = &block.replace("../nir-rules", UNPACKED.to_str().unwrap());
            match fence.split_once(' ') {
                Some(("diff", file)) => change(&user, file, block),
                Some((_, file)) if user.path(file).exists() => user.write(file, &(user.read(file) + block)),
                Some((_, file)) => user.write(file, block),
                None if fence == "console" => command(&user, block),
                None => assert_eq!(fence, "sh", "this is not tested:\n{block}"),
            }
        }
    }
}

fn change(user: &Crate, file: &str, diff: &str) {
    let without = |mark: char| -> String {
        diff.split_inclusive('\n').filter(|line| !line.starts_with(mark)).map(|line| &line[1..]).collect()
    };
    let (text, old, new) = (user.read(file), without('+'), without('-'));
    assert_eq!(text.matches(&old).count(), 1, "{file} should have once:\n{old}");
    user.write(file, &text.replace(&old, &new));
}

fn command(user: &Crate, block: &str) {
    let (command, shown) = block.split_once('\n').unwrap();
    let ran = run(&mut user.cargo(command.strip_prefix("$ cargo ").unwrap()));
    let printed = ran.messages + &ran.output;
    let trimmed: String = printed.lines().map(|line| line.trim_end().to_owned() + "\n").collect();
    let mut rest = &*trimmed;
    for part in shown.split("...\n") {
        rest = rest.split_once(part).unwrap_or_else(|| panic!("{command} does not print\n{part}\nbut\n{printed}")).1;
    }
    assert_eq!(ran.succeeded, !shown.contains("error"), "{command}\n{printed}");
    assert!(!printed.contains(") generated "), "{command} warns:\n{printed}");
}
