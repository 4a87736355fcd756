//! Places a type's fields where CoreCLR would, since programs can observe offsets and sizes.
//!
//! | Layout     | Fields lie                                                    | `Pack` and `Size` |
//! |------------|---------------------------------------------------------------|-------------------|
//! | explicit   | at their declared offsets                                     | count, but for a class's `Size` |
//! | sequential | in their declared order, unless the type holds references     | count             |
//! | automatic  | widest first, with structs last                               | are ignored       |

use std::cmp::Reverse;

use itertools::Itertools;

use crate::layout::POINTER_SIZE;
use crate::{Error, Field, Layout, Repr, Result, Type, TypeDef};

const MAX_SIZE: u32 = 1 << 27;

/// A field, with the layout of its type.
type Part = (Field, Layout);

struct Placement {
    owner: Type,
    definition: TypeDef,
    layout: Layout,
    /// Where fields begin: after the descriptor in a class. Alignment is counted from here.
    origin: u32,
}

impl Type {
    pub(crate) fn lay_out(self, definition: TypeDef, depth: u32) -> Result<Layout> {
        let origin = if self.is_value_type() { 0 } else { POINTER_SIZE };
        let layout = match self.base().filter(|base| !self.is_value_type() && base.base().is_some()) {
            Some(base) => Layout { field_offsets: Vec::new(), ..base.layout_within(depth)?.clone() },
            None => Layout { alignment: 1, is_sequential: true, ..Layout::empty(origin) },
        };
        let parts = self.instance_fields().map(|field| Ok((field, field.ty().value_layout_within(depth)?)));
        let parts = parts.collect::<Result<Vec<_>>>()?;

        let mut placement = Placement { owner: self, definition, layout, origin };
        placement.layout.is_sequential &=
            definition.has_sequential_layout() && parts.iter().all(|(_, part)| part.references.is_empty());
        if definition.has_explicit_layout() {
            placement.explicit(&parts)?;
        } else if placement.layout.is_sequential {
            placement.sequential(&parts)?;
        } else {
            placement.automatic(&parts)?;
        }
        placement.finish(&parts)
    }
}

impl Placement {
    /// The bytes that the fields so far take.
    fn used(&self) -> u32 {
        self.layout.size - self.origin
    }

    fn resize(&mut self, bytes: u32) -> Result<()> {
        if bytes > MAX_SIZE {
            return Err(self.too_large());
        }
        self.layout.size = self.origin + bytes;
        Ok(())
    }

    fn too_large(&self) -> Error {
        self.owner.assembly().malformed(format!("a type of more than {MAX_SIZE} bytes, {}", self.owner))
    }

    fn put(&mut self, (field, part): &Part, offset: u32) -> Result<()> {
        if offset.saturating_add(part.size) > MAX_SIZE {
            return Err(self.too_large());
        }
        self.layout.place(part, self.origin + offset);
        self.layout.field_offsets.push((field.definition(), self.origin + offset));
        Ok(())
    }

    fn append(&mut self, part: &Part, alignment: u32) -> Result<()> {
        self.put(part, self.used().next_multiple_of(alignment))
    }

    /// An alignment, as `Pack` limits it.
    fn packed(&self, alignment: u32) -> u32 {
        match self.definition.packing_and_size() {
            (0, _) => alignment,
            (packing, _) => alignment.min(packing),
        }
    }

    fn align_to_widest(&mut self, parts: &[Part]) {
        let widest = parts.iter().map(|(_, part)| part.alignment).fold(self.layout.alignment, u32::max);
        self.layout.alignment = self.packed(widest);
    }

    /// Ends the type at its declared size, counted from `start`. If it has none, at a multiple of its alignment.
    fn pad(&mut self, start: u32) -> Result<()> {
        match self.definition.packing_and_size() {
            (_, 0) => self.resize(self.used().next_multiple_of(self.layout.alignment)),
            (_, declared) => self.resize(self.used().max(start.saturating_add(declared))),
        }
    }

    fn sequential(&mut self, parts: &[Part]) -> Result<()> {
        let inherited = self.used();
        self.align_to_widest(parts);
        for part in parts {
            self.append(part, self.packed(part.1.alignment))?;
        }
        self.pad(inherited)
    }

    fn explicit(&mut self, parts: &[Part]) -> Result<()> {
        let has_references = parts.iter().any(|(_, part)| !part.references.is_empty());
        let word = if has_references { POINTER_SIZE } else { 1 };
        // CoreCLR counts the base class twice. There, an empty sequential one has a byte the second time.
        let base_is_sequential =
            self.owner.base().and_then(Type::definition).is_some_and(TypeDef::has_sequential_layout);
        let again = self.used().max(base_is_sequential.into()).next_multiple_of(word);
        let start = self.used() + again;
        self.resize(again)?;
        self.align_to_widest(parts);
        for part in parts {
            self.put(part, start.saturating_add(part.0.definition().explicit_offset().unwrap_or(0)))?;
        }
        if self.owner.is_value_type() {
            self.pad(0)?;
        }
        self.resize(self.used().next_multiple_of(word))
    }

    fn automatic(&mut self, parts: &[Part]) -> Result<()> {
        let (structs, mut scalars): (Vec<_>, Vec<_>) =
            parts.iter().partition(|(field, _)| field.ty().repr() == Repr::Struct);
        scalars.sort_by_key(|(field, part)| (Reverse(part.size), !field.ty().is_reference()));
        let least_alignment = if scalars.is_empty() { 1 } else { POINTER_SIZE };
        while !scalars.is_empty() {
            // A base class can end short of a boundary. Small fields fill the gap.
            let aligned = scalars.iter().position(|(_, part)| self.used().is_multiple_of(part.size));
            let part = scalars.remove(aligned.unwrap_or(0));
            self.append(part, part.1.size)?;
        }
        for part in &structs {
            self.append(part, part.1.alignment)?;
        }
        if !self.owner.is_value_type() {
            return Ok(());
        }
        self.layout.alignment = if self.used() <= POINTER_SIZE {
            self.used().next_power_of_two()
        } else if self.layout.references.is_empty() {
            structs.iter().map(|(_, part)| part.alignment).fold(least_alignment, u32::max)
        } else {
            POINTER_SIZE
        };
        self.resize(self.used().next_multiple_of(self.layout.alignment))
    }

    fn finish(mut self, parts: &[Part]) -> Result<Layout> {
        if self.owner.is_value_type() {
            self.resize(self.used().max(1))?;
            if let (Some(length), [(_, element)]) = (self.definition.inline_array_length(), parts) {
                self.resize(self.used().saturating_mul(length))?;
                (1..length).for_each(|index| self.layout.place(element, index * element.size));
            }
            self.layout.alignment = match self.layout.references[..] {
                [] => self.layout.alignment.max(required_alignment(self.definition)),
                _ => POINTER_SIZE,
            };
            if self.has_bytes_outside_its_fields() {
                self.layout.leaves = None;
            }
        }
        self.layout.references = self.layout.references.iter().copied().sorted().dedup().collect();
        Ok(self.layout)
    }

    /// In a union, a fixed buffer or any struct with a declared size, a copy must keep every byte. C# declares a size
    /// of 1 for each empty struct, which holds nothing.
    fn has_bytes_outside_its_fields(&self) -> bool {
        let in_leaves: u32 = self.layout.leaves.iter().flatten().map(|leaf| leaf.scalar.size()).sum();
        let (_, declared) = self.definition.packing_and_size();
        self.definition.has_explicit_layout() || (declared != 0 && self.layout.size > in_leaves.max(1))
    }
}

/// The alignment that CoreCLR gives a few structs beyond what their fields need.
pub(crate) fn required_alignment(definition: TypeDef) -> u32 {
    const WIDE: [(&str, &str, u32); 5] = [
        ("System", "Int128", 16),
        ("System", "UInt128", 16),
        ("System.Runtime.Intrinsics", "Vector128`1", 16),
        ("System.Runtime.Intrinsics", "Vector256`1", 32),
        ("System.Runtime.Intrinsics", "Vector512`1", 64),
    ];
    WIDE.iter().find(|(namespace, name, _)| definition.is_core(namespace, name)).map_or(1, |&(.., alignment)| alignment)
}
