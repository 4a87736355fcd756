// A program whose code must change under a profile: the one lambda is guessed, and inlined into Apply.

using System.Runtime.CompilerServices;

static class Probe
{
    static int Main(string[] args) => Apply(probe => 0, new Tag());

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Apply(Func<Tag, int> function, Tag tag) => function(tag);

    sealed class Tag;
}
