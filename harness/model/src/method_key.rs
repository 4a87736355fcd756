//! Matches the methods that the runtime's events name with those that pgoc names.
//!
//! An event spells types in another way, gives `System.__Canon` for a reference type, and leaves out a method's own
//! type arguments. So both spellings are reduced to what they have in common.

use std::fmt;

/// RyuJIT's keyword for each primitive type, and its name in `System`.
#[rustfmt::skip]
const PRIMITIVES: [(&str, &str); 14] = [
    ("bool", "Boolean"), ("char", "Char"), ("sbyte", "SByte"), ("byte", "Byte"), ("short", "Int16"),
    ("ushort", "UInt16"), ("int", "Int32"), ("uint", "UInt32"), ("long", "Int64"), ("ulong", "UInt64"),
    ("nint", "IntPtr"), ("nuint", "UIntPtr"), ("float", "Single"), ("double", "Double"),
];

/// A method, as an event gives it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct EventName {
    /// Such as ``System.Collections.Generic.List`1[System.Int32]``.
    pub owner: String,
    pub name: String,
    /// Such as `instance void  (!0)`.
    pub signature: String,
}

/// What both spellings of a method have in common. Overloads with as many parameters share one, and so do instantiations
/// that differ in anything but their owner's primitive type arguments.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct MethodKey {
    owner: String,
    primitives: Vec<Option<&'static str>>,
    name: String,
    is_generic: bool,
    parameters: usize,
}

impl EventName {
    fn parameters(&self) -> &str {
        self.signature.split_once("  (").map_or("", |(_, rest)| rest.strip_suffix(')').unwrap_or(rest))
    }

    pub fn key(&self) -> MethodKey {
        let is_generic = self.signature.trim_start_matches("instance ").starts_with("generic ");
        MethodKey { is_generic, ..MethodKey::new(&self.owner, &self.name, self.parameters()) }
    }
}

impl fmt::Display for EventName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}({})", self.owner, self.name, self.parameters())
    }
}

impl MethodKey {
    /// From pgoc's `Ns.Type[int]:Method[long](int):int:this`, that name as inline XML spells it, or an event's as text.
    pub fn of(full_name: &str) -> Self {
        let (owner, rest) = full_name.split_once(':').unwrap_or(("", full_name));
        let (name, rest) = rest.split_once('(').unwrap_or((rest, ""));
        Self::new(owner, name, rest.split(')').next().unwrap_or_default())
    }

    /// As [`Self::of`], but never generic. An event's name as text shows that only if a parameter has a type such as `!!0`.
    pub fn loose(name: &str) -> Self {
        Self { is_generic: false, ..Self::of(name) }
    }

    fn new(owner: &str, name: &str, parameters: &str) -> Self {
        let plain = |text: &str| text.replace('<', "[").replace('>', "]");
        let (owner, name) = (plain(owner), plain(name));
        let ((owner, arguments), (name, own_arguments)) = (without_arguments(&owner), without_arguments(&name));
        let primitive = |argument: &str| {
            let in_system = argument.strip_prefix("System.");
            PRIMITIVES.iter().find(|&&(keyword, name)| argument == keyword || in_system == Some(name)).map(|it| it.0)
        };
        Self {
            owner: owner.into(),
            primitives: split_list(arguments).map(primitive).collect(),
            name: name.into(),
            is_generic: !own_arguments.is_empty() || parameters.contains("!!"),
            parameters: split_list(&plain(parameters)).count(),
        }
    }
}

/// Splits `Name[arguments]` at the bracket that its last one closes.
fn without_arguments(text: &str) -> (&str, &str) {
    let mut depth = 0;
    let opening = text.rfind(|character| {
        depth += nesting(character);
        depth == 0
    });
    match opening.filter(|_| text.ends_with(']')) {
        Some(opening) => (&text[..opening], &text[opening + 1..text.len() - 1]),
        None => (text, ""),
    }
}

/// Splits at the commas outside any brackets.
fn split_list(list: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    let items = list.split(move |character| {
        depth += nesting(character);
        character == ',' && depth == 0
    });
    items.filter(|item| !item.is_empty())
}

fn nesting(character: char) -> i32 {
    i32::from(character == '[') - i32::from(character == ']')
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    fn event(owner: &str, name: &str, signature: &str) -> MethodKey {
        EventName { owner: owner.into(), name: name.into(), signature: signature.into() }.key()
    }

    #[test]
    fn both_spellings_give_one_key() {
        assert_eq!(
            event("P+<>c`2[System.__Canon,System.Int32]", "<M>b__0", "generic !0  (class System.Func`2<!0,!!0>,int32)"),
            MethodKey::of("P+[]c`2[List`1[int],int]:[M]b__0[long](System.Func`2[int[,],long],int):bool:this"),
        );
        assert_eq!(event("P+<>c", "I<T>.M", "instance void  ()"), MethodKey::of("P+<>c:I<T>.M():this"));
    }

    #[test]
    fn primitive_arguments_and_parameter_counts_tell_methods_apart() {
        let keys =
            ["L`1[int]:M()", "L`1[long]:M()", "L`1[P]:M()", "L`1[P]:M(int)", "L`1[P]:M[int](int)"].map(MethodKey::of);
        assert!(keys.iter().all_unique());
        assert_eq!(MethodKey::of("L`1[P]:M(!!0)"), keys[4]);
    }
}
