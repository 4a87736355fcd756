//! Turns an outline into declarations with bodies.

use itertools::Itertools;

use super::scope::{Kind, Scope, TOP_LEVEL};
use super::world::{Composite, Field, Holder, Owner, Signature, Target, World};
use crate::ast::{Block, Declaration, Expr, Form, Function, Member, Method, Parameter, Passing, Role, Stmt, Type};
use crate::dice::Dice;
use crate::generate::parts::{inlining, static_class};

/// Gives the declarations, and the body of `Run`.
pub(super) fn write(world: &World, dice: &Dice) -> (Vec<Declaration>, Block) {
    let scope = Scope::empty(world, dice);
    let mut declarations = Vec::new();
    for (index, delegate) in world.delegates.iter().enumerate() {
        let signature = &world.callables[delegate.invoke].signature;
        let (name, result) = (Type::Delegate(index).to_string(), signature.result.clone());
        declarations.push(Declaration::Delegate { name, result, parameters: scope.parameters(signature) });
    }
    for interface in (0..world.interface_count).map(Type::Interface) {
        let (name, members) = (interface.to_string(), scope.methods(&Owner::Type(interface)));
        declarations.push(Declaration::Type { keywords: "interface".into(), name, bases: Vec::new(), members });
    }
    declarations.extend(world.composites.iter().enumerate().map(|(index, it)| scope.composite(index, it)));
    declarations.extend(world.holders.iter().enumerate().map(|(index, it)| scope.holder(index, it)));

    let (class, entry) = scope.scenarios();
    declarations.push(class);
    (declarations, entry)
}

fn field_members(fields: &[Field], is_static: bool) -> Vec<Member> {
    fields.iter().map(|Field { name, ty }| Member::Field { name: name.clone(), ty: ty.clone(), is_static }).collect()
}

impl Scope<'_> {
    fn composite(&self, index: usize, composite: &Composite) -> Declaration {
        let Composite { ty, parent, interfaces, is_abstract, fields } = composite;
        let mut members = field_members(fields, false);

        let (mut scope, parameters) = self.taking_an_int();
        scope.constructible = index;
        let function = Function { parameters, body: scope.initialize("this", fields), result: None };
        members.push(Member::Constructor { calls_base: parent.is_some(), function });
        if ty.is_reference() && self.dice.percent(12) {
            members.push(Member::StaticConstructor(vec![Stmt::observe([Expr::int(index as i32)])]));
        }
        members.extend(self.methods(&Owner::Type(ty.clone())));

        // A sealed class cannot introduce virtual methods.
        let can_seal = self.world.composites.iter().all(|it| it.parent != Some(index))
            && parent.is_some()
            && interfaces.is_empty();
        let keywords = match ty {
            Type::Struct(_) => "struct",
            _ if *is_abstract => "abstract class",
            _ if can_seal && self.dice.percent(40) => "sealed class",
            _ => "class",
        };
        let bases = parent.map(Type::Class).into_iter().chain(interfaces.iter().cloned()).collect();
        Declaration::Type { keywords: keywords.into(), name: ty.to_string(), bases, members }
    }

    fn holder(&self, index: usize, Holder { name, has_constructor, fields }: &Holder) -> Declaration {
        let mut members = field_members(fields, true);
        if *has_constructor {
            // An explicit one runs at an exact moment. Field initializers may run at any time before their first use.
            let mut body = self.initialize(name, fields);
            if self.dice.percent(60) {
                let effects = self.in_static_constructor(name).block(self.dice.range(1..=3));
                body.push(self.contained(effects));
            }
            if self.dice.percent(self.world.risk) {
                body.push(self.throw());
            }
            members.push(Member::StaticConstructor(body));
        }
        members.extend(self.methods(&Owner::Holder(index)));
        if index == 0 {
            members.extend(self.factories());
        }
        static_class(name, members)
    }

    /// It can read other classes, and so start their constructors, but it can change only its own. In `A.x -= B.y`,
    /// CoreCLR's unoptimized code runs the constructor of `B` before it loads `A.x`, against the order of the IL.
    fn in_static_constructor(&self, holder: &str) -> Self {
        let mut scope = self.clone().with_statics();
        let is_own = |name: &str| name.split('.').next() == Some(holder);
        scope.variables.retain(|it| is_own(&it.name) || it.ty.is_scalar());
        for variable in scope.variables.iter_mut().filter(|it| !is_own(&it.name)) {
            variable.kind = Kind::ReadOnly;
        }
        scope
    }

    fn methods(&self, owner: &Owner) -> Vec<Member> {
        let mut scope = self.clone().with_statics();
        if let Owner::Type(ty) = owner {
            scope.declare("this", ty, if ty.is_reference() { Kind::ReadOnly } else { Kind::Reference });
        }
        let own = self.world.callables.iter().filter(|it| it.owner == *owner);
        own.map(|it| self.method(&it.name, it.role, &it.signature, scope.clone().method_body(it))).collect()
    }

    fn method(&self, name: &str, role: Role, signature: &Signature, function: Function) -> Member {
        let inlining = inlining(self.dice);
        let (generic, result) = (signature.generic.clone(), signature.result.clone());
        Member::Method(Method { name: name.into(), role, inlining, generic, result, function })
    }

    fn factories(&self) -> Vec<Member> {
        let mut members = Vec::new();
        for (index, delegate) in self.world.delegates.iter().enumerate() {
            for target in &delegate.targets {
                let Target::Factory(name) = target else { continue };
                let (scope, parameters) = self.taking_an_int();
                let result = Some(scope.with_statics().lambda(index));
                let signature = parameterless(0, Type::Delegate(index));
                members.push(self.method(
                    name,
                    Role::Static,
                    &signature,
                    Function { parameters, body: vec![], result },
                ));
            }
        }
        members
    }

    fn taking_an_int(&self) -> (Self, Vec<Parameter>) {
        let (mut scope, name) = (self.clone(), self.dice.name('p'));
        scope.declare(&name, &Type::INT, Kind::Local);
        (scope, vec![Parameter { name, passing: Passing::Value, ty: Type::INT }])
    }

    /// The class of the top-level methods, and a block that calls each and prints the checksum.
    fn scenarios(&self) -> (Declaration, Block) {
        let (class, signature) = (self.dice.name('G'), parameterless(TOP_LEVEL, Type::Void));
        let scope = self.clone().with_statics().at_level(TOP_LEVEL);
        let mut functions = self.dice.several(2..=3, || scope.clone().function(&signature, self.dice.range(6..=12)).0);

        // What nothing calls would cost compile time and test nothing.
        let uncalled = self.world.callables.iter().filter(|it| !it.is_called.get() && it.role != Role::Override);
        let calls = uncalled.map(|it| scope.contained(scope.observe_result(scope.call(it, None, 0))));
        let mut body = calls.collect_vec();
        body.extend(scope.observe_variables(0, 4));
        functions.push(Function { parameters: Vec::new(), body, result: None });

        // The first holder has no static constructor, and would otherwise hold only zeros.
        let holder = &self.world.holders[0];
        let (mut members, mut entry) = (Vec::new(), self.initialize(&holder.name, &holder.fields));
        for function in functions {
            let name = self.dice.name('M');
            let call = Expr::call(&Type::Void, &format!("{class}.{name}"), []);
            entry.extend([self.contained(vec![Stmt::evaluate(call)]), Stmt::new(Form::Checkpoint, [], [])]);
            members.push(self.method(&name, Role::Static, &signature, function));
        }
        // `Run` always ends with a checkpoint of its own.
        entry.pop();
        (static_class(&class, members), entry)
    }
}

fn parameterless(level: usize, result: Type) -> Signature {
    Signature { level, generic: None, parameters: Vec::new(), result }
}
