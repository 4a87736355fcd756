namespace Pgoc;

/// <summary><c>ConvertToIntegerNative</c> as on x64, where a number that is out of range does not saturate.</summary>
static class NativeConversions
{
    const double TwoTo32 = 4294967296.0, TwoTo64 = TwoTo32 * TwoTo32;

    public static int ToInt32(double number) => number < TwoTo32 / 2 ? (int)number : int.MinValue;
    public static long ToInt64(double number) => number < TwoTo64 / 2 ? (long)number : long.MinValue;
    public static uint ToUInt32(double number) => (uint)Below(TwoTo32, number);
    public static ulong ToUInt64(double number) => (ulong)Below(TwoTo64, number);

    /// <summary>CoreCLR's result for an unsigned type depends on whether the processor has AVX-512.</summary>
    static double Below(double limit, double number)
    {
        if (!(number > -1 && number < limit))
            Runtime.Trap("ConvertToIntegerNative of a number outside its unsigned type needs the processor's own result");
        return number;
    }
}
