// A site with one real target among look-alikes. It has one candidate under `delegate-type` matching, two under
// `exact`, three under `assignable` and five under `erased`, so `matching` and `max_candidates` decide together.
using System.Runtime.CompilerServices;
using BenchmarkDotNet.Attributes;

public class MatchingLevels
{
    class Item { public int Grams; }
    sealed class Parcel : Item { public int Value; }
    enum Zone { Local, National, Overseas }

    delegate long Tariff(Parcel parcel, Zone zone);

    // The only method that is bound to a Tariff.
    static long Postage(Parcel parcel, Zone zone) => 250 + parcel.Grams * ((int)zone + 1);

    // The identical signature, bound to another delegate type.
    static long Duty(Parcel parcel, Zone zone) => zone == Zone.Overseas ? parcel.Value / 5 : 0;

    // Could be bound to a Tariff, since every Parcel is an Item.
    static long Handling(Item item, Zone zone) => item.Grams / 100 + (int)zone;

    // Could not, but have the same shape once all reference types look alike.
    static long Labelling(string address, Zone zone) => address.Length + (int)zone;
    static long Transit(int[] daysByZone, Zone zone) => daysByZone[(int)zone];

    readonly Parcel[] _parcels = new Parcel[1000];
    readonly Tariff[] _tariffs = new Tariff[3];
    long _overheads;

    [GlobalSetup]
    public void Setup()
    {
        for (int i = 0; i < _parcels.Length; i++) _parcels[i] = new Parcel { Grams = i * 37 % 2000, Value = i + 500 };

        // Bound in a loop, so that it ranks first among however many candidates there are.
        for (int zone = 0; zone < _tariffs.Length; zone++) _tariffs[zone] = Postage;

        _overheads = Quote(Duty, _parcels[1]) + Quote<Item>(Handling, _parcels[2])
            + Quote(Labelling, "1 High Street") + Quote<int[]>(Transit, [1, 3, 10]);
    }

    [Benchmark]
    public long OneAmongLookAlikes() => _overheads + Charge(_parcels, _tariffs[(int)Zone.National], Zone.National);

    [MethodImpl(MethodImplOptions.NoInlining)]
    static long Quote<T>(Func<T, Zone, long> price, T subject) => price(subject, Zone.Overseas);

    [MethodImpl(MethodImplOptions.NoInlining)]
    static long Charge(Parcel[] parcels, Tariff tariff, Zone zone)
    {
        long total = 0;
        foreach (Parcel parcel in parcels) total += tariff(parcel, zone);
        return total;
    }
}
