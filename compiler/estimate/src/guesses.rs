//! Decides which candidates earn a guard, from nothing but an estimator's answers.

use itertools::Itertools;
use pgoc_contract::record::SiteOutcome;
use pgoc_contract::{Knobs, LikelihoodSplit, Profile as Source};

use crate::site::is_multicast;
use crate::{Candidate, Guess, IndirectSite, Verdict};

/// What a guard has to reach. An estimate has more to prove than a count, or than the user's own likelihoods.
pub(crate) struct Thresholds {
    max_candidates: usize,
    max_depth: u32,
    /// For a site in the library that has no candidate from the application.
    min_library_runs: f64,
    min_runs: f64,
    /// For any site in the library.
    min_library_hits: f64,
    min_confidence: f64,
    min_likelihood: f64,
    max_guards: usize,
}

impl Thresholds {
    pub fn new(knobs: &Knobs) -> Self {
        let any = Self {
            max_candidates: usize::MAX,
            max_depth: u32::MAX,
            min_library_runs: 0.0,
            min_runs: 0.0,
            min_library_hits: 0.0,
            min_confidence: least_confidence(knobs),
            min_likelihood: knobs.min_likelihood.get().into(),
            max_guards: knobs.max_guards.get() as usize,
        };
        match knobs.profile {
            Source::None | Source::External => any,
            Source::Measured => Self { min_runs: knobs.min_measured_runs.get().max(1).into(), ..any },
            Source::Synthesized | Source::Wrong => Self {
                max_candidates: knobs.max_candidates.get() as usize,
                max_depth: knobs.max_guard_depth.get(),
                min_library_runs: knobs.min_site_frequency.get(),
                min_runs: f64::MIN_POSITIVE,
                min_library_hits: knobs.min_guard_hits.get(),
                ..any
            },
        }
    }

    /// Likeliest first, and never empty. `runs` is how often the site runs.
    pub fn guess(
        &self,
        site: IndirectSite<'_>,
        candidates: &[Candidate],
        runs: f64,
    ) -> Result<Vec<Guess>, SiteOutcome> {
        let decline_if = |condition: bool, outcome| if condition { Err(outcome) } else { Ok(()) };
        // A multicast delegate counts against the others, but inlining its loop gains nothing.
        let singles = candidates.iter().filter(|it| !is_multicast(it.target.entry));
        let singles = singles.take(self.max_candidates.saturating_add(1)).collect_vec();
        decline_if(site.is_cold || runs < self.min_runs, SiteOutcome::RarelyRun)?;
        decline_if(singles.is_empty(), SiteOutcome::NoCandidates)?;
        decline_if(singles.len() > self.max_candidates, SiteOutcome::TooManyCandidates)?;
        let is_library = !site.context.root.assembly().is_application();
        let has_own_target = singles.iter().any(|it| it.target.entry.assembly().is_application());
        decline_if(is_library && !has_own_target && runs < self.min_library_runs, SiteOutcome::RarelyRun)?;
        decline_if(site.guard_depth >= self.max_depth, SiteOutcome::TooDeep)?;

        let ordered = singles.into_iter().sorted_by(|a, b| b.likelihood.total_cmp(&a.likelihood));
        let mut guesses =
            ordered.enumerate().map(|(position, it)| guess(it, self.verdict(position, it.likelihood))).collect_vec();
        let confidence: f64 = guesses.iter().filter(|it| it.is_applied()).map(|it| it.likelihood).sum();
        // Shares that add up to the threshold must not miss it by rounding.
        if confidence + 1e-6 < self.min_confidence {
            guesses.iter_mut().filter(|it| it.is_applied()).for_each(|it| it.verdict = Verdict::Doubtful);
        }
        let hits = runs * confidence / 100.0;
        decline_if(is_library && guesses[0].is_applied() && hits < self.min_library_hits, SiteOutcome::RarelyRun)?;
        Ok(guesses)
    }

    fn verdict(&self, position: usize, likelihood: f64) -> Verdict {
        if likelihood <= 0.0 || likelihood < self.min_likelihood {
            Verdict::Unlikely
        } else if position >= self.max_guards {
            Verdict::PastGuardLimit
        } else {
            Verdict::Guarded
        }
    }
}

/// The percentage that a site's guards must come to. Only likelihoods that pgoc has estimated are doubted, and not those
/// that a run, a table or a fixed split gives.
pub fn least_confidence(knobs: &Knobs) -> f64 {
    let is_estimated = matches!(knobs.profile, Source::Synthesized | Source::Wrong)
        && knobs.likelihood_split == LikelihoodSplit::Weighted;
    if is_estimated { knobs.min_confidence.get().into() } else { 0.0 }
}

fn guess(candidate: &Candidate, verdict: Verdict) -> Guess {
    Guess { entry: candidate.target.entry, class: candidate.target.class, likelihood: candidate.likelihood, verdict }
}

/// For candidates that are all that can occur. The last needs no test.
pub(crate) fn exhaust(candidates: &[Candidate]) -> Vec<Guess> {
    let verdict = |position| if position == candidates.len() { Verdict::Certain } else { Verdict::Guarded };
    (1..).zip(candidates).map(|(position, it)| guess(it, verdict(position))).collect()
}
