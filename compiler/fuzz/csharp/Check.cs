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
        InvalidOperationException => 9, TypeInitializationException => 10, _ => 11,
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
    public static T At<T>(T[] array, int index) => array != null && (uint)index < array.Length ? array[index] : default;
    public static ref T Pick<T>(bool first, ref T a, ref T b) => ref first ? ref a : ref b;
}

class Fault(int code) : Exception { public int Code = code; }
sealed class DeepFault(int code) : Fault(code);
struct Pair<T>(T first, T second) { public T First = first, Second = second; }
class Cell<T>(T value)
{
    public T Value = value;
    public virtual T Swap(T next) { T old = Value; Value = next; return old; }
}
