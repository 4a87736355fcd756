// A market feed raises C# events for charts, averages and alerts. Some events have one subscriber, where a guard can
// hit; others have several, where the delegate is multicast and every guard must miss.
using BenchmarkDotNet.Attributes;

public readonly record struct Trade(int Symbol, int Price, int Shares);
public readonly record struct Candle(int Open, int High, int Low, int Close);

public sealed class Ticker
{
    public event EventHandler<Trade>? Traded;

    public void Publish(Trade trade) => Traded?.Invoke(this, trade);
}

/// <summary>Sums up each run of trades as a candle.</summary>
public sealed class CandleChart
{
    const int TradesPerCandle = 8;

    Candle _current;
    int _trades;

    public CandleChart(Ticker ticker) => ticker.Traded += OnTraded;

    public event EventHandler<Candle>? Closed;

    void OnTraded(object? sender, Trade trade)
    {
        int price = trade.Price;
        _current = _trades % TradesPerCandle == 0
            ? new Candle(price, price, price, price)
            : new Candle(_current.Open, Math.Max(_current.High, price), Math.Min(_current.Low, price), price);
        if (++_trades % TradesPerCandle == 0) Closed?.Invoke(this, _current);
    }
}

/// <summary>Signals when the price crosses its moving average.</summary>
public sealed class TrendFollower
{
    int _average;
    bool _isAbove;

    public TrendFollower(CandleChart chart) => chart.Closed += OnClosed;

    public event Action<int>? Rose, Fell;

    void OnClosed(object? sender, Candle candle)
    {
        _average = _average == 0 ? candle.Open : (_average * 3 + candle.Close) / 4;
        if (candle.Close > _average == _isAbove) return;
        _isAbove = !_isAbove;
        (_isAbove ? Rose : Fell)?.Invoke(candle.Close);
    }
}

public sealed class Account
{
    public long Cash { get; private set; }
    public int Shares { get; private set; }

    public void Buy(int price) => (Cash, Shares) = (Cash - price, Shares + 1);
    public void Sell(int price) => (Cash, Shares) = (Cash + price, Shares - 1);
}

public class MarketFeed
{
    const int Symbols = 12, OpeningPrice = 10_000;

    readonly Trade[] _tape = new Trade[5000];

    [GlobalSetup]
    public void Setup()
    {
        var random = new Random(5);
        var drift = new int[Symbols];
        for (int i = 0; i < _tape.Length; i++)
        {
            int symbol = random.Next(Symbols);
            drift[symbol] += random.Next(-20, 21);
            _tape[i] = new Trade(symbol, OpeningPrice + drift[symbol], random.Next(1, 500));
        }
    }

    [Benchmark]
    public long TradingDay()
    {
        var account = new Account();
        var tickers = new Ticker[Symbols];
        for (int symbol = 0; symbol < Symbols; symbol++)
        {
            tickers[symbol] = new Ticker();
            var follower = new TrendFollower(new CandleChart(tickers[symbol]));
            follower.Rose += account.Buy;
            follower.Fell += account.Sell;
        }

        long turnover = 0, blockTrades = 0;
        tickers[0].Traded += (_, trade) => turnover += (long)trade.Price * trade.Shares;
        tickers[0].Traded += (_, trade) => blockTrades += trade.Shares > 400 ? 1 : 0;
        tickers[1].Traded += StopLoss;

        foreach (Trade trade in _tape) tickers[trade.Symbol].Publish(trade);
        return ((account.Cash * 31 + account.Shares) * 31 + turnover) * 31 + blockTrades;

        void StopLoss(object? sender, Trade trade)
        {
            if (trade.Price > OpeningPrice - 50) return;
            account.Sell(trade.Price);
            tickers[trade.Symbol].Traded -= StopLoss;
        }
    }
}
