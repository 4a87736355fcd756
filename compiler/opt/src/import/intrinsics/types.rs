//! Questions about types that are answered now, and objects that CoreCLR would make by reflection.

use std::ops::RangeInclusive;

use pgoc_abi::FIELDS_OFFSET;
use pgoc_ir::{Binary, Kind, Op, Place, Relation, Symbol, Value};
use pgoc_types::{Core, Method, Repr, Scalar, Type, TypeDef};

use super::{Expansion, Use};
use crate::import::operand::Operand;
use crate::import::{ImportError, Importer, Result};

impl Importer<'_> {
    pub(super) fn type_intrinsic(&mut self, call: Use<'_>) -> Expansion {
        let runtime_type = self.universe.core(Core::RuntimeType);
        Ok(Some(match call.name {
            "GetTypeFromHandle" => Operand::typed(call.scalar(0)?, runtime_type),
            // Each type has one object.
            "op_Equality" => self.compare(Relation::Equal.signed(), call.scalar(0)?, call.scalar(1)?).into(),
            "op_Inequality" => self.compare(Relation::NotEqual.signed(), call.scalar(0)?, call.scalar(1)?).into(),
            "GetType" if call.method.owner().is(Core::Object) => {
                let object = self.dereference(call.scalar(0)?).base;
                let descriptor = self.value(Op::DescriptorOf(object), Kind::I64);
                Operand::typed(self.value(Op::TypeOf(descriptor), Kind::I64), runtime_type)
            }
            "HasFlag" => return self.has_flag(call.scalar(0)?, call.scalar(1)?),
            "CreateInstance" if call.is_generic() => self.create_instance(call.type_argument(0)?)?,
            "CreateInstanceForAnotherGenericParameter" => return self.create_over_other_arguments(call),
            _ => {
                let known = |operand: &Operand| self.known_type(*operand.parts.first()?);
                let Some(types) = call.arguments.iter().map(known).collect::<Option<Vec<_>>>() else { return Ok(None) };
                return self.about_known_types(call.name, &types);
            }
        }))
    }

    pub(crate) fn known_type(&self, value: Value) -> Option<Type> {
        if let Symbol::TypeObject(ty) = *self.body.symbol(value)? { Some(ty).filter(|ty| !ty.is_open()) } else { None }
    }

    pub(crate) fn type_object(&mut self, ty: Type) -> Operand {
        Operand::typed(self.address(Symbol::TypeObject(ty)), self.universe.core(Core::RuntimeType))
    }

    fn about_known_types(&mut self, name: &str, types: &[Type]) -> Expansion {
        let is_assignable = |from: Type, to: Type| from.casts_to(to) || to.nullable_value() == Some(from);
        Ok(Some(match (name, types) {
            ("get_IsValueType", &[ty]) => self.flag(ty.is_value_type()),
            ("get_IsEnum", &[ty]) => self.flag(ty.is_enum()),
            ("get_IsPrimitive", &[ty]) => self.flag(ty.primitive().is_some()),
            ("get_IsInterface", &[ty]) => self.flag(ty.is_interface()),
            ("get_IsByRefLike", &[ty]) => self.flag(ty.is_by_ref_like()),
            ("get_IsGenericType", &[ty]) => self.flag(!ty.arguments().is_empty()),
            ("get_TypeHandle", &[ty]) => {
                Operand { ty: Some(self.universe.core(Core::RuntimeTypeHandle)), ..self.type_object(ty) }
            }
            ("IsAssignableFrom", &[to, from]) | ("IsAssignableTo", &[from, to]) => self.flag(is_assignable(from, to)),
            ("GetEnumUnderlyingType", &[ty]) if ty.is_enum() => match ty.repr() {
                Repr::Scalar(Scalar::Primitive(number)) => self.type_object(self.universe.primitive(number)),
                _ => return Ok(None),
            },
            ("CreateInstance", &[ty])
                if ty.definition().is_some() && !ty.is_by_ref_like() && has_no_hidden_constructor(ty) =>
            {
                let instance = self.create_instance(ty)?;
                self.boxed(ty, &instance)?
            }
            ("CreateDefaultEqualityComparer", &[ty]) => self.default_comparer(ty, "EqualityComparer", "IEquatable")?,
            ("CreateDefaultComparer", &[ty]) => self.default_comparer(ty, "Comparer", "IComparable")?,
            _ => return Ok(None),
        }))
    }

    /// Chooses as the library's own `ComparerHelpers` does.
    fn default_comparer(&mut self, ty: Type, role: &str, interface: &str) -> Result<Operand> {
        let find = |name: String| -> Result<TypeDef> { Ok(self.universe.core_library().find_type(&name)?) };
        let class = |prefix: &str| find(format!("System.Collections.Generic.{prefix}{role}`1"));
        let comparer = match ty.nullable_value() {
            _ if ty.is(Core::String) && role == "EqualityComparer" => {
                find("System.Collections.Generic.StringEqualityComparer".into())
                    .map(TypeDef::typical)
                    .or_else(|_| class("Generic").map(|it| it.instantiate(&[ty])))?
            }
            _ if ty.casts_to(find(format!("System.{interface}`1"))?.instantiate(&[ty])) => {
                class("Generic")?.instantiate(&[ty])
            }
            Some(value) => class("Nullable")?.instantiate(&[value]),
            None => class(if ty.is_enum() { "Enum" } else { "Object" })?.instantiate(&[ty]),
        };
        self.construct(default_constructor(comparer.checked()?)?, Vec::new())
    }

    /// Takes any instantiation of a generic class, then the type arguments that are wanted.
    fn create_over_other_arguments(&mut self, call: Use<'_>) -> Expansion {
        let known = |operand: &Operand| self.known_type(*operand.parts.first()?);
        let Some(types) = call.arguments.iter().map(known).collect::<Option<Vec<_>>>() else { return Ok(None) };
        let Some(definition) = types[0].definition() else { return Ok(None) };
        self.construct(default_constructor(definition.instantiate(&types[1..]).checked()?)?, Vec::new()).map(Some)
    }

    /// `new T()`. What a constructor throws is wrapped, as reflection would wrap it.
    fn create_instance(&mut self, ty: Type) -> Result<Operand> {
        if ty.default_constructor().is_none() && ty.is_value_type() {
            let zeroed = self.zeroed_temporary(ty)?;
            return self.load(ty, zeroed);
        }
        let is_possible = ty.default_constructor().is_some() && ty.definition().is_some_and(|it| !it.is_abstract());
        let helper = if is_possible { "Construct" } else { "ThrowNoConstructor" };
        self.call(self.universe.support_method("Pgoc.Helpers", helper).with_arguments(&[ty]), &[])
    }

    /// `Array.CreateInstance` can make only the array types that the program is seen to make.
    pub(super) fn declare_arrays(&mut self, call: Use<'_>) -> Result<()> {
        let is_element =
            |ty: &Type| ty.is_reference() || (ty.is_value_type() && !ty.is_by_ref_like() && !ty.is(Core::Void));
        let Some(element) = self.known_type(call.scalar(0)?).filter(is_element) else { return Ok(()) };
        self.site.is_tail = false;
        // An array of one dimension is a plain one unless it has a lower bound.
        let has_bounds = call.method.signature().parameters.get(2).is_some_and(|ty| ty.is_array());
        let ranks = self.possible_ranks(call)?.filter(|&rank| rank > 1 || has_bounds);
        for array in ranks.map(|rank| element.multi_array(rank)).chain([element.array()]) {
            self.call(self.universe.support_method("Pgoc.ArrayKinds", "Declare").with_arguments(&[array]), &[])?;
        }
        Ok(())
    }

    /// `Array.CreateInstance` takes its lengths one by one, or in an array.
    fn possible_ranks(&self, call: Use<'_>) -> Result<RangeInclusive<u32>> {
        const ALL: RangeInclusive<u32> = 1..=32;
        let parameters = &call.method.signature().parameters;
        let known = match *self.body.op(call.scalar(1)?) {
            _ if !parameters[1].is_array() => Some(parameters.len() as u32 - 1),
            Op::NewArray(_, length) => self.body.integer(length).and_then(|it| u32::try_from(it).ok()),
            _ => None,
        };
        Ok(known.filter(|rank| ALL.contains(rank)).map_or(ALL, |rank| rank..=rank))
    }

    /// `Marshal.SizeOf` of a type that is known here. The library's own body throws for a generic one.
    pub(super) fn marshalled_size(&mut self, call: Use<'_>) -> Expansion {
        let ty = match (call.method.arguments(), call.arguments) {
            (&[ty], []) => Some(ty),
            (&[ty], _) => Some(ty).filter(|ty| ty.is_value_type()),
            (_, [only]) if call.method.signature().parameters[0].is(Core::Type) => self.known_type(only.scalar()?),
            _ => None,
        };
        let Some(ty) = ty.filter(|ty| ty.arguments().is_empty()) else { return Ok(None) };
        let size = ty.marshalled_size().ok_or_else(|| {
            ImportError::Unimplemented(format!("Marshal.SizeOf of {ty} needs marshalling beyond the default rules"))
        })?;
        Ok(Some(self.integer(size.into(), Kind::I32).into()))
    }

    /// Spares the two boxes, when both were made here.
    fn has_flag(&mut self, value: Value, flag: Value) -> Expansion {
        let (&Op::New(ty), &Op::New(other)) = (self.body.op(value), self.body.op(flag)) else { return Ok(None) };
        let (Repr::Scalar(scalar), true) = (ty.repr(), ty == other) else { return Ok(None) };
        let [value, flag] = [value, flag].map(|object| self.read(scalar.into(), Place::at(object).plus(FIELDS_OFFSET)));
        let common = self.binary(Binary::And, value, flag);
        Ok(Some(self.compare(Relation::Equal.signed(), common, flag).into()))
    }
}

pub(super) fn default_constructor(ty: Type) -> Result<Method> {
    ty.default_constructor().ok_or(ImportError::Invalid("a type has no default constructor"))
}

fn has_no_hidden_constructor(ty: Type) -> bool {
    ty.default_constructor().and_then(Method::definition).is_none_or(|constructor| constructor.is_public())
}
