//! The IL of a helper:
//!
//! ```text
//! if (typeof(T) == typeof(int))
//!     if (d._methodPtr == &Target) return Target(d._target, x);
//! return d.Invoke(x);
//! ```
//!
//! The tests of type parameters fold in each instantiation. A null delegate throws at its first field, as `Invoke` would.

use anyhow::Result;
use indexmap::IndexSet;
use itertools::Itertools;
use pgoc_types::{Core, Field, Method, Token, Type, TypeKind};

use crate::delegates::DelegateLayout;
use crate::edit::References;
use crate::helper::{Condition, Helper};
use crate::plan::Guard;

/// Named as in ECMA-335. A two-byte opcode has `0xfe` as its high byte.
#[derive(Clone, Copy)]
#[repr(u16)]
enum Opcode {
    LdargS = 0x0e,
    Call = 0x28,
    Ret = 0x2a,
    Brfalse = 0x39,
    Brtrue = 0x3a,
    BneUn = 0x40,
    Callvirt = 0x6f,
    Ldobj = 0x71,
    Isinst = 0x75,
    Ldfld = 0x7b,
    Ldtoken = 0xd0,
    Ldftn = 0xfe06,
    Ldarg = 0xfe09,
    Ldarga = 0xfe0a,
    Ldloca = 0xfe0d,
    Stloc = 0xfe0e,
}

/// A branch whose target is not yet known, as the position of its operand.
struct Branch(usize);

struct Writer<'a> {
    references: &'a mut References,
    code: Vec<u8>,
    locals: IndexSet<Type>,
}

/// The whole body, with its header.
pub(crate) fn helper_body(
    helper: &Helper<'_>,
    layout: &DelegateLayout,
    references: &mut References,
) -> Result<Vec<u8>> {
    let mut writer = Writer { references, code: Vec::new(), locals: IndexSet::new() };
    for (conditions, guards) in &helper.guards.iter().chunk_by(|guard| helper.conditions(guard)) {
        let others: Vec<_> = (0..).zip(conditions).map(|(index, it)| writer.test(helper, index, it)).try_collect()?;
        for guard in guards {
            writer.guard(helper.invoke, guard, layout)?;
        }
        writer.land(others);
    }
    let arguments = helper.invoke.argument_types().count();
    (0..arguments).for_each(|index| writer.load_argument(index));
    writer.with_method(Opcode::Callvirt, helper.invoke)?;
    writer.emit(Opcode::Ret, &[]);
    writer.finish(arguments as u16 + 1)
}

/// The body of a constructor that only calls that of its base class.
pub(crate) fn constructor_body(base: Method, references: &mut References) -> Result<Vec<u8>> {
    let mut writer = Writer { references, code: Vec::new(), locals: IndexSet::new() };
    writer.load_argument(0);
    writer.with_method(Opcode::Call, base)?;
    writer.emit(Opcode::Ret, &[]);
    writer.finish(1)
}

/// Whether a value of this type is passed in a way that depends on the helper's type arguments.
fn varies(ty: Type) -> bool {
    matches!(ty.kind(), TypeKind::MethodParameter(_)) || (ty.is_open() && ty.is_value_type())
}

impl Writer<'_> {
    /// Gives the branch that is taken if the type parameter does not meet the condition.
    fn test(&mut self, helper: &Helper<'_>, index: u32, condition: Condition) -> Result<Branch> {
        let universe = helper.invoke.universe();
        let type_class = universe.core(Core::Type);
        self.type_of(universe.intern(TypeKind::MethodParameter(index)))?;
        Ok(match condition {
            Condition::IsReference => {
                self.with_method(Opcode::Callvirt, type_class.method("get_IsValueType")?)?;
                self.branch(Opcode::Brtrue)
            }
            Condition::Is(argument) => {
                self.type_of(argument)?;
                self.with_method(Opcode::Call, type_class.method("op_Equality")?)?;
                self.branch(Opcode::Brfalse)
            }
        })
    }

    fn type_of(&mut self, ty: Type) -> Result<()> {
        self.with_type(Opcode::Ldtoken, ty)?;
        self.with_method(Opcode::Call, ty.universe().core(Core::Type).method("GetTypeFromHandle")?)
    }

    fn guard(&mut self, invoke: Method, guard: &Guard, layout: &DelegateLayout) -> Result<()> {
        let fields = layout.fields(guard.binding)?;
        self.load_field(fields.method)?;
        self.with_method(Opcode::Ldftn, guard.target)?;
        let mut misses = vec![self.branch(Opcode::BneUn)];
        if let Some(target) = fields.target {
            if let Some(class) = guard.class {
                self.load_field(target)?;
                self.with_type(Opcode::Isinst, class)?;
                misses.push(self.branch(Opcode::Brfalse));
            }
            self.load_field(target)?;
        }
        self.call_and_return(invoke, guard.target, usize::from(fields.target.is_some()))?;
        self.land(misses);
        Ok(())
    }

    /// The target's first `loaded` arguments are on the stack. A value whose type varies goes through its address,
    /// which keeps the IL valid even in an instantiation where it cannot run.
    fn call_and_return(&mut self, invoke: Method, target: Method, loaded: usize) -> Result<()> {
        let object = invoke.universe().core(Core::Object);
        let erased = |ty: Type| if ty.is_reference() { object } else { ty };
        let signature = invoke.signature();
        for (index, (&passed, taken)) in
            (1..).zip(signature.parameters.iter().zip(target.argument_types().skip(loaded)))
        {
            if varies(passed) {
                self.with_index(Opcode::Ldarga, index);
                self.with_type(Opcode::Ldobj, erased(taken))?;
            } else {
                self.load_argument(index);
            }
        }
        self.with_method(Opcode::Call, target)?;
        if varies(signature.result) {
            let (local, _) = self.locals.insert_full(erased(target.signature().result));
            self.with_index(Opcode::Stloc, local);
            self.with_index(Opcode::Ldloca, local);
            self.with_type(Opcode::Ldobj, signature.result)?;
        }
        self.emit(Opcode::Ret, &[]);
        Ok(())
    }

    fn load_field(&mut self, field: Field) -> Result<()> {
        self.load_argument(0);
        let token = self.references.field(field)?;
        self.emit(Opcode::Ldfld, &token.0.to_le_bytes());
        Ok(())
    }

    fn load_argument(&mut self, index: usize) {
        match u8::try_from(index) {
            Ok(short) => self.emit(Opcode::LdargS, &[short]),
            Err(_) => self.with_index(Opcode::Ldarg, index),
        }
    }

    fn with_index(&mut self, opcode: Opcode, index: usize) {
        self.emit(opcode, &(index as u16).to_le_bytes());
    }

    fn with_type(&mut self, opcode: Opcode, ty: Type) -> Result<()> {
        let token = Token::from(self.references.ty(ty)?);
        self.emit(opcode, &token.0.to_le_bytes());
        Ok(())
    }

    fn with_method(&mut self, opcode: Opcode, method: Method) -> Result<()> {
        let token = self.references.method(method)?;
        self.emit(opcode, &token.0.to_le_bytes());
        Ok(())
    }

    fn branch(&mut self, opcode: Opcode) -> Branch {
        self.emit(opcode, &[0; 4]);
        Branch(self.code.len() - 4)
    }

    /// Makes the branches lead to the next instruction.
    fn land(&mut self, branches: Vec<Branch>) {
        for Branch(operand) in branches {
            let distance = (self.code.len() - operand - 4) as u32;
            self.code[operand..operand + 4].copy_from_slice(&distance.to_le_bytes());
        }
    }

    fn emit(&mut self, opcode: Opcode, operand: &[u8]) {
        let [prefix, byte] = (opcode as u16).to_be_bytes();
        self.code.extend((prefix != 0).then_some(prefix));
        self.code.push(byte);
        self.code.extend(operand);
    }

    fn finish(self, max_stack: u16) -> Result<Vec<u8>> {
        // It has three words, and leaves the locals unzeroed, since each is written before it is read.
        const FAT_HEADER: u16 = 0x3003;
        let locals = self.references.locals(&self.locals.into_iter().collect_vec())?;
        let size = self.code.len() as u32;
        Ok([
            &FAT_HEADER.to_le_bytes()[..],
            &max_stack.to_le_bytes(),
            &size.to_le_bytes(),
            &locals.0.to_le_bytes(),
            &self.code,
        ]
        .concat())
    }
}
