//! Reads the listings that the JIT prints, and finds the compilation that each belongs to.

use std::collections::HashMap;

use itertools::Itertools;

const HEADER: &str = "; Assembly listing for method ";
const FOOTER: &str = "; Total bytes of code ";

/// A method's type, name and bytes of code. A listing and an event spell type arguments and parameters differently.
type Key = (String, u32);

/// Gives a listing for each method with its code size, in the order in which they were compiled. Those that look alike are
/// matched by that order, so none of them gets a listing if any is missing.
pub(super) fn listings_of(compiled: &[(String, u32)], printed: &str) -> Vec<Option<String>> {
    let mut by_key = parse(printed);
    let mut listings = vec![None; compiled.len()];
    for (key, places) in (0..compiled.len()).into_group_map_by(|&place| key(&compiled[place].0, compiled[place].1)) {
        let found = by_key.remove(&key).filter(|found| found.len() == places.len()).unwrap_or_default();
        places.into_iter().zip(found).for_each(|(place, text)| listings[place] = Some(text));
    }
    listings
}

fn key(method: &str, code_bytes: u32) -> Key {
    let method = method.replace("(dynamicClass)", "dynamicClass");
    (method.splitn(2, ':').flat_map(|part| part.split(['[', '(']).next()).join(":"), code_bytes)
}

/// Threads that compile at the same time mix their lines, so a listing counts only if no other overlaps it.
fn parse(printed: &str) -> HashMap<Key, Vec<String>> {
    let (mut whole, mut unfinished) = (Vec::new(), 0_usize);
    for text in printed.split(HEADER).skip(1) {
        whole.extend(parse_one(text).filter(|_| unfinished == 0));
        unfinished = (unfinished + 1).saturating_sub(text.matches(FOOTER).count());
    }
    whole.into_iter().into_group_map()
}

fn parse_one(text: &str) -> Option<(Key, String)> {
    let (method, rest) = text.split_once('\n')?;
    let (body, footer) = rest.split_once(FOOTER)?;
    let code_bytes = footer.split_whitespace().next()?.parse().ok()?;
    let lines = body.lines().map(str::trim_end).filter(|line| !line.is_empty());
    Some((key(method, code_bytes), lines.flat_map(|line| [line, "\n"]).collect()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_method_gets_its_own_listing_or_none() {
        let printed = "<C:Id[int](int):int\na\n>3\n<C:Id[long](long):long\nb\n>3\n\
            <C:One()\nc\n<C:Other()\nd\n>5\ne\n>5\n<C:One()\nf\n>5\n<C:Last()\ng\n>1\n";
        let compiled = [("Id(!!0)", 3), ("Id(!!0)", 3), ("Other()", 5), ("One()", 5), ("One()", 5), ("Last()", 1)];
        let compiled = compiled.map(|(name, code_bytes)| (format!("C:{name}"), code_bytes));
        let listings = listings_of(&compiled, &printed.replace('<', HEADER).replace('>', FOOTER));
        assert_eq!(listings.iter().map(|it| it.as_deref().map_or("-", str::trim)).join(""), "ab---g");
    }
}
