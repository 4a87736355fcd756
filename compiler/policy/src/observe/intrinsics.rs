//! The library methods that RyuJIT expands itself, grouped by what a call to one promises the inliner.

use pgoc_types::Method;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Intrinsic {
    /// Gives a constant, like `Sse2.IsSupported`.
    Constant,
    /// Gives a constant if this many operands are constants, like `typeof(T) == typeof(int)`.
    FoldsWithOperands(usize),
    /// Folds on a constant, and is otherwise an ordinary call, like `Math.Sin`.
    LibraryMath,
    /// Disappears or simplifies, but gives no constant, like `Comparer<T>.Default`.
    Simplifies,
    IsKnownConstant,
    SpanIndexer,
    /// Its last operand is a length.
    MemoryOperation,
    /// Becomes a few instructions, like `Unsafe.Add`, or a constant that RyuJIT's scan does not foresee, like
    /// `IsReferenceOrContainsReferences`.
    Other,
}

impl Intrinsic {
    pub fn of(method: Method) -> Option<Self> {
        let definition = method.definition().filter(|it| it.assembly() == method.universe().core_library())?;
        let owner = definition.owner();
        let is_hardware = owner.namespace().starts_with("System.Runtime.Intrinsics");
        // An instruction set is marked as a whole.
        let is_marked = definition.has_attribute("IntrinsicAttribute")
            || (is_hardware && owner.has_attribute("IntrinsicAttribute"));
        is_marked.then(|| Self::named(owner.name(), definition.name(), method.argument_types().count()))
    }

    fn named(owner: &str, method: &str, operands: usize) -> Self {
        match (owner, method) {
            (_, "get_IsSupported" | "get_IsHardwareAccelerated" | "get_Count") | ("Unsafe", "SizeOf") => Self::Constant,
            ("RuntimeHelpers", "IsKnownConstant") => Self::IsKnownConstant,
            ("Comparer`1" | "EqualityComparer`1", "get_Default") | ("Enum", "HasFlag") | ("GC", "KeepAlive") => {
                Self::Simplifies
            }
            ("Span`1" | "ReadOnlySpan`1", "get_Item") => Self::SpanIndexer,
            ("SpanHelpers" | "Buffer", "Memmove" | "SequenceEqual" | "ClearWithoutReferences") => Self::MemoryOperation,
            ("Type" | "BitOperations" | "BinaryPrimitives", _) | ("String", "get_Length" | "get_Chars") => {
                Self::FoldsWithOperands(operands)
            }
            ("Math" | "MathF", _) if HAVE_INSTRUCTIONS.contains(&method) => Self::FoldsWithOperands(operands),
            ("Math" | "MathF", _) => Self::LibraryMath,
            _ => Self::Other,
        }
    }
}

/// The mathematical functions that x64 computes without a call.
const HAVE_INSTRUCTIONS: [&str; 9] =
    ["Abs", "Ceiling", "Floor", "FusedMultiplyAdd", "Max", "Min", "Round", "Sqrt", "Truncate"];
