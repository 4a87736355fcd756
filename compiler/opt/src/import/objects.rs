//! Fields, static constructors, boxes and casts.

use pgoc_abi::FIELDS_OFFSET;
use pgoc_analysis::constant_field;
use pgoc_ir::{Access, Kind, Op, Place, Symbol, Value};
use pgoc_types::{Assembly, Core, Field, Origin, Type, TypeDef};

use super::operand::Operand;
use super::{ImportError, Importer, Result};
use crate::convention::Shape;

impl Importer<'_> {
    fn pop_field_place(&mut self, field: Field) -> Result<Place> {
        if field.definition().is_static() {
            self.pop()?;
            return self.static_place(field);
        }
        let holder = self.pop()?;
        let start = match holder.struct_type() {
            Some(ty) => self.spill(ty, &holder)?,
            // The `m_value` of a primitive.
            None if holder.ty == Some(field.owner()) && field.owner().is_value_type() => {
                self.spill(field.owner(), &holder)?
            }
            None => self.coerce(holder.scalar()?, Kind::I64).map(|address| self.dereference(address))?,
        };
        Ok(start.plus(field.offset()?))
    }

    pub fn load_field(&mut self, field: Field) -> Result<Operand> {
        let from = self.pop_field_place(field)?;
        self.load(field.ty(), from)
    }

    pub fn field_address(&mut self, field: Field) -> Result<Value> {
        let place = self.pop_field_place(field)?;
        Ok(self.address_of(place))
    }

    pub fn store_field(&mut self, field: Field) -> Result<()> {
        let (value, to) = (self.pop()?, self.pop_field_place(field)?);
        self.store(field.ty(), to, &value)
    }

    pub fn static_place(&mut self, field: Field) -> Result<Place> {
        if field.definition().has_data() {
            field.data()?;
        } else {
            field.ty().size()?;
            self.initialize_module(field.owner());
            self.initialize(field.owner());
        }
        Ok(Place::at(self.address(Symbol::Static(field))))
    }

    pub fn load_static(&mut self, field: Field) -> Result<Operand> {
        if field.owner().is(Core::String) && field.name() == "Empty" {
            return Ok(self.string(&[]));
        }
        if let (Some(value), Shape::Scalar(access)) = (constant_field(field), Shape::of(field.ty())?) {
            return Ok(self.integer(value, access.kind()).into());
        }
        let from = self.static_place(field)?;
        self.load(field.ty(), from)
    }

    pub fn store_static(&mut self, field: Field) -> Result<()> {
        let (value, to) = (self.pop()?, self.static_place(field)?);
        // C# makes a lambda's delegate on first use, and keeps it in a class whose name no user can write.
        let is_cache =
            field.ty().is_delegate() && field.owner().definition().is_some_and(|it| it.name().starts_with("<>"));
        self.body.blocks[self.block].is_cold |= is_cache;
        self.store(field.ty(), to, &value)
    }

    pub fn initialize(&mut self, ty: Type) {
        if ty.static_constructor().is_some_and(|constructor| constructor != self.method) {
            self.effect(Op::Initialize(ty));
        }
    }

    /// A dependency's module initializers run before its first use. The program's own run before `Main`.
    fn initialize_module(&mut self, used: Type) {
        let assembly = Some(used.assembly()).filter(|assembly| assembly.origin() == Origin::Dependency);
        if let Some(initializer) = assembly.and_then(Assembly::module_initializer) {
            self.initialize(initializer.owner());
        }
    }

    /// A written-out static constructor runs before the first constructor, static method or method of a struct.
    pub fn initialize_on_entry(&mut self) {
        let owner = self.method.owner();
        if self.method.is_static() || self.method.name() == ".ctor" || owner.is_value_type() || owner.is_interface() {
            self.initialize_module(owner);
            if owner.definition().is_some_and(|definition| !definition.is_before_field_init()) {
                self.initialize(owner);
            }
        }
    }

    pub fn allocate(&mut self, class: Type) -> Result<Value> {
        class.instance_size()?;
        let casts_itself = |it: TypeDef| it.is_core("System.Runtime.InteropServices", "IDynamicInterfaceCastable");
        if class.interfaces().iter().filter_map(|it| it.definition()).any(casts_itself) {
            return Err(ImportError::Unimplemented(format!("{class} implements IDynamicInterfaceCastable")));
        }
        Ok(self.value(Op::New(class), Kind::I64))
    }

    pub fn boxed(&mut self, ty: Type, value: &Operand) -> Result<Operand> {
        if !ty.is_value_type() {
            return Ok(Operand::typed(self.parts_as(value, ty)?[0], ty));
        }
        let Some(inner) = ty.nullable_value() else {
            let object = self.allocate(ty)?;
            self.store(ty, Place::at(object).plus(FIELDS_OFFSET), value)?;
            return Ok(object.into());
        };
        let (nullable, null) = (self.spill(ty, value)?, self.null());
        let has_value = self.read(Access::U8, nullable);
        let object = self.when(has_value, &[null], |this| {
            let value = this.load(inner, nullable.plus(ty.field("value")?.offset()?))?;
            Ok(this.boxed(inner, &value)?.parts.to_vec())
        })?;
        Ok(object[0].into())
    }

    /// The place of the value in the box on the stack. A nullable is copied out, as no box holds one.
    pub fn unbox(&mut self, ty: Type) -> Result<Place> {
        let object = self.pop_as(Kind::I64)?;
        let contents = Place::at(object).plus(FIELDS_OFFSET);
        let Some(inner) = ty.nullable_value() else {
            ty.size()?;
            self.dereference(object);
            self.effect(Op::CastCheck(object, ty));
            return Ok(contents);
        };
        let (nullable, has_value) = (self.zeroed_temporary(ty)?, self.is_non_zero(object));
        self.when(has_value, &[], |this| {
            this.effect(Op::CastCheck(object, ty));
            let value = this.load(inner, contents)?;
            this.effect(Op::Store(Access::U8, nullable, has_value));
            this.store(inner, nullable.plus(ty.field("value")?.offset()?), &value).map(|()| Vec::new())
        })?;
        Ok(nullable)
    }

    pub fn cast(&mut self, ty: Type) -> Result<Operand> {
        let object = self.pop()?;
        let value = self.coerce(object.scalar()?, Kind::I64)?;
        if !ty.is(Core::Object) && object.ty != Some(ty) {
            self.effect(Op::CastCheck(value, ty));
        }
        Ok(Operand { ty: Some(ty).filter(|ty| ty.is_reference()), ..value.into() })
    }

    pub fn is_instance(&mut self, ty: Type) -> Result<Operand> {
        let (object, null) = (self.pop_as(Kind::I64)?, self.null());
        let passes = self.value(Op::IsInstance(object, ty.nullable_value().unwrap_or(ty)), Kind::I32);
        Ok(Operand { ty: Some(ty).filter(|ty| ty.is_reference()), ..self.select(passes, object, null).into() })
    }
}
