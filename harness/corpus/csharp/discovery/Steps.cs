using System.Reflection;

/// <summary>
/// Runs the parts of discovery that call the user's code, which may throw, hang or end the process. While one runs, its
/// name is in a file. If the process dies, pgolab starts another, and tells it to leave that step out.
/// </summary>
class Steps(string file, Dictionary<string, string> fatal)
{
    /// <summary>Gives its problem, if it has one.</summary>
    public string? Try(string name, Action step)
    {
        if (fatal.TryGetValue(name, out string? death))
            return death;
        File.WriteAllText(file, name);
        try
        {
            step();
            return null;
        }
        catch (InvalidBenchmarkException mistake)
        {
            return mistake.Message;
        }
        catch (Exception thrown)
        {
            Exception cause = thrown.GetBaseException();
            return $"listing its values threw {cause.GetType()}: {cause.Message}";
        }
        finally
        {
            File.Delete(file);
        }
    }
}

class InvalidBenchmarkException(MemberInfo member, string problem)
    : Exception($"{Syntax.ShortName(member.DeclaringType!)}.{member.Name} {problem}");
