namespace Pgoc;

/// <summary>The functions in the runtime's <c>exports.rs</c> and <c>search.rs</c>, which describe them.</summary>
static unsafe class Runtime
{
    const string Library = "runtime";

    [DllImport(Library, EntryPoint = "pgo_new_object")] public static extern object NewObject(Descriptor* type);
    [DllImport(Library, EntryPoint = "pgo_new_array")] public static extern Array? NewArray(Descriptor* type, long length);
    [DllImport(Library, EntryPoint = "pgo_collect")] public static extern void Collect();
    [DllImport(Library, EntryPoint = "pgo_collections")] public static extern long Collections();
    [DllImport(Library, EntryPoint = "pgo_allocated_bytes")] public static extern long AllocatedBytes();
    [DllImport(Library, EntryPoint = "pgo_heap_bytes")] public static extern long HeapBytes();
    [DllImport(Library, EntryPoint = "pgo_new_handle")] public static extern nint NewHandle(object? target, void* dependent, HandleKind kind);
    [DllImport(Library, EntryPoint = "pgo_take_due_finalizer")] public static extern nint TakeDueFinalizer();
    [DllImport(Library, EntryPoint = "pgo_literal")] public static extern string? Literal(nint index);
    [DllImport(Library, EntryPoint = "pgo_free_handle")] public static extern void FreeHandle(nint handle);
    [DllImport(Library, EntryPoint = "pgo_compiled_methods")] public static extern int CompiledMethods();
    [DllImport(Library, EntryPoint = "pgo_compiling_microseconds")] public static extern uint CompilingMicroseconds();
    [DllImport(Library, EntryPoint = "pgo_trap")] public static extern void Trap(byte* reason);
    [DllImport(Library, EntryPoint = "pgo_exit")] public static extern void Exit(int code);
    [DllImport(Library, EntryPoint = "pgo_abort")] public static extern void Abort();
    [DllImport(Library, EntryPoint = "memmove")] public static extern void Move(ref byte to, ref byte from, nuint size);
    [DllImport(Library, EntryPoint = "pgo_find")] public static extern nuint Find(ref byte start, nuint bytes, int size, int a, int b, int c);
    [DllImport(Library, EntryPoint = "pgo_mismatch")] public static extern nuint Mismatch(ref byte left, ref byte right, nuint bytes);
    [DllImport(Library, EntryPoint = "memset")] public static extern void Fill(ref byte to, int value, nuint size);

    [DllImport(Library, EntryPoint = "pgo_system_call")]
    public static extern nint SystemCall(nint number, nint a, nint b, nint c, nint d, nint e);

    public static ref object? TargetOf(nint handle) => ref Unsafe.AsRef<object?>((void*)handle);
    public static ref object? DependentOf(nint handle) => ref Unsafe.Add(ref TargetOf(handle), 1);

    /// <summary>Ends the program, as any other unsupported code does.</summary>
    public static void Trap(string reason)
    {
        fixed (byte* text = Utf8.Terminated(reason))
            Trap(text);
    }
}

enum HandleKind { Weak, LongWeak, Strong, Finalizable }
