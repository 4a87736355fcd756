//! A gate's outcome as JUnit XML, with a test case for each check.

use std::io;

use itertools::Itertools;
use pgolab_model::gate::{Check, Outcome, Verdict};
use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use super::{COLUMNS, remark, row};

const SUITE: &str = "pgolab gate";

pub fn junit(outcome: &Outcome) -> io::Result<String> {
    let having = |wanted| outcome.checks.iter().filter(|check| element(check) == Some(wanted)).count().to_string();
    let (tests, [failures, errors, skipped]) =
        (outcome.checks.len().to_string(), ["failure", "error", "skipped"].map(having));
    let totals =
        [("name", SUITE), ("tests", &tests), ("failures", &failures), ("errors", &errors), ("skipped", &skipped)];

    let mut xml = Writer::new_with_indent(Vec::new(), b' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    xml.create_element("testsuites").with_attributes(totals).write_inner_content(|xml| {
        let suite = xml.create_element("testsuite").with_attributes(totals);
        suite.write_inner_content(|xml| outcome.checks.iter().try_for_each(|check| test_case(xml, check))).map(drop)
    })?;
    Ok(format!("{}\n", String::from_utf8_lossy(&xml.into_inner())))
}

fn element(check: &Check) -> Option<&'static str> {
    match check.verdict {
        Verdict::Pass => None,
        Verdict::Waived | Verdict::Inconclusive => Some("skipped"),
        Verdict::Regressed => Some("failure"),
        Verdict::Failed => Some("error"),
    }
}

fn test_case(xml: &mut Writer<Vec<u8>>, check: &Check) -> io::Result<()> {
    let figures = COLUMNS.iter().zip(row(check)).skip(2).take(4).filter(|(_, value)| !value.is_empty());
    let figures = figures.map(|(name, value)| format!("{name} {value}"));
    let message = legal(&[check.verdict.to_string()].into_iter().chain(figures).chain(remark(check)).join(", "));
    let (class, name) = (format!("pgolab.{}", check.metric), legal(&check.subject));
    let case = xml.create_element("testcase").with_attributes([("classname", &*class), ("name", &*name)]);
    case.write_inner_content(|xml| {
        let child = match element(check) {
            Some(name) => xml.create_element(name).with_attribute(("message", &*message)),
            None => xml.create_element("system-out"),
        };
        child.write_text_content(BytesText::new(&message)).map(drop)
    })
    .map(drop)
}

/// XML cannot hold most control characters, even escaped.
fn legal(text: &str) -> String {
    text.replace(|c: char| (c.is_control() && c != '\n') || matches!(c, '\u{fffe}' | '\u{ffff}'), "\u{fffd}")
}
