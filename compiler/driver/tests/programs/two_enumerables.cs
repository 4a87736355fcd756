// One `foreach` meets two classes of collection equally often.
using System.Runtime.CompilerServices;

class Program
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    static long Sum(IEnumerable<int> values)
    {
        long sum = 0;
        foreach (int value in values)
            sum = sum * 3 + value;
        return sum;
    }

    static void Main()
    {
        List<int> list = [1, 2, 3, 4];
        HashSet<int> set = [5, 6, 7];
        long total = 0;
        for (int i = 0; i < 1000; i++)
            total += Sum(list) + Sum(set);
        Console.WriteLine(total);
    }
}
