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
/// the guessed targets of one call. The path of a site in the compiled method's own IL is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct InlinePath(String);

impl InlinePath {
    /// The path into the callee that was inlined at `il_offset`.
    pub fn enter(&self, il_offset: u32, callee_hash: u32) -> Self {
        let separator = if self.0.is_empty() { "" } else { "/" };
        Self(format!("{}{separator}{il_offset}:{callee_hash:08x}", self.0))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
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
        assert_eq!(InlinePath::default().enter(2, 0xab).enter(17, 1).as_str(), "2:000000ab/17:00000001");
    }
}
