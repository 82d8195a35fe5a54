//! The headers and attributes of a graph's edge list.

use qsd_io::parse_graph;

fn count_nodes_and_edges(text: &str) -> Result<(usize, usize), String> {
    let graph = parse_graph(text.as_bytes()).map_err(|error| error.to_string())?;
    Ok((graph.node_count, graph.edges.len()))
}

#[test]
fn headers_and_attributes_are_not_nodes() {
    for text in [
        "id_1,id_2\n0,1\n1,2\n2,0\n",
        "# Nodes: 3\n# FromNodeId\tToNodeId\n0\t1\n1\t2\n2\t0\n",
        ",source,target\n0,a,b\n1,b,c\n2,c,a\n",
        "Source,Target,Type,Weight\na,b,Undirected,1\nb,c,Undirected,1.0\nc,a,Undirected,1\n",
        "a b {}\nb c {'kind': 'work', 'weight': 1}\nc a {}\n",
        "id_1,id_2\n-,-\n0,1\n1,2\n2,0\n",
        "Ann Lee,b\nb,c\nc,Ann\u{a0}Lee\n",
        "node1,node2\nnode2,node3\nnode3,node1\n",
        "0,1.0\n1,2.0\n2,0.0\n",
    ] {
        assert_eq!(count_nodes_and_edges(text), Ok((3, 3)), "{text}");
    }
}

#[test]
fn bipartite_columns_are_distinct_node_sets() {
    assert_eq!(count_nodes_and_edges("% bip unweighted\n1 1\n1 2\n2 1\n"), Ok((4, 3)));
}

#[test]
fn parse_rejects_weighted_directed_or_unmarked_bipartite_graph() {
    for (text, expected) in [
        ("0 1 0.5\n1 2 2\n", "weight"),
        ("source,target,weight\na,b,1\nb,c,3\n", "weight"),
        ("a b {'weight': np.float64(0.5)}\n", "weight"),
        ("% asym unweighted\n1 2\n2 3\n", "directed"),
        ("user,item\n1,1\n1,2\n2,1\n", "`item`"),
    ] {
        let message = count_nodes_and_edges(text).unwrap_err();
        assert!(message.contains(expected), "{text}: {message}");
    }
}
