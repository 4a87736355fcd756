//! Turns guesses into guards:
//!
//! ```text
//! r = d(x)        becomes        if d.code == &A    { r = A(d.target, x) }
//!                                elif d.code == &B  { r = B(d.target, x) }
//!                                else               { r = d(x) }
//! ```
//!
//! By now the arguments have been evaluated and `d` has been checked for null, so no effect changes its order. Static
//! and struct methods have entry stubs of their own, so one comparison identifies any target; a multicast delegate's
//! code is a stub too, and takes the fallback.

use pgoc_analysis::Guess;
use pgoc_ir::{Block, Body, Call, Callee, Edge, Kind, Op, Relation, Site, Symbol, Terminator};
use pgoc_types::Method;

use super::{Location, splice};

/// The fallback is laid out, and judged, as cold code when the guards leave it less than this percentage.
const COLD_LIKELIHOOD: f64 = 0.5;

/// Gives the block that follows the call.
pub fn expand(body: &mut Body, location: &Location, call: &Call, invoke: Method, guesses: &[Guess]) -> Block {
    let rest = splice::remove_call(body, location);
    let delegate = call.arguments[0];
    let mut block = location.block;
    let code = body.append(block, Op::DelegateCode(delegate), Some(Kind::I64));
    for guess in guesses {
        let expected = body.append(block, Op::Address(Symbol::Code(guess.entry)), Some(Kind::I64));
        let condition = body.append(block, Op::Compare(Relation::Equal.signed(), code, expected), Some(Kind::I32));
        let [hit, miss] = [(); 2].map(|()| body.add_block());
        body.blocks[block].end = Terminator::Branch { condition, yes: hit.into(), no: miss.into() };

        let guarded_likelihood = Some((guess.likelihood * 100.0).round() as u16);
        let site = Site { devirtualized_from: Some(invoke), guarded_likelihood, is_settled: false, ..call.site };
        let mut direct = Call { callee: Callee::Direct(guess.entry), site, ..call.clone() };
        direct.arguments[0] = body.append(hit, Op::DelegateTarget(delegate), Some(Kind::I64));
        finish_with(body, hit, direct, location, rest);
        block = miss;
    }
    body.blocks[block].is_cold = 100.0 - guesses.iter().map(|guess| guess.likelihood).sum::<f64>() < COLD_LIKELIHOOD;
    finish_with(body, block, call.clone(), location, rest);
    rest
}

/// Ends a block with a call whose results go to `rest`.
fn finish_with(body: &mut Body, block: Block, mut call: Call, location: &Location, rest: Block) {
    call.second = call.second.map(|second| body.create(Op::SecondResult, body.result(second)));
    let value = body.append(block, Op::Call(Box::new(call)), body.result(location.call));
    body.blocks[block].end = Terminator::Jump(Edge::new(rest, body.results_of(value)));
    splice::protect(body, block, location.handler.as_ref());
}
