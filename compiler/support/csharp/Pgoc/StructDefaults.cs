namespace Pgoc;

/// <summary><c>Equals</c> and <c>GetHashCode</c> for structs that have none of their own. CoreCLR uses reflection.</summary>
static class StructDefaults
{
    public static bool Equals<T>(object self, object? other) where T : struct
    {
        if (other is not T)
            return false;
        ref T first = ref Unsafe.Unbox<T>(self), second = ref Unsafe.Unbox<T>(other);
        var fields = new Comparison { AreEqual = true };
        Intrinsics.VisitFields(ref fields, ref first, ref second);
        // A fixed buffer declares only its first element.
        bool isBuffer = fields.Count == 1 && fields.Bytes < Unsafe.SizeOf<T>();
        return isBuffer ? BytesOf(ref first).SequenceEqual(BytesOf(ref second)) : fields.AreEqual;
    }

    public static int GetHashCode<T>(object self) where T : struct
    {
        var fields = new Hash();
        Intrinsics.VisitFields(ref fields, ref Unsafe.Unbox<T>(self), ref Unsafe.Unbox<T>(self));
        return fields.Value;
    }

    static ReadOnlySpan<byte> BytesOf<T>(ref T value) => MemoryMarshal.CreateReadOnlySpan(ref Unsafe.As<T, byte>(ref value), Unsafe.SizeOf<T>());

    struct Comparison
    {
        public bool AreEqual;
        public int Count, Bytes;

        public void Visit<TField>(ref TField first, ref TField second)
        {
            // Equals may change its receiver, so it gets a copy.
            TField copy = first;
            AreEqual = AreEqual && (copy is null ? second is null : copy.Equals(second));
            Count++;
            Bytes += Unsafe.SizeOf<TField>();
        }
    }

    struct Hash
    {
        public int Value;

        public void Visit<TField>(ref TField field, ref TField _)
        {
            TField copy = field;
            Value = Value * -1521134295 + (copy?.GetHashCode() ?? 0);
        }
    }
}
