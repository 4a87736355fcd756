// A lambda allocates, and the small method that invokes it drops the result. Prints the bytes allocated per call.
using System.Runtime.CompilerServices;

class Program
{
    static void Main()
    {
        const int Calls = 1000;
        Test();
        long before = GC.GetAllocatedBytesForCurrentThread();
        for (int i = 0; i < Calls; i++)
            Test();
        long allocated = GC.GetAllocatedBytesForCurrentThread() - before;
        Console.WriteLine(allocated / Calls);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Test() => Invoke(() => new Program());

    static void Invoke(Func<Program> create) => create();
}
