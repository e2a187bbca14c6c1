//! Which lines of two texts differ. It has no deadline, so the answer does not depend on the machine's load.

use imara_diff::{Algorithm, Diff, Hunk, InternedInput};

/// The runs of lines that are replaced, in order.
pub fn hunks(before: &str, after: &str) -> Vec<Hunk> {
    Diff::compute(Algorithm::Myers, &InternedInput::new(before, after)).hunks().collect()
}

/// Every line of both texts, marked with ` `, `-` or `+`.
pub fn marked(before: &str, after: &str) -> String {
    let [old, new] = [before, after].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let (mut marked, mut done) = (String::new(), 0);
    let mut push = |mark: &str, lines: &[&str]| marked.extend(lines.iter().flat_map(|line| [mark, line]));
    for Hunk { before, after } in hunks(before, after) {
        push(" ", &old[done..before.start as usize]);
        push("-", &old[before.start as usize..before.end as usize]);
        push("+", &new[after.start as usize..after.end as usize]);
        done = before.end as usize;
    }
    push(" ", &old[done..]);
    marked
}
