//! The record of a root's inline attempts, and its form as RyuJIT's inline XML.
//!
//! Tools that read RyuJIT's dumps often work line by line, so the order of elements, the indentation and the spelling
//! of an empty list all matter.

use std::fmt::Display;
use std::io;
use std::sync::{Arc, OnceLock};

use pgoc_contract::names::{method_hash, xml_name};
use pgoc_types::{Method, SourceLine};

use crate::observations::Value;
use crate::{Budget, Judgement, Observations, Policy};

#[derive(Clone, Debug)]
pub struct Attempt {
    /// The index of the earlier, accepted attempt whose callee holds this call. `None` for the root's own calls.
    pub parent: Option<usize>,
    pub callee: Method,
    /// Of the call instruction, in the parent's IL.
    pub il_offset: u32,
    pub judgement: Judgement,
    pub devirtualized: bool,
    pub guarded: bool,
    pub unboxed: bool,
}

#[derive(Clone, Debug)]
pub struct InlineLog {
    pub root: Method,
    /// In the order attempted, which need not be depth-first.
    pub attempts: Vec<Attempt>,
    pub budget: Budget,
}

impl InlineLog {
    /// An attempt, and then the inlines that lead to it.
    pub fn path(&self, attempt: Option<usize>) -> impl Iterator<Item = &Attempt> {
        let at = |index: usize| &self.attempts[index];
        std::iter::successors(attempt.map(at), move |inner| inner.parent.map(at))
    }

    /// The method whose IL holds the calls that have this parent.
    pub fn caller(&self, parent: Option<usize>) -> Method {
        parent.map_or(self.root.original(), |index| self.attempts[index].callee)
    }

    /// Where an attempt's call is written.
    pub fn source_line(&self, attempt: &Attempt) -> Option<SourceLine> {
        self.caller(attempt.parent).source_line(attempt.il_offset)
    }

    /// Successful inlines, at all depths.
    pub fn inline_count(&self) -> usize {
        self.attempts.iter().filter(|attempt| attempt.judgement.is_accepted()).count()
    }
}

#[derive(Clone, Copy, Debug)]
pub struct CompiledRoot<'a> {
    pub log: &'a InlineLog,
    /// In bytes of machine code.
    pub hot_size: u32,
    pub cold_size: u32,
    pub microseconds: u64,
}

/// A method's token and hash.
pub(crate) fn identity(method: Method) -> (u32, u32) {
    (method.definition().map_or(0, |definition| definition.token().0), method_hash(method.full_name()))
}

/// Makes many small writes, so `out` should be buffered.
pub fn write_inline_xml<'a>(
    out: &mut dyn io::Write,
    policy: &Policy,
    roots: impl Iterator<Item = CompiledRoot<'a>>,
) -> io::Result<()> {
    write_inline_xml_reusing(out, policy, roots.map(|root| (root, TreeText::default())))
}

/// A log's attempts as XML, from when they are first written. A clone shares it.
#[derive(Clone, Default)]
pub struct TreeText(Arc<OnceLock<Vec<u8>>>);

/// For many builds that share most of their logs, where formatting would otherwise take half the time.
pub fn write_inline_xml_reusing<'a>(
    out: &mut dyn io::Write,
    policy: &Policy,
    roots: impl Iterator<Item = (CompiledRoot<'a>, TreeText)>,
) -> io::Result<()> {
    let mut xml = Writer { out, policy, indent: 0 };
    xml.line(r#"<?xml version="1.0"?>"#)?;
    xml.line("<InlineForest>")?;
    xml.leaf("Policy", policy.name())?;
    xml.line("<Methods>")?;
    for (root, text) in roots {
        xml.root(root, &text)?;
    }
    xml.line("</Methods>")?;
    xml.line("</InlineForest>")
}

/// A log's attempts, by parent.
struct Tree<'a> {
    log: &'a InlineLog,
    top: Vec<usize>,
    children: Vec<Vec<usize>>,
}

impl<'a> Tree<'a> {
    fn new(log: &'a InlineLog) -> Self {
        let mut tree = Self { log, top: Vec::new(), children: vec![Vec::new(); log.attempts.len()] };
        for (index, attempt) in log.attempts.iter().enumerate() {
            attempt.parent.map_or(&mut tree.top, |parent| &mut tree.children[parent]).push(index);
        }
        tree
    }
}

struct Writer<'a> {
    out: &'a mut dyn io::Write,
    policy: &'a Policy,
    indent: usize,
}

impl Writer<'_> {
    fn root(&mut self, root: CompiledRoot<'_>, TreeText(text): &TreeText) -> io::Result<()> {
        let log = root.log;
        self.element("Method", |xml| {
            xml.identity(log.root)?;
            xml.leaf("InlineCount", log.inline_count())?;
            xml.leaf("HotSize", root.hot_size)?;
            xml.leaf("ColdSize", root.cold_size)?;
            xml.leaf("JitTime", root.microseconds)?;
            xml.leaf("SizeEstimate", log.budget.size_estimate())?;
            xml.leaf("TimeEstimate", log.budget.time_estimate())?;
            xml.leaf("Name", xml_name(log.root.full_name()))?;
            let format = || {
                let (tree, mut text) = (Tree::new(log), Vec::new());
                let mut writer = Writer { out: &mut text, policy: xml.policy, indent: xml.indent };
                writer.inlines(&tree, &tree.top).expect("a vector has room");
                text
            };
            xml.out.write_all(text.get_or_init(format))
        })
    }

    fn inlines(&mut self, tree: &Tree<'_>, siblings: &[usize]) -> io::Result<()> {
        if siblings.is_empty() {
            return self.line("<Inlines />");
        }
        self.element("Inlines", |xml| siblings.iter().try_for_each(|&index| xml.attempt(tree, index)))
    }

    fn attempt(&mut self, tree: &Tree<'_>, index: usize) -> io::Result<()> {
        let attempt = &tree.log.attempts[index];
        let seen = &attempt.judgement.observations;
        self.element(if attempt.judgement.is_accepted() { "Inline" } else { "FailedInline" }, |xml| {
            xml.identity(attempt.callee)?;
            xml.leaf("Offset", attempt.il_offset)?;
            xml.leaf("Reason", attempt.judgement.reason)?;
            xml.leaf("Name", xml_name(attempt.callee.full_name()))?;
            xml.leaf("ILSize", if seen.is_candidate { seen.code_size } else { 0 })?;
            xml.leaf("Devirtualized", Value::Flag(attempt.devirtualized))?;
            xml.leaf("Guarded", Value::Flag(attempt.guarded))?;
            xml.leaf("Unboxed", Value::Flag(attempt.unboxed))?;
            // RyuJIT has no such elements.
            if let Some(SourceLine { file, line }) = tree.log.source_line(attempt) {
                xml.leaf("File", quick_xml::escape::escape(file))?;
                xml.leaf("Line", line)?;
            }
            xml.policy_element(seen)?;
            xml.inlines(tree, &tree.children[index])
        })
    }

    fn identity(&mut self, method: Method) -> io::Result<()> {
        let (token, hash) = identity(method);
        self.leaf("Token", format_args!("{token:08x}"))?;
        self.leaf("Hash", format_args!("{hash:08x}"))
    }

    fn policy_element(&mut self, seen: &Observations) -> io::Result<()> {
        let extended = self.policy.is_extended().then(|| seen.extended_attributes()).into_iter().flatten();
        write!(self.out, "{:1$}<{2}", "", self.indent, self.policy.name())?;
        for (name, value) in seen.default_attributes().chain(extended).filter(|(_, value)| value.is_worth_writing()) {
            write!(self.out, r#" {name}="{value}""#)?;
        }
        writeln!(self.out, " />")
    }

    fn element(&mut self, tag: &str, children: impl FnOnce(&mut Self) -> io::Result<()>) -> io::Result<()> {
        self.line(format_args!("<{tag}>"))?;
        self.indent += 2;
        children(self)?;
        self.indent -= 2;
        self.line(format_args!("</{tag}>"))
    }

    fn leaf(&mut self, tag: &str, text: impl Display) -> io::Result<()> {
        self.line(format_args!("<{tag}>{text}</{tag}>"))
    }

    fn line(&mut self, text: impl Display) -> io::Result<()> {
        writeln!(self.out, "{:1$}{text}", "", self.indent)
    }
}
