//! The strings in an assembly's embedded `.resources` file, which hold the class library's exception messages.

use rustc_hash::FxHashMap;
use scroll::{LE, Pread, Uleb128};

use crate::Assembly;
use crate::handle::memo;

impl Assembly {
    pub fn resource_string(self, key: &str) -> Option<&'static str> {
        let strings = memo(&self.0.resource_strings, || self.string_table().and_then(read_strings).unwrap_or_default());
        strings.get(key).map(String::as_str)
    }

    fn string_table(self) -> Option<&'static [u8]> {
        let image = self.image();
        let is_table = |name: &str| name.ends_with(".Strings.resources") || name.ends_with(".SR.resources");
        let entry = image.tables.manifest_resource.iter().find(|entry| is_table(image.string(entry.name)))?;
        let resource = image.dll.at_rva(&image.dll.cli.resources).ok()?.get(entry.offset as usize..)?;
        resource.get(4..)?.get(..resource.pread_with::<u32>(0, LE).ok()? as usize)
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
