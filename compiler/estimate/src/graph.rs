//! The order in which the nodes of a graph pass their weights on.

/// The nodes that `roots` lead to. Each comes before its successors, except where an edge closes a cycle.
pub(crate) fn reverse_postorder<Successors: Iterator<Item = usize>>(
    node_count: usize,
    roots: impl IntoIterator<Item = usize>,
    successors: impl Fn(usize) -> Successors,
) -> Vec<usize> {
    let (mut postorder, mut is_seen) = (Vec::new(), vec![false; node_count]);
    let mut is_new = |node: usize| !std::mem::replace(&mut is_seen[node], true);
    for root in roots {
        let mut path = Vec::from_iter(is_new(root).then(|| (root, successors(root))));
        while let Some((node, onward)) = path.last_mut() {
            match onward.find(|&next| is_new(next)) {
                Some(next) => path.push((next, successors(next))),
                None => {
                    postorder.push(*node);
                    path.pop();
                }
            }
        }
    }
    postorder.reverse();
    postorder
}
