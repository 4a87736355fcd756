//! Small methods that read locals which they never assigned, and then change them.
//!
//! Each call must find them zeroed anew. The calls are in loops, and their arguments and results decide branches, so
//! that an optimizer inlines, copies and moves the code that zeroes them.

use super::parts::{contained, local, mark, parameter, program, static_method, toss};
use crate::ast::{
    Block, Declaration, Expr, Form, Function, Jump, LoopStyle, Member, Method, Number, Op, Passing, Stmt, Type, Wrapper,
};
use crate::dice::Dice;

/// The type of a local, and a method that adds to one and gives what it then holds.
struct Tally {
    ty: Type,
    /// What C# writes after a local to reach a number in it.
    counter: String,
    bump: String,
}

/// A method that takes one of two values, and gives a truth value.
struct Callee {
    name: String,
    choices: [Expr; 2],
}

pub(super) fn write(dice: &Dice) -> (Vec<Declaration>, Block) {
    let (mut declarations, mut members) = (Vec::new(), Vec::new());
    let tallies = dice.several(2..=3, || tally(dice, &mut declarations, &mut members));
    let mut callees = Vec::new();
    for _ in 0..dice.range(2..=4) {
        let (callee, method) = callee(dice, &tallies, &callees);
        callees.push(callee);
        members.push(Member::Method(method));
    }
    let scenarios = dice.several(4..=5, || vec![calling_loop(dice, &callees, 1), Stmt::observe([mark(dice)])]);
    program(dice, declarations, members, scenarios)
}

fn tally(dice: &Dice, declarations: &mut Vec<Declaration>, members: &mut Vec<Member>) -> Tally {
    let (mut ty, mut counter) = (Type::INT, String::new());
    for _ in 0..dice.pick(&[0, 1, 1, 1, 1, 2, 2]) {
        let others = [
            Type::Object,
            Type::Object,
            Type::Number(Number::Byte),
            Type::Number(Number::Double).wrapped(Wrapper::Pair),
        ];
        let field = |name: String, ty: Type| Member::Field { name, ty, is_static: false };
        let count = dice.pick(&[0, 1, 1, 2, 3, 9]);
        let mut fields = dice.several(count..=count, || field(dice.name('f'), dice.pick(&others)));
        let (name, inner) = (dice.name('S'), dice.name('f'));
        fields.insert(dice.range(0..=count), field(inner.clone(), ty));
        (ty, counter) = (Type::named(&name), format!(".{inner}{counter}"));
        declarations.push(Declaration::Type { keywords: "struct".into(), name, bases: Vec::new(), members: fields });
    }
    let (parameter, place) = parameter(dice, Passing::Ref, &ty);
    let result = Some(Expr::name(&Type::INT, &format!("{place}{counter}")).assign("+=", mark(dice)));
    let method = static_method(dice, Function { parameters: vec![parameter], body: Vec::new(), result });
    let bump = method.name.clone();
    members.push(Member::Method(Method { inlining: dice.percent(70).then_some("NoInlining"), ..method }));
    Tally { ty, counter, bump }
}

fn callee(dice: &Dice, tallies: &[Tally], earlier: &[Callee]) -> (Callee, Method) {
    let (choices, test) = choice(dice);
    let (parameter, argument) = parameter(dice, Passing::Value, &choices[0].ty);
    let (mut body, mut changes) = (Vec::new(), Vec::new());
    for tally in (0..dice.range(1..=2)).filter_map(|_| dice.among(tallies)) {
        let name = dice.name('v');
        changes.push(Expr::call(&Type::INT, &tally.bump, [Expr::name(&tally.ty, &name).by_ref()]));
        changes.extend(
            dice.percent(40)
                .then(|| Expr::name(&Type::INT, &format!("{name}{}", tally.counter)).within(Op::Step("++"))),
        );
        body.push(Stmt::new(Form::Unassigned(name), [Expr::default_of(&tally.ty)], []));
    }
    if dice.percent(20) {
        let memory = format!("stackalloc int[{}]", dice.pick(&["2", "9", "300", "Check.Hide(3)"]));
        let (declaration, span) = local(dice, Expr::verbatim(&Type::INT.wrapped(Wrapper::Span), memory));
        changes.push(Expr::new(&Type::INT, Op::Index, [span, Expr::int(1)]).within(Op::Step("++")));
        body.push(declaration);
    }
    let work = |least: usize| {
        dice.several(least..=least + 1, || match dice.among(earlier).filter(|_| dice.percent(15)) {
            Some(callee) => Stmt::observe([callee.call(dice, toss())]),
            None => Stmt::observe([dice.pick(&changes)]),
        })
    };
    let (answer, truth) = (dice.percent(50), |value: bool| Expr::verbatim(&Type::Bool, value));
    let early_return = Stmt::new(Form::Jump(Jump::Return), [truth(answer)], []);
    body.extend(if dice.percent(30) { work(0) } else { Vec::new() });
    body.push(Stmt::when(test(argument), [work(1), vec![early_return]].concat()));
    body.extend(work(1));
    let method = static_method(dice, Function { parameters: vec![parameter], body, result: Some(truth(!answer)) });
    let inlining = if dice.percent(70) { Some("AggressiveInlining") } else { method.inlining };
    (Callee { name: method.name.clone(), choices }, Method { inlining, ..method })
}

/// Two values, and a test that tells them apart.
fn choice(dice: &Dice) -> ([Expr; 2], fn(Expr) -> Expr) {
    let object = |class: &str| Expr::new(&Type::named(class), Op::New, []).cast(&Type::Object);
    match dice.range(0..=4) {
        0 => ([true, false].map(|it| Expr::verbatim(&Type::Bool, it)), |it| it),
        1 => ([0, 1].map(Expr::int), |it| it.compare("==", Expr::int(0))),
        2 => ([object("Token<int>"), Expr::default_of(&Type::Object)], |it| {
            it.compare("==", Expr::default_of(&Type::Object))
        }),
        3 => (["Token<int>", "Token<long>"].map(object), |it| {
            Expr::new(&Type::Bool, Op::Is(Type::named("Token<int>")), [it])
        }),
        _ => (["Token<int>", "Token<long>"].map(object), |it| {
            let ty = Type::named("Type");
            Expr::new(&ty, Op::CallOn("GetType".into()), [it]).compare("==", Expr::verbatim(&ty, "typeof(Token<int>)"))
        }),
    }
}

impl Callee {
    fn call(&self, dice: &Dice, condition: Expr) -> Expr {
        let mut choices = self.choices.to_vec();
        choices.rotate_left(dice.range(0..=1));
        let argument = Expr::new(&self.choices[0].ty, Op::Conditional, [vec![condition], choices].concat());
        Expr::call(&Type::Bool, &self.name, [argument])
    }
}

/// With up to `depth` more loops inside.
fn calling_loop(dice: &Dice, callees: &[Callee], depth: usize) -> Stmt {
    let counter = dice.name('i');
    let body = dice.several(1..=2, || {
        if depth > 0 && dice.percent(15) {
            return calling_loop(dice, callees, depth - 1);
        }
        let turn = Expr::name(&Type::INT, &counter)
            .compare(dice.pick(&["<", "==", "!="]), Expr::int(dice.range(1..=3) as i32));
        let call = callees[dice.range(0..=callees.len() - 1)].call(dice, if dice.percent(75) { turn } else { toss() });
        let statement = match dice.pick(&[None, Some(Jump::Break), Some(Jump::Return), Some(Jump::Continue)]) {
            Some(jump) => Stmt::when(call, [Stmt::new(Form::Jump(jump), [], [])]),
            None => Stmt::observe([call]),
        };
        if dice.percent(10) { contained(dice, [statement]) } else { statement }
    });
    let style = dice.pick(&[LoopStyle::Up, LoopStyle::Down, LoopStyle::DoWhile]);
    Stmt::new(Form::Loop { style, counter, start: 0 }, [Expr::int(5)], [body])
}
