// Each method of Sites holds one delegate call, which meets both its guessed targets and delegates that only resemble
// them. The rewritten program must print what the original does.
using System.Reflection;
using System.Runtime.CompilerServices;

delegate int ByReference(in Pair pair, ref int total, out string text);
delegate ref int Pick(int[,] grid);
delegate T Constrained<T, U>(T value, U other) where T : struct, IComparable<T> where U : IEnumerable<T>;
unsafe delegate int WithFunctionPointer(delegate*<int, int> function);

record struct Pair(long First, string Second)
{
    public int Add(int x) => (int)(First += x);
}

class Animal
{
    public int Legs = 4;
    public virtual int Speak(int x) => x + Legs;
    public int Tolerant(int x) => this is null ? -x : x * Legs;
    public int Strict(int x) => x - Legs;
    public string Describe<T>(int x) => $"{typeof(T).Name} {x}";
}

class Bird : Animal
{
    public override int Speak(int x) => x + 200;
    public Func<int, int> AsAnimal() => base.Speak;
}

class Box<T>
{
    public string Name(int x) => $"{typeof(T).Name} {x} {new T[1].GetType().Name}";
    public static string StaticName(int x) => $"static {typeof(T).Name} {x}";
}

class BoxOfUri : Box<Uri>;

interface INamed<T>
{
    string Name(int x) => $"default {typeof(T).Name} {x}";
}

class TwiceNamed : INamed<string>, INamed<Uri>;

static class Late
{
    static Late() => Console.WriteLine("Late is initialized");
    public static int Target(int x) => x + 7;
}

static class Sites
{
    const MethodImplOptions Apart = MethodImplOptions.NoInlining;

    [MethodImpl(Apart)] public static int Instance(Func<int, int> f) => f(10);
    [MethodImpl(Apart)] public static int Static(Func<int, int> f) => f(20);
    [MethodImpl(Apart)] public static int ClosedStatic(Func<int, int> f) => f(30);
    [MethodImpl(Apart)] public static int Struct(Func<int, int> f) => f(40);
    [MethodImpl(Apart)] public static string Shared(Func<int, string> f) => f(50);
    [MethodImpl(Apart)] public static string WithContext(Func<int, string> f) => f(60);
    [MethodImpl(Apart)] public static int Open(Func<Animal, int, int> f, Animal animal) => f(animal, 70);
    [MethodImpl(Apart)] public static object Variant(Func<string, object> f) => f("text");
    [MethodImpl(Apart)] public static int Spans<T>(Func<T, int> f, T value) where T : allows ref struct => f(value);
    [MethodImpl(Apart)] public static int Picked(Pick f, int[,] grid) => ++f(grid);
    [MethodImpl(Apart)] public static unsafe int Pointer(WithFunctionPointer f) => f(&Program.Twice);

    // These two have the same IL, so the C# compiler gives them one body.
    [MethodImpl(Apart)] public static R Generic<T, R>(Func<T, R> f, T value) => f(value);
    [MethodImpl(Apart)] public static R Twin<T, R>(Func<T, R> f, T value) where T : struct => f(value);

    [MethodImpl(Apart)] public static long OneDelegateType<T>(Func<long> f) => f();

    [MethodImpl(Apart)]
    public static T Constraints<T, U>(Constrained<T, U> f, T value, U other)
        where T : struct, IComparable<T> where U : IEnumerable<T> => f(value, other);

    [MethodImpl(Apart)]
    public static string References(ByReference f)
    {
        int total = 1;
        return $"{f(new Pair(2, "two"), ref total, out var text)} {total} {text}";
    }

    [MethodImpl(Apart)]
    public static string Throwing(Action<int> f, int x)
    {
        try { f(x); return "returned"; }
        catch (InvalidOperationException error) when (error.Message == "odd") { return $"guards in trace: {error.StackTrace.Contains("Guards")}"; }
        finally { Console.WriteLine("finally"); }
    }
}

static class Program
{
    public static int Twice(int x) => 2 * x;
    static int Measure(this string text, int x) => (text?.Length ?? -1) + x;
    static int Legs(Animal animal, int x) => animal.Legs + x;
    static string Show(object value) => $"<{value}>";

    static void Print(Func<object> call, [CallerArgumentExpression(nameof(call))] string text = "")
    {
        try { Console.WriteLine($"{text}: {call()}"); }
        catch (Exception error) { Console.WriteLine($"{text}: {error.GetType().Name}"); }
    }

    /// Makes a delegate that no analysis sees.
    static D Hidden<D>(Type type, string name, object target) where D : Delegate => Find(type, name).CreateDelegate<D>(target);

    static MethodInfo Find(Type type, string name) => type.GetMethod(name, (BindingFlags)60);

    static unsafe void Main()
    {
        var (animal, bird) = (new Animal(), new Bird { Legs = 2 });
        Func<int, int> tolerant = animal.Tolerant, strict = bird.Strict, twice = Twice;
        foreach (var f in new[]
        {
            tolerant, strict, ((Animal)bird).Speak, bird.AsAnimal(), null, tolerant + strict, new Func<int, int>(tolerant.Invoke),
            Hidden<Func<int, int>>(typeof(Animal), "Tolerant", null), Hidden<Func<int, int>>(typeof(Animal), "Strict", null),
        })
            Print(() => Sites.Instance(f));

        Print(() => Sites.Static(twice));
        Print(() => Sites.Static(Late.Target));
        Print(() => Sites.Static(twice + (x => { Console.WriteLine("second"); return x; }) + twice));
        Print(() => Sites.Static(null));

        Print(() => Sites.ClosedStatic("four".Measure));
        Print(() => Sites.ClosedStatic(Hidden<Func<int, int>>(typeof(Program), "Measure", null)));
        Print(() => Sites.ClosedStatic(Hidden<Func<int, int>>(typeof(Program), "Legs", bird)));

        Func<int, int> add = new Pair(1, "one").Add;
        Print(() => Sites.Struct(add) + Sites.Struct(add));

        Print(() => Sites.Shared(new Box<string>().Name));
        Print(() => Sites.Shared(new BoxOfUri().Name));
        Print(() => Sites.Shared(new Box<int>().Name));
        Print(() => Sites.Shared(new Box<(string, int)>().Name));
        Print(() => Sites.Shared(Hidden<Func<int, string>>(typeof(Box<Version>), "Name", new Box<Version>())));
        Print(() => Sites.Shared(Hidden<Func<int, string>>(typeof(Box<(Uri, int)>), "Name", new Box<(Uri, int)>())));

        Print(() => Sites.WithContext(Box<string>.StaticName));
        Print(() => Sites.WithContext(animal.Describe<string>));
        Print(() => Sites.WithContext(((INamed<string>)new TwiceNamed()).Name));
        Print(() => Sites.WithContext(Hidden<Func<int, string>>(typeof(Box<Uri>), "StaticName", null)));
        Print(() => Sites.WithContext(Hidden<Func<int, string>>(typeof(INamed<Uri>), "Name", new TwiceNamed())));
        Print(() => Sites.WithContext(Find(typeof(Animal), "Describe").MakeGenericMethod(typeof(Uri)).CreateDelegate<Func<int, string>>(bird)));

        Print(() => Sites.Open(Legs, bird));
        Print(() => Sites.Open(Legs, null));
        Print(() => Sites.Open(Find(typeof(Animal), "Speak").CreateDelegate<Func<Animal, int, int>>(), bird));
        Print(() => Sites.Open(Find(typeof(Animal), "Tolerant").CreateDelegate<Func<Animal, int, int>>(), null));

        Print(() => Sites.Variant(new Func<object, string>(Show)));
        Print(() => Sites.Variant(new Func<IEnumerable<char>, int[]>(text => [text.Count()])));

        Print(() => Sites.Generic(x => x + 0.5, 1));
        Print(() => Sites.Generic(x => (byte)(x + 200), (sbyte)100));
        Print(() => Sites.Generic(x => new Pair(x.Length, x), "pair"));
        Print(() => Sites.Generic(x => x.Second, new Pair(3, "three")));
        Print(() => Sites.Generic(x => (x.Item2, x.Item1), ("left", 2)));
        Print(() => Sites.Generic(x => (x.Item2, x.Item1), (new Version(1, 2), 2)));
        Print(() => Sites.Generic<int?, string>(x => $"{x}", null));
        Print(() => Sites.Generic<Uri, object>(Show, null));
        Print(() => Sites.Twin(x => x + 1.5, 1));
        Print(() => Sites.OneDelegateType<int>(() => 1) + Sites.OneDelegateType<string>(() => 20));
        Print(() => Sites.Spans<ReadOnlySpan<char>>(x => x.Length, "span") + Sites.Spans(x => x.Length, "string"));
        Print(() => Sites.Constraints((x, others) => x + others.Sum(), 1, new List<int> { 2, 3 }));

        Print(() => Sites.References((in Pair pair, ref int total, out string text) => (total += 5) + (text = pair.Second).Length));
        Print(() => Sites.Picked(grid => ref grid[0, 1], new[,] { { 1, 2 } }));
        Print(() => Sites.Pointer(function => function(4)));
        foreach (var x in new[] { 0, 1, 2 })
            Print(() => Sites.Throwing(n => _ = n == 1 ? throw new InvalidOperationException("odd") : 10 / n, x));

        Print(() => string.Join(" ", Enumerable.Range(0, 9).Where(x => x % 3 > 0).Select(x => $"#{x}").OrderBy(x => -x[1])));
        Print(() => Array.Find([1, 2, 3], x => x > 1));
        Print(() => new List<int> { 1, 2, 3 }.Find(x => x > 2));
    }
}
