//! Arrays of several dimensions: covariant ones, lower bounds, and indices at and past each edge.

use itertools::Itertools;

use super::literals::literal;
use super::parts::{contained, local, mark, maybe_hidden, program};
use crate::ast::{Block, Declaration, Expr, Form, LoopStyle, Member, Number, Op, Passing, Stmt, Type, Wrapper};
use crate::dice::Dice;

/// Each with the classes that convert to it.
const CLASSES: [&[&str]; 3] = [&["object", "string", "Fault", "DeepFault"], &["Fault", "DeepFault"], &["string"]];

struct Grid<'a> {
    dice: &'a Dice,
    variable: Expr,
    /// As the variable's type has it. The array's own may be a subclass.
    element: Type,
    /// The first index and the length of each.
    dimensions: Vec<(i32, i32)>,
}

pub(super) fn write(dice: &Dice) -> (Vec<Declaration>, Block) {
    let mut helpers = Vec::new();
    let scenarios = dice.several(3..=3, || {
        let (mut block, grids): (Block, Vec<_>) = dice.several(1..=2, || Grid::draw(dice)).into_iter().unzip();
        let any = || &grids[dice.range(0..=grids.len() - 1)];
        block.extend(dice.several(4..=7, || contained(dice, [any().operation(any(), &mut helpers)])));
        block.extend(grids.iter().map(Grid::observe_all));
        block
    });
    program(dice, Vec::new(), helpers, scenarios)
}

fn array_of(element: &Type, rank: usize) -> Type {
    Type::named(format!("{element}[{}]", ",".repeat(rank - 1)))
}

fn element_type(dice: &Dice) -> Type {
    match dice.range(0..=9) {
        0..=3 => Type::Number(dice.pick(&[Number::Byte, Number::Int, Number::Long, Number::Double])),
        4 | 5 => dice.pick(&[Type::Number(Number::Short), Type::named("string")]).wrapped(Wrapper::Pair),
        _ => Type::named(dice.pick(&CLASSES)[0]),
    }
}

/// `ty`, or a class that converts to it.
fn subtype(dice: &Dice, ty: &Type) -> Type {
    let family = CLASSES.iter().find(|family| Type::named(family[0]) == *ty);
    family.map_or(ty.clone(), |family| Type::named(dice.pick(family)))
}

fn value(dice: &Dice, ty: &Type) -> Expr {
    let exact = &subtype(dice, ty);
    let made = match exact {
        Type::Number(number) => literal(*number, dice),
        Type::Of(_, part) => Expr::new(exact, Op::New, [value(dice, part), value(dice, part)]),
        Type::Named(name) if name == "string" => Expr::verbatim(exact, format!("{:?}", "x".repeat(dice.range(0..=5)))),
        Type::Named(name) if name.ends_with("Fault") => Expr::new(exact, Op::New, [mark(dice)]),
        _ => mark(dice),
    };
    made.cast(ty)
}

fn observe(value: Expr) -> Stmt {
    Stmt::observe([if value.ty.is_scalar() {
        value
    } else {
        Expr::call(&Type::Number(Number::Long), "Check.Digest", [value])
    }])
}

impl<'a> Grid<'a> {
    /// With its declaration.
    fn draw(dice: &'a Dice) -> (Stmt, Self) {
        let (element, has_bounds) = (element_type(dice), dice.percent(25));
        let first = || if has_bounds { dice.pick(&[-2, 0, 1, 1000]) } else { 0 };
        let rank = dice.pick(&[2, 2, 2, 3, 3, 4]);
        let dimensions =
            dice.several(rank..=rank, || (first(), dice.pick(&[0, 1, 1, 1, 2, 2, 2, 2, 2, 2, 3, 3, 3, 3, 4, 5])));
        let (firsts, lengths): (Vec<_>, Vec<_>) = dimensions.iter().copied().unzip();

        let exact = subtype(dice, &element);
        let ty = array_of(&exact, rank);
        let text = if has_bounds {
            format!(
                "Array.CreateInstance(typeof({exact}), new[] {{ {} }}, new[] {{ {} }})",
                lengths.iter().join(", "),
                firsts.iter().join(", ")
            )
        } else if (1..=8).contains(&lengths.iter().product::<i32>()) && dice.percent(60) {
            format!("new {ty} {}", initializer(dice, &exact, &lengths))
        } else {
            format!("new {exact}[{}]", lengths.iter().map(|&it| maybe_hidden(dice, Expr::int(it))).join(", "))
        };
        let array = Expr::verbatim(&Type::named("Array"), text).cast(&array_of(&element, rank));
        let (declaration, variable) = local(dice, maybe_hidden(dice, array));
        (declaration, Self { dice, variable, element, dimensions })
    }

    fn operation(&self, other: &Self, helpers: &mut Vec<Member>) -> Stmt {
        let Self { dice, variable, element, dimensions } = self;
        if dice.percent(10) {
            return self.generic_access(helpers);
        }
        let call =
            |method: &str, arguments: Vec<Expr>| Some(Stmt::evaluate(Expr::call(&Type::Void, method, arguments)));
        let on_array = |ty: &Type, method: &str, arguments: Vec<Expr>| {
            Expr::new(ty, Op::CallOn(method.into()), [vec![variable.clone()], arguments].concat())
        };
        let small = || Expr::int(dice.range(0..=3) as i32);
        let chosen = dice.attempt(&[
            (10, &|| Some(observe(self.at(self.indices())))),
            (14, &|| Some(Stmt::evaluate(self.at(self.indices()).assign("=", value(dice, element))))),
            (6, &|| {
                element.is_scalar().then(|| Stmt::evaluate(self.at(self.indices()).assign("+=", value(dice, element))))
            }),
            (8, &|| {
                Some(observe(Expr::call(
                    element,
                    "Check.Read",
                    [self.at(self.indices()).within(Op::Pass(Passing::In))],
                )))
            }),
            (6, &|| call("Check.Swap", dice.several(2..=2, || self.at(self.indices()).by_ref()))),
            (12, &|| Some(self.nested_loops(Vec::new()))),
            (4, &|| {
                let method = dice.pick(&["GetLength", "GetLowerBound", "GetUpperBound"]);
                Some(observe(on_array(&Type::INT, method, vec![Expr::int(dice.range(0..=dimensions.len()) as i32)])))
            }),
            (2, &|| Some(observe(variable.clone().member(&Type::INT, dice.pick(&["Length", "Rank"]))))),
            (2, &|| Some(observe(on_array(&Type::Object, "GetValue", self.indices())))),
            (2, &|| {
                let arguments = [vec![value(dice, element).cast(&Type::Object)], self.indices()].concat();
                Some(Stmt::evaluate(on_array(&Type::Void, "SetValue", arguments)))
            }),
            (3, &|| {
                Some(Stmt::evaluate(
                    variable.clone().assign("=", on_array(&Type::Object, "Clone", vec![]).cast(&variable.ty)),
                ))
            }),
            (2, &|| call("Array.Clear", vec![variable.clone(), small(), small()])),
            (3, &|| call("Array.Copy", vec![variable.clone(), other.variable.clone(), small()])),
            (4, &|| {
                let tested =
                    array_of(&subtype(dice, &other.element), dice.pick(&[1, dimensions.len(), dimensions.len()]));
                Some(observe(Expr::new(&Type::Bool, Op::Is(tested), [variable.clone().cast(&Type::Object)])))
            }),
            (2, &|| {
                let lengths = dimensions.iter().map(|_| Expr::int(dice.pick(&[-1, 0, 1, 2])).hidden()).join(", ");
                Some(observe(Expr::verbatim(&Type::INT, format!("new {element}[{lengths}].Length"))))
            }),
            (1, &|| Some(Stmt::evaluate(variable.clone().assign("=", Expr::default_of(&variable.ty))))),
        ]);
        chosen.expect("an element can always be read")
    }

    /// Goes through a method that does not know the element's type.
    fn generic_access(&self, helpers: &mut Vec<Member>) -> Stmt {
        let (name, ty) = (self.dice.name('M'), array_of(&Type::Parameter, self.dimensions.len()));
        let at = format!("grid[{}]", self.indices().iter().join(", "));
        let body = self.dice.pick(&[at.clone(), format!("{at} = item"), format!("{at}.Equals(null) ? item : {at}")]);
        let text = format!("static T {name}<T>({ty} grid, T item) => {body};");
        let call = Expr::call(&self.element, &name, [self.variable.clone(), value(self.dice, &self.element)]);
        helpers.push(Member::Verbatim { name, is_original: true, text });
        observe(call)
    }

    /// A loop for each dimension after those that `counters` count. Some miss the bounds by one.
    fn nested_loops(&self, mut counters: Vec<Expr>) -> Stmt {
        let (dice, dimension) = (self.dice, counters.len());
        let Some(&(first, _)) = self.dimensions.get(dimension) else {
            if dice.percent(10) {
                counters.reverse();
            }
            let at = self.at(counters);
            return if dice.percent(50) {
                observe(at)
            } else {
                Stmt::evaluate(at.assign("=", value(dice, &self.element)))
            };
        };
        let (style, method) = match dice.range(0..=9) {
            0 => (LoopStyle::UpInclusive, "GetLength"),
            1..=5 if first == 0 => (dice.pick(&[LoopStyle::Up, LoopStyle::Down]), "GetLength"),
            _ => (LoopStyle::UpInclusive, "GetUpperBound"),
        };
        let bound =
            Expr::new(&Type::INT, Op::CallOn(method.into()), [self.variable.clone(), Expr::int(dimension as i32)]);
        let (counter, start) = (dice.name('i'), first - i32::from(dice.percent(5)));
        counters.push(Expr::name(&Type::INT, &counter));
        Stmt::new(Form::Loop { style, counter, start }, [bound], [vec![self.nested_loops(counters)]])
    }

    fn observe_all(&self) -> Stmt {
        let name = self.dice.name('i');
        let body = vec![observe(Expr::name(&self.element, &name))];
        Stmt::new(Form::ForEach(name), [self.variable.clone()], [body])
    }

    fn at(&self, indices: Vec<Expr>) -> Expr {
        Expr::new(&self.element, Op::Index, [vec![self.variable.clone()], indices].concat())
    }

    fn indices(&self) -> Vec<Expr> {
        let dice = self.dice;
        let index = |&(first, length): &(i32, i32)| {
            let inside = first + dice.range(0..=length.max(1) as usize - 1) as i32;
            let outside = dice.pick(&[first - 1, first + length, first + length, i32::MIN, i32::MAX]);
            let index = Expr::int(if dice.percent(6) { outside } else { inside });
            if dice.percent(25) { index.hidden() } else { index }
        };
        self.dimensions.iter().map(index).collect()
    }
}

fn initializer(dice: &Dice, element: &Type, lengths: &[i32]) -> String {
    match lengths {
        [] => value(dice, element).to_string(),
        [length, rest @ ..] => format!("{{ {} }}", (0..*length).map(|_| initializer(dice, element, rest)).join(", ")),
    }
}
