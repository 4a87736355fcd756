//! The instructions that do not end a block.

use pgoc_ir::{Kind, Op as Ir, Symbol, Unary};
use pgoc_types::il::{Element, Instruction, Op};
use pgoc_types::{Core, Member, Primitive, Token, Type};

use super::operand::Operand;
use super::variables::Variable;
use super::{ImportError, Importer, Result};

impl Importer<'_> {
    /// `before` and `after` are the instructions around it.
    pub fn instruction(&mut self, before: &[Instruction], op: &Op, after: &[Instruction]) -> Result<()> {
        let next = after.first().map(|next| &next.op);
        let mut prefixes = before.iter().rev().take_while(|it| matches!(it.op, Op::Tail | Op::Constrained(_)));
        self.site.is_tail =
            prefixes.any(|prefix| prefix.op == Op::Tail) && next == Some(&Op::Return) && !self.is_synchronized();
        self.is_read_only = before.last().is_some_and(|previous| previous.op == Op::Readonly);
        let pushed: Operand = match *op {
            Op::Nop | Op::Readonly | Op::Tail | Op::Volatile => return Ok(()),
            Op::Constrained(token) => {
                return self.scope.ty(token).map(|ty| self.constraint = Some(ty)).map_err(Into::into);
            }

            Op::LoadArgument(index) => self.load_variable(self.argument(index)?)?,
            Op::LoadLocal(index) => self.load_variable(self.local(index)?)?,
            Op::ArgumentAddress(index) => self.address_of(self.argument(index)?.place()?).into(),
            Op::LocalAddress(index) => self.address_of(self.local(index)?.place()?).into(),
            Op::StoreArgument(index) => return self.store_variable(self.argument(index)?),
            Op::StoreLocal(index) => {
                self.pin_if_asked(index)?;
                return self.store_variable(self.local(index)?);
            }
            Op::Pop => return self.pop().map(drop),
            Op::Duplicate => {
                let top = self.pop()?;
                self.push(top.clone());
                self.duplicate(&top)?
            }

            Op::Null => self.null().into(),
            Op::Int32(number) => self.integer(number.into(), Kind::I32).into(),
            Op::Int64(number) => self.integer(number, Kind::I64).into(),
            Op::Float32(number) => self.value(Ir::Constant(number.to_bits().into()), Kind::F32).into(),
            Op::Float64(number) => self.float(number, Kind::F64).into(),
            Op::String(token) => self.string(&self.scope.string(token)?),
            Op::SizeOf(token) => self.integer(self.scope.ty(token)?.size()?.into(), Kind::I32).into(),
            Op::LoadToken(token) => self.handle(token)?,

            Op::Arithmetic(op) => self.arithmetic(op)?.into(),
            Op::Checked { op, unsigned } => self.checked(op, unsigned)?.into(),
            Op::Negate => self.same_kind(Unary::Negate)?.into(),
            Op::Not => self.same_kind(Unary::Not)?.into(),
            Op::Compare(comparison) => self.comparison(comparison)?.into(),
            Op::Convert(to) => self.pop_scalar().map(|value| self.convert(value, to))?.into(),
            Op::ConvertChecked { to, from_unsigned } => self.convert_checked(to, from_unsigned)?.into(),
            // Going by way of a double would round twice.
            Op::UnsignedToFloat if next == Some(&Op::Convert(Primitive::Single)) => {
                self.unsigned_to_float(Kind::F32)?.into()
            }
            Op::UnsignedToFloat => self.unsigned_to_float(Kind::F64)?.into(),
            Op::CheckFinite => self.check_finite()?.into(),

            Op::Call(token) => return self.call_instruction(token, false),
            Op::CallVirtual(token) => return self.call_instruction(token, true),
            Op::CallIndirect(token) => return self.call_indirect(token),
            Op::NewObject(token) => self.new_object(self.scope.method(token)?)?,
            Op::LoadFunction(token) => self.load_function(token)?.into(),
            Op::LoadVirtualFunction(token) => self.load_virtual_function(token)?.into(),

            Op::LoadIndirect(element) => {
                let from = self.pop_place()?;
                let loaded = self.load(self.element_type(element)?, from)?;
                Operand { ty: loaded.ty.filter(|_| element != Element::Reference), ..loaded }
            }
            Op::StoreIndirect(element) => {
                let (value, to) = (self.pop()?, self.pop_place()?);
                return self.store(self.element_type(element)?, to, &value);
            }
            Op::CopyObject(token) => {
                let (ty, from, to) = (self.scope.ty(token)?, self.pop_place()?, self.pop_place()?);
                let value = self.load(ty, from)?;
                return self.store(ty, to, &value);
            }
            Op::InitObject(token) => {
                let (size, to) = (self.scope.ty(token)?.size()?, self.pop_place()?);
                self.effect(Ir::Zero { to, size });
                return Ok(());
            }
            Op::CopyBlock => return self.pop_many(3).and_then(|operands| self.block_operation("memmove", &operands)),
            Op::InitBlock => return self.pop_many(3).and_then(|operands| self.block_operation("memset", &operands)),
            Op::StackAllocate => self.stack_allocate()?,

            Op::LoadField(token) => self.load_field(self.scope.field(token)?)?,
            Op::FieldAddress(token) => self.field_address(self.scope.field(token)?)?.into(),
            Op::StoreField(token) => return self.store_field(self.scope.field(token)?),
            Op::LoadStatic(token) => self.load_static(self.scope.field(token)?)?,
            Op::StaticAddress(token) => self.static_place(self.scope.field(token)?)?.base.into(),
            Op::StoreStatic(token) => return self.store_static(self.scope.field(token)?),

            Op::NewArray(token) => {
                let (ty, length) = (self.scope.ty(token)?.array().checked()?, self.pop_as(Kind::I64)?);
                self.new_array(ty, length)?
            }
            Op::LoadLength => {
                let array = self.pop_place()?.base;
                self.native_length(array).into()
            }
            Op::LoadElement(element) => self.load_element(element)?,
            Op::ElementAddress(token) => self.element_address(self.scope.ty(token)?)?.into(),
            Op::StoreElement(element) => return self.store_element(element),

            Op::Cast(token) => self.cast(self.scope.ty(token)?)?,
            Op::IsInstance(token) => self.is_instance(self.scope.ty(token)?)?,
            Op::Box(token) => {
                let (ty, value) = (self.scope.ty(token)?, self.pop()?);
                self.boxed(ty, &value)?
            }
            Op::Unbox(token) => {
                let place = self.unbox(self.scope.ty(token)?)?;
                self.address_of(place).into()
            }
            Op::UnboxAny(token) => match self.scope.ty(token)? {
                ty if ty.is_value_type() => self.unbox(ty).and_then(|place| self.load(ty, place))?,
                ty => self.cast(ty)?,
            },

            Op::MakeTypedReference(token) => self.typed_reference(self.scope.ty(token)?)?,
            Op::TypedReferenceValue(token) => self.typed_reference_value(self.scope.ty(token)?)?.into(),
            Op::TypedReferenceType => self.typed_reference_type()?,

            _ => return Err(ImportError::Unimplemented("it uses variable arguments".into())),
        };
        self.push(pushed);
        Ok(())
    }

    pub fn element_type(&self, element: Element) -> Result<Type> {
        Ok(match element {
            Element::Primitive(primitive) => self.universe.primitive(primitive),
            Element::Reference => self.universe.core(Core::Object),
            Element::Typed(token) => self.scope.ty(token)?,
        })
    }

    fn load_variable(&mut self, variable: Variable) -> Result<Operand> {
        self.load(variable.ty, variable.place()?)
    }

    fn store_variable(&mut self, variable: Variable) -> Result<()> {
        let value = self.pop()?;
        self.store(variable.ty, variable.place()?, &value)
    }

    pub fn string(&mut self, text: &[u16]) -> Operand {
        Operand::typed(self.address(Symbol::String(text.into())), self.universe.core(Core::String))
    }

    /// Both kinds of handle are a struct of one reference. A field's holds its address, for intrinsics to recognize.
    fn handle(&mut self, token: Token) -> Result<Operand> {
        let (symbol, handle) = match self.scope.member(token)? {
            Member::Type(ty) => (Symbol::TypeObject(ty), Core::RuntimeTypeHandle),
            Member::Field(field) if field.definition().has_data() => (Symbol::Static(field), Core::RuntimeFieldHandle),
            Member::Field(_) | Member::Method(_) => {
                return Err(ImportError::Unimplemented("it takes the handle of a member, for reflection".into()));
            }
        };
        Ok(Operand::typed(self.address(symbol), self.universe.core(handle)))
    }

    /// `cpblk` and `initblk`.
    pub fn block_operation(&mut self, function: &'static str, operands: &[Operand]) -> Result<()> {
        let [to, source, size] = operands else {
            return Err(ImportError::Invalid("a block operation takes three operands"));
        };
        let (to, source) = (self.coerce(to.scalar()?, Kind::I64)?, self.coerce(source.scalar()?, Kind::I64)?);
        let size = self.convert(size.scalar()?, Primitive::UIntPtr);
        // A fault inside the runtime could not become an exception.
        let has_bytes = self.is_non_zero(size);
        self.when(has_bytes, &[], |this| {
            this.dereference(to);
            if function == "memmove" {
                this.dereference(source);
            }
            this.call_runtime(function, &[to, source, size], None);
            Ok(Vec::new())
        })?;
        Ok(())
    }
}
