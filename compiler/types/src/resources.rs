//! An assembly's embedded resources, and the strings in its `.resources` files, which hold the class library's exception messages.

use itertools::Itertools;
use rustc_hash::FxHashMap;
use scroll::{LE, Pread, Uleb128};

use crate::Assembly;
use crate::handle::memo;

impl Assembly {
    /// `None` also if two of its files give the key different strings.
    pub fn resource_string(self, key: &str) -> Option<&'static str> {
        let strings = memo(&self.0.resource_strings, || {
            let entries = self
                .resources()
                .filter(|(name, _)| name.ends_with(".resources"))
                .filter_map(|(_, file)| read_strings(file))
                .flatten()
                .into_group_map();
            entries
                .into_iter()
                .filter_map(|(key, texts)| Some((key, texts.into_iter().all_equal_value().ok()?)))
                .collect()
        });
        strings.get(key).map(String::as_str)
    }

    /// The resources of a program and its dependencies, as the support library's `Resources` reads them. Each is its
    /// assembly's full name and its own, both ended by a zero, then its length in 32 bits and its bytes. A zero ends all.
    pub fn resource_table(self) -> Vec<u8> {
        let mut table = Vec::new();
        for assembly in self.with_dependencies() {
            for (name, bytes) in assembly.resources() {
                table.extend(format!("{}\0{name}\0", assembly.display_name()).bytes());
                table.extend((bytes.len() as u32).to_le_bytes());
                table.extend(bytes);
            }
        }
        table.push(0);
        table
    }

    fn resources(self) -> impl Iterator<Item = (&'static str, &'static [u8])> {
        let image = self.image();
        let embedded = image.tables.manifest_resource.iter().filter(|entry| entry.implementation.is_null());
        embedded.filter_map(|entry| {
            let resource = image.dll.at_rva(&image.dll.cli.resources).ok()?.get(entry.offset as usize..)?;
            Some((
                image.string(entry.name),
                resource.get(4..)?.get(..resource.pread_with::<u32>(0, LE).ok()? as usize)?,
            ))
        })
    }
}

fn read_strings(file: &[u8]) -> Option<FxHashMap<String, String>> {
    const STRING_TYPE: u64 = 1;
    let word = |position: &mut usize| file.gread_with::<u32>(position, LE).ok().map(|word| word as usize);
    let counted = |position: &mut usize| {
        let length = Uleb128::read(file, position).ok()? as usize;
        file.gread_with::<&[u8]>(position, length).ok()
    };

    // After the magic number and a version: the names of reader classes, then the version of the set.
    let position = &mut 8;
    *position += word(position)? + 4;
    let count = word(position)?;
    for _type_name in 0..word(position)? {
        counted(position)?;
    }
    // Each entry has a hash and the position of its name, but the names can simply be read in order.
    *position = position.next_multiple_of(8) + 8 * count;
    let values = word(position)?;

    let mut strings = FxHashMap::default();
    for _ in 0..count {
        let name: Vec<u16> = counted(position)?.as_chunks().0.iter().copied().map(u16::from_le_bytes).collect();
        let value = &mut (values + word(position)?);
        if Uleb128::read(file, value).ok()? == STRING_TYPE {
            strings.insert(String::from_utf16_lossy(&name), String::from_utf8_lossy(counted(value)?).into());
        }
    }
    Some(strings)
}
