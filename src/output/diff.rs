//! Showing how two texts differ.

use rules_ide::changed_lines;

/// Every line of both texts, marked with ` `, `-` or `+`.
pub fn marked(before: &str, after: &str) -> String {
    let [old, new] = [before, after].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let (mut marked, mut done) = (String::new(), 0);
    let mut push = |mark: &str, lines: &[&str]| marked.extend(lines.iter().flat_map(|line| [mark, line]));
    for hunk in changed_lines(before, after) {
        push(" ", &old[done..hunk.before.start as usize]);
        push("-", &old[hunk.before.start as usize..hunk.before.end as usize]);
        push("+", &new[hunk.after.start as usize..hunk.after.end as usize]);
        done = hunk.before.end as usize;
    }
    push(" ", &old[done..]);
    marked
}
