// What every generated program shares. `Begin` resets all of its state, so programs can follow each other in a process.
static class Check
{
    public static int Fuel;
    static string program;
    static ulong sum;

    public static void Begin(string name) { program = name; sum = 0; Fuel = 12; }

    // The shift brings high bits down, so that two wrong signs cannot cancel.
    public static void Mix(long value) { sum = (sum ^ (sum >> 29) ^ (ulong)value) * 0x9E3779B97F4A7C15 + 1; }
    public static void Mix(ulong value) => Mix((long)value);
    public static void Mix(bool value) => Mix(value ? 1L : 0L);
    // The sign and payload of a NaN are unspecified.
    public static void Mix(double value) => Mix(double.IsNaN(value) ? 1L : BitConverter.DoubleToInt64Bits(value));

    public static void Caught(Exception e) => Mix(e switch
    {
        DeepFault fault => ~(long)fault.Code, Fault fault => fault.Code, NullReferenceException => 1,
        IndexOutOfRangeException => 2, DivideByZeroException => 3, OverflowException => 4, InvalidCastException => 5,
        ArrayTypeMismatchException => 6, ArgumentOutOfRangeException => 7, ArgumentException => 8,
        InvalidOperationException => 9, TypeInitializationException => 10, NotSupportedException => 11,
        System.Runtime.AmbiguousImplementationException => 12, EntryPointNotFoundException => 13, RankException => 14,
        // CoreCLR refuses the program, which is the generator's fault.
        TypeLoadException or InvalidProgramException => throw e, _ => 15,
    });

    public static void Point()
    {
        var digits = new char[16];
        for (int i = 0; i < 16; i++) digits[i] = "0123456789abcdef"[(int)(sum >> (60 - 4 * i)) & 15];
        Console.WriteLine(program + " " + new string(digits));
    }

    // Roslyn does not fold through this, but a compiler that inlines does.
    public static T Id<T>(T value) => value;
    [MethodImpl(MethodImplOptions.NoInlining)] public static T Hide<T>(T value) => value;
    public static T Log<T>(int mark, T value) { Mix(mark); return value; }
    public static T NotNull<T>(T value) => value ?? throw new NullReferenceException();
    public static T At<T>(T[] array, int index) => array != null && (uint)index < array.Length ? array[index] : default;
    public static ref T Pick<T>(bool first, ref T a, ref T b) => ref first ? ref a : ref b;
    public static ref T OrNull<T>(bool isNull, ref T place) => ref isNull ? ref Unsafe.NullRef<T>() : ref place;
    public static T Read<T>(in T place) => place;
    public static void Swap<T>(ref T a, ref T b) => (a, b) = (b, a);

    // A truth value that follows from all that has been mixed in.
    public static bool Toss() { Mix(1L); return (long)sum < 0; }

    public static int Code<T>() =>
        typeof(T) == typeof(object) ? 1 : typeof(T) == typeof(string) ? 2 : typeof(T) == typeof(int) ? 3 : 4;
    public static long Digest(object value) => value switch
    {
        null => -1, byte n => n, int n => n, long n => n, double n => (long)n, string text => text.Length,
        Fault fault => fault.Code, Pair<short> pair => pair.First - pair.Second,
        Pair<string> pair => Digest(pair.Second), _ => -2,
    };

    static ref byte Start<T>(ref T place) => ref Unsafe.As<T, byte>(ref place);
    public static long Offset<T, U>(ref T from, ref U to) => Unsafe.ByteOffset(ref Start(ref from), ref Start(ref to));
    public static void Fill<T>(ref T place, int bytes)
    {
        for (int i = 0; i < bytes; i++) Unsafe.Add(ref Start(ref place), i) = (byte)(i % 61 + 1);
    }
    public static void MixBytes<T>(ref T place, int bytes)
    {
        for (int i = 0; i < bytes; i++) Mix(Unsafe.Add(ref Start(ref place), i));
    }
}

class Fault(int code) : Exception { public int Code = code; }
sealed class DeepFault(int code) : Fault(code);
struct Pair<T>(T first, T second) { public T First = first, Second = second; }
class Cell<T>(T value)
{
    public T Value = value;
    public virtual T Swap(T next) { T old = Value; Value = next; return old; }
}
sealed class Token<T>;
