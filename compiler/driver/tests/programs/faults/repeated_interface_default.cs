// A generic class lists an interface that, for one type argument, its base class has too. It still counts as its own.
Console.WriteLine(StaticName<Derived<string>>());
Console.WriteLine(StaticName<Derived<Exception>>());
Console.WriteLine(StaticName<Leaf>());
Console.WriteLine(StaticName<Closed>());
Console.WriteLine(StaticName<Indirect<string>>());
ISource<object>[] sources =
    [new Derived<string>(), new Derived<Exception>(), new Leaf(), new Closed(), new Indirect<string>()];
foreach (var source in sources)
    Console.WriteLine(source.Name());
Console.WriteLine(((ISource<string>)new Derived<string>()).Name());
Console.WriteLine(((IPair<int, object>)new PairDerived<int>()).Name());

static string StaticName<T>() where T : ISource<object> => T.StaticName();

interface ISource<out T>
{
    string Name() => typeof(T).Name;
    static virtual string StaticName() => typeof(T).Name;
}
interface IMore<T> : ISource<T> { }
class Root : ISource<string> { }
class Middle : Root, ISource<IComparable> { }
class Derived<T> : Middle, ISource<T> { }
class Leaf : Derived<string> { }
class Closed : Middle, ISource<string> { }
class Indirect<T> : Middle, IMore<T> { }

interface IPair<TKey, out T> { string Name() => typeof(T).Name; }
class PairRoot : IPair<int, string> { }
class PairMiddle : PairRoot, IPair<int, IComparable> { }
class PairDerived<TKey> : PairMiddle, IPair<TKey, string> { }
