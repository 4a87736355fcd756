//! Sets pgoc's inline decisions beside the real RyuJIT's, in the methods that a corpus defines itself.
//!
//! The JIT's events give no IL offsets, so the calls to one callee within one root are paired in order.
//! A call is *discretionary* by its callee alone, whatever either compiler made of it.

use std::collections::HashSet;

use anyhow::{Context, Result};
use itertools::Itertools;
use pgoc_contract::Knobs;
use pgoc_contract::names::{InlinePath, xml_name};
use pgoc_sdk::Sdk;

use crate::benchmark::Workload;
use crate::experiment::{Cell, CorpusFile, Experiment};
use crate::inline_xml::{self, Attempt, InlineTree, Observation};
use crate::program::Workshop;
use crate::ryujit::names::MethodKey;
use crate::ryujit::runtime::Runtime;
use crate::ryujit::trace::{Compilation, Trace};
use crate::sweep::in_parallel;
use crate::{Compiler, Failure, Progress, ResultsFolder};

pub struct Agreement<'a> {
    /// Only its corpus, runtime and time limits matter.
    pub experiment: &'a Experiment,
    pub knobs: &'a Knobs,
    pub sdk: &'a Sdk,
    pub compiler: &'a Compiler,
}

/// A discretionary call, in a method that both compiled.
#[derive(Clone, Debug)]
pub struct Decision {
    pub program: String,
    pub method: String,
    pub inline_path: String,
    pub il_offset: u32,
    pub callee: String,
    pub inlined: bool,
    pub reason: String,
    /// Absent if RyuJIT never judged the call: it expanded it itself, or did not inline its caller.
    pub ryujit_inlined: Option<bool>,
    pub ryujit_reason: Option<String>,
    /// pgoc's, as `name=value` words.
    pub observations: String,
}

impl Decision {
    pub fn agrees(&self) -> Option<bool> {
        self.ryujit_inlined.map(|inlined| inlined == self.inlined)
    }
}

impl Agreement<'_> {
    /// The decisions of each file of the corpus, or what went wrong with it.
    pub fn run(&self, progress: &dyn Progress) -> Result<Vec<Result<Vec<Decision>, Failure>>> {
        let workshop = Workshop::new(self.sdk, self.experiment)?;
        let runtime = Runtime::new(self.sdk, self.experiment.runtime.as_deref())?.with_invariant_culture();
        in_parallel("Comparing", &self.experiment.corpus, progress, |file| {
            Failure::contain(self.compare(file, &workshop, &runtime))
        })
    }

    fn compare(&self, file: &CorpusFile, workshop: &Workshop<'_>, runtime: &Runtime) -> Result<Vec<Decision>> {
        let (program, limits) = (workshop.prepare(file)?, &self.experiment.measurement);
        let workload = Workload::of(&program, &program.benchmarks);
        let launcher = runtime.launcher(&program.assembly, &Runtime::plain_settings(), None);
        let trace = Trace::record(runtime, &launcher, &workload, limits.run_timeout())?;

        let scratch = tempfile::tempdir().context("cannot make a scratch folder")?;
        let folder = ResultsFolder::create(scratch.path())?;
        let built = self.compiler.build(&workload, &Cell::new("", self.knobs), limits.build_timeout(), &folder)?;
        let (record, document) = (folder.read_record(&built.build)?, folder.read_inline_xml(&built.build)?);
        let own_methods = record.methods.iter().filter(|method| method.assembly == program.own_assembly);
        let own_names: HashSet<_> = own_methods.map(|method| xml_name(&method.method)).collect();

        let trees = inline_xml::trees(&document)?;
        let ours = trees.iter().filter(|tree| own_names.contains(&*tree.method));
        let mut ours = ours.rev().into_group_map_by(|tree| MethodKey::of(&tree.method));
        let mut decisions = Vec::new();
        for compilation in trace.methods.iter().filter(|it| it.assembly == program.own_assembly) {
            if let Some(tree) = ours.get_mut(&compilation.method.key()).and_then(Vec::pop) {
                decisions.extend(pair_calls(&program.name, tree, compilation)?);
            }
        }
        Ok(decisions)
    }
}

fn pair_calls(program: &str, tree: &InlineTree<'_>, compilation: &Compilation) -> Result<Vec<Decision>> {
    let mut theirs = compilation.decisions.iter().rev().into_group_map_by(|it| it.callee.key());
    let mut inlined_by_both = HashSet::from([InlinePath::default()]);
    let (mut decisions, stock) = (Vec::new(), Knobs::default());
    for attempt in tree.attempts()?.into_iter().sorted_by_cached_key(place) {
        let is_seen_by_both = inlined_by_both.contains(&attempt.inline_path);
        let partner = theirs.get_mut(&MethodKey::of(&attempt.callee)).filter(|_| is_seen_by_both).and_then(Vec::pop);
        if partner.is_some_and(|it| it.refusal.is_none()) {
            inlined_by_both.insert(attempt.path_within());
        }
        if is_discretionary(&attempt, &stock) {
            decisions.push(Decision {
                program: program.into(),
                method: tree.method.to_string(),
                inline_path: attempt.inline_path.to_string(),
                il_offset: attempt.il_offset,
                callee: attempt.callee,
                inlined: attempt.inlined,
                reason: attempt.reason,
                ryujit_inlined: partner.map(|it| it.refusal.is_none()),
                ryujit_reason: partner.and_then(|it| it.refusal.clone()),
                observations: attempt.observations.iter().map(|(name, value)| format!("{name}={value}")).join(" "),
            });
        }
    }
    Ok(decisions)
}

/// The IL offsets that lead to a call. They sort it into the order in which RyuJIT comes to it.
fn place(attempt: &Attempt) -> Vec<u32> {
    let steps = attempt.inline_path.as_str().split('/').filter_map(|step| step.split(':').next()?.parse().ok());
    steps.chain([attempt.il_offset]).collect()
}

/// Whether the callee is unforced, and of a size that stock RyuJIT neither always takes nor always refuses.
fn is_discretionary(attempt: &Attempt, stock: &Knobs) -> bool {
    let observed = |name| attempt.observations.iter().find(|(key, _)| key == name).map(|&(_, value)| value);
    let sizes = i64::from(stock.inline_always_il.get()) + 1..=stock.inline_max_il.get().into();
    observed("m_IsForceInline").is_none()
        && matches!(observed("m_CodeSize"), Some(Observation::Count(size)) if sizes.contains(&size))
}
