// Runs a week's payroll in the classic object-oriented style: an abstract employee with a template method,
// deductions behind an interface, and a ledger that the payments are posted to.
using BenchmarkDotNet.Attributes;

public class TimeCard
{
    public int Day { get; set; }
    public int Minutes { get; set; }
    public bool IsWeekend => Day >= 5;
}

public class Payslip
{
    public long Gross { get; set; }
    public long Withheld { get; set; }
    public long Net => Gross - Withheld;
}

public interface IDeduction
{
    string Account { get; }
    bool AppliesTo(Employee employee);
    long Calculate(Payslip slip);
}

public interface ILedger
{
    void Post(string account, long cents);
}

public abstract class Employee
{
    public int Id { get; set; }
    public int YearsOfService { get; set; }
    public virtual bool IsOnStaff => true;

    public Payslip Pay(IList<IDeduction> deductions, ILedger ledger)
    {
        var slip = new Payslip { Gross = BasePay() + Allowances() };
        if (slip.Gross < 0)
            throw new InvalidOperationException($"Employee {Id} has negative pay.");

        foreach (IDeduction deduction in deductions)
        {
            if (!deduction.AppliesTo(this))
                continue;
            long amount = Math.Min(deduction.Calculate(slip), slip.Net);
            slip.Withheld += amount;
            ledger.Post(deduction.Account, amount);
        }
        ledger.Post("wages", slip.Net);
        return slip;
    }

    protected abstract long BasePay();
    protected virtual long Allowances() => YearsOfService >= 10 ? 2500 : 0;
}

public class SalariedEmployee : Employee
{
    public long AnnualSalary { get; set; }
    protected override long BasePay() => AnnualSalary / 52;
}

public class SalesRepresentative : SalariedEmployee
{
    public List<long> Sales { get; } = new List<long>();

    protected override long Allowances()
    {
        long commission = 0;
        foreach (long sale in Sales)
            commission += sale > 500_000 ? sale / 25 : sale / 50;
        return base.Allowances() + commission;
    }
}

public class HourlyEmployee : Employee
{
    public long HourlyRate { get; set; }
    public List<TimeCard> Cards { get; } = new List<TimeCard>();

    protected override long BasePay()
    {
        long total = 0;
        foreach (TimeCard card in Cards)
            total += PaidMinutes(card) * HourlyRate / 60;
        return total;
    }

    protected virtual int PaidMinutes(TimeCard card)
    {
        if (card.IsWeekend)
            return card.Minutes * 2;
        return card.Minutes + Math.Max(0, card.Minutes - 480) / 2;
    }
}

public class Contractor : HourlyEmployee
{
    public override bool IsOnStaff => false;
    protected override int PaidMinutes(TimeCard card) => (card.Minutes + 14) / 15 * 15;
    protected override long Allowances() => 0;
}

public class Pension : IDeduction
{
    public string Account => "pension";
    public bool AppliesTo(Employee employee) => employee.IsOnStaff && employee.YearsOfService > 0;
    public long Calculate(Payslip slip) => slip.Gross * 45 / 1000;
}

public class IncomeTax : IDeduction
{
    private static readonly (long From, int Percent)[] Bands = { (240_000, 45), (96_000, 40), (24_000, 20) };

    public string Account => "tax";
    public bool AppliesTo(Employee employee) => employee.IsOnStaff;

    public long Calculate(Payslip slip)
    {
        long taxable = slip.Net, tax = 0;
        foreach (var band in Bands)
        {
            if (taxable <= band.From)
                continue;
            tax += (taxable - band.From) * band.Percent / 100;
            taxable = band.From;
        }
        return tax;
    }
}

public class UnionDues : IDeduction
{
    public HashSet<int> Members { get; } = new HashSet<int>();
    public string Account => "union";
    public bool AppliesTo(Employee employee) => Members.Contains(employee.Id);
    public long Calculate(Payslip slip) => 650;
}

public class GeneralLedger : ILedger
{
    private readonly Dictionary<string, long> _balances = new Dictionary<string, long>();

    public long BalanceOf(string account) => _balances.TryGetValue(account, out long cents) ? cents : 0;
    public void Post(string account, long cents) => _balances[account] = BalanceOf(account) + cents;
}

public class PayrollRun
{
    private readonly List<Employee> _employees = new List<Employee>();
    private readonly List<IDeduction> _deductions;

    public PayrollRun()
    {
        var random = new Random(1901);
        var union = new UnionDues();
        _deductions = new List<IDeduction> { new Pension(), new IncomeTax(), union };
        for (int id = 0; id < 1500; id++)
        {
            Employee employee = Hire(random);
            employee.Id = id;
            employee.YearsOfService = random.Next(18);
            if (employee.IsOnStaff && random.Next(3) == 0)
                union.Members.Add(id);
            _employees.Add(employee);
        }
    }

    private static Employee Hire(Random random)
    {
        int roll = random.Next(100);
        if (roll < 28)
            return new SalariedEmployee { AnnualSalary = random.Next(3_000_000, 14_000_000) };
        if (roll < 36)
        {
            var representative = new SalesRepresentative { AnnualSalary = 2_800_000 };
            for (int i = random.Next(8); i > 0; i--)
                representative.Sales.Add(random.Next(20_000, 900_000));
            return representative;
        }

        HourlyEmployee worker = roll < 94 ? new HourlyEmployee() : new Contractor();
        worker.HourlyRate = random.Next(1200, 4000);
        for (int day = 0; day < 7; day++)
        {
            if (random.Next(10) < (day < 5 ? 9 : 1))
                worker.Cards.Add(new TimeCard { Day = day, Minutes = random.Next(300, 600) });
        }
        return worker;
    }

    [Benchmark]
    public long PayEveryone()
    {
        var ledger = new GeneralLedger();
        long checksum = 0;
        foreach (Employee employee in _employees)
            checksum = checksum * 31 + employee.Pay(_deductions, ledger).Net;
        return checksum + ledger.BalanceOf("tax") - ledger.BalanceOf("pension") + ledger.BalanceOf("union");
    }
}
