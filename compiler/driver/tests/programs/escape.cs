// Each case prints the bytes that it allocates. Only the last lets anything escape.
using System.Runtime.CompilerServices;

interface IArea { int Area(); }
struct Square(int side) : IArea { public int Area() => side * side; }
class Pair(int left, int right) { public int Sum() => left + right; }

class Program
{
    const MethodImplOptions Kept = MethodImplOptions.NoInlining;
    static object kept;

    static int Measure(IArea shape) => shape.Area();
    static int Apply(Func<int, int> step, int value) => step(value);

    [MethodImpl(Kept)] static int Object(int x) => new Pair(x, 2).Sum();
    [MethodImpl(Kept)] static int Box(int x) => Measure(new Square(x));
    [MethodImpl(Kept)] static int Closure(int x) => Apply(value => value + x, 3);
    [MethodImpl(Kept)] static int Escaping(int x) => ((Pair)(kept = new Pair(x, 2))).Sum();

    static void Main()
    {
        foreach (var test in new Func<int, int>[] { Object, Box, Closure, Escaping })
        {
            long before = GC.GetAllocatedBytesForCurrentThread();
            int result = test(5);
            long bytes = GC.GetAllocatedBytesForCurrentThread() - before;
            Console.WriteLine($"{result} {bytes}");
        }
    }
}
