// Prices shopping baskets. Promotions, their conditions, tax and delivery are each a strategy behind an interface,
// put together once from a shop's settings.
using BenchmarkDotNet.Attributes;

enum Department { Food, Books, Clothes, Tools }

sealed record Article(int Id, Department Department, long Cents, int Grams);
sealed record Line(Article Article, int Quantity) { public long Cents => Article.Cents * Quantity; }
sealed record Basket(IReadOnlyList<Line> Lines, bool IsMember, string Country);

interface ICondition { bool Holds(Basket basket, Line line); }
interface IDiscount { long Off(Line line); }
interface ITax { long On(Line line, long cents); }
interface IDelivery { long Charge(int grams, long cents); }

sealed class InDepartment(Department department) : ICondition
{
    public bool Holds(Basket basket, Line line) => line.Article.Department == department;
}

sealed class AtLeast(int quantity) : ICondition
{
    public bool Holds(Basket basket, Line line) => line.Quantity >= quantity;
}

sealed class MembersOnly : ICondition
{
    public bool Holds(Basket basket, Line line) => basket.IsMember;
}

sealed class Both(ICondition first, ICondition second) : ICondition
{
    public bool Holds(Basket basket, Line line) => first.Holds(basket, line) && second.Holds(basket, line);
}

sealed class Percentage(int percent) : IDiscount
{
    public long Off(Line line) => line.Cents * percent / 100;
}

sealed class OneFreeIn(int count) : IDiscount
{
    public long Off(Line line) => line.Quantity / count * line.Article.Cents;
}

sealed class Capped(IDiscount discount, long most) : IDiscount
{
    public long Off(Line line) => Math.Min(discount.Off(line), most);
}

sealed class FlatTax(int percent) : ITax
{
    public long On(Line line, long cents) => cents * percent / 100;
}

sealed class ReducedRates(ITax standard, IReadOnlyDictionary<Department, ITax> reduced) : ITax
{
    public long On(Line line, long cents) => reduced.GetValueOrDefault(line.Article.Department, standard).On(line, cents);
}

sealed class ByWeight(long centsPerKilogram) : IDelivery
{
    public long Charge(int grams, long cents) => (grams + 999) / 1000 * centsPerKilogram;
}

sealed class FreeAbove(long threshold, IDelivery otherwise) : IDelivery
{
    public long Charge(int grams, long cents) => cents >= threshold ? 0 : otherwise.Charge(grams, cents);
}

sealed class Till(IReadOnlyList<(ICondition When, IDiscount Discount)> promotions, ITax tax, IDelivery delivery)
{
    public long Total(Basket basket)
    {
        (long cents, int grams) = (0, 0);
        foreach (Line line in basket.Lines)
        {
            long best = 0;
            foreach (var (when, discount) in promotions)
            {
                if (when.Holds(basket, line)) best = Math.Max(best, discount.Off(line));
            }
            cents += line.Cents - best + tax.On(line, line.Cents - best);
            grams += line.Article.Grams * line.Quantity;
        }
        return cents + delivery.Charge(grams, cents);
    }
}

public class CheckoutPricing
{
    readonly Dictionary<string, Till> _tills = [];
    readonly List<Basket> _baskets = [];

    [GlobalSetup]
    public void Setup()
    {
        List<(ICondition, IDiscount)> promotions =
        [
            (new InDepartment(Department.Books), new Percentage(10)),
            (new Both(new InDepartment(Department.Food), new AtLeast(3)), new OneFreeIn(3)),
            (new Both(new MembersOnly(), new InDepartment(Department.Tools)), new Capped(new Percentage(25), 1500)),
            (new AtLeast(5), new Percentage(5)),
        ];
        var reduced = new Dictionary<Department, ITax> { [Department.Food] = new FlatTax(7), [Department.Books] = new FlatTax(0) };
        _tills["home"] = new Till(promotions, new ReducedRates(new FlatTax(19), reduced), new FreeAbove(20_000, new ByWeight(150)));
        _tills["abroad"] = new Till(promotions, new FlatTax(0), new ByWeight(900));

        var random = new Random(8);
        var articles = new Article[120];
        for (int id = 0; id < articles.Length; id++)
            articles[id] = new Article(id, (Department)random.Next(4), random.Next(99, 5000), random.Next(50, 2000));
        while (_baskets.Count < 400)
        {
            List<Line> lines = [.. random.GetItems(articles, random.Next(1, 12)).Select(article => new Line(article, random.Next(1, 7)))];
            _baskets.Add(new Basket(lines, IsMember: random.Next(3) == 0, random.Next(6) == 0 ? "abroad" : "home"));
        }
    }

    [Benchmark]
    public long Takings() => _baskets.Sum(basket => _tills[basket.Country].Total(basket));
}
