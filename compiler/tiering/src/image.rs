//! The running program's image, which grows as methods are translated and compiled.

use std::mem::offset_of;
use std::ops::Range;

use iced_x86::IcedError;
use iced_x86::code_asm::CodeAssembler;
use itertools::Itertools;
use pgoc_abi::{Frame, Program, ProtectedCall, Table};
use pgoc_codegen::Input;
use pgoc_codegen::resident::{Compiled, CompiledCall, Dispatch, Layout, Target, lay_out_resident, symbols_by_address};
use pgoc_ir::Symbol;
use pgoc_opt::Scan;
use rustc_hash::FxHashMap;

use crate::Error;
use crate::process::{Memory, math_function};

/// Room for a jump, and for the call of a hook.
pub const ENTRY_SIZE: usize = 16;
const AREA_SIZE: u32 = 64 << 20;

/// Each grows upwards, in pages of its own, since a write near code stalls the processor.
#[derive(Clone, Copy)]
pub enum Area {
    Interpreter,
    Data,
    Frames,
    ProtectedCalls,
    /// Bytecode too, so that both tables stay in order of address.
    Code,
}

pub struct Image {
    pub memory: Memory,
    addresses: FxHashMap<Target, u64>,
    runtime: FxHashMap<String, u64>,
    /// What is left of each area.
    free: [Range<u32>; 5],
    starts: [u32; 5],
}

impl Image {
    pub fn load(scan: &Scan, dispatch: &Dispatch) -> Result<Self, Error> {
        let ([entry, throw_null_reference], reach) = (scan.roots(), scan.reach());
        let bodies = reach.methods().map(|method| scan.body(method)).collect_vec();
        let methods = reach.methods().zip(bodies.iter().map(|it| &it.body)).collect();
        let input =
            Input { entry, throw_null_reference, initializers: &scan.initializers(), scanned: reach, reach, methods };
        let Layout { sections, addresses, symbols, imports, .. } = lay_out_resident(&input, dispatch, ENTRY_SIZE)?;

        let end = sections.iter().map(|section| section.end()).max().unwrap_or(0).next_multiple_of(AREA_SIZE.into());
        if end > u64::from(Memory::IMAGE.end / 2) {
            return Err(pgoc_codegen::Error::TooLarge.into());
        }
        let starts = std::array::from_fn(|area| end as u32 + area as u32 * AREA_SIZE);
        let free = std::array::from_fn(|area| starts[area]..starts.get(area + 1).copied().unwrap_or(Memory::IMAGE.end));
        let runtime = symbols
            .into_iter()
            .filter(|it| it.address < addresses[&Target::Program])
            .map(|it| (it.name, it.address))
            .collect();
        let mut image = Self { memory: Memory::map()?, addresses, runtime, free, starts };
        sections.iter().for_each(|section| image.memory.write(section.address as u32, &section.bytes));
        for (name, address) in imports {
            image.memory.write(address as u32, &math_function(name).ok_or(Error::NoMathFunction(name))?.to_le_bytes());
        }
        image.describe(offset_of!(Program, interpreter), &[starts[Area::Interpreter as usize], AREA_SIZE]);
        Ok(image)
    }

    /// The methods and descriptors, by address.
    pub fn symbols(&self) -> FxHashMap<u64, Symbol> {
        symbols_by_address(&self.addresses)
    }

    /// What the scan did not find has no address, and only code that cannot run refers to it.
    pub fn address(&self, target: impl Into<Target>) -> u32 {
        let address = match target.into() {
            Target::Runtime(name) => self.runtime[name],
            other => self.addresses.get(&other).copied().unwrap_or(0),
        };
        address as u32
    }

    /// Sets a field of the `pgoc_abi::Program`.
    pub fn describe(&mut self, field: usize, words: &[u32]) {
        self.memory.write_words(self.address(Target::Program) + field as u32, words);
    }

    /// Where the next piece of an area will go.
    pub fn next(&mut self, area: Area, alignment: u32) -> u32 {
        let free = &mut self.free[area as usize];
        free.start = free.start.next_multiple_of(alignment);
        free.start
    }

    pub fn used(&self, area: Area) -> u32 {
        self.free[area as usize].start - self.starts[area as usize]
    }

    pub fn append(&mut self, area: Area, bytes: &[u8]) -> u32 {
        let free = &mut self.free[area as usize];
        assert!(bytes.len() <= free.len(), "the program's code does not fit in its image");
        let address = free.start;
        free.start += bytes.len() as u32;
        self.memory.write(address, bytes);
        address
    }

    pub fn append_words(&mut self, area: Area, words: &[u32]) -> u32 {
        self.next(area, 4);
        self.append(area, &words.iter().flat_map(|word| word.to_le_bytes()).collect_vec())
    }

    pub fn assemble(&mut self, area: Area, write: impl FnOnce(&mut CodeAssembler) -> Result<(), IcedError>) -> u32 {
        let address = self.next(area, 16);
        self.append(area, &assemble_at(address, write))
    }

    /// Adds a method's code or bytecode, with what the unwinder must know of it. It goes at `next(Area::Code, 16)`.
    pub fn add_method(&mut self, compiled: &Compiled) -> u32 {
        self.next(Area::Code, 16);
        let start = self.append(Area::Code, &compiled.code.bytes);
        let frame =
            [[start, start + compiled.code.bytes.len() as u32, compiled.frame_size].as_slice(), &compiled.saved]
                .concat();
        self.add_row::<Frame>(Area::Frames, offset_of!(Program, frames), &frame);
        for CompiledCall { return_offset, landing, catchers } in &compiled.protected_calls {
            let rows =
                catchers.iter().flat_map(|it| [self.address(it.test.clone()), it.shared_locals as u32]).collect_vec();
            let row =
                [start + return_offset, start + landing, self.append_words(Area::Data, &rows), catchers.len() as u32];
            self.add_row::<ProtectedCall>(Area::ProtectedCalls, offset_of!(Program, protected_calls), &row);
        }
        start
    }

    fn add_row<Row>(&mut self, area: Area, table: usize, row: &[u32]) {
        assert_eq!(size_of_val(row), size_of::<Row>());
        let start = self.starts[area as usize];
        let count = (self.append_words(area, row) - start) / size_of::<Row>() as u32 + 1;
        self.describe(table + offset_of!(Table, start), &[start, count]);
    }
}

pub fn assemble_at(address: u32, write: impl FnOnce(&mut CodeAssembler) -> Result<(), IcedError>) -> Vec<u8> {
    let assembled =
        CodeAssembler::new(64).and_then(|mut code| write(&mut code).and_then(|()| code.assemble(address.into())));
    assembled.unwrap_or_else(|error| panic!("a stub or template does not assemble: {error}"))
}
