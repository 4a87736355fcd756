// A morning in an office tower's lifts. Cars are state machines that raise .NET events, to which the dispatcher,
// the displays, the maintenance log and each riding passenger subscribe.
using BenchmarkDotNet.Attributes;

public enum CarState { Idle, Moving, DoorsOpen }

public class FloorEventArgs(int floor) : EventArgs
{
    public int Floor { get; } = floor;
}

public class Clock
{
    public event Action? Ticked;
    public int Now { get; private set; }

    public void Advance()
    {
        Now++;
        Ticked?.Invoke();
    }
}

public class Car
{
    private readonly SortedSet<int> _stops = new();
    private CarState _state;
    private int _direction = 1;
    private int _doorTimer;

    public event EventHandler<FloorEventArgs>? FloorChanged;
    public event EventHandler<FloorEventArgs>? DoorsOpened;
    public event EventHandler? StateChanged;

    public int Floor { get; private set; }

    public CarState State
    {
        get => _state;
        private set
        {
            if (_state == value) return;
            _state = value;
            StateChanged?.Invoke(this, EventArgs.Empty);
        }
    }

    public void RequestStop(int floor) => _stops.Add(floor);

    public int EstimateTo(int floor)
    {
        bool behind = State != CarState.Idle && (floor - Floor) * _direction < 0;
        return Math.Abs(floor - Floor) + 3 * _stops.Count + (behind ? 12 : 0);
    }

    public void OnTick()
    {
        if (State == CarState.DoorsOpen && --_doorTimer > 0) return;
        if (_stops.Count == 0)
        {
            State = CarState.Idle;
        }
        else if (_stops.Remove(Floor))
        {
            State = CarState.DoorsOpen;
            _doorTimer = 3;
            OnDoorsOpened(new FloorEventArgs(Floor));
        }
        else
        {
            if (Floor > _stops.Max) _direction = -1;
            else if (Floor < _stops.Min) _direction = 1;
            State = CarState.Moving;
            Floor += _direction;
            OnFloorChanged(new FloorEventArgs(Floor));
        }
    }

    protected virtual void OnFloorChanged(FloorEventArgs e) => FloorChanged?.Invoke(this, e);
    protected virtual void OnDoorsOpened(FloorEventArgs e) => DoorsOpened?.Invoke(this, e);
}

public class Passenger(int origin, int destination)
{
    public event EventHandler? Arrived;
    public int Origin => origin;

    public void Board(Car car)
    {
        car.RequestStop(destination);
        car.DoorsOpened += Car_DoorsOpened;
    }

    private void Car_DoorsOpened(object? sender, FloorEventArgs e)
    {
        if (e.Floor != destination || sender is not Car car) return;
        car.DoorsOpened -= Car_DoorsOpened;
        Arrived?.Invoke(this, EventArgs.Empty);
    }
}

public class Dispatcher
{
    private readonly List<Car> _cars = new();
    private readonly Dictionary<int, Queue<Passenger>> _waiting = new();

    public void Manage(Car car)
    {
        _cars.Add(car);
        car.DoorsOpened += Car_DoorsOpened;
    }

    public void Call(Passenger passenger)
    {
        if (!_waiting.TryGetValue(passenger.Origin, out var queue))
            _waiting.Add(passenger.Origin, queue = new Queue<Passenger>());
        queue.Enqueue(passenger);
        if (queue.Count == 1)
            _cars.MinBy(car => car.EstimateTo(passenger.Origin))!.RequestStop(passenger.Origin);
    }

    private void Car_DoorsOpened(object? sender, FloorEventArgs e)
    {
        if (!_waiting.TryGetValue(e.Floor, out var queue)) return;
        while (queue.Count > 0)
            queue.Dequeue().Board((Car)sender!);
    }
}

public class MaintenanceLog
{
    public int Wear { get; private set; }

    public void Watch(Car car)
    {
        car.FloorChanged += (_, _) => Wear += 1;
        car.DoorsOpened += (_, _) => Wear += 4;
        car.StateChanged += (_, _) =>
        {
            if (car.State == CarState.Moving) Wear += 9;
        };
    }
}

public class ElevatorBank
{
    private const int Floors = 24, Cars = 4, Ticks = 1200;
    private readonly List<(int Time, int From, int To)> _trips = new();

    [GlobalSetup]
    public void Setup()
    {
        var random = new Random(1857);
        for (int time = 0; time < Ticks; time += random.Next(6))
        {
            int from = random.Next(10) < 6 ? 0 : random.Next(Floors);
            _trips.Add((time, from, (from + random.Next(1, Floors)) % Floors));
        }
    }

    [Benchmark]
    public long Morning()
    {
        var clock = new Clock();
        var dispatcher = new Dispatcher();
        var log = new MaintenanceLog();
        var displays = new string[Cars];
        for (int i = 0; i < Cars; i++)
        {
            int shaft = i;
            var car = new Car();
            clock.Ticked += car.OnTick;
            dispatcher.Manage(car);
            log.Watch(car);
            car.FloorChanged += (_, e) => displays[shaft] = e.Floor == 0 ? "G" : e.Floor.ToString();
        }

        long travelTime = 0;
        foreach (var (time, from, to) in _trips)
        {
            while (clock.Now < time)
                clock.Advance();
            var passenger = new Passenger(from, to);
            passenger.Arrived += (_, _) => travelTime += clock.Now - time;
            dispatcher.Call(passenger);
        }
        return travelTime * 100_003 + log.Wear * 10 + string.Concat(displays).Length;
    }
}
