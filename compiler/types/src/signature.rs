//! Decodes signature blobs straight into interned types.

use dotnetdll::binary::signature::compressed;
use scroll::{LE, Pread};
use strum::VariantArray;

use crate::{Core, Primitive, Result, Scope, Token, Type, TypeKind};

/// The arguments that stand for a type's and a method's generic parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Generics {
    pub type_arguments: &'static [Type],
    pub method_arguments: &'static [Type],
}

impl Generics {
    /// Leaves every parameter as it is.
    pub const NONE: Self = Self { type_arguments: &[], method_arguments: &[] };
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    pub has_this: bool,
    /// Without `this`.
    pub parameters: Vec<Type>,
    pub result: Type,
}

/// A cursor over a blob. Every read gives `None` past the end.
pub(crate) struct BlobReader {
    bytes: &'static [u8],
    position: usize,
}

impl BlobReader {
    pub fn new(bytes: &'static [u8]) -> Self {
        Self { bytes, position: 0 }
    }

    fn byte(&mut self) -> Option<u8> {
        self.bytes.gread_with(&mut self.position, LE).ok()
    }

    pub fn int32(&mut self) -> Option<i32> {
        self.bytes.gread_with(&mut self.position, LE).ok()
    }

    fn number(&mut self) -> Option<u32> {
        self.bytes.gread(&mut self.position).ok().map(|compressed::Unsigned(number)| number)
    }

    pub fn text(&mut self) -> Option<&'static str> {
        let length = self.number()? as usize;
        std::str::from_utf8(self.bytes.gread_with(&mut self.position, length).ok()?).ok()
    }

    fn type_token(&mut self) -> Option<Token> {
        let coded = self.number()? as usize;
        let table = *[Token::TYPE_DEF, Token::TYPE_REF].get(coded & 3)?;
        Some(Token::new(table, coded >> 2))
    }
}

/// Custom modifiers are skipped: they change neither layout nor calls.
pub(crate) struct SignatureReader {
    blob: BlobReader,
    scope: Scope,
    depth: u32,
    /// Whether the local that is being read is marked so.
    is_pinned: bool,
}

impl SignatureReader {
    pub fn read<T>(scope: Scope, bytes: &'static [u8], read: impl FnOnce(&mut Self) -> Option<T>) -> Result<T> {
        read(&mut Self { blob: BlobReader::new(bytes), scope, depth: 0, is_pinned: false })
            .ok_or_else(|| scope.assembly.malformed("a corrupt signature"))
    }

    /// The signature, and the number of generic parameters.
    pub fn method(&mut self) -> Option<(Signature, usize)> {
        const GENERIC: u8 = 0x10;
        const HAS_THIS: u8 = 0x20;
        const EXPLICIT_THIS: u8 = 0x40;
        let convention = self.blob.byte()?;
        let arity = if convention & GENERIC == 0 { 0 } else { self.blob.number()? };
        let count = self.blob.number()?;
        let result = self.ty()?;
        let has_this = convention & (HAS_THIS | EXPLICIT_THIS) == HAS_THIS;
        Some((Signature { has_this, parameters: self.types(count)?, result }, arity as usize))
    }

    pub fn field(&mut self) -> Option<Type> {
        self.blob.byte()?;
        self.ty()
    }

    /// The locals of a method body, each with whether it is pinned.
    pub fn locals(&mut self) -> Option<Vec<(Type, bool)>> {
        self.blob.byte()?;
        let local = |reader: &mut Self| {
            reader.is_pinned = false;
            Some((reader.ty()?, reader.is_pinned))
        };
        (0..self.blob.number()?).map(|_| local(self)).collect()
    }

    /// The arguments of a generic method.
    pub fn list(&mut self) -> Option<Vec<Type>> {
        self.blob.byte()?;
        let count = self.blob.number()?;
        self.types(count)
    }

    fn types(&mut self, count: u32) -> Option<Vec<Type>> {
        (0..count).map(|_| self.ty()).collect()
    }

    pub fn ty(&mut self) -> Option<Type> {
        const MAX_DEPTH: u32 = 128;
        self.depth += 1;
        let ty = if self.depth > MAX_DEPTH { None } else { self.element() };
        self.depth -= 1;
        ty
    }

    fn element(&mut self) -> Option<Type> {
        let universe = self.scope.assembly.universe();
        let Generics { type_arguments, method_arguments } = self.scope.generics;
        Some(match self.blob.byte()? {
            0x01 => universe.core(Core::Void),
            0x0e => universe.core(Core::String),
            0x0f => self.ty()?.pointer(),
            0x10 => self.ty()?.by_ref(),
            0x11 | 0x12 => self.scope.type_or_broken(self.blob.type_token()?),
            0x13 => self.parameter(type_arguments, TypeKind::TypeParameter)?,
            0x14 => self.multidimensional_array()?,
            0x15 => {
                self.blob.byte()?;
                let definition = self.scope.assembly.type_def(self.blob.type_token()?);
                let count = self.blob.number()?;
                let arguments = self.types(count)?;
                universe.type_or_broken(definition.map(|definition| definition.instantiate(&arguments)))
            }
            0x16 => universe.core(Core::TypedReference),
            0x1b => {
                let (Signature { mut parameters, result, .. }, _) = self.method()?;
                parameters.push(result);
                universe.intern(TypeKind::FunctionPointer(universe.type_list(&parameters)))
            }
            0x1c => universe.core(Core::Object),
            0x1d => self.ty()?.array(),
            0x1e => self.parameter(method_arguments, TypeKind::MethodParameter)?,
            0x1f | 0x20 => self.blob.number().and_then(|_modifier| self.ty())?,
            0x45 => {
                self.is_pinned = true;
                self.ty()?
            }
            code => universe.primitive(*Primitive::VARIANTS.iter().find(|it| it.signature_code() == code)?),
        })
    }

    fn parameter(&mut self, arguments: &[Type], open: fn(u32) -> TypeKind) -> Option<Type> {
        let index = self.blob.number()?;
        Some(
            arguments
                .get(index as usize)
                .copied()
                .unwrap_or_else(|| self.scope.assembly.universe().intern(open(index))),
        )
    }

    fn multidimensional_array(&mut self) -> Option<Type> {
        const MAX_RANK: u32 = 32;
        let element = self.ty()?;
        let rank = self.blob.number().filter(|rank| (1..=MAX_RANK).contains(rank))?;
        for _sizes_then_bounds in 0..2 {
            for _ in 0..self.blob.number()? {
                self.blob.number()?;
            }
        }
        Some(element.multi_array(rank))
    }
}
