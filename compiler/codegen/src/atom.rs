//! The pieces that an image is made of, and the references between them.

use std::fmt;
use std::sync::Arc;

use pgoc_ir::Symbol;
use pgoc_types::{Method, Type};

/// Anything that has an address in the image.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    Symbol(Symbol),
    /// What `Helper::RunStaticConstructor` is given. Its first word is non-zero once the constructor has begun.
    Initialization(Type),
    Identity(Type),
    /// UTF-8, ended by a zero.
    Text(Arc<str>),
    /// The `pgoc_abi::Program`, followed by its tables.
    Program,
    /// Where the dynamic linker leaves the address of a math function.
    Import(&'static str),
    Stub(Stub),
    Runtime(&'static str),
}

/// Hand-written machine code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Stub {
    #[strum(to_string = "_start")]
    Start,
    /// `(size class)`. Preserves every register, so that the fast path of allocation spills nothing for its sake.
    #[strum(to_string = "allocate_slow_path")]
    Refill,
    /// `(descriptor, length) -> array`. Throws if it cannot.
    AllocateArray,
    /// `(exception)`
    Throw,
    /// `(exception)`
    Resume,
    #[strum(to_string = "{0}@plt")]
    Math(&'static str),
}

impl Target {
    pub fn trap_text(method: Method, reason: &str) -> Self {
        Self::Text(format!("{reason}\n    in {method}").into())
    }
}

impl From<Symbol> for Target {
    fn from(symbol: Symbol) -> Self {
        Self::Symbol(symbol)
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Symbol(symbol) => symbol.fmt(f),
            Self::Initialization(ty) => write!(f, "initialized({ty})"),
            Self::Identity(ty) => write!(f, "identity({ty})"),
            Self::Text(_) => write!(f, "text"),
            Self::Program => write!(f, "program"),
            Self::Import(name) => write!(f, "{name}@got"),
            Self::Stub(stub) => stub.fmt(f),
            Self::Runtime(name) => name.fmt(f),
        }
    }
}

/// Four bytes that depend on an address. The image lies below 2 GB, so they also serve as the low half of a pointer.
#[derive(Clone, Debug)]
pub struct Fixup {
    pub offset: u32,
    pub target: Target,
    pub addend: i64,
    pub form: Form,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Absolute,
    /// Counted from the four bytes themselves.
    Relative,
    /// Likewise, in an instruction that goes there.
    Call,
}

impl Fixup {
    /// `start` is the address of the atom's first byte.
    pub fn apply(&self, bytes: &mut [u8], start: u64, target_address: u64) {
        let base = if self.form == Form::Absolute { 0 } else { start + u64::from(self.offset) };
        let value = target_address as i64 + self.addend - base as i64;
        bytes[self.offset as usize..][..4].copy_from_slice(&(value as i32).to_le_bytes());
    }
}

#[derive(Clone, Debug, Default)]
pub struct Atom {
    pub bytes: Vec<u8>,
    /// Where in the bytes its address points.
    pub origin: u32,
    pub fixups: Vec<Fixup>,
    /// It may hold references to the heap.
    pub is_root: bool,
}

impl Atom {
    /// `before` and `after` bytes of zeros around its origin.
    pub fn zeroed(before: u32, after: usize) -> Self {
        Self { bytes: vec![0; before as usize + after], origin: before, ..Self::default() }
    }

    /// Offsets here are from the origin.
    pub fn put(&mut self, offset: usize, number: u32) {
        self.bytes[self.origin as usize + offset..][..4].copy_from_slice(&number.to_le_bytes());
    }

    pub fn point(&mut self, offset: usize, target: impl Into<Target>, addend: usize) {
        let (offset, target) = (self.origin + offset as u32, target.into());
        self.fixups.push(Fixup { offset, target, addend: addend as i64, form: Form::Absolute });
    }

    /// Adds zeros at the end, aligned to 8, and gives their offset.
    pub fn grow(&mut self, bytes: usize) -> usize {
        let start = self.bytes.len().next_multiple_of(8);
        self.bytes.resize(start + bytes, 0);
        start - self.origin as usize
    }

    /// Adds a list of addresses, ended by a zero, and gives its offset.
    pub fn append_list(&mut self, targets: impl ExactSizeIterator<Item = Target>) -> usize {
        let start = self.grow(4 * (targets.len() + 1));
        targets.enumerate().for_each(|(index, target)| self.point(start + 4 * index, target, 0));
        start
    }
}
