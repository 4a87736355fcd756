//! The rows and signatures by which an assembly names types and members.

use std::collections::HashMap;

use anyhow::{Context, Result, bail};
use dotnetdll::binary::metadata::index::{MemberRefParent, MethodDefOrRef, ResolutionScope, TypeDefOrRef};
use dotnetdll::binary::metadata::table::{self, HasKind};
use dotnetdll::binary::signature::compressed::Unsigned;
use indexmap::IndexMap;
use pgoc_types::{Assembly, Core, Field, Generics, Method, Token, Type, TypeDef, TypeKind};
use scroll::Pread;

use super::metadata::{Metadata, compressed};

// The codes of ECMA-335, II.23.1.16 and II.23.2.
const VOID: u8 = 0x01;
const STRING: u8 = 0x0e;
const POINTER: u8 = 0x0f;
const BY_REF: u8 = 0x10;
const VALUE_TYPE: u8 = 0x11;
const CLASS: u8 = 0x12;
const TYPE_PARAMETER: u8 = 0x13;
const MULTI_ARRAY: u8 = 0x14;
const GENERIC_INSTANCE: u8 = 0x15;
const TYPED_REFERENCE: u8 = 0x16;
const FUNCTION_POINTER: u8 = 0x1b;
const OBJECT: u8 = 0x1c;
const ARRAY: u8 = 0x1d;
const METHOD_PARAMETER: u8 = 0x1e;
const REQUIRED_MODIFIER: u8 = 0x1f;
const OPTIONAL_MODIFIER: u8 = 0x20;
const FIELD_SIGNATURE: u8 = 0x06;
const LOCALS_SIGNATURE: u8 = 0x07;
const ARGUMENTS_SIGNATURE: u8 = 0x0a;
const GENERIC_SIGNATURE: u8 = 0x10;

pub(crate) struct References {
    pub metadata: Metadata,
    own: Option<Assembly>,
    /// The rows that were added, by name.
    assemblies: IndexMap<&'static str, usize>,
    definitions: HashMap<TypeDef, TypeDefOrRef>,
    specifications: HashMap<Type, TypeDefOrRef>,
    members: HashMap<(TypeDefOrRef, String, Vec<u8>), Token>,
}

/// Whether a signature can be written for it. The type system keeps too little of a function pointer.
pub(crate) fn can_name(ty: Type) -> bool {
    !matches!(ty.kind(), TypeKind::FunctionPointer(_) | TypeKind::Broken(_))
        && ty.element().iter().chain(ty.arguments()).all(|&part| can_name(part))
}

fn push<T: HasKind>(table: &mut Vec<T>, row: T) -> Token {
    table.push(row);
    Token::new(T::kind() as u8, table.len())
}

impl References {
    pub(super) fn new(metadata: Metadata, own: Option<Assembly>) -> Self {
        let (assemblies, definitions, specifications, members) = Default::default();
        Self { metadata, own, assemblies, definitions, specifications, members }
    }

    /// The names of the assemblies to which a reference has been added.
    pub fn added_assemblies(&self) -> Vec<&'static str> {
        self.assemblies.keys().copied().collect()
    }

    pub fn assembly(&mut self, name: &'static str, version: [u16; 4], public_key: &[u8]) -> ResolutionScope {
        const HAS_WHOLE_KEY: u32 = 1;
        let metadata = &mut self.metadata;
        let add = || {
            let [major_version, minor_version, build_number, revision_number] = version;
            let row = table::AssemblyRef {
                major_version,
                minor_version,
                build_number,
                revision_number,
                flags: if public_key.is_empty() { 0 } else { HAS_WHOLE_KEY },
                public_key_or_token: metadata.add_blob(public_key),
                name: metadata.add_string(name),
                culture: 0.into(),
                hash_value: 0.into(),
            };
            push(&mut metadata.tables.assembly_ref, row).row() as usize
        };
        ResolutionScope::AssemblyRef(*self.assemblies.entry(name).or_insert_with(add))
    }

    pub fn add_type(&mut self, resolution_scope: ResolutionScope, namespace: &str, name: &str) -> TypeDefOrRef {
        let (type_namespace, type_name) = (self.metadata.add_string(namespace), self.metadata.add_string(name));
        let row = table::TypeRef { resolution_scope, type_name, type_namespace };
        TypeDefOrRef::TypeRef(push(&mut self.metadata.tables.type_ref, row).row() as usize)
    }

    fn definition(&mut self, definition: TypeDef) -> TypeDefOrRef {
        if let Some(&known) = self.definitions.get(&definition) {
            return known;
        }
        let row = self.existing_row(definition).unwrap_or_else(|| {
            let home = definition.assembly();
            match definition.enclosing().map(|outer| self.definition(outer)) {
                Some(TypeDefOrRef::TypeRef(outer)) => {
                    self.add_type(ResolutionScope::TypeRef(outer), "", definition.name())
                }
                _ => {
                    let scope = self.assembly(home.name(), home.version(), home.public_key());
                    self.add_type(scope, definition.namespace(), definition.name())
                }
            }
        });
        self.definitions.insert(definition, row);
        row
    }

    fn existing_row(&self, definition: TypeDef) -> Option<TypeDefOrRef> {
        let own = self.own?;
        if definition.assembly() == own {
            return Some(TypeDefOrRef::TypeDef(definition.token().row() as usize));
        }
        let rows = (1..).zip(&self.metadata.tables.type_ref);
        let namesakes = rows.filter(|(_, row)| self.metadata.has_string(row.type_name, definition.name()));
        let mut namesakes = namesakes.map(|(number, _)| TypeDefOrRef::TypeRef(number));
        namesakes.find(|&row| own.scope(Generics::NONE).ty(row.into()) == Ok(definition.typical()))
    }

    /// A type as an instruction or a row names it.
    pub fn ty(&mut self, ty: Type) -> Result<TypeDefOrRef> {
        if let TypeKind::Named(definition, []) = ty.kind() {
            return Ok(self.definition(definition));
        }
        if let Some(&known) = self.specifications.get(&ty) {
            return Ok(known);
        }
        let signature = self.encode(ty)?;
        let row = table::TypeSpec { signature: self.metadata.add_blob(&signature) };
        let row = TypeDefOrRef::TypeSpec(push(&mut self.metadata.tables.type_spec, row).row() as usize);
        self.specifications.insert(ty, row);
        Ok(row)
    }

    pub fn member(&mut self, owner: TypeDefOrRef, name: &str, signature: Vec<u8>) -> Token {
        let metadata = &mut self.metadata;
        *self.members.entry((owner, name.into(), signature)).or_insert_with_key(|(_, _, signature)| {
            let class = match owner {
                TypeDefOrRef::TypeDef(row) => MemberRefParent::TypeDef(row),
                TypeDefOrRef::TypeRef(row) => MemberRefParent::TypeRef(row),
                TypeDefOrRef::TypeSpec(row) => MemberRefParent::TypeSpec(row),
                TypeDefOrRef::Null => MemberRefParent::Null,
            };
            let row =
                table::MemberRef { class, name: metadata.add_string(name), signature: metadata.add_blob(signature) };
            push(&mut metadata.tables.member_ref, row)
        })
    }

    pub fn method(&mut self, method: Method) -> Result<Token> {
        let definition = method.definition().with_context(|| format!("{method} has no metadata"))?;
        let owner = self.ty(method.owner())?;
        let signature = self.import(definition.assembly(), definition.signature_blob())?;
        let generic = self.member(owner, method.name(), signature);
        self.instantiate(generic, method.arguments())
    }

    pub fn field(&mut self, field: Field) -> Result<Token> {
        let owner = self.ty(field.owner())?;
        let signature = self.import(field.owner().assembly(), field.definition().signature_blob())?;
        Ok(self.member(owner, field.name(), signature))
    }

    /// A referenced method over these type arguments, of which there may be none.
    pub fn instantiate(&mut self, member: Token, arguments: &[Type]) -> Result<Token> {
        if arguments.is_empty() {
            return Ok(member);
        }
        let signature = [vec![ARGUMENTS_SIGNATURE], self.encode_list(arguments)?].concat();
        let method = MethodDefOrRef::MemberRef(member.row() as usize);
        let row = table::MethodSpec { method, instantiation: self.metadata.add_blob(&signature) };
        Ok(push(&mut self.metadata.tables.method_spec, row))
    }

    pub fn locals(&mut self, types: &[Type]) -> Result<Token> {
        if types.is_empty() {
            return Ok(Token(0));
        }
        let signature = [vec![LOCALS_SIGNATURE], self.encode_list(types)?].concat();
        let row = table::StandAloneSig { signature: self.metadata.add_blob(&signature) };
        Ok(push(&mut self.metadata.tables.stand_alone_sig, row))
    }

    pub fn static_signature(&mut self, arity: usize, parameters: &[Type], result: Type) -> Result<Vec<u8>> {
        let mut bytes = if arity == 0 { vec![0] } else { [vec![GENERIC_SIGNATURE], compressed(arity)].concat() };
        bytes.extend(compressed(parameters.len()));
        for &ty in [result].iter().chain(parameters) {
            bytes.extend(self.encode(ty)?);
        }
        Ok(bytes)
    }

    fn encode_list(&mut self, types: &[Type]) -> Result<Vec<u8>> {
        let mut bytes = compressed(types.len());
        for &ty in types {
            bytes.extend(self.encode(ty)?);
        }
        Ok(bytes)
    }

    fn encode(&mut self, ty: Type) -> Result<Vec<u8>> {
        let special = [
            (Core::Void, VOID),
            (Core::String, STRING),
            (Core::Object, OBJECT),
            (Core::TypedReference, TYPED_REFERENCE),
        ];
        let special = special.into_iter().find(|&(core, _)| ty.is(core)).map(|(_, code)| code);
        if let Some(code) = special.or(ty.primitive().map(|it| it.signature_code())) {
            return Ok(vec![code]);
        }
        let parts = match ty.kind() {
            TypeKind::Named(definition, arguments) => {
                let named =
                    [vec![if ty.is_value_type() { VALUE_TYPE } else { CLASS }], self.encode_definition(definition)];
                match arguments {
                    [] => named.into(),
                    _ => vec![vec![GENERIC_INSTANCE], named.concat(), self.encode_list(arguments)?],
                }
            }
            TypeKind::Array(element) => vec![vec![ARRAY], self.encode(element)?],
            TypeKind::MultiArray(element, rank) => {
                let (rank, no_sizes, lower_bounds) = (rank as usize, vec![0], vec![0; rank as usize]);
                vec![
                    vec![MULTI_ARRAY],
                    self.encode(element)?,
                    compressed(rank),
                    no_sizes,
                    compressed(rank),
                    lower_bounds,
                ]
            }
            TypeKind::ByRef(element) => vec![vec![BY_REF], self.encode(element)?],
            TypeKind::Pointer(element) => vec![vec![POINTER], self.encode(element)?],
            TypeKind::TypeParameter(index) => vec![vec![TYPE_PARAMETER], compressed(index as usize)],
            TypeKind::MethodParameter(index) => vec![vec![METHOD_PARAMETER], compressed(index as usize)],
            TypeKind::FunctionPointer(_) | TypeKind::Broken(_) => bail!("{ty} has no signature"),
        };
        Ok(parts.concat())
    }

    fn encode_definition(&mut self, definition: TypeDef) -> Vec<u8> {
        let row = self.definition(definition);
        compressed((Token::from(row).row() as usize) << 2 | usize::from(matches!(row, TypeDefOrRef::TypeRef(_))))
    }

    /// Another assembly's signature of a field or method, with this one's tokens. A reference must match its member's
    /// custom modifiers, which a [`Type`] does not keep.
    fn import(&mut self, home: Assembly, signature: &[u8]) -> Result<Vec<u8>> {
        let mut import = Import { references: self, home, signature, position: 0, output: Vec::new() };
        import.member()?;
        Ok(import.output)
    }
}

struct Import<'a> {
    references: &'a mut References,
    home: Assembly,
    signature: &'a [u8],
    position: usize,
    output: Vec<u8>,
}

impl Import<'_> {
    fn member(&mut self) -> Result<()> {
        let kind = self.copy_number()? as u8;
        if kind & GENERIC_SIGNATURE != 0 {
            self.copy_number()?;
        }
        let parameters = if kind == FIELD_SIGNATURE { 0 } else { self.copy_number()? };
        (0..=parameters).try_for_each(|_| self.ty())
    }

    fn ty(&mut self) -> Result<()> {
        match self.copy_number()? as u8 {
            POINTER | BY_REF | ARRAY => self.ty(),
            VALUE_TYPE | CLASS => self.definition(),
            REQUIRED_MODIFIER | OPTIONAL_MODIFIER => self.definition().and_then(|()| self.ty()),
            TYPE_PARAMETER | METHOD_PARAMETER => self.copy_number().map(drop),
            FUNCTION_POINTER => self.member(),
            GENERIC_INSTANCE => {
                self.ty()?;
                (0..self.copy_number()?).try_for_each(|_| self.ty())
            }
            MULTI_ARRAY => {
                self.ty()?;
                let _rank = self.copy_number()?;
                for _sizes_then_bounds in 0..2 {
                    (0..self.copy_number()?).try_for_each(|_| self.copy_number().map(drop))?;
                }
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn definition(&mut self) -> Result<()> {
        let Unsigned(coded) = self.signature.gread(&mut self.position)?;
        let row = match coded & 3 {
            0 => TypeDefOrRef::TypeDef(coded as usize >> 2),
            1 => TypeDefOrRef::TypeRef(coded as usize >> 2),
            _ => TypeDefOrRef::Null,
        };
        let definition = self.home.scope(Generics::NONE).ty(row.into())?.definition();
        self.output.extend(self.references.encode_definition(definition.context("a signature is corrupt")?));
        Ok(())
    }

    /// A code is below 128, so it reads as a number too.
    fn copy_number(&mut self) -> Result<u32> {
        let start = self.position;
        let Unsigned(number) = self.signature.gread(&mut self.position)?;
        self.output.extend(&self.signature[start..self.position]);
        Ok(number)
    }
}
