//! Calls the interface methods of a [`Hierarchy`], in each way that a compiler resolves separately.

use itertools::{Itertools, iproduct};

use super::hierarchy::{Argument, Hierarchy, Use};
use super::parts::{contained, maybe_hidden, program};
use crate::ast::{Block, Declaration, Expr, Member, Op, Stmt, Type};
use crate::dice::Dice;

const SCENARIOS: usize = 3;
const CALLS_IN_A_SCENARIO: usize = 7;

pub(super) fn write(dice: &Dice) -> (Vec<Declaration>, Block) {
    let hierarchy = Hierarchy::draw(dice);
    let pairs = iproduct!(hierarchy.exact_types(), hierarchy.methods()).collect_vec();
    let mut callable =
        pairs.iter().filter(|(class, method)| hierarchy.converts(*class, hierarchy.owner(*method))).collect_vec();
    let (mut helpers, mut scenarios) = (Vec::new(), vec![Block::new(); SCENARIOS]);
    for turn in 0..callable.len().min(SCENARIOS * CALLS_IN_A_SCENARIO) {
        let &(class, method) = callable.swap_remove(dice.range(0..=callable.len() - 1));
        let call = call(dice, &hierarchy, class, method, &mut helpers);
        scenarios[turn % SCENARIOS].push(contained(dice, [Stmt::observe([call])]));
    }
    for scenario in &mut scenarios {
        let (class, method) = dice.pick(&pairs);
        let tested = Op::Is(hierarchy.owner(method).as_interface());
        scenario.push(Stmt::observe([Expr::new(&Type::Bool, tested, [as_object(dice, class)])]));
    }
    program(dice, hierarchy.declarations, helpers, scenarios)
}

fn as_object(dice: &Dice, class: Use) -> Expr {
    maybe_hidden(dice, Expr::new(&class.as_class(), Op::New, []).cast(&Type::Object))
}

/// Through a constrained type parameter, a delegate or the interface itself.
fn call(dice: &Dice, hierarchy: &Hierarchy<'_>, class: Use, method: Use, helpers: &mut Vec<Member>) -> Expr {
    let (slot, interface) = (&hierarchy.slots[method.index], hierarchy.owner(method).as_interface());
    let name =
        if slot.is_generic { format!("{}<{}>", slot.name, dice.pick(&Argument::CLOSED)) } else { slot.name.clone() };
    let argument = hierarchy.signature(method).argument.map(|ty| Expr::default_of(&Type::named(ty)));
    let delegate = Type::named(argument.as_ref().map_or("Func<int>".into(), |it| format!("Func<{}, int>", it.ty)));
    let call_on = |receiver: Expr| {
        let (receiver, name) = match dice.percent(20) {
            true => (Expr::new(&delegate, Op::Bind(name.clone()), [receiver]), "Invoke".into()),
            false => (receiver, name.clone()),
        };
        Expr::new(&Type::INT, Op::CallOn(name), [receiver].into_iter().chain(argument.clone()).collect_vec())
    };
    if !slot.is_static && dice.percent(75) {
        return call_on(as_object(dice, class).cast(&interface));
    }
    let call = call_on(Expr::name(&Type::Parameter, if slot.is_static { "T" } else { "item" }));
    let helper = dice.name('M');
    let text = format!("static int {helper}<T>(T item) where T : {interface} => {call};");
    helpers.push(Member::Verbatim { name: helper.clone(), is_original: true, text });
    Expr::call(&Type::INT, &helper, [Expr::new(&class.as_class(), Op::New, [])])
}
