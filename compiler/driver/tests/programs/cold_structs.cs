// Messages that are never needed, built through a struct of references that must live in the frame.
using System.Diagnostics.CodeAnalysis;
using System.Runtime.CompilerServices;

struct Words(object first)
{
    public object First = first, Second = first, Third = first, Fourth = first, Fifth = first;

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static string Join(Words words) => $"{words.First}{words.Second}{words.Third}{words.Fourth}{words.Fifth}";
}

class Program
{
    const MethodImplOptions Kept = MethodImplOptions.NoInlining;

    static string Format(string word) => Words.Join(new Words(word));

    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    static string FormatForced(string word) => Words.Join(new Words(word));

    [DoesNotReturn]
    static void Fail(string message) => throw new ArgumentException(message);

    [MethodImpl(Kept)]
    static int Throws(int x) => x >= 0 ? x * 2 : throw new ArgumentException(Format("negative"));

    [MethodImpl(Kept)]
    static int CallsFail(int x)
    {
        if (x < 0)
            Fail(Format("negative"));
        return x * 2;
    }

    [MethodImpl(Kept)]
    static int Forced(int x) => x >= 0 ? x * 2 : throw new ArgumentException(FormatForced("negative"));

    [MethodImpl(Kept)]
    static int Constant(int x) => x >= 0 ? x * 2 : throw new ArgumentException("negative");

    [MethodImpl(Kept)]
    static string Warm() => Format("warm");

    static void Main() => Console.WriteLine(Throws(1) + CallsFail(2) + Forced(3) + Constant(4) + Warm());
}
