//! Text on its way to a terminal, which may hold whatever a failing program or compiler printed.

/// Spells out each control character but the line break and the tab, so that it cannot move the cursor or hide text.
/// The spelling is JSON's, so JSON stays valid.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.replace("\r\n", "\n").chars() {
        if character.is_control() && !matches!(character, '\n' | '\t') {
            shown += &format!("\\u{:04x}", u32::from(character));
        } else {
            shown.push(character);
        }
    }
    shown
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_control_characters_change() {
        assert_eq!(printable("é\t\x1b[2J\r\n\r\0\u{9b}\x7f"), "é\t\\u001b[2J\n\\u000d\\u0000\\u009b\\u007f");
    }
}
