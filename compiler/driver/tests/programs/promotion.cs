// Each call adds 0 to 1000 to a static field, which is just enough to make the method hot during the first.
using System.Runtime.CompilerServices;

class Program
{
    static int total;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void AddUp()
    {
        for (int i = 0; i <= 1000; i++)
            total += i;
    }

    static void Main()
    {
        AddUp();
        Console.WriteLine(total);
        AddUp();
        Console.WriteLine(total);
    }
}
