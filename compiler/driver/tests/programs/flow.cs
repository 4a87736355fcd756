// Many delegates share one type, and each site can meet few of them.
using System.Runtime.CompilerServices;

delegate int Step(int value);
delegate int Lonely(int value);
class Holder { public Step Field; }

class Program
{
    const MethodImplOptions Kept = MethodImplOptions.NoInlining;

    static int ToField(int value) => value + 1;
    static int ToElement(int value) => value + 2;
    static int ToResult(int value) => value + 3;
    static int ToArgument(int value) => value + 4;
    static int Left(int value) => value + 5;
    static int Right(int value) => value + 6;
    static int Often(int value) => value + 7;
    static int Seldom(int value) => value + 8;
    static int Only(int value) => value + 9;

    [MethodImpl(Kept)] static int ViaField(Holder holder) => holder.Field(1);
    [MethodImpl(Kept)] static int ViaElement(Step[] steps) => steps[0](1);
    [MethodImpl(Kept)] static Step Make() => ToResult;
    [MethodImpl(Kept)] static int ViaResult() => Make()(1);
    [MethodImpl(Kept)] static int ViaArgument(Step step) => step(1);
    [MethodImpl(Kept)] static int ViaLonely(Lonely lonely) => lonely(1);

    static int Small(Step step) => step(1);
    [MethodImpl(Kept)] static int SmallLeft() => Small(Left);
    [MethodImpl(Kept)] static int SmallRight() => Small(Right);

    [MethodImpl(Kept)]
    static int Large(Step step)
    {
        int value = 0;
        while (value < 1000)
            value = step(value);
        return value;
    }

    [MethodImpl(Kept)] static int Either(Step step) => step(1);
    [MethodImpl(Kept)] static int CallsOften(int seed) => Either(value => Often(value + seed));
    [MethodImpl(Kept)] static int CallsSeldom(int seed) => Either(value => Seldom(value + seed));

    [MethodImpl(Kept)] static int OnlyOnFailure(Step step) => step(1);

    [MethodImpl(Kept)] static int Nested(int value) => value + 10;

    static void Main(string[] args)
    {
        if (args.Length > 9)
            throw new Exception(OnlyOnFailure(Left).ToString());
        Console.WriteLine(ViaField(new Holder { Field = ToField }) + ViaElement([ToElement]) + ViaResult() + ViaArgument(ToArgument));
        Console.WriteLine(SmallLeft() * SmallRight() + Large(Left) * Large(Right) + ViaLonely(Only));
        int sum = CallsSeldom(1);
        for (int i = 0; i < 1000; i++)
            sum += CallsOften(i);
        for (int i = 0; i <= args.Length; i++)
            for (int j = 0; j <= args.Length; j++)
                for (int k = 0; k <= args.Length; k++)
                    sum = Nested(sum);
        Console.WriteLine(sum);
        try
        {
            ViaLonely(null);
        }
        catch (NullReferenceException)
        {
            Console.WriteLine("null");
        }
    }
}
