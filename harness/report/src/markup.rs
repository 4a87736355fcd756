//! Pieces of GitHub's Markdown, in which users' text stays text.

use itertools::Itertools;

pub(crate) fn line(cells: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    format!("| {} |", cells.into_iter().join(" | "))
}

/// A code span is the one place where no text becomes markup, a link or a mention.
pub(crate) fn code(text: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run + 1);
    let room = if longest_run > 0 { " " } else { "" };
    format!("{fence}{room}{}{room}{fence}", text.replace(char::is_control, " "))
}

/// A table's cells are split before its code spans are read.
pub(crate) fn cell(text: &str) -> String {
    code(text).replace('|', "\\|")
}

/// A sentence, with whatever could start markup, a link or a mention made harmless.
pub(crate) fn prose(text: &str) -> String {
    let characters = text.chars().collect_vec();
    let is_in_word = |place: usize| {
        place > 0
            && characters[place - 1].is_alphanumeric()
            && characters.get(place + 1).is_some_and(|it| it.is_alphanumeric())
    };
    let escape = |(place, &character): (usize, &char)| match character {
        '_' if is_in_word(place) => character.into(),
        '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '|' | '~' | '&' | '$' => format!("\\{character}"),
        // A backslash does not stop these, and a space of no width does.
        '@' | '#' => format!("{character}\u{200b}"),
        _ if character.is_control() => " ".into(),
        _ => character.into(),
    };
    characters.iter().enumerate().map(escape).join("").replace("://", ":\u{200b}//").replace("www.", "www\u{200b}.")
}

pub(crate) fn folded(title: &str, content: &str) -> String {
    format!("<details><summary>{title}</summary>\n\n{content}\n\n</details>")
}
