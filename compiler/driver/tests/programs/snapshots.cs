// One small method for each snapshot in tests/pgoc/snapshots.rs. None calls the class library, so none changes with the SDK.

using System.Runtime.CompilerServices;
using static System.Runtime.CompilerServices.MethodImplOptions;

delegate int Step(int value);

class Cell { public int Value; }

struct Pair { public int First, Second; }

static class Outside
{
    public static int Total;
    public static Exception Failure;

    [MethodImpl(NoInlining)] public static void Use(int value) => Total += value;
    [MethodImpl(NoInlining)] public static Exception MakeFailure() => Failure;

    public static int Square(int value) => value * value;

    public static bool IsSmall(int value)
    {
        if (value < 10) { Use(value); return true; }
        return false;
    }
}

class Steps
{
    public int Often(int value) => value + 1;
    public int Seldom(int value) => value - 1;
}

static class Estimator
{
    [MethodImpl(NoInlining)]
    public static void LoopTrips(int count) { for (int i = 0; i < count; i++) Outside.Use(i); }

    [MethodImpl(NoInlining)]
    public static void ConstantBound() { for (int i = 0; i < 500; i++) Outside.Use(i); }

    [MethodImpl(NoInlining)]
    public static void EvenBranch(int value) { if (value > 7) Outside.Use(1); else Outside.Use(2); }

    [MethodImpl(NoInlining)]
    public static void ThrowPath(int value)
    {
        if (value < 0) throw Outside.MakeFailure();
        Outside.Use(value);
    }

    [MethodImpl(NoInlining)] public static int TwoTargets(Step step, int value) => step(value);

    [MethodImpl(NoInlining)] public static void CalledOnce() => Outside.Use(1);
    [MethodImpl(NoInlining)] public static void CalledInLoop() => Outside.Use(2);
    [MethodImpl(NoInlining)] public static void CalledBeforeThrow() => Outside.Use(3);
}

static class Passes
{
    [MethodImpl(NoInlining)]
    public static int Promote(int a, int b)
    {
        Pair pair;
        pair.First = a;
        pair.Second = b;
        if (a < b) pair.First = b;
        return pair.First + pair.Second;
    }

    [MethodImpl(NoInlining)]
    public static int Fold(int value)
    {
        int width = 6, height = 7;
        return value + width * height + width;
    }

    [MethodImpl(NoInlining)] public static int Propagate(int[] all, int at) => all[at] + all[at];

    [MethodImpl(NoInlining)]
    public static int Forward(Cell cell, int value)
    {
        cell.Value = value;
        return cell.Value;
    }

    [MethodImpl(NoInlining)]
    public static int DeadCode(int value)
    {
        int product = 1;
        while (value > 9) { product *= value; value >>= 1; }
        return value;
    }

    [MethodImpl(NoInlining)] public static int Escape(int value) => new Cell { Value = value }.Value + 1;
    [MethodImpl(NoInlining)] public static void Threading(int value) { if (Outside.IsSmall(value)) Outside.Use(0); }
    [MethodImpl(NoInlining)] public static int Inlining(int value) => Outside.Square(value) + 1;
    [MethodImpl(NoInlining)] public static int Guard(Step step, int value) => step(value);
    [MethodImpl(NoInlining)] public static int Chain(Step first, Step second, int value) => second(first(value));

    [MethodImpl(NoInlining)]
    public static int Hoist(Step step, int value)
    {
        do value = step(value); while (value < 100);
        return value;
    }

    [MethodImpl(NoInlining)]
    public static int Rotate(int value, int limit)
    {
        while (value > limit) value >>= 1;
        return value;
    }

    [MethodImpl(NoInlining)] public static int Select(int a, int b) => (a < b ? a : b) + 1;
    [MethodImpl(NoInlining)] public static int Layout(Step step, int value) => step(value);
}

static class Code
{
    [MethodImpl(NoInlining)] public static int Leaf(int a, int b) => a * b + 1;
    [MethodImpl(NoInlining)] public static int Guard(Step step, int value) => step(value) * 3;
    [MethodImpl(NoInlining)] public static Cell Allocation(int value) => new Cell { Value = value };

    [MethodImpl(NoInlining)]
    public static int Seldom(int value)
    {
        if (value < 0) throw Outside.MakeFailure();
        return value + 1;
    }
}

static class Program
{
    static void Main(string[] args)
    {
        var steps = new Steps();
        Estimator.CalledOnce();
        if (args.Length > 9)
        {
            Estimator.CalledBeforeThrow();
            throw Outside.MakeFailure();
        }
        for (int i = 0; i < 100; i++) Estimator.TwoTargets(steps.Seldom, i);
        for (int i = 0; i < 900; i++) Estimator.TwoTargets(steps.Often, i);
        for (int i = 0; i < 10; i++) Passes.Layout(steps.Seldom, i);
        for (int i = 0; i < 990; i++) Passes.Layout(steps.Often, i);
        for (int i = 0; i < 200; i++)
        {
            Estimator.LoopTrips(i);
            Estimator.ConstantBound();
            Estimator.EvenBranch(i);
            Estimator.ThrowPath(i);
            Estimator.CalledInLoop();

            Passes.Promote(i, i);
            Passes.Fold(i);
            Passes.Propagate(new int[1], 0);
            Passes.Forward(new Cell(), i);
            Passes.DeadCode(i);
            Passes.Escape(i);
            Passes.Threading(i);
            Passes.Inlining(i);
            Passes.Guard(steps.Often, i);
            Passes.Chain(steps.Often, steps.Often, i);
            Passes.Hoist(steps.Often, i);
            Passes.Rotate(i, 1);
            Passes.Select(i, 1);

            Code.Leaf(i, i);
            Code.Guard(steps.Often, i);
            Code.Allocation(i);
            Code.Seldom(i);
        }
    }
}
