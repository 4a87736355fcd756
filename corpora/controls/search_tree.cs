// A control with no indirect calls: recursion and allocation, in a persistent balanced tree.
using BenchmarkDotNet.Attributes;

public class SearchTree
{
    sealed class Node(Node left, int key, Node right)
    {
        public readonly Node Left = left, Right = right;
        public readonly int Key = key, Height = 1 + Math.Max(HeightOf(left), HeightOf(right));
    }

    [Benchmark]
    public long Build()
    {
        Node root = null;
        for (int i = 0, key = 1; i < 1000; i++, key = key * 75 % 65537) root = Insert(root, key);
        return WeightedSum(root, depth: 1);
    }

    static int HeightOf(Node node) => node?.Height ?? 0;

    static long WeightedSum(Node node, int depth) =>
        node is null ? 0 : WeightedSum(node.Left, depth + 1) + node.Key * depth + WeightedSum(node.Right, depth + 1);

    static Node Insert(Node node, int key) =>
        node is null ? new Node(null, key, null)
        : key < node.Key ? Balanced(Insert(node.Left, key), node.Key, node.Right)
        : Balanced(node.Left, node.Key, Insert(node.Right, key));

    static Node Balanced(Node left, int key, Node right) => (HeightOf(left) - HeightOf(right)) switch
    {
        > 1 when HeightOf(left.Left) >= HeightOf(left.Right) => new(left.Left, left.Key, new(left.Right, key, right)),
        > 1 => new(new(left.Left, left.Key, left.Right.Left), left.Right.Key, new(left.Right.Right, key, right)),
        < -1 when HeightOf(right.Right) >= HeightOf(right.Left) => new(new(left, key, right.Left), right.Key, right.Right),
        < -1 => new(new(left, key, right.Left.Left), right.Left.Key, new(right.Left.Right, right.Key, right.Right)),
        _ => new(left, key, right),
    };
}
