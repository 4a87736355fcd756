//! Rewrites one operation by looking at its operands' definitions. The importer and the propagation pass both build
//! through it, so that `typeof(T) == typeof(int)` is gone before anything behind it is read.

use pgoc_abi::FIELDS_OFFSET;
use pgoc_analysis::virtual_target;
use pgoc_ir::{Binary, Block, Body, Call, Callee, Kind, Op, Place, Relation, Symbol, Unary, Value};
use pgoc_types::{Method, MethodKind, Stub, Type};

use super::facts::{exact_class, is_non_null, is_valid_address};

/// Any operands that a rewrite needs are appended to `block`.
pub struct Folder<'a> {
    pub body: &'a mut Body,
    pub block: Block,
}

/// The displacements that still fit an instruction when a struct's field offsets are added.
const NEAR: std::ops::Range<i64> = -(1 << 30)..1 << 30;

impl Folder<'_> {
    /// The simplest equivalent, which may be an alias. `None` for a check that cannot fail.
    pub fn fold(&mut self, mut op: Op, kind: Option<Kind>) -> Option<Op> {
        while let Some(simpler) = self.step(&op, kind) {
            op = simpler;
        }
        (!self.always_passes(&op)).then_some(op)
    }

    /// Appends an operation that has a result and cannot throw.
    pub fn value(&mut self, op: Op, kind: Kind) -> Value {
        match self.fold(op, Some(kind)).expect("only checks fold to nothing") {
            Op::Alias(value) => value,
            op => self.body.append(self.block, op, Some(kind)),
        }
    }

    pub fn constant(&mut self, number: i64, kind: Kind) -> Value {
        self.body.append(self.block, Op::Constant(number), Some(kind))
    }

    fn step(&mut self, op: &Op, kind: Option<Kind>) -> Option<Op> {
        let body = &*self.body;
        Some(match *op {
            Op::Unary(op, operand) => return self.unary(op, operand, kind?),
            Op::Binary(op, left, right) => return self.binary(op, left, right),
            Op::Compare(comparison, left, right) => return self.compare(comparison, left, right),
            Op::Fits { op, unsigned, left, right } => return self.fits(op, unsigned, left, right),
            Op::Select { condition, yes, no } => Op::Alias(if body.integer(condition)? != 0 { yes } else { no }),

            Op::Load(access, place) => Op::Load(access, self.nearer(place)?),
            Op::Store(access, place, value) => match *body.op(value) {
                Op::Unary(Unary::Narrow(to), wide) if to.size() >= access.size() => Op::Store(access, place, wide),
                _ => Op::Store(access, self.nearer(place)?, value),
            },
            Op::Zero { to, size } => Op::Zero { to: self.nearer(to)?, size },
            Op::Copy { to, from, size } => match self.nearer(to) {
                Some(to) => Op::Copy { to, from, size },
                None => Op::Copy { to, from: self.nearer(from)?, size },
            },

            Op::DescriptorOf(object) => match *body.op(object) {
                Op::New(ty)
                | Op::NewArray(ty, _)
                | Op::NewDelegate { ty, .. }
                | Op::Tested(_, Symbol::Descriptor(ty)) => Op::Address(Symbol::Descriptor(ty)),
                _ => return None,
            },
            // These say at least as much as any test.
            Op::Tested(object, _)
                if matches!(body.op(object), Op::New(_) | Op::NewArray(..) | Op::NewDelegate { .. }) =>
            {
                Op::Alias(object)
            }
            Op::Tested(object, ref symbol) if matches!(body.op(object), Op::Tested(_, known) if known == symbol) => {
                Op::Alias(object)
            }
            Op::TypeOf(descriptor) => match *body.symbol(descriptor)? {
                Symbol::Descriptor(ty) => Op::Address(Symbol::TypeObject(ty)),
                _ => return None,
            },
            Op::Length(array) => match *body.op(array) {
                Op::NewArray(_, length) => Op::Unary(Unary::Truncate, length),
                Op::Address(Symbol::String(ref text)) => Op::Constant(text.len() as i64),
                _ => return None,
            },
            Op::VirtualCode(object, selector) => Op::Address(Symbol::Code(self.target_on(object, selector)?)),
            Op::DelegateCode(delegate) => match *body.op(delegate) {
                Op::NewDelegate { code, .. } => Op::Alias(code),
                _ => Op::Address(Symbol::Code(self.entry_of(delegate)?)),
            },
            Op::DelegateTarget(delegate) => match *body.op(delegate) {
                Op::NewDelegate { target, .. } => Op::Alias(target),
                Op::Tested(same, _) => Op::DelegateTarget(same),
                _ => return None,
            },
            Op::IsInstance(object, _) if body.integer(object) == Some(0) => Op::Constant(0),
            Op::IsInstance(object, ty) => Op::Constant(exact_class(body, object, ty.universe())?.casts_to(ty).into()),
            Op::Call(ref call) => Op::Call(Box::new(self.more_direct(call)?)),
            _ => return None,
        })
    }

    fn always_passes(&self, op: &Op) -> bool {
        let body = &*self.body;
        let is_null = |value| body.integer(value) == Some(0);
        let is_exactly =
            |object, test: &dyn Fn(Type) -> bool, ty: Type| exact_class(body, object, ty.universe()).is_some_and(test);
        match *op {
            Op::NullCheck(address) => is_valid_address(body, address, &|_| false),
            Op::Check(_, condition) => body.integer(condition).is_some_and(|it| it != 0),
            Op::CastCheck(object, ty) => is_null(object) || is_exactly(object, &|class| class.casts_to(ty), ty),
            Op::StoreCheck { value, .. } if is_null(value) => true,
            Op::StoreCheck { array, value, safe_in } => match (body.op(array), safe_in) {
                (_, Some(safe)) if safe.is_exact() => true,
                (&Op::NewArray(ty, _), _) => {
                    let element = ty.element().expect("an array has elements");
                    safe_in == Some(ty)
                        || element.is(pgoc_types::Core::Object)
                        || is_exactly(value, &|it| it.casts_to(element), ty)
                }
                _ => false,
            },
            _ => false,
        }
    }

    /// The same place, with a constant moved from its base into its offset.
    fn nearer(&self, place: Place) -> Option<Place> {
        let Op::Binary(Binary::Add, base, addend) = *self.body.op(place.base) else { return None };
        let offset = self.body.integer(addend)?.checked_add(place.offset.into()).filter(|it| NEAR.contains(it))?;
        Some(Place { base, offset: offset as i32 })
    }

    fn entry_of(&self, delegate: Value) -> Option<Method> {
        let code = match self.body.op(delegate) {
            &Op::NewDelegate { code, .. } => self.body.symbol(code)?,
            Op::Tested(_, code) => code,
            _ => return None,
        };
        if let Symbol::Code(method) = *code { Some(method) } else { None }
    }

    fn target_on(&self, object: Value, selector: Method) -> Option<Method> {
        virtual_target(exact_class(self.body, object, selector.universe())?, selector)
    }

    /// One step from an indirect call towards a call of the method that does the work.
    fn more_direct(&mut self, call: &Call) -> Option<Call> {
        let redirect = |target, from: Option<Method>| {
            let site = pgoc_ir::Site {
                devirtualized_from: from.or(call.site.devirtualized_from),
                is_settled: false,
                ..call.site
            };
            Call { callee: Callee::Direct(target), site, ..call.clone() }
        };
        let mut direct;
        match call.callee {
            Callee::Virtual(selector) => {
                direct = redirect(self.target_on(call.arguments[0], selector)?, Some(selector))
            }
            Callee::Delegate(invoke) => {
                let entry =
                    self.entry_of(call.arguments[0]).filter(|&entry| crate::convention::are_alike(entry, invoke))?;
                direct = redirect(entry, Some(invoke));
                direct.arguments[0] = self.value(Op::DelegateTarget(call.arguments[0]), Kind::I64);
            }
            Callee::Direct(method) => match method.kind() {
                MethodKind::Stub(Stub::OpenStatic(target)) => {
                    direct = redirect(target, None);
                    direct.arguments.remove(0);
                }
                MethodKind::Stub(Stub::Unboxing(target)) => {
                    direct = redirect(target, None);
                    direct.site.is_unboxed = true;
                    let offset = self.constant(FIELDS_OFFSET.into(), Kind::I64);
                    direct.arguments[0] = self.value(Op::Binary(Binary::Add, call.arguments[0], offset), Kind::I64);
                }
                _ => return None,
            },
            Callee::Pointer(_) | Callee::Runtime(_) | Callee::Math(_) => return None,
        }
        Some(direct)
    }

    /// Equality of addresses, which arithmetic knows nothing about.
    pub(super) fn compare_addresses(&mut self, relation: Relation, left: Value, right: Value) -> Option<Op> {
        let known = |equal: bool| Some(Op::Constant((equal == (relation == Relation::Equal)).into()));
        let is_null = self.body.integer(right) == Some(0);
        match (self.body.op(left), self.body.op(right)) {
            _ if is_null && is_non_null(self.body, left) => known(false),
            (Op::Address(a), Op::Address(b)) => known(a == b),
            // What `isinst` gives is null exactly when the test fails.
            (&Op::Select { condition, yes, no }, _) if is_null && self.body.integer(no) == Some(0) => {
                matches!(*self.body.op(condition), Op::IsInstance(object, _) if object == yes).then_some(())?;
                Some(Op::Compare(relation.signed(), condition, self.constant(0, Kind::I32)))
            }
            (&Op::TypeOf(a), &Op::TypeOf(b)) => Some(Op::Compare(relation.signed(), a, b)),
            (&Op::TypeOf(descriptor), &Op::Address(Symbol::TypeObject(ty))) => Some(Op::Compare(
                relation.signed(),
                descriptor,
                self.value(Op::Address(Symbol::Descriptor(ty)), Kind::I64),
            )),
            _ => None,
        }
    }
}
