// A program whose code must change under a profile: the one lambda is guessed, and inlined into Apply.

using System.Runtime.CompilerServices;

static class Probe
{
    // A call gets a guess only if it is estimated to run often.
    static int Main(string[] args)
    {
        int total = 0;
        for (int i = 0; i < 10; i++)
            for (int j = 0; j < 10; j++)
                for (int k = 0; k < 10; k++)
                    total += Apply(probe => 0, new Tag());
        return total;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Apply(Func<Tag, int> function, Tag tag) => function(tag);

    sealed class Tag;
}
