use pgoc_policy::{Attempt, CallSite, CompiledRoot, InlineLog, Judgement, Policy, Reason, write_inline_xml};
use pgoc_types::{Method, Stub};

use crate::fixture::*;

fn attempt(parent: Option<usize>, site: &CallSite, judgement: Judgement) -> Attempt {
    let CallSite { callee, il_offset, .. } = *site;
    Attempt { parent, callee, il_offset, judgement, devirtualized: false, guarded: false, unboxed: false }
}

fn dump(policy: &Policy, log: &InlineLog) -> String {
    let mut xml = Vec::new();
    let root = CompiledRoot { log, hot_size: 31, cold_size: 0, microseconds: 410 };
    write_inline_xml(&mut xml, policy, [root].into_iter()).unwrap();
    String::from_utf8(xml).unwrap()
}

fn dump_one(settings: &str, site: &CallSite) -> String {
    let policy = policy(settings);
    let budget = policy.budget(site.root);
    let attempts = vec![attempt(None, site, policy.judge(site, &budget))];
    dump(&policy, &InlineLog { root: site.root, attempts, budget })
}

/// `demo.xml` was worked out from RyuJIT's rules, not written by this crate.
#[test]
fn the_worked_example_gives_its_figures() {
    let policy = policy("");
    let root = method("Demo:Run");
    let mut scale = CallSite { root, caller: root, il_offset: 2, ..call("Demo:Scale") };
    scale.arguments[1] = constant();
    let log_call = CallSite { root, caller: root, il_offset: 8, ..call("Demo:Log") };
    let twice = CallSite { root, caller: scale.callee, il_offset: 6, depth: 2, ..call("Demo:Twice") };

    // Breadth first, so the writer has to put them in order. Folding `k == 0` leaves 18 of Scale's 20 bytes.
    let mut log = InlineLog { root, attempts: Vec::new(), budget: policy.budget(root) };
    for (parent, site, imported) in [(None, &scale, Some(18)), (None, &log_call, None), (Some(0), &twice, None)] {
        let mut judgement = policy.judge(site, &log.budget);
        if let Some(il_bytes) = imported {
            judgement.note_imported_size(il_bytes);
        }
        if judgement.is_accepted() {
            log.budget.charge(site, &judgement, false);
        }
        log.attempts.push(attempt(parent, site, judgement));
    }
    assert_eq!(dump(&policy, &log), include_str!("demo.xml"));
}

#[test]
fn only_the_extended_policy_writes_its_own_attributes() {
    let element = |settings| {
        let xml = dump_one(settings, &call("Demo:Twice"));
        xml.lines().find(|line| line.ends_with(" />")).unwrap().trim().to_owned()
    };
    let attributes = concat!(
        r#"m_CodeSize="4" m_CallsiteDepth="1" m_InstructionCount="4" m_LoadStoreCount="2" "#,
        r#"m_IsForceInlineKnown="True" m_MethodIsMostlyLoadStore="True" m_IsNoReturnKnown="True""#,
    );
    assert_eq!(element("inline_policy=default"), format!("<DefaultPolicy {attributes} />"));
    assert!(element("inline_policy=random").starts_with(r#"<RandomPolicy m_CodeSize="4" "#));
    assert_eq!(element("inline_policy=none"), "<NoInliningPolicy />");
}

#[test]
fn our_attribute_follows_ryujits() {
    let xml = dump_one("", &call_to(method("Generics:Method").with_arguments(&[string()])));
    assert!(xml.contains(r#"m_NonGenericCallsGeneric="True" m_UnsharedCallsShared="True" />"#), "{xml}");
}

#[test]
fn no_attribute_is_written_twice() {
    let xml = dump_one("", &CallSite { is_in_throw_block: true, ..call("Demo:Twice") });
    assert_eq!(xml.matches("m_InsideThrowBlock").count(), 1);
}

#[test]
fn a_call_refused_at_screening_has_no_il_size() {
    let xml = dump_one("", &call("Limits:Large"));
    assert!(xml.contains("<Reason>too many il bytes</Reason>") && xml.contains("<ILSize>0</ILSize>"), "{xml}");
}

#[test]
fn a_stub_is_a_root_with_no_token() {
    let policy = policy("");
    let root = Method::stub(Stub::OpenStatic(method("Roots:ByRef")));
    let refused = attempt(None, &call("Limits:Abstract"), Judgement::refused(Reason::Virtual));
    let attempts = vec![Attempt { guarded: true, ..refused }];
    let xml = dump(&policy, &InlineLog { root, attempts, budget: policy.budget(root) });
    for line in [
        "  <Token>00000000</Token>",
        "  <TimeEstimate>60</TimeEstimate>",
        "  <Name>Roots:ByRef(int#) (delegate stub)</Name>",
        "      <Reason>virtual</Reason>",
        "      <Guarded>True</Guarded>",
    ] {
        assert!(xml.lines().any(|written| written == line), "{line} is not in {xml}");
    }
}
