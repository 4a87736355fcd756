// Delegates of one type that reach their calls through iterators, closures and events.
using System.Runtime.CompilerServices;

class Bell
{
    public event Action<int> Rung, Knocked;
    [MethodImpl(MethodImplOptions.NoInlining)] public void Ring(int times) => Rung?.Invoke(times);
    [MethodImpl(MethodImplOptions.NoInlining)] public void Knock(int times) => Knocked?.Invoke(times);
}

class Program
{
    const MethodImplOptions Kept = MethodImplOptions.NoInlining;
    static long total;

    static bool IsEven(int value) => value % 2 == 0;
    static bool IsLarge(int value) => value > 50;
    static int Twice(int value) => value * 2;
    static int Negated(int value) => -value;
    static void Add(int value) => total += value;
    static void Mix(int value) => total = total * 3 % 1001 + value;
    static void Count(int value) => total++;

    [MethodImpl(Kept)]
    static void Evens(IEnumerable<int> values)
    {
        foreach (int value in values.Where(IsEven))
            total += value;
    }

    [MethodImpl(Kept)]
    static void Larges(IEnumerable<int> values)
    {
        foreach (int value in values.Where(IsLarge))
            total += value;
    }

    static Func<int, int> Repeated(Func<int, int> step) => [MethodImpl(Kept)] (value) => step(step(value));

    static void Main()
    {
        int[] values = new int[100];
        Func<int, int> quadrupled = Repeated(Twice), same = Repeated(Negated);
        Bell bell = new();
        bell.Rung += Add;
        bell.Rung += Mix;
        bell.Knocked += Count;
        for (int i = 0; i < 1000; i++)
        {
            values[i % 100] = quadrupled(i) + same(i);
            Evens(values);
            Larges(values);
            bell.Ring(i);
            bell.Knock(i);
        }
        Console.WriteLine(total);
    }
}
