//! Reads RyuJIT's inline XML.

use std::borrow::Cow;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use pgoc_contract::names::{InlinePath, copy_number};
use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};

use crate::inline_attempt::{InlineAttempt, Observation};

/// A `<Method>`, whose attempts have not been parsed.
#[derive(Default)]
pub(crate) struct MethodElement<'a> {
    pub hash: u32,
    pub name: Cow<'a, str>,
    pub inlines: Cow<'a, str>,
}

pub(crate) fn methods(document: &str) -> Result<Vec<MethodElement<'_>>> {
    let mut reader = Reader::from_str(document);
    let mut methods = Vec::new();
    loop {
        match reader.read_event()? {
            Event::Start(element) if element.name().as_ref() == b"Method" => methods.push(read_method(&mut reader)?),
            Event::End(element) if element.name().as_ref() == b"InlineForest" => return Ok(methods),
            Event::Eof => bail!("it ends before </InlineForest>"),
            _ => {}
        }
    }
}

fn read_method<'a>(reader: &mut Reader<&'a [u8]>) -> Result<MethodElement<'a>> {
    let mut method = MethodElement::default();
    while let Some(child) = next_child(reader)? {
        let Child::Open(element) = child else { continue };
        let text = reader.read_text(element.name())?;
        match element.name().as_ref() {
            b"Hash" => method.hash = parse_hash(&text)?,
            b"Name" => method.name = text,
            b"Inlines" => method.inlines = text,
            _ => {}
        }
    }
    Ok(method)
}

/// Each attempt within a method's `<Inlines>`, followed by those within it.
pub(crate) fn attempts(inlines: &str) -> Result<Vec<InlineAttempt>> {
    let mut attempts = Vec::new();
    flatten(read_attempts(&mut Reader::from_str(inlines), 1)?, &InlinePath::default(), &mut attempts);
    Ok(attempts)
}

/// Numbers the copies among attempts that are all in the compiled method itself.
pub(crate) fn number_copies(siblings: impl Iterator<Item = InlineAttempt>) -> Vec<InlineAttempt> {
    let mut attempts = Vec::new();
    flatten(siblings.map(|attempt| Node(attempt, Vec::new())).collect(), &InlinePath::default(), &mut attempts);
    attempts
}

/// An attempt that does not yet know its path or its copy, and those within it.
struct Node(InlineAttempt, Vec<Node>);

fn flatten(mut siblings: Vec<Node>, path: &InlinePath, attempts: &mut Vec<InlineAttempt>) {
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
        let mut attempt = InlineAttempt { depth, inlined, ..InlineAttempt::default() };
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

impl InlineAttempt {
    fn set(&mut self, field: &[u8], text: &str) -> Result<()> {
        match field {
            b"Hash" => self.callee_hash = parse_hash(text)?,
            b"Offset" => self.il_offset = text.parse()?,
            b"File" => self.file = Some(quick_xml::escape::unescape(text)?.into()),
            b"Line" => self.line = Some(text.parse()?),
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
