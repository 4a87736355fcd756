//! A field of an exact type.

use std::fmt;

use crate::signature::SignatureReader;
use crate::{FieldDef, Result, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Field {
    definition: FieldDef,
    owner: Type,
}

impl Field {
    pub(crate) fn new(definition: FieldDef, owner: Type) -> Self {
        Self { definition, owner }
    }

    pub fn definition(self) -> FieldDef {
        self.definition
    }

    pub fn owner(self) -> Type {
        self.owner
    }

    pub fn name(self) -> &'static str {
        self.definition.name()
    }

    pub fn ty(self) -> Type {
        let blob = self.definition.signature_blob();
        self.owner.universe().type_or_broken(SignatureReader::read(self.owner.scope(), blob, SignatureReader::field))
    }

    /// From the start of a struct, or from where a reference to an object points.
    pub fn offset(self) -> Result<u32> {
        let found = self.owner.layout()?.field_offsets.iter().find(|(field, _)| *field == self.definition);
        found.map(|&(_, offset)| offset).ok_or_else(|| self.owner.assembly().missing(format!("instance field {self}")))
    }

    /// The bytes that the file holds for a static field, such as an array's initial elements.
    pub fn data(self) -> Result<&'static [u8]> {
        let assembly = self.definition.assembly;
        let size = self.ty().size()?;
        let bytes = self.definition.data_address().and_then(|address| assembly.image().bytes_at(address, size));
        bytes.ok_or_else(|| assembly.malformed(format!("no data for {self}")))
    }
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.owner, self.name())
    }
}
