using System.Runtime.Intrinsics;

namespace Pgoc;

[Overlay("System.Math")]
static unsafe class MathOverlay
{
    public static (double, double) SinCos(double x) => (Math.Sin(x), Math.Cos(x));

    public static double ModF(double x, double* whole)
    {
        *whole = Math.Truncate(x);
        return Math.CopySign(double.IsInfinity(x) ? 0 : x - *whole, x);
    }

    public static ulong BigMul(ulong a, ulong b, out ulong low)
    {
        low = a * b;
        return Intrinsics.MultiplyHigh(a, b);
    }
}

[Overlay("System.MathF")]
static unsafe class MathFOverlay
{
    public static (float, float) SinCos(float x) => (MathF.Sin(x), MathF.Cos(x));

    public static float ModF(float x, float* whole)
    {
        *whole = MathF.Truncate(x);
        return MathF.CopySign(float.IsInfinity(x) ? 0 : x - *whole, x);
    }
}

// Fused, as on any processor that has the instruction.
[Overlay("System.Double")]
struct DoubleOverlay
{
    public static double MultiplyAddEstimate(double left, double right, double addend) => Math.FusedMultiplyAdd(left, right, addend);
}

[Overlay("System.Single")]
struct SingleOverlay
{
    public static float MultiplyAddEstimate(float left, float right, float addend) => MathF.FusedMultiplyAdd(left, right, addend);
}

// Matrix4x4.Invert uses this.
[Overlay("System.Runtime.Intrinsics.X86.Sse")]
static class SseOverlay
{
    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    public static Vector128<float> Shuffle(Vector128<float> left, Vector128<float> right, byte control) =>
        Vector128.Create(left[control & 3], left[control >> 2 & 3], right[control >> 4 & 3], right[control >> 6]);
}
