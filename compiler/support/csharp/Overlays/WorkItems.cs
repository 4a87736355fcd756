// The library completes some asynchronous operations, such as reading a file, on the thread pool. Their work items wait
// in a queue, and the program's one thread runs them whenever it would otherwise block.

namespace Pgoc;

static unsafe class WorkItems
{
    sealed class Item(object work)
    {
        public readonly object Work = work;
        public Item? Next;
    }

    static Item? first, last;

    /// <summary>A pointer, so that a program that only waits does not bring in tasks.</summary>
    static delegate*<object, void> run;

    public static void Add(object work)
    {
        run = &Run;
        last = first is null ? first = new Item(work) : last!.Next = new Item(work);
    }

    /// <summary>With none queued, it runs the finalizers that are due. False if there was nothing to run.</summary>
    public static bool RunNext()
    {
        if (first is not Item item)
            return Finalizers.RunUnasked();
        first = item.Next;
        run(item.Work);
        return true;
    }

    static void Run(object work)
    {
        // A pool thread starts each item with no context.
        var thread = Unsafe.As<ThreadOverlay>(Thread.CurrentThread);
        var contexts = (thread._executionContext, thread._synchronizationContext);
        (thread._executionContext, thread._synchronizationContext) = (null, null);
        try
        {
            if (work is TaskOverlay task)
                task.ExecuteFromThreadPool(Thread.CurrentThread);
            else
                ((IThreadPoolWorkItem)work).Execute();
        }
        catch (Exception exception) when (Startup.Unhandled(exception))
        {
        }
        (thread._executionContext, thread._synchronizationContext) = contexts;
    }
}

[Overlay("System.Threading.ThreadPool")]
static class ThreadPoolOverlay
{
    static Action<object> s_invokeAsyncStateMachineBox = static box => ((IStateMachineBox)box).MoveNext();

    public static void UnsafeQueueUserWorkItemInternal(object work, bool preferLocal) => WorkItems.Add(work);
    public static void UnsafeQueueHighPriorityWorkItemInternal(IThreadPoolWorkItem work) => WorkItems.Add(work);
    public static bool TryPopCustomWorkItem(object work) => false;
    public static bool NotifyThreadBlocked() => false;
    public static void NotifyWorkItemProgress() { }

    public static bool QueueUserWorkItem<T>(Action<T> action, T state, bool preferLocal) =>
        UnsafeQueueUserWorkItem(new Callback<T>(action, state, ExecutionContext.Capture()), preferLocal);

    public static bool UnsafeQueueUserWorkItem<T>(Action<T> action, T state, bool preferLocal) =>
        UnsafeQueueUserWorkItem(new Callback<T>(action, state, context: null), preferLocal);

    public static bool UnsafeQueueUserWorkItem(IThreadPoolWorkItem work, bool preferLocal)
    {
        WorkItems.Add(work);
        return true;
    }
}

sealed class Callback<T>(Action<T> action, T state, ExecutionContext? context) : IThreadPoolWorkItem
{
    public void Execute()
    {
        if (context is not null)
            ExecutionContext.Restore(context);
        action(state);
    }
}

[Overlay("System.Runtime.CompilerServices.IAsyncStateMachineBox")]
interface IStateMachineBox
{
    void MoveNext();
}

[Overlay("System.Threading.Tasks.Task")]
abstract class TaskOverlay
{
    internal virtual extern void ExecuteFromThreadPool(Thread thread);

    // The exception of an `async void` method, which nobody can catch.
    public static void ThrowAsync(Exception exception, SynchronizationContext? context) => Startup.Unhandled(exception);
}

// Asking this needs CoreCLR. The answer only chooses between two routes to the same Read or Write, and true is the one
// that suits any stream.
[Overlay("System.IO.Stream")]
abstract class StreamOverlay
{
    public bool HasOverriddenBeginEndRead() => true;
    public bool HasOverriddenBeginEndWrite() => true;
}
