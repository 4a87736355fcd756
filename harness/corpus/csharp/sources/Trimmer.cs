using Microsoft.CodeAnalysis;
using Microsoft.CodeAnalysis.CSharp;
using Microsoft.CodeAnalysis.CSharp.Syntax;
using Microsoft.CodeAnalysis.Text;

/// <summary>
/// Blanks out what configures BenchmarkDotNet, whose interface is far too large to stand in for. That is whatever fails
/// to compile and is not used by a benchmark, so an error in code that would run is still the user's to see.
/// </summary>
class Trimmer
{
    /// <summary>The units that benchmarks use. Blanking moves nothing, so a place names one in every round.</summary>
    readonly HashSet<(string Path, int End)> used = [];

    readonly Configuration configuration;

    /// <param name="compile">Adds to the sources all else that csc would have.</param>
    public static SyntaxTree[] Trim(SyntaxTree[] sources, Func<SyntaxTree[], CSharpCompilation> compile)
    {
        if (sources.Any(tree => tree.GetDiagnostics().Errors().Any()))
            return sources;
        Trimmer? trimmer = null;

        // Removing a class breaks whatever mentions it, which goes in the next round.
        while (true)
        {
            CSharpCompilation compilation = compile(sources);
            var doomed = compilation.GetDiagnostics().Errors()
                .Where(error => sources.Contains(error.Location.SourceTree))
                .SelectMany(error => (trimmer ??= new(compilation, sources)).Expendable(error.Location, compilation))
                .ToLookup(node => node.SyntaxTree);
            if (doomed.Count == 0)
                return sources;
            sources = [.. sources.Select(tree => doomed.Contains(tree) ? Blank(tree, [.. doomed[tree]]) : tree)];
        }
    }

    Trimmer(CSharpCompilation compilation, SyntaxTree[] sources)
    {
        configuration = new(sources);
        var models = compilation.SyntaxTrees.ToDictionary(tree => tree, tree => compilation.GetSemanticModel(tree));
        INamedTypeSymbol[] types =
            [.. models.SelectMany(it => it.Key.All<TypeDeclarationSyntax>().Select(type => it.Value.GetDeclaredSymbol(type)!))];
        var initializers = types.SelectMany(type => type.GetMembers()).Where(member => member.Has("ModuleInitializer"));
        Stack<ISymbol> pending = new(initializers.Concat(types.Where(Marks.HasBenchmarks)));
        while (pending.TryPop(out ISymbol? symbol))
        {
            var units = symbol.DeclaringSyntaxReferences.SelectMany(it => it.GetSyntax().AncestorsAndSelf());
            foreach (SyntaxNode unit in units.Where(unit => IsUnit(unit, models[unit.SyntaxTree]) && used.Add(PlaceOf(unit))))
            {
                SemanticModel model = models[unit.SyntaxTree];
                bool IsPart(SyntaxNode node) =>
                    node == unit || (node is AttributeSyntax attribute ? attribute.IsActedOn(model) : !IsUnit(node, model));
                foreach (SimpleNameSyntax name in unit.DescendantNodes(IsPart).OfType<SimpleNameSyntax>())
                {
                    SymbolInfo meaning = model.GetSymbolInfo(name);
                    foreach (ISymbol meant in meaning.Symbol is { } only ? [only] : meaning.CandidateSymbols)
                        pending.Push(meant);
                }
            }
        }
    }

    static (string, int) PlaceOf(SyntaxNode unit) => (unit.SyntaxTree.FilePath, unit.Span.End);

    /// <summary>Whether it has no effect unless it is named: a type, or a static member such as Main.</summary>
    static bool IsUnit(SyntaxNode node, SemanticModel model) => node switch
    {
        BaseTypeDeclarationSyntax or DelegateDeclarationSyntax => true,
        MemberDeclarationSyntax member and (MethodDeclarationSyntax or PropertyDeclarationSyntax or FieldDeclarationSyntax) =>
            member.Modifiers.Any(SyntaxKind.StaticKeyword) && !member.Attributes().Any(it => it.IsActedOn(model)),
        _ => false,
    };

    /// <summary>The least that can be removed to be rid of an error, if anything can.</summary>
    IEnumerable<SyntaxNode> Expendable(Location error, Compilation compilation)
    {
        SemanticModel model = compilation.GetSemanticModel(error.SourceTree!);
        foreach (SyntaxNode node in error.SourceTree!.GetRoot().FindNode(error.SourceSpan).AncestorsAndSelf())
        {
            if (node is GlobalStatementSyntax)
                return node.SyntaxTree.All<GlobalStatementSyntax>();
            if ((node is UsingDirectiveSyntax directive && configuration.Includes(directive))
                || (node is AttributeSyntax attribute && MayConfigure(attribute, model))
                || (IsUnit(node, model) && !used.Contains(PlaceOf(node))))
            {
                return [node];
            }
        }
        return [];
    }

    bool MayConfigure(AttributeSyntax attribute, SemanticModel model) =>
        configuration.Includes(attribute, model)
        && attribute.Parent!.Parent switch
        {
            CompilationUnitSyntax or ClassDeclarationSyntax => true,
            MethodDeclarationSyntax method => model.GetDeclaredSymbol(method)!.Has("Benchmark"),
            _ => false,
        };

    // Only tokens are blanked, so that directives such as #if stay paired.
    static SyntaxTree Blank(SyntaxTree tree, HashSet<SyntaxNode> nodes)
    {
        IEnumerable<SyntaxToken> TokensOf(SyntaxNode node) => node switch
        {
            { Parent: AttributeListSyntax list } when list.Attributes.All(nodes.Contains) => list.DescendantTokens(),
            AttributeSyntax when node.GetLastToken().GetNextToken() is var next && next.IsKind(SyntaxKind.CommaToken) =>
                node.DescendantTokens().Append(next),
            _ => node.DescendantTokens(),
        };

        char[] text = tree.ToString().ToCharArray();
        foreach (TextSpan span in nodes.SelectMany(TokensOf).Select(token => token.Span))
            text.AsSpan(span.Start, span.Length).ReplaceAnyExcept(LineBreaks, ' ');
        return tree.WithChangedText(SourceText.From(new string(text)));
    }

    static readonly System.Buffers.SearchValues<char> LineBreaks = System.Buffers.SearchValues.Create("\r\n");
}
