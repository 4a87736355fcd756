//! Turns guesses into guards:
//!
//! ```text
//! r = d(x)        becomes        if d.code == &A    { r = A(d.target, x) }
//!                                elif d.code == &B  { r = B(d.target, x) }
//!                                else               { r = d(x) }
//! ```
//!
//! A virtual call's guards compare the receiver's descriptor instead. If the guesses are all that can occur, the last
//! takes the fallback's place.
//!
//! By now the arguments have been evaluated and `d` has been checked for null, so no effect changes its order. Static
//! and struct methods have entry stubs of their own, so one comparison identifies any target; a multicast delegate's
//! code is a stub too, and takes the fallback.

use pgoc_estimate::{Guess, Verdict};
use pgoc_ir::{Block, Body, Call, Callee, Edge, Kind, Op, Site, Symbol, Terminator, Weight};
use pgoc_types::Method;

use super::{Location, splice};
use crate::passes::facts::IdentityTest;

/// The fallback is laid out, and judged, as cold code when the guards leave it less than this percentage.
const COLD_LIKELIHOOD: f64 = 0.5;

pub struct Expansion {
    /// The first block of each guess's path.
    pub hits: Vec<Block>,
    pub fallback: Option<Block>,
    /// What followed the call.
    pub rest: Block,
}

/// What a guard for the guess compares with.
pub fn expected(guess: &Guess) -> Symbol {
    guess.class.map_or(Symbol::Code(guess.entry), Symbol::Descriptor)
}

/// The guesses share the call's weight by their likelihoods. If they are trusted, they share a weight of 1 too.
pub fn expand(
    body: &mut Body,
    location: &Location,
    call: &Call,
    named: Method,
    guesses: &[Guess],
    is_trusted: bool,
) -> Expansion {
    let mut expansion =
        Expansion { hits: Vec::new(), fallback: Some(location.block), rest: splice::remove_call(body, location) };
    let receiver = call.arguments[0];
    let mut rest = 100.0;
    body.current_position = body.position(location.call);
    for guess in guesses {
        let mut hit = expansion.fallback.take().expect("only the last guess is certain");
        if guess.verdict == Verdict::Guarded {
            let condition = IdentityTest { reference: receiver, expected: expected(guess) }.append_to(body, hit);
            let [yes, no] = [(); 2].map(|()| body.add_block());
            let passes = (guess.likelihood / rest).clamp(0.0, 1.0);
            let edge = |to: Block, share: f64| Edge {
                probability: share.is_finite().then(|| Weight::new(share)),
                ..to.into()
            };
            body.blocks[hit].end = Terminator::Branch { condition, yes: edge(yes, passes), no: edge(no, 1.0 - passes) };
            (hit, expansion.fallback) = (yes, Some(no));
        }
        rest -= guess.likelihood;
        let share = |whole: Weight| whole.times(guess.likelihood / 100.0);
        let (weight, trusted_weight) = (call.site.weight.map(share), is_trusted.then(|| share(Weight::new(1.0))));
        let site = Site {
            devirtualized_from: Some(named),
            is_guarded: true,
            weight,
            trusted_weight,
            is_settled: false,
            ..call.site
        };
        let direct = direct_call(body, hit, call, guess, site);
        finish_with(body, hit, direct, location, expansion.rest);
        expansion.hits.push(hit);
    }
    if let Some(fallback) = expansion.fallback {
        body.blocks[fallback].is_cold = rest < COLD_LIKELIHOOD;
        let site = Site { weight: call.site.weight.map(|whole| whole.times(rest.max(0.0) / 100.0)), ..call.site };
        finish_with(body, fallback, Call { site, ..call.clone() }, location, expansion.rest);
    }
    body.current_position = None;
    expansion
}

/// The call of a guess that is known to be right. What it needs is appended to `block`.
pub fn direct_call(body: &mut Body, block: Block, call: &Call, guess: &Guess, site: Site) -> Call {
    let mut direct = Call { callee: Callee::Direct(guess.entry), site, ..call.clone() };
    let receiver = match (call.callee, guess.class) {
        (Callee::Delegate(_), _) => Op::DelegateTarget(call.arguments[0]),
        (_, Some(class)) => Op::Tested(call.arguments[0], Symbol::Descriptor(class)),
        (_, None) => return direct,
    };
    direct.arguments[0] = body.append(block, receiver, Some(Kind::I64));
    direct
}

/// Ends a block with a call whose results go to `rest`.
fn finish_with(body: &mut Body, block: Block, mut call: Call, location: &Location, rest: Block) {
    call.second = call.second.map(|second| body.create(Op::SecondResult, body.result(second)));
    let value = body.append(block, Op::Call(Box::new(call)), body.result(location.call));
    body.blocks[block].end = Terminator::Jump(Edge::new(rest, body.results_of(value)));
    splice::protect(body, block, location.handler.as_ref());
}
