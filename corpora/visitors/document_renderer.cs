// Publishes a manual as HTML, as wrapped text and as a table of contents, timed whole. The three writers are
// subclasses of one walker, and most of its nodes are plain text.
using System.Text;

abstract class Element
{
    public List<Element> Children { get; init; } = [];

    public abstract void Accept(Walker walker);
}

sealed class Text(string words) : Element
{
    public string Words => words;
    public override void Accept(Walker walker) => walker.VisitText(this);
}

sealed class Emphasis : Element
{
    public override void Accept(Walker walker) => walker.VisitEmphasis(this);
}

sealed class Link(string target) : Element
{
    public string Target => target;
    public override void Accept(Walker walker) => walker.VisitLink(this);
}

sealed class Paragraph : Element
{
    public override void Accept(Walker walker) => walker.VisitParagraph(this);
}

sealed class Bullets : Element
{
    public override void Accept(Walker walker) => walker.VisitBullets(this);
}

sealed class Section(string title) : Element
{
    public string Title => title;
    public override void Accept(Walker walker) => walker.VisitSection(this);
}

abstract class Walker
{
    public StringBuilder Output { get; } = new();

    public virtual void VisitText(Text text) { }
    public virtual void VisitEmphasis(Emphasis emphasis) => VisitChildren(emphasis);
    public virtual void VisitLink(Link link) => VisitChildren(link);
    public virtual void VisitParagraph(Paragraph paragraph) => VisitChildren(paragraph);
    public virtual void VisitBullets(Bullets bullets) => VisitChildren(bullets);
    public virtual void VisitSection(Section section) => VisitChildren(section);

    protected void VisitChildren(Element parent)
    {
        foreach (Element child in parent.Children) child.Accept(this);
    }
}

sealed class HtmlWriter : Walker
{
    public override void VisitText(Text text) => Output.Append(text.Words.Replace("&", "&amp;")).Append(' ');
    public override void VisitEmphasis(Emphasis emphasis) => Enclose("<em>", emphasis, "</em>");
    public override void VisitLink(Link link) => Enclose($"<a href=\"{link.Target}\">", link, "</a>");
    public override void VisitParagraph(Paragraph paragraph) => Enclose("<p>", paragraph, "</p>\n");
    public override void VisitBullets(Bullets bullets) => Enclose("<ul>", bullets, "</ul>\n");
    public override void VisitSection(Section section) => Enclose($"<section><h1>{section.Title}</h1>", section, "</section>");

    void Enclose(string start, Element element, string end)
    {
        Output.Append(start);
        VisitChildren(element);
        Output.Append(end);
    }
}

sealed class PlainWriter(int width) : Walker
{
    int _column, _indent;

    public override void VisitText(Text text)
    {
        if (_column + text.Words.Length > width) BreakLine();
        Output.Append(text.Words).Append(' ');
        _column += text.Words.Length + 1;
    }

    public override void VisitParagraph(Paragraph paragraph)
    {
        BreakLine();
        base.VisitParagraph(paragraph);
    }

    public override void VisitBullets(Bullets bullets)
    {
        _indent += 2;
        base.VisitBullets(bullets);
        _indent -= 2;
    }

    void BreakLine() => Output.Append('\n').Append(' ', _column = _indent);
}

sealed class ContentsWriter : Walker
{
    int _depth;

    public override void VisitSection(Section section)
    {
        Output.Append('#', ++_depth).AppendLine(section.Title);
        base.VisitSection(section);
        _depth--;
    }
}

static class DocumentRenderer
{
    static readonly string[] Words = ["valve", "turn", "the", "left", "nuts & bolts", "until", "seal", "gently", "a", "gauge"];
    static Random Random = null!;

    static string Word() => Words[Random.Next(Words.Length)];

    static List<Element> Several(int most, Func<Element> make) => [.. Enumerable.Range(0, Random.Next(most) + 1).Select(_ => make())];

    static Element Inline() => Random.Next(16) switch
    {
        0 => new Emphasis { Children = Several(3, Inline) },
        1 => new Link("#" + Word()) { Children = [new Text(Word())] },
        _ => new Text(Word()),
    };

    static Element Block(int depth) => Random.Next(depth < 3 ? 6 : 3) switch
    {
        3 => new Bullets { Children = Several(5, () => Block(depth: 3)) },
        4 or 5 => new Section(Word()) { Children = Several(8, () => Block(depth + 1)) },
        _ => new Paragraph { Children = Several(30, Inline) },
    };

    static void Main()
    {
        Random = new(3);
        var manual = new Section("Manual") { Children = [.. Enumerable.Range(0, 40).Select(_ => Block(depth: 0))] };
        long checksum = 0;
        for (int width = 40; width < 140; width++)
        {
            foreach (Walker writer in (Walker[])[new HtmlWriter(), new PlainWriter(width), new ContentsWriter()])
            {
                manual.Accept(writer);
                checksum = checksum * 31 + writer.Output.Length;
            }
        }
        Console.WriteLine($"checksum {checksum}");
    }
}
