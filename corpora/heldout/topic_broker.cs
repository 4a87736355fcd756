// A home-automation message broker. Seeded traffic passes through middleware and a tree of topic filters with
// wildcards, so the topics of the messages decide which subscribers run.
using BenchmarkDotNet.Attributes;

namespace Home.Messaging
{
    public sealed record Message(int Sequence, string Topic, int Value, bool Retain = false);

    public delegate void Dispatch(Message message);

    public interface ISubscriber
    {
        long State { get; }
        void Receive(Message message, Broker broker);
    }

    internal sealed class TopicNode
    {
        private readonly Dictionary<string, TopicNode> children = new();
        private readonly List<ISubscriber> subscribers = new();

        public void Add(ReadOnlySpan<string> levels, ISubscriber subscriber)
        {
            if (levels.IsEmpty)
            {
                subscribers.Add(subscriber);
                return;
            }
            if (!children.TryGetValue(levels[0], out var child)) children[levels[0]] = child = new TopicNode();
            child.Add(levels[1..], subscriber);
        }

        public void Collect(ReadOnlySpan<string> levels, List<ISubscriber> found)
        {
            if (children.TryGetValue("#", out var rest)) found.AddRange(rest.subscribers);
            if (levels.IsEmpty)
            {
                found.AddRange(subscribers);
                return;
            }
            if (children.TryGetValue(levels[0], out var exact)) exact.Collect(levels[1..], found);
            if (children.TryGetValue("+", out var any)) any.Collect(levels[1..], found);
        }
    }

    public sealed class Broker
    {
        private readonly TopicNode root = new();
        private readonly Queue<Message> pending = new();
        private readonly List<ISubscriber> matches = new();
        private Dispatch pipeline;

        public Broker() => pipeline = Route;

        public int Undelivered { get; private set; }

        public void Use(Func<Dispatch, Dispatch> middleware) => pipeline = middleware(pipeline);
        public void Subscribe(string filter, ISubscriber subscriber) => root.Add(filter.Split('/'), subscriber);
        public void Publish(Message message) => pending.Enqueue(message);

        public void Drain()
        {
            while (pending.TryDequeue(out var message)) pipeline(message);
        }

        private void Route(Message message)
        {
            matches.Clear();
            root.Collect(message.Topic.Split('/'), matches);
            if (matches.Count == 0) Undelivered++;
            foreach (var subscriber in matches) subscriber.Receive(message, this);
        }
    }

    internal sealed class Thermostat(string room, int target) : ISubscriber
    {
        private bool heating;
        public long State { get; private set; }

        public void Receive(Message message, Broker broker)
        {
            bool wanted = message.Value < (heating ? target + 10 : target - 10);
            if (wanted == heating) return;
            heating = wanted;
            State++;
            broker.Publish(new Message(-1, $"command/{room}/valve", wanted ? 1 : 0, Retain: true));
        }
    }

    internal sealed class EnergyMeter : ISubscriber
    {
        public long State { get; private set; }
        public void Receive(Message message, Broker broker) => State += message.Value;
    }

    internal sealed class Chart(int points) : ISubscriber
    {
        private readonly Queue<int> recent = new();
        public long State => recent.Sum();

        public void Receive(Message message, Broker broker)
        {
            recent.Enqueue(message.Value);
            if (recent.Count > points) recent.Dequeue();
        }
    }

    internal sealed class Alarm(Predicate<int> isDangerous) : ISubscriber
    {
        public long State { get; private set; }

        public void Receive(Message message, Broker broker)
        {
            if (!isDangerous(message.Value)) return;
            State++;
            broker.Publish(new Message(-1, "command/hall/siren", message.Value));
        }
    }

    public class TopicBroker
    {
        private static readonly string[] Rooms = { "hall", "kitchen", "study", "bedroom", "attic" };
        private readonly List<Message> traffic = new();

        public TopicBroker()
        {
            var random = new Random(1883);
            for (int sequence = 0; sequence < 700; sequence++)
            {
                var (kind, value) = random.Next(100) switch
                {
                    < 55 => ("power", random.Next(3000)),
                    < 85 => ("temperature", random.Next(180, 230)),
                    < 95 => ("motion", random.Next(2)),
                    < 98 => ("smoke", random.Next(100)),
                    _ => ("battery", random.Next(-20, 100)),
                };
                traffic.Add(new Message(sequence, $"sensor/{Rooms[random.Next(Rooms.Length)]}/{kind}", value));
                if (random.Next(30) == 0) traffic.Add(traffic[^1]);
            }
        }

        [Benchmark]
        public long Replay()
        {
            var broker = new Broker();
            var retained = new Dictionary<string, int>();
            var seen = new HashSet<int>();
            broker.Use(next => message =>
            {
                if (message.Retain) retained[message.Topic] = message.Value;
                next(message);
            });
            broker.Use(next => message => next(message.Value < 0 ? message with { Value = 0 } : message));
            broker.Use(next => message =>
            {
                if (message.Sequence < 0 || seen.Add(message.Sequence)) next(message);
            });

            var subscriptions = new List<(string Filter, ISubscriber Subscriber)>
            {
                ("sensor/+/power", new EnergyMeter()),
                ("sensor/kitchen/#", new Chart(32)),
                ("command/#", new Chart(8)),
                ("sensor/+/smoke", new Alarm(density => density > 80)),
                ("sensor/attic/power", new Alarm(watts => watts > 2900)),
            };
            foreach (var room in Rooms) subscriptions.Add(($"sensor/{room}/temperature", new Thermostat(room, 200)));
            subscriptions.ForEach(entry => broker.Subscribe(entry.Filter, entry.Subscriber));

            foreach (var message in traffic)
            {
                broker.Publish(message);
                broker.Drain();
            }
            long start = broker.Undelivered + retained.Values.Sum();
            return subscriptions.Aggregate(start, (sum, entry) => sum * 31 + entry.Subscriber.State);
        }
    }
}
