using System.Runtime;

namespace Pgoc;

/// <summary>The collector has one generation, and never moves an object.</summary>
[Overlay("System.GC")]
static class GCOverlay
{
    const int OldestGeneration = 2;

    public static void _Collect(int generation, int mode, bool lowMemoryPressure) => Runtime.Collect();
    public static int _CollectionCount(int generation, int special) => (int)Runtime.Collections();
    public static int GetMaxGeneration() => OldestGeneration;
    public static int GetGenerationInternal(object instance) => 0;
    public static long GetTotalMemory() => Runtime.HeapBytes();
    public static long GetAllocatedBytesForCurrentThread() => Runtime.AllocatedBytes();
    public static long GetTotalAllocatedBytes(bool precise) => Runtime.AllocatedBytes();
    public static T[] AllocateArray<T>(int length, bool pinned) => new T[length];
    public static T[] AllocateUninitializedArray<T>(int length, bool pinned) => new T[length];
    public static void AddMemoryPressure(long bytesAllocated) => ArgumentOutOfRangeException.ThrowIfNegativeOrZero(bytesAllocated);
    public static void RemoveMemoryPressure(long bytesAllocated) => AddMemoryPressure(bytesAllocated);
    public static void WaitForPendingFinalizers() => Finalizers.RunAsked();
    public static void SuppressFinalize(object obj) => Finalizers.Suppress(obj);
    public static void ReRegisterForFinalize(object obj) => Finalizers.ReRegister(obj);
}

// The modes are remembered, and change nothing.
[Overlay("System.Runtime.GCSettings")]
static class GCSettingsOverlay
{
    public static bool IsServerGC => false;
    public static GCLatencyMode LatencyMode { get => Modes.Latency; set => Modes.Latency = value; }
    public static GCLargeObjectHeapCompactionMode GetLOHCompactionMode() => Modes.Compaction;
    public static void SetLOHCompactionMode(GCLargeObjectHeapCompactionMode mode) => Modes.Compaction = mode;

    static class Modes
    {
        public static GCLatencyMode Latency =
            AppContext.TryGetSwitch("System.GC.Concurrent", out bool isConcurrent) && !isConcurrent ? GCLatencyMode.Batch : GCLatencyMode.Interactive;
        public static GCLargeObjectHeapCompactionMode Compaction = GCLargeObjectHeapCompactionMode.Default;
    }
}

[Overlay("System.Runtime.InteropServices.GCHandle")]
unsafe struct GCHandleOverlay
{
    public static nint InternalAlloc(object? target, GCHandleType type) => Runtime.NewHandle(target, null, type switch
    {
        GCHandleType.Weak => HandleKind.Weak,
        GCHandleType.WeakTrackResurrection => HandleKind.LongWeak,
        _ => HandleKind.Strong,
    });

    public static void InternalFree(nint handle) => Runtime.FreeHandle(handle);
    public static void InternalSet(nint handle, object? target) => Runtime.TargetOf(handle) = target;

    public static object? InternalCompareExchange(nint handle, object? target, object? expected) =>
        Interlocked.CompareExchange(ref Runtime.TargetOf(handle), target, expected);
}

[Overlay("System.Runtime.DependentHandle")]
unsafe struct DependentHandleOverlay
{
    public static nint InternalAlloc(object? target, object? dependent) => Runtime.NewHandle(target, Intrinsics.AddressOf(dependent), HandleKind.LongWeak);
    public static nint InternalAllocWithGCTransition(object? target, object? dependent) => InternalAlloc(target, dependent);
    public static object? InternalGetDependent(nint handle) => Runtime.TargetOf(handle) is null ? null : Runtime.DependentOf(handle);
    public static void InternalSetDependent(nint handle, object? dependent) => Runtime.DependentOf(handle) = dependent;
    public static void InternalSetTargetToNull(nint handle) => Runtime.TargetOf(handle) = Runtime.DependentOf(handle) = null;
    public static void InternalFreeWithGCTransition(nint handle) => Runtime.FreeHandle(handle);

    public static object? InternalGetTargetAndDependent(nint handle, out object? dependent)
    {
        dependent = InternalGetDependent(handle);
        return Runtime.TargetOf(handle);
    }

    // False sends the library to the method above.
    public static bool InternalFree(nint handle) => false;
}

// There are no COM objects.
[Overlay("System.ComAwareWeakReference+ComInfo")]
abstract class ComInfoOverlay
{
    public static ComInfoOverlay? FromObject(object? target) => null;
}
