//! The answer of a bisection, in words.

use itertools::Itertools;
use pgoc_contract::decision::DecisionRecord;
use pgolab_engine::bisect::{Answer, Culprit, Difference, Finding, MOST_CULPRITS, Share};
use pgolab_model::gate::Metric;
use pgolab_model::{SKIP_DECISIONS, Side};
use pgolab_report::format::{count, interval, percent, plural};

pub fn describe(answer: &Answer, metric: Metric) -> String {
    format!("{}\n\n{}", describe_difference(&answer.difference, metric), describe_finding(answer))
}

fn name(side: Side) -> &'static str {
    side.into()
}

fn describe_difference(difference: &Difference, metric: Metric) -> String {
    match difference {
        Difference::SameBinary => "The two cells give the same binary.".into(),
        Difference::Time(ratio) => {
            format!("The head's time differs from the base's by {} ({}).", percent(ratio.estimate, 1), interval(*ratio))
        }
        Difference::Counts(counts) => {
            let [base, head] = counts.map(|it| if it.fract() == 0.0 { count(it as u64) } else { format!("{it:.2}") });
            let unit = match metric {
                Metric::CodeSize => "Bytes of code",
                Metric::Allocation => "Bytes allocated for one operation",
                _ => "Instructions for one operation",
            };
            format!("{unit}: {base} in the base, {head} in the head.")
        }
        Difference::Result(None) => "Both cells give the right result.".into(),
        Difference::Result(Some((side, failure))) => format!("The {} fails: {failure}", name(*side)),
    }
}

fn describe_finding(answer: &Answer) -> String {
    match &answer.finding {
        Finding::Nothing if matches!(answer.difference, Difference::Time(_)) => {
            "That is too small to find against this machine's noise, so no decision is named.".into()
        }
        Finding::Nothing => "There is no difference to explain.".into(),
        Finding::NotInDecisions { suspects } => format!(
            "The difference is not in inline, guard, clone or hoist decisions: most of it stays when the suspects are \
             skipped, of which there are {}.\nIt may come from block order, another pass, the class library or the \
             runtime. `pgolab diff` shows the code.",
            count(*suspects as u64)
        ),
        Finding::Spread { side, suspects } => format!(
            "The difference is spread over many decisions. Skipping the {}'s {} removes most of it, but the search \
             found no {MOST_CULPRITS} or fewer that do.",
            name(*side),
            plural(*suspects, "suspect")
        ),
        Finding::Unconfirmed => {
            "No decision is named, since fresh runs did not bear the search out. The difference may \
            be spread over many decisions, or be too small to find against this machine's noise."
                .into()
        }
        Finding::Culprits { side, suspects, culprits, share, setting } => format!(
            "{} of the {}'s {} {} for {}:\n\n{}\n\nTo take it out, give the {}:\n  {SKIP_DECISIONS}={setting}",
            culprits.len(),
            name(*side),
            plural(*suspects, "suspect"),
            if culprits.len() == 1 { "accounts" } else { "account" },
            share.map_or("it".into(), describe_share),
            culprits.iter().map(describe_culprit).join("\n\n"),
            name(*side),
        ),
    }
}

fn describe_share(Share { estimate, interval }: Share) -> String {
    let whole = |fraction: f64| format!("{:.0}%", fraction * 100.0);
    let bounds = interval.map(|(low, high)| format!(" ({} to {}, on fresh samples)", whole(low), whole(high)));
    format!("{} of the difference{}", whole(estimate), bounds.unwrap_or_default())
}

fn describe_culprit(Culprit { decision, within }: &Culprit) -> String {
    let DecisionRecord { id, kind, root, target, reason, .. } = decision;
    let mut lines = vec![
        format!("{kind} {id}"),
        format!("  target    {target}"),
        format!("  call      {}", place(decision)),
        format!("  reason    {reason}"),
    ];
    lines.extend(within.iter().map(|outer| format!("  within    {} {} at {}", outer.kind, outer.id, place(outer))));
    lines.push(format!("  compiled  in {root}"));
    lines.join("\n")
}

fn place(decision: &DecisionRecord) -> String {
    let line = decision.file.as_ref().zip(decision.line).map(|(file, line)| format!("{file}:{line}, "));
    format!("{}IL {} of {}", line.unwrap_or_default(), decision.il_offset, decision.source_method)
}
