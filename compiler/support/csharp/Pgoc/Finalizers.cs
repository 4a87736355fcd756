using System.Runtime.ConstrainedExecution;

namespace Pgoc;

/// <summary>
/// There is no finalizer thread. Those that are due run when the program waits, or makes another object that has one,
/// which keeps their number bounded.
/// </summary>
static unsafe class Finalizers
{
    /// <summary>A finalizer may count on a lock to keep it out, so none runs unasked while the program holds one.</summary>
    public static int LocksHeld;

    /// <summary>A pointer, so that a program with no finalizers does not bring in the code that runs them.</summary>
    static delegate*<bool> runDue;

    static bool areRunning;

    /// <summary>The compiler calls this for each new object whose finalizer is to run.</summary>
    public static void Register(object instance, void* finalizer)
    {
        runDue = &RunDue;
        RunUnasked();
        FinalizerOf(instance) = (nint)finalizer;
        Watch(instance);
    }

    public static void RegisterWeakReference(object instance) => Register(instance, (delegate*<object, void>)&FreeWeakHandle);

    /// <summary>CoreCLR's collector does this itself. The one field is a handle, with flags in its low bits.</summary>
    static void FreeWeakHandle(object instance)
    {
        const nint TracksResurrection = 1, Flags = 3;
        ref nint tagged = ref Unsafe.As<byte, nint>(ref Boxes.Contents(instance));
        if ((tagged & ~Flags) != 0)
            Runtime.FreeHandle(tagged & ~Flags);
        tagged &= TracksResurrection;
    }

    /// <summary>Has the object's finalizer, if it has one, run once more when it is found dead.</summary>
    public static void Watch(object instance)
    {
        if (!Intrinsics.DescriptorOf(instance)->Identity->Has(TypeFlags.Enum) && FinalizerOf(instance) != 0)
            Runtime.NewHandle(instance, null, HandleKind.Finalizable);
    }

    static ref nint FinalizerOf(object instance) => ref Unsafe.As<RuntimeTypeOverlay>(instance.GetType()).m_cache;

    public static void Suppress(object obj)
    {
        ArgumentNullException.ThrowIfNull(obj);
        ObjectHeader.IsFinalizerSuppressed(obj) = true;
    }

    public static void ReRegister(object obj)
    {
        ArgumentNullException.ThrowIfNull(obj);
        if (!TakeSuppression(obj))
            Watch(obj);
    }

    /// <summary>As on CoreCLR, a suppression cancels one registration, and is then spent.</summary>
    static bool TakeSuppression(object instance)
    {
        bool wasSuppressed = ObjectHeader.IsFinalizerSuppressed(instance);
        ObjectHeader.IsFinalizerSuppressed(instance) = false;
        return wasSuppressed;
    }

    /// <summary>False if none ran.</summary>
    public static bool RunUnasked() => LocksHeld == 0 && RunAsked();

    public static bool RunAsked() => runDue != null && runDue();

    /// <summary>In CoreCLR's order: weak references are cleared first, and critical finalizers run last.</summary>
    static bool RunDue()
    {
        if (areRunning)
            return false;
        areRunning = true;
        bool hasRun = false;
        while (Runtime.TakeDueFinalizer() is not 0 and var handle)
        {
            nint weak = 0, ordinary = 0, critical = 0;
            for (; handle != 0; handle = Runtime.TakeDueFinalizer())
            {
                object instance = Runtime.TargetOf(handle)!;
                bool isWeak = FinalizerOf(instance) == (nint)(delegate*<object, void>)&FreeWeakHandle;
                ref nint list = ref isWeak ? ref weak : ref instance is CriticalFinalizerObject ? ref critical : ref ordinary;
                (NextOf(handle), list) = (list, handle);
            }
            RunList(weak);
            RunList(ordinary);
            RunList(critical);
            hasRun = true;
        }
        areRunning = false;
        return hasRun;
    }

    /// <summary>Links handles through their dependents. The collector ignores an address outside the heap.</summary>
    static ref nint NextOf(nint handle) => ref ((nint*)handle)[1];

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void RunList(nint handle)
    {
        for (nint next; handle != 0; handle = next)
        {
            object instance = Runtime.TargetOf(handle)!;
            var finalizer = (delegate*<object, void>)FinalizerOf(instance);
            next = NextOf(handle);
            Runtime.FreeHandle(handle);
            try
            {
                if (!TakeSuppression(instance))
                    finalizer(instance);
            }
            catch (Exception exception) when (Startup.Unhandled(exception))
            {
            }
        }
    }
}
