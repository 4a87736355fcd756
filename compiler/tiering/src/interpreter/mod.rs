//! A template interpreter. On its first call, a method's IR is translated to bytecode.
//!
//! An instruction is a run of 32-bit words: the address of its *template*, its literals, and where its inputs and outputs
//! are. A template is a few machine instructions that do one action and jump to the next instruction's template. Each is
//! assembled when first needed, for one action and one form of each operand, so none has to decode anything.
//!
//! `rbx` points at the current instruction, `rbp` at the frame, and `rax` holds the last result.

mod cells;
pub mod convention;
mod encode;
mod host;
mod select;
mod step;
mod template;

use std::mem::offset_of;

use iced_x86::code_asm::*;
use pgoc_abi::Program;
use pgoc_ir::Body;
use pgoc_opt::LoopEntry;
use pgoc_types::Method;
use rustc_hash::FxHashMap;

use self::cells::Frame;
use self::convention::Place;
use self::template::Template;
use crate::Shared;
use crate::image::{Area, Image, assemble_at};
use crate::stubs::{Assembled, Stubs};
use crate::trace::{self, Tier};

pub struct Interpreter {
    stubs: Stubs,
    templates: FxHashMap<Template, u32>,
}

/// How a method counts its calls and backward branches.
#[derive(Clone, Copy)]
pub struct Counting {
    /// What the hooks are given: its own number, and that of its first loop.
    pub method: u32,
    pub first_loop: u32,
    pub counter: u32,
}

pub struct Translated {
    pub code: u32,
    pub past_counter: u32,
    /// The words that are to hold the addresses of callees.
    pub calls: Vec<(u32, Method)>,
    pub loops: Vec<LoopEntry>,
}

impl Interpreter {
    pub fn new(image: &mut Image, stubs: Stubs) -> Self {
        let resume = image.assemble(Area::Interpreter, template::dispatch);
        image.describe(offset_of!(Program, resume_interpreting), &[resume]);
        Self { stubs, templates: FxHashMap::default() }
    }

    pub fn translate(
        &mut self,
        image: &mut Image,
        shared: &Shared<'_>,
        method: Method,
        counting: Option<Counting>,
    ) -> pgoc_types::Result<Translated> {
        let mut body = shared.scan.body(method).body.clone();
        if let Some(counters) = shared.counters {
            counters.instrument(&mut body, method);
        }
        if shared.traced.contains(&method) {
            trace::mark(&mut body, method, Tier::Interpreted);
        }
        let listing = select::select(&mut body, method, image, &shared.dispatch, counting)?;
        let frame = Frame::lay_out(&body, &listing);
        let (bytecode, calls) = self.encode(image, method, &listing, &frame);

        let code = image.assemble(Area::Code, |code| {
            counting.map_or(Ok(()), |it| self.stubs.count_entry(code, it.counter, it.method))
        });
        let past_counter = image.next(Area::Code, 1);
        image.append(Area::Code, &assemble_at(past_counter, |code| prolog(code, &body, &frame, bytecode)));
        Ok(Translated {
            code,
            past_counter,
            calls,
            loops: listing.loops.iter().map(|&header| frame.loop_entry(header)).collect(),
        })
    }

    fn template(&mut self, image: &mut Image, template: Template) -> u32 {
        let hooks = self.stubs.hooks;
        *self
            .templates
            .entry(template)
            .or_insert_with_key(|it| image.assemble(Area::Interpreter, |code| it.assemble(code, hooks)))
    }
}

/// Takes a call as compiled code would, and starts interpreting.
fn prolog(code: &mut CodeAssembler, body: &Body, frame: &Frame, bytecode: u32) -> Assembled {
    code.push(rbp)?;
    code.mov(rbp, rsp)?;
    code.push(rbx)?;
    code.lea(rsp, ptr(rbp - frame.size as i32))?;
    // The runtime knows a stack overflow by a fault near `rsp`.
    if frame.size > 4096 {
        code.test(dword_ptr(rsp), eax)?;
    }
    let places = convention::arguments(body.parameters().iter().map(|&it| body.kind(it).is_float()));
    for (&parameter, place) in body.parameters().iter().zip(places) {
        let cell = qword_ptr(rbp - frame.cell(parameter).expect("every parameter has a cell") as i32);
        match place {
            Place::Integer(register) => code.mov(cell, register)?,
            Place::Float(register) => code.movq(cell, register)?,
            Place::Stack(offset) => code.mov(rax, qword_ptr(rbp + 16 + offset)).and_then(|()| code.mov(cell, rax))?,
        }
    }
    code.mov(ebx, bytecode)?;
    template::dispatch(code)
}
