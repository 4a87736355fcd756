// A shop's yearly report in LINQ. The call sites are inside System.Linq's iterators, one for each instantiation, and
// the report's predicates and selectors crowd onto a few signatures.
using BenchmarkDotNet.Attributes;

public enum Region { North, South, East, West }
public enum Status { Delivered, Returned, Cancelled }

public sealed record Customer(int Id, Region Region, bool IsMember);
public sealed record Product(int Id, int Category, long PriceCents);

public sealed record Line(Product Product, int Quantity)
{
    public long Cents => Product.PriceCents * Quantity;
}

public sealed record Order(int CustomerId, int Day, Status Status, List<Line> Lines)
{
    public int Quarter => Day / 91;
    public long Cents => Lines.Sum(line => line.Cents);
}

public class SalesReport
{
    const int DaysInYear = 364;
    const long LargeOrderCents = 50_000;

    List<Customer> _customers = [];
    List<Order> _orders = [];

    [GlobalSetup]
    public void Setup()
    {
        var random = new Random(1);
        List<Product> products = Generate(60, id => new Product(id, id % 7, random.Next(199, 9999)));
        _customers = Generate(80, id => new Customer(id, (Region)random.Next(4), random.Next(3) == 0));
        _orders = Generate(600, _ => new Order(
            random.Next(_customers.Count),
            random.Next(DaysInYear),
            random.Next(20) switch { 0 => Status.Cancelled, < 3 => Status.Returned, _ => Status.Delivered },
            Generate(random.Next(1, 6), _ => new Line(products[random.Next(products.Count)], random.Next(1, 5)))));
    }

    static List<T> Generate<T>(int count, Func<int, T> create) => [.. Enumerable.Range(0, count).Select(create)];

    [Benchmark]
    public long Yearly() =>
        RevenueByRegion().Concat(BestSellers()).Concat(QuarterlyRefunds()).Concat(Headlines())
            .Aggregate(0L, (checksum, figure) => checksum * 31 + figure);

    IEnumerable<Order> Delivered => _orders.Where(order => order.Status == Status.Delivered);

    IEnumerable<long> RevenueByRegion() =>
        from order in Delivered
        join customer in _customers on order.CustomerId equals customer.Id
        group order by customer.Region into region
        orderby region.Key
        select region.Sum(order => order.Cents);

    IEnumerable<long> BestSellers() =>
        Delivered.SelectMany(order => order.Lines)
            .GroupBy(line => line.Product.Id)
            .Select(sales => (Product: sales.Key, Units: sales.Sum(line => line.Quantity)))
            .OrderByDescending(entry => entry.Units)
            .ThenBy(entry => entry.Product)
            .Take(5)
            .Select(entry => (long)entry.Product);

    IEnumerable<long> QuarterlyRefunds()
    {
        for (int quarter = 0; quarter < 4; quarter++)
        {
            yield return _orders
                .Where(order => order.Status == Status.Returned && order.Quarter == quarter)
                .Sum(order => order.Cents);
        }
    }

    IEnumerable<long> Headlines()
    {
        HashSet<int> members = [.. _customers.Where(customer => customer.IsMember).Select(customer => customer.Id)];
        yield return Delivered.Count(order => members.Contains(order.CustomerId));
        yield return Delivered.Count(order => order.Cents >= LargeOrderCents);
        yield return Delivered.Count(order => order.Lines.Any(line => line.Product.Category == 0));
        yield return Delivered.Count(order => order.Lines.All(line => line.Quantity == 1));
        yield return Delivered.Max(order => order.Cents);
    }
}
