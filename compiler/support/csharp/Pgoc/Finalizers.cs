namespace Pgoc;

/// <summary>
/// There is no finalizer thread. Those that are due run when the program waits for them, or makes another object that
/// has one, which keeps their number bounded.
/// </summary>
static unsafe class Finalizers
{
    static bool areRunning;

    /// <summary>The compiler calls this for each new object whose class has a finalizer outside the class library.</summary>
    public static void Register(object instance, void* finalizer)
    {
        RunDue();
        Runtime.NewHandle(instance, finalizer, HandleKind.Finalizable);
    }

    public static void SetSuppressed(object obj, bool isSuppressed)
    {
        ArgumentNullException.ThrowIfNull(obj);
        ObjectHeader.IsFinalizerSuppressed(obj) = isSuppressed;
    }

    public static void RunDue()
    {
        if (areRunning)
            return;
        areRunning = true;
        while (Runtime.TakeDueFinalizer() is not 0 and var handle)
        {
            object instance = Runtime.TargetOf(handle)!;
            var finalizer = (delegate*<object, void>)Intrinsics.AddressOf(Runtime.DependentOf(handle));
            Runtime.FreeHandle(handle);
            try
            {
                if (!ObjectHeader.IsFinalizerSuppressed(instance))
                    finalizer(instance);
            }
            catch (Exception exception) when (Startup.Unhandled(exception))
            {
            }
        }
        areRunning = false;
    }
}
