// Plays hands of five-card poker. Hands, decisions and the table's state are records, taken apart by type, property,
// tuple and list patterns.
using BenchmarkDotNet.Attributes;

enum Suit { Clubs, Diamonds, Hearts, Spades }
enum Temper { Timid, Steady, Reckless }

readonly record struct Card(int Rank, Suit Suit);

abstract record Hand;
sealed record HighCard(int Top, int Next) : Hand;
sealed record Pair(int Rank, int Kicker) : Hand;
sealed record TwoPair(int High, int Low) : Hand;
sealed record Trips(int Rank) : Hand;
sealed record Straight(int Top, bool Suited) : Hand;
sealed record Flush(int Top) : Hand;
sealed record FullHouse(int Three, int Two) : Hand;
sealed record Quads(int Rank) : Hand;

abstract record Move;
sealed record Fold : Move;
sealed record Check : Move;
sealed record Call : Move;
sealed record Raise(int By) : Move;

sealed record Pot(int Chips, int Bet, int Raises);

static class Poker
{
    const int Jack = 11, King = 13, Ace = 14;

    public static Hand Classify(ReadOnlySpan<Card> cards)
    {
        Span<int> counts = stackalloc int[Ace + 1];
        bool suited = true;
        foreach (var (rank, suit) in cards)
        {
            counts[rank]++;
            suited &= suit == cards[0].Suit;
        }

        // The ranks held, commonest first and then highest first.
        Span<(int Count, int Rank)> groups = stackalloc (int, int)[cards.Length];
        int found = 0;
        for (int count = 4; count > 0; count--)
        {
            for (int rank = Ace; rank >= 2; rank--)
            {
                if (counts[rank] == count) groups[found++] = (count, rank);
            }
        }

        return groups[..found] switch
        {
            [(4, var rank), _] => new Quads(rank),
            [(3, var three), (2, var two)] => new FullHouse(three, two),
            [(3, var rank), ..] => new Trips(rank),
            [(2, var high), (2, var low), _] => new TwoPair(high, low),
            [(2, var rank), (_, var kicker), ..] => new Pair(rank, kicker),
            [(_, Ace), (_, 5), ..] => new Straight(5, suited),
            [(_, var top), .., (_, var bottom)] when top - bottom == 4 => new Straight(top, suited),
            [(_, var top), ..] when suited => new Flush(top),
            [(_, var top), (_, var next), ..] => new HighCard(top, next),
            _ => throw new ArgumentException("A hand has five cards.", nameof(cards)),
        };
    }

    public static (int Class, int First, int Second) Strength(Hand hand) => hand switch
    {
        Straight(var top, Suited: true) => (8, top, 0),
        Quads(var rank) => (7, rank, 0),
        FullHouse(var three, var two) => (6, three, two),
        Flush(var top) => (5, top, 0),
        Straight(var top, _) => (4, top, 0),
        Trips(var rank) => (3, rank, 0),
        TwoPair(var high, var low) => (2, high, low),
        Pair(var rank, var kicker) => (1, rank, kicker),
        HighCard(var top, var next) => (0, top, next),
        _ => throw new ArgumentOutOfRangeException(nameof(hand)),
    };

    public static Move Decide(Temper temper, Hand hand, Pot pot) => (temper, hand, pot) switch
    {
        (_, not (HighCard or Pair), { Raises: >= 3 }) => new Call(),
        (_, Quads or FullHouse or Flush or Straight, _) => new Raise(pot.Chips / 2),
        (not Temper.Timid, Trips or TwoPair, _) => new Raise(10),
        (Temper.Reckless, Pair or HighCard { Top: Ace }, { Raises: 0 }) => new Raise(6),
        (Temper.Steady, Pair { Rank: >= Jack }, { Raises: 0 }) => new Raise(4),
        (_, _, { Bet: 0 }) => new Check(),
        (Temper.Timid, HighCard or Pair { Rank: < King }, _) => new Fold(),
        (_, HighCard, { Bet: var bet, Chips: var chips }) when bet * 3 > chips => new Fold(),
        _ => new Call(),
    };

    public static (Pot Pot, int Paid) Apply(Pot pot, Move move) => move switch
    {
        Raise { By: <= 0 } => throw new InvalidOperationException("A raise must add to the bet."),
        Raise(var by) => (new Pot(pot.Chips + pot.Bet + by, pot.Bet + by, pot.Raises + 1), pot.Bet + by),
        Call => (pot with { Chips = pot.Chips + pot.Bet }, pot.Bet),
        _ => (pot, 0),
    };
}

public class PokerTable
{
    const int Deals = 250, Ante = 2;
    static readonly Temper[] Seats =
        [Temper.Steady, Temper.Timid, Temper.Reckless, Temper.Steady, Temper.Steady, Temper.Timid];

    readonly Card[][] _decks = new Card[Deals][];

    public PokerTable()
    {
        var random = new Random(52);
        for (int deal = 0; deal < Deals; deal++)
        {
            _decks[deal] = [.. Enumerable.Range(0, 52).Select(n => new Card(2 + n / 4, (Suit)(n % 4)))];
            random.Shuffle(_decks[deal]);
        }
    }

    [Benchmark]
    public long Evening()
    {
        var chips = new int[Seats.Length];
        for (int deal = 0; deal < Deals; deal++)
        {
            var pot = new Pot(Ante * Seats.Length, Bet: 0, Raises: 0);
            (int Seat, Hand Hand)? best = null;
            for (int turn = 0; turn < Seats.Length; turn++)
            {
                int seat = (deal + turn) % Seats.Length;
                Hand hand = Poker.Classify(_decks[deal].AsSpan(turn * 5, 5));
                Move move = Poker.Decide(Seats[seat], hand, pot);
                (pot, int paid) = Poker.Apply(pot, move);
                chips[seat] -= Ante + paid;
                if (move is Fold) continue;
                if (best is not { Hand: var leading } || Poker.Strength(hand).CompareTo(Poker.Strength(leading)) > 0)
                    best = (seat, hand);
            }
            if (best is { Seat: var winner }) chips[winner] += pot.Chips;
        }
        return chips.Aggregate(0L, (checksum, stack) => checksum * 10_007 + stack);
    }
}
