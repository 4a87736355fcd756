// The base class of the cases that discovery writes. It keeps to the rules in Driver.cs.

namespace Pgolab;

using System;
using System.Collections;
using System.Runtime.CompilerServices;

/// <summary>A benchmark method, with one choice of parameters and arguments.</summary>
abstract class Case
{
    public abstract void GlobalSetup();
    public abstract void GlobalCleanup();
    public abstract void IterationSetup();
    public abstract void IterationCleanup();

    /// <summary>Calls the benchmark once, and gives what it returns to <see cref="Result"/>.</summary>
    public abstract void WriteResult();

    public abstract void Repeat(long calls);

    // Unlike a Task, a ValueTask cannot be waited for as it is.
    protected static T Wait<T>(ValueTask<T> task) =>
        task.IsCompleted ? task.GetAwaiter().GetResult() : task.AsTask().GetAwaiter().GetResult();

    protected static void Wait(ValueTask task)
    {
        if (task.IsCompleted)
            task.GetAwaiter().GetResult();
        else
            task.AsTask().GetAwaiter().GetResult();
    }

    protected static T WaitConfigured<T>(ConfiguredValueTaskAwaitable<T> task)
    {
        var awaiter = task.GetAwaiter();
        if (!awaiter.IsCompleted)
            WaitFor(ref awaiter);
        return awaiter.GetResult();
    }

    protected static void WaitConfigured(ConfiguredValueTaskAwaitable task)
    {
        var awaiter = task.GetAwaiter();
        if (!awaiter.IsCompleted)
            WaitFor(ref awaiter);
        awaiter.GetResult();
    }

    // Only a driver whose benchmarks return such awaitables reaches this delegate.
    protected static void WaitFor<TAwaiter>(ref TAwaiter awaiter) where TAwaiter : INotifyCompletion
    {
        TaskCompletionSource<bool> completion = new();
        awaiter.OnCompleted(() => completion.SetResult(true));
        completion.Task.GetAwaiter().GetResult();
    }

    protected static T? ValueOf<T>(Lazy<T>? lazy) => lazy is null ? default : lazy.Value;

    protected static object? ElementAt(IEnumerable source, int index)
    {
        foreach (object? element in source)
        {
            if (index-- == 0)
                return element;
        }
        throw new InvalidOperationException("A source of values has fewer than when it was first read.");
    }
}
