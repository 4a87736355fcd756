// Boxing of Nullable and enums, enum names and parsing, the default equality of structs, and the names of types.
enum Color : byte { Red = 1, Green, Blue = 200 }
enum Offset : long { Behind = -1, None, Far = 1L << 40 }
[Flags] enum Access { None = 0, Read = 1, Write = 2, ReadWrite = 3, Execute = 8 }

struct Point { public int X, Y; }
struct Gappy { public byte Small; public long Large; }
struct Reading { public double Value; }
struct Labelled { public string Label; public Point Where; public int? Rank; }
struct Caseless
{
    public char Letter;
    public override bool Equals(object other) => other is Caseless that && (Letter | 32) == (that.Letter | 32);
    public override int GetHashCode() => Letter | 32;
}
struct Wrapper { public Caseless Inner; }

namespace Outer.Space
{
    class Box<T> { public struct Lid<TOther>; public enum Side { Top } }
}

static class Program
{
    static void Show(params object[] values) => Console.WriteLine(string.Join(" ", values.Select(value => value ?? "null")));

    static object Attempt(Func<object> function)
    {
        try { return function(); }
        catch (Exception e) { return e.GetType().Name; }
    }

    static object Box<T>(T value) => value;
    static T Unbox<T>(object value) => (T)value;
    static bool IsNull<T>(T value) => value == null;
    static string Classify<T>(T value) => value switch { int n => "int" + n, Enum e => "enum" + e, null => "null", _ => "other" };

    // Hash codes are unspecified, but equal values must share one.
    static string Compare<T>(T a, T b) where T : struct
    {
        bool equal = a.Equals(b);
        if (equal != EqualityComparer<T>.Default.Equals(a, b) || equal != Equals(a, b)) return "inconsistent";
        return !equal ? "differ" : a.GetHashCode() == b.GetHashCode() ? "equal" : "bad hash";
    }

    static void Nullables()
    {
        int? some = 5, none = null;
        Show(Box(some), Box(none), Box(some).GetType(), IsNull(some), IsNull(none), IsNull(0), some + none, some > none);
        Show(Unbox<int?>(7), Unbox<int?>(null), Unbox<Point?>(new Point { Y = 3 })?.Y, Unbox<Color?>(Color.Blue), Box(some) as long?);
        Show(Attempt(() => Unbox<int>(null)), Attempt(() => Unbox<long?>(7)), Attempt(() => none.Value), Attempt(() => none.GetType()));
        Show(Classify(some), Classify(none), Classify<Color?>(Color.Red), Classify(5L), Box(some) is IComparable<int>);
        Show(Comparer<int?>.Default.Compare(none, some), EqualityComparer<int?>.Default.Equals(some, 5), Nullable.GetUnderlyingType(typeof(int?)));
    }

    static void Enums()
    {
        Show(Color.Green, (Color)7, Offset.Behind, Offset.Far, (Offset)(-2), (Access)0, (Access)11, (Access)9, (Access)5);
        Show(Color.Blue.ToString("D"), Color.Blue.ToString("X"), ((Color)3).ToString("F"), $"[{Access.Read,6}] {Offset.Behind:X}");
        Show(Unbox<byte>(Color.Blue), Unbox<Color>((byte)2), Attempt(() => Unbox<int>(Color.Red)), Attempt(() => Unbox<Color?>((byte)2)));
        Show(Enum.Parse<Access>("Read, Execute"), Enum.Parse<Color>("blue", ignoreCase: true), Enum.Parse(typeof(Offset), "-1"));
        Show(Enum.TryParse("Purple", out Color _), Attempt(() => Enum.Parse<Color>("256")), Enum.IsDefined((Color)3), Enum.GetName(Offset.Far));
        Show(string.Join(",", Enum.GetNames<Offset>()), string.Join(",", Enum.GetValues<Color>()), Enum.GetUnderlyingType(typeof(Color)));
        Show(Access.ReadWrite.HasFlag(Access.Write), Color.Red.CompareTo(Color.Blue) < 0, Color.Red.Equals((byte)1), Convert.ToInt32(Color.Blue));
        Show(Comparer<Offset>.Default.Compare(Offset.Behind, Offset.Far), new Dictionary<Color, int> { [Color.Red] = 4 }[Color.Red], DayOfWeek.Friday);
    }

    static void StructEquality()
    {
        Show(Compare(new Point { X = 1 }, new Point { X = 1 }), Compare(new Point { X = 1 }, new Point { Y = 1 }), new Point().Equals(0L));
        Show(Compare(new Gappy { Small = 1, Large = 2 }, new Gappy { Small = 1, Large = 2 }), Compare(new Gappy { Large = 1L << 40 }, default));
        Show(Compare(new Reading { Value = -0.0 }, default), Compare(new Reading { Value = double.NaN }, new Reading { Value = double.NaN }));
        Show(Compare(new Wrapper { Inner = new() { Letter = 'a' } }, new Wrapper { Inner = new() { Letter = 'A' } }));
        var labelled = new Labelled { Label = "aaa", Rank = 0 };
        Show(Compare(labelled, labelled with { Label = new string('a', 3) }), Compare(labelled, labelled with { Rank = null }), Compare<Labelled>(default, default));
        Show(Enumerable.Range(0, 100).Select(i => new Point { X = i % 3, Y = i % 4 }).ToHashSet().Count, new Point());
    }

    static void TypeNames()
    {
        Type[] types =
        [
            typeof(int), typeof(string[]), typeof(int[,][]), typeof(Color?), typeof(Dictionary<string, List<Point>>), typeof(List<>),
            typeof(Outer.Space.Box<int>.Lid<string>), typeof(Outer.Space.Box<int>.Side), typeof(IDisposable), typeof(void), typeof(byte*),
        ];
        foreach (Type type in types) Show(type.Name, type.Namespace, type, type.IsValueType, type.IsEnum, type.IsArray, type.IsGenericType);
        Show(typeof(Point).FullName, typeof(Environment.SpecialFolder[]).FullName, typeof(Color).BaseType, typeof(int[,]).GetElementType());
        Show(new List<int>(), Box(1).GetType() == typeof(int), typeof(IEnumerable<object>).IsAssignableFrom(typeof(string[])), Type.GetTypeCode(typeof(Color)));
        try { _ = (List<string>)Box(new Point[0]); }
        catch (InvalidCastException e) { Show(e.Message); }
    }

    static void Main()
    {
        Nullables();
        Enums();
        StructEquality();
        TypeNames();
    }
}
