// Range checks whose messages are never built. Each message goes through a struct of references, and inlining that on
// the cold path makes every call zero it in the prolog. `Constant` is the same code with nothing to zero.
using System.Runtime.CompilerServices;
using BenchmarkDotNet.Attributes;

public class ColdStructs
{
    readonly struct Message(string text)
    {
        readonly object _text = text, _a = "", _b = "", _c = "", _d = "", _e = "", _f = "", _g = "";

        [MethodImpl(MethodImplOptions.NoInlining)]
        public static string Render(Message message) =>
            string.Concat(message._text, message._a, message._b, message._c, message._d, message._e, message._f, message._g);
    }

    static bool s_terse;

    static string Describe(string text) => Message.Render(new Message(text));

    [GlobalSetup]
    public void Setup() => s_terse = false;

    [Benchmark]
    public int Formatted()
    {
        int total = 0;
        for (int percent = 0; percent < 1000; percent++) total += CheckFormatted(percent % 100 + 1);
        return total;
    }

    [Benchmark]
    public int Constant()
    {
        int total = 0;
        for (int percent = 0; percent < 1000; percent++) total += CheckConstant(percent % 100 + 1);
        return total;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int CheckFormatted(int percent)
    {
        if (percent < 0) throw new ArgumentException(s_terse ? "range" : Describe("negative"));
        if (percent == 0) throw new ArgumentException(s_terse ? "range" : Describe("zero"));
        if (percent > 100) throw new ArgumentException(s_terse ? "range" : Describe("more than all"));
        return percent * 3;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int CheckConstant(int percent)
    {
        if (percent < 0) throw new ArgumentException(s_terse ? "range" : "negative");
        if (percent == 0) throw new ArgumentException(s_terse ? "range" : "zero");
        if (percent > 100) throw new ArgumentException(s_terse ? "range" : "more than all");
        return percent * 3;
    }
}
