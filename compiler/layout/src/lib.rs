//! Puts the methods of a finished binary in another order, in about a millisecond.
//!
//! Where code happens to lie can change its speed by more than a heuristic does. The harness therefore times a new order
//! in each sample, and this crate is all that it knows of a binary's insides.
//!
//! Methods are the global symbols, and lie end to end in *slots*. Shuffling the slots moves nothing else.

mod debug_sections;
mod map;

use std::ops::Range;

pub use debug_sections::{add_debug_sections, without_debug_sections};
pub use map::{Map, SECTION, SortedTable};
use object::elf::Sym64;
use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSection, ObjectSegment, ObjectSymbol};
use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;
use rand::seq::SliceRandom;

const METHOD_ALIGNMENT: usize = 16;

/// It has a spare byte, so that the address of a method's end is never that of the next one's start.
pub fn slot_size(code_size: usize) -> usize {
    (code_size + 1).next_multiple_of(METHOD_ALIGNMENT)
}

#[derive(Debug, thiserror::Error)]
#[error("it is damaged, or is no binary that this version of pgoc builds")]
pub struct NotRelinkable;

pub fn is_relinkable(binary: &[u8]) -> bool {
    ElfFile64::<LittleEndian>::parse(binary).is_ok_and(|file| file.section_by_name(SECTION).is_some())
}

/// The same program, with its methods in an order that `seed` draws. It has no debug sections, which would be wrong.
pub fn relink(binary: &[u8], seed: u64) -> Result<Vec<u8>, NotRelinkable> {
    let plain = without_debug_sections(binary);
    let relinked = || {
        let file = ElfFile64::parse(&*plain).ok().filter(|file| file.section_by_name(".debug_info").is_none())?;
        let mut image = Image::new(&file);
        image.rearrange(&Moves::draw(&file, seed)?)?;
        Some(image.bytes)
    };
    relinked().ok_or(NotRelinkable)
}

struct Moves {
    /// Each method's slot, and where that goes.
    slots: Vec<(Range<u32>, u32)>,
    /// The address of the first slot.
    start: u32,
    /// How far each aligned piece of code from there on moves, wrapping.
    distances: Vec<u32>,
}

impl Moves {
    fn draw(file: &ElfFile64<'_, LittleEndian>, seed: u64) -> Option<Self> {
        let mut moves: Vec<(Range<u32>, u32)> = Vec::new();
        for method in file.symbols().filter(ObjectSymbol::is_global) {
            let (start, size) = (u32::try_from(method.address()).ok()?, i32::try_from(method.size()).ok()?);
            moves.push((start..start.checked_add(slot_size(size.try_into().ok()?) as u32)?, 0));
        }
        moves.sort_by_key(|(slot, _)| slot.start);
        let (start, end) = (moves.first()?.0.start, moves.last()?.0.end);
        let is_whole = moves.is_sorted_by(|(before, _), (after, _)| before.end == after.start);
        (is_whole && (end - start) as usize <= file.data().len()).then_some(())?;

        moves.shuffle(&mut ChaCha8Rng::seed_from_u64(seed));
        let piece = |address: u32| (address - start) as usize / METHOD_ALIGNMENT;
        let (mut next, mut distances) = (start, vec![0; piece(end)]);
        for (slot, destination) in &mut moves {
            *destination = next;
            distances[piece(slot.start)..piece(slot.end)].fill(next.wrapping_sub(slot.start));
            next += slot.len() as u32;
        }
        Some(Self { slots: moves, start, distances })
    }

    /// An address outside every method stays as it is.
    fn apply(&self, address: u32) -> u32 {
        let piece = address.wrapping_sub(self.start) as usize / METHOD_ALIGNMENT;
        self.distances.get(piece).map_or(address, |&distance| address.wrapping_add(distance))
    }
}

/// A copy of a binary that is being changed. Every step gives `None` if the binary is damaged.
struct Image<'a> {
    original: &'a ElfFile64<'a, LittleEndian>,
    /// The addresses of each segment, and its offset in the file.
    segments: Vec<(Range<u64>, u64)>,
    bytes: Vec<u8>,
}

impl<'a> Image<'a> {
    fn new(original: &'a ElfFile64<'a, LittleEndian>) -> Self {
        let segments = original.segments().map(|segment| {
            let (offset, size) = segment.file_range();
            (segment.address()..segment.address().saturating_add(size), offset)
        });
        Self { original, segments: segments.collect(), bytes: original.data().into() }
    }

    fn rearrange(&mut self, moves: &Moves) -> Option<()> {
        for (slot, destination) in &moves.slots {
            let code = self.original.data().get(self.offset(slot.start)?..)?.get(..slot.len())?;
            self.at(*destination)?.get_mut(..code.len())?.copy_from_slice(code);
        }

        let mut map = Map::parse(self.section(SECTION)?)?;
        for address in &mut map.absolute {
            *address = moves.apply(*address);
            self.update(*address, |target| moves.apply(target))?;
        }
        for address in &mut map.relative {
            let old_end = address.checked_add(4)?;
            *address = moves.apply(*address);
            let new_end = address.checked_add(4)?;
            self.update(*address, |distance| moves.apply(old_end.wrapping_add(distance)).wrapping_sub(new_end))?;
        }
        map.tables.iter().try_for_each(|&table| self.sort(table))?;
        self.section(SECTION)?.copy_from_slice(&map.to_bytes());

        for symbol in object::pod::slice_from_all_bytes_mut::<Sym64<LittleEndian>>(self.section(".symtab")?).ok()? {
            let address = u32::try_from(symbol.st_value.get(LittleEndian)).ok()?;
            symbol.st_value.set(LittleEndian, moves.apply(address).into());
        }
        Some(())
    }

    fn sort(&mut self, SortedTable { address, row_size, rows }: SortedTable) -> Option<()> {
        let row_size = Some(row_size as usize).filter(|&size| size > 0)?;
        let table = self.at(address)?.get_mut(..row_size * rows as usize)?;
        let mut rows: Vec<_> = table.chunks(row_size).collect();
        rows.sort_by_key(|row| row.first_chunk().copied().map(u32::from_le_bytes));
        let sorted = rows.concat();
        table.copy_from_slice(&sorted);
        Some(())
    }

    fn update(&mut self, address: u32, change: impl FnOnce(u32) -> u32) -> Option<()> {
        let word = self.at(address)?.first_chunk_mut()?;
        *word = change(u32::from_le_bytes(*word)).to_le_bytes();
        Some(())
    }

    fn offset(&self, address: u32) -> Option<usize> {
        let (addresses, offset) = self.segments.iter().find(|(addresses, _)| addresses.contains(&address.into()))?;
        offset.checked_add(u64::from(address) - addresses.start)?.try_into().ok()
    }

    /// The bytes from an address on.
    fn at(&mut self, address: u32) -> Option<&mut [u8]> {
        let offset = self.offset(address)?;
        self.bytes.get_mut(offset..)
    }

    fn section(&mut self, name: &str) -> Option<&mut [u8]> {
        let (offset, size) = self.original.section_by_name(name)?.file_range()?;
        self.bytes.get_mut(offset as usize..)?.get_mut(..size as usize)
    }
}
