// Shapes that make tiers meet. Each prints a checksum that must not depend on when anything is compiled.
using System.Runtime.CompilerServices;

interface IStep { int Take(int value); }
class Doubler : IStep { [MethodImpl(MethodImplOptions.NoInlining)] public int Take(int value) => value * 2 + 1; }
class Shape { public virtual int Sides() => 0; }
class Square : Shape { [MethodImpl(MethodImplOptions.NoInlining)] public override int Sides() => 4; }

class Program
{
    const MethodImplOptions Kept = MethodImplOptions.NoInlining;

    [MethodImpl(Kept)] static int Triple(int value) => value * 3;
    [MethodImpl(Kept)] static int Late(int value) => value + 7;
    [MethodImpl(Kept)] static int CallsLate(int value) => value >= 3000 ? Late(value) : value;
    [MethodImpl(Kept)] static int Apply(Func<int, int> function, int value) => function(value);

    // The loop writes locals whose addresses were taken before it.
    static long AliasedLoop()
    {
        long local = 0, sum = 0;
        ref long alias = ref local;
        Span<int> span = stackalloc int[4];
        for (int outer = 0; outer < 5; outer++)
            for (int i = 0; i < 10_000; i++)
            {
                local += i ^ outer;
                span[i & 3] += i;
                sum += Read(ref alias) + span[0];
            }
        return sum;
    }

    [MethodImpl(Kept)] static long Read(ref long place) => place;

    // Its filter reads a local that the loop changes, and its result comes back in two kinds of register.
    static (double, int) FilteredLoop(int a, int b, int c, int d, int e, int f, int onStack)
    {
        int caught = 0, i = 0;
        double sum = 0;
        for (; i < 5000; i++)
            try
            {
                sum += Descend(3, i) + onStack;
            }
            catch (InvalidOperationException) when (i % 2 == 0)
            {
                caught++;
            }
            catch (Exception)
            {
                caught += 100;
            }
        return (sum, caught + a + b + c + d + e + f);
    }

    // Hot, but every so often it goes through a method that never is, and both throw and collect.
    [MethodImpl(Kept)]
    static int Descend(int depth, int i)
    {
        int[] mine = [depth, i];
        try
        {
            if (depth == 0 && i % 499 == 0)
            {
                GC.Collect();
                throw new InvalidOperationException();
            }
            return depth == 0 ? 1 : mine[0] + (depth == 2 && i % 499 == 0 ? Seldom(i) : Descend(depth - 1, i)) + mine[1];
        }
        finally
        {
            unwound += mine[0];
        }
    }

    [MethodImpl(Kept)]
    static int Seldom(int i)
    {
        var mine = new List<int> { i };
        try
        {
            return Descend(1, i);
        }
        finally
        {
            unwound += mine[0];
        }
    }

    static long unwound;

    static void Main()
    {
        IStep step = new Doubler();
        Shape[] shapes = [new Shape(), new Square()];
        Func<int, int> early = new(Triple);
        Func<int> bound = shapes[1].Sides;
        long sum = 0;
        for (int i = 0; i < 6000; i++)
            sum += Indirect(step, shapes[i & 1], i) + Apply(early, i) + CallsLate(i);
        Console.WriteLine($"{sum} {early == new Func<int, int>(Triple)} {bound == new Func<int>(shapes[1].Sides)}");
        Console.WriteLine(AliasedLoop());
        Console.WriteLine($"{FilteredLoop(1, 2, 3, 4, 5, 6, 7)} {unwound}");
    }

    [MethodImpl(Kept)] static int Indirect(IStep step, Shape shape, int value) => step.Take(value) + shape.Sides();
}
