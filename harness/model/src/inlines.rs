//! The inline decisions of a build.
//!
//! Most of a program is library code that inlines alike in every cell, so reading takes two steps. [`Inlines::trees`] only
//! finds each compiled method's attempts and names them by content. [`InlineTree::attempts`] parses them, which need
//! be done only for a tree that has not been seen before.

use std::borrow::Cow;

use anyhow::{Context, Result};
use pgoc_contract::names::{method_hash, xml_name};
use serde::{Deserialize, Serialize};

use crate::inline_attempt::InlineAttempt;
use crate::{inline_xml, short_hash};

pub enum Inlines {
    /// Inline XML, from pgoc or from a checked RyuJIT.
    Xml(String),
    /// What a JIT's events tell, which have no offsets, nesting or observations.
    Lists(Vec<InlineList>),
}

/// The decisions in one compiled method, in the order in which the JIT reported them, at all depths.
#[derive(Debug, Serialize, Deserialize)]
pub struct InlineList {
    pub method: String,
    pub decisions: Vec<ListedDecision>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ListedDecision {
    pub callee: String,
    /// The JIT's reason, unless it inlined the call.
    pub refusal: Option<String>,
}

/// The inline attempts of one compiled method.
#[derive(Debug)]
pub struct InlineTree<'a> {
    /// Equal for equal attempts in the same method, whatever the build.
    pub id: String,
    pub method_hash: u32,
    /// As `xml_name` spells it.
    pub method: Cow<'a, str>,
    unparsed: Unparsed<'a>,
}

#[derive(Debug)]
enum Unparsed<'a> {
    Xml(Cow<'a, str>),
    List(&'a [ListedDecision]),
}

impl Inlines {
    pub const NONE: Self = Self::Lists(Vec::new());

    /// The tree of each compiled method, in order.
    pub fn trees(&self) -> Result<Vec<InlineTree<'_>>> {
        match self {
            Self::Xml(document) => xml_trees(document),
            Self::Lists(lists) => lists.iter().map(listed_tree).collect(),
        }
    }
}

fn xml_trees(document: &str) -> Result<Vec<InlineTree<'_>>> {
    let trees = inline_xml::methods(document)?.into_iter().map(|method| InlineTree {
        id: short_hash([&method.hash.to_le_bytes(), method.name.as_bytes(), method.inlines.as_bytes()]),
        method_hash: method.hash,
        method: method.name,
        unparsed: Unparsed::Xml(method.inlines),
    });
    Ok(trees.collect())
}

fn listed_tree(list: &InlineList) -> Result<InlineTree<'_>> {
    Ok(InlineTree {
        id: short_hash([serde_json::to_vec(list)?]),
        method_hash: method_hash(&list.method),
        method: xml_name(&list.method).into(),
        unparsed: Unparsed::List(&list.decisions),
    })
}

impl InlineTree<'_> {
    /// Each attempt, followed by those within it.
    pub fn attempts(&self) -> Result<Vec<InlineAttempt>> {
        match &self.unparsed {
            Unparsed::Xml(xml) => {
                inline_xml::attempts(xml).with_context(|| format!("cannot read the inline XML of {}", self.method))
            }
            Unparsed::List(decisions) => Ok(listed_attempts(decisions)),
        }
    }
}

fn listed_attempts(decisions: &[ListedDecision]) -> Vec<InlineAttempt> {
    /// RyuJIT's own value for an offset that it does not know.
    const UNKNOWN_OFFSET: u32 = u32::MAX;
    let attempt = |ListedDecision { callee, refusal }: &ListedDecision| InlineAttempt {
        il_offset: UNKNOWN_OFFSET,
        depth: 1,
        callee: xml_name(callee),
        callee_hash: method_hash(callee),
        inlined: refusal.is_none(),
        reason: xml_name(refusal.as_deref().unwrap_or("inlined")),
        ..InlineAttempt::default()
    };
    inline_xml::number_copies(decisions.iter().map(attempt))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Observation;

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
        let trees = xml_trees(DOCUMENT).unwrap();
        let place =
            |a: &InlineAttempt| format!("{} [{}]+{} {} {}", a.callee, a.inline_path, a.il_offset, a.depth, a.inlined);
        assert_eq!(
            trees[0].attempts().unwrap().iter().map(place).collect::<Vec<_>>(),
            ["P:Outer() []+2 1 true", "P:Inner() [2:0000000b]+6 2 false", "P:Next() []+9 1 false"]
        );
        assert_eq!(trees[1].attempts().unwrap(), []);
    }

    #[test]
    fn observations_are_typed_by_their_spelling() {
        let attempt = xml_trees(DOCUMENT).unwrap()[0].attempts().unwrap().remove(0);
        let values: Vec<_> = attempt.observations.iter().map(|&(_, value)| value).collect();
        assert_eq!(values, [Observation::Real(2.0), Observation::Count(-7), Observation::Flag(true)]);
        assert_eq!(attempt.policy.as_deref(), Some("DefaultPolicy"));
    }

    #[test]
    fn a_tree_is_named_by_its_decisions_and_not_by_how_long_they_took() {
        let id = |document: &str| xml_trees(document).unwrap().remove(0).id;
        assert_eq!(id(DOCUMENT), id(&DOCUMENT.replace("410", "999")));
        assert_ne!(id(DOCUMENT), id(&DOCUMENT.replace("2.00", "3.00")));
    }

    #[test]
    fn a_cut_document_is_refused() {
        assert!((0..DOCUMENT.len()).all(|end| xml_trees(&DOCUMENT[..end]).is_err()));
    }
}
