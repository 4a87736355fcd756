//! Turns stack slots into SSA values. This is how locals reach registers, and how structs are split into their fields.
//!
//! A slot qualifies if its address is used only to load, store and zero *pieces* that never partly overlap. Parameters
//! are placed at iterated dominance frontiers, as by Cytron et al.

use std::mem;
use std::ops::Range;

use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap, entity_impl};
use itertools::Itertools;
use pgoc_ir::{Access, Block, Body, Cfg, Kind, Op, Place, Slot, Unary, Value};
use smallvec::SmallVec;

use super::escape::escaping;

#[derive(Clone, Copy, PartialEq, Eq)]
struct Variable(u32);
entity_impl!(Variable);

#[derive(Clone)]
struct Piece {
    bytes: Range<i32>,
    variable: Variable,
}

struct Plan {
    /// `None` for a slot that stays in memory.
    pieces: SecondaryMap<Slot, Option<Vec<Piece>>>,
    kinds: PrimaryMap<Variable, Kind>,
}

/// What an operation does to a slot.
#[derive(Clone, Copy)]
enum Touch {
    Load(Access),
    Store(Access, Value),
    Zero,
}

fn touch(body: &Body, op: &Op) -> Option<(Slot, Range<i32>, Touch)> {
    let (place, size, touch) = match *op {
        Op::Load(access, place) => (place, access.size(), Touch::Load(access)),
        Op::Store(access, place, value) => (place, access.size(), Touch::Store(access, value)),
        Op::Zero { to, size } => (to, size, Touch::Zero),
        Op::ClearSlot(slot) => return Some((slot, 0..body.slots[slot].size as i32, Touch::Zero)),
        _ => return None,
    };
    Some((slot_of(body, place)?, place.offset..place.offset + size as i32, touch))
}

fn slot_of(body: &Body, place: Place) -> Option<Slot> {
    if let Op::SlotAddress(slot) = *body.op(place.base) { Some(slot) } else { None }
}

fn overlap(a: &Range<i32>, b: &Range<i32>) -> bool {
    a.start < b.end && b.start < a.end
}

pub fn run(body: &mut Body) -> bool {
    if body.slots.is_empty() {
        return false;
    }
    let cfg = Cfg::new(body);
    let Some(plan) = Plan::new(body, &cfg) else { return false };
    let parameters = place_parameters(body, &cfg, &plan);
    rename(body, &cfg, &plan, &parameters);
    body.resolve_aliases();
    true
}

impl Plan {
    fn new(body: &Body, cfg: &Cfg) -> Option<Self> {
        let escaping = escaping(body, cfg, |_| true);
        let mut in_memory = EntitySet::new();
        let mut touches = SecondaryMap::<Slot, Vec<(Range<i32>, Option<Kind>)>>::new();
        for (value, op) in body.operations(&cfg.order) {
            match (op, touch(body, op)) {
                (&Op::SlotAddress(slot), _) if escaping.contains(value) => _ = in_memory.insert(slot),
                (&Op::Copy { to, from, .. }, _) => {
                    in_memory.extend([to, from].into_iter().filter_map(|it| slot_of(body, it)))
                }
                (_, Some((slot, bytes, Touch::Zero))) => touches[slot].push((bytes, None)),
                (_, Some((slot, bytes, Touch::Load(it) | Touch::Store(it, _)))) => {
                    touches[slot].push((bytes, Some(it.kind())))
                }
                _ => {}
            }
        }

        let mut plan = Self { pieces: SecondaryMap::new(), kinds: PrimaryMap::new() };
        let mut found = false;
        for (slot, touches) in touches.iter().filter(|(_, touches)| !touches.is_empty()) {
            if in_memory.contains(slot) || body.slots[slot].is_shared {
                continue;
            }
            let typed = touches.iter().filter_map(|(bytes, kind)| Some((bytes.clone(), (*kind)?)));
            let pieces =
                typed.sorted_by_key(|(bytes, _)| (bytes.start, bytes.end)).dedup_by(|a, b| a.0 == b.0).collect_vec();
            let splits = |(piece, _): &(Range<i32>, Kind), zeroed: &Range<i32>| {
                overlap(piece, zeroed) && (piece.start < zeroed.start || piece.end > zeroed.end)
            };
            let mut zeroed = touches.iter().filter(|(_, kind)| kind.is_none());
            if pieces.iter().tuple_windows().any(|(a, b)| overlap(&a.0, &b.0))
                || zeroed.any(|(zeroed, _)| pieces.iter().any(|piece| splits(piece, zeroed)))
            {
                continue;
            }
            let pieces =
                pieces.into_iter().map(|(bytes, kind)| Piece { bytes, variable: plan.kinds.push(kind) }).collect();
            plan.pieces[slot] = Some(pieces);
            found = true;
        }
        found.then_some(plan)
    }

    /// The variables that an operation touches, if its slot is promoted.
    fn touched(&self, body: &Body, value: Value) -> Option<(SmallVec<[Variable; 4]>, Touch)> {
        let (slot, bytes, touch) = touch(body, body.op(value))?;
        let pieces = self.pieces[slot].as_ref()?.iter().filter(|piece| overlap(&piece.bytes, &bytes));
        Some((pieces.map(|piece| piece.variable).collect(), touch))
    }
}

type Parameters = SecondaryMap<Block, Vec<(Variable, Value)>>;

fn place_parameters(body: &mut Body, cfg: &Cfg, plan: &Plan) -> Parameters {
    let mut writers = SecondaryMap::<Variable, SmallVec<[Block; 4]>>::new();
    let mut crosses_blocks = EntitySet::new();
    for &block in &cfg.order {
        for (variables, touch) in body.blocks[block].operations.iter().filter_map(|&value| plan.touched(body, value)) {
            for variable in
                variables.into_iter().filter(|&it| writers[it].last() != Some(&block)).collect::<SmallVec<[_; 4]>>()
            {
                match touch {
                    Touch::Load(_) => _ = crosses_blocks.insert(variable),
                    Touch::Store(..) | Touch::Zero => writers[variable].push(block),
                }
            }
        }
    }

    let frontiers = cfg.dominance_frontiers();
    let mut parameters = Parameters::new();
    for variable in plan.kinds.keys().filter(|&variable| crosses_blocks.contains(variable)) {
        let mut pending = mem::take(&mut writers[variable]);
        while let Some(block) = pending.pop() {
            for &join in &frontiers[block] {
                if parameters[join].last().is_none_or(|&(last, _)| last != variable) {
                    parameters[join].push((variable, body.add_parameter(join, plan.kinds[variable])));
                    pending.push(join);
                }
            }
        }
    }
    parameters
}

fn rename(body: &mut Body, cfg: &Cfg, plan: &Plan, parameters: &Parameters) {
    let kinds = [Kind::I32, Kind::I64, Kind::F32, Kind::F64];
    let zeros = kinds.map(|kind| body.create(Op::Constant(0), Some(kind)));
    body.blocks[Body::ENTRY].operations.splice(0..0, zeros);
    let zero = |variable| zeros[plan.kinds[variable] as usize];

    let mut current: PrimaryMap<Variable, Value> = plan.kinds.keys().map(zero).collect();
    let (mut undo, mut scopes) = (Vec::new(), Vec::new());
    for (block, depth) in cfg.dominator_preorder() {
        if let Some(start) = scopes.drain(depth..).next() {
            undo.drain(start..).rev().for_each(|(variable, value)| current[variable] = value);
        }
        scopes.push(undo.len());
        let mut define = |current: &mut PrimaryMap<_, _>, variable, value| {
            undo.push((variable, mem::replace(&mut current[variable], value)))
        };
        parameters[block].iter().for_each(|&(variable, value)| define(&mut current, variable, value));

        for value in mem::take(&mut body.blocks[block].operations) {
            match plan.touched(body, value) {
                None => body.blocks[block].operations.push(value),
                Some((variables, Touch::Zero)) => {
                    variables.into_iter().for_each(|it| define(&mut current, it, zero(it)))
                }
                Some((variables, Touch::Store(access, mut stored))) => {
                    let kind = plan.kinds[variables[0]];
                    if kind != access.kind() {
                        stored = body.append(block, Op::Unary(Unary::Bitcast, stored), Some(kind));
                    }
                    define(&mut current, variables[0], stored);
                }
                Some((variables, Touch::Load(access))) => {
                    let held = current[variables[0]];
                    *body.op_mut(value) = match access {
                        _ if access.is_narrow() => Op::Unary(Unary::Narrow(access), held),
                        _ if access.kind() != plan.kinds[variables[0]] => Op::Unary(Unary::Bitcast, held),
                        _ => Op::Alias(held),
                    };
                    body.blocks[block].operations.push(value);
                }
            }
        }
        for edge in body.blocks[block].end.edges_mut() {
            edge.arguments.extend(parameters[edge.to].iter().map(|&(variable, _)| current[variable]));
        }
    }
}
