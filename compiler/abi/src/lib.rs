//! What compiled code and the runtime agree on. The support library mirrors the descriptors in `Descriptor.cs`.
//!
//! **Objects** have CoreCLR's shape and size. A reference points at the type descriptor, with one header word before it:
//!
//! ```text
//!   -8  hash code (u32), lock count (u16), flags (u16)
//!    0  descriptor
//!    8  fields  |  string: length (u32), characters  |  array: length (u64), elements
//! ```
//!
//! An array of several dimensions has its lengths and then its lower bounds (i32 each) before its elements.
//!
//! **The image** lies below 2 GB at fixed addresses, so the tables hold addresses in 32 bits.

#![no_std]

pub const HEADER_SIZE: u32 = 8;
/// How far before the descriptor the flag of `GC.SuppressFinalize` lies.
pub const SUPPRESSED_FLAG_BELOW: usize = 1;
pub const FIELDS_OFFSET: u32 = 8;
pub const LENGTH_OFFSET: u32 = 8;
pub const CHARACTERS_OFFSET: u32 = 12;
pub const ELEMENTS_OFFSET: u32 = 16;
/// Counted with the header, like every size here.
pub const MIN_OBJECT_SIZE: u32 = 24;
/// Objects up to this size are allocated by inline code.
pub const MAX_INLINE_SIZE: u32 = 256;
/// A fault below this address is a use of a null reference.
pub const NULL_PAGE_SIZE: u32 = 4096;

/// The heap bytes taken by an object whose contents end `end` bytes after its descriptor.
pub const fn object_size(end: u64) -> u64 {
    let size = (HEADER_SIZE as u64 + end).next_multiple_of(8);
    if size < MIN_OBJECT_SIZE as u64 { MIN_OBJECT_SIZE as u64 } else { size }
}

/// Where the elements of an array with explicit bounds start.
pub const fn multi_elements_offset(rank: u32) -> u32 {
    ELEMENTS_OFFSET + 8 * rank
}

/// Describes a type. Its virtual slots follow it. Before it lie its cast bits: bit `n % 8` of the byte at `-1 - n / 8`
/// says whether it passes the program's `n`th type test.
#[repr(C)]
pub struct Descriptor {
    /// 0 unless it is an array or the string type. It comes first because the class library reads it there.
    pub element_size: u32,
    /// Where an instance's fields end, or its elements start.
    pub base_size: u32,
    pub reference_count: u32,
    /// `[u32]`: the offsets of references from the descriptor or, in an array, within each element.
    pub references: u32,
    /// `[u32]`, ended by 0: every descriptor in the image that an instance can be cast to.
    pub supertypes: u32,
    /// An array's element, a pointer's target, an enum's underlying type or a nullable's value.
    pub element: u32,
    pub type_object: u32,
    pub identity: u32,
}

/// What `System.Type` can tell about a type. Text is UTF-8 and lists are of addresses, each ended by 0.
#[repr(C)]
pub struct Identity {
    pub flags: u32,
    /// As `System.Reflection.TypeAttributes`.
    pub attributes: u32,
    /// As `CorElementType`. An enum has that of its underlying type.
    pub element_type: u32,
    pub rank: u32,
    /// The size of a local of this type.
    pub value_size: u32,
    pub name: u32,
    pub namespace: u32,
    pub assembly: u32,
    pub base: u32,
    pub enclosing: u32,
    pub definition: u32,
    pub arguments: u32,
    /// Of a generic definition, joined by commas.
    pub parameter_names: u32,
    pub enum_names: u32,
    /// `[u64]`, one for each name.
    pub enum_values: u32,
    /// The array types of it that the program can make.
    pub arrays: u32,
}

impl Identity {
    pub const VALUE_TYPE: u32 = 1 << 0;
    pub const ENUM: u32 = 1 << 1;
    pub const FLAGS_ENUM: u32 = 1 << 2;
    pub const NULLABLE: u32 = 1 << 3;
    pub const BY_REF_LIKE: u32 = 1 << 4;
    /// The program can make instances of it, so its virtual slots are filled.
    pub const CONSTRUCTED: u32 = 1 << 5;
    /// `Marshal.SizeOf` gives its `value_size`.
    pub const KEEPS_SIZE_WHEN_MARSHALLED: u32 = 1 << 6;
}

/// Zeroed memory for objects of one size. Both ends are offset by the header, so `next` is a ready reference.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Buffer {
    pub next: usize,
    pub end: usize,
}

pub const BUFFER_COUNT: usize = 52;

/// The state of a thread. There is only one so far.
#[repr(C)]
pub struct Context {
    /// Objects of up to [`MAX_INLINE_SIZE`] use the one at their size divided by 8.
    pub buffers: [Buffer; BUFFER_COUNT],
}

/// The registers that calls preserve, other than `rbp`: `rbx` and `r12` to `r15`.
pub const PRESERVED_COUNT: usize = 5;

/// The machine's state in one frame. The throwing stubs save it, and load it again to enter a handler.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Registers {
    pub preserved: [usize; PRESERVED_COUNT],
    pub rbp: usize,
    pub rsp: usize,
    pub rip: usize,
}

/// The size of a leaf's frame if it has none, and leaves `rbp` and `rsp` as it found them. It never catches or calls.
pub const FRAMELESS: u32 = u32::MAX;

/// A compiled method. Each other keeps `rbp` as its frame pointer, and leaves `rsp` alone after its prolog.
#[repr(C)]
pub struct Frame {
    pub start: u32,
    pub end: u32,
    /// From `rsp` up to `rbp`.
    pub size: u32,
    /// How far below `rbp` the prolog saved each preserved register, or 0.
    pub saved: [u32; PRESERVED_COUNT],
}

/// A call inside a `try`.
#[repr(C)]
pub struct ProtectedCall {
    pub return_address: u32,
    /// Entered with an [`Unwinding`] in `rax`.
    pub landing: u32,
    pub catchers: Table,
}

/// One throw, on its way to its handler. It is an object in the heap. A `finally` can throw while it waits, even the same
/// exception and past the same filters, so what the filters said is kept here and not in their frames.
#[repr(C)]
pub struct Unwinding {
    pub descriptor: usize,
    pub exception: usize,
    /// How many more filters on the way have declined the exception. Compiled code counts down as it passes each.
    pub declining_filters: usize,
}

/// A clause that can end the search for a handler.
#[repr(C)]
pub struct Catcher {
    /// A descriptor, or the code of a filter: `fn(shared locals, exception) -> bool`.
    pub test: u32,
    /// How far below `rbp` a filter's shared locals are. 0 for a type test.
    pub shared_locals: i32,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Table {
    pub start: u32,
    pub count: u32,
}

/// Where the counters are, as 64-bit words. An instrumented binary maps the file that `PGOC_COUNTS` names there, so its
/// counts are kept however it ends.
pub const COUNTS_ADDRESS: usize = 1 << 31;

/// The targets that one call has had, as a hash table of (address, count). An entry is free while its count is 0.
/// Targets that come after it is full are not counted.
pub type Histogram = [[u64; 2]; 32];

/// What the entry stub hands to the runtime.
#[repr(C)]
pub struct Program {
    /// `[Frame]`, by address.
    pub frames: Table,
    /// `[ProtectedCall]`, by address.
    pub protected_calls: Table,
    /// `[usize]`: the static fields that may hold references.
    pub roots: Table,
    /// `[u32]`: static constructors to run first, in order.
    pub initializers: Table,
    /// `[u32]`: the string literals, for `String.Intern`.
    pub literals: Table,
    /// `fn(process stack) -> exit code`.
    pub main: u32,
    pub throw_null_reference: u32,
    /// The bytes of the interpreter, if there is one. Its frames are like any other, but they are described by their
    /// position in bytecode, which is in `rbx`.
    pub interpreter: Table,
    /// Goes on interpreting at `rbx`.
    pub resume_interpreting: u32,
    /// `fn()`, or 0. Called before the process exits.
    pub before_exit: u32,
    /// How many versions of methods have been compiled since the program started.
    pub compiled_methods: u32,
    /// For how long some method has been waiting for its code, in all. It grows while one waits.
    pub compiling_microseconds: u32,
}
