//! Mends the inline XML that a checked RyuJIT dumps, so that it reads like pgoc's.
//!
//! A dump has one element on each line, but is often no XML document. On stderr it lacks its closing tags and is mixed
//! with other output. In a file it is appended to earlier dumps. Reasons are not escaped, and until 2020 hashes were
//! decimal.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use pgoc_contract::names::xml_name;

use crate::inlines::Inlines;

pub struct InlineDump {
    pub inlines: Inlines,
    /// How many methods were left out because they break off, as when the process was killed.
    pub cut_methods: usize,
}

impl InlineDump {
    /// The file may be compressed with zstd, as those of a results folder are.
    pub fn read(path: &Path) -> Result<Self> {
        const ZSTD_MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];
        let unpack =
            |bytes: Vec<u8>| if bytes.starts_with(&ZSTD_MAGIC) { zstd::decode_all(&*bytes) } else { Ok(bytes) };
        let bytes = fs::read(path).and_then(unpack).with_context(|| format!("cannot read {}", path.display()))?;
        // A long name is cut wherever its 1,023rd byte falls, so decoding must be lenient.
        let text = encoding_rs::UTF_8.decode(&bytes).0;
        let has_line = |wanted| text.lines().any(|line| line.trim() == wanted);
        ensure!(has_line("<Methods>") || has_line("<Method>"), "{} holds no inline XML", path.display());
        Ok(Self::mend(&text))
    }

    fn mend(text: &str) -> Self {
        let (mut document, mut cut_methods) = (String::from("<InlineForest>\n"), 0);
        let mut method: Option<Vec<&str>> = None;
        for line in text.lines().map(str::trim).filter(|line| line.starts_with('<')) {
            cut_methods += usize::from(line == "<Method>" && method.replace(Vec::new()).is_some());
            method.iter_mut().for_each(|lines| lines.push(line));
            if let Some(lines) = method.take_if(|_| line == "</Method>") {
                document.extend(mend_method(&lines));
            }
        }
        let inlines = Inlines::Xml(document + "</InlineForest>");
        Self { inlines, cut_methods: cut_methods + usize::from(method.is_some()) }
    }
}

fn mend_method<'a>(lines: &'a [&str]) -> impl Iterator<Item = String> + 'a {
    // A hash can be read either way. A method's token has eight digits in hexadecimal, and nine in decimal.
    let is_decimal = lines.iter().find_map(|line| content(line, "Token")).is_some_and(|token| token.len() != 8);
    lines.iter().map(move |&line| {
        let decimal_hash = content(line, "Hash").filter(|_| is_decimal).and_then(|hash| hash.parse::<u32>().ok());
        match (decimal_hash, content(line, "Reason")) {
            (Some(hash), _) => format!("<Hash>{hash:08x}</Hash>\n"),
            (_, Some(reason)) => format!("<Reason>{}</Reason>\n", xml_name(reason)),
            _ => format!("{line}\n"),
        }
    })
}

fn content<'a>(line: &'a str, tag: &str) -> Option<&'a str> {
    let rest = line.strip_prefix('<')?.strip_prefix(tag)?.strip_prefix('>')?;
    rest.strip_suffix('>')?.strip_suffix(tag)?.strip_suffix("</")
}
