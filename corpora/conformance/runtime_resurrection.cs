// Objects that come back from finalization, and the references that watch them. The stack is scanned conservatively, so
// each question is about most of a hundred objects.

using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

Count("registered again by its finalizer", () => new Phoenix());
Count("registered twice", () => GC.ReRegisterForFinalize(new Counted()));
Count("suppressed", () => GC.SuppressFinalize(new Counted()));
Count("suppressed and restored", () => { var it = new Counted(); GC.SuppressFinalize(it); GC.ReRegisterForFinalize(it); });
Count("registered twice and suppressed once", () => { var it = new Counted(); GC.ReRegisterForFinalize(it); GC.SuppressFinalize(it); });
Count("cloned", () => new Counted().Clone());
Count("clone of a suppressed one", () => { var it = new Counted(); GC.SuppressFinalize(it); it.Clone(); });
Count("no finalizer", () => GC.ReRegisterForFinalize(new object()));
Count("inherited from the library", () => new Handle());
Count("table entry seen by a finalizer", () => new Keyed());
Count("kept by a table entry of a dead key", () => new Watcher());
Count("before a critical one that it owns", () => new Owner());
Count("before a critical one that is younger", () => new Owner().Part = new());
Count("sees its own weak reference cleared", () => new Observer());
object[] keys = Hundred(() => new object());
int used = 0;
Count("value in a table that died", () => new ConditionalWeakTable<object, Counted>().Add(keys[used++], new()));
GC.KeepAlive(keys);
Count("value of a thread-local that died", () => new ThreadLocal<Counted>().Value = new());

lock (keys)
{
    // CoreCLR's finalizer thread waits for the lock here.
    Hundred(() => new Locker(keys).GetHashCode());
    GC.Collect();
    new Critical();
    Console.WriteLine($"kept out by a lock: {Locker.Runs}");
}
for (int turn = 0; turn < 60_000 && Locker.Runs < 50; turn++)
    Thread.Sleep(1);
Console.WriteLine($"while the program sleeps: {Locker.Runs >= 50}");

string[] paths = Hundred(() => new FileStream(Path.GetTempFileName(), FileMode.Open, FileAccess.Read, FileShare.None, 0, FileOptions.DeleteOnClose).Name);
GC.Collect();
GC.WaitForPendingFinalizers();
Console.WriteLine($"abandoned files are closed: {paths.Count(File.Exists) < 50}");
Array.ForEach(paths, File.Delete);

Watch("long", () => new WeakReference(new Pooled(), trackResurrection: true), weak => weak.IsAlive);
Watch("short", () => new WeakReference(new Pooled()), weak => weak.IsAlive);
Watch("long, generic", () => new WeakReference<Pooled>(new(), trackResurrection: true), weak => weak.TryGetTarget(out _));
Watch("long, of a field", () => GCHandle.Alloc(new Pooled().Part, GCHandleType.WeakTrackResurrection), handle => handle.Target is not null);
Watch("long, with no finalizer", () => new WeakReference(new object(), trackResurrection: true), weak => weak.IsAlive);
Watch("long, suppressed", () => { var it = new Pooled(); GC.SuppressFinalize(it); return new WeakReference(it, true); }, weak => weak.IsAlive);

static void Count(string label, Action make)
{
    Counted.Runs = 0;
    Hundred(() => { make(); return 0; });
    for (int i = 0; i < 4; i++) { GC.Collect(); GC.WaitForPendingFinalizers(); }
    Console.WriteLine($"{label}: {(Counted.Runs + 50) / 100}");
}

static void Watch<T>(string label, Func<T> make, Func<T, bool> isAlive)
{
    T[] all = Hundred(make);
    GC.Collect();
    GC.WaitForPendingFinalizers();
    Console.WriteLine($"{label}: {all.Count(isAlive) > 50}");
}

[MethodImpl(MethodImplOptions.NoInlining)]
static T[] Hundred<T>(Func<T> make) => [.. Enumerable.Range(0, 100).Select(_ => make())];

class Counted
{
    public static int Runs;
    public object Clone() => MemberwiseClone();
    ~Counted() => Runs++;
}

class Phoenix : Counted
{
    bool hasRisen;
    ~Phoenix() { if (!hasRisen) GC.ReRegisterForFinalize(this); hasRisen = true; }
}

class Handle() : SafeHandle(1, ownsHandle: true)
{
    public override bool IsInvalid => false;
    protected override bool ReleaseHandle() => ++Counted.Runs > 0;
}

class Keyed
{
    static readonly ConditionalWeakTable<Keyed, int[]> table = [];
    public Keyed() => table.Add(this, [1]);
    ~Keyed() => Counted.Runs += table.TryGetValue(this, out int[]? value) ? value[0] : 0;
}

class Watcher
{
    static readonly ConditionalWeakTable<object, Counted> table = [];
    public Watcher() => table.Add(this, new Counted());
}

class Pooled
{
    static readonly List<Pooled> pool = [];
    public readonly object Part = new();
    ~Pooled() => pool.Add(this);
}

class Critical : System.Runtime.ConstrainedExecution.CriticalFinalizerObject
{
    public bool IsReleased;
    ~Critical() => IsReleased = true;
}

class Owner
{
    public Critical Part = new();
    ~Owner() => Counted.Runs += Part.IsReleased ? 0 : 1;
}

class Observer
{
    readonly WeakReference weak = new("a literal never dies");
    ~Observer() => Counted.Runs += weak.IsAlive ? 0 : 1;
}

class Locker(object gate)
{
    public static int Runs;
    ~Locker() { lock (gate) Runs++; }
}
