// Two delegate call sites, whose candidates are known by construction.
using System.Runtime.CompilerServices;

class Animal;
class Cat : Animal;
class Stone;
record struct Label(int Number);
record struct Amount(int Value);

delegate Label Describer(Cat cat);
delegate Label OtherDescriber(Cat cat);

class Scaler
{
    public Amount InLoop(Amount amount) => new(amount.Value * 2003);
}

struct Counter
{
    public Amount Once(Amount amount) => new(amount.Value * 3007);
}

class Program
{
    static Label SameDelegateType(Cat cat) => new(1);
    static Label SameSignature(Cat cat) => new(2);
    static Label Bindable(Animal animal) => new(3);
    static Label SameShape(Stone stone) => new(4);

    static Amount InInnerLoop(Amount amount) => new(amount.Value * 1001);

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Describe(Describer describe) => describe(new Cat()).Number;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Apply(Func<Amount, Amount> change, int value) => change(new(value)).Value;

    static void Main()
    {
        Delegate[] decoys = [new OtherDescriber(SameSignature), new Func<Animal, Label>(Bindable), new Func<Stone, Label>(SameShape)];
        Console.WriteLine(Describe(SameDelegateType) + decoys.Length);

        int total = Apply(new Counter().Once, 1);
        for (int i = 0; i < 3; i++)
        {
            total += Apply(new Scaler().InLoop, i);
            for (int j = 0; j < 3; j++)
                total += Apply(InInnerLoop, j);
        }
        Console.WriteLine(total);
    }
}
