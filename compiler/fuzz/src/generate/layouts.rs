//! Measures, copies, fills and compares values of [`Shape`]s, and uses null references to them.

use itertools::Itertools;

use super::literals::literal;
use super::parts::{contained, local, mark, maybe_hidden, program, static_method, toss};
use super::shapes::{self, Shape};
use crate::ast::{Block, Declaration, Expr, Function, Member, Method, Number, Op, Role, Stmt, Type, Wrapper};
use crate::dice::Dice;

const LONG: Type = Type::Number(Number::Long);

/// Each type has an instance method of this name, which uses `this`.
const METHOD: &str = "Use";

struct Subject<'a> {
    dice: &'a Dice,
    shape: &'a Shape,
}

pub(super) fn write(dice: &Dice) -> (Vec<Declaration>, Block) {
    let (shapes, mut declarations) = shapes::draw(dice);
    let mut scenarios = Vec::new();
    for (shape, declaration) in shapes.iter().zip(&mut declarations) {
        let subject = Subject { dice, shape };
        if let Declaration::Type { members, .. } = declaration {
            members.push(subject.method());
        }
        let trials = dice.several(2..=3, || contained(dice, subject.trial()));
        scenarios.push([subject.measure(), trials].concat());
    }
    program(dice, declarations, Vec::new(), scenarios)
}

fn part_of(whole: &Expr, (steps, part): &(String, &Shape)) -> Expr {
    Expr::name(&part.ty, &format!("{whole}{steps}"))
}

fn scalar(leaf: Expr) -> Expr {
    match &leaf.ty {
        Type::Named(name) if name == "string" => Expr::call(&LONG, "Check.Digest", [leaf]),
        Type::Named(_) => leaf.cast(&LONG),
        _ => leaf,
    }
}

impl Subject<'_> {
    fn trial(&self) -> Block {
        let is_passed = !self.shape.is_class && !self.shape.is_large();
        let chosen = self.dice.attempt(&[
            (4, &|| is_passed.then(|| self.copy())),
            (2, &|| is_passed.then(|| self.compare())),
            (4, &|| self.shape.is_class.then(|| self.fill_object())),
            (3, &|| Some(self.use_null())),
        ]);
        chosen.expect("any reference can be null")
    }

    fn method(&self) -> Member {
        let access = self.access(&Expr::name(&self.shape.ty, "this"));
        let body = vec![if self.dice.percent(50) { contained(self.dice, [access]) } else { access }];
        let method = static_method(self.dice, Function { parameters: Vec::new(), body, result: None });
        Member::Method(Method { name: METHOD.into(), role: Role::Instance, ..method })
    }

    fn measure(&self) -> Block {
        let (declaration, value) = self.new_local();
        let offset =
            |path| Expr::call(&LONG, "Check.Offset", [self.start(&value).by_ref(), part_of(&value, &path).by_ref()]);
        let offsets = self.shape.parts.iter().map(|(step, part)| offset((step.clone(), part)));
        let size = Expr::call(&Type::INT, &format!("Unsafe.SizeOf<{}>", self.shape.ty), []);
        vec![declaration, Stmt::observe(offsets.chain([size]).collect_vec())]
    }

    fn copy(&self) -> Block {
        let ((declaration, original), paths) = (self.new_local(), self.leaves());
        let mut block = vec![declaration];
        block.extend(self.on_reserved_bytes("Check.Fill", &original));
        block.extend(paths.iter().map(|path| self.store(part_of(&original, path))));
        let (declaration, copy) =
            local(self.dice, (0..self.dice.range(1..=2)).fold(original, |value, _| self.moved(value)));
        block.extend([declaration, Stmt::observe(paths.iter().map(|path| scalar(part_of(&copy, path))).collect_vec())]);
        block.extend(self.on_reserved_bytes("Check.MixBytes", &copy));
        block
    }

    /// The same value, after it has been somewhere else.
    fn moved(&self, value: Expr) -> Expr {
        let ty = &self.shape.ty;
        let holder =
            |wrapper, op, operands: Vec<Expr>| maybe_hidden(self.dice, Expr::new(&ty.wrapped(wrapper), op, operands));
        match self.dice.range(0..=6) {
            0 => value.hidden(),
            1 => value.within(Op::Call("Check.Id".into())),
            2 => maybe_hidden(self.dice, value.cast(&Type::Object)).cast(ty),
            3 => holder(Wrapper::Nullable, Op::New, vec![value]).member(ty, "Value"),
            4 => holder(Wrapper::Cell, Op::New, vec![value]).member(ty, "Value"),
            5 => holder(Wrapper::Pair, Op::New, vec![Expr::default_of(ty), value]).member(ty, "Second"),
            _ => Expr::new(
                ty,
                Op::Index,
                [holder(Wrapper::Array, Op::Elements, vec![Expr::default_of(ty), value]), Expr::int(1)],
            ),
        }
    }

    /// Two values that mostly get the same contents.
    fn compare(&self) -> Block {
        let ((first_declaration, first), (second_declaration, second)) = (self.new_local(), self.new_local());
        let mut block = vec![first_declaration, second_declaration];
        for path in &self.leaves() {
            let value = self.value(&path.1.ty);
            let other = if self.dice.percent(85) { value.clone() } else { self.value(&path.1.ty) };
            block.extend(
                [(&first, value), (&second, other)]
                    .map(|(whole, it)| Stmt::evaluate(part_of(whole, path).assign("=", it))),
            );
        }
        block.push(Stmt::observe([Expr::new(&Type::Bool, Op::CallOn("Equals".into()), [first, second])]));
        block
    }

    /// Writing to one object must leave the next one alone.
    fn fill_object(&self) -> Block {
        let [(first_declaration, first), (next_declaration, next)] =
            [(); 2].map(|()| local(self.dice, self.new_value().hidden()));
        let (mut block, paths) = (vec![first_declaration, next_declaration], self.leaves());
        block.extend(self.on_reserved_bytes("Check.Fill", &first));
        block.extend(paths.iter().map(|path| self.store(part_of(&first, path))));
        block.push(Stmt::observe(
            paths.iter().flat_map(|path| [&first, &next].map(|it| scalar(part_of(it, path)))).collect_vec(),
        ));
        block.extend(self.on_reserved_bytes("Check.MixBytes", &next));
        block
    }

    fn use_null(&self) -> Block {
        let (dice, ty) = (self.dice, &self.shape.ty);
        let (declaration, value) = self.new_local();
        let is_null = if dice.percent(25) { toss() } else { maybe_hidden(dice, Expr::verbatim(&Type::Bool, true)) };
        let (binding, reference) = local(
            dice,
            match self.shape.is_class {
                true => Expr::new(ty, Op::Conditional, [is_null, Expr::default_of(ty), value]),
                false => Expr::call(ty, "Check.OrNull", [is_null, value.by_ref()]).by_ref(),
            },
        );
        let call = || {
            let inner = Some(self.shape.path(dice, 30)).filter(|(_, part)| !part.parts.is_empty());
            let receiver = inner.map_or(reference.clone(), |path| part_of(&reference, &path));
            Stmt::evaluate(Expr::new(&Type::Void, Op::CallOn(METHOD.into()), [receiver]))
        };
        let uses = dice.several(1..=3, || {
            contained(
                dice,
                [if dice.percent(25) { call() } else { self.access(&reference) }, Stmt::observe([mark(dice)])],
            )
        });
        [vec![declaration, binding], uses].concat()
    }

    /// Reads or writes a part of `whole`, or only takes its address.
    fn access(&self, whole: &Expr) -> Stmt {
        let paths = [100, 50].map(|chance| self.shape.path(self.dice, chance));
        let [leaf, part] = paths.each_ref().map(|path| part_of(whole, path));
        let is_passed = !paths[1].1.is_large();
        match self.dice.range(0..=5) {
            0 => Stmt::observe([scalar(leaf)]),
            1 => self.store(leaf),
            2 => Stmt::observe([Expr::call(&Type::Bool, "Unsafe.IsNullRef", [part.by_ref()])]),
            3 if is_passed => Stmt::evaluate(part.hidden()),
            4 if is_passed => Stmt::evaluate(part.within(Op::Call("Check.Id".into()))),
            _ => Stmt::evaluate(part.clone().assign("=", Expr::default_of(&part.ty))),
        }
    }

    fn on_reserved_bytes(&self, method: &str, whole: &Expr) -> Option<Stmt> {
        let arguments = [self.start(whole).by_ref(), self.shape.reserved_bytes.clone()?];
        Some(Stmt::evaluate(Expr::call(&Type::Void, method, arguments)))
    }

    /// A struct itself, or an object's first field.
    fn start(&self, whole: &Expr) -> Expr {
        let (step, part) = &self.shape.parts[0];
        if self.shape.is_class { part_of(whole, &(step.clone(), part)) } else { whole.clone() }
    }

    fn leaves(&self) -> Vec<(String, &Shape)> {
        self.dice.several(1..=3, || self.shape.path(self.dice, 100))
    }

    fn store(&self, leaf: Expr) -> Stmt {
        let value = self.value(&leaf.ty);
        Stmt::evaluate(leaf.assign("=", value))
    }

    /// For a leaf.
    fn value(&self, ty: &Type) -> Expr {
        match ty {
            Type::Number(number) => literal(*number, self.dice),
            Type::Named(name) if name == "string" => {
                Expr::verbatim(ty, format!("new string('x', {})", self.dice.range(1..=3)))
            }
            _ => mark(self.dice).cast(ty),
        }
    }

    fn new_value(&self) -> Expr {
        Expr::new(&self.shape.ty, Op::New, [])
    }

    fn new_local(&self) -> (Stmt, Expr) {
        local(self.dice, self.new_value())
    }
}
