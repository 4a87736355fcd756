//! Reads RyuJIT's inline XML.
//!
//! Most of a program is library code that inlines alike in every cell, so reading takes two steps. [`trees`] only
//! finds each compiled method's attempts and names them by content. [`InlineTree::attempts`] parses them, which need
//! be done only for a tree that has not been seen before.

use std::borrow::Cow;
use std::fmt;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use pgoc_contract::names::{InlinePath, copy_number};
use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};

/// The inline attempts of one compiled method.
#[derive(Debug, Default)]
pub struct InlineTree<'a> {
    /// Equal for equal attempts in the same method, whatever the build.
    pub id: String,
    pub method_hash: u32,
    /// As `xml_name` spells it.
    pub method: Cow<'a, str>,
    xml: Cow<'a, str>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Attempt {
    pub inline_path: InlinePath,
    pub il_offset: u32,
    /// 1 for a call in the compiled method's own IL.
    pub depth: u32,
    pub callee: String,
    pub callee_hash: u32,
    /// Tells apart the attempts at one callee at one site. See [`copy_number`].
    pub copy: u32,
    pub inlined: bool,
    pub reason: String,
    pub il_bytes: u32,
    pub devirtualized: bool,
    pub guarded: bool,
    pub unboxed: bool,
    pub policy: Option<String>,
    /// The policy's attributes. It omits those that are zero or false.
    pub observations: Vec<(String, Observation)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Observation {
    Flag(bool),
    Count(i64),
    Real(f64),
}

impl fmt::Display for Observation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Flag(flag) => flag.fmt(f),
            Self::Count(count) => count.fmt(f),
            Self::Real(real) => real.fmt(f),
        }
    }
}

/// The tree of each `<Method>`, in order.
pub fn trees(document: &str) -> Result<Vec<InlineTree<'_>>> {
    let mut reader = Reader::from_str(document);
    let mut trees = Vec::new();
    loop {
        match reader.read_event()? {
            Event::Start(element) if element.name().as_ref() == b"Method" => trees.push(read_method(&mut reader)?),
            Event::End(element) if element.name().as_ref() == b"InlineForest" => return Ok(trees),
            Event::Eof => bail!("it ends before </InlineForest>"),
            _ => {}
        }
    }
}

fn read_method<'a>(reader: &mut Reader<&'a [u8]>) -> Result<InlineTree<'a>> {
    let mut tree = InlineTree::default();
    while let Some(child) = next_child(reader)? {
        let Child::Open(element) = child else { continue };
        let text = reader.read_text(element.name())?;
        match element.name().as_ref() {
            b"Hash" => tree.method_hash = parse_hash(&text)?,
            b"Name" => tree.method = text,
            b"Inlines" => tree.xml = text,
            _ => {}
        }
    }
    tree.id = crate::short_hash([&tree.method_hash.to_le_bytes(), tree.method.as_bytes(), tree.xml.as_bytes()]);
    Ok(tree)
}

impl InlineTree<'_> {
    /// Each attempt, followed by those within it.
    pub fn attempts(&self) -> Result<Vec<Attempt>> {
        let nodes = read_attempts(&mut Reader::from_str(&self.xml), 1)
            .with_context(|| format!("cannot read the inline XML of {}", self.method))?;
        let mut attempts = Vec::new();
        flatten(nodes, &InlinePath::default(), &mut attempts);
        Ok(attempts)
    }
}

/// An attempt that does not yet know its path or its copy, and those within it.
struct Node(Attempt, Vec<Node>);

fn flatten(mut siblings: Vec<Node>, path: &InlinePath, attempts: &mut Vec<Attempt>) {
    let own = siblings.iter_mut().map(|Node(attempt, _)| attempt);
    for copies in own.into_group_map_by(|attempt| (attempt.il_offset, attempt.callee_hash)).into_values() {
        let are_guarded = copies.iter().map(|attempt| attempt.guarded).collect_vec();
        for (position, attempt) in copies.into_iter().enumerate() {
            (attempt.inline_path, attempt.copy) = (path.clone(), copy_number(&are_guarded, position));
        }
    }
    for Node(attempt, nested) in siblings {
        let path = attempt.path_within();
        attempts.push(attempt);
        flatten(nested, &path, attempts);
    }
}

fn read_attempts(reader: &mut Reader<&[u8]>, depth: u32) -> Result<Vec<Node>> {
    // Far above any limit on inlining, and low enough for the stack.
    const MAX_DEPTH: u32 = 500;
    ensure!(depth <= MAX_DEPTH, "its inlines nest more than {MAX_DEPTH} deep");
    let mut nodes = Vec::new();
    while let Some(child) = next_child(reader)? {
        let Child::Open(element) = child else { continue };
        let inlined = element.name().as_ref() == b"Inline";
        let mut attempt = Attempt { depth, inlined, ..Attempt::default() };
        let mut nested = Vec::new();
        while let Some(child) = next_child(reader)? {
            match child {
                Child::Open(field) if field.name().as_ref() == b"Inlines" => {
                    nested.extend(read_attempts(reader, depth + 1)?);
                }
                Child::Open(field) => attempt.set(field.name().as_ref(), &reader.read_text(field.name())?)?,
                Child::Empty(policy) if policy.name().as_ref().ends_with(b"Policy") => attempt.observe(&policy)?,
                Child::Empty(_) => {}
            }
        }
        nodes.push(Node(attempt, nested));
    }
    Ok(nodes)
}

impl Attempt {
    /// That of the calls in its callee.
    pub fn path_within(&self) -> InlinePath {
        self.inline_path.enter(self.il_offset, self.callee_hash, self.copy)
    }

    fn set(&mut self, field: &[u8], text: &str) -> Result<()> {
        match field {
            b"Hash" => self.callee_hash = parse_hash(text)?,
            b"Offset" => self.il_offset = text.parse()?,
            b"Reason" => self.reason = text.into(),
            b"Name" => self.callee = text.into(),
            b"ILSize" => self.il_bytes = text.parse()?,
            b"Devirtualized" => self.devirtualized = text == "True",
            b"Guarded" => self.guarded = text == "True",
            b"Unboxed" => self.unboxed = text == "True",
            _ => {}
        }
        Ok(())
    }

    fn observe(&mut self, policy: &BytesStart<'_>) -> Result<()> {
        self.policy = Some(str::from_utf8(policy.name().as_ref())?.into());
        // RyuJIT writes `m_InsideThrowBlock` twice.
        for attribute in policy.attributes().with_checks(false) {
            let attribute = attribute?;
            let observation = match str::from_utf8(&attribute.value)? {
                "True" => Observation::Flag(true),
                "False" => Observation::Flag(false),
                number => number.parse().map(Observation::Count).or_else(|_| number.parse().map(Observation::Real))?,
            };
            let name = str::from_utf8(attribute.key.as_ref())?;
            if self.observations.iter().all(|(known, _)| known != name) {
                self.observations.push((name.into(), observation));
            }
        }
        Ok(())
    }
}

enum Child<'a> {
    /// The caller must read on to its end tag.
    Open(BytesStart<'a>),
    Empty(BytesStart<'a>),
}

/// `None` at the end of the current element.
fn next_child<'a>(reader: &mut Reader<&'a [u8]>) -> Result<Option<Child<'a>>> {
    loop {
        match reader.read_event()? {
            Event::Start(element) => return Ok(Some(Child::Open(element))),
            Event::Empty(element) => return Ok(Some(Child::Empty(element))),
            Event::End(_) | Event::Eof => return Ok(None),
            _ => {}
        }
    }
}

fn parse_hash(text: &str) -> Result<u32> {
    u32::from_str_radix(text, 16).with_context(|| format!("`{text}` is no method hash"))
}

#[cfg(test)]
mod tests {
    use super::*;

    const DOCUMENT: &str = r#"<?xml version="1.0"?>
        <InlineForest><Policy>DefaultPolicy</Policy><Methods>
        <Method><Hash>0000000a</Hash><JitTime>410</JitTime><Name>P:Root()</Name><Inlines>
          <Inline>
            <Hash>0000000b</Hash><Offset>2</Offset><Reason>profitable inline</Reason><Name>P:Outer()</Name>
            <ILSize>20</ILSize><Guarded>True</Guarded>
            <DefaultPolicy m_Multiplier="2.00" m_CalleeNativeSizeEstimate="-7" m_IsInstanceCtor="True" />
            <Inlines>
              <FailedInline><Hash>0000000c</Hash><Offset>6</Offset><Name>P:Inner()</Name><Inlines /></FailedInline>
            </Inlines>
          </Inline>
          <FailedInline><Hash>0000000d</Hash><Offset>9</Offset><Name>P:Next()</Name><Inlines /></FailedInline>
        </Inlines></Method>
        <Method><Hash>0000000d</Hash><Name>P:Next()</Name><Inlines /></Method>
        </Methods></InlineForest>"#;

    #[test]
    fn attempts_know_their_place() {
        let trees = trees(DOCUMENT).unwrap();
        let place = |a: &Attempt| format!("{} [{}]+{} {} {}", a.callee, a.inline_path, a.il_offset, a.depth, a.inlined);
        assert_eq!(
            trees[0].attempts().unwrap().iter().map(place).collect::<Vec<_>>(),
            ["P:Outer() []+2 1 true", "P:Inner() [2:0000000b]+6 2 false", "P:Next() []+9 1 false"]
        );
        assert_eq!(trees[1].attempts().unwrap(), []);
    }

    #[test]
    fn observations_are_typed_by_their_spelling() {
        let attempt = trees(DOCUMENT).unwrap()[0].attempts().unwrap().remove(0);
        let values: Vec<_> = attempt.observations.iter().map(|&(_, value)| value).collect();
        assert_eq!(values, [Observation::Real(2.0), Observation::Count(-7), Observation::Flag(true)]);
        assert_eq!(attempt.policy.as_deref(), Some("DefaultPolicy"));
    }

    #[test]
    fn a_tree_is_named_by_its_decisions_and_not_by_how_long_they_took() {
        let id = |document: &str| trees(document).unwrap().remove(0).id;
        assert_eq!(id(DOCUMENT), id(&DOCUMENT.replace("410", "999")));
        assert_ne!(id(DOCUMENT), id(&DOCUMENT.replace("2.00", "3.00")));
    }

    #[test]
    fn a_cut_document_is_refused() {
        assert!((0..DOCUMENT.len()).all(|end| trees(&DOCUMENT[..end]).is_err()));
    }
}
