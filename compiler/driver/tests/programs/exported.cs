// Each method of Sites has one indirect call, whose targets return numbers that appear nowhere else. Between them they
// have every kind of IL operand and of generic context that goes into a profile's keys.

using System.Runtime.CompilerServices;
using static System.Runtime.CompilerServices.MethodImplOptions;

namespace Größe.Shop;

interface IShape { int Area(); }
sealed class Square : IShape { public int Area() => 1001; }
sealed class Strip : IShape { public int Area() => 1002; }

interface ITool { int Use(); }
sealed class Saw : ITool { public int Use() => 1; }
sealed class Axe : ITool { public int Use() => 2; }
sealed class Awl : ITool { public int Use() => 3; }
sealed class Adze<T> : ITool { public int Use() => 4; }

sealed class Tag<T>;

class Targets<T>
{
    public int Shared(Tag<T> tag) => 1003;
    public int Overloaded(Tag<byte> tag) => 1;
    public int Overloaded(int other) => 2;
}

static class Sites
{
    [MethodImpl(NoInlining)]
    public static int Operands(Func<Tag<int>, int> call, int x)
    {
        double sum = x * 1.5f - 2.25 + 5_000_000_000L * x - 7 + 100_000;
        try
        {
            switch (x) { case 1: sum++; break; case 2: sum--; break; case 3: sum *= -3; break; }
            for (int i = x; i < 3; i++) sum += call(new());
        }
        catch (InvalidOperationException) when (x > 1) { sum = 0; }
        catch (ArgumentException) { sum = 1; }
        finally { x++; }
        return (int)sum + x;
    }

    [MethodImpl(NoInlining)]
    public static int Shapes(IShape shape) => shape.Area();

    [MethodImpl(NoInlining)]
    public static int Tools(ITool tool) => tool.Use();

    [MethodImpl(NoInlining)]
    public static int Generic<T>(Func<Tag<T>, int> call) => call(new());

    [MethodImpl(NoInlining)]
    public static int Static(Func<Tag<short>, int> call) => call(new());

    [MethodImpl(NoInlining)]
    public static int Overloaded(Func<Tag<byte>, int> call) => call(new());

    [MethodImpl(NoInlining)]
    public static int ThreeWays<T>(Func<Tag<T[]>, int> call) => call(new());

    [MethodImpl(NoInlining)]
    public static int InHandler(Func<Tag<long>, int> call) => call(new());

    public static class Outer<T>
    {
        public static class Inner
        {
            [MethodImpl(NoInlining)]
            public static int Nested(Func<Tag<T>, int> call) => call(new());
        }
    }
}

// Only pgoc sees that one arm throws, since the JIT may not look into Fail.
static class Branches
{
    [MethodImpl(NoInlining)]
    public static int Choose(int x) => 3 * Usual(x < 100 ? Usual(x) : Fail(x));

    [MethodImpl(NoInlining)]
    static int Usual(int x) => x + 1;

    [MethodImpl(NoInlining)]
    static int Fail(int x) => throw new ArgumentException();
}

static class Program
{
    static int StaticTarget(Tag<short> tag) => 5;

    static void Main(string[] args)
    {
        int sum = Sites.Operands(_ => 1004, args.Length) + Sites.Shapes(new Square()) + Sites.Shapes(new Strip());
        sum += Sites.Generic<string>(new Targets<string>().Shared);
        sum += Sites.Outer<(string, long)>.Inner.Nested(_ => 1005);
        sum += Sites.Static(StaticTarget) + Sites.Overloaded(new Targets<int>().Overloaded);
        foreach (ITool tool in new ITool[] { new Saw(), new Axe(), new Awl(), new Adze<string[]>() })
            sum += Sites.Tools(tool);
        sum += Sites.ThreeWays<Saw>(_ => 6) + Sites.ThreeWays<Axe>(_ => 7) + Sites.ThreeWays<Awl>(_ => 8);
        try
        {
            for (int i = 0; i <= 100; i++) sum += Branches.Choose(i);
        }
        catch (ArgumentException)
        {
            sum += Sites.InHandler(_ => 9);
        }

        // Code that pgoc could not compile.
        Thread thread = new(() => sum += typeof(Sites).GetMethods().Length);
        thread.Start();
        thread.Join();
        Console.WriteLine(sum + args.Append("").Count(text => text.Length == 1006));
    }
}
