// A delegate is its target and its entry point. A static method's entry point is a stub that drops the target, and a
// multicast delegate is its own target.

namespace Pgoc;

[Overlay("System.Delegate")]
abstract unsafe class DelegateOverlay
{
    internal object? _target;
    internal nint _methodPtr;

    public static bool InternalEqualTypes(object first, object second) => Intrinsics.DescriptorOf(first) == Intrinsics.DescriptorOf(second);

    public object? GetTarget() => _target;
}

[Overlay("System.MulticastDelegate")]
abstract unsafe class MulticastDelegateOverlay : DelegateOverlay
{
    object[]? _invocationList;
    nint _invocationCount;

    MulticastDelegateOverlay Member(nint index) => _invocationList is null ? this : Unsafe.As<MulticastDelegateOverlay>(_invocationList[index]);
    nint MemberCount => _invocationList is null ? 1 : _invocationCount;

    public new object? GetTarget() => Member(MemberCount - 1)._target;

    public override bool Equals(object? other)
    {
        if (other is null || !InternalEqualTypes(this, other) || Unsafe.As<MulticastDelegateOverlay>(other).MemberCount != MemberCount)
            return false;
        for (nint i = 0; i < MemberCount; i++)
        {
            MulticastDelegateOverlay mine = Member(i), theirs = Unsafe.As<MulticastDelegateOverlay>(other).Member(i);
            if (mine._methodPtr != theirs._methodPtr || mine._target != theirs._target)
                return false;
        }
        return true;
    }

    // Entry points are left out, so that no hash depends on how the program was compiled.
    public override int GetHashCode() => RuntimeHelpers.GetHashCode(Member(0)._target) * 33 + (int)MemberCount;

    public MulticastDelegate NewMulticastDelegate(object[] members, int count, bool isAlreadyMulticast)
    {
        var multicast = Unsafe.As<MulticastDelegateOverlay>(Runtime.NewObject(Intrinsics.DescriptorOf(this)));
        (multicast._target, multicast._methodPtr) = (multicast, Intrinsics.MulticastCode(this));
        (multicast._invocationList, multicast._invocationCount) = (members, count);
        return Unsafe.As<MulticastDelegate>(multicast);
    }
}
