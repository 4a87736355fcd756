//! Turns steps into bytecode, and puts that in the image.

use cranelift_entity::SecondaryMap;
use pgoc_codegen::resident::{Compiled, CompiledCall, CompiledCatcher};
use pgoc_ir::{Catcher, Symbol};
use pgoc_types::Method;

use super::Interpreter;
use super::cells::{Frame, SAVED_RBX};
use super::step::{Input, Label, Listing, Literal};
use super::template::{Form, Template};
use crate::image::{Area, Image};

impl Interpreter {
    /// Gives the bytecode's address, and those of the words that are to hold callees.
    pub(super) fn encode(
        &mut self,
        image: &mut Image,
        method: Method,
        listing: &Listing,
        frame: &Frame,
    ) -> (u32, Vec<(u32, Method)>) {
        let (mut words, mut offsets) = (Vec::<Literal>::new(), Vec::new());
        let mut labels = SecondaryMap::<Label, u32>::new();
        let number = |number: i64| Literal::Number(number as u32);
        let below = |offset: u32| -i64::from(offset);
        for (position, step) in listing.steps.iter().enumerate() {
            let first = words.len();
            offsets.push(4 * first as u32);
            step.labels.iter().for_each(|&label| labels[label] = 4 * first as u32);
            words.push(number(0));
            words.extend(&step.literals);
            let inputs = step.inputs.iter().map(|&input| {
                let (form, operand) = match input {
                    Input::Value(value) if listing.previous_result(position) == Some(value) => return Form::Previous,
                    Input::Value(value) => {
                        (Form::Cell, below(frame.cell(value).expect("what is read later has a cell")))
                    }
                    Input::Slot(slot, offset) => (Form::Address, below(frame.slots[slot]) + i64::from(offset)),
                    Input::Number(small) if i32::try_from(small).is_ok() => (Form::Small, small),
                    Input::Number(large) => (Form::Large, large),
                };
                words.push(number(operand));
                words.extend((form == Form::Large).then(|| number(operand >> 32)));
                form
            });
            let inputs = inputs.collect();
            let cells = step.outputs.iter().map(|&value| frame.cell(value));
            words.extend(cells.clone().flatten().map(|cell| number(below(cell))));
            words.extend(step.table.iter().copied().map(Literal::Label));
            let template = Template {
                action: step.action.clone(),
                literals: step.literals.len(),
                inputs,
                stored: cells.map(|it| it.is_some()).collect(),
            };
            words[first] = Literal::Number(self.template(image, template));
        }

        let start = image.next(Area::Code, 16);
        let mut calls = Vec::new();
        let resolved = (start..).step_by(4).zip(words).flat_map(|(address, word)| {
            let word = match word {
                Literal::Number(number) => number,
                Literal::Label(label) => start + labels[label],
                Literal::Callee(callee) => {
                    calls.push((address, callee));
                    0
                }
            };
            word.to_le_bytes()
        });
        let mut compiled = Compiled {
            method,
            code: Default::default(),
            frame_size: frame.size,
            saved: [SAVED_RBX, 0, 0, 0, 0],
            protected_calls: Vec::new(),
            positions: Vec::new(),
        };
        compiled.code.bytes.extend(resolved);

        let catcher = |catcher: &Catcher| match *catcher {
            Catcher::Type(ty) => CompiledCatcher { test: Symbol::Descriptor(ty), shared_locals: 0 },
            Catcher::Filter(code, slot) => {
                CompiledCatcher { test: Symbol::Code(code), shared_locals: frame.slots[slot] as i32 }
            }
        };
        compiled.protected_calls.extend(listing.steps.iter().zip(offsets).filter_map(|(step, offset)| {
            let (landing, catchers) = step.landing.as_ref()?;
            Some(CompiledCall {
                return_offset: offset + 1,
                landing: labels[*landing],
                catchers: catchers.iter().map(catcher).collect(),
            })
        }));
        (image.add_method(&compiled), calls)
    }
}
