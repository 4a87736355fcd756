//! The methods of a binary, from `ilc`'s map, with their listings.
//!
//! The map has the code that is in the binary, under the names of its symbols, such as `Program_Shop__Sell`. A listing has
//! the name that a person would look for, such as `Shop:Sell():long:this`. A method gets that of a listing whose name could
//! be spelled as its symbol is, and whose size is the same.

use std::collections::HashMap;

use anyhow::{Context, Result};
use itertools::Itertools;
use pgoc_contract::record::MethodRecord;
use pgolab_model::Listings;
use quick_xml::Reader;
use quick_xml::events::Event;

struct Listing<'a> {
    method: &'a str,
    bytes: u32,
    text: &'a str,
}

/// `assemblies` are the names of those that were compiled.
pub(super) fn read(map: &str, listing: &str, assemblies: &[String]) -> Result<(Vec<MethodRecord>, Listings)> {
    let prefixes = assemblies.iter().map(|name| (sanitized(&name.replace("System.Private.", "S.P.")) + "_", name));
    let prefixes = prefixes.sorted_by_key(|(prefix, _)| std::cmp::Reverse(prefix.len())).collect_vec();
    let all = listings_in(listing).collect_vec();
    let mut unclaimed = all.iter().rev().into_group_map_by(|it| (symbol_of(it.method), it.bytes));

    let (mut methods, mut listings, mut uses) = (Vec::new(), Listings::new(), HashMap::new());
    for (symbol, code_bytes) in symbols_in(map).context("cannot read ilc's map")? {
        let assembly = prefixes.iter().find(|(prefix, _)| symbol.starts_with(prefix));
        let own = without_brackets(&symbol[assembly.map_or(0, |(prefix, _)| prefix.len())..], ['<', '>']);
        // An overload's symbol ends with a number.
        let spellings =
            [own.as_str(), own.trim_end_matches(|it: char| it.is_ascii_digit()).strip_suffix('_').unwrap_or(&own)];
        let listing = spellings.iter().find_map(|&name| unclaimed.get_mut(&(name.into(), code_bytes))?.pop());

        let name = listing.map_or(symbol.as_str(), |listing| listing.method);
        let count = *uses.entry(name.to_owned()).and_modify(|count| *count += 1).or_insert(1);
        let method = if count == 1 { name.into() } else { format!("{name} #{count}") };
        listings.extend(listing.map(|listing| (method.clone(), without_offsets(listing.text))));
        let assembly = assembly.map_or("(generated)".into(), |&(_, name)| name.clone());
        methods.push(MethodRecord {
            method,
            assembly,
            il_bytes: 0,
            code_bytes,
            guards: 0,
            inlines: 0,
            is_recompiled: false,
        });
    }
    Ok((methods, listings))
}

/// The name and the size of each method's code.
fn symbols_in(map: &str) -> Result<Vec<(String, u32)>> {
    let (mut reader, mut symbols) = (Reader::from_str(map), Vec::new());
    loop {
        match reader.read_event()? {
            Event::Empty(node) if node.name().as_ref() == b"MethodCode" => {
                let attribute =
                    |name| anyhow::Ok(node.try_get_attribute(name)?.context(name)?.unescape_value()?.into_owned());
                symbols.push((attribute("Name")?, attribute("Length")?.parse()?));
            }
            Event::End(node) if node.name().as_ref() == b"ObjectNodes" => return Ok(symbols),
            Event::Eof => anyhow::bail!("it ends before </ObjectNodes>"),
            _ => {}
        }
    }
}

fn listings_in(text: &str) -> impl Iterator<Item = Listing<'_>> {
    text.split("; Assembly listing for method ").skip(1).filter_map(|part| {
        let (heading, rest) = part.split_once('\n')?;
        let (text, size) = rest.rsplit_once("; Total bytes of code ")?;
        let bytes = size.split(|it: char| !it.is_ascii_digit()).next()?.parse().ok()?;
        Some(Listing { method: heading.rsplit_once(" (")?.0, bytes, text })
    })
}

/// The symbol of a listing's method, without its assembly, its type arguments and the number of an overload.
fn symbol_of(method: &str) -> String {
    let plain = without_brackets(method, ['[', ']']);
    let (owner, name) = plain.split('(').next().and_then(|it| it.split_once(':')).unwrap_or_default();
    format!("{}__{}", sanitized(owner), sanitized(name))
}

fn sanitized(name: &str) -> String {
    name.replace(|it: char| !it.is_ascii_alphanumeric(), "_")
}

fn without_brackets(text: &str, [open, close]: [char; 2]) -> String {
    let mut depth = 0;
    let is_outside = |&it: &char| {
        depth += i32::from(it == open) - i32::from(it == close);
        depth == 0 && it != close
    };
    text.chars().filter(is_outside).collect()
}

/// One more instruction would move every later offset, and so show every later block as changed.
fn without_offsets(listing: &str) -> String {
    let lines = listing.lines().map(|line| line.split(";; offset=").next().unwrap_or_default().trim_end());
    lines.filter(|line| !line.is_empty()).map(|line| format!("{line}\n")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn listing(method: &str, bytes: u32) -> String {
        format!(
            "; Assembly listing for method {method} (FullOpts)\n\nG_M000_IG01:   ;; offset=0x0000\n       ret\n \n; Total bytes of code {bytes}\n\n"
        )
    }

    #[test]
    fn a_method_takes_the_name_of_its_listing_or_else_keeps_its_symbol() {
        let symbols = [
            ("Program_Till__Add", 7),
            ("Program_Till__Add_0", 9),
            ("Program_Till___c____ctor_b__2_0", 5),
            ("S_P_CoreLib_System_Span_1&lt;Int32&gt;__Fill&lt;System___Canon&gt;", 30),
            ("Program_Extra_Till__Stub", 4),
            ("_Module___Start", 3),
        ];
        let nodes =
            symbols.map(|(name, bytes)| format!(r#"<MethodCode Name="{name}" Length="{bytes}" Hash="0" />"#)).concat();
        let map = format!(r#"<ObjectNodes><Metadata Name="data" Length="99" />{nodes}</ObjectNodes>"#);
        let listings = [
            ("Till:Add(long):this", 9),
            ("Till:Add(int):this", 7),
            ("Till+<>c:<.ctor>b__2_0(int):int:this", 5),
            ("System.Span`1[int]:Fill[System.__Canon](int[]):this", 30),
            ("Till:Folded()", 4),
        ];
        let assemblies = ["Program", "Program.Extra", "System.Private.CoreLib"].map(String::from);
        let (methods, found) = read(&map, &listings.map(|it| listing(it.0, it.1)).concat(), &assemblies).unwrap();

        assert_eq!(
            methods.iter().map(|it| format!("{} {} {}", it.assembly, it.method, it.code_bytes)).collect_vec(),
            [
                "Program Till:Add(int):this 7",
                "Program Till:Add(long):this 9",
                "Program Till+<>c:<.ctor>b__2_0(int):int:this 5",
                "System.Private.CoreLib System.Span`1[int]:Fill[System.__Canon](int[]):this 30",
                "Program.Extra Program_Extra_Till__Stub 4",
                "(generated) _Module___Start 3",
            ]
        );
        assert_eq!((found.len(), found["Till:Add(int):this"].as_str()), (4, "G_M000_IG01:\n       ret\n"));
        assert!(read(&map[..map.len() - 3], "", &assemblies).is_err());
    }
}
