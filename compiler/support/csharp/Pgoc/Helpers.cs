using System.Reflection;

namespace Pgoc;

/// <summary>The slow paths of compiled code. The IR's <c>Helper</c> names them.</summary>
static unsafe class Helpers
{
    public static void ThrowNullReference() => throw new NullReferenceException();
    public static void ThrowIndexOutOfRange() => throw new IndexOutOfRangeException();
    public static void ThrowOverflow() => throw new OverflowException();
    public static void ThrowDivideByZero() => throw new DivideByZeroException();
    public static void ThrowArrayTypeMismatch() => throw new ArrayTypeMismatchException();
    public static void ThrowInvalidCast() => throw new InvalidCastException();
    public static void ThrowNullDelegateTarget() => throw new ArgumentException("Delegate to an instance method cannot have null 'this'.");

    public static void ThrowNoRoomForArray(long length) => throw length switch
    {
        < 0 or > int.MaxValue => new OverflowException(),
        _ when length > Array.MaxLength => new OutOfMemoryException("Array dimensions exceeded supported range."),
        _ => (Exception)new OutOfMemoryException(),
    };

    public static void ThrowAmbiguousMethod(string name, Descriptor* declarer, Descriptor* type) => throw new System.Runtime.AmbiguousImplementationException(
        CannotCall(name, declarer, type) + "there are multiple incompatible interface methods overriding this method.");

    public static void ThrowAbstractMethod(string name, Descriptor* declarer, Descriptor* type) =>
        throw new EntryPointNotFoundException(CannotCall(name, declarer, type) + "there is no implementation for the method.");

    static string CannotCall(string name, Descriptor* declarer, Descriptor* type) =>
        "Could not call method '" + TypeNames.Display(declarer) + "." + name + "()' on interface '" + TypeNames.Display(declarer)
        + "' with type '" + TypeNames.Display(type) + "' from assembly '" + type->Identity->Assembly + "' because ";

    // The two ends of a synchronized method.
    public static void Lock(object owner) => Monitor.Enter(owner);
    public static void Unlock(object owner) => Monitor.Exit(owner);

    public static void FailCast(object instance, Descriptor* wanted)
    {
        Descriptor* actual = Intrinsics.DescriptorOf(instance);
        bool isSameNumber = actual->Identity->IsNumber && actual->Identity->ElementType == wanted->Identity->ElementType;
        if (!isSameNumber && !(wanted->Identity->Has(TypeFlags.Nullable) && wanted->Element == actual))
            throw InvalidCast(actual, wanted);
    }

    public static Exception InvalidCast(Descriptor* actual, Descriptor* wanted) => new InvalidCastException(
        "Unable to cast object of type '" + TypeNames.InMessage(actual) + "' to type '" + TypeNames.InMessage(wanted) + "'.");

    public static void CheckArrayStore(object array, object? value)
    {
        Descriptor* element = Intrinsics.DescriptorOf(array)->Element;
        if (value is not null && Intrinsics.DescriptorOf(value) != element && !Intrinsics.DescriptorOf(value)->CastsTo(element))
            ThrowArrayTypeMismatch();
    }

    /// <summary>A constructor that threw is never run again, and every later use of its type throws the same.</summary>
    public static void RunStaticConstructor(Initialization* record)
    {
        if (record->Failure == null)
        {
            record->HasBegun = 1;
            try
            {
                record->Constructor();
                return;
            }
            catch (Exception cause)
            {
                record->HasBegun = 0;
                record->Failure = Intrinsics.AddressOf(new TypeInitializationException(TypeNames.Declared(record->Type), cause));
            }
        }
        throw Unsafe.As<Exception>(Intrinsics.ObjectAt(record->Failure))!;
    }

    /// <summary><c>new T()</c></summary>
    public static T Construct<T>()
    {
        try
        {
            return Intrinsics.New<T>();
        }
        catch (Exception cause)
        {
            throw new TargetInvocationException(cause);
        }
    }

    public static T ThrowNoConstructor<T>() => throw new MissingMethodException(
        "Cannot dynamically create an instance of type '" + TypeNames.Display(Intrinsics.DescriptorOf<T>()) + "'. Reason: No parameterless constructor defined.");
}

/// <summary>The state of one type's static constructor. The collector scans it.</summary>
unsafe struct Initialization
{
    public nint HasBegun;
    public delegate*<void> Constructor;
    public Descriptor* Type;
    public void* Failure;
}
