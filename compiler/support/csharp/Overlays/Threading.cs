// A program has one thread, so nothing here needs to be atomic, and no lock is ever contended.

namespace Pgoc;

[Overlay("System.Threading.Interlocked")]
static class InterlockedOverlay
{
    public static byte Exchange(ref byte place, byte value) => Swap(ref place, value, when: true);
    public static ushort Exchange(ref ushort place, ushort value) => Swap(ref place, value, when: true);
    public static int Exchange(ref int place, int value) => Swap(ref place, value, when: true);
    public static long Exchange(ref long place, long value) => Swap(ref place, value, when: true);
    public static object? Exchange(ref object? place, object? value) => Swap(ref place, value, when: true);
    public static byte CompareExchange(ref byte place, byte value, byte expected) => Swap(ref place, value, place == expected);
    public static ushort CompareExchange(ref ushort place, ushort value, ushort expected) => Swap(ref place, value, place == expected);
    public static int CompareExchange(ref int place, int value, int expected) => Swap(ref place, value, place == expected);
    public static long CompareExchange(ref long place, long value, long expected) => Swap(ref place, value, place == expected);
    public static object? CompareExchange(ref object? place, object? value, object? expected) => Swap(ref place, value, place == expected);
    public static int ExchangeAdd(ref int place, int addend) => Swap(ref place, place + addend, when: true);
    public static long ExchangeAdd(ref long place, long addend) => Swap(ref place, place + addend, when: true);
    public static void MemoryBarrier() { }
    public static void MemoryBarrierProcessWide() { }

    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    static T Swap<T>(ref T place, T value, bool when)
    {
        T old = place;
        if (when)
            place = value;
        return old;
    }
}

[Overlay("System.Threading.Volatile")]
static class VolatileOverlay
{
    public static void ReadBarrier() { }
    public static void WriteBarrier() { }
}

[Overlay("System.Threading.Monitor")]
static class MonitorOverlay
{
    public static void Enter(object obj) => TryEnter(obj, Timeout.Infinite);
    public static void Enter(object obj, ref bool lockTaken) => TryEnter(obj, Timeout.Infinite, ref lockTaken);
    public static void TryEnter(object obj, ref bool lockTaken) => TryEnter(obj, 0, ref lockTaken);
    public static bool TryEnter(object obj) => TryEnter(obj, 0);
    public static bool IsEntered(object obj) => Count(obj) > 0;
    public static void Pulse(object obj) => HeldCount(obj);
    public static void PulseAll(object obj) => HeldCount(obj);

    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    public static bool TryEnter(object obj, int millisecondsTimeout)
    {
        if (millisecondsTimeout < Timeout.Infinite)
            ThrowBadTimeout();
        checked { Count(obj)++; }
        Finalizers.LocksHeld++;
        return true;
    }

    public static void Exit(object obj)
    {
        HeldCount(obj)--;
        Finalizers.LocksHeld--;
    }

    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    public static void TryEnter(object obj, int millisecondsTimeout, ref bool lockTaken)
    {
        if (lockTaken)
            ThrowLockTakenException();
        lockTaken = TryEnter(obj, millisecondsTimeout);
    }

    public static bool Wait(object obj, int millisecondsTimeout)
    {
        ushort held = HeldCount(obj);
        Count(obj) = 0;
        Finalizers.LocksHeld -= held;
        // A work item may be what pulses, and a waiter must expect to wake for nothing.
        bool mayBePulsed = WorkItems.RunNext();
        if (!mayBePulsed)
            Thread.Sleep(millisecondsTimeout);
        Count(obj) = held;
        Finalizers.LocksHeld += held;
        return mayBePulsed;
    }

    static extern void ThrowLockTakenException();
    static void ThrowBadTimeout() => throw new ArgumentOutOfRangeException();

    static ref ushort Count(object obj)
    {
        ArgumentNullException.ThrowIfNull(obj, paramName: null);
        return ref ObjectHeader.LockCount(obj);
    }

    static ref ushort HeldCount(object obj)
    {
        if (Count(obj) == 0)
            throw new SynchronizationLockException("Object synchronization method was called from an unsynchronized block of code.");
        return ref ObjectHeader.LockCount(obj);
    }
}

[Overlay("System.Threading.Lock")]
abstract class LockOverlay
{
    uint _owningThreadId, _recursionCount;

    public LockOverlay() { }

    public ThreadId TryEnter_Inlined(int timeout)
    {
        if (_owningThreadId != 0)
            _recursionCount++;
        _owningThreadId = ThreadId.Only;
        Finalizers.LocksHeld++;
        return ThreadId.Current_NoInitialize;
    }

    public void ExitImpl()
    {
        Finalizers.LocksHeld--;
        if (_recursionCount == 0)
            _owningThreadId = 0;
        else
            _recursionCount--;
    }

    [Overlay("System.Threading.Lock+ThreadId")]
    public struct ThreadId
    {
        public const uint Only = 1;

        public extern ThreadId(uint id);

        public static ThreadId Current_NoInitialize => new(Only);
    }
}

[Overlay("System.Threading.Thread")]
abstract unsafe class ThreadOverlay
{
    static ThreadOverlay? t_currentThread;
    int _managedThreadId, _priority;
    internal ExecutionContext? _executionContext;
    internal SynchronizationContext? _synchronizationContext;

    public bool IsAlive => true;
    public bool IsBackground { get => Background.IsSet; set => Background.IsSet = value; }
    public ThreadPriority Priority { get => ThreadPriority.Normal + _priority; set => _priority = value - ThreadPriority.Normal; }
    public ThreadState ThreadState => ThreadState.Running;
    public void ThreadNameChanged(string? name) { }

    public static int OptimalMaxSpinWaitsPerSpinIteration => 1;

    public static ThreadOverlay InitializeCurrentThread()
    {
        t_currentThread = Intrinsics.Allocate<ThreadOverlay>();
        t_currentThread._managedThreadId = Environment.CurrentManagedThreadId;
        return t_currentThread;
    }

    public static void SleepInternal(int milliseconds)
    {
        while (WorkItems.RunNext()) { }
        if (milliseconds == Timeout.Infinite)
            Runtime.Trap("it waits for another thread, and pgoc does not support threads");
        long* time = stackalloc long[] { milliseconds / 1000, milliseconds % 1000 * 1_000_000L };
        Linux.Invoke(Linux.Call.NanoSleep, (nint)time, (nint)time);
    }

    public static void SpinWait(int iterations) { }
    public static bool Yield() => WorkItems.RunNext();
    public static int GetCurrentProcessorId() => 0;
    public static void FastPollGC() { }

    static class Background
    {
        public static bool IsSet;
    }
}
