// Which handler runs: when exceptions overlap, when a reference to a struct is null, and in a synchronized method.

using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

Filters.Run();
Nulls.Run();
Locks.Run();

static class Filters
{
    public static void Run()
    {
        // While the first exception unwinds, a second is offered to the same filter, and then dropped.
        Choose(e => e is FormatException, new FormatException(), new IOException());
        Choose(e => e is IOException, new FormatException(), new IOException());
        var same = new FormatException();
        int asked = 0;
        Choose(_ => asked++ == 0, same, same);
        Choose(_ => asked++ == 3, same, same);
        Choose(e => e is FormatException ? true : throw new TimeoutException(), new FormatException(), new IOException());
        Console.WriteLine(Recurse(4));

        try
        {
            try { try { throw new FormatException(); } finally { throw new IOException(); } }
            catch (Exception e) when (Says(e, e is FormatException)) { Console.WriteLine("the first"); }
        }
        catch (Exception e) when (Says(e, true)) { Console.WriteLine("the second"); }

        try { throw new FormatException(); }
        catch (Exception e) when (ThrowsAndCleansUp()) { Console.WriteLine("a filter that threw"); }
        catch (Exception e) when (CatchesItsOwn()) { Console.WriteLine(e.GetType().Name); }

        try { try { throw same; } catch (FormatException) { try { throw; } finally { GC.Collect(); } } }
        catch (Exception e) when (e == same) { Console.WriteLine("thrown again"); }
    }

    static void Choose(Func<Exception, bool> accepts, Exception first, Exception dropped)
    {
        try
        {
            try { Work(first, dropped); }
            catch (Exception e) when (accepts(e)) { Console.WriteLine("inner " + e.GetType().Name); }
        }
        catch (Exception e) { Console.WriteLine("outer " + e.GetType().Name); }
    }

    static void Work(Exception first, Exception dropped)
    {
        try { throw first; }
        finally
        {
            try { try { throw dropped; } finally { throw new TimeoutException(); } }
            catch (TimeoutException) { }
        }
    }

    static int Recurse(int depth)
    {
        try
        {
            if (depth == 0)
                Work(new FormatException(), new IOException());
            return Recurse(depth - 1);
        }
        catch (Exception e) when (depth == (e is FormatException ? 3 : 1)) { return depth; }
    }

    static bool Says(Exception e, bool verdict)
    {
        Console.WriteLine($"{e.GetType().Name}: {verdict}");
        return verdict;
    }

    static bool ThrowsAndCleansUp()
    {
        try { throw new IOException(); }
        finally { Console.WriteLine("cleaned up"); }
    }

    static bool CatchesItsOwn()
    {
        try { throw new IOException(); }
        catch (Exception e) when (e is FormatException) { return false; }
        catch (IOException) { return true; }
    }
}

static unsafe class Nulls
{
    public static void Run()
    {
        ref Entry entry = ref CollectionsMarshal.GetValueRefOrNullRef(new Dictionary<int, Entry>(), 1);
        try { entry.Range.End = 1; }
        catch (NullReferenceException) { Console.WriteLine("nested field"); }
        try { entry.Range.Widen(); }
        catch (NullReferenceException) { Console.WriteLine("method of a field"); }
        finally { Console.WriteLine("finally"); }
        try { Console.WriteLine(Unsafe.Add(ref Null<int>(), 3)); }
        catch (NullReferenceException) { Console.WriteLine("sum"); }
        try { Console.WriteLine(Unsafe.Add(ref Unsafe.NullRef<int>(), 3)); }
        catch (NullReferenceException) { Console.WriteLine("constant sum"); }
        try { ((long*)Hide(0))[Hide(2)] = 1; }
        catch (NullReferenceException) { Console.WriteLine("pointer and index"); }
        try { Console.WriteLine(Read((int*)Hide(8))); }
        catch (NullReferenceException) { Console.WriteLine("too late"); }
        try { MemoryMarshal.CreateSpan(ref Null<int>(), 4)[(int)Hide(1)]++; }
        catch (NullReferenceException) { Console.WriteLine("span"); }

        Show("second field's address", () => Unsafe.IsNullRef(ref SecondOf(ref Null<(int, int)>())));
        Show("first field's address", () => Unsafe.IsNullRef(ref FirstOf(ref Null<(int, int)>())));
        Show("field's address by pointer", () => (nint)(&((Bounds*)Hide(0))->End));
        Show("field's address at a constant", () => (nint)(&((Bounds*)null)->End));
        Show("far field", () => Null<Large>().Far.End);
        Show("far field of this", () => Null<Large>().Last());
        Show("this, in its own handler", () => Null<Bounds>().Guarded());
        Show("this, untouched", () => Null<Bounds>().IsMissing());
        Show("this, after an effect", () => Null<Bounds>().Announce());
        Show("copy of this", () => Null<Large>().Copy().Far.Start);
        Show("unused load", () => { Touch((int*)Hide(0)); return "no"; });
        Show("block", () => { Unsafe.InitBlock((void*)Hide(0), 0, (uint)Hide(4)); return "no"; });
        Show("empty block", () => { Unsafe.CopyBlock((void*)Hide(0), (void*)Hide(0), (uint)Hide(0)); return "nothing"; });
    }

    static void Show(string label, Func<object> action)
    {
        try { Console.WriteLine($"{label}: {action()}"); }
        catch (NullReferenceException) { Console.WriteLine($"{label}: caught"); }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Read(int* place)
    {
        try { return *place; }
        catch (NullReferenceException) { return -1; }
    }

    [MethodImpl(MethodImplOptions.NoInlining)] static int Touch(int* place) => place[1] * 0;
    [MethodImpl(MethodImplOptions.NoInlining)] static nint Hide(nint value) => value;
    [MethodImpl(MethodImplOptions.NoInlining)] static ref T Null<T>() => ref Unsafe.NullRef<T>();
    [MethodImpl(MethodImplOptions.NoInlining)] static ref int FirstOf(ref (int, int) pair) => ref pair.Item1;
    [MethodImpl(MethodImplOptions.NoInlining)] static ref int SecondOf(ref (int, int) pair) => ref pair.Item2;

    struct Entry { public long Id; public Bounds Range; }

    struct Bounds
    {
        public int Start, End;

        public void Widen() => End++;
        public bool IsMissing() => Unsafe.IsNullRef(ref this);

        public int Announce()
        {
            Console.WriteLine("entered");
            return End;
        }

        public int Guarded()
        {
            try { return End; }
            catch (NullReferenceException) { return -1; }
        }
    }

    struct Large
    {
        fixed byte filling[100_000];
        public Bounds Far;

        [MethodImpl(MethodImplOptions.NoInlining)] public int Last() => Far.End;
        [MethodImpl(MethodImplOptions.NoInlining)] public Large Copy() => this;
    }
}

class Locks
{
    public static void Run()
    {
        var locks = new Locks();
        Console.WriteLine($"{locks.Wake()} {Monitor.IsEntered(locks)}");
        Console.WriteLine($"{OnType<int>()} {Monitor.IsEntered(typeof(Locks))}");
        Console.WriteLine($"{locks.Large(3)} {Monitor.IsEntered(locks)}");
        try { locks.Fail(null); }
        catch (NullReferenceException) when (Monitor.IsEntered(locks)) { Console.WriteLine(Monitor.IsEntered(locks)); }
        try { locks.CleanUp(); }
        catch (IOException) { Console.WriteLine(Monitor.IsEntered(locks)); }
    }

    [MethodImpl(MethodImplOptions.Synchronized)]
    bool Wake()
    {
        Monitor.PulseAll(this);
        return Monitor.IsEntered(this);
    }

    [MethodImpl(MethodImplOptions.Synchronized)]
    static bool OnType<T>() => Monitor.IsEntered(typeof(Locks));

    [MethodImpl(MethodImplOptions.Synchronized)]
    (long, long, long, bool) Large(int depth) => depth == 0 ? (1, 2, 3, Monitor.IsEntered(this)) : Large(depth - 1);

    [MethodImpl(MethodImplOptions.Synchronized)]
    int Fail(int[]? numbers) => numbers![0];

    [MethodImpl(MethodImplOptions.Synchronized)]
    void CleanUp()
    {
        try { throw new IOException(); }
        catch (FormatException) when (Monitor.IsEntered(this)) { }
        finally { Console.WriteLine(Monitor.IsEntered(this)); }
    }
}
