// Which target is hot depends on the argument, so only a run can tell.
using System.Runtime.CompilerServices;

class Program
{
    static int Add(int value) => value + 3;
    static int Flip(int value) => value ^ 5;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Apply(Func<int, int> step, int value) => step(value);

    static void Main(string[] args)
    {
        int adds = int.Parse(args[0]), value = 0;
        for (int i = 0; i < 1000; i++)
            value = Apply(i < adds ? Add : Flip, value);
        Console.WriteLine(value);
    }
}
