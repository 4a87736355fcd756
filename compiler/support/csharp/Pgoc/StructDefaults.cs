namespace Pgoc;

/// <summary><c>Equals</c> and <c>GetHashCode</c> for structs that have none of their own. CoreCLR uses reflection.</summary>
static class StructDefaults
{
    public static bool Equals<T>(object self, object? other)
    {
        if (other is not T)
            return false;
        RefuseInlineArray<T>();
        ref T first = ref Contents<T>(self), second = ref Contents<T>(other);
        if (Intrinsics.CanCompareBits<T>())
            return BytesOf(ref first).SequenceEqual(BytesOf(ref second));
        // Only declared fields count, so of a fixed buffer only the first element does.
        var fields = new Comparison { AreEqual = true };
        Intrinsics.VisitFields(ref fields, ref first, ref second);
        return fields.AreEqual;
    }

    public static int GetHashCode<T>(object self)
    {
        RefuseInlineArray<T>();
        return HashOf(ref Contents<T>(self));
    }

    /// <summary>As on CoreCLR, it covers every field if the bits can be compared, and else the first that is not null.</summary>
    static int HashOf<T>(ref T value)
    {
        var fields = new Hash { TakesAll = Intrinsics.CanCompareBits<T>() };
        Intrinsics.VisitFields(ref fields, ref value, ref value);
        return fields.Value;
    }

    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    static void RefuseInlineArray<T>()
    {
        if (Intrinsics.IsInlineArray<T>())
            throw new NotSupportedException("Calling built-in Equals() or GetHashCode() on type marked as InlineArray is invalid.");
    }

    static ref T Contents<T>(object box) => ref Unsafe.As<byte, T>(ref Boxes.Contents(box));

    static ReadOnlySpan<byte> BytesOf<T>(ref T value) => MemoryMarshal.CreateReadOnlySpan(ref Unsafe.As<T, byte>(ref value), Unsafe.SizeOf<T>());

    struct Comparison
    {
        public bool AreEqual;

        public void Visit<TField>(ref TField first, ref TField second)
        {
            // Equals may change its receiver, so it gets a copy.
            TField copy = first;
            AreEqual = AreEqual && (copy is null ? second is null : copy.Equals(second));
        }
    }

    struct Hash
    {
        public bool TakesAll;
        public int Value;
        bool isDone;

        public void Visit<TField>(ref TField field, ref TField _)
        {
            TField copy = field;
            if (isDone || (!typeof(TField).IsValueType && copy is null))
                return;
            Value = Value * -1521134295 + (Intrinsics.HasDefaultHashCode<TField>() ? HashOf(ref copy) : copy!.GetHashCode());
            isDone = !TakesAll;
        }
    }
}
