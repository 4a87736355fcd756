//! Static fields, and the objects that are part of the image.

use pgoc_abi::{CHARACTERS_OFFSET, HEADER_SIZE, LENGTH_OFFSET};
use pgoc_ir::Symbol;
use pgoc_types::{Core, Result, Type, Universe};

use super::descriptors::Descriptors;
use crate::atom::{Atom, Target};

pub fn build(target: &Target, universe: Universe, descriptors: &Descriptors<'_>) -> Result<Atom> {
    Ok(match *target {
        Target::Symbol(Symbol::Descriptor(ty)) => descriptors.descriptor(ty),
        Target::Identity(ty) => descriptors.identity(ty),
        Target::Symbol(Symbol::TypeObject(ty)) => {
            let class = universe.core(Core::RuntimeType);
            let mut atom = object(class, class.instance_size()? as usize);
            atom.point(class.field("m_handle")?.offset()? as usize, Symbol::Descriptor(ty), 0);
            atom
        }
        Target::Symbol(Symbol::String(ref text)) => {
            let mut atom = object(universe.core(Core::String), CHARACTERS_OFFSET as usize);
            atom.put(LENGTH_OFFSET as usize, text.len() as u32);
            atom.bytes.extend(text.iter().chain([&0]).flat_map(|unit| unit.to_le_bytes()));
            atom
        }
        Target::Symbol(Symbol::Static(field)) if field.definition().has_data() => {
            Atom { bytes: field.data()?.into(), ..Atom::default() }
        }
        Target::Symbol(Symbol::Static(field)) => {
            let layout = field.ty().value_layout()?;
            Atom { is_root: layout.has_gc_pointers(), ..Atom::zeroed(0, layout.size as usize) }
        }
        Target::Symbol(Symbol::Resources(program)) => Atom { bytes: program.resource_table(), ..Atom::default() },
        Target::Initialization(ty) => initialization(ty)?,
        Target::Text(ref text) => Atom { bytes: text.bytes().chain([0]).collect(), ..Atom::default() },
        Target::Import(_) => Atom::zeroed(0, 8),
        Target::Symbol(Symbol::Code(_)) | Target::Program | Target::Stub(_) | Target::Runtime(_) => {
            unreachable!("{target} is built elsewhere")
        }
    })
}

/// The collector ignores it, so it must never come to refer to the heap.
fn object(class: Type, size: usize) -> Atom {
    let mut atom = Atom::zeroed(HEADER_SIZE, size);
    atom.point(0, Symbol::Descriptor(class), 0);
    atom
}

/// The support library's `Initialization`: whether it has begun, the code, the descriptor, and what it threw.
fn initialization(ty: Type) -> Result<Atom> {
    let mut atom = Atom { is_root: true, ..Atom::zeroed(0, 32) };
    atom.point(8, Symbol::Code(ty.method(".cctor")?), 0);
    atom.point(16, Symbol::Descriptor(ty), 0);
    Ok(atom)
}
