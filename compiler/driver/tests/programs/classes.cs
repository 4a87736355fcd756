// Virtual and interface call sites, whose possible classes are known by construction.
using System.Runtime.CompilerServices;

interface IThree { int Get(); }
class First : IThree { public int Get() => 1; }
class Second : IThree { public int Get() => 2; }
struct Third : IThree { public int Get() => 3; }
class NeverMade : IThree { public int Get() => 4; }

class Part { public virtual int Value() => 10; }
class Bolt : Part { public override int Value() => 20; }
class Nut : Part { public override int Value() => 30; }
class WingNut : Nut { public override int Value() => 40; }

class Factory { public virtual Part Make() => new Part(); }
class BoltFactory : Factory { public override Part Make() => new Bolt(); }
class NutFactory : Factory { public override Part Make() => new Nut(); }
class WingNutFactory : Factory { public override Part Make() => new WingNut(); }

class Gauge { public virtual int Level { get; set; } }
class Dial : Gauge { public override int Level { get => base.Level; set => base.Level = value + 1; } }
class Meter : Gauge { public override int Level { get => base.Level; set => base.Level = value + 2; } }
class Scale : Gauge { public override int Level { get => base.Level; set => base.Level = value + 3; } }

class Program
{
    const MethodImplOptions Kept = MethodImplOptions.NoInlining;

    [MethodImpl(Kept)] static int OfThree(IThree three) => three.Get();
    [MethodImpl(Kept)] static int OfFour(Part part) => part.Value();
    [MethodImpl(Kept)] static int OfNuts(Nut nut) => nut.Value();
    [MethodImpl(Kept)] static int MadeBy(Factory factory) => factory.Make().Value();
    [MethodImpl(Kept)] static int Twice(Part part) => part.Value() * 7 + part.Value();

    // The receiver waits on the stack while the conditional is worked out.
    [MethodImpl(Kept)] static void Spilled(Gauge gauge, int level) => gauge.Level = level > 2 ? level : -level;

    [MethodImpl(Kept)]
    static int Sum(Part part, int[] weights)
    {
        int sum = 0;
        foreach (int weight in weights)
            sum += weight * part.Value();
        return sum;
    }

    static void Main()
    {
        Console.WriteLine(OfThree(new First()) + OfThree(new Second()) + OfThree(new Third()));
        Console.WriteLine(OfNuts(new Nut()) + OfNuts(new WingNut()));
        Console.WriteLine(Sum(null, []));
        var gauges = new List<Gauge> { new Gauge(), new Meter(), new Scale() };
        var parts = new List<Part> { new Part(), new Nut(), new WingNut() };
        var factories = new List<Factory> { new Factory(), new NutFactory(), new WingNutFactory() };
        for (int i = 0; i < 5; i++)
            for (int j = 0; j < 5; j++)
            {
                gauges.Add(new Dial());
                parts.Add(new Bolt());
                factories.Add(new BoltFactory());
            }
        for (int i = 0; i < 5; i++)
        {
            Spilled(gauges[i], i);
            Console.WriteLine($"{gauges[i].Level} {OfFour(parts[i])} {MadeBy(factories[i])} {Twice(parts[i])} {Sum(parts[i], [i, 2])}");
        }

        var bolts = factories[^1];
        long before = GC.GetAllocatedBytesForCurrentThread();
        MadeBy(bolts);
        long allocated = GC.GetAllocatedBytesForCurrentThread() - before;
        Console.Error.Write(allocated);
    }
}
