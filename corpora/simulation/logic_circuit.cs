// An event-driven simulation of a multiplier built from logic gates. Wires tell their listeners through an
// interface, and each gate computes through a virtual method.
using BenchmarkDotNet.Attributes;

interface IListener { void InputChanged(); }

sealed class Wire
{
    readonly List<IListener> _listeners = [];

    public bool IsHigh { get; private set; }

    public void Connect(IListener listener) => _listeners.Add(listener);

    public void Set(bool isHigh)
    {
        if (IsHigh == isHigh) return;
        IsHigh = isHigh;
        foreach (IListener listener in _listeners) listener.InputChanged();
    }
}

abstract class Gate : IListener
{
    readonly Queue<Gate> _agenda;
    bool _isScheduled;

    protected Gate(Queue<Gate> agenda, Wire a, Wire b)
    {
        (_agenda, A, B) = (agenda, a, b);
        a.Connect(this);
        b.Connect(this);
    }

    public Wire Output { get; } = new();
    protected Wire A { get; }
    protected Wire B { get; }

    protected abstract bool Compute();

    public void InputChanged()
    {
        if (!_isScheduled) _agenda.Enqueue(this);
        _isScheduled = true;
    }

    public void Fire()
    {
        _isScheduled = false;
        Output.Set(Compute());
    }
}

sealed class And(Queue<Gate> agenda, Wire a, Wire b) : Gate(agenda, a, b)
{
    protected override bool Compute() => A.IsHigh & B.IsHigh;
}

sealed class Or(Queue<Gate> agenda, Wire a, Wire b) : Gate(agenda, a, b)
{
    protected override bool Compute() => A.IsHigh | B.IsHigh;
}

sealed class Xor(Queue<Gate> agenda, Wire a, Wire b) : Gate(agenda, a, b)
{
    protected override bool Compute() => A.IsHigh ^ B.IsHigh;
}

/// <summary>Counts transitions, which is what costs a chip its power.</summary>
sealed class Probe : IListener
{
    public int Transitions { get; set; }

    public void InputChanged() => Transitions++;
}

public class LogicCircuit
{
    const int Bits = 12;

    readonly Queue<Gate> _agenda = [];
    readonly Wire[] _left = Bus(Bits), _right = Bus(Bits), _product = Bus(2 * Bits);
    readonly Probe _probe = new();

    static Wire[] Bus(int width) => [.. Enumerable.Range(0, width).Select(_ => new Wire())];

    [GlobalSetup]
    public void Setup()
    {
        for (int row = 0; row < Bits; row++)
        {
            var carry = new Wire();
            for (int column = 0; column < Bits; column++)
            {
                Wire partial = new And(_agenda, _left[column], _right[row]).Output;
                (_product[row + column], carry) = FullAdder(_product[row + column], partial, carry);
            }
            _product[row + Bits] = carry;
        }
        foreach (Wire wire in _product) wire.Connect(_probe);
    }

    (Wire Sum, Wire Carry) FullAdder(Wire a, Wire b, Wire carry)
    {
        Wire half = new Xor(_agenda, a, b).Output;
        Wire carries = new Or(_agenda, new And(_agenda, a, b).Output, new And(_agenda, half, carry).Output).Output;
        return (new Xor(_agenda, half, carry).Output, carries);
    }

    [Benchmark]
    public long MultiplySeries()
    {
        long checksum = _probe.Transitions = 0;
        // The series ends at zero, which leaves the circuit as it began.
        for (int i = 16; i >= 0; i--) checksum = checksum * 31 + Multiply(i * 2731, i * 1597);
        return checksum + _probe.Transitions;
    }

    int Multiply(int left, int right)
    {
        for (int bit = 0; bit < Bits; bit++)
        {
            _left[bit].Set((left >> bit & 1) != 0);
            _right[bit].Set((right >> bit & 1) != 0);
        }
        while (_agenda.TryDequeue(out Gate gate)) gate.Fire();

        int product = 0;
        for (int bit = 0; bit < _product.Length; bit++) product |= (_product[bit].IsHigh ? 1 : 0) << bit;
        return product;
    }
}
