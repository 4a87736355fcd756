// Faults that guards and whole-program analysis have had in other compilers, each reduced to a shape that would show
// the same fault here. Every site is trained before it sees the awkward case.
using System.Runtime.CompilerServices;

interface ISink { int Accept(int value); }
class Sink : ISink { public virtual int Accept(int value) => value + 1; }
class Namer { public string Name<T>(int value) => typeof(T).Name; }
struct Counter { public int Count; public int Next() => ++Count; }

class Animal { public virtual string Sound() => "silence"; }
sealed class Dog : Animal { public override string Sound() => "woof"; }
sealed class Unicorn : Animal;

static class Program
{
    const int Training = 20_000;
    static string s_heard;

    static int Log(int value)
    {
        if (value < 0) Console.WriteLine($"argument {value} evaluated");
        return value;
    }

    static void Attempt(string name, Action action)
    {
        try { action(); Console.WriteLine($"{name}: returned"); }
        catch (Exception e) { Console.WriteLine($"{name}: {e.GetType().Name}"); }
    }

    [MethodImpl(MethodImplOptions.NoInlining)] static int ViaDelegate(Func<int, int> f, int i) => f(Log(i));
    [MethodImpl(MethodImplOptions.NoInlining)] static int ViaVirtual(Sink sink, int i) => sink.Accept(Log(i));
    [MethodImpl(MethodImplOptions.NoInlining)] static int ViaInterface(ISink sink, int i) => sink.Accept(Log(i));

    // https://github.com/dotnet/runtime/issues/75607
    static void ArgumentsRunBeforeTheNullCheck()
    {
        var sink = new Sink();
        long sum = 0;
        for (int i = 0; i < Training; i++) sum += ViaDelegate(x => x * 2, i) + ViaVirtual(sink, i) + ViaInterface(sink, i);
        Console.WriteLine(sum);
        Attempt("null delegate", () => ViaDelegate(null, -1));
        Attempt("null class", () => ViaVirtual(null, -2));
        Attempt("null interface", () => ViaInterface(null, -3));
    }

    [MethodImpl(MethodImplOptions.NoInlining)] static string Describe(Func<int, string> f) => f(0);

    // https://github.com/dotnet/runtime/issues/89495
    static void GuessedGenericMethodKeepsItsOwnContext()
    {
        var namer = new Namer();
        int length = 0;
        for (int i = 0; i < Training; i++) length += Describe(namer.Name<string>).Length;
        Console.WriteLine($"{length} {Describe(namer.Name<string>)} {Describe(namer.Name<object>)} {Describe(namer.Name<int>)}");
    }

    [MethodImpl(MethodImplOptions.NoInlining)] static int Pull(Func<int> next) => next();

    // https://github.com/dotnet/runtime/pull/72089
    static void StructTargetCountsInsideItsBox()
    {
        var counter = new Counter { Count = 10 };
        Func<int> trained = counter.Next, fresh = counter.Next;
        for (int i = 0; i < Training; i++) Pull(trained);
        Console.WriteLine($"{Pull(fresh)} {Pull(fresh)} {Pull(fresh)}; {((Counter)trained.Target).Count}; {counter.Count}");
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static long SumFrom(int[] values, int i, Func<long, long> seed)
    {
        long sum = seed(i);
        do sum += values[i++]; while (i < values.Length);
        return sum;
    }

    // https://github.com/dotnet/runtime/issues/95315
    static void GuardLeavesTheBoundsCheckInPlace()
    {
        int[] values = [1, 2, 3, 4];
        Func<long, long> seed = start => start * 100;
        long sum = 0;
        for (int i = 0; i < Training; i++) sum += SumFrom(values, i & 3, seed);
        Console.WriteLine(sum);
        foreach (int start in (int[])[3, 4, 100_000_000, -1]) Attempt($"from {start}", () => SumFrom(values, start, seed));
        Attempt("empty", () => SumFrom([], 0, seed));
    }

    [MethodImpl(MethodImplOptions.NoInlining)] static string Listen(Animal animal) => animal.Sound();
    [MethodImpl(MethodImplOptions.NoInlining)] static string ListenToUnicorn(Unicorn unicorn) => unicorn?.Sound() ?? "none";
    [MethodImpl(MethodImplOptions.NoInlining)] static string InsistOnUnicorn(Unicorn unicorn) => unicorn.Sound();

    // https://github.com/dotnet/runtime/issues/108471
    static void SiblingIsNoGuessForAClassNeverAllocated()
    {
        Animal dog = new Dog();
        int length = 0;
        for (int i = 0; i < Training; i++) length += Listen(dog).Length + ListenToUnicorn(dog as Unicorn).Length;
        Console.WriteLine($"{length} {Listen(dog)} {ListenToUnicorn(null)}");
        Attempt("null unicorn", () => InsistOnUnicorn(null));
        Attempt("dog as unicorn", () => InsistOnUnicorn((Unicorn)dog));
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static string Tell(Action<string> listener)
    {
        listener("hello");
        Type type = listener.GetType();
        return $"{s_heard} {type == typeof(Action<string>)} {type == typeof(Action<object>)} {listener is Action<object>}";
    }

    [MethodImpl(MethodImplOptions.NoInlining)] static bool TakesVersions(object listener) => listener is Action<Version>;

    // https://github.com/dotnet/runtime/pull/123476
    static void VarianceWidensTheSetOfClasses()
    {
        Action<string> decoy = text => s_heard = "string";
        Action<object> general = value => s_heard = "object";
        for (int i = 0; i < Training; i++) Tell(decoy);
        Console.WriteLine($"{Tell(decoy)}; {Tell(general)}");
        // No Action<Version> is ever allocated, yet one of these is one.
        Console.WriteLine($"{TakesVersions(decoy)} {TakesVersions(general)}");
    }

    static void Main()
    {
        ArgumentsRunBeforeTheNullCheck();
        GuessedGenericMethodKeepsItsOwnContext();
        StructTargetCountsInsideItsBox();
        GuardLeavesTheBoundsCheckInPlace();
        SiblingIsNoGuessForAClassNeverAllocated();
        VarianceWidensTheSetOfClasses();
    }
}
