// The part of the stand-in that benchmarks call. It must cost what BenchmarkDotNet's own does.

using System;
using System.Collections.Generic;
using System.Runtime.CompilerServices;
using System.Threading;
using static System.Runtime.CompilerServices.MethodImplOptions;

namespace BenchmarkDotNet.Engines;

/// <summary>Keeps a value from being optimized away, at the cost of a store.</summary>
public class Consumer
{
    volatile int integer;
    volatile float single;
    long wide;
    double real;
    volatile nint address;
    volatile object? reference;

    [MethodImpl(AggressiveInlining)] public void Consume(bool value) => integer = value ? 1 : 0;
    [MethodImpl(AggressiveInlining)] public void Consume(char value) => integer = value;
    [MethodImpl(AggressiveInlining)] public void Consume(sbyte value) => integer = value;
    [MethodImpl(AggressiveInlining)] public void Consume(byte value) => integer = value;
    [MethodImpl(AggressiveInlining)] public void Consume(short value) => integer = value;
    [MethodImpl(AggressiveInlining)] public void Consume(ushort value) => integer = value;
    [MethodImpl(AggressiveInlining)] public void Consume(int value) => integer = value;
    [MethodImpl(AggressiveInlining)] public void Consume(uint value) => integer = (int)value;
    [MethodImpl(AggressiveInlining)] public void Consume(long value) => Volatile.Write(ref wide, value);
    [MethodImpl(AggressiveInlining)] public void Consume(ulong value) => Volatile.Write(ref wide, (long)value);
    [MethodImpl(AggressiveInlining)] public void Consume(nint value) => address = value;
    [MethodImpl(AggressiveInlining)] public void Consume(nuint value) => address = (nint)value;
    [MethodImpl(AggressiveInlining)] public void Consume(float value) => single = value;
    [MethodImpl(AggressiveInlining)] public void Consume(double value) => Volatile.Write(ref real, value);
    [MethodImpl(AggressiveInlining)] public unsafe void Consume(void* value) => address = (nint)value;
    [MethodImpl(AggressiveInlining)] public unsafe void Consume<T>(T* value) where T : unmanaged => address = (nint)value;
    [MethodImpl(AggressiveInlining)] public void Consume(string? value) => Consume((object?)value);
    [MethodImpl(AggressiveInlining)] public void Consume<T>(T? value) where T : class => Consume((object?)value);

    /// <summary>It does not keep the object from the collector.</summary>
    [MethodImpl(AggressiveInlining)]
    public void Consume(object? value)
    {
        reference = value;
        reference = null;
    }

    /// <summary>The compiler keeps one branch, and no box. Only a struct that fits no field costs a call.</summary>
    [MethodImpl(AggressiveInlining)]
    public void Consume<T>(in T value)
    {
        if (typeof(T) == typeof(bool)) Consume((bool)(object)value!);
        else if (typeof(T) == typeof(char)) Consume((char)(object)value!);
        else if (typeof(T) == typeof(sbyte)) Consume((sbyte)(object)value!);
        else if (typeof(T) == typeof(byte)) Consume((byte)(object)value!);
        else if (typeof(T) == typeof(short)) Consume((short)(object)value!);
        else if (typeof(T) == typeof(ushort)) Consume((ushort)(object)value!);
        else if (typeof(T) == typeof(int)) Consume((int)(object)value!);
        else if (typeof(T) == typeof(uint)) Consume((uint)(object)value!);
        else if (typeof(T) == typeof(long)) Consume((long)(object)value!);
        else if (typeof(T) == typeof(ulong)) Consume((ulong)(object)value!);
        else if (typeof(T) == typeof(float)) Consume((float)(object)value!);
        else if (typeof(T) == typeof(double)) Consume((double)(object)value!);
        else if (typeof(T).IsValueType) DeadCodeEliminationHelper.KeepAliveWithoutBoxingReadonly(in value);
        else Consume((object?)value);
    }

#if !NETSTANDARD
    public void Consume<T>(Span<T> value) => DeadCodeEliminationHelper.KeepAliveWithoutBoxing(value);
    public void Consume<T>(ReadOnlySpan<T> value) => DeadCodeEliminationHelper.KeepAliveWithoutBoxing(value);
#endif
}

public static class DeadCodeEliminationHelper
{
#if NETSTANDARD
    [MethodImpl(NoInlining)] public static void KeepAliveWithoutBoxing<T>(T value) { }
    [MethodImpl(NoInlining)] public static void KeepAliveWithoutBoxing<T>(ref T value) { }
    [MethodImpl(NoInlining)] public static void KeepAliveWithoutBoxingReadonly<T>(in T value) { }
#else
    [MethodImpl(NoInlining)] public static void KeepAliveWithoutBoxing<T>(T value) where T : allows ref struct { }
    [MethodImpl(NoInlining)] public static void KeepAliveWithoutBoxing<T>(ref T value) where T : allows ref struct { }
    [MethodImpl(NoInlining)] public static void KeepAliveWithoutBoxingReadonly<T>(in T value) where T : allows ref struct { }
#endif
}

public static class ConsumerExtensions
{
    public static void Consume<T>(this IEnumerable<T> values, Consumer consumer)
    {
        foreach (T value in values)
            consumer.Consume(in value);
    }

    public static void Consume(this System.Collections.IEnumerable values, Consumer consumer)
    {
        foreach (object? value in values)
            consumer.Consume(value);
    }
}
