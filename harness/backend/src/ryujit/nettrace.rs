//! Reads the `.nettrace` file that the runtime's EventPipe writes, as far as telling its events apart.
//!
//! The file is a list of named blocks. Those of metadata number the kinds of event. Those of events hold payloads,
//! each with only the header fields that differ from the event before.

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};

const MAGIC: &[u8] = b"Nettrace\x14\0\0\0!FastSerialization.1";
const END_OF_FILE: u8 = 1;

pub(super) struct Event<'a> {
    /// As its provider numbers it.
    pub id: u32,
    pub thread: u64,
    pub payload: Reader<'a>,
}

/// The events of one provider. Those of a thread are in order.
pub(super) fn events<'a>(file: &'a [u8], provider: &str) -> Result<Vec<Event<'a>>> {
    let mut reader = Reader(file.strip_prefix(MAGIC).context("it is not in version 4 or 5 of the nettrace format")?);
    let (mut ids, mut sequences, mut events) = (HashMap::new(), HashMap::new(), Vec::new());
    while reader.u8()? != END_OF_FILE {
        let (name, block) = read_block(&mut reader, file.len())?;
        match name {
            b"MetadataBlock" => {
                for (_, mut payload) in read_records(block)? {
                    let (kind, source, id) = (payload.u32()?, payload.text()?, payload.u32()?);
                    ids.extend((source == provider).then_some((u64::from(kind), id)));
                }
            }
            b"EventBlock" => {
                for (header, payload) in read_records(block)? {
                    let previous = sequences.insert(header.writer, header.sequence).unwrap_or(0u32);
                    ensure!(header.sequence == previous.wrapping_add(1), "the runtime dropped some events");
                    events.extend(ids.get(&header.kind).map(|&id| Event { id, thread: header.thread, payload }));
                }
            }
            _ => {}
        }
    }
    Ok(events)
}

/// Gives its name and its contents. Its opening tag has been read.
fn read_block<'a>(reader: &mut Reader<'a>, file_size: usize) -> Result<(&'a [u8], Reader<'a>)> {
    const TAGS_AND_VERSIONS: usize = 10;
    const TRACE_BYTES: usize = 48;
    reader.take(TAGS_AND_VERSIONS)?;
    let length = reader.u32()?;
    let name = reader.take(length as usize)?;
    reader.u8()?;
    let contents = if name == b"Trace" {
        reader.take(TRACE_BYTES)?
    } else {
        let size = reader.u32()?;
        let position = file_size - reader.0.len();
        reader.take(position.next_multiple_of(4) - position)?;
        reader.take(size as usize)?
    };
    reader.u8()?;
    Ok((name, Reader(contents)))
}

#[derive(Clone, Copy, Default)]
struct Header {
    kind: u64,
    /// Counts the events of `writer`, written or dropped.
    sequence: u32,
    writer: u64,
    thread: u64,
    payload_size: u64,
}

fn read_records(mut block: Reader<'_>) -> Result<Vec<(Header, Reader<'_>)>> {
    let (header_size, is_compressed) = (block.u16()?, block.u16()? & 1 == 1);
    ensure!(is_compressed, "its event headers are not compressed");
    block.take(usize::from(header_size).saturating_sub(4))?;

    let (mut header, mut records) = (Header::default(), Vec::new());
    while !block.0.is_empty() {
        let flags = block.u8()?;
        let has = |bit: u8| flags >> bit & 1 == 1;
        if has(0) {
            header.kind = block.varint()?;
        }
        header.sequence = header.sequence.wrapping_add(1);
        if has(1) {
            header.sequence = header.sequence.wrapping_add(block.varint()? as u32);
            header.writer = block.varint()?;
            let _processor = block.varint()?;
        }
        if has(2) {
            header.thread = block.varint()?;
        }
        if has(3) {
            let _stack = block.varint()?;
        }
        let _time = block.varint()?;
        let _activities = block.take(16 * (usize::from(has(4)) + usize::from(has(5))))?;
        if has(7) {
            header.payload_size = block.varint()?;
        }
        records.push((header, Reader(block.take(header.payload_size as usize)?)));
    }
    Ok(records)
}

/// The bytes that are left to read.
pub(super) struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    pub fn take(&mut self, count: usize) -> Result<&'a [u8]> {
        self.0.split_off(..count).context("it is cut short")
    }

    fn u8(&mut self) -> Result<u8> {
        Ok(self.take(1)?[0])
    }

    fn u16(&mut self) -> Result<u16> {
        Ok(u16::from_le_bytes(self.take(2)?.try_into()?))
    }

    pub fn u32(&mut self) -> Result<u32> {
        Ok(u32::from_le_bytes(self.take(4)?.try_into()?))
    }

    pub fn u64(&mut self) -> Result<u64> {
        Ok(u64::from_le_bytes(self.take(8)?.try_into()?))
    }

    fn varint(&mut self) -> Result<u64> {
        let length = self.0.iter().take_while(|&&byte| byte >= 0x80).count() + 1;
        Ok(self.take(length)?.iter().rfold(0, |value, &byte| value << 7 | u64::from(byte & 0x7f)))
    }

    /// UTF-16, ended by a zero.
    pub fn text(&mut self) -> Result<String> {
        let units = self.0.as_chunks().0.iter().copied().map(u16::from_le_bytes);
        let units: Vec<_> = units.take_while(|&unit| unit != 0).collect();
        self.take(2 * (units.len() + 1))?;
        Ok(String::from_utf16_lossy(&units))
    }
}
