// Just enough of NativeAOT's System.Private.CoreLib for `pgoc rewrite` to check its delegates and write guards.
namespace System
{
    public class Object;
    public class String;
    public class Attribute;
    public abstract class ValueType;
    public abstract class Enum : ValueType;
    public struct Void;
    public struct Boolean;
    public struct Int32;
    public struct Double;
    public struct IntPtr;
    public struct RuntimeTypeHandle;
    public enum AttributeTargets;

    public class AttributeUsageAttribute(AttributeTargets targets) : Attribute
    {
        public bool AllowMultiple { get; set; }
        public bool Inherited { get; set; }
    }

    public class Type
    {
        public bool IsValueType => false;
        public static Type GetTypeFromHandle(RuntimeTypeHandle handle) => null;
        public static bool operator ==(Type left, Type right) => false;
        public static bool operator !=(Type left, Type right) => true;
    }

    public abstract class Delegate
    {
        object _firstParameter, _helperObject;
        IntPtr _extraFunctionPointerOrData, _functionPointer;
    }

    public abstract class MulticastDelegate : Delegate;
    public delegate TResult Func<T, TResult>(T argument);
    public delegate bool Predicate<T>(T value);

    public abstract class Array
    {
        // Its call is at another offset than in CoreCLR's.
        public static T Find<T>(T[] array, Predicate<T> match) => match(array[0]) ? array[0] : array[1];
    }
}

namespace System.Runtime.InteropServices
{
    public class InAttribute : Attribute;
}

namespace System.Collections.Generic
{
    public class List<T>
    {
        T[] _items;
        int _size;

        static void Fail(int argument) { }

        // Its call is where CoreCLR's is.
        public T Find(Predicate<T> match)
        {
            if (match is null)
                Fail(20);
            for (int i = 0; i < _size; i++)
                if (match(_items[i]))
                    return _items[i];
            return default;
        }
    }
}
