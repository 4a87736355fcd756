//! Stable names for methods and call sites.
//!
//! A method is named as RyuJIT names it: `Ns.Type:Method(int,System.String):int:this`. A site is identified by the
//! compiled method that holds it, the path of inlines that brought it there, and its IL offset in the last of them.

use std::fmt;

/// RyuJIT's method hash, as inline XML gives it.
pub fn method_hash(name: &str) -> u32 {
    name.bytes().fold(5381u32, |hash, byte| hash.wrapping_mul(33) ^ u32::from(byte))
}

/// A method's name as inline XML spells it. RyuJIT substitutes characters instead of escaping them, and cuts long
/// names, so this is the form to join on, together with the hash.
pub fn xml_name(name: &str) -> String {
    const MAX_BYTES: usize = 1023;
    let substitute = |c: char| match c {
        '<' => '[',
        '>' => ']',
        '&' => '#',
        c if c.is_control() => '?',
        c => c,
    };
    name[..name.floor_char_boundary(MAX_BYTES)].chars().map(substitute).collect()
}

/// The inlines that lead from a compiled method to a site, as `offset:hash` steps joined by `/`. The hash tells apart
/// the guessed targets of one call, and a step into a later [copy](copy_number) of one callee ends in `#2` and so on. The
/// path of a site in the compiled method's own IL is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct InlinePath(String);

impl InlinePath {
    /// The path into the callee that was inlined at `il_offset`.
    pub fn enter(&self, il_offset: u32, callee_hash: u32, copy: u32) -> Self {
        let copy = if copy > 1 { format!("#{copy}") } else { String::new() };
        let separator = if self.0.is_empty() { "" } else { "/" };
        Self(format!("{}{separator}{il_offset}:{callee_hash:08x}{copy}", self.0))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// Numbers the attempts to inline one callee at one site, from 1. There are several if guessed classes share a method,
/// or if a `finally` block was copied. `are_guarded` has an entry for each, in the order of the log.
///
/// Guarded attempts come first, so that their numbers follow from the site's guesses alone.
pub fn copy_number(are_guarded: &[bool], position: usize) -> u32 {
    let order = |position: usize| (!are_guarded[position], position);
    (0..are_guarded.len()).filter(|&other| order(other) <= order(position)).count() as u32
}

impl fmt::Display for InlinePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hashes_follow_ryujit() {
        assert_eq!(method_hash("Demo:Run(int):int"), 0x7841_2a6e);
    }

    #[test]
    fn xml_names_hold_no_markup() {
        assert_eq!(xml_name("P+<>c:<Main>b__0(int&)"), "P+[]c:[Main]b__0(int#)");
        assert_eq!(xml_name(&"é".repeat(600)).len(), 1022);
    }

    #[test]
    fn paths_list_their_steps() {
        assert_eq!(InlinePath::default().enter(2, 0xab, 1).enter(17, 1, 2).as_str(), "2:000000ab/17:00000001#2");
    }

    #[test]
    fn guarded_copies_come_first() {
        assert_eq!([0, 1, 2, 3].map(|position| copy_number(&[false, true, false, true], position)), [3, 1, 4, 2]);
    }
}
