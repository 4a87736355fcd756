//! Arrays: their creation, and element access with its checks.

use pgoc_abi::{CHARACTERS_OFFSET, ELEMENTS_OFFSET, multi_elements_offset};
use pgoc_ir::{Access, Binary, Fault, Kind, Op, Place, Relation, Symbol, Unary, Value};
use pgoc_types::il::Element;
use pgoc_types::{ArrayAccessor, Core, Primitive, Type, TypeKind};

use super::operand::Operand;
use super::{ImportError, Importer, Result};

/// Where the elements of an array of that type start.
pub fn elements_offset(array: Type) -> u32 {
    if let TypeKind::MultiArray(_, rank) = array.kind() { multi_elements_offset(rank) } else { ELEMENTS_OFFSET }
}

impl Importer<'_> {
    pub fn new_array(&mut self, ty: Type, length: Value) -> Result<Operand> {
        ty.element().map(Type::size).transpose()?;
        Ok(Operand::typed(self.emit(Op::NewArray(ty, length), Some(Kind::I64)).expect("an allocation stays"), ty))
    }

    pub fn native_length(&mut self, array: Value) -> Value {
        let length = self.value(Op::Length(array), Kind::I32);
        self.unary(Unary::ZeroExtend, length, Kind::I64)
    }

    /// Checks an index against a length of the same kind, and gives it as an I64.
    fn checked_index(&mut self, index: Value, length: Value) -> Value {
        let is_within = self.compare(Relation::Less.unsigned(), index, length);
        self.check(Fault::IndexOutOfRange, is_within);
        if self.body.kind(index) == Kind::I32 { self.unary(Unary::ZeroExtend, index, Kind::I64) } else { index }
    }

    fn nth_element(&mut self, array: Value, index: Value, element: Type, first: u32) -> Result<Place> {
        let offset = self.binary_constant(Binary::Multiply, index, element.size()?.into());
        Ok(Place::at(self.binary(Binary::Add, array, offset)).plus(first))
    }

    pub fn character(&mut self, string: Value, index: Value) -> Result<Value> {
        self.dereference(string);
        let length = self.value(Op::Length(string), Kind::I32);
        let index = self.checked_index(index, length);
        let place = self.nth_element(string, index, self.universe.primitive(Primitive::Char), CHARACTERS_OFFSET)?;
        Ok(self.read(Access::U16, place))
    }

    /// Pops an index and an array.
    fn pop_element(&mut self, element: Type) -> Result<(Operand, Place)> {
        let (index, array) = (self.pop_scalar()?, self.pop()?);
        let object = self.coerce(array.scalar()?, Kind::I64).map(|object| self.dereference(object))?.base;
        let length = match self.body.kind(index) {
            Kind::I32 => self.value(Op::Length(object), Kind::I32),
            Kind::I64 => self.native_length(object),
            Kind::F32 | Kind::F64 => return Err(ImportError::Invalid("an index is a float")),
        };
        let index = self.checked_index(index, length);
        Ok((Operand { ty: array.ty, ..object.into() }, self.nth_element(object, index, element, ELEMENTS_OFFSET)?))
    }

    pub fn load_element(&mut self, element: Element) -> Result<Operand> {
        let ty = self.element_type(element)?;
        let (array, place) = self.pop_element(ty)?;
        let declared = array.ty.and_then(Type::element).filter(|it| element == Element::Reference && it.is_reference());
        self.load(declared.unwrap_or(ty), place)
    }

    pub fn store_element(&mut self, element: Element) -> Result<()> {
        let (ty, value) = (self.element_type(element)?, self.pop()?);
        let (array, place) = self.pop_element(ty)?;
        self.check_store(&array, ty, &value)?;
        self.store(ty, place, &value)
    }

    fn check_store(&mut self, array: &Operand, element: Type, value: &Operand) -> Result<()> {
        if element.is_reference() {
            let holds =
                |declared: Type| declared.is(Core::Object) || value.ty.is_some_and(|ty| ty.is_assignable_to(declared));
            let safe_in = array.ty.filter(|array| array.is_array() && array.element().is_some_and(holds));
            let (array, value) = (array.scalar()?, self.coerce(value.scalar()?, Kind::I64)?);
            self.effect(Op::StoreCheck { array, value, safe_in });
        }
        Ok(())
    }

    pub fn element_address(&mut self, element: Type) -> Result<Value> {
        let (array, place) = self.pop_element(element)?;
        self.check_not_covariant(array.scalar()?, element.array().checked()?);
        Ok(self.address_of(place))
    }

    /// Anything could be stored through an element's address, unless that is read-only. So the array must be exactly of
    /// the expected type.
    fn check_not_covariant(&mut self, array: Value, expected: Type) {
        if !self.is_read_only && expected.element().is_some_and(|element| element.is_reference() && !element.is_exact())
        {
            let (actual, expected) =
                (self.value(Op::DescriptorOf(array), Kind::I64), self.address(Symbol::Descriptor(expected)));
            let is_same = self.compare(Relation::Equal.signed(), actual, expected);
            self.check(Fault::ArrayTypeMismatch, is_same);
        }
    }

    /// `Get`, `Set` and `Address` of an array with explicit bounds. `arguments` start with the array.
    pub fn access_multi_array(&mut self, ty: Type, accessor: ArrayAccessor, arguments: &[Operand]) -> Result<Operand> {
        let TypeKind::MultiArray(element, rank) = ty.kind() else {
            return Err(ImportError::Unimplemented("it calls an accessor of a plain array".into()));
        };
        let array = self.dereference(arguments[0].scalar()?);
        // CoreCLR checks types before bounds here, though not in a plain array.
        match (accessor, arguments.last()) {
            (ArrayAccessor::Get, _) => {}
            (ArrayAccessor::Set, Some(value)) => self.check_store(&Operand::typed(array.base, ty), element, value)?,
            _ => self.check_not_covariant(array.base, ty),
        }
        let mut flat = self.integer(0, Kind::I64);
        for (dimension, index) in (0..rank).zip(&arguments[1..]) {
            let length = self.read(Access::I32, array.plus(ELEMENTS_OFFSET + 4 * dimension));
            let lower_bound = self.read(Access::I32, array.plus(ELEMENTS_OFFSET + 4 * (rank + dimension)));
            let index = self.binary(Binary::Subtract, index.scalar()?, lower_bound);
            let (index, length) = (self.checked_index(index, length), self.unary(Unary::ZeroExtend, length, Kind::I64));
            let rows = self.binary(Binary::Multiply, flat, length);
            flat = self.binary(Binary::Add, rows, index);
        }
        let place = self.nth_element(array.base, flat, element, elements_offset(ty))?;
        match (accessor, arguments.last()) {
            (ArrayAccessor::Get, _) => self.load(element, place),
            (ArrayAccessor::Set, Some(value)) => self.store(element, place, value).map(|()| Operand::nothing()),
            _ => Ok(self.address_of(place).into()),
        }
    }

    /// Takes a length for each dimension, or a lower bound and a length.
    pub fn new_multi_array(&mut self, ty: Type, arguments: &[Value]) -> Result<Operand> {
        let bounds: Vec<(Value, Value)> = match ty.kind() {
            TypeKind::MultiArray(_, rank) if arguments.len() == rank as usize => {
                arguments.iter().map(|&length| (self.integer(0, Kind::I32), length)).collect()
            }
            TypeKind::MultiArray(_, rank) if arguments.len() == 2 * rank as usize => {
                arguments.chunks(2).map(|pair| (pair[0], pair[1])).collect()
            }
            _ => return Err(ImportError::Unimplemented("it calls a constructor of a plain array".into())),
        };
        let (mut count, too_many) = (self.integer(1, Kind::I64), self.integer(i32::MAX.into(), Kind::I64));
        for &(_, length) in &bounds {
            let is_length = self.compare_constant(Relation::GreaterOrEqual.signed(), length, 0);
            self.check(Fault::Overflow, is_length);
            let length = self.unary(Unary::ZeroExtend, length, Kind::I64);
            let product = self.binary(Binary::Multiply, count, length);
            let is_possible = self.compare(Relation::Less.signed(), product, too_many);
            count = self.select(is_possible, product, too_many);
        }
        let array = self.new_array(ty, count)?;
        let (lower_bounds, lengths): (Vec<_>, Vec<_>) = bounds.into_iter().unzip();
        for (index, value) in (0..).zip(lengths.into_iter().chain(lower_bounds)) {
            self.effect(Op::Store(Access::I32, Place::at(array.scalar()?).plus(ELEMENTS_OFFSET + 4 * index), value));
        }
        Ok(array)
    }
}
