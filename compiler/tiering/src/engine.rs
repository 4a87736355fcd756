//! Decides when each method is translated and promoted, and patches its callers.
//!
//! ```text
//! untranslated -> interpreted -> queued -> final
//!                                   `----> provisional -> queued -> final
//! ```
//!
//! Code is never freed, since a frame may still be running any version. A frame that goes on looping in the interpreter
//! after its method has been compiled gets a version of its own, which starts at that loop.

use std::convert::Infallible;
use std::ffi::OsString;
use std::fmt::{self, Display};
use std::mem::offset_of;
use std::time::Instant;

use itertools::Itertools;
use pgoc_abi::Program;
use pgoc_codegen::resident::{Compiled, Form, Target};
use pgoc_contract::record::{MethodRecord, TieringRecord};
use pgoc_contract::{Knobs, Mode};
use pgoc_estimate::Measurements;
use pgoc_ir::{Op, Symbol};
use pgoc_opt::{Counts, LoopEntry};
use pgoc_types::{Method, Type};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::compiler::{Compiler, Finished, Version};
use crate::image::{Area, Image};
use crate::interpreter::{Counting, Interpreter};
use crate::process::{self, HookAddresses, Hooks};
use crate::stubs::{ENTRY_JUMP, Stubs};
use crate::{Error, Options, Shared};

/// The most calls and backward branches between two looks for finished code, while a method waits for it.
const POLL_INTERVAL: u32 = 250;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Untranslated,
    Interpreted,
    Queued,
    Provisional,
    Final,
}

struct State {
    method: Method,
    stage: Stage,
    entry: u32,
    /// Where callers should go now, and where that goes on once it has counted them.
    code: u32,
    past_counter: u32,
    counter: u32,
    /// Those that a promotion has to patch.
    sites: Vec<Site>,
}

/// Four bytes that say where a call goes.
#[derive(Clone, Copy)]
struct Site {
    address: u32,
    holder: Holder,
}

#[derive(Clone, Copy)]
enum Holder {
    Interpreted(Method),
    Compiled(Method),
    Slot(Type),
}

struct Loop {
    method: u32,
    counter: u32,
    /// Until it is queued.
    entry: Option<LoopEntry>,
    /// 0 until it is compiled.
    code: u32,
}

pub struct Engine<'a> {
    shared: &'a Shared<'a>,
    knobs: &'a Knobs,
    counts: &'a Counts<'a>,
    options: &'a Options<'a>,
    image: Image,
    stubs: Stubs,
    interpreter: Interpreter,
    compiler: Compiler,
    numbers: FxHashMap<Method, u32>,
    methods: Vec<State>,
    loops: Vec<Loop>,
    record: TieringRecord,
    started: Instant,
}

/// Ends the program as a build would have been refused.
pub fn fail(cause: impl Display) -> ! {
    eprintln!("pgoc: {cause}");
    std::process::exit(2)
}

impl<'a> Engine<'a> {
    pub fn new(
        shared: &'a Shared<'a>,
        knobs: &'a Knobs,
        counts: &'a Counts<'a>,
        mut image: Image,
        compiler: Compiler,
        options: &'a Options<'a>,
    ) -> Result<Self, Error> {
        let hooks = HookAddresses::of::<Self>(image.append_words(Area::Data, &[0; 2]));
        let (stubs, reach) = (Stubs::new(&mut image, hooks), shared.scan.reach());
        let methods = (0..).zip(reach.methods()).map(|(number, method)| {
            let entry = image.address(Symbol::Code(method));
            image.memory.write(entry, &stubs.entry(entry, number));
            State {
                method,
                stage: Stage::Untranslated,
                entry,
                code: entry,
                past_counter: 0,
                counter: 0,
                sites: Vec::new(),
            }
        });
        let (methods, numbers) = (methods.collect(), reach.methods().zip(0..).collect());
        let interpreter = Interpreter::new(&mut image, stubs);
        let (loops, record) = Default::default();
        let mut engine = Self {
            shared,
            knobs,
            counts,
            options,
            image,
            stubs,
            interpreter,
            compiler,
            numbers,
            methods,
            loops,
            record,
            started: Instant::now(),
        };
        engine.note_virtual_slots();
        Ok(engine)
    }

    pub fn start(mut self, command_line: &[OsString], variables: &[(OsString, OsString)]) -> Result<Infallible, Error> {
        let Stubs { hooks, start, .. } = self.stubs;
        self.started = Instant::now();
        Err(process::start(&mut self, hooks, start, command_line, variables).into())
    }

    /// A slot that a delegate can be made from keeps its method's entry, which is that delegate's identity.
    fn note_virtual_slots(&mut self) {
        let Shared { scan, dispatch, .. } = self.shared;
        let mut bound = FxHashSet::default();
        for body in scan.reach().methods().map(|method| scan.body(method)) {
            let operations =
                body.body.blocks.values().flat_map(|block| &block.operations).map(|&value| body.body.op(value));
            bound.extend(
                operations.filter_map(|op| if let Op::VirtualCode(_, selector) = *op { Some(selector) } else { None }),
            );
        }
        for selector in scan.reach().selectors().filter(|selector| !bound.contains(selector)) {
            for &(class, target) in scan.reach().targets(selector) {
                let address = self.image.address(Symbol::Descriptor(class)) + dispatch.slot_offset(selector);
                self.link(target, Site { address, holder: Holder::Slot(class) });
            }
        }
    }

    fn log(&self, event: fmt::Arguments<'_>) {
        if self.options.log {
            eprintln!("tiered: {event}");
        }
    }

    /// Points a new site at its callee's current code.
    fn link(&mut self, callee: Method, site: Site) {
        let Some(state) = self.numbers.get(&callee).map(|&number| &mut self.methods[number as usize]) else { return };
        site.point(&mut self.image, state.code);
        if state.stage != Stage::Final {
            state.sites.push(site);
        }
    }

    /// Sends all that comes through a method's entry to `code`.
    fn redirect(&mut self, number: u32, stage: Stage, code: u32, past_counter: u32) {
        let state = &mut self.methods[number as usize];
        (state.stage, state.code, state.past_counter) = (stage, code, past_counter);
        Site { address: state.entry + ENTRY_JUMP, holder: Holder::Compiled(state.method) }.point(&mut self.image, code);
    }

    fn translate(&mut self, number: u32) {
        let method = self.methods[number as usize].method;
        // This call is the first event.
        let counter = self.image.append_words(Area::Data, &[self.knobs.tier_threshold.get() - 1]);
        let counting = (self.knobs.mode == Mode::Tiered).then_some(Counting {
            method: number,
            counter,
            first_loop: self.loops.len() as u32,
        });
        let translated = self
            .interpreter
            .translate(&mut self.image, self.shared, method, counting)
            .unwrap_or_else(|error| fail(error));
        self.methods[number as usize].counter = counter;
        self.redirect(number, Stage::Interpreted, translated.code, translated.past_counter);
        for (address, callee) in translated.calls {
            self.link(callee, Site { address, holder: Holder::Interpreted(method) });
        }
        self.loops.extend(translated.loops.into_iter().map(|entry| Loop {
            method: number,
            counter,
            entry: Some(entry),
            code: 0,
        }));
        self.record.methods_interpreted += 1;
    }

    fn promote(&mut self, number: u32, version: Version) {
        let state = &mut self.methods[number as usize];
        self.record.methods_promoted += u64::from(state.stage == Stage::Interpreted);
        let (method, again) = (state.method, if state.stage == Stage::Provisional { " again" } else { "" });
        state.stage = Stage::Queued;
        self.log(format_args!("queued {method}{again}"));
        self.queue(method, version);
    }

    fn queue(&mut self, method: Method, version: Version) {
        self.compiler.queue(method, version);
        if self.knobs.tier_sync {
            let finished = self.compiler.wait();
            self.install(finished);
        }
    }

    fn install_finished(&mut self) {
        while let Some(finished) = self.compiler.poll() {
            self.install(finished);
        }
        self.image
            .describe(offset_of!(Program, compiling_microseconds), &[self.compiler.busy_time().as_micros() as u32]);
    }

    fn install(&mut self, Finished { version, compiled, guards, inlines, elapsed }: Finished) {
        let (method, size) = (compiled.method, compiled.code.bytes.len());
        let (number, code) = (self.numbers[&method], self.place(compiled));
        let record = &mut self.record;
        record.versions_compiled += 1;
        record.bytes_compiled += size as u64;
        record.guards += u64::from(guards);
        record.inlines += inlines as u64;
        record.compile_us += elapsed.as_micros() as u64;
        record.versions.push(MethodRecord {
            method: method.to_string(),
            assembly: method.assembly().to_string(),
            il_bytes: method.il_size(),
            code_bytes: size as u32,
            guards,
            inlines: inlines as u32,
            is_recompiled: false,
        });
        self.image.describe(offset_of!(Program, compiled_methods), &[record.versions_compiled as u32]);
        match version {
            Version::FromLoop(header, _) => {
                self.log(format_args!("compiled {method} from a loop, {size} bytes"));
                self.loops[header as usize].code = code;
                return;
            }
            Version::Provisional => {
                self.log(format_args!("compiled {method} with counters, {size} bytes"));
                // It is queued again after one whole call.
                let counter = self.image.append_words(Area::Data, &[1]);
                let counting = self.image.assemble(Area::Code, |it| {
                    self.stubs.count_entry(it, counter, number).and_then(|()| it.jmp(u64::from(code)))
                });
                self.methods[number as usize].counter = counter;
                self.redirect(number, Stage::Provisional, counting, code);
            }
            Version::Final => {
                self.log(format_args!("compiled {method}, {size} bytes"));
                self.redirect(number, Stage::Final, code, code);
            }
        }
        let state = &self.methods[number as usize];
        for site in &state.sites {
            site.point(&mut self.image, state.code);
            self.log(format_args!("patched {} to call {method}", site.holder));
        }
        self.record.sites_patched += state.sites.len() as u64;
    }

    /// Copies machine code into the image, and links it.
    fn place(&mut self, mut compiled: Compiled) -> u32 {
        let start = self.image.next(Area::Code, 16);
        let code = &mut compiled.code;
        code.fixups
            .iter()
            .for_each(|it| it.apply(&mut code.bytes, start.into(), self.image.address(it.target.clone()).into()));
        self.image.add_method(&compiled);
        let calls = compiled.code.fixups.iter().filter_map(|fixup| match (&fixup.target, fixup.form) {
            (&Target::Symbol(Symbol::Code(callee)), Form::Call) => Some((callee, start + fixup.offset)),
            _ => None,
        });
        for (callee, address) in calls.collect_vec() {
            self.link(callee, Site { address, holder: Holder::Compiled(compiled.method) });
        }
        start
    }

    fn rewind(&mut self, counter: u32, is_waiting: bool) {
        let threshold = self.knobs.tier_threshold.get();
        self.image.memory.write_words(counter, &[if is_waiting { POLL_INTERVAL } else { threshold }]);
    }
}

impl Hooks for Engine<'_> {
    fn entered(&mut self, number: u32) -> u32 {
        match self.methods[number as usize].stage {
            Stage::Untranslated => self.translate(number),
            Stage::Interpreted | Stage::Provisional => self.promote(number, Version::Final),
            Stage::Queued | Stage::Final => {}
        }
        self.install_finished();
        let State { stage, counter, past_counter, .. } = self.methods[number as usize];
        if stage == Stage::Queued {
            self.rewind(counter, true);
        }
        past_counter
    }

    fn looped(&mut self, header: u32) -> u32 {
        let Loop { method: number, counter, .. } = self.loops[header as usize];
        let State { method, stage, .. } = self.methods[number as usize];
        match stage {
            Stage::Interpreted => {
                let is_first_call = self.counts.block_runs(method, 0) == 1;
                self.promote(number, if is_first_call { Version::Provisional } else { Version::Final });
            }
            Stage::Provisional | Stage::Final => {
                if let Some(entry) = self.loops[header as usize].entry.take() {
                    self.log(format_args!("queued a loop of {method}"));
                    self.queue(method, Version::FromLoop(header, entry.into()));
                }
            }
            Stage::Untranslated | Stage::Queued => {}
        }
        self.install_finished();
        let Loop { code, ref entry, .. } = self.loops[header as usize];
        let is_waiting = self.methods[number as usize].stage == Stage::Queued || (entry.is_none() && code == 0);
        self.rewind(counter, is_waiting);
        self.record.loops_entered += u64::from(code != 0);
        code
    }

    fn exiting(&mut self) {
        self.record.run_us = self.started.elapsed().as_micros() as u64;
        self.record.interpreter_bytes = self.image.used(Area::Interpreter).into();
        (self.options.report)(&self.record);
    }
}

impl Site {
    fn point(&self, image: &mut Image, code: u32) {
        let base = if let Holder::Compiled(_) = self.holder { self.address + 4 } else { 0 };
        image.memory.write_words(self.address, &[code.wrapping_sub(base)]);
    }
}

impl Display for Holder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Interpreted(method) => write!(f, "interpreted {method}"),
            Self::Compiled(method) => write!(f, "compiled {method}"),
            Self::Slot(class) => write!(f, "a slot of {class}"),
        }
    }
}
