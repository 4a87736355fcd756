//! A method's IL, decoded with its byte offsets. Tokens are resolved later, and only in code that can run.

mod decode;
mod op;

use std::ops::Range;

use dotnetdll::binary::method::Header;
pub use op::{Arithmetic, Comparison, Element, Op, Relation};
use scroll::{LE, Pread};

use crate::image::Image;
use crate::{MethodDef, Result, Scope, Token, Type};

#[derive(Clone, Debug, PartialEq)]
pub struct Instruction {
    pub offset: u32,
    /// As encoded. A two-byte opcode has `0xfe` as its high byte.
    pub opcode: u16,
    pub op: Op,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClauseKind {
    Catch(Token),
    /// The filter's code runs from here to the start of the handler.
    Filter(u32),
    Finally,
    Fault,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Clause {
    pub kind: ClauseKind,
    pub protected: Range<u32>,
    pub handler: Range<u32>,
}

#[derive(Debug)]
pub struct MethodIl {
    /// In bytes.
    pub size: u32,
    pub max_stack: u16,
    pub zeroes_locals: bool,
    pub locals: Vec<Type>,
    /// One for each local.
    pub is_pinned: Vec<bool>,
    /// Never empty. Every branch and clause names the offset of one of them.
    pub instructions: Vec<Instruction>,
    /// Inner clauses come first.
    pub clauses: Vec<Clause>,
}

impl MethodIl {
    pub(crate) fn read(method: MethodDef, scope: Scope) -> Result<Self> {
        let corrupt = || scope.assembly.malformed(format!("corrupt IL in {}:{}", method.owner(), method.name()));
        let (mut il, locals) = Self::parse(scope.assembly.image(), method.metadata().rva).ok_or_else(corrupt)?;
        (il.locals, il.is_pinned) = scope.locals(locals)?.into_iter().unzip();
        if il.is_consistent() { Ok(il) } else { Err(corrupt()) }
    }

    fn parse(image: &Image, rva: u32) -> Option<(Self, Token)> {
        const FAT_HEADER: u32 = 12;
        let is_tiny = image.bytes_at(rva, 1)?[0] & 3 == 2;
        let header_size = if is_tiny { 1 } else { FAT_HEADER };
        let (size, max_stack, zeroes_locals, locals, has_sections) =
            match image.bytes_at(rva, header_size)?.pread(0).ok()? {
                Header::Tiny { size } => (size as u32, 8, false, 0, false),
                Header::Fat { size, max_stack, init_locals, local_var_sig_tok, more_sects } => {
                    (size as u32, max_stack, init_locals, local_var_sig_tok, more_sects)
                }
            };
        let instructions = decode::instructions(image.bytes_at(rva + header_size, size)?)?;
        let clauses =
            if has_sections { clauses(image, (rva + header_size + size).next_multiple_of(4))? } else { Vec::new() };
        Some((
            Self { size, max_stack, zeroes_locals, locals: Vec::new(), is_pinned: Vec::new(), instructions, clauses },
            Token(locals),
        ))
    }

    /// The position in `instructions` of the one at a byte offset.
    pub fn position(&self, offset: u32) -> Option<usize> {
        self.instructions.binary_search_by_key(&offset, |instruction| instruction.offset).ok()
    }

    fn is_consistent(&self) -> bool {
        let starts = |offset: u32| self.position(offset).is_some();
        let spans = |range: &Range<u32>| {
            !range.is_empty() && starts(range.start) && (range.end == self.size || starts(range.end))
        };
        let is_sound = |clause: &Clause| {
            let filter =
                if let ClauseKind::Filter(start) = clause.kind { spans(&(start..clause.handler.start)) } else { true };
            filter && spans(&clause.protected) && spans(&clause.handler)
        };
        self.instructions.last().is_some_and(|last| !last.op.falls_through())
            && self.instructions.iter().flat_map(|instruction| instruction.op.targets()).copied().all(starts)
            && self.clauses.iter().all(is_sound)
    }
}

fn clauses(image: &Image, rva: u32) -> Option<Vec<Clause>> {
    const FAT: u32 = 0x40;
    let header: u32 = image.bytes_at(rva, 4)?.pread_with(0, LE).ok()?;
    let (length, widths) =
        if header & FAT == 0 { (header >> 8 & 0xff, [2, 2, 1, 2, 1, 4]) } else { (header >> 8, [4; 6]) };
    let clause_size: u32 = widths.iter().sum();
    let table = image.bytes_at(rva + 4, length / clause_size * clause_size)?;
    let clause = |mut bytes: &[u8]| {
        let [flags, try_start, try_length, start, length, extra] = widths.map(|width| {
            let field = bytes.split_off(..width as usize).unwrap_or_default();
            field.iter().rfold(0, |value, &byte| value << 8 | u32::from(byte))
        });
        let kind = match flags {
            0 => ClauseKind::Catch(Token(extra)),
            1 => ClauseKind::Filter(extra),
            2 => ClauseKind::Finally,
            4 => ClauseKind::Fault,
            _ => return None,
        };
        Some(Clause {
            kind,
            protected: try_start..try_start.checked_add(try_length)?,
            handler: start..start.checked_add(length)?,
        })
    };
    table.chunks_exact(clause_size as usize).map(clause).collect()
}
