//! Calls, constructors and delegates.

use pgoc_analysis::{struct_default, switch_value, unsupported_feature};
use pgoc_ir::{Access, Call, Callee, Fault, Kind, Op, Place, Site, Symbol, Terminator, Value};
use pgoc_types::{Core, Method, MethodKind, Origin, Repr, Scalar, Stub, Token, Type};
use smallvec::SmallVec;

use super::operand::Operand;
use super::{ImportError, Importer, Result};
use crate::bodies::Purpose;
use crate::convention::Shape;

impl Importer<'_> {
    pub fn call_instruction(&mut self, token: Token, is_virtual: bool) -> Result<()> {
        let method = self.scope.method(token)?;
        let arguments = self.pop_many(method.argument_types().count())?;
        self.check_users_call(method, &arguments)?;
        let result = match self.constraint.take() {
            Some(ty) => self.call_constrained(ty, method, arguments)?,
            None if is_virtual => self.call_virtual(method, arguments)?,
            None => self.call(self.base_call_target(method), &arguments)?,
        };
        self.push_result(method.signature().result, result);
        Ok(())
    }

    /// A struct's `base.Equals` and `base.GetHashCode` are the defaults for that struct.
    fn base_call_target(&self, method: Method) -> Method {
        let caller = self.method.owner();
        caller.is_value_type().then(|| struct_default(caller, method)).flatten().unwrap_or(method)
    }

    fn push_result(&mut self, ty: Type, result: Operand) {
        if ty.repr() != Repr::Void {
            self.push(result);
        }
    }

    pub fn call_indirect(&mut self, token: Token) -> Result<()> {
        let signature = self.scope.call_signature(token)?;
        let this = signature.has_this.then(|| self.universe.core(Core::Object));
        let types: Vec<_> = this.into_iter().chain(signature.parameters).collect();
        let (code, arguments) = (self.pop_place()?.base, self.pop_many(types.len())?);
        let result = self.emit_call(Callee::Pointer(code), types.into_iter().zip(&arguments), signature.result)?;
        self.push_result(signature.result, result);
        Ok(())
    }

    /// Calls exactly that method, unless the compiler knows what it would do.
    pub fn call(&mut self, method: Method, arguments: &[Operand]) -> Result<Operand> {
        if let Some(result) = self.built_in(method, arguments)? {
            return Ok(result);
        }
        // The library marks a method that only its JIT can implement by having it call itself.
        if method == self.method && method.definition().is_some_and(|it| it.has_attribute("IntrinsicAttribute")) {
            return Err(ImportError::Unimplemented("it is an intrinsic of CoreCLR's JIT".into()));
        }
        if let Some(value) = self.constant_result(method) {
            return Ok(self.integer(value, Kind::I32).into());
        }
        self.call_as(Callee::Direct(method), method, arguments)
    }

    /// The code of a method that needs no IL: a switch, an intrinsic, an accessor, an `Invoke` or an import.
    pub fn built_in(&mut self, method: Method, arguments: &[Operand]) -> Result<Option<Operand>> {
        let coerce =
            |(ty, operand): (Type, &Operand)| Ok(Operand { parts: self.parts_as(operand, ty)?, ty: operand.ty });
        let arguments = &method.argument_types().zip(arguments).map(coerce).collect::<Result<Vec<_>>>()?;
        // An expansion may pass the addresses of its own temporaries.
        let is_tail = std::mem::take(&mut self.site.is_tail);
        if let Some(result) = self.intrinsic(method, arguments)? {
            return Ok(Some(result));
        }
        self.site.is_tail = is_tail;
        if let Some(value) = switch_value(method) {
            return Ok(Some(self.integer(value, Kind::I32).into()));
        }
        self.require_supported(method)?;
        if let MethodKind::Array(ty, accessor) = method.kind() {
            return self.access_multi_array(ty, accessor, arguments).map(Some);
        }
        let import =
            method.implementation().filter(|it| it.assembly().origin() == Origin::Support).and_then(|it| it.import());
        let callee = match import {
            Some(("libm", function)) => Callee::Math(function),
            Some((_, function)) => Callee::Runtime(function),
            None if method.is_delegate_invoke() => {
                self.dereference(arguments[0].scalar()?);
                Callee::Delegate(method)
            }
            None => return Ok(None),
        };
        self.call_as(callee, method, arguments).map(Some)
    }

    /// The library has many properties like `Vector<T>.IsSupported`, which come down to a constant.
    fn constant_result(&self, method: Method) -> Option<i64> {
        let signature = method.signature();
        let is_plausible = method.assembly().origin() == Origin::Framework
            && !signature.has_this
            && signature.parameters.is_empty()
            && matches!(signature.result.repr(), Repr::Scalar(it) if Access::from(it).kind() == Kind::I32);
        self.bodies.constant_result(method, self.evaluation_depth.checked_sub(1).filter(|_| is_plausible)?)
    }

    pub fn call_virtual(&mut self, method: Method, arguments: Vec<Operand>) -> Result<Operand> {
        let receiver = arguments
            .first()
            .filter(|_| !method.is_static())
            .ok_or(ImportError::Invalid("`callvirt` has no object"))?;
        self.coerce(receiver.scalar()?, Kind::I64).map(|object| self.dereference(object))?;
        if !method.is_virtual() || method.is_delegate_invoke() {
            return self.call(method, &arguments);
        }
        if let Some(result) = self.intrinsic(method, &arguments)? {
            return Ok(result);
        }
        self.require_supported(method)?;
        let Some(target) = final_target(method, receiver.ty) else {
            self.site.receiver = receiver.ty.filter(|ty| ty.is_reference());
            self.site.has_spilled_receiver = self.flow.spilled.contains(&receiver.scalar()?);
            return self.call_as(Callee::Virtual(self.selector(method, &arguments)), method, &arguments);
        };
        self.site.devirtualized_from = Some(method);
        self.call(target, &arguments)
    }

    /// A call that passes only a known type gets a slot of its own, whose methods are compiled for that type. What they
    /// do for other types is then never reachable, whether or not they are inlined.
    fn selector(&self, method: Method, arguments: &[Operand]) -> Method {
        let known = match (arguments, &method.signature().parameters[..]) {
            ([_, argument], [ty]) if ty.is(Core::Type) => argument.parts.first().and_then(|&it| self.known_type(it)),
            _ => None,
        };
        match known.filter(|_| self.bodies.purpose == Purpose::Compilation && !method.owner().is(Core::Type)) {
            Some(ty) => Method::stub(Stub::Specialized(method.slot(), ty)),
            None => method.slot(),
        }
    }

    /// `arguments` start with the address of a `ty`, unless the method is static.
    fn call_constrained(&mut self, ty: Type, method: Method, mut arguments: Vec<Operand>) -> Result<Operand> {
        if method.is_static() {
            return self.call(static_target(ty, method)?, &arguments);
        }
        if ty.is_value_type() {
            // An enum hashes as its number does, which spares a box.
            let implementer = match ty.repr() {
                Repr::Scalar(Scalar::Primitive(number)) if ty.is_enum() && method.name() == "GetHashCode" => {
                    self.universe.primitive(number)
                }
                _ => ty,
            };
            if let Some(target) = implementer.dispatch(method).filter(|target| target.owner() == implementer) {
                return self.call(target, &arguments);
            }
        }
        let from = self.coerce(arguments[0].scalar()?, Kind::I64).map(|address| self.dereference(address))?;
        let value = self.load(ty, from)?;
        arguments[0] = self.boxed(ty, &value)?;
        self.call_virtual(method, arguments)
    }

    pub fn call_as(&mut self, callee: Callee, method: Method, arguments: &[Operand]) -> Result<Operand> {
        self.emit_call(callee, method.argument_types().zip(arguments), method.signature().result)
    }

    fn emit_call<'o>(
        &mut self,
        callee: Callee,
        arguments: impl Iterator<Item = (Type, &'o Operand)>,
        result: Type,
    ) -> Result<Operand> {
        let mut scalars = SmallVec::new();
        for (ty, operand) in arguments {
            self.site.is_tail &= !matches!(Shape::of(ty)?, Shape::Memory { .. });
            scalars.extend(self.parts_as(operand, ty)?);
        }
        let shape = Shape::of(result)?;
        let Some(kinds) = shape.result_kinds() else {
            if let Some(own) =
                self.result_place.filter(|_| self.site.is_tail && result == self.method.signature().result)
            {
                scalars.push(own.base);
                self.emit_lowered(callee, scalars, &[]);
                self.end(Terminator::Return(SmallVec::new()));
                // The `ret` that follows is still read, into a block that nothing reaches.
                self.block = self.body.add_block();
                return self.load(result, own);
            }
            self.site.is_tail = false;
            let place = self.temporary(result)?;
            scalars.push(place.base);
            self.emit_lowered(callee, scalars, &[]);
            return if let Shape::Memory { .. } = shape {
                Ok(Operand::typed(place.base, result))
            } else {
                self.load(result, place)
            };
        };
        let call = self.emit_lowered(callee, scalars, &kinds);
        Ok(Operand { parts: self.body.results_of(call).collect(), ty: Some(result) })
    }

    fn emit_lowered(&mut self, callee: Callee, arguments: SmallVec<[Value; 4]>, results: &[Kind]) -> Value {
        let second = results.get(1).map(|&kind| self.body.create(Op::SecondResult, Some(kind)));
        let site = Site { is_settled: matches!(callee, Callee::Runtime(_) | Callee::Math(_)), ..self.site };
        let call = Op::Call(Box::new(Call { callee, arguments, second, site }));
        self.emit(call, results.first().copied()).expect("a call stays")
    }

    pub fn call_scalars(&mut self, callee: Callee, arguments: &[Value], result: Option<Kind>) -> Value {
        self.emit_lowered(callee, arguments.into(), result.as_slice())
    }

    pub fn call_runtime(&mut self, function: &'static str, arguments: &[Value], result: Option<Kind>) -> Value {
        self.call_scalars(Callee::Runtime(function), arguments, result)
    }

    pub fn new_object(&mut self, constructor: Method) -> Result<Operand> {
        let arguments = self.pop_many(constructor.signature().parameters.len())?;
        self.check_users_call(constructor, &arguments)?;
        self.construct(constructor, arguments)
    }

    pub fn construct(&mut self, constructor: Method, mut arguments: Vec<Operand>) -> Result<Operand> {
        let ty = constructor.owner();
        self.require_supported(constructor)?;
        if constructor.is_static() {
            return Err(ImportError::Invalid("`newobj` names a static method"));
        }
        if ty.is_array() {
            let bounds = arguments.iter().map(|it| self.coerce(it.scalar()?, Kind::I32)).collect::<Result<Vec<_>>>()?;
            return self.new_multi_array(ty, &bounds);
        }
        if let (true, [target, code]) = (ty.is_delegate(), &arguments[..]) {
            let (target, code) = (self.coerce(target.scalar()?, Kind::I64)?, self.coerce(code.scalar()?, Kind::I64)?);
            return self.new_delegate(ty, target, code);
        }
        // A string's size depends on its contents, so a static method stands in for each constructor.
        let is_stand_in = |method: &Method| method.signature().parameters == constructor.signature().parameters;
        if let Some(stand_in) = ty.methods_named("Ctor").find(is_stand_in).filter(|_| ty.is(Core::String)) {
            return self.call(stand_in, &arguments);
        }
        let this = if ty.is_value_type() { self.zeroed_temporary(ty)?.base } else { self.allocate(ty)? };
        self.register_finalizer(ty, this)?;
        arguments.insert(0, this.into());
        self.call(constructor, &arguments)?;
        if ty.is_value_type() { self.load(ty, Place::at(this)) } else { Ok(Operand::typed(this, ty)) }
    }

    fn new_delegate(&mut self, ty: Type, target: Value, mut code: Value) -> Result<Operand> {
        ty.instance_size()?;
        if let Some(&Symbol::Code(method)) = self.body.symbol(code) {
            let is_open = method.argument_types().count() == ty.method("Invoke")?.signature().parameters.len();
            if !is_open && !method.is_static() {
                let has_target = self.is_non_zero(target);
                self.check(Fault::NullDelegateTarget, has_target);
            }
            code = self.address(Symbol::Code(match is_open {
                true if method.is_static() => Method::stub(Stub::OpenStatic(method)),
                true => return Err(ImportError::Unimplemented("it makes an open instance delegate".into())),
                false => method.object_entry(),
            }));
        }
        Ok(Operand::typed(self.value(Op::NewDelegate { ty, target, code }, Kind::I64), ty))
    }

    pub fn load_function(&mut self, token: Token) -> Result<Value> {
        let named = self.scope.method(token)?;
        let method = self.constraint.take().map_or(Ok(named), |ty| static_target(ty, named))?;
        self.check_users_call(method, &[])?;
        self.require_supported(method)?;
        Ok(self.address(Symbol::Code(method)))
    }

    pub fn load_virtual_function(&mut self, token: Token) -> Result<Value> {
        let (method, object) = (self.scope.method(token)?, self.pop_as(Kind::I64)?);
        self.require_supported(method)?;
        Ok(match final_target(method, None) {
            // CoreCLR does not look at the object then. A null is left to the delegate's constructor, which throws otherwise.
            Some(target) => self.address(Symbol::Code(target)),
            None => {
                self.dereference(object);
                self.value(Op::VirtualCode(object, method.slot()), Kind::I64)
            }
        })
    }

    fn require_supported(&self, method: Method) -> Result<()> {
        // The body of each is a call of itself, for a JIT to replace.
        let is_hardware = || method.owner().full_name().starts_with("System.Runtime.Intrinsics.X86.");
        if method == self.method && is_hardware() && method.definition().and_then(|it| it.overlay()).is_none() {
            return Err(ImportError::Unimplemented("it is a hardware intrinsic".into()));
        }
        let is_cut_off = self.bodies.purpose == Purpose::Compilation || method == self.method;
        let feature = unsupported_feature(method).filter(|_| is_cut_off);
        feature.map_or(Ok(()), |feature| Err(ImportError::Unsupported { method, feature }))
    }
}

/// The method that a virtual call must reach, given only the declared type of its receiver.
fn final_target(method: Method, receiver: Option<Type>) -> Option<Method> {
    if !method.is_virtual() {
        return Some(method);
    }
    let is_class = |ty: &Type| ty.is_reference() && !ty.is_interface() && !ty.is_array();
    let class =
        receiver.filter(|ty| is_class(ty) && ty.casts_to(method.owner())).or(Some(method.owner()).filter(is_class))?;
    let target = class.dispatch(method)?;
    // A derived class can implement an interface anew, whatever its base has sealed.
    let is_final = !method.owner().is_interface() && target.definition().is_some_and(|it| it.is_final());
    let is_sealed = class.definition().is_some_and(|it| it.is_sealed()) && (class.is_exact() || target == method);
    (is_final || is_sealed).then_some(target)
}

fn static_target(ty: Type, method: Method) -> Result<Method> {
    ty.dispatch(method).ok_or_else(|| ImportError::Unimplemented(format!("{ty} does not implement {method}")))
}
