//! The two walks over a whole program: one to see what it can reach, and one to optimize that.

use std::cell::RefCell;
use std::convert::Infallible;
use std::sync::{Arc, Weak};

use dashmap::DashMap;
use itertools::Itertools;
use pgoc_analysis::{Need, Reach};
use pgoc_contract::decision::{DecisionId, DecisionRecord};
use pgoc_contract::{Knobs, Mode};
use pgoc_estimate::{EarlierEstimates, Evidence, Profile, Summary, Survey};
use pgoc_ir::{Body, Fault, Helper, Op, Symbol};
use pgoc_policy::{InlineLog, Policy};
use pgoc_types::Method;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::bodies::{Bodies, Purpose};
use crate::counters::Counters;
use crate::inline::{EarlierCode, Inliner, Optimized, Variant};
use crate::needs::needs;
use crate::prepared::Prepared;
use crate::refusal::Refusal;
use crate::trace::{Observer, Trace, Verify};
use pgoc_ir::Imported;

pub struct Scan {
    prepared: Prepared,
    pub survey: Survey,
    pub estimates: EarlierEstimates,
}

/// Everything that goes into a binary.
pub struct Program {
    /// What the runtime calls to run `Main`.
    pub entry: Method,
    pub throw_null_reference: Method,
    /// Static constructors to run before `entry`.
    pub initializers: Vec<Method>,
    pub reach: Reach,
    /// One for each reachable method, by name.
    pub methods: Vec<Optimized>,
    pub policy: Arc<Policy>,
}

/// Equal for two programs if one has reused the other's code for every method. It keeps none of that code alive.
pub struct CodeIdentity(Vec<(Weak<Body>, Weak<InlineLog>)>);

impl PartialEq for CodeIdentity {
    fn eq(&self, other: &Self) -> bool {
        let mut pairs = self.0.iter().zip(&other.0);
        self.0.len() == other.0.len()
            && pairs.all(|(ours, theirs)| ours.0.ptr_eq(&theirs.0) && ours.1.ptr_eq(&theirs.1))
    }
}

impl Program {
    pub fn decision_records(&self) -> Vec<DecisionRecord> {
        self.methods.iter().flat_map(Optimized::decision_records).collect()
    }

    /// The ids in `skip_decisions` that name none of its decisions.
    pub fn unmatched_ids(&self, knobs: &Knobs) -> Vec<DecisionId> {
        let decisions = self.methods.iter().flat_map(|method| method.decisions.iter());
        let skipped: FxHashSet<_> = decisions.filter(|it| it.is_skipped).map(|it| it.id).collect();
        knobs.skip_decisions.0.iter().copied().filter(|id| !skipped.contains(id)).collect()
    }

    pub fn code_identity(&self) -> CodeIdentity {
        CodeIdentity(self.methods.iter().map(|it| (Arc::downgrade(&it.body), Arc::downgrade(&it.log))).collect())
    }
}

/// The methods that the runtime calls.
fn roots(main: Method) -> [Method; 2] {
    let universe = main.universe();
    [universe.support_method("Pgoc.Startup", "Run"), Helper::Throw(Fault::NullReference).method(universe)]
}

impl Scan {
    pub fn new(main: Method, purpose: Purpose, verify: Verify) -> Result<Self, Refusal> {
        Refusal::check_settings(main.universe(), purpose)?;
        let bodies = Bodies::new(main, purpose, verify);
        let scan = |method| needs(&bodies.get(method).body, main.universe());
        let reach = Reach::compute(main.universe(), roots(main), scan, |reach| Refusal::check(reach, purpose))?;
        Refusal::check_library_calls(&bodies, &reach)?;
        let prepared = Prepared::new(bodies, &reach);
        let summaries = reach
            .methods()
            .collect_vec()
            .into_par_iter()
            .map(|method| Summary::new(method, prepared.get(method)))
            .collect();
        Ok(Self { prepared, survey: Survey::new(reach, summaries), estimates: EarlierEstimates::default() })
    }

    pub fn main(&self) -> Method {
        self.prepared.bodies.entry_point
    }

    pub fn reach(&self) -> &Reach {
        &self.survey.reach
    }

    /// The methods that the runtime calls: to run `Main`, and to throw for a null reference.
    pub fn roots(&self) -> [Method; 2] {
        roots(self.prepared.bodies.entry_point)
    }

    /// Every static constructor that some body counts on having run at start-up.
    pub fn initializers(&self) -> Vec<Method> {
        let is_early = |method: &Method| {
            self.prepared.startup_statics.contains(method.owner())
                && method.owner().static_constructor() == Some(*method)
        };
        self.reach().methods().filter(is_early).collect()
    }

    /// A method before any inlining.
    pub fn body(&self, method: Method) -> Arc<Imported> {
        self.prepared.get(method)
    }

    pub fn inliner<'a>(&'a self, knobs: &'a Knobs, policy: Policy, evidence: Evidence<'a>) -> Inliner<'a> {
        // Code that is compiled while the program runs has no entries for clones.
        let profile = Profile::new(&self.survey, knobs, evidence, &self.estimates, knobs.mode == Mode::Aot);
        Inliner { prepared: &self.prepared, knobs, profile, policy: policy.into() }
    }

    pub fn optimize(&self, inliner: &Inliner<'_>, counters: Option<&Counters>, earlier: &EarlierCode) -> Program {
        earlier.prepare_for(inliner);
        let main = self.prepared.bodies.entry_point;
        let (methods, initializers) = (DashMap::new(), DashMap::new());
        let scan = |method| {
            let optimized = earlier.get_or_optimize(inliner, method, || {
                inliner.optimize(method, Variant { counters, ..Variant::default() })
            });
            let (mut needs, early) = optimized
                .needs
                .get_or_init(|| (needs(&optimized.body, main.universe()), self.initializers_for(&optimized.body)))
                .clone();
            // Folding `GetType` must not add a class, since guesses and dispatch have relied on the scan's being all.
            needs.retain(|need| !matches!(*need, Need::TypeObject(ty) if ty.is_enum() && !self.reach().instances.contains(&ty.array())));
            for initializer in early {
                initializers.insert(initializer, ());
                needs.push(Need::Method(initializer));
            }
            methods.insert(method, optimized);
            needs
        };
        let [entry, throw_null_reference] = roots(main);
        let Ok(reach) =
            Reach::compute(main.universe(), [entry, throw_null_reference], scan, |_| Ok::<_, Infallible>(()));

        let by_name = reach.methods().sorted_by_key(|method| method.full_name());
        let methods = by_name.filter_map(|method| Some(methods.remove(&method)?.1)).collect();
        let initializers = reach.methods().filter(|method| initializers.contains_key(method)).collect();
        Program { entry, throw_null_reference, initializers, reach, methods, policy: inliner.policy.clone() }
    }

    /// Compiles the wanted methods again, and keeps their IR after each pass. `program` is what the inliner has made.
    /// The wanted methods come first, by name. Then come the methods that have inlined one with no code of its own.
    pub fn trace(&self, inliner: &Inliner<'_>, program: &Program, is_wanted: impl Fn(Method) -> bool) -> Vec<Trace> {
        let compiled: FxHashSet<Method> = program.reach.methods().collect();
        let methods = self.reach().methods().chain(program.reach.methods()).unique().filter(|&it| is_wanted(it));
        let wanted = methods.sorted_by_key(|method| method.full_name()).collect_vec();
        let only_inlined: FxHashSet<Method> = wanted.iter().copied().filter(|it| !compiled.contains(it)).collect();
        let callers = program.methods.iter().filter(|caller| {
            caller.log.attempts.iter().any(|it| it.judgement.is_accepted() && only_inlined.contains(&it.callee))
        });
        let methods = wanted.into_iter().chain(callers.map(|it| it.method)).unique().collect_vec();
        methods.into_par_iter().map(|method| self.trace_method(inliner, method, compiled.contains(&method))).collect()
    }

    fn trace_method(&self, inliner: &Inliner<'_>, method: Method, is_compiled: bool) -> Trace {
        let (steps, bodies) = (RefCell::default(), &self.prepared.bodies);
        let observer = Observer { method: method.original(), verify: bodies.verify, steps: Some(&steps) };
        let prepared = self.prepared.improve(bodies.build(observer).into(), observer);
        if is_compiled {
            inliner.optimize_observed(Observer { method, ..observer }, Variant::default());
        }
        let temperature = is_compiled.then(|| inliner.profile.temperature(method, &prepared.body));
        Trace { method, temperature, steps: steps.into_inner() }
    }

    /// The static constructors that a body counts on having run at start-up.
    fn initializers_for(&self, body: &Body) -> Vec<Method> {
        let operations = body.blocks.values().flat_map(|block| &block.operations).map(|&value| body.op(value));
        let owners =
            operations.filter_map(|op| if let Op::Address(Symbol::Static(it)) = op { Some(it.owner()) } else { None });
        owners
            .filter(|&owner| self.prepared.startup_statics.contains(owner))
            .unique()
            .filter_map(|it| it.static_constructor())
            .collect()
    }
}
