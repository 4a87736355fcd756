//! The bodies of the stubs that stand between a delegate or virtual slot and a method.

use pgoc_abi::{ELEMENTS_OFFSET, FIELDS_OFFSET};
use pgoc_ir::{Access, Binary, Callee, Edge, Kind, Op, Place, Relation, Symbol, Terminator};
use pgoc_types::{Method, Stub, Type, Unresolved};

use super::operand::Operand;
use super::{Importer, Result};

impl Importer<'_> {
    pub fn stub(&mut self, stub: Stub, mut arguments: Vec<Operand>) -> Result<()> {
        // A stub stays out of the stack, so that a chain of tail calls through delegates does too.
        self.site.is_tail = !matches!(stub, Stub::Multicast(_));
        let result = match stub {
            Stub::Unboxing(target) => {
                arguments[0] = self.address_of(Place::at(arguments[0].scalar()?).plus(FIELDS_OFFSET)).into();
                self.call(target, &arguments)?
            }
            Stub::OpenStatic(target) => self.call(target, &arguments[1..])?,
            Stub::Multicast(invoke) => self.invoke_each(invoke, &arguments)?,
            Stub::Unresolved(declaration, class, cause) => return self.throw_unresolved(declaration, class, cause),
            Stub::Filter(..) | Stub::Clone(..) | Stub::Specialized(..) => unreachable!("it has IL"),
        };
        self.finish(result)
    }

    fn throw_unresolved(&mut self, declaration: Method, class: Type, cause: Unresolved) -> Result<()> {
        self.site.is_tail = false;
        let [interface, class] = [declaration.owner(), class].map(|ty| self.address(Symbol::Descriptor(ty)).into());
        let arguments = [self.text(declaration.name()), interface, class];
        self.call(self.universe.support_method("Pgoc.Helpers", &format!("Throw{cause}Method")), &arguments)?;
        self.end(Terminator::Unreachable);
        Ok(())
    }

    /// A multicast delegate is its own target, and has at least two members. Gives the last one's result.
    fn invoke_each(&mut self, invoke: Method, arguments: &[Operand]) -> Result<Operand> {
        let (ty, this) = (invoke.owner(), Place::at(arguments[0].scalar()?));
        let members = self.read(Access::I64, this.plus(ty.field("_invocationList")?.offset()?));
        let count = self.read(Access::I64, this.plus(ty.field("_invocationCount")?.offset()?));

        let [next, done] = [(); 2].map(|()| self.body.add_block());
        let (zero, index) = (self.integer(0, Kind::I64), self.body.add_parameter(next, Kind::I64));
        self.end(Terminator::Jump(Edge::new(next, [zero])));
        self.block = next;
        let offset = self.binary_constant(Binary::Multiply, index, 8);
        let member = self.binary(Binary::Add, members, offset);
        let mut forwarded =
            vec![self.value(Op::Load(Access::I64, Place::at(member).plus(ELEMENTS_OFFSET)), Kind::I64).into()];
        for argument in &arguments[1..] {
            forwarded.push(self.duplicate(argument)?);
        }
        self.site.is_in_loop = true;
        let result = self.call_as(Callee::Delegate(invoke), invoke, &forwarded)?;
        let following = self.binary_constant(Binary::Add, index, 1);
        let condition = self.compare(Relation::Less.signed(), following, count);
        self.end(Terminator::Branch { condition, yes: Edge::new(next, [following]), no: done.into() });
        self.block = done;
        Ok(result)
    }
}
