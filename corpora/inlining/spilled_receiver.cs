// A factory call, and calls on its result whose arguments hold a conditional. The receiver waits on the IL stack across
// that conditional, and so has no static class. Four classes can occur at each site, and one nearly always does.
using System.Runtime.CompilerServices;
using BenchmarkDotNet.Attributes;

public class SpilledReceiver
{
    class Price
    {
        protected int Cents;
        public virtual void Add(int cents) => Cents += cents;
        public virtual int Total => Cents;
    }

    sealed class Taxed : Price
    {
        public override void Add(int cents) => Cents += cents + cents / 8;
        public override int Total => Cents + 1;
    }

    sealed class Rounded : Price
    {
        public override void Add(int cents) => Cents += cents / 10 * 10;
        public override int Total => Cents / 100 * 100;
    }

    sealed class Free : Price
    {
        public override void Add(int cents) { }
        public override int Total => 0;
    }

    class Till { public virtual Price Open() => new Price(); }
    sealed class TaxedTill : Till { public override Price Open() => new Taxed(); }
    sealed class RoundedTill : Till { public override Price Open() => new Rounded(); }
    sealed class FreeTill : Till { public override Price Open() => new Free(); }

    readonly Till[] _tills = new Till[500];

    [GlobalSetup]
    public void Setup()
    {
        for (int i = 0; i < _tills.Length; i++) _tills[i] = new TaxedTill();
        (_tills[0], _tills[1], _tills[2]) = (new Till(), new RoundedTill(), new FreeTill());
    }

    [Benchmark]
    public int Sell()
    {
        int takings = 0;
        for (int i = 0; i < _tills.Length; i++) takings += SellOne(_tills[i], i);
        return takings;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int SellOne(Till till, int grams)
    {
        Price price = till.Open();
        price.Add(grams > 250 ? 480 : 320);
        return price.Total;
    }
}
