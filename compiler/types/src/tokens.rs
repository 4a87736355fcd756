//! Resolves metadata tokens to types, methods and fields.

use dotnetdll::binary::metadata::index::{MemberRefParent, MethodDefOrRef, ResolutionScope, TypeDefOrRef};
use dotnetdll::binary::metadata::table::MemberRef;

use crate::handle::memo_in;
use crate::image::row;
use crate::signature::SignatureReader;
use crate::{
    ArrayAccessor, Assembly, Error, Field, FieldDef, Generics, Method, MethodDef, Result, Signature, Type, TypeDef,
};

/// A table number in the top byte, and a row below it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Token(pub u32);

impl Token {
    pub(crate) const NONE: Self = Self(0);
    pub(crate) const TYPE_REF: u8 = 0x01;
    pub(crate) const TYPE_DEF: u8 = 0x02;
    pub(crate) const FIELD: u8 = 0x04;
    pub(crate) const METHOD_DEF: u8 = 0x06;
    const MEMBER_REF: u8 = 0x0a;
    const TYPE_SPEC: u8 = 0x1b;
    const METHOD_SPEC: u8 = 0x2b;

    pub fn new(table: u8, row: usize) -> Self {
        Self(u32::from(table) << 24 | row.min(0xff_ffff) as u32)
    }

    fn table(self) -> u8 {
        (self.0 >> 24) as u8
    }

    pub fn row(self) -> u32 {
        self.0 & 0xff_ffff
    }
}

impl From<TypeDefOrRef> for Token {
    fn from(index: TypeDefOrRef) -> Self {
        match index {
            TypeDefOrRef::TypeDef(row) => Self::new(Self::TYPE_DEF, row),
            TypeDefOrRef::TypeRef(row) => Self::new(Self::TYPE_REF, row),
            TypeDefOrRef::TypeSpec(row) => Self::new(Self::TYPE_SPEC, row),
            TypeDefOrRef::Null => Self::NONE,
        }
    }
}

impl From<MethodDefOrRef> for Token {
    fn from(index: MethodDefOrRef) -> Self {
        match index {
            MethodDefOrRef::MethodDef(row) => Self::new(Self::METHOD_DEF, row),
            MethodDefOrRef::MemberRef(row) => Self::new(Self::MEMBER_REF, row),
            MethodDefOrRef::Null => Self::NONE,
        }
    }
}

/// What `ldtoken` can name.
#[derive(Clone, Copy, Debug)]
pub enum Member {
    Type(Type),
    Method(Method),
    Field(Field),
}

/// Where a token is read: in an assembly, under generic arguments.
#[derive(Clone, Copy, Debug)]
pub struct Scope {
    pub assembly: Assembly,
    pub generics: Generics,
}

impl Assembly {
    pub fn scope(self, generics: Generics) -> Scope {
        Scope { assembly: self, generics }
    }

    fn bad_token(self, token: Token) -> Error {
        self.malformed(format!("a bad token {:#010x}", token.0))
    }

    fn row_of<T>(self, table: &'static [T], token: Token) -> Result<&'static T> {
        row(table, token.row() as usize).ok_or_else(|| self.bad_token(token))
    }

    pub(crate) fn type_def(self, token: Token) -> Result<TypeDef> {
        match token.table() {
            Token::TYPE_DEF => {
                self.row_of(&self.image().tables.type_def, token)?;
                TypeDef { assembly: self, row: token.row() }.real()
            }
            Token::TYPE_REF => memo_in(&self.0.resolved_type_refs, token.row(), || self.resolve_type_ref(token, 0)),
            _ => Err(self.bad_token(token)),
        }
    }

    fn resolve_type_ref(self, token: Token, depth: u32) -> Result<TypeDef> {
        const MAX_NESTING: u32 = 64;
        let image = self.image();
        let reference = self.row_of(&image.tables.type_ref, token)?;
        let (namespace, name) = (image.string(reference.type_namespace), image.string(reference.type_name));
        match reference.resolution_scope {
            ResolutionScope::AssemblyRef(assembly) => self.reference(assembly)?.top_level_type(namespace, name),
            ResolutionScope::TypeRef(outer) if depth < MAX_NESTING => {
                let outer = self.resolve_type_ref(Token::new(Token::TYPE_REF, outer), depth + 1)?;
                outer.assembly.nested_type(outer, namespace, name)
            }
            _ => self.top_level_type(namespace, name),
        }
    }

    /// The name of a method, without resolving it.
    pub(crate) fn method_name(self, token: Token) -> Option<&'static str> {
        let image = self.image();
        let name = match token.table() {
            Token::METHOD_DEF => row(&image.tables.method_def, token.row() as usize)?.name,
            _ => row(&image.tables.member_ref, token.row() as usize)?.name,
        };
        Some(image.string(name))
    }
}

impl Scope {
    pub fn ty(self, token: Token) -> Result<Type> {
        self.type_or_broken(token).checked()
    }

    pub(crate) fn type_or_broken(self, token: Token) -> Type {
        let assembly = self.assembly;
        assembly.universe().type_or_broken(if token.table() == Token::TYPE_SPEC {
            let spec = assembly.row_of(&assembly.image().tables.type_spec, token);
            spec.and_then(|spec| {
                SignatureReader::read(self, assembly.image().blob(spec.signature), SignatureReader::ty)
            })
        } else {
            assembly.type_def(token).map(TypeDef::typical)
        })
    }

    pub fn method(self, token: Token) -> Result<Method> {
        let assembly = self.assembly;
        let image = assembly.image();
        match token.table() {
            Token::METHOD_DEF => {
                assembly.row_of(&image.tables.method_def, token)?;
                let definition = MethodDef { assembly, row: token.row() }.real()?;
                Ok(definition.on(definition.owner().typical()))
            }
            Token::MEMBER_REF => self.method_reference(token),
            Token::METHOD_SPEC => {
                let spec = assembly.row_of(&image.tables.method_spec, token)?;
                let generic = self.method(spec.method.into())?;
                let arguments = SignatureReader::read(self, image.blob(spec.instantiation), SignatureReader::list)?;
                arguments.iter().try_for_each(|argument| argument.checked().map(drop))?;
                let definition = generic.definition().filter(|definition| definition.arity() == arguments.len());
                Ok(definition.ok_or_else(|| assembly.bad_token(token))?.instantiate(generic.owner(), &arguments))
            }
            _ => Err(assembly.bad_token(token)),
        }
    }

    fn member_reference(self, token: Token) -> Result<(&'static MemberRef, Type, &'static str)> {
        let image = self.assembly.image();
        let member = self.assembly.row_of(&image.tables.member_ref, token)?;
        let parent = match member.class {
            MemberRefParent::TypeDef(row) => Token::new(Token::TYPE_DEF, row),
            MemberRefParent::TypeRef(row) => Token::new(Token::TYPE_REF, row),
            MemberRefParent::TypeSpec(row) => Token::new(Token::TYPE_SPEC, row),
            _ => return Err(self.assembly.malformed("a call with variable arguments, or into another module")),
        };
        Ok((member, self.ty(parent)?, image.string(member.name)))
    }

    fn method_reference(self, token: Token) -> Result<Method> {
        let assembly = self.assembly;
        let (member, parent, name) = self.member_reference(token)?;
        let missing = || parent.assembly().missing(format!("method {parent}:{name} with the signature in {assembly}"));
        let open = assembly.scope(Generics::NONE);
        let signature =
            || SignatureReader::read(open, assembly.image().blob(member.signature), SignatureReader::method);
        let Some(parent_definition) = parent.definition() else {
            let accessor = ArrayAccessor::named(name, signature()?.0.parameters.len()).filter(|_| parent.is_array());
            return accessor.map(|accessor| Method::array_accessor(parent, accessor)).ok_or_else(missing);
        };
        let definition = memo_in(&assembly.0.resolved_method_refs, token.row(), || {
            let (signature, arity) = signature()?;
            // The signature is in terms of the declaring type's own parameters.
            let declared = |owner: TypeDef| owner.find_method(name, &signature, arity);
            let inherited = || parent.ancestors().skip(1).filter_map(Type::definition).find_map(declared);
            let helper = || parent_definition.overlays().find_map(declared);
            declared(parent_definition).or_else(helper).or_else(inherited).ok_or_else(missing)
        })?;
        Ok(definition.on(parent.ancestor(definition.owner()).ok_or_else(missing)?))
    }

    pub fn field(self, token: Token) -> Result<Field> {
        let assembly = self.assembly;
        let (owner, name) = match token.table() {
            Token::FIELD => {
                assembly.row_of(&assembly.image().tables.field, token)?;
                let definition = FieldDef { assembly, row: token.row() };
                let owner = definition.declared_owner().real()?;
                if owner.assembly == assembly {
                    return Ok(Field::new(definition, owner.typical()));
                }
                (owner.typical(), definition.name())
            }
            Token::MEMBER_REF => self.member_reference(token).map(|(_, parent, name)| (parent, name))?,
            _ => return Err(assembly.bad_token(token)),
        };
        owner.field(name)
    }

    pub fn member(self, token: Token) -> Result<Member> {
        const FIELD_SIGNATURE: u8 = 0x06;
        let image = self.assembly.image();
        let is_field_reference = || {
            let member = row(&image.tables.member_ref, token.row() as usize);
            member.is_some_and(|member| image.blob(member.signature).first() == Some(&FIELD_SIGNATURE))
        };
        match token.table() {
            Token::TYPE_DEF | Token::TYPE_REF | Token::TYPE_SPEC => self.ty(token).map(Member::Type),
            Token::FIELD => self.field(token).map(Member::Field),
            Token::MEMBER_REF if is_field_reference() => self.field(token).map(Member::Field),
            _ => self.method(token).map(Member::Method),
        }
    }

    pub fn string(self, token: Token) -> Result<Vec<u16>> {
        self.assembly.image().user_string(token.row()).ok_or_else(|| self.assembly.bad_token(token))
    }

    /// The signature of a `calli`.
    pub fn call_signature(self, token: Token) -> Result<Signature> {
        self.stand_alone(token, SignatureReader::method).map(|(signature, _)| signature)
    }

    pub(crate) fn locals(self, token: Token) -> Result<Vec<(Type, bool)>> {
        if token.row() == 0 { Ok(Vec::new()) } else { self.stand_alone(token, SignatureReader::locals) }
    }

    fn stand_alone<T>(self, token: Token, read: fn(&mut SignatureReader) -> Option<T>) -> Result<T> {
        let image = self.assembly.image();
        SignatureReader::read(
            self,
            image.blob(self.assembly.row_of(&image.tables.stand_alone_sig, token)?.signature),
            read,
        )
    }
}

impl TypeDef {
    /// `signature` is in terms of this type's and the method's own generic parameters.
    pub(crate) fn find_method(self, name: &str, signature: &Signature, arity: usize) -> Option<MethodDef> {
        self.methods_named(name)
            .find(|method| method.arity() == arity && method.signature(Generics::NONE).as_ref() == Ok(signature))
    }
}

impl MethodDef {
    pub(crate) fn signature(self, generics: Generics) -> Result<Signature> {
        SignatureReader::read(self.assembly.scope(generics), self.signature_blob(), SignatureReader::method)
            .map(|(signature, _)| signature)
    }
}
