// A discrete-event simulation of a walk-in clinic, timed whole. Everything that happens is an Action on an agenda, so
// one site dispatches to every continuation in the program, and most closures are made to be called once.

sealed class Agenda
{
    // The sequence number orders simultaneous events, so the run does not depend on how the queue breaks ties.
    readonly PriorityQueue<Action, long> _pending = new();
    uint _sequence;

    public int Now { get; private set; }

    public void After(int minutes, Action action) =>
        _pending.Enqueue(action, (long)(Now + minutes) << 32 | _sequence++);

    public void Run()
    {
        while (_pending.TryDequeue(out Action? action, out long key))
        {
            Now = (int)(key >> 32);
            action();
        }
    }
}

sealed class Patient(int arrival, bool needsScan)
{
    public int Arrival { get; } = arrival;
    public bool NeedsScan { get; } = needsScan;
}

/// <summary>Some staff, and a queue of patients waiting for one of them.</summary>
sealed class Station(Agenda agenda, int staff, Func<Patient, int> minutesFor)
{
    readonly Queue<Action> _waiting = new();
    int _idle = staff;

    public event Action<int>? QueueGrew;

    public void Visit(Patient patient, Action<Patient> next)
    {
        if (_idle > 0)
        {
            _idle--;
            Serve(patient, next);
            return;
        }
        _waiting.Enqueue(() => Serve(patient, next));
        QueueGrew?.Invoke(_waiting.Count);
    }

    void Serve(Patient patient, Action<Patient> next) => agenda.After(minutesFor(patient), () =>
    {
        if (_waiting.TryDequeue(out Action? serveNext)) serveNext();
        else _idle++;
        next(patient);
    });
}

sealed class Clinic
{
    readonly Agenda _agenda;
    readonly Random _random = new(6);
    readonly Station _reception, _nurses, _scanner, _doctors;

    public Clinic(Agenda agenda)
    {
        _agenda = agenda;
        _reception = new Station(agenda, staff: 1, _ => 2);
        _nurses = new Station(agenda, staff: 2, _ => _random.Next(4, 11));
        _scanner = new Station(agenda, staff: 1, _ => 15);
        _doctors = new Station(agenda, staff: 3, patient => _random.Next(6, 16) + (patient.NeedsScan ? 5 : 0));
        foreach (Station station in (Station[])[_reception, _nurses, _scanner, _doctors])
            station.QueueGrew += length => LongestQueue = Math.Max(LongestQueue, length);
    }

    public event Action<Patient>? Discharged;

    public int LongestQueue { get; private set; }

    public void Admit(int patients)
    {
        if (patients == 0) return;
        _reception.Visit(new Patient(_agenda.Now, needsScan: _random.Next(4) == 0), Triage);
        _agenda.After(_random.Next(10), () => Admit(patients - 1));
    }

    void Triage(Patient patient) => _nurses.Visit(patient, patient.NeedsScan ? Scan : Consult);
    void Scan(Patient patient) => _scanner.Visit(patient, Consult);
    void Consult(Patient patient) => _doctors.Visit(patient, Discharge);
    void Discharge(Patient patient) => Discharged?.Invoke(patient);
}

static class ClinicSimulation
{
    const int Patients = 40_000, TargetMinutes = 60;

    static void Main()
    {
        var agenda = new Agenda();
        var clinic = new Clinic(agenda);
        long totalMinutes = 0, late = 0;
        clinic.Discharged += patient => totalMinutes += agenda.Now - patient.Arrival;
        clinic.Discharged += patient => late += agenda.Now - patient.Arrival > TargetMinutes ? 1 : 0;

        clinic.Admit(Patients);
        agenda.Run();
        Console.WriteLine($"closed at {agenda.Now}, {totalMinutes} minutes spent, {late} late");
        Console.WriteLine($"longest queue {clinic.LongestQueue}");
    }
}
