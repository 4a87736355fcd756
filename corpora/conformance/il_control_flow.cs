// Switches, checked conversions, the order of filters and finally blocks, and exceptions thrown while handling others.
using System.Runtime.CompilerServices;

class Resource(string name, bool failsToClose = false) : IDisposable
{
    public void Dispose()
    {
        Program.Note("close " + name);
        if (failsToClose) throw new InvalidOperationException(name);
    }
}

static class Broken
{
    public static readonly int Value;
    static Broken() { Program.Note("initializing"); throw new FormatException("bad setting"); }
}

static class Chicken { public static int Value = Egg.Value + 1; static Chicken() { } }
static class Egg { public static int Value = Chicken.Value + 10; static Egg() { } }

static class Program
{
    public static bool Note(string step, bool result = true) { Console.Write(step + "; "); return result; }

    static void Run(string name, Action action)
    {
        Console.Write(name + ": ");
        try { action(); Console.WriteLine("done"); }
        catch (Exception e) { Console.WriteLine($"{e.GetType().Name} {(e.InnerException ?? e).Message}"); }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static bool Fail(string message)
    {
        try { throw new ArgumentException(message); }
        finally { Note("unwind " + message); }
    }

    static string Dense(int n) => n switch { -1 => "a", 0 => "b", 1 or 2 => "c", 4 => "d", 1000 => "e", _ => "-" };
    static string Wide(long n) => n switch { 1L << 32 => "a", (1L << 32) + 1 => "b", (1L << 32) + 2 => "c", 1 => "d", _ => "-" };
    static int Month(string name) =>
        name switch { "jan" => 1, "feb" => 2, "mar" => 3, "apr" => 4, "may" => 5, "june" => 6, "july" => 7, "" => 0, null => -1, _ => -2 };

    static void Checked<T>(T[] inputs, params Func<T, object>[] conversions)
    {
        foreach (T input in inputs)
        {
            foreach (var convert in conversions)
            {
                try { Console.Write($"{convert(input)} "); }
                catch (OverflowException) { Console.Write("! "); }
            }
            Console.WriteLine();
        }
    }

    static int LeaveThroughFinally()
    {
        int state = 0;
        for (int i = 0; ; i++)
        {
            try
            {
                try
                {
                    if (i == 0) continue;
                    if (i == 1) goto next;
                    return state;
                }
                finally { state = state * 10 + 1; }
            }
            finally { state = state * 10 + 2; Note($"{state}"); }
        next:
            state++;
        }
    }

    // The filter runs before the inner finally, and both share the local with the code around them.
    static void FilterSeesLocals()
    {
        int step = 1;
        try
        {
            try { step = 2; Fail("first"); step = 3; }
            catch (Exception) when (Note($"inner filter {step++}", false)) { Note("unreached"); }
            finally { Note($"finally {step++}"); }
        }
        catch (FormatException) { Note("unreached"); }
        catch (Exception) when (Fail("in filter")) { Note("unreached"); }
        catch (Exception e) when (Note($"outer filter {step++}")) { Note($"caught {e.Message} {step}"); }
    }

    static void HandledInsideFinally()
    {
        try { Fail("outer"); }
        finally
        {
            try { Fail("inner"); }
            catch (ArgumentException e) { Note("caught " + e.Message); }
        }
    }

    static void RethrowAfterNestedCatch()
    {
        try { Fail("original"); }
        catch (ArgumentException)
        {
            try { throw null; }
            catch (NullReferenceException) { Note("null thrown"); }
            throw;
        }
    }

    static string CatchOnly<T>() where T : Exception
    {
        try { return Fail("generic").ToString(); }
        catch (T) { return "matched"; }
    }

    static IEnumerable<int> Guarded(int failAt)
    {
        using var outer = new Resource("outer");
        for (int i = 0; i < 3; i++)
        {
            using var inner = new Resource("inner" + i);
            if (i == failAt) throw new InvalidOperationException("at " + i);
            yield return i;
        }
    }

    static void Main()
    {
        foreach (int n in (int[])[int.MinValue, -2, -1, 0, 2, 3, 4, 5, 1000]) Console.Write(Dense(n) + Wide(n) + Wide(n + (1L << 32)) + " ");
        foreach (string name in (string[])["jan", "may", "maz", "july", "", null]) Console.Write(Month(name) + " ");
        Console.WriteLine("switched");

        Checked<long>([-129, -1, 255, 65_536, 1L << 31, 1L << 32], n => checked((sbyte)n), n => checked((byte)n), n => checked((ushort)n),
            n => checked((int)n), n => checked((uint)n), n => (ulong)checked((nuint)n), n => checked(n * n));
        Checked<ulong>([127, 1UL << 31, ulong.MaxValue], n => checked((sbyte)n), n => checked((int)n), n => checked((long)n), n => checked(n - 128));
        Checked<double>([-0.9, -1, 2147483647.9, 2147483648, 9223372036854775808, 18446744073709551616.0, double.NaN],
            x => checked((int)x), x => checked((uint)x), x => checked((long)x), x => checked((ulong)x), x => (int)x, x => (ulong)x);

        Run("leave", () => Note($"returned {LeaveThroughFinally()}"));
        Run("filters", FilterSeesLocals);
        Run("handled in finally", HandledInsideFinally);
        Run("replaced in finally", () => { using Resource a = new("a"), b = new("b", failsToClose: true); Fail("lost"); });
        Run("rethrow", RethrowAfterNestedCatch);
        Run("generic catch", () => { Note(CatchOnly<SystemException>()); Note(CatchOnly<FormatException>()); });
        Run("broken class", () => Note($"{Broken.Value}"));
        Run("broken class again", () => Note($"{Broken.Value}"));
        Run("initializer cycle", () => Note($"{Chicken.Value} {Egg.Value}"));
        Run("iterator abandoned", () => { foreach (int i in Guarded(-1)) if (i == 1) break; });
        Run("iterator throws", () => { foreach (int i in Guarded(1)) Note($"got {i}"); });
    }
}
