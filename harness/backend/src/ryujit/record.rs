//! Tells a traced run as pgoc would tell a build: as a record, lists of inline decisions, and listings.
//!
//! No event speaks of a guard. But a guard's direct call is an inline candidate, and the fate of each candidate is
//! reported. So a guess was applied where its site was compiled, and its target was a candidate more often than with
//! no profile.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use pgoc_contract::record::{BuildRecord, MethodRecord, SiteOutcome, SiteRecord};
use pgolab_model::{EventName, InlineList, Inlines, ListedDecision, Listings, MethodKey};

use super::trace::{Compilation, Decision, Trace};

/// The reasons for which a call never becomes a candidate, and so keeps no guard.
const SCREENED_OUT: [&str; 5] =
    ["target not direct", "virtual", "has no body", "too many il bytes", "noinline per IL/cached result"];

/// `plain` is the same run with no profile, and `requested` what the profile asks for.
pub(super) fn describe(trace: &Trace, plain: &Trace, requested: Vec<SiteRecord>) -> (BuildRecord, Inlines, Listings) {
    let plain: HashMap<&EventName, _> = plain.methods.iter().map(|it| &it.method).zip(&plain.methods).into_group_map();
    // A profile changes who needs a method first, so every cell goes by the run without one where it can.
    let is_for_the_program = |it: &&Compilation| {
        plain.get(&it.method).map_or(!it.is_for_runtime, |all| all.iter().any(|it| !it.is_for_runtime))
    };
    let compilations = trace.methods.iter().filter(is_for_the_program);

    let (mut sites, mut listings) = (Sites::new(requested), Listings::new());
    let (mut methods, mut lists, mut uses) = (Vec::new(), Vec::new(), HashMap::new());
    for compilation in compilations.sorted_by_cached_key(|it| it.method.to_string()) {
        // The instantiations of a generic method have one name.
        let name = compilation.method.to_string();
        let earlier = *uses.entry(name.clone()).and_modify(|count| *count += 1).or_insert(0);
        let method = if earlier == 0 { name } else { format!("{name} #{}", earlier + 1) };
        let without_profile = plain.get(&compilation.method).and_then(|it| it.get(earlier).or(it.last()));
        let listed = |it: &Decision| ListedDecision { callee: it.callee.to_string(), refusal: it.refusal.clone() };
        lists
            .push(InlineList { method: method.clone(), decisions: compilation.decisions.iter().map(listed).collect() });
        listings.extend(compilation.listing.clone().map(|listing| (method.clone(), listing)));
        methods.push(MethodRecord {
            method,
            assembly: compilation.assembly.clone(),
            il_bytes: compilation.il_bytes,
            code_bytes: compilation.code_bytes,
            guards: sites.find_guards(compilation, without_profile.copied()),
            inlines: inlined(compilation).count() as u32,
            is_recompiled: compilation.is_recompiled,
        });
    }
    let total = |count: fn(&MethodRecord) -> u32| methods.iter().map(|method| u64::from(count(method))).sum();
    let record = BuildRecord {
        code_bytes: total(|method| method.code_bytes),
        guards: total(|method| method.guards),
        inlines: total(|method| method.inlines),
        sites: sites.finish(),
        traps: Vec::new(),
        decisions: Vec::new(),
        methods,
    };
    (record, Inlines::Lists(lists), listings)
}

fn inlined(compilation: &Compilation) -> impl Iterator<Item = &EventName> {
    compilation.decisions.iter().filter(|it| it.refusal.is_none()).map(|it| &it.callee)
}

fn candidates(compilation: &Compilation) -> HashMap<MethodKey, usize> {
    let is_candidate = |it: &&Decision| it.refusal.as_deref().is_none_or(|reason| !SCREENED_OUT.contains(&reason));
    compilation.decisions.iter().filter(is_candidate).counts_by(|it| it.callee.key())
}

/// The requested sites, and what has been seen of them.
struct Sites {
    requested: Vec<SiteRecord>,
    by_method: HashMap<MethodKey, Vec<usize>>,
    compiled: HashSet<usize>,
    /// By site and rank.
    applied: HashSet<(usize, usize)>,
}

impl Sites {
    fn new(requested: Vec<SiteRecord>) -> Self {
        let by_method = (0..requested.len()).into_group_map_by(|&site| MethodKey::of(&requested[site].source_method));
        Self { requested, by_method, compiled: HashSet::new(), applied: HashSet::new() }
    }

    /// Gives how many guards the compilation holds.
    fn find_guards(&mut self, compilation: &Compilation, without_profile: Option<&Compilation>) -> u32 {
        let (now, before) = (candidates(compilation), without_profile.map(candidates).unwrap_or_default());
        let added =
            |key: &MethodKey| now.get(key).map_or(0, |count| count.saturating_sub(*before.get(key).unwrap_or(&0)));
        let bodies = inlined(compilation).chain([&compilation.method]).map(EventName::key).unique();
        let mut targets = HashSet::new();
        for &site in bodies.filter_map(|body| self.by_method.get(&body)).flatten() {
            self.compiled.insert(site);
            for (rank, guess) in self.requested[site].guesses.iter().enumerate().filter(|(_, guess)| guess.guarded) {
                let target = MethodKey::of(&guess.target);
                if added(&target) > 0 {
                    self.applied.insert((site, rank));
                    targets.insert(target);
                }
            }
        }
        targets.iter().map(added).sum::<usize>() as u32
    }

    /// Those that were compiled.
    fn finish(self) -> Vec<SiteRecord> {
        let compiled = self.requested.into_iter().enumerate().filter(|(index, _)| self.compiled.contains(index));
        let judge = |(index, mut site): (usize, SiteRecord)| {
            (0..)
                .zip(&mut site.guesses)
                .for_each(|(rank, guess)| guess.guarded = self.applied.contains(&(index, rank)));
            let is_guarded = site.guesses.iter().any(|guess| guess.guarded);
            SiteRecord { outcome: if is_guarded { SiteOutcome::Guarded } else { SiteOutcome::NotApplied }, ..site }
        };
        compiled.map(judge).collect()
    }
}
