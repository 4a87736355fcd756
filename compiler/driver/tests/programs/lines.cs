using System.Runtime.CompilerServices;

// The tests find each line by its comment.
static class Program
{
    static void Main(string[] args) => Console.WriteLine(Sum([7, 8], args.Length > 0 ? x => x + 1 : x => x * 2));

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Sum(List<int> items, Func<int, int> change)
    {
        int sum = 0;
        for (int i = 0; i < items.Count; i++)
        {
            int item = items[i]; // library call
            sum += change(item); // delegate call
        }
        return Leaf(sum);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Leaf(int x)
    {
        return Outer(x); // call of Outer
    }

    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    static int Outer(int x)
    {
        return Inner(x) ^ 0x4321; // call of Inner
    }

    static int Inner(int x) => x * 0x1235; // product
}
