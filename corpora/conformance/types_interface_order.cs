// Which body an interface call reaches, where classes, default methods and variance offer several.

Show("abstract base", () => ((IShape)new Square()).Name());
Show("concrete base", () => ((IShape)new Circle()).Name());
Show("abstract base that has a body", () => ((IShape)new NamedSquare()).Name());
Show("two abstract bases", () => ((IShape)new Deep()).Name());
Show("concrete class between", () => ((IShape)new Deeper()).Name());
Show("override of the match", () => ((IShape)new SmallSquare()).Name());
Show("listed again", () => ((IShape)new Listed()).Name());
Show("generic abstract base", () => ((IMaker<int>)new IntMaker()).Make(1));
Show("inherited method", () => ((IShape)new Borrower()).Name());

Show("nearest variant default", () => ((ISink<string>)new Derived()).Name());
Show("first variant default", () => ((ISink<string>)new TwoSinks()).Name());
Show("exact default", () => ((ISink<string>)new ExactBelow()).Name());
Show("variant body before exact default", () => ((ISink<string>)new BodyForObject()).Name());
Show("more specific variant default", () => ((ISink<string>)new Specific()).Name());
Show("nearer class", () => ((ISource<object>)new Nearer()).Name());
Show("order of the map", () => ((ISource<object>)new Relisted()).Name());
Show("variant default on a struct", () => Through<SinkStruct, string>(default));

Show("ambiguous", () => ((IBox<int>)new Both<int>()).Name());
Show("not ambiguous", () => ((IBox<int>)new Both<long>()).Name() + ((IBox<long>)new Both<long>()).Name());
Show("ambiguous and sealed", () => Name(new SealedBoth<int>()));
Show("ambiguous generic method", () => ((IBox<int>)new Both<int>()).Pick<byte>());
Show("ambiguous delegate", () => new Func<string>(((IBox<int>)new Both<int>()).Name)());
Show("settled", () => ((IBox<int>)new Settled<int>()).Name());
Show("made abstract again", () => ((IShape)new Reabstracted()).Name());

Show("static default", Static<Plain, string>);
Show("static, nearest variant default", Static<StaticDerived, string>);
Show("static, variant body in a nearer class", Static<StaticBody, string>);
Show("static, more specific", Static<StaticSpecific, string>);
Show("static, ambiguous", Static<StaticBoth<int>, int>);
Show("static, on an interface", Static<IStaticLeft<int>, int>);

static string Through<TSink, T>(TSink sink) where TSink : ISink<T> => sink.Name();
static string Name<TBox>(TBox box) where TBox : IBox<int> => box.Name();
static string Static<TOwner, T>() where TOwner : IStatic<T> => TOwner.Name();

static void Show(string label, Func<string> call)
{
    try { Console.WriteLine($"{label}: {call()}"); }
    catch (Exception e) { Console.WriteLine($"{label}: {e.GetType()}"); }
}

interface IShape { string Name() => "default"; }
abstract class Shape : IShape;
class Square : Shape { public virtual string Name() => "square"; }
class SmallSquare : Square { public override string Name() => "small square"; }
class Round : IShape;
class Circle : Round { public virtual string Name() => "circle"; }
class Listed : Round, IShape { public string Name() => "listed"; }
abstract class Named : IShape { public string Name() => "named"; }
class NamedSquare : Named { public new virtual string Name() => "hidden"; }
abstract class Middle : Shape;
class Deep : Middle { public virtual string Name() => "deep"; }
class Concrete : Shape;
class Deeper : Concrete { public virtual string Name() => "deeper"; }
class Lender { public virtual string Name() => "lender"; }
class Borrower : Lender, IShape;
interface IAbstractShape : IShape { abstract string IShape.Name(); }
class Reabstracted : Round, IAbstractShape { string IShape.Name() => "required"; }

interface IMaker<T> { string Make(T value) => "default"; }
abstract class Maker<T> : IMaker<T>;
class IntMaker : Maker<int> { public virtual string Make(int value) => "int"; }

interface ISink<in T> { string Name() => typeof(T).Name; }
class Base : ISink<object>;
class Derived : Base, ISink<IComparable>;
class TwoSinks : ISink<ICloneable>, ISink<object>;
class ExactBase : ISink<string>;
class ExactBelow : ExactBase, ISink<object>;
class BodyForObject : ISink<string>, ISink<object> { string ISink<object>.Name() => "body"; }
interface ISpecific : ISink<object> { string ISink<object>.Name() => "specific"; }
class Specific : ISink<IComparable>, ISpecific;
struct SinkStruct : ISink<IComparable>, ISink<object>;

interface ISource<out T> { string Name(); }
class Farther : ISource<object> { string ISource<object>.Name() => "farther"; }
class Nearer : Farther, ISource<string> { string ISource<string>.Name() => "nearer"; }
class First : ISource<Version> { string ISource<Version>.Name() => "first"; }
class Relisted : First, ISource<string>, ISource<Version>
{
    string ISource<string>.Name() => "string";
    string ISource<Version>.Name() => "version";
}

interface IBox<T> { string Name(); string Pick<U>() => "box"; }
interface ILeft<T> : IBox<T> { string IBox<T>.Name() => "left"; string IBox<T>.Pick<U>() => "left"; }
interface IRight<T> : IBox<T> { string IBox<T>.Name() => "right"; string IBox<T>.Pick<U>() => "right"; }
interface ISettled<T> : ILeft<T>, IRight<T> { string IBox<T>.Name() => "settled"; string IBox<T>.Pick<U>() => "settled"; }
class Left<T> : ILeft<T>;
class Both<T> : Left<T>, IRight<int>;
sealed class SealedBoth<T> : Both<T>;
class Settled<T> : Both<T>, ISettled<int>;

interface IStatic<in T> { static virtual string Name() => typeof(T).Name; }
class Plain : IStatic<object>;
class StaticDerived : Plain, IStatic<IComparable>;
class StaticExact : IStatic<string> { static string IStatic<string>.Name() => "exact"; }
class StaticBody : StaticExact, IStatic<object> { static string IStatic<object>.Name() => "variant"; }
interface IStaticLeft<T> : IStatic<T> { static string IStatic<T>.Name() => "left"; }
interface IStaticRight<T> : IStatic<T> { static string IStatic<T>.Name() => "right"; }
class StaticSpecific : Plain, IStaticLeft<object>;
class StaticLeft<T> : IStaticLeft<T>;
class StaticBoth<T> : StaticLeft<T>, IStaticRight<int>;
