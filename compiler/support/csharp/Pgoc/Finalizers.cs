namespace Pgoc;

/// <summary>
/// There is no finalizer thread. Those that are due run when the program waits for them, or makes another object that
/// has one, which keeps their number bounded.
/// </summary>
static unsafe class Finalizers
{
    static bool areRunning;

    /// <summary>The compiler calls this for each new object that has a finalizer, unless its class is the library's.</summary>
    public static void Register(object instance, void* finalizer)
    {
        RunDue();
        FinalizerOf(instance) = (nint)finalizer;
        Watch(instance);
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

    public static void RunDue()
    {
        if (areRunning)
            return;
        areRunning = true;
        while (Runtime.TakeDueFinalizer() is not 0 and var handle)
        {
            object instance = Runtime.TargetOf(handle)!;
            var finalizer = (delegate*<object, void>)FinalizerOf(instance);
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
        areRunning = false;
    }
}
