// An interface call and a virtual call that each meet one, two or six classes, all six of which the program makes.
using BenchmarkDotNet.Attributes;

public class ReceiverCounts
{
    interface IStep { long ByInterface(long total); }
    abstract class Step { public abstract long ByOverride(long total); }

    sealed class Add : Step, IStep
    {
        public long ByInterface(long total) => total + 7;
        public override long ByOverride(long total) => total + 9;
    }

    sealed class Flip : Step, IStep
    {
        public long ByInterface(long total) => total ^ 0x55;
        public override long ByOverride(long total) => total ^ 0xaa;
    }

    sealed class Scale : Step, IStep
    {
        public long ByInterface(long total) => total * 3;
        public override long ByOverride(long total) => total * 5;
    }

    sealed class Halve : Step, IStep
    {
        public long ByInterface(long total) => total >> 1;
        public override long ByOverride(long total) => total >>> 1;
    }

    sealed class Negate : Step, IStep
    {
        public long ByInterface(long total) => -total;
        public override long ByOverride(long total) => ~total;
    }

    sealed class Rotate : Step, IStep
    {
        public long ByInterface(long total) => long.RotateLeft(total, 5);
        public override long ByOverride(long total) => long.RotateRight(total, 3);
    }

    Step[] _steps;
    IStep[] _interfaces;

    [Params(1, 2, 6)]
    public int Classes { get; set; }

    [GlobalSetup]
    public void Setup()
    {
        Step[] kinds = [new Add(), new Flip(), new Scale(), new Halve(), new Negate(), new Rotate()];
        _steps = new Step[1000];
        _interfaces = new IStep[_steps.Length];
        for (int i = 0; i < _steps.Length; i++) _interfaces[i] = (IStep)(_steps[i] = kinds[i % Classes]);
    }

    [Benchmark]
    public long Fold()
    {
        long total = 1;
        foreach (IStep step in _interfaces) total = step.ByInterface(total);
        foreach (Step step in _steps) total = step.ByOverride(total);
        return total;
    }
}
