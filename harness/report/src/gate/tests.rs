use pgolab_stats::gate::{self as stats, Judgement, Kind};

use super::*;

/// One check of each kind, and a name that would be markup in any of the forms.
fn outcome() -> Outcome {
    let time = |subject, verdict, estimate: f64| {
        let (at_least, at_most) = (Some(estimate - 0.02), estimate + 0.02);
        let judgement = Judgement { verdict, estimate, at_least, at_most, kind: Kind::Short };
        Check { base: Some(2500.0), head: Some(2500.0 * estimate), ..Check::of_time(subject, judgement, 0.05) }
    };
    let checks = vec![
        Check::new("p:A.Gone(s=\"<b>|`&\u{1}\")", Metric::Result, Verdict::Failed).because("missing\n@all [x](y)"),
        Check::of_counts("p", Metric::CodeSize, [200_000.0, 200_100.0], 0.01),
        Check::of_counts("p:A.Boxes", Metric::Allocation, [0.0, 24.0], 0.01).unless_waived(Some("known")),
        time("p:A.Slower", stats::Verdict::Regressed, 1.1),
        time("p:A.Noisy", stats::Verdict::Inconclusive, 1.04),
        time("p:A.Faster", stats::Verdict::Pass, 0.8),
    ];
    Outcome { base: "before".into(), head: "after".into(), checks, notes: vec!["A note.".into()], grown: vec![] }
}

#[test]
fn each_form_shows_every_verdict_and_keeps_text_as_text() {
    let forms = [text(&outcome(), false).replace('\u{1}', "?"), markdown(&outcome()), junit(&outcome()).unwrap()];
    insta::assert_snapshot!(forms.join("\n"));
}

#[test]
fn json_has_the_worst_verdict_and_no_infinite_ratio() {
    let document: serde_json::Value = serde_json::from_str(&json(&outcome())).unwrap();
    assert_eq!(document["verdict"], "failed");
    let boxes = &document["checks"][2];
    assert_eq!(
        [&boxes["verdict"], &boxes["waiver"], &boxes["ratio"]],
        [&json!("waived"), &json!("known"), &json!(null)]
    );
}
