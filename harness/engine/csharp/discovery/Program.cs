// Finds the benchmarks in an assembly, by reflection on CoreCLR, and writes the driver that runs them without it.
//
//     discovery ASSEMBLY CASES.json DRIVER.cs [CLASS | CLASS.METHOD | INDEX]...
//
// The classes and methods named are another file's, and are passed over. A case whose index is given is listed, but
// the driver cannot run it.

using System.Reflection;
using System.Text.Json;

try
{
    HashSet<string> leftOut = [.. args[3..]];
    Syntax.UsersFolder = Path.GetDirectoryName(args[0]);
    List<Case> cases = [.. Case.FindAll(Assembly.LoadFrom(args[0]), foreign: leftOut)];
    var listing = cases.Select(benchmark => new
    {
        name = benchmark.Name,
        operations_per_call = benchmark.OperationsPerCall,
        repeatable = benchmark.IsRepeatable,
    });
    File.WriteAllText(args[1], JsonSerializer.Serialize(listing));
    File.WriteAllText(args[2], DriverWriter.Write([.. cases.Index().Where(it => !leftOut.Contains($"{it.Index}"))]));
    return 0;
}
catch (InvalidBenchmarkException mistake)
{
    Console.Error.WriteLine(mistake.Message);
    return 2;
}
catch (TargetInvocationException wrapper)
{
    Console.Error.WriteLine(wrapper.InnerException);
    return 2;
}

class InvalidBenchmarkException(MemberInfo member, string problem)
    : Exception($"{(member is Type ? "" : member.DeclaringType!.Name + ".")}{member.Name} {problem}");
