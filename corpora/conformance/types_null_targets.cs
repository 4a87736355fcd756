// A delegate is bound to a null receiver. Which exception follows depends on whether the method that the IL names is final.
using System.Runtime.CompilerServices;

abstract class Base
{
    public virtual T Generic<T>(T x) => x;
    public virtual int Plain(int x) => x;
}

sealed class Sealed : Base
{
    public override T Generic<T>(T x) => x;
    public override int Plain(int x) => x;
    public int NotVirtual(int x) => x;
}

class Final : Base
{
    public sealed override T Generic<T>(T x) => x;
    public sealed override int Plain(int x) => x;
}

interface IBoth
{
    T Generic<T>(T x);
    int Plain(int x);
}

static class Program
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    static T Null<T>() => default!;

    static void Bind(Func<Func<int, int>> bind, [CallerArgumentExpression(nameof(bind))] string text = "")
    {
        try { Console.WriteLine($"{text}: {bind().Target}"); }
        catch (Exception error) { Console.WriteLine($"{text}: {error.GetType().Name}"); }
    }

    static void Main()
    {
        Bind(() => default(Sealed)!.Generic<int>);
        Bind(() => Null<Sealed>().Generic<int>);
        Bind(() => Null<Sealed>().Plain);
        Bind(() => Null<Sealed>().NotVirtual);
        Bind(() => Null<Final>().Generic<int>);
        Bind(() => Null<Final>().Plain);
        Bind(() => Null<Base>().Generic<int>);
        Bind(() => Null<Base>().Plain);
        Bind(() => Null<IBoth>().Generic<int>);
        Bind(() => Null<IBoth>().Plain);
    }
}
