//! Arguments, locals and the result.

use itertools::Itertools;
use pgoc_ir::{Kind, Op, Place, SlotData, Terminator};
use pgoc_types::Type;
use pgoc_types::il::{self, ClauseKind};

use super::emit::slot_for;
use super::operand::Operand;
use super::{ImportError, Importer, Result};
use crate::convention::Shape;

#[derive(Clone, Copy)]
pub struct Variable {
    pub ty: Type,
    /// `None` if its type cannot be loaded, or if this is a filter that does not mention it.
    place: Option<Place>,
}

impl Variable {
    pub fn place(self) -> Result<Place> {
        self.ty.size()?;
        self.place.ok_or(ImportError::Invalid("a variable is out of reach"))
    }
}

impl Importer<'_> {
    /// The method's parameters as operands, `this` first.
    pub fn incoming_arguments(&mut self) -> Result<Vec<Operand>> {
        let mut parameters = self.body.parameters().to_vec().into_iter();
        let operand =
            |ty| Ok(Operand { parts: parameters.by_ref().take(Shape::of(ty)?.kinds().len()).collect(), ty: Some(ty) });
        let arguments = self.method.argument_types().map(operand).collect::<Result<_>>()?;
        self.result_place = parameters.next().map(Place::at);
        Ok(arguments)
    }

    pub fn declare_variables(&mut self, arguments: Vec<Operand>) -> Result<()> {
        self.declare_shared_variables(None)?;
        for (index, operand) in arguments.iter().enumerate() {
            let Variable { ty, place } = self.arguments[index];
            match place {
                Some(shared) => self.store(ty, shared, operand)?,
                None => self.arguments[index].place = Some(self.spill(ty, operand)?),
            }
        }
        for index in 0..self.locals.len() {
            let Variable { ty, place: None } = self.locals[index] else { continue };
            let Ok(data) = slot_for(ty) else { continue };
            let slot = self.body.slots.push(data);
            if self.il().zeroes_locals || data.is_gc_struct || ty.is_reference() {
                self.effect(Op::ClearSlot(slot));
            }
            self.locals[index].place = Some(Place::at(self.value(Op::SlotAddress(slot), Kind::I64)));
        }
        Ok(())
    }

    /// Lists all variables, and places those that filters mention. A filter passes the address that it was given.
    pub fn declare_shared_variables(&mut self, given: Option<Place>) -> Result<()> {
        let il = self.il();
        self.arguments = self.method.argument_types().map(|ty| Variable { ty, place: None }).collect();
        self.locals = il.locals.iter().map(|&ty| Variable { ty, place: None }).collect();
        let filters = il.clauses.iter().filter_map(|clause| match clause.kind {
            ClauseKind::Filter(start) => Some(start..clause.handler.start),
            _ => None,
        });
        let filters = filters.collect_vec();
        if filters.is_empty() {
            return Ok(());
        }

        let slot = given.is_none().then(|| self.body.slots.push(SlotData::plain(0)));
        let start = given.unwrap_or_else(|| {
            let slot = slot.expect("a method that is given no address has a slot");
            self.effect(Op::ClearSlot(slot));
            Place::at(self.value(Op::SlotAddress(slot), Kind::I64))
        });
        let mut size = 0;
        for instruction in il.instructions.iter().filter(|it| filters.iter().any(|filter| filter.contains(&it.offset)))
        {
            let variable = match instruction.op {
                il::Op::LoadArgument(it) | il::Op::ArgumentAddress(it) | il::Op::StoreArgument(it) => {
                    self.arguments.get_mut(usize::from(it))
                }
                il::Op::LoadLocal(it) | il::Op::LocalAddress(it) | il::Op::StoreLocal(it) => {
                    self.locals.get_mut(usize::from(it))
                }
                _ => None,
            };
            if let Some(variable) = variable.filter(|variable| variable.place.is_none()) {
                variable.place = Some(start.plus(size));
                size += variable.ty.size()?.next_multiple_of(8);
            }
        }
        if let Some(slot) = slot {
            // The unwinder tells a filter by its slot lying below the frame pointer, so the slot is never empty.
            self.body.slots[slot] = SlotData { is_shared: true, ..SlotData::plain(size.max(8)) };
        }
        self.flow.shared_locals = slot;
        Ok(())
    }

    pub fn argument(&self, index: u16) -> Result<Variable> {
        self.arguments.get(usize::from(index)).copied().ok_or(ImportError::Invalid("there is no such argument"))
    }

    pub fn local(&self, index: u16) -> Result<Variable> {
        self.locals.get(usize::from(index)).copied().ok_or(ImportError::Invalid("there is no such local"))
    }

    /// Returns from the method. Callers rely on a narrow integer being extended.
    pub fn finish(&mut self, result: Operand) -> Result<()> {
        let ty = self.method.signature().result;
        let mut parts = self.parts_as(&result, ty)?;
        if let Some(place) = self.result_place {
            self.store(ty, place, &result)?;
            parts.clear();
        } else if let Shape::Scalar(access) = Shape::of(ty)?
            && !(result.ty == Some(ty) && self.body.op(parts[0]).as_call().is_some())
        {
            parts[0] = self.narrowed(parts[0], access);
        }
        self.end(Terminator::Return(parts.into_iter().collect()));
        Ok(())
    }
}
