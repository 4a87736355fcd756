// Quotes for motor insurance in a functional style: immutable records, a Result type with Map and Bind, and checks
// and rating steps that are composed from small functions.
using BenchmarkDotNet.Attributes;
using static Prelude;

readonly record struct Result<T>(T? Value, string? Error)
{
    public Result<U> Map<U>(Func<T, U> f) => Error is null ? Ok(f(Value!)) : Fail<U>(Error);
    public Result<U> Bind<U>(Func<T, Result<U>> f) => Error is null ? f(Value!) : Fail<U>(Error);
    public U Match<U>(Func<T, U> ok, Func<string, U> failed) => Error is null ? ok(Value!) : failed(Error);

    public Result<V> SelectMany<U, V>(Func<T, Result<U>> next, Func<T, U, V> project) =>
        Bind(first => next(first).Map(second => project(first, second)));
}

static class Prelude
{
    public static Result<T> Ok<T>(T value) => new(value, null);
    public static Result<T> Fail<T>(string error) => new(default, error);

    public static Func<T, Result<T>> Require<T>(Func<T, bool> holds, string error) =>
        value => holds(value) ? Ok(value) : Fail<T>(error);

    public static Func<T, Result<T>> AllOf<T>(params Func<T, Result<T>>[] checks) =>
        checks.Aggregate((first, second) => value => first(value).Bind(second));

    public static Func<T, T> Pipe<T>(params Func<T, T>[] steps) =>
        start => steps.Aggregate(start, (value, step) => step(value));

    public static Func<T, T> When<T>(Func<T, bool> holds, Func<T, T> step) =>
        value => holds(value) ? step(value) : value;

    public static Func<K, V> Memoize<K, V>(Func<K, V> f) where K : notnull
    {
        Dictionary<K, V> known = [];
        return key => known.TryGetValue(key, out var value) ? value : known[key] = f(key);
    }
}

sealed record Form(string Age, string Licensed, string Postcode, string Value, string Miles, Claim[] Claims);
sealed record Claim(int YearsAgo, int Cost, bool AtFault);
sealed record Driver(int Age, int Licensed, Claim[] Claims);
sealed record Vehicle(int Value, int Miles, string District);
sealed record Quote(Driver Driver, Vehicle Vehicle, double Premium, int Excess);

static class Underwriting
{
    static Result<int> Number(string text, string field) =>
        int.TryParse(text, out int number) ? Ok(number) : Fail<int>($"{field} is not a number");

    static Result<string> District(string postcode) =>
        postcode.IndexOf(' ') is > 0 and var space ? Ok(postcode[..space]) : Fail<string>("incomplete postcode");

    static Result<Driver> DriverOf(Form form) =>
        from age in Number(form.Age, "age")
        from licensed in Number(form.Licensed, "years licensed")
        select new Driver(age, licensed, form.Claims);

    static Result<Vehicle> VehicleOf(Form form) =>
        from value in Number(form.Value, "value")
        from miles in Number(form.Miles, "mileage")
        from district in District(form.Postcode)
        select new Vehicle(value, miles, district);

    static readonly Func<Driver, Result<Driver>> AcceptDriver = AllOf(
        Require<Driver>(d => d.Age is >= 18 and <= 85, "outside our age range"),
        Require<Driver>(d => d.Licensed <= d.Age - 17, "licensed too early"),
        Require<Driver>(d => d.Claims.Count(c => c.AtFault) < 3, "too many claims"));

    static readonly Func<Vehicle, Result<Vehicle>> AcceptVehicle = AllOf(
        Require<Vehicle>(v => v.Value <= 75_000, "needs a specialist"),
        Require<Vehicle>(v => v.Miles > 0, "no mileage"));

    static readonly Func<string, double> AreaRisk = Memoize((string district) => 0.8 + district.Sum(c => c) % 9 / 16.0);

    static Func<Quote, Quote> Scale(Func<Quote, double> factor) => q => q with { Premium = q.Premium * factor(q) };
    static Func<Quote, Quote> Scale(double factor) => Scale(_ => factor);
    static Func<Quote, Quote> AddExcess(int pounds) => q => q with { Excess = q.Excess + pounds };

    static double ClaimsLoading(IEnumerable<Claim> claims) =>
        claims.Where(c => c.YearsAgo < 5).Select(c => (c.AtFault ? 0.25 : 0.05) + c.Cost / 80_000.0).Sum();

    static readonly Func<Quote, Quote> Rate = Pipe(
        Scale(q => AreaRisk(q.Vehicle.District)),
        When(q => q.Driver.Age < 25, Pipe(Scale(1.75), AddExcess(300))),
        When(q => q.Vehicle.Miles > 15_000, Scale(q => q.Vehicle.Miles / 15_000.0)),
        When(q => q.Driver.Claims.Length > 0, Scale(q => 1 + ClaimsLoading(q.Driver.Claims))),
        When(q => q.Driver.Claims.All(c => !c.AtFault), Scale(q => 1 - Math.Min(q.Driver.Licensed, 9) * 0.05)),
        When(q => q.Vehicle.Value > 40_000, AddExcess(250)),
        q => q with { Premium = Math.Max(q.Premium, 180) },
        Scale(1.12));

    public static Result<Quote> Price(Form form) =>
        from driver in DriverOf(form).Bind(AcceptDriver)
        from vehicle in VehicleOf(form).Bind(AcceptVehicle)
        select Rate(new Quote(driver, vehicle, 260 + vehicle.Value * 0.012, Excess: 150));
}

public class InsuranceQuotes
{
    readonly Form[] _forms;

    public InsuranceQuotes()
    {
        var random = new Random(1930);
        string[] towns = ["LS", "M", "EH", "CF", "BS"];
        string Typed(int number) => random.Next(60) == 0 ? $"about {number}" : $"{number}";
        Claim NextClaim(int _) => new(random.Next(8), random.Next(200, 12_000), AtFault: random.Next(2) == 0);

        Form NextForm(int _)
        {
            int age = random.Next(17, 80);
            string postcode = $"{towns[random.Next(towns.Length)]}{random.Next(1, 12)}";
            return new Form(
                Typed(age), Typed(random.Next(age - 16)), random.Next(40) == 0 ? postcode : $"{postcode} 4QX",
                Typed(random.Next(1500, random.Next(10_000, 100_000))), Typed(random.Next(2, 22) * 1000),
                [.. Enumerable.Range(0, Math.Max(0, random.Next(-5, 4))).Select(NextClaim)]);
        }

        _forms = [.. Enumerable.Range(0, 750).Select(NextForm)];
    }

    [Benchmark]
    public long QuoteAll() => _forms
        .Select(Underwriting.Price)
        .Select(result => result.Match(quote => (long)(quote.Premium * 100) + quote.Excess, error => -error.Length))
        .Aggregate(0L, (checksum, value) => checksum * 31 + value);
}
