//! Gathers everything that the code refers to, gives it addresses, and writes the executable.
//!
//! In order of address: the ELF headers, the runtime, data, the static fields that the collector scans, methods, stubs.

mod data;
mod descriptors;
mod elf;
mod frames;
mod mentions;
mod runtime;
mod stubs;

use indexmap::IndexMap;
use object::elf::{PF_R, PF_W, PF_X};
use pgoc_ir::{Helper, Symbol};
use pgoc_layout::{Map, slot_size};
use rustc_hash::{FxBuildHasher, FxHashMap};

use self::descriptors::Descriptors;
use self::elf::Image;
pub use self::elf::{ElfSymbol, Section};
use self::runtime::Runtime;
use crate::atom::{Atom, Form, Stub, Target};
use crate::dispatch::Dispatch;
use crate::dwarf::CodeMap;
use crate::lower::Compiled;
use crate::{Error, Executable, Input};

const DATA_ADDRESS: u64 = 0x100_0000;
const ADDRESS_LIMIT: u64 = 1 << 31;
const INT3: u8 = 0xcc;

type Atoms = IndexMap<Target, Atom, FxBuildHasher>;

struct Linker {
    runtime: Runtime,
    addresses: FxHashMap<Target, u64>,
    symbols: Vec<ElfSymbol>,
    map: Map,
}

/// Everything has its address, and its references are filled in.
pub struct Layout {
    /// By address.
    pub sections: Vec<Section>,
    pub addresses: FxHashMap<Target, u64>,
    /// The runtime's among them.
    pub symbols: Vec<ElfSymbol>,
    /// Each function of `libm`, and where its address goes.
    pub imports: Vec<(&'static str, u64)>,
    pub map: Map,
}

pub fn link(input: &Input<'_>, dispatch: &Dispatch, mut methods: Vec<Compiled>) -> Result<Executable, Error> {
    let code_sizes: Vec<_> = methods.iter().map(|method| method.code.bytes.len() as u32).collect();
    let program = frames::program(input, &methods);
    let positions: Vec<_> = methods.iter_mut().map(|it| (it.method, std::mem::take(&mut it.positions))).collect();
    let code = methods.into_iter().map(|it| (Symbol::Code(it.method).into(), it.code)).collect();
    let Layout { sections, addresses, symbols, imports, map } = lay_out(input, dispatch, program, &code, Vec::new())?;
    let entry = addresses[&Target::Stub(Stub::Start)];
    let bytes = elf::write(Image { entry, sections, symbols, imports, layout_map: map.to_bytes() });
    let code_maps = positions.into_iter().zip(&code_sizes).map(|((method, positions), &size)| CodeMap {
        method,
        address: addresses[&Target::Symbol(Symbol::Code(method))],
        size,
        positions,
    });
    Ok(Executable { bytes, code_maps: code_maps.collect(), code_sizes, symbols: symbols_by_address(&addresses) })
}

/// Like a binary's layout, but each method has just `entry_size` bytes for someone to fill in, and the data is all that
/// any compilation of the input's bodies can need.
pub fn lay_out_resident(input: &Input<'_>, dispatch: &Dispatch, entry_size: usize) -> Result<Layout, Error> {
    let entries = input.methods.iter().map(|&(method, _)| (Symbol::Code(method).into(), Atom::zeroed(0, entry_size)));
    let stubs = [Stub::Refill, Stub::AllocateArray, Stub::Throw, Stub::Resume].map(Target::Stub);
    let mentioned = input.methods.iter().flat_map(|&(method, body)| mentions::of(method, body));
    let classes = input.reach.instances.iter().map(|&class| Symbol::Descriptor(class).into());
    lay_out(
        input,
        dispatch,
        frames::program(input, &[]),
        &entries.collect(),
        mentioned.chain(classes).chain(stubs).collect(),
    )
}

/// The methods and descriptors, which are what a histogram can hold.
pub fn symbols_by_address(addresses: &FxHashMap<Target, u64>) -> FxHashMap<u64, Symbol> {
    let counted = addresses.iter().filter_map(|(target, &address)| match target {
        Target::Symbol(symbol @ (Symbol::Code(_) | Symbol::Descriptor(_))) => Some((address, symbol.clone())),
        _ => None,
    });
    counted.collect()
}

fn lay_out(
    input: &Input<'_>,
    dispatch: &Dispatch,
    program: Atom,
    code: &Atoms,
    wanted: Vec<Target>,
) -> Result<Layout, Error> {
    let (mut data, stubs) = gather(input, dispatch, code, program, wanted)?;

    let (addresses, symbols, map) = Default::default();
    let mut linker = Linker { runtime: Runtime::read(), addresses, symbols, map };
    let mut data_section = Section::new(".data", DATA_ADDRESS, PF_R | PF_W);
    data.sort_by_key(|_, atom| atom.is_root);
    frames::set_roots(&mut data);
    frames::set_literals(&mut data);
    data.iter().for_each(|(target, atom)| linker.place_data(&mut data_section, target, atom));

    let mut text = Section::new(".text", data_section.end().next_multiple_of(elf::PAGE_SIZE), PF_R | PF_X);
    code.iter().for_each(|(target, atom)| linker.place_code(&mut text, target, atom));
    if text.end() > ADDRESS_LIMIT {
        return Err(Error::TooLarge);
    }
    let no_room = Symbol::Code(Helper::ThrowNoRoomForArray.method(input.entry.universe()));
    for stub in stubs {
        let atom = stubs::assemble(stub, text.end(), &no_room, |target| linker.address(target));
        linker.place_code(&mut text, &Target::Stub(stub), &atom);
        linker.fill(&mut text, &Target::Stub(stub), &atom);
    }
    data.iter().for_each(|(target, atom)| linker.fill(&mut data_section, target, atom));
    code.iter().for_each(|(target, atom)| linker.fill(&mut text, target, atom));
    linker.map.tables = frames::sorted_tables(&data_section, linker.address(&Target::Program));

    let imports = data
        .keys()
        .filter_map(|it| if let Target::Import(name) = it { Some((*name, linker.address(it))) } else { None });
    let imports = imports.collect();
    let Linker { runtime, mut symbols, addresses, map } = linker;
    symbols.extend(runtime.symbols);
    let sections = runtime.sections.into_iter().chain([data_section, text]).collect();
    Ok(Layout { sections, addresses, symbols, imports, map })
}

/// The data and stubs that are `wanted` or that the code refers to, directly or not.
fn gather(
    input: &Input<'_>,
    dispatch: &Dispatch,
    code: &Atoms,
    program: Atom,
    wanted: Vec<Target>,
) -> Result<(Atoms, Vec<Stub>), Error> {
    let targets = |atom: &Atom| atom.fixups.iter().map(|fixup| fixup.target.clone()).collect::<Vec<_>>();
    let mut pending: Vec<_> = code.values().chain([&program]).flat_map(targets).chain(wanted).collect();
    let descriptors = Descriptors::new(input, dispatch, &pending);
    let (mut data, mut stubs) = (Atoms::from_iter([(Target::Program, program)]), vec![Stub::Start]);
    while let Some(target) = pending.pop() {
        match target {
            Target::Symbol(Symbol::Code(_)) | Target::Runtime(_) => {}
            Target::Stub(stub) if stubs.contains(&stub) => {}
            Target::Stub(stub) => {
                stubs.push(stub);
                pending.extend(if let Stub::Math(name) = stub { Some(Target::Import(name)) } else { None });
            }
            _ if data.contains_key(&target) => {}
            _ => {
                let atom = data::build(&target, input.entry.universe(), &descriptors)?;
                pending.extend(targets(&atom));
                data.insert(target, atom);
            }
        }
    }
    Ok((data, stubs))
}

impl Linker {
    fn place_data(&mut self, section: &mut Section, target: &Target, atom: &Atom) {
        section.bytes.resize(section.bytes.len().next_multiple_of(8), 0);
        self.place(section, target, atom);
    }

    fn place_code(&mut self, section: &mut Section, target: &Target, atom: &Atom) {
        let slot_end = section.bytes.len() + slot_size(atom.bytes.len());
        self.place(section, target, atom);
        section.bytes.resize(slot_end, INT3);
    }

    fn place(&mut self, section: &mut Section, target: &Target, atom: &Atom) {
        let start = section.end();
        section.bytes.extend(&atom.bytes);
        let address = start + u64::from(atom.origin);
        self.addresses.insert(target.clone(), address);
        if !matches!(target, Target::Text(_) | Target::Identity(_)) {
            let is_method = matches!(target, Target::Symbol(Symbol::Code(_)));
            self.symbols.push(ElfSymbol {
                name: target.to_string(),
                address,
                size: section.end() - address,
                is_method,
            });
        }
    }

    fn address(&self, target: &Target) -> u64 {
        match target {
            Target::Runtime(name) => self.runtime.address(name),
            _ => *self.addresses.get(target).unwrap_or_else(|| panic!("{target} is used, but was not found reachable")),
        }
    }

    /// Resolves the references of an atom that has been placed.
    fn fill(&mut self, section: &mut Section, target: &Target, atom: &Atom) {
        let start = self.address(target) - u64::from(atom.origin);
        let bytes = &mut section.bytes[(start - section.address) as usize..][..atom.bytes.len()];
        for fixup in &atom.fixups {
            fixup.apply(bytes, start, self.address(&fixup.target));
            match (fixup.form, &fixup.target) {
                (Form::Absolute, Target::Symbol(Symbol::Code(_))) => {
                    self.map.absolute.push(start as u32 + fixup.offset)
                }
                (Form::Absolute, _) => {}
                (Form::Relative | Form::Call, _) => self.map.relative.push(start as u32 + fixup.offset),
            }
        }
    }
}
