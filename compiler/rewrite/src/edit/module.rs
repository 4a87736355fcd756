//! An assembly that is being changed.

use anyhow::{Context, Result};
use dotnetdll::dll::DLL;
use dotnetdll::prelude as dll;
use pgoc_types::{Assembly, MethodDef, Token};
use scroll::{LE, Pread, Pwrite};

use super::metadata::Metadata;
use super::pe::Pe;
use super::references::References;

pub(crate) struct Module {
    pe: Pe,
    pub references: References,
}

impl Module {
    pub fn of(assembly: Assembly) -> Result<Self> {
        Self::read(assembly.bytes(), Some(assembly))
    }

    /// A new library with no types. Its bytes depend only on its name.
    pub fn empty(name: &str) -> Result<Self> {
        let mut empty = dll::Resolution::new(dll::Module::new(format!("{name}.dll")));
        empty.assembly = Some(dll::Assembly::new(name));
        let mut module = Self::read(&empty.write(dll::WriteOptions { is_32_bit: false, is_executable: false })?, None)?;
        module.pe.clear_time_stamp();
        Ok(module)
    }

    fn read(bytes: &[u8], own: Option<Assembly>) -> Result<Self> {
        Ok(Self { pe: Pe::read(bytes)?, references: References::new(Metadata::read(&DLL::parse(bytes)?)?, own) })
    }

    /// Gives the address of a method body, which starts with its header.
    pub fn add_body(&mut self, body: &[u8]) -> u32 {
        self.pe.append(body)
    }

    /// Puts a `call` in place of the five bytes at each IL offset. It changes a copy, since methods can share a body.
    pub fn replace_calls(&mut self, method: MethodDef, calls: &[(u32, Token)]) -> Result<()> {
        const CALL: u8 = 0x28;
        let row = &mut self.references.metadata.tables.method_def[method.token().row() as usize - 1];
        let (mut body, header_size) = copy_body(self.pe.at(row.rva)?).context("a method's body is corrupt")?;
        for &(il_offset, callee) in calls {
            let position = header_size + il_offset as usize;
            body.pwrite_with(CALL, position, LE)?;
            body.pwrite_with(callee.0, position + 1, LE)?;
        }
        row.rva = self.pe.append(&body);
        Ok(())
    }

    pub fn into_bytes(self) -> Result<Vec<u8>> {
        self.pe.finish(&self.references.metadata.into_bytes()?)
    }
}

/// The body that the bytes start with, exception clauses included, and the size of its header.
fn copy_body(bytes: &[u8]) -> Option<(Vec<u8>, usize)> {
    const TINY: u8 = 2;
    const HAS_SECTIONS: u8 = 0x08;
    const FAT_SECTION: u32 = 0x40;
    const HAS_NEXT_SECTION: u32 = 0x80;
    let flags = *bytes.first()?;
    if flags & 3 == TINY {
        return Some((bytes.get(..1 + usize::from(flags >> 2))?.into(), 1));
    }
    let header_size = usize::from(bytes.get(1)? >> 4) * 4;
    let mut end = header_size + bytes.pread_with::<u32>(4, LE).ok()? as usize;
    let mut has_section = flags & HAS_SECTIONS != 0;
    while has_section {
        end = end.next_multiple_of(4);
        let section: u32 = bytes.pread_with(end, LE).ok()?;
        let size = if section & FAT_SECTION == 0 { section >> 8 & 0xff } else { section >> 8 };
        end += size.max(4) as usize;
        has_section = section & HAS_NEXT_SECTION != 0;
    }
    Some((bytes.get(..end)?.into(), header_size))
}
