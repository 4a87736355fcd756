//! The type system: assemblies, interned types and members, layout, dispatch and IL. It knows nothing of IR or knobs.
//!
//! Every entity is a small `Copy` handle with one identity, loaded when first asked for and never freed. Handles
//! compare by identity and have no order: sort by name, so that output does not depend on addresses.
//!
//! A type that cannot be loaded is a handle too ([`TypeKind::Broken`]). A missing assembly therefore matters only to
//! code that really needs it, and queries about hierarchies need not return errors.

mod assembly;
mod casting;
mod definitions;
mod deployment;
mod dispatch;
mod field;
mod handle;
pub mod il;
mod image;
mod interface_dispatch;
mod layout;
mod marshalling;
mod method;
mod names;
mod overlay;
mod pdb;
mod placement;
mod resources;
mod signature;
mod tokens;
mod ty;
mod universe;

use std::path::PathBuf;

pub use assembly::{Assembly, Origin};
pub use definitions::{FieldDef, GenericParameter, MethodDef, TypeDef, Variance};
pub use deployment::Deployment;
pub use field::Field;
pub use layout::{Layout, Leaf, Repr, Scalar};
pub use method::{ArrayAccessor, CallPoint, CallString, Method, MethodKind, Stub, Unresolved};
pub use pdb::SourceLine;
pub use signature::{Generics, Signature};
pub use tokens::{Member, Scope, Token};
pub use ty::{Primitive, Type, TypeKind};
pub use universe::{Core, Universe};

#[derive(Clone, Debug, PartialEq, Eq, Hash, thiserror::Error)]
pub enum Error {
    #[error("cannot read {}: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: String },
    #[error("{} is not a valid .NET assembly: {cause}", path.display())]
    Malformed { path: PathBuf, cause: String },
    #[error("{0}.dll is missing: it is neither beside the program nor in the framework")]
    MissingAssembly(String),
    #[error("{assembly} has no {member}")]
    MissingMember { assembly: String, member: String },
    #[error("the generic type {0} expands without end, or nests more than {max} deep", max = ty::MAX_NESTING)]
    EndlessGenerics(String),
}

pub type Result<T, E = Error> = std::result::Result<T, E>;
