//! The pipeline, and what it reports.

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, Weak};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;

use pgoc_analysis::LINQ_SIZE_SWITCH;
use pgoc_codegen::dwarf::{self, InlineCall};
use pgoc_codegen::{EarlierMachineCode, Executable};
use pgoc_contract::decision::CallCount;
use pgoc_contract::record::{BuildRecord, MethodRecord, TableCheck, TrapRecord};
use pgoc_contract::{Knobs, Mode, Profile, Switch};
use pgoc_estimate::{BranchRow, CandidateRow, Evidence, GuessedSite, MethodRuns};
use pgoc_opt::{Counters, EarlierCode, Inliner, Instrumentation, Optimized, Program, Purpose, Scan, Trace, Verify};
use pgoc_policy::{Attempt, CompiledRoot, Policy, write_inline_xml_reusing};
use pgoc_sdk::Sdk;
use pgoc_types::{Assembly, Deployment, Method, Origin};

use crate::counts::{CountedRun, Instrumented, has_crashed};
use crate::{BaseDirectory, Input, likelihoods, load_framework};

const FRAMEWORK_VERSION: u16 = 10;

/// A program that has been loaded and scanned. It can be built under any number of settings.
pub struct Compiler {
    scan: Scan,
    verify: bool,
    training: Training,
    plain: EarlierCode,
    /// For builds that count sites.
    counting: (Arc<Counters>, EarlierCode),
    machine_code: EarlierMachineCode,
    /// Weak, since a compiler is never freed, and the folder may be a temporary one.
    base_directory: Weak<BaseDirectory>,
}

/// The runs that `profile=measured` counts.
#[derive(Clone, Debug)]
pub enum Training {
    /// One run with these arguments. If it crashes, the profile covers what ran until then.
    Once(Vec<OsString>),
    /// A process for each list of arguments. If one crashes, the build fails.
    Each(Vec<Vec<OsString>>),
}

/// A program that has been scanned for another runtime's sake, so that it may use whatever pgoc cannot compile.
pub struct Analysis {
    scan: Scan,
}

pub struct Build {
    pub program: Program,
    pub executable: Executable,
    pub base_directory: Option<Arc<BaseDirectory>>,
}

/// Gives the program the runtime setting that `linq_size_optimized` asks for.
fn configure(deployment: &mut Deployment, knobs: &Knobs, is_for_nativeaot: bool) {
    let setting = deployment.properties.entry(LINQ_SIZE_SWITCH.into());
    match knobs.linq_size_optimized {
        Switch::Auto if is_for_nativeaot => _ = setting.or_insert(true.to_string()),
        Switch::Auto => {}
        chosen => *setting.or_default() = chosen.to_string(),
    }
}

fn scan(
    sdk: &Sdk,
    input: &Input,
    configure: impl FnOnce(&mut Deployment),
    purpose: Purpose,
    verify: bool,
) -> Result<Scan> {
    let name = input.given.display();
    let assembly = load_framework(sdk)?.load_configured_program(&input.assembly, |deployment| {
        deployment.source_folder = input.source_folder();
        configure(deployment);
    })?;
    let main = assembly.entry_point()?.with_context(|| format!("{name} is a library: it has no entry point"))?;
    match assembly.framework_version() {
        Some(FRAMEWORK_VERSION) => {}
        Some(other) => bail!("{name} targets version {other} of the framework; build it for net10.0"),
        None => bail!("{name} does not target .NET {FRAMEWORK_VERSION}; build it for net10.0"),
    }
    Scan::new(main, purpose, Verify(verify)).with_context(|| format!("cannot compile {name}"))
}

impl Analysis {
    /// Of the knobs, it reads those of the scan.
    pub fn new(sdk: &Sdk, input: &Input, knobs: &Knobs, is_for_nativeaot: bool) -> Result<Self> {
        Ok(Self { scan: scan(sdk, input, |it| configure(it, knobs, is_for_nativeaot), Purpose::Analysis, false)? })
    }

    pub fn method_count(&self) -> usize {
        self.scan.reach().methods().len()
    }

    pub fn sites(&self, knobs: &Knobs) -> Result<Vec<GuessedSite>> {
        let evidence = Evidence { measurements: None, likelihoods: likelihoods::external(&self.scan, knobs)? };
        Ok(in_real_il(guessed_sites(&self.scan, knobs, evidence)))
    }

    /// The synthesized runs of their blocks, which `profile=none` does without.
    pub fn warm_methods(&self, knobs: &Knobs) -> Vec<MethodRuns> {
        if knobs.profile == Profile::None {
            return Vec::new();
        }
        let warm = self.scan.survey.warm_methods(knobs, &self.scan.estimates);
        warm.into_iter().filter(|it| has_real_il(it.method)).collect()
    }

    pub fn check_likelihoods(&self, knobs: &Knobs) -> Result<TableCheck> {
        likelihoods::check(&self.scan, knobs)
    }

    pub fn candidates(&self, knobs: &Knobs) -> Vec<CandidateRow> {
        self.scan.survey.candidate_rows(knobs, &self.scan.estimates, None)
    }

    pub fn program(&self) -> Assembly {
        self.scan.main().assembly()
    }
}

fn guessed_sites(scan: &Scan, knobs: &Knobs, evidence: Evidence<'_>) -> Vec<GuessedSite> {
    pgoc_estimate::Profile::new(&scan.survey, knobs, evidence, &scan.estimates, false).open_world_sites()
}

fn in_real_il(sites: Vec<GuessedSite>) -> Vec<GuessedSite> {
    sites.into_iter().filter(|site| has_real_il(site.method)).collect()
}

/// Stubs and pgoc's replacement bodies mean nothing to another runtime.
fn has_real_il(method: Method) -> bool {
    method.definition().is_some_and(|it| {
        it.has_il() && method.implementation() == Some(it) && it.assembly().origin() != Origin::Support
    })
}

impl Compiler {
    /// Of the knobs, it reads those of the scan, which every build then has. `verify` checks the IR after every pass.
    pub fn new(sdk: &Sdk, input: &Input, knobs: &Knobs, verify: bool) -> Result<Self> {
        let (plain, machine_code) = Default::default();
        let counting = (Counters::new(Instrumentation::Sites).into(), EarlierCode::default());
        Ok(Self {
            scan: scan(sdk, input, |it| configure(it, knobs, false), Purpose::Compilation, verify)?,
            verify,
            training: Training::Once(Vec::new()),
            plain,
            counting,
            machine_code,
            base_directory: Arc::downgrade(&input.base_directory),
        })
    }

    pub fn trained_with(self, training: Training) -> Self {
        Self { training, ..self }
    }

    /// `None` if the program never asks for it, or once its [`Input`] is gone.
    pub fn base_directory(&self) -> Option<Arc<BaseDirectory>> {
        self.base_directory.upgrade().filter(|_| self.scan.reach().methods().any(BaseDirectory::is_read_by))
    }

    /// Keeps each method's machine code, for later builds in which its IR is the same.
    pub fn for_many_builds(self) -> Self {
        Self { machine_code: EarlierMachineCode::keeping(), ..self }
    }

    /// How much longer the builds since the last call would have taken, had they reused nothing.
    pub fn take_saved_time(&self) -> Duration {
        self.plain.take_saved_time() + self.counting.1.take_saved_time() + self.machine_code.take_saved_time()
    }

    pub fn program(&self) -> Assembly {
        self.scan.main().assembly()
    }

    /// As [`Analysis::sites`], from a training run.
    pub fn measured_sites(&self, knobs: &Knobs) -> Result<Vec<GuessedSite>> {
        let (instrumented, run) = self.train()?;
        let evidence = Evidence { measurements: Some(&instrumented.counts(&run)), ..Evidence::default() };
        Ok(in_real_il(guessed_sites(&self.scan, knobs, evidence)))
    }

    /// With `measure`, they have the runs of a training run.
    pub fn candidates(&self, knobs: &Knobs, measure: bool) -> Result<Vec<CandidateRow>> {
        let training = measure.then(|| self.train()).transpose()?;
        let counts = training.as_ref().map(|(instrumented, run)| instrumented.counts(run));
        Ok(self.scan.survey.candidate_rows(knobs, &self.scan.estimates, counts.as_ref().map(|it| it as _)))
    }

    pub fn check_likelihoods(&self, knobs: &Knobs) -> Result<TableCheck> {
        likelihoods::check(&self.scan, knobs)
    }

    /// How the library's branches go in a training run.
    pub fn measured_branches(&self) -> Result<Vec<BranchRow>> {
        let (instrumented, run) = self.train()?;
        Ok(self.scan.survey.branch_rows(&instrumented.counts(&run)))
    }

    /// For each run, the calls that it makes. No decision has a part in this.
    pub fn coverage(&self, runs: &[Vec<OsString>]) -> Result<Vec<Vec<CallCount>>> {
        let instrumented = self.build_for_training()?;
        let methods = self.scan.reach().methods().sorted_by_key(|method| method.full_name()).collect_vec();
        let cover = |arguments: &Vec<OsString>| {
            let run = instrumented.run(arguments)?;
            ensure!(!has_crashed(run.status), "a run ended with {}", run.status);
            let (counts, mut calls) = (instrumented.counts(&run), Vec::new());
            for &method in &methods {
                let copies = counts.calls_in(method, &self.scan.body(method).body).into_iter();
                let totals = copies.filter(|&(_, runs)| runs > 0).into_grouping_map().sum();
                calls.extend(totals.into_iter().sorted().map(|(il_offset, executions)| CallCount {
                    source_method: method.to_string(),
                    il_offset,
                    executions,
                }));
            }
            Ok(calls)
        };
        runs.iter().map(cover).collect()
    }

    /// Makes every decision, and generates no code.
    pub fn optimize(&self, knobs: &Knobs) -> Result<Program> {
        self.optimize_with(knobs, None, &self.plain)
    }

    pub fn build(&self, knobs: &Knobs) -> Result<Build> {
        self.generate(self.optimize(knobs)?)
    }

    /// The same build, and the IR of the wanted methods after each pass.
    pub fn build_tracing(&self, knobs: &Knobs, is_wanted: impl Fn(Method) -> bool) -> Result<(Build, Vec<Trace>)> {
        self.with_inliner(knobs, |inliner| {
            let build = self.generate(self.scan.optimize(inliner, None, &self.plain))?;
            report_unmatched_ids(&build.program, knobs);
            let traces = self.scan.trace(inliner, &build.program, is_wanted);
            Ok((build, traces))
        })
    }

    /// The same decisions, with a counter on each path through each indirect call.
    pub fn build_counting(&self, knobs: &Knobs) -> Result<Instrumented> {
        self.instrument(knobs, self.counting.0.clone(), &self.counting.1)
    }

    /// Runs the program in this process, which then ends with it. Returns only if it cannot start.
    pub fn execute(&self, knobs: &Knobs, options: pgoc_tiering::Options<'_>) -> Result<std::convert::Infallible> {
        Ok(pgoc_tiering::run(
            &self.scan,
            knobs,
            Policy::new(knobs)?,
            likelihoods::external(&self.scan, knobs)?,
            options,
        )?)
    }

    fn instrument(&self, knobs: &Knobs, counters: Arc<Counters>, earlier: &EarlierCode) -> Result<Instrumented> {
        let build = self.link(self.optimize_with(knobs, Some(&counters), earlier)?)?;
        Ok(Instrumented { build, counters, base_directory: self.base_directory.upgrade() })
    }

    fn optimize_with(&self, knobs: &Knobs, counters: Option<&Counters>, earlier: &EarlierCode) -> Result<Program> {
        self.with_inliner(knobs, |inliner| Ok(self.scan.optimize(inliner, counters, earlier)))
            .inspect(|program| report_unmatched_ids(program, knobs))
    }

    fn with_inliner<T>(&self, knobs: &Knobs, work: impl FnOnce(&Inliner<'_>) -> Result<T>) -> Result<T> {
        ensure!(knobs.mode == Mode::Aot, "mode={} makes no binary; it is for `pgoc run`", knobs.mode);
        let policy = Policy::new(knobs)?;
        let training = (knobs.profile == Profile::Measured).then(|| self.train()).transpose()?;
        let counts = training.as_ref().map(|(instrumented, run)| instrumented.counts(run));
        let evidence = Evidence {
            measurements: counts.as_ref().map(|it| it as _),
            likelihoods: likelihoods::external(&self.scan, knobs)?,
        };
        work(&self.scan.inliner(knobs, policy, evidence))
    }

    /// What is counted does not depend on the knobs, so these are just quick to build with.
    fn build_for_training(&self) -> Result<Instrumented> {
        let knobs = Knobs::from_assignments(["profile=none", "inline_policy=none", "max_exact_classes=0"])?;
        self.instrument(&knobs, Counters::new(Instrumentation::Profile).into(), &EarlierCode::default())
    }

    fn train(&self) -> Result<(Instrumented, CountedRun)> {
        let instrumented = self.build_for_training()?;
        let run = match &self.training {
            Training::Once(arguments) => instrumented.run(arguments),
            Training::Each(runs) => instrumented.run_each(runs),
        };
        let run = run.context("cannot make the training run")?;
        let must_succeed = matches!(self.training, Training::Each(_));
        ensure!(!(must_succeed && has_crashed(run.status)), "a training run ended with {}", run.status);
        if run.status.code().is_none() {
            eprintln!("pgoc: the training run ended with {}; the profile covers what ran until then", run.status);
        }
        Ok((instrumented, run))
    }

    pub fn generate(&self, program: Program) -> Result<Build> {
        let mut build = self.link(program)?;
        let call = |&Attempt { parent, callee, il_offset, .. }: &Attempt| InlineCall { parent, callee, il_offset };
        let calls = build.program.methods.iter().map(|it| it.log.attempts.iter().map(call).collect());
        let Executable { bytes, code_maps, .. } = &mut build.executable;
        dwarf::add_to(bytes, code_maps.iter().zip(calls));
        Ok(build)
    }

    /// Generates a binary that has no debug sections.
    fn link(&self, program: Program) -> Result<Build> {
        let input = pgoc_codegen::Input {
            entry: program.entry,
            throw_null_reference: program.throw_null_reference,
            initializers: &program.initializers,
            scanned: self.scan.reach(),
            reach: &program.reach,
            methods: program.methods.iter().map(|optimized| (optimized.method, &*optimized.body)).collect(),
        };
        let executable = pgoc_codegen::generate(&input, &self.machine_code, self.verify)?;
        Ok(Build { program, executable, base_directory: self.base_directory() })
    }
}

/// Such an id is no error, since a decision does not arise once the one that it lies within is skipped.
fn report_unmatched_ids(program: &Program, knobs: &Knobs) {
    const MOST_LISTED: usize = 10;
    let unmatched = program.unmatched_ids(knobs);
    if !unmatched.is_empty() {
        let listed = unmatched.iter().take(MOST_LISTED).join(", ");
        let unlisted = unmatched.len().saturating_sub(MOST_LISTED);
        let more = if unlisted > 0 { format!(" and {unlisted} more") } else { String::new() };
        eprintln!("pgoc: skip_decisions names what is no decision of this build: {listed}{more}");
    }
}

/// `code_sizes` are those of its methods, in order.
pub fn record_of(program: &Program, code_sizes: &[u32]) -> BuildRecord {
    let describe = |(optimized, &code_bytes): (&Optimized, &u32)| MethodRecord {
        method: optimized.method.to_string(),
        assembly: optimized.method.assembly().to_string(),
        il_bytes: optimized.method.il_size(),
        code_bytes,
        guards: optimized.guards,
        inlines: optimized.log.inline_count() as u32,
        is_recompiled: false,
    };
    let methods = program.methods.iter().zip(code_sizes).map(describe).collect_vec();
    let total = |count: fn(&MethodRecord) -> u32| methods.iter().map(|method| u64::from(count(method))).sum();
    let traps = program.reach.traps.iter().map(|(method, reason)| (method.to_string(), reason.to_string()));
    BuildRecord {
        code_bytes: total(|method| method.code_bytes),
        guards: total(|method| method.guards),
        inlines: total(|method| method.inlines),
        sites: program.methods.iter().flat_map(Optimized::site_records).collect(),
        traps: traps.sorted().map(|(method, reason)| TrapRecord { method, reason }).collect(),
        methods,
        decisions: Vec::new(),
    }
}

impl Build {
    /// A command for a temporary copy of its executable.
    pub fn command(&self, binary: &Path) -> Command {
        let mut command = Command::new(binary);
        command.envs(self.base_directory.as_deref().and_then(BaseDirectory::variable));
        command
    }

    pub fn record(&self) -> BuildRecord {
        record_of(&self.program, &self.executable.code_sizes)
    }

    pub fn write_inline_xml(&self, out: &mut dyn io::Write) -> io::Result<()> {
        let roots = self.program.methods.iter().zip(&self.executable.code_sizes).map(|(optimized, &hot_size)| {
            let microseconds = optimized.elapsed.as_micros() as u64;
            (CompiledRoot { log: &optimized.log, hot_size, cold_size: 0, microseconds }, optimized.log_text.clone())
        });
        write_inline_xml_reusing(out, &self.program.policy, roots)
    }
}
