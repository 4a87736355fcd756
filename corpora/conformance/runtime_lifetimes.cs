// Finalizers, weak references and native memory. Objects are made in bulk, so a few may outlive a conservative scan.
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

const int Count = 1000;
var table = new ConditionalWeakTable<object, byte[]>();
var kept = new object();
table.Add(kept, [7]);
WeakReference[] weak = Abandon(table);
GC.Collect();
GC.WaitForPendingFinalizers();
GC.Collect();
Console.WriteLine($"{Resource.Finalized > Count * 0.9} {Resource.Finalized <= Count} {Resource.FinalizedAfterDispose} {Resource.Revived!.Name}");
Console.WriteLine($"{weak.Count(it => it.IsAlive) < Count / 10} {table.TryGetValue(kept, out byte[]? value)} {value![0]}");

unsafe
{
    int* numbers = (int*)NativeMemory.AllocZeroed(10, sizeof(int));
    numbers[9] = 9;
    numbers = (int*)NativeMemory.Realloc(numbers, 1 << 20);
    void* aligned = NativeMemory.AlignedAlloc(100, 256);
    nint text = Marshal.StringToHGlobalUni("native");
    Console.WriteLine($"{numbers[0]} {numbers[9]} {(nuint)aligned % 256} {Marshal.PtrToStringUni(text)} {Marshal.SizeOf<Pair>()} {Marshal.SizeOf<long>()}");
    NativeMemory.Free(numbers);
    NativeMemory.AlignedFree(aligned);
    Marshal.FreeHGlobal(text);

    GCHandle pinned = GCHandle.Alloc(new[] { 4, 5 }, GCHandleType.Pinned);
    GC.Collect();
    Console.WriteLine(((int*)pinned.AddrOfPinnedObject())[1]);
    pinned.Free();
}

int number = 5;
TypedReference reference = __makeref(number);
__refvalue(reference, int) += 2;
Console.WriteLine($"{number} {__reftype(reference)} {TypedReference.ToObject(reference)}");
try { _ = __refvalue(reference, long); }
catch (InvalidCastException e) { Console.WriteLine(e.Message); }

RuntimeHelpers.RunClassConstructor(typeof(Announced).TypeHandle);
Console.WriteLine(Depth(0) > 100);

static int Depth(int depth) => RuntimeHelpers.TryEnsureSufficientExecutionStack() ? Math.Max(Depth(depth + 1), depth) : depth;

[MethodImpl(MethodImplOptions.NoInlining)]
static WeakReference[] Abandon(ConditionalWeakTable<object, byte[]> table)
{
    var weak = new WeakReference[Count];
    for (int i = 0; i < Count; i++)
    {
        _ = new Derived();
        using var disposed = new Resource();
        var dependent = new byte[100];
        table.Add(new object(), dependent);
        weak[i] = new(dependent);
    }
    return weak;
}

class Resource : IDisposable
{
    public static int Finalized, FinalizedAfterDispose;
    public static Resource? Revived;

    public readonly string Name = new('r', 3);
    bool isDisposed;

    public void Dispose()
    {
        isDisposed = true;
        GC.SuppressFinalize(this);
    }

    ~Resource()
    {
        (isDisposed ? ref FinalizedAfterDispose : ref Finalized)++;
        Revived = this;
    }
}

class Derived : Resource;

record struct Pair(byte Small, double Large);

static class Announced
{
    static Announced() => Console.WriteLine("initialized");
}
