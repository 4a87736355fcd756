// The corners of dispatch: hiding and reimplementation, covariant returns, default and static interface methods,
// generic virtual methods, variance, and constrained calls.
interface INamed { string Name() => "named"; }
interface ILeft : INamed { string INamed.Name() => "left"; }
interface IRight : INamed { string INamed.Name() => "right"; }
interface IBoth : ILeft, IRight { string INamed.Name() => "both"; }
interface IUndecided : ILeft { abstract string INamed.Name(); }
class Plain : INamed;
class Lefty : Plain, ILeft;
class Diamond : IBoth;
class Decided : IUndecided { public string Name() => "decided"; }
struct NamedValue : IRight;

class First : INamed { public virtual string Name() => "first"; }
class Second : First { public override string Name() => "second<" + base.Name(); }
class Hiding : Second { public new virtual string Name() => "hiding"; }
class Reimplementing : Hiding, INamed { public override string Name() => "reimplementing"; }

class Shape { public virtual Shape Copy() => new(); }
class Polygon : Shape { public override Polygon Copy() => new(); }
class Square : Polygon { public override Square Copy() => new(); }

interface IMonoid<T> where T : IMonoid<T>
{
    static abstract T Zero { get; }
    static abstract T operator +(T a, T b);
    static abstract string Label<TUnit>();
    static virtual T Twice(T value) => value + value;
}

struct Total(int value) : IMonoid<Total>
{
    public readonly int Value = value;
    public static Total Zero => default;
    public static Total operator +(Total a, Total b) => new(a.Value + b.Value);
    public static string Label<TUnit>() => "total of " + typeof(TUnit).Name;
    public override string ToString() => "#" + Value;
}

class Word(string text) : IMonoid<Word>
{
    static Word IMonoid<Word>.Zero => new("");
    static string IMonoid<Word>.Label<TUnit>() => "word of " + typeof(TUnit).Name;
    public static Word operator +(Word a, Word b) => new($"{a}{b}");
    public static Word Twice(Word value) => new($"{value}-{value}");
    public override string ToString() => text;
}

interface IPairer { string Pair<T>(T value) => "default " + typeof(T).Name; }
class Unpaired : IPairer;
class Pairer<TLeft> : IPairer { public virtual string Pair<T>(T value) => $"{typeof(TLeft).Name}/{typeof(T).Name}"; }
class ArrayPairer<TLeft> : Pairer<TLeft[]> { public override string Pair<T>(T value) => "array " + base.Pair(new[] { value }); }
struct CountingPairer : IPairer { int _calls; public string Pair<T>(T value) => $"call {++_calls} with {value}"; }

interface ISource<out T> { T Get(); }
interface ITarget<in T> { string Put(T value); }
class SquareSource : ISource<Square>, ISource<int> { Square ISource<Square>.Get() => new(); int ISource<int>.Get() => 4; }
class ExactSource : ISource<Square>, ISource<Shape> { Square ISource<Square>.Get() => new(); Shape ISource<Shape>.Get() => new(); }
struct AnyTarget : ITarget<object> { public string Put(object value) => "put " + value; }

class Overloads<T> { public virtual string Take(T value) => "generic"; public virtual string Take(string value) => "string"; }
class IntOverloads : Overloads<int> { public override string Take(int value) => "overridden"; }

interface IStep { int Step(); }
struct ValueStepper : IStep { int _count; public int Step() => ++_count; }
class ClassStepper : IStep { int _count; public int Step() => ++_count; }
ref struct SpanStepper(Span<int> count) : IStep { readonly Span<int> _count = count; public int Step() => ++_count[0]; }

static class PerType<T> { public static int Uses; }

static class Program
{
    static string NameOf<T>(T named) where T : INamed => named.Name();
    static string PairTwice<T>(T pairer) where T : IPairer => pairer.Pair(1) + ", " + pairer.Pair("one");
    static int StepTwice<T>(ref T stepper) where T : IStep, allows ref struct => stepper.Step() * 10 + stepper.Step();
    static int StepCopies<T>(in T stepper) where T : IStep => stepper.Step() * 10 + stepper.Step();
    static T Create<T>() where T : new() { PerType<T>.Uses++; return new T(); }

    // Taking the address of a static interface method is `constrained. ldftn`.
    static unsafe string Fold<T>(params T[] items) where T : IMonoid<T>
    {
        Func<T, T> twice = T.Twice;
        delegate*<string> label = &T.Label<T[]>;
        T total = T.Zero;
        foreach (T item in items) total += twice(item);
        return $"{total} {T.Twice(total)} {label()} {T.Label<int>()}";
    }

    static void Main()
    {
        INamed[] named = [new Plain(), new Lefty(), new Diamond(), new Decided(), new NamedValue(), new Hiding(), new Reimplementing()];
        foreach (INamed item in named) Console.WriteLine($"{item.Name()} {((Func<string>)item.Name)()} {NameOf(item)}");
        var last = new Reimplementing();
        Console.WriteLine($"{((First)last).Name()} {((Hiding)last).Name()} {NameOf(new NamedValue())}");

        foreach (Shape shape in (Shape[])[new Shape(), new Polygon(), new Square()])
            Console.WriteLine($"{shape.Copy()} {(shape as Polygon)?.Copy()} {((Func<object>)shape.Copy)()}");

        Console.WriteLine(Fold(new Total(1), new Total(20)));
        Console.WriteLine(Fold(new Word("a"), new Word("b")));

        foreach (IPairer pairer in (IPairer[])[new Unpaired(), new Pairer<int>(), new ArrayPairer<string>(), new CountingPairer()])
            Console.WriteLine($"{PairTwice(pairer)}, {((Func<long, string>)pairer.Pair)(2)}");
        Console.WriteLine(PairTwice(new CountingPairer()));

        object source = new SquareSource();
        Console.WriteLine($"{((ISource<Shape>)source).Get()} {((ISource<object>)source).Get()} {((ISource<int>)source).Get()}");
        Console.WriteLine($"{source is ISource<Polygon>} {source is ISource<ValueType>} {source is ISource<uint>} {source is ISource<Word>}");
        Console.WriteLine(((ISource<Shape>)new ExactSource()).Get());
        ITarget<ISource<Square>> target = (ITarget<ISource<Shape>>)(ITarget<object>)new AnyTarget();
        Console.WriteLine($"{target.Put(new SquareSource())} {target is ITarget<int>} {target is ITarget<int[]>}");

        Overloads<int> overloads = new IntOverloads();
        Console.WriteLine($"{overloads.Take(1)} {overloads.Take("1")} {new Overloads<string>().Take("1")}");

        var (value, reference) = (Create<ValueStepper>(), Create<ClassStepper>());
        var onStack = new SpanStepper(stackalloc int[] { 5 });
        Console.WriteLine($"{StepTwice(ref value)} {StepCopies(value)} {StepTwice(ref reference)} {StepCopies(reference)} {StepTwice(ref onStack)}");
        Console.WriteLine($"{Create<ClassStepper>()} {PerType<ClassStepper>.Uses} {PerType<ValueStepper>.Uses} {PerType<string>.Uses}");
    }
}
