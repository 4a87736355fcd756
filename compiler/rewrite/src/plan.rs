//! Decides which guesses become guards, and gives the reason for each that does not.

use indexmap::IndexMap;
use itertools::Itertools;
use pgoc_contract::Knobs;
use pgoc_contract::record::SkipReason;
use pgoc_export::{ExactGuess, SharedGuess, SharedMethod};
use pgoc_types::il::Op;
use pgoc_types::{Assembly, Generics, Method, MethodDef, Origin, Token, Type, TypeKind};

use crate::counterparts::Counterparts;
use crate::delegates::{Binding, Runtime};
use crate::edit::can_name;

/// A `callvirt Invoke` instruction, in the class library that will be used. All instantiations of its method share it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Call {
    pub method: MethodDef,
    pub il_offset: u32,
    pub invoke: Token,
}

pub(crate) struct Guard {
    /// The instantiation of the call's method that it is meant for. It also serves those that share its code.
    pub caller: Method,
    pub target: Method,
    pub binding: Binding,
    /// The class that the delegate's target must have, where the method's address does not tell its instantiation.
    pub class: Option<Type>,
}

pub(crate) struct Plan {
    /// The guards of each instantiation are together, likeliest first.
    pub calls: IndexMap<Call, Vec<Guard>>,
    /// The same calls, in the methods that were analysed.
    pub analysed: Vec<(MethodDef, u32)>,
}

pub(crate) struct Planner<'a> {
    pub runtime: Runtime,
    pub counterparts: Counterparts,
    pub knobs: &'a Knobs,
}

impl Planner<'_> {
    /// Marks each guess as kept or skipped.
    pub fn plan(&self, methods: &mut [SharedMethod]) -> Plan {
        let mut plan = Plan { calls: IndexMap::new(), analysed: Vec::new() };
        for method in methods {
            let definition = method.method.definition().expect("only methods with IL have sites");
            for site in &mut method.sites {
                let call = match site.callee.is_delegate_invoke() {
                    true => self.call(definition, site.il_offset),
                    false => Err(SkipReason::ClassGuess),
                };
                for guess in &mut site.guesses {
                    let outcome = call.and_then(|call| Ok((call, self.guards(call, guess)?)));
                    (guess.is_kept, guess.skipped) = (outcome.is_ok(), outcome.as_ref().err().copied());
                    if let Ok((call, guards)) = outcome {
                        plan.calls.entry(call).or_default().extend(guards);
                        plan.analysed.push((definition, site.il_offset));
                    }
                }
            }
        }
        plan
    }

    fn call(&self, analysed: MethodDef, il_offset: u32) -> Result<Call, SkipReason> {
        let method = self.counterparts.method_definition(analysed).ok_or(SkipReason::CallDiffers)?;
        if self.runtime == Runtime::CoreClr && method.assembly() == self.counterparts.0.core_library() {
            return Err(SkipReason::CoreLibrary);
        }
        let ((token, invoke), (_, expected)) = (invoke_at(method, il_offset)?, invoke_at(analysed, il_offset)?);
        if invoke.full_name() != expected.full_name() {
            return Err(SkipReason::CallDiffers);
        }
        let parameters = method.owner().generic_parameters().into_iter().chain(method.generic_parameters());
        let lacks_constraint =
            parameters.flat_map(|it| it.constraints).any(|it| method.assembly().scope(Generics::NONE).ty(it).is_err());
        if lacks_constraint || types_of(invoke).any(|ty| ty.checked().is_err()) {
            return Err(SkipReason::TargetMissing);
        }
        if !types_of(invoke).all(can_name) {
            return Err(SkipReason::FunctionPointer);
        }
        Ok(Call { method, il_offset, invoke: token })
    }

    /// A shared target gets a guard for its likeliest instantiation, and for any other that is likely enough by itself.
    fn guards(&self, call: Call, guess: &SharedGuess) -> Result<Vec<Guard>, SkipReason> {
        let (mut guards, mut first_reason) = (Vec::new(), None);
        for exact in &guess.exact {
            let is_likely = exact.percent.round() >= self.knobs.min_likelihood.get().max(1).into();
            if !guards.is_empty() && (!is_likely || guards.len() >= self.knobs.max_guards.get() as usize) {
                break;
            }
            match self.guard(call, exact) {
                Ok(guard) => guards.push(guard),
                Err(reason) => first_reason = first_reason.or(Some(reason)),
            }
        }
        match first_reason {
            Some(reason) if guards.is_empty() => Err(reason),
            _ => Ok(guards),
        }
    }

    fn guard(&self, call: Call, guess: &ExactGuess) -> Result<Guard, SkipReason> {
        let counterpart = |method| self.counterparts.method(method).ok_or(SkipReason::TargetMissing);
        let (caller, target) = (counterpart(guess.caller)?, counterpart(guess.target)?);
        if types_of(target).any(|ty| ty.checked().is_err()) {
            return Err(SkipReason::TargetMissing);
        }
        let owner = target.owner();
        if !target.is_static() && owner.is_value_type() {
            return Err(SkipReason::StructTarget);
        }
        let invoke = call.method.assembly().scope(caller.generics()).method(call.invoke);
        let invoke = invoke.map_err(|_| SkipReason::TargetMissing)?;
        let binding = binding(invoke, target).filter(|_| can_be_called(target)).ok_or(SkipReason::NotCallable)?;

        let named = [caller.owner().arguments(), caller.arguments(), &[owner], target.arguments()].concat();
        if !named.iter().copied().all(can_name) {
            return Err(SkipReason::FunctionPointer);
        }
        // NativeAOT runs them all at start-up. CoreCLR has already run the program's, and that of the call's assembly.
        let may_wait = |home: Assembly| {
            home.origin() == Origin::Dependency && home != call.method.assembly() && home.module_initializer().is_some()
        };
        if self.runtime == Runtime::CoreClr && named.iter().flat_map(|&ty| assemblies_of(ty)).any(may_wait) {
            return Err(SkipReason::ModuleInitializer);
        }
        let class = (binding == Binding::Instance && is_shared(owner.arguments())).then_some(owner);
        Ok(Guard { caller, target, binding, class })
    }
}

/// The token at an offset, and the `Invoke` that it names over the method's own type parameters.
fn invoke_at(method: MethodDef, il_offset: u32) -> Result<(Token, Method), SkipReason> {
    let typical = method.on(method.owner().typical());
    let il = typical.il().ok().flatten().filter(|_| typical.implementation() == Some(method));
    let il = il.ok_or(SkipReason::CallDiffers)?;
    let position = il.position(il_offset).ok_or(SkipReason::CallDiffers)?;
    let Op::CallVirtual(token) = il.instructions[position].op else { return Err(SkipReason::CallDiffers) };
    let invoke = method.assembly().scope(Generics::NONE).method(token).ok().filter(|it| it.is_delegate_invoke());
    let invoke = invoke.ok_or(SkipReason::CallDiffers)?;
    // `no.` is the only other prefix that a call can have.
    const NO: u16 = 0xfe19;
    match il.instructions[..position].last() {
        Some(before) if matches!(before.op, Op::Tail | Op::Constrained(_)) || before.opcode == NO => {
            Err(SkipReason::PrefixedCall)
        }
        _ => Ok((token, invoke)),
    }
}

/// Those of its arguments and its result.
fn types_of(method: Method) -> impl Iterator<Item = Type> {
    method.argument_types().chain([method.signature().result])
}

fn can_be_called(target: Method) -> bool {
    target.definition().is_some_and(|it| {
        let is_static_virtual = it.is_static() && it.is_virtual();
        it.has_il() && !is_static_virtual && !it.inspects_caller() && !it.has_attribute("UnmanagedCallersOnlyAttribute")
    })
}

/// How a delegate with that `Invoke` would call the target, if their signatures allow it.
fn binding(invoke: Method, target: Method) -> Option<Binding> {
    let (passed, taken) = (&invoke.signature().parameters, target.argument_types().collect_vec());
    let is_open = target.is_static() && taken.len() == passed.len();
    let taken = if is_open { &taken[..] } else { taken.split_first().filter(|(first, _)| first.is_reference())?.1 };
    let fits = taken.len() == passed.len()
        && passed.iter().zip(taken).all(|(&a, &b)| has_same_shape(a, b))
        && has_same_shape(invoke.signature().result, target.signature().result);
    let owner = target.owner();
    let takes_context = is_shared(target.arguments()) || (owner.is_interface() && is_shared(owner.arguments()));
    fits.then_some(match () {
        () if is_open => Binding::OpenStatic,
        () if target.is_static() => Binding::ClosedStatic,
        () if takes_context => Binding::InstanceWithContext,
        () => Binding::Instance,
    })
}

fn has_same_shape(a: Type, b: Type) -> bool {
    let is_by_ref = |ty: Type| matches!(ty.kind(), TypeKind::ByRef(_));
    a == b || (a.is_reference() && b.is_reference()) || (is_by_ref(a) && is_by_ref(b))
}

/// Whether .NET shares the code for these type arguments with that for others.
fn is_shared(arguments: &[Type]) -> bool {
    arguments.iter().any(|&ty| ty.is_reference() || is_shared(ty.arguments()))
}

fn assemblies_of(ty: Type) -> Vec<Assembly> {
    let parts = ty.element().into_iter().chain(ty.arguments().iter().copied());
    parts.flat_map(assemblies_of).chain([ty.assembly()]).collect()
}
