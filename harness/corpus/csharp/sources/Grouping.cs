using Microsoft.CodeAnalysis;
using Microsoft.CodeAnalysis.CSharp;
using Microsoft.CodeAnalysis.CSharp.Syntax;

/// <summary>What a file of the corpus is compiled with. groups.rs describes the members.</summary>
record Group(string Role, string[] Needs, string[] Foreign);

/// <summary>
/// Works out which files belong together. A corpus may hold unrelated programs that use the same names, so a file is
/// given another only for a name that would otherwise mean nothing, or something else.
/// </summary>
class Grouping
{
    readonly CSharpCompilation shared;
    readonly SyntaxTree[] files;

    /// <summary>The attributes that mark a benchmark.</summary>
    readonly HashSet<string> marks;

    /// <summary>The files that offer each name, and those that declare a namespace with it.</summary>
    readonly ILookup<string, SyntaxTree> declarers, namespaces;

    /// <summary>The files that have neither a Main nor benchmarks.</summary>
    readonly SyntaxTree[] helpers;

    public Grouping(CSharpCompilation shared, SyntaxTree[] files)
    {
        (this.shared, this.files, marks) = (shared, files, Marks.NamesFor("Benchmark", files));
        SyntaxTree[] libraries = [.. files.Where(file => !IsPlainProgram(file))];
        ILookup<string, SyntaxTree> ByName(Func<SyntaxTree, IEnumerable<string>> names) =>
            libraries.SelectMany(names, (file, name) => (file, name)).ToLookup(it => Marks.Shorten(it.name), it => it.file);
        (declarers, namespaces) = (ByName(NamesOffered), ByName(NamespaceParts));
        helpers = [.. libraries.Where(file => !Benchmarks(file).Any())];
    }

    public Group[] Groups()
    {
        var programs = files.Where(file => !IsPlainProgram(file))
            .Select(file => (file, all: WithNeeds(file)))
            .Where(it => HasCases(it.file, it.all))
            .ToDictionary(it => it.file, it => it.all[1..]);

        Group Of(SyntaxTree file)
        {
            if (programs.TryGetValue(file, out List<SyntaxTree>? needs))
                return new("benchmarks", [.. needs.Select(it => it.FilePath)], [.. Foreign(file, needs)]);
            bool isHelper = programs.Count > 0 && helpers.Contains(file) && !file.GetDiagnostics().Errors().Any();
            bool isPart = programs.Values.Any(needs => needs.Contains(file)) || (isHelper && IsRunner(file));
            return new(isPart ? "part" : isHelper ? "unused" : "alone", [], []);
        }
        return [.. files.Select(Of)];
    }

    /// <summary>The file comes first.</summary>
    List<SyntaxTree> WithNeeds(SyntaxTree file)
    {
        List<SyntaxTree> group = [file];
        while ((ActingUnnamed(group) ?? Missing(group)) is { } next)
            group.Add(next);
        return group;
    }

    /// <summary>A helper that acts without being named, by a global using or as more of a partial class.</summary>
    SyntaxTree? ActingUnnamed(List<SyntaxTree> group) => helpers.Except(group).FirstOrDefault(helper =>
        group.Any(file => Folder(file) == Folder(helper) && PartialNames(file).Intersect(PartialNames(helper)).Any())
        || (Folder(group[0]).StartsWith(Folder(helper))
            && helper.GetCompilationUnitRoot().Usings.Any(it => it.GlobalKeyword != default)));

    /// <summary>The nearest file that declares the first name that the group lacks, or would take from the wrong place.</summary>
    SyntaxTree? Missing(List<SyntaxTree> group)
    {
        CSharpCompilation compilation = shared.AddSyntaxTrees(group);
        foreach (SyntaxTree file in group)
        {
            SemanticModel model = compilation.GetSemanticModel(file);
            foreach (SimpleNameSyntax name in file.All<SimpleNameSyntax>())
            {
                string text = Marks.Shorten(name.Identifier.ValueText);
                bool isImported = name.FirstAncestorOrSelf<UsingDirectiveSyntax>() is not null;
                SyntaxTree[] offers =
                [
                    .. declarers[text].Concat(isImported ? namespaces[text] : []).Except(group)
                        .OrderByDescending(other => Folder(other).AsSpan().CommonPrefixLength(Folder(file))),
                ];
                if (offers is [])
                    continue;
                ISymbol? meaning = model.GetSymbolInfo(name).Symbol;
                if (meaning is null && model.GetDiagnostics(name.Span).Errors().Any())
                    return offers[0];
                bool mayYield = meaning is { DeclaringSyntaxReferences: [] } or IMethodSymbol { IsExtensionMethod: true };
                if (mayYield && offers.Intersect(helpers).FirstOrDefault(it => TakesOver(it, name, compilation, group)) is { } helper)
                    return helper;
            }
        }
        return null;
    }

    /// <summary>Whether the name would mean the helper's own type or extension method, in a project with both.</summary>
    static bool TakesOver(SyntaxTree helper, SimpleNameSyntax name, CSharpCompilation compilation, List<SyntaxTree> group) =>
        !Classes(helper).Intersect(group.SelectMany(Classes)).Any()
        && compilation.AddSyntaxTrees(helper).GetSemanticModel(name.SyntaxTree).GetSymbolInfo(name).Symbol
            is { DeclaringSyntaxReferences: [var declaration, ..] } and not INamespaceSymbol
        && declaration.SyntaxTree == helper;

    bool HasCases(SyntaxTree file, List<SyntaxTree> group)
    {
        SemanticModel model = shared.AddSyntaxTrees(group).GetSemanticModel(file);
        return file.All<TypeDeclarationSyntax>().Any(declaration =>
            model.GetDeclaredSymbol(declaration) is { IsAbstract: false } type
            && (!type.IsGenericType || type.Has("GenericTypeArguments"))
            && (declaration.Members.Any(member => member.Has(marks))
                || (declaration.BaseList is not null && type.BaseType.HasBenchmarks())));
    }

    static IEnumerable<string> Classes(SyntaxTree file) => file.All<TypeDeclarationSyntax>().Select(NameOf);

    IEnumerable<string> Foreign(SyntaxTree file, List<SyntaxTree> needs)
    {
        var methods = needs.SelectMany(Benchmarks).Except(Benchmarks(file));
        return needs.SelectMany(Classes).Except(Classes(file)).Concat(methods);
    }

    /// <summary>Each as Class.Method.</summary>
    IEnumerable<string> Benchmarks(SyntaxTree file) =>
        from type in file.All<TypeDeclarationSyntax>()
        from method in type.Members.OfType<MethodDeclarationSyntax>()
        where method.Has(marks)
        select $"{NameOf(type)}.{method.Identifier.ValueText}";

    /// <summary>Those by which another file can ask for this one.</summary>
    static IEnumerable<string> NamesOffered(SyntaxTree file) =>
        from member in file.All<MemberDeclarationSyntax>()
        where member.Parent is not TypeDeclarationSyntax owner || IsPartial(owner) || IsExtension(member)
        from name in (member as FieldDeclarationSyntax)?.Declaration.Variables.ToArray<SyntaxNode>() ?? [member]
        from token in name.ChildTokens()
        where token.IsKind(SyntaxKind.IdentifierToken)
        select token.ValueText;

    static IEnumerable<string> NamespaceParts(SyntaxTree file) =>
        file.All<BaseNamespaceDeclarationSyntax>().SelectMany(space => space.Name.DescendantTokens()).Select(it => it.ValueText);

    static bool IsExtension(MemberDeclarationSyntax member) =>
        member.Parent is ExtensionBlockDeclarationSyntax
        || (member is MethodDeclarationSyntax { ParameterList.Parameters: [var first, ..] }
            && first.Modifiers.Any(SyntaxKind.ThisKeyword));

    static IEnumerable<string> PartialNames(SyntaxTree file) =>
        file.All<TypeDeclarationSyntax>().Where(IsPartial).Select(NameOf);

    static bool IsPartial(TypeDeclarationSyntax type) => type.Modifiers.Any(SyntaxKind.PartialKeyword);

    bool IsPlainProgram(SyntaxTree file) =>
        (file.All<GlobalStatementSyntax>().Any() || file.All<MethodDeclarationSyntax>().Any(it => it.Identifier.Text == "Main"))
        && !IsRunner(file) && !Benchmarks(file).Any();

    static bool IsRunner(SyntaxTree file) =>
        file.All<IdentifierNameSyntax>().Any(name => name.Identifier.Text is "BenchmarkRunner" or "BenchmarkSwitcher");

    static string NameOf(TypeDeclarationSyntax type) => type.Identifier.ValueText;

    static string Folder(SyntaxTree file) => Path.GetDirectoryName(Path.GetFullPath(file.FilePath)) + "/";
}
