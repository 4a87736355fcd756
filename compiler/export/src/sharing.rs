//! Merges the sites and the methods that .NET compiles as one.

use indexmap::IndexMap;
use itertools::Itertools;
use pgoc_analysis::Target;
use pgoc_contract::Knobs;
use pgoc_contract::names::InlinePath;
use pgoc_contract::record::{GuessRecord, SiteKind, SiteOutcome, SiteRecord, SkipReason};
use pgoc_estimate::{GuessedSite, MethodRuns, Verdict};
use pgoc_types::{Method, Origin, Type, TypeKind};

pub struct SharedMethod {
    /// In its canonical form.
    pub method: Method,
    /// By IL offset. Each has a guess.
    pub sites: Vec<SharedSite>,
    /// The estimated runs of its blocks, by IL offset. Empty, unless it is warm.
    pub(crate) block_runs: Vec<(u32, f64)>,
}

pub struct SharedSite {
    pub il_offset: u32,
    pub callee: Method,
    candidates: usize,
    frequency: f64,
    /// Likeliest first.
    pub guesses: Vec<SharedGuess>,
}

pub struct SharedGuess {
    pub target: Method,
    /// `None` at a delegate's call.
    pub class: Option<Type>,
    pub percent: u32,
    /// Whether the file is to hold it.
    pub is_kept: bool,
    pub skipped: Option<SkipReason>,
    /// The exact targets that it stands for, likeliest first.
    pub exact: Vec<ExactGuess>,
}

pub struct ExactGuess {
    pub target: Method,
    /// An instantiation of the method that holds the call, in which this target was guessed.
    pub caller: Method,
    pub percent: f64,
}

/// The methods that have guesses, hottest first.
pub fn merge(sites: &[GuessedSite], knobs: &Knobs) -> Vec<SharedMethod> {
    let mut copies: IndexMap<Method, IndexMap<u32, Vec<&GuessedSite>>> = IndexMap::new();
    let ordered = sites.iter().sorted_by_key(|site| (site.method.full_name(), site.il_offset));
    for site in ordered.filter(|site| exists_in_dotnet(site.method)) {
        copies.entry(canonical_method(site.method)).or_default().entry(site.il_offset).or_default().push(site);
    }
    let merged = copies.into_iter().map(|(method, sites)| {
        let sites = sites.values().map(|copies| merge_site(copies, knobs)).filter(|site| !site.guesses.is_empty());
        SharedMethod { method, sites: sites.sorted_by_key(|site| site.il_offset).collect(), block_runs: Vec::new() }
    });
    let heat = |it: &SharedMethod| it.sites.iter().map(|site| site.frequency).sum::<f64>();
    merged.filter(|it| !it.sites.is_empty()).sorted_by(|a, b| heat(b).total_cmp(&heat(a))).collect()
}

/// The methods that have guesses, hottest first, and then the other warm ones by name.
pub(crate) fn merge_with_runs(sites: &[GuessedSite], warm: &[MethodRuns], knobs: &Knobs) -> Vec<SharedMethod> {
    let mut methods: IndexMap<_, _> = merge(sites, knobs).into_iter().map(|it| (it.method, it)).collect();
    for copy in warm.iter().filter(|it| exists_in_dotnet(it.method)).sorted_by_key(|it| it.method.full_name()) {
        let method = canonical_method(copy.method);
        let shared =
            methods.entry(method).or_insert(SharedMethod { method, sites: Vec::new(), block_runs: Vec::new() });
        if shared.block_runs.is_empty() {
            shared.block_runs.clone_from(&copy.blocks);
        } else {
            shared.block_runs.iter_mut().zip(&copy.blocks).for_each(|((_, total), (_, runs))| *total += runs);
        }
    }
    methods.into_values().collect()
}

/// Each copy counts by how often it is estimated to run, so one with no guess, or with doubtful ones, dilutes the others.
fn merge_site(copies: &[&GuessedSite], knobs: &Knobs) -> SharedSite {
    let frequency: f64 = copies.iter().map(|copy| copy.frequency).sum();
    let shared = |target: Target| (canonical_method(target.entry.behind_stub()), target.class);
    let mut merged: IndexMap<_, (f64, IndexMap<Method, ExactGuess>)> = IndexMap::new();
    for copy in copies {
        if copy.profile.guesses.iter().any(|guess| guess.verdict == Verdict::Doubtful) {
            continue;
        }
        // An external profile can have guesses for a site that is estimated never to run.
        let share = if frequency > 0.0 { copy.frequency / frequency } else { 1.0 / copies.len() as f64 };
        for guess in &copy.profile.guesses {
            let (target, percent) = (guess.entry.behind_stub(), guess.likelihood * share);
            let (total, exact) = merged.entry(shared(guess.target())).or_default();
            *total += percent;
            exact.entry(target).or_insert(ExactGuess { target, caller: copy.method, percent: 0.0 }).percent += percent;
        }
    }
    let guesses = merged.into_iter().sorted_by(|(_, a), (_, b)| b.0.total_cmp(&a.0));
    let guesses = guesses.map(|((target, class), (total, exact))| {
        let is_kept = class.map_or_else(|| exists_in_dotnet(target), is_dotnets);
        let exact = exact.into_values().sorted_by(|a, b| b.percent.total_cmp(&a.percent)).collect();
        SharedGuess { target, class, percent: total.round() as u32, is_kept, skipped: None, exact }
    });
    let guesses = guesses.filter(|guess| guess.percent >= knobs.min_likelihood.get().max(1));
    let mut guesses = guesses.take(knobs.max_guards.get() as usize).collect_vec();
    if is_step_of_foreach(copies[0].callee) {
        guesses.iter_mut().filter(|guess| guess.is_kept).skip(1).for_each(|guess| guess.is_kept = false);
    }
    let candidates = copies.iter().flat_map(|copy| copy.profile.candidates.iter()).map(|it| shared(it.target));
    SharedSite {
        il_offset: copies[0].il_offset,
        callee: canonical_method(copies[0].callee),
        candidates: candidates.unique().count(),
        frequency,
        guesses: if is_doubtful(&guesses, knobs) { Vec::new() } else { guesses },
    }
}

/// Such a call may have only one guess. With several, .NET 10's JIT can make wrong code when it moves the enumerator to
/// the stack.
fn is_step_of_foreach(callee: Method) -> bool {
    matches!(callee.name(), "GetEnumerator" | "MoveNext" | "get_Current" | "Dispose")
}

/// Shares that add up to `min_confidence` must not miss it by rounding.
fn is_doubtful(guesses: &[SharedGuess], knobs: &Knobs) -> bool {
    let confidence: f64 = guesses.iter().flat_map(|guess| &guess.exact).map(|exact| exact.percent).sum();
    confidence + 1e-6 < pgoc_estimate::least_confidence(knobs)
}

impl SharedMethod {
    pub fn guesses_mut(&mut self) -> impl Iterator<Item = &mut SharedGuess> {
        self.sites.iter_mut().flat_map(|site| &mut site.guesses)
    }

    pub fn records(&self) -> impl Iterator<Item = SiteRecord> {
        let record = |guess: &SharedGuess| GuessRecord {
            target: guess.target.to_string(),
            class: guess.class.map(|class| class.to_string()),
            likelihood: guess.percent.into(),
            guarded: guess.is_kept,
            skipped: guess.skipped,
        };
        self.sites.iter().map(move |site| SiteRecord {
            method: self.method.to_string(),
            inline_path: InlinePath::default(),
            source_method: self.method.to_string(),
            il_offset: site.il_offset,
            file: self.method.source_line(site.il_offset).map(|it| it.file.into()),
            line: self.method.source_line(site.il_offset).map(|it| it.line),
            kind: match site.callee {
                callee if callee.is_delegate_invoke() => SiteKind::Delegate,
                callee if callee.owner().is_interface() => SiteKind::Interface,
                _ => SiteKind::Virtual,
            },
            callee: site.callee.to_string(),
            candidates: site.candidates as u32,
            outcome: if site.kept().next().is_some() { SiteOutcome::Guarded } else { SiteOutcome::NotApplied },
            guesses: site.guesses.iter().map(record).collect(),
        })
    }
}

impl SharedSite {
    pub fn kept(&self) -> impl Iterator<Item = &SharedGuess> {
        self.guesses.iter().filter(|guess| guess.is_kept)
    }
}

fn canonical_method(method: Method) -> Method {
    let Some(definition) = method.definition() else { return method };
    definition.instantiate(canonical_type(method.owner()), &canonical_arguments(method.arguments()))
}

/// With `System.__Canon` for each reference type among its arguments, and among those of any struct there.
pub fn canonical_type(ty: Type) -> Type {
    ty.definition().map_or(ty, |definition| definition.instantiate(&canonical_arguments(ty.arguments())))
}

fn canonical_arguments(arguments: &[Type]) -> Vec<Type> {
    let canon = |ty: Type| ty.universe().core_library().find_type("System.__Canon").map_or(ty, |it| it.typical());
    arguments.iter().map(|&ty| if ty.is_reference() { canon(ty) } else { canonical_type(ty) }).collect()
}

/// Stubs and the support library are pgoc's alone.
fn exists_in_dotnet(method: Method) -> bool {
    method.definition().is_some_and(|definition| definition.assembly().origin() != Origin::Support)
        && is_dotnets(method.owner())
        && method.arguments().iter().copied().all(is_dotnets)
}

fn is_dotnets(ty: Type) -> bool {
    match ty.kind() {
        TypeKind::Named(definition, arguments) => {
            definition.assembly().origin() != Origin::Support && arguments.iter().copied().all(is_dotnets)
        }
        TypeKind::Array(element) | TypeKind::MultiArray(element, _) => is_dotnets(element),
        _ => false,
    }
}
