//! What the branches and checks that dominate a point say about values.

use cranelift_entity::{EntitySet, SecondaryMap};
use pgoc_ir::{Binary, Block, Body, Cfg, Comparison, Kind, Op, Relation, Terminator, Value};
use pgoc_types::Type;
use smallvec::{SmallVec, smallvec};

use super::facts::range;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fact {
    NonZero(Value),
    Zero(Value),
    /// Between integers, and never spelled with "greater".
    Holds(Comparison, Value, Value),
    Instance(Value, Type),
}

fn holds(Comparison { relation, unsigned }: Comparison, left: Value, right: Value) -> Fact {
    match relation {
        Relation::Greater | Relation::GreaterOrEqual => {
            Fact::Holds(Comparison { relation: relation.swapped(), unsigned }, right, left)
        }
        _ => Fact::Holds(Comparison { relation, unsigned }, left, right),
    }
}

/// Facts that are each equivalent to the condition having that outcome.
pub fn equivalents(body: &Body, condition: Value, outcome: bool) -> SmallVec<[Fact; 3]> {
    let truth = |value, outcome| if outcome { Fact::NonZero(value) } else { Fact::Zero(value) };
    let mut facts = smallvec![truth(condition, outcome)];
    if let Op::Compare(comparison, left, right) = *body.op(condition)
        && !body.kind(left).is_float()
    {
        let relation = if outcome { comparison.relation } else { comparison.relation.negated() };
        facts.push(holds(Comparison { relation, ..comparison }, left, right));
        if body.integer(right) == Some(0) && matches!(relation, Relation::Equal | Relation::NotEqual) {
            facts.push(truth(left, relation == Relation::NotEqual));
        }
    }
    facts
}

/// Everything that follows from the condition having that outcome.
pub fn consequences(body: &Body, condition: Value, outcome: bool) -> SmallVec<[Fact; 3]> {
    let mut facts = equivalents(body, condition, outcome);
    if let (&Op::IsInstance(object, ty), true) = (body.op(condition), outcome) {
        facts.extend([Fact::NonZero(object), Fact::Instance(object, ty)]);
    }
    facts
}

/// The branch that is the only way into a block, as its condition and outcome.
pub fn entry_condition(body: &Body, cfg: &Cfg, block: Block) -> Option<(Value, bool)> {
    let &[from] = cfg.predecessors[block].as_slice() else { return None };
    let Terminator::Branch { condition, yes, .. } = &body.blocks[from].end else { return None };
    Some((*condition, yes.to == block))
}

/// The loop counters that start at zero or above and step by one while they are less than something, so never wrap.
pub fn non_negative_counters(body: &Body, cfg: &Cfg) -> EntitySet<Value> {
    let mut counters = EntitySet::new();
    let is_header = |&&block: &&Block| cfg.predecessors[block].iter().any(|&from| cfg.is_back_edge(from, block));
    let mut dominators: Option<SecondaryMap<_, _>> = None;
    for &header in cfg.order.iter().filter(is_header) {
        let dominators = dominators.get_or_insert_with(|| cfg.dominators());
        for (position, &counter) in body.blocks[header].parameters.iter().enumerate() {
            let is_bounded_at = |latch: Block| {
                let way_up =
                    std::iter::successors(Some(latch), |&block| dominators[block]).take_while(|&block| block != header);
                let conditions = way_up.filter_map(|block| entry_condition(body, cfg, block));
                let mut facts = conditions.flat_map(|(condition, outcome)| equivalents(body, condition, outcome));
                facts.any(
                    |fact| matches!(fact, Fact::Holds(it, left, _) if left == counter && it == Relation::Less.signed()),
                )
            };
            let is_safe = |from: Block, incoming: Value| match *body.op(incoming) {
                Op::Binary(Binary::Add, base, step) => {
                    base == counter && body.integer(step) == Some(1) && is_bounded_at(from)
                }
                _ => incoming == counter || *range(body, incoming).start() >= 0,
            };
            let is_safe_from = |&from: &Block| {
                body.blocks[from]
                    .end
                    .edges()
                    .filter(|edge| edge.to == header)
                    .all(|edge| is_safe(from, edge.arguments[position]))
            };
            if body.kind(counter) == Kind::I32 && cfg.predecessors[header].iter().all(is_safe_from) {
                counters.insert(counter);
            }
        }
    }
    counters
}
