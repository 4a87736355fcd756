// Counts the instructions of a benchmark's final code, and none of the JIT's. host/src/instructions.rs has the other end.
//
// It counts spans that are by turns idle, and busy with the benchmark's calls. Valgrind writes their counts to the file
// PGOLAB_COUNTS itself, and the kernel's are written there in the same form.

using System.Reflection;
using System.Runtime;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

static unsafe class Counting
{
    const int Refused = 200, Spans = 6, FinalizerMilliseconds = 10;
    const long ZeroCounts = 0x43540001, DumpCounts = 0x43540000, StartInstrumenting = 0x43540004, StopInstrumenting = 0x43540005;

    static delegate* unmanaged<long*, void> valgrind;
    static int counter;

    /// <summary>Takes the arguments of a driver's `run`, which a plain program lacks.</summary>
    public static void Run(string[] arguments)
    {
        // Random seeds would give a hash table other collisions in each process.
        (StringSeed(null), HashCodeSeed(default)) = (0x9E3779B97F4A7C15, 0);
        OpenCounter();
        Action setUp = () => { }, cleanUp = () => { }, end = () => { };
        Action<long> repeat;
        (long calls, int warmUps, int exitCode) = (1, 2, 0);
        if (arguments is [_, string index, string number])
        {
            MethodInfo create = Assembly.GetEntryAssembly()!.GetType("Pgolab.Driver")!.GetMethod("SetUp", BindingFlags.Static | BindingFlags.NonPublic)!;
            object benchmark = create.Invoke(null, [int.Parse(index)])!;
            T Method<T>(string name) where T : Delegate => benchmark.GetType().GetMethod(name)!.CreateDelegate<T>(benchmark);
            (setUp, cleanUp, end) = (Method<Action>("IterationSetup"), Method<Action>("IterationCleanup"), Method<Action>("GlobalCleanup"));
            (repeat, calls, warmUps) = (Method<Action<long>>("Repeat"), long.Parse(number), 4);
        }
        else
        {
            Func<int> main = StartupHook.BindMain();
            repeat = times => exitCode = times > 0 ? main() : 0;
        }

        long Span(long times, bool isCounted)
        {
            setUp();
            // Whatever start-up allocated must not decide when the next collection comes.
            GC.Collect();
            GC.WaitForPendingFinalizers();
            Thread.Sleep(FinalizerMilliseconds);
            (long compiled, long tasks) = (JitInfo.GetCompiledMethodCount(), ThreadPool.CompletedWorkItemCount);
            Ask(ZeroCounts);
            long before = ReadCounter();
            repeat(times);
            long count = ReadCounter() - before;
            Ask(isCounted ? DumpCounts : ZeroCounts);
            if (isCounted && JitInfo.GetCompiledMethodCount() != compiled)
                Refuse("the JIT still compiles for it after a warm-up");
            if (ThreadPool.CompletedWorkItemCount != tasks)
                Refuse("it uses the thread pool");
            cleanUp();
            return count;
        }
        for (; warmUps > 0; warmUps--)
            Span(calls, isCounted: false);
        long[] counts = new long[Spans];
        Ask(StartInstrumenting);
        for (int span = 0; span < Spans; span++)
            counts[span] = Span(span % 2 * calls, isCounted: true);
        Ask(StopInstrumenting);
        end();
        if (valgrind == null)
            File.WriteAllLines(Environment.GetEnvironmentVariable("PGOLAB_COUNTS")!, counts.Select(count => $"totals: {count}"));
        Environment.Exit(exitCode);
    }

    static void Refuse(string reason)
    {
        Console.Error.Write(reason);
        Environment.Exit(Refused);
    }

    static void OpenCounter()
    {
        if (Environment.GetEnvironmentVariable("PGOLAB_COUNTER") == "Valgrind")
        {
            // mov rax, rdi; the x86-64 client request of valgrind.h; ret
            byte[] code = Convert.FromHexString("4889F8" + "48C1C70348C1C70D48C1C73D48C1C7334887DB" + "C3");
            const int ReadWriteExecute = 7, PrivateAnonymous = 0x22;
            nint page = mmap(0, code.Length, ReadWriteExecute, PrivateAnonymous, -1, 0);
            Marshal.Copy(code, 0, page, code.Length);
            valgrind = (delegate* unmanaged<long*, void>)page;
            return;
        }
        // A perf_event_attr of 64 bytes, for the instructions in user mode of this thread and those that it starts.
        const long PerfEventOpen = 298, Hardware = 0, Instructions = 1, Inherit = 2, ExcludeKernelAndHypervisor = 0x60;
        long* attributes = stackalloc long[] { Hardware | 64L << 32, Instructions, 0, 0, 0, Inherit | ExcludeKernelAndHypervisor, 0, 0 };
        counter = (int)syscall(PerfEventOpen, attributes, 0, -1, -1, 0);
    }

    static long ReadCounter()
    {
        long count = 0;
        return valgrind != null || read(counter, &count, sizeof(long)) > 0 ? count : throw new IOException("cannot read the kernel's counter");
    }

    static void Ask(long request)
    {
        long* arguments = stackalloc long[] { request, 0, 0, 0, 0, 0 };
        if (valgrind != null)
            valgrind(arguments);
    }

    [UnsafeAccessor(UnsafeAccessorKind.StaticField, Name = "<DefaultSeed>k__BackingField")]
    static extern ref ulong StringSeed([UnsafeAccessorType("System.Marvin, System.Private.CoreLib")] object? owner);

    [UnsafeAccessor(UnsafeAccessorKind.StaticField, Name = "s_seed")]
    static extern ref uint HashCodeSeed(HashCode owner);

    [DllImport("libc")]
    static extern nint mmap(nint address, nint length, int protection, int flags, int file, nint offset);

    [DllImport("libc")]
    static extern long syscall(long number, long* attributes, long process, long core, long group, long flags);

    [DllImport("libc")]
    static extern nint read(int file, long* buffer, nint length);
}
