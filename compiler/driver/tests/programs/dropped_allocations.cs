// Each target allocates an object that its caller drops. The bytes go only if the guard hits and the target is inlined.
using System.Runtime.CompilerServices;

class Dropped;

delegate Dropped Lambda();
delegate Dropped OpenStatic();
delegate Dropped ClosedStatic();
delegate Dropped SharedClass();
delegate Dropped SharedMethod();

class Factory<T>
{
    public Dropped Make() => new();
}

interface IShape
{
    int Sides();
}

class Square : IShape
{
    public int Sides() => 0x3E9;
}

static class Sites
{
    const MethodImplOptions Apart = MethodImplOptions.NoInlining;

    [MethodImpl(Apart)] public static void Lambda(Lambda make) => make();
    [MethodImpl(Apart)] public static void OpenStatic(OpenStatic make) => make();
    [MethodImpl(Apart)] public static void ClosedStatic(ClosedStatic make) => make();
    [MethodImpl(Apart)] public static void SharedClass(SharedClass make) => make();
    [MethodImpl(Apart)] public static void SharedMethod(SharedMethod make) => make();
    [MethodImpl(Apart)] public static void Generic<T>(Func<T, Dropped> make, T argument) => make(argument);

    [MethodImpl(Apart)]
    public static int Both(Lambda make, IShape shape)
    {
        make();
        return shape.Sides();
    }
}

static class Program
{
    static Dropped Make() => new();
    static Dropped MakeFor(this string text) => new();
    static Dropped MakeAny<T>() => new();

    static void Measure(string name, Action call)
    {
        call();
        long before = GC.GetAllocatedBytesForCurrentThread();
        call();
        long bytes = GC.GetAllocatedBytesForCurrentThread() - before;
        Console.WriteLine($"{name} {bytes}");
    }

    static void Main()
    {
        Lambda lambda = () => new();
        (ClosedStatic closed, SharedClass shared) = ("text".MakeFor, new Factory<string>().Make);
        var (square, numbers) = (new Square(), new List<int> { 1, 2, 3 });
        Measure("lambda", () => Sites.Lambda(lambda));
        Measure("open-static", () => Sites.OpenStatic(Make));
        Measure("closed-static", () => Sites.ClosedStatic(closed));
        Measure("shared-class", () => Sites.SharedClass(shared));
        Measure("shared-method", () => Sites.SharedMethod(MakeAny<string>));
        Measure("over-a-struct", () => Sites.Generic(_ => new(), 1.5));
        Measure("over-a-class", () => Sites.Generic(_ => new(), "text"));
        Measure("beside-a-class-guess", () => Sites.Both(lambda, square));
        Console.Error.WriteLine(numbers.Count(number => number > 0x3EA));
    }
}
