//! `pgoc explain`

use std::io::{self, BufWriter, Write};

use anyhow::{Result, ensure};
use itertools::Itertools;
use pgoc::Compiler;
use pgoc_analysis::Target;
use pgoc_contract::decision::{DecisionId, DecisionKind, DecisionRecord};
use pgoc_contract::record::SiteOutcome;
use pgoc_estimate::Candidate;
use pgoc_opt::{Decision, IndirectCall, Motive, Optimized, describe_target};
use pgoc_policy::{Attempt, Frequency, Reason};
use pgoc_types::SourceLine;

use crate::options::CompileOptions;
use crate::pattern::MethodPattern;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    options: CompileOptions,
    #[command(flatten)]
    pattern: MethodPattern,
    /// The most candidates to list at one site
    #[arg(long, value_name = "N", default_value_t = 20)]
    candidates: usize,
}

pub fn execute(arguments: &Arguments) -> Result<()> {
    let program = arguments.options.compile(&[], Compiler::optimize)?;
    let pattern = &arguments.pattern;
    let is_wanted = |optimized: &&Optimized| match pattern.text {
        None => optimized.method.assembly().is_application(),
        // A method that was inlined is explained where its code ended up.
        Some(_) => {
            let inlined = optimized.log.attempts.iter().filter(|it| it.judgement.is_accepted()).map(|it| it.callee);
            inlined.chain([optimized.method]).any(|method| pattern.matches(method.full_name()))
        }
    };
    let wanted = program.methods.iter().filter(is_wanted).collect_vec();
    ensure!(
        !wanted.is_empty(),
        "no compiled or inlined method matches `{}`",
        pattern.text.as_deref().unwrap_or_default()
    );

    let mut out = BufWriter::new(io::stdout().lock());
    for optimized in wanted {
        writeln!(out, "{}", optimized.method)?;
        for site in &optimized.sites {
            write_site(&mut out, optimized, site, arguments.candidates)?;
        }
        write_clones_and_hoists(&mut out, optimized)?;
        let children = optimized.log.attempts.iter().enumerate().into_group_map_by(|(_, attempt)| attempt.parent);
        let within = |parent, depth| {
            children.get(&parent).into_iter().flatten().rev().map(move |&(index, it)| (index, it, depth))
        };
        let mut pending = within(None, 2).collect_vec();
        writeln!(out, "  inline tree{}", if pending.is_empty() { ": it makes no calls" } else { "" })?;
        while let Some((index, attempt, depth)) = pending.pop() {
            let is_its_own =
                |it: &&Decision| matches!(it.motive, Motive::Inline { attempt, .. } if attempt as usize == index);
            let id = optimized.decisions.iter().find(is_its_own).map(|it| it.id);
            let line = describe_line(optimized.log.source_line(attempt));
            writeln!(out, "{:1$}{2}{line}{3}", "", 2 * depth, describe_attempt(attempt), suffix(id))?;
            pending.extend(within(Some(index), depth + 1));
        }
        writeln!(out)?;
    }
    Ok(out.flush()?)
}

fn write_site(out: &mut impl Write, optimized: &Optimized, site: &IndirectCall, limit: usize) -> io::Result<()> {
    let candidates = &site.profile.candidates;
    let line = describe_line(optimized.source_line(site.key));
    writeln!(out, "  {} call at IL {} of {}{line}", site.kind(), site.key.1, optimized.source_method(site.key))?;
    writeln!(out, "    calls {}", site.callee)?;
    writeln!(
        out,
        "    {}: {} candidate{}",
        site.profile.outcome,
        candidates.len(),
        if candidates.len() == 1 { "" } else { "s" }
    )?;
    let guess_at = |it: &Candidate| site.guesses().iter().position(|guess| guess.target() == it.target);
    let skipped = |it: &Candidate| site.skipped.iter().find(|guess| guess.target() == it.target);
    let order = |it: &&Candidate| (skipped(it).is_none(), guess_at(it).unwrap_or(usize::MAX));
    for candidate in candidates.iter().sorted_by_key(order).take(limit) {
        let (likelihood, verdict) = match guess_at(candidate).map(|position| site.guesses()[position]) {
            Some(guess) => (format!("{:.1}%", guess.likelihood), guess.verdict.to_string()),
            None => match skipped(candidate) {
                Some(guess) => (format!("{:.1}%", guess.likelihood), Reason::Skipped.to_string()),
                None => (String::new(), why_not_guessed(site.profile.outcome).into()),
            },
        };
        let frequency =
            if candidate.frequency > 0.0 { format!(", frequency {:.3e}", candidate.frequency) } else { String::new() };
        let id = suffix(guard_id(optimized, site, candidate.target));
        writeln!(out, "    {likelihood:>7} {} [{verdict}{frequency}]{id}", describe_target(candidate.target))?;
    }
    if candidates.len() > limit {
        writeln!(out, "            and {} more", candidates.len() - limit)?;
    }
    Ok(())
}

fn describe_line(line: Option<SourceLine>) -> String {
    line.map(|line| format!(" in {line}")).unwrap_or_default()
}

fn why_not_guessed(outcome: SiteOutcome) -> &'static str {
    match outcome {
        SiteOutcome::Direct => "called with no test, since nothing else is possible",
        SiteOutcome::NoProfile => "dropped: there is no profile",
        SiteOutcome::NotApplied => "no guess was applied",
        SiteOutcome::TooManyCandidates => "dropped: more than max_candidates",
        SiteOutcome::RarelyRun => "dropped: the site rarely runs",
        SiteOutcome::TooDeep => "dropped: the site lies within max_guard_depth guarded inlines",
        SiteOutcome::UnknownClass => "dropped: the receiver has no static class, and gdv_unknown_class is off",
        SiteOutcome::Guarded
        | SiteOutcome::Exact
        | SiteOutcome::Skipped
        | SiteOutcome::Unlikely
        | SiteOutcome::NoCandidates => "dropped: it cannot be inlined here",
    }
}

fn guard_id(optimized: &Optimized, site: &IndirectCall, target: Target) -> Option<DecisionId> {
    let is_its_guard = |it: &&Decision| match it.motive {
        Motive::Guess { .. } => it.target == target,
        motive => matches!(motive, Motive::Exact { .. }),
    };
    optimized.decisions.iter().filter(|it| it.site == site.key).find(is_its_guard).map(|it| it.id)
}

fn write_clones_and_hoists(out: &mut impl Write, optimized: &Optimized) -> io::Result<()> {
    let is_listed = |it: &DecisionRecord| matches!(it.kind, DecisionKind::Clone | DecisionKind::Hoist);
    for decision in optimized.decision_records().filter(is_listed) {
        let DecisionRecord { id, kind, source_method, il_offset, target, reason, is_skipped, .. } = decision;
        let reason = if is_skipped { Reason::Skipped.to_string() } else { reason };
        writeln!(out, "  {kind} at IL {il_offset} of {source_method}\n    for {target} [{reason}] {id}")?;
    }
    Ok(())
}

/// The end of a line that may be about a decision.
fn suffix(id: Option<DecisionId>) -> String {
    id.map(|id| format!(" {id}")).unwrap_or_default()
}

fn describe_attempt(attempt: &Attempt) -> String {
    let seen = &attempt.judgement.observations;
    let mut notes = vec![attempt.judgement.reason.to_string()];
    notes.extend(attempt.guarded.then(|| "guarded".into()).or(attempt.devirtualized.then(|| "devirtualized".into())));
    notes.extend(seen.is_candidate.then(|| format!("{} IL bytes", seen.code_size)));
    if seen.frequency != Frequency::default() {
        let bytes = |tenths| f64::from(tenths) / 10.0;
        notes.push(format!(
            "size {:.1} against call {:.1} x multiplier {:.2}",
            bytes(seen.callee_size),
            bytes(seen.call_size),
            seen.multiplier
        ));
    }
    let sign = if attempt.judgement.is_accepted() { '+' } else { '-' };
    format!("{sign} IL {} {} [{}]", attempt.il_offset, attempt.callee, notes.join(", "))
}
