//! A unified diff of two listings of a method.

use std::fmt::Write;

use similar::{Algorithm, ChangeTag, capture_diff_slices, group_diff_ops};

const CONTEXT_LINES: usize = 3;

/// Empty if the code differs only in where things are. Unchanged lines are shown as the head has them.
pub fn listing_diff(base: &str, head: &str) -> String {
    let [base, head] = [base, head].map(|text| text.lines().filter(|line| !line.starts_with(';')).collect::<Vec<_>>());
    let [old, new] = [&base, &head].map(|lines| lines.iter().copied().map(mask).collect::<Vec<_>>());
    let mut text = String::new();
    for hunk in group_diff_ops(capture_diff_slices(Algorithm::Patience, &old, &new), CONTEXT_LINES) {
        _ = writeln!(text, "@@ -{} +{} @@", hunk[0].old_range().start + 1, hunk[0].new_range().start + 1);
        for change in hunk.iter().flat_map(|step| step.iter_changes(&old, &new)) {
            let line = change.new_index().map(|index| head[index]).or(change.old_index().map(|index| base[index]));
            let sign = match change.tag() {
                ChangeTag::Equal => ' ',
                ChangeTag::Delete => '-',
                ChangeTag::Insert => '+',
            };
            _ = writeln!(text, "{sign}{}", line.unwrap_or_default());
        }
    }
    text
}

/// Hides the numbers of labels, which one new block shifts, and anything long enough to be an address.
fn mask(line: &str) -> String {
    let is_separator = |c: char| !c.is_ascii_alphanumeric() && c != '_';
    let mask_word = |piece| {
        let word = str::trim_end_matches(piece, is_separator);
        let after = |prefix| word.strip_prefix(prefix).filter(|rest: &&str| !rest.is_empty());
        let is_label = after("L").or(after("G_M000_IG")).is_some_and(|rest| rest.bytes().all(|it| it.is_ascii_digit()));
        let is_address = after("0x").is_some_and(|rest| rest.len() == 12);
        if is_label || is_address { ["#", &piece[word.len()..]] } else { [piece, ""] }
    };
    line.split_inclusive(is_separator).flat_map(mask_word).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn renumbered_labels_and_moved_addresses_are_no_change() {
        let base = "; 9 bytes\nL1:\n  mov rax, 0x7F00AABB0010\n  jne L1\n";
        assert_eq!(listing_diff(base, "; 10 bytes\nL2:\n  mov rax, 0x7F00CCDD0020\n  jne L2\n"), "");
    }

    #[test]
    fn a_changed_constant_is_one() {
        assert_eq!(
            listing_diff("L1:\n  add eax, 0x10\n  ret\n", "L7:\n  add eax, 0x20\n  ret\n"),
            "@@ -1 +1 @@\n L7:\n-  add eax, 0x10\n+  add eax, 0x20\n   ret\n"
        );
    }
}
