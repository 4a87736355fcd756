//! Makes a method print its entry and its return on stderr.

use pgoc_ir::{Block, Body, Call, Callee, Kind, Op, Site, Terminator, Value};
use pgoc_types::Method;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tier {
    Interpreted,
    Compiled,
    /// Compiled, and entered in a loop, so its entry has been marked already.
    Replacing,
}

pub fn mark(body: &mut Body, method: Method, tier: Tier) {
    let letter = if tier == Tier::Interpreted { 'i' } else { 'c' };
    let [enter, leave] = ["ENTER", "LEAVE"].map(|event| &*format!("{event}:{letter} {method}\n").leak());
    let returning: Vec<Block> =
        body.blocks.keys().filter(|&block| matches!(body.blocks[block].end, Terminator::Return(_))).collect();
    for block in returning {
        let printing = print(body, leave);
        body.blocks[block].operations.extend(printing);
    }
    if tier != Tier::Replacing {
        let printing = print(body, enter);
        body.blocks[Body::ENTRY].operations.splice(0..0, printing);
    }
}

/// The program runs in this process, so it can read the text where it is.
fn print(body: &mut Body, text: &'static str) -> Vec<Value> {
    let arguments = [libc::SYS_write, libc::STDERR_FILENO.into(), text.as_ptr() as i64, text.len() as i64];
    let mut values = arguments.map(|number| body.create(Op::Constant(number), Some(Kind::I64))).to_vec();
    let call = Call {
        callee: Callee::Runtime("pgo_system_call"),
        arguments: values[..].into(),
        second: None,
        site: Site::default(),
    };
    values.push(body.create(Op::Call(Box::new(call)), None));
    values
}
