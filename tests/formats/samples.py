"""A small, made-up file in each format."""

MESSAGES = """\
From ann@example.org Fri Mar  1 09:30:00 2024
From: "Lee, Ann" <Ann@Example.org>
To: bo@example.org,
 "Cy; Jr" <cy@example.org>
Cc: Bo <bo@example.org>, di@example.org
Date: Fri, 01 Mar 2024 10:30:00 +0100
Message-ID: <1@example.org>
Subject: secret

From what I hear at 10:30, this line is no envelope.

From bo@example.org Fri Mar  1 08:00:00 2024
From: bo at example.org (Bo)
To: undisclosed-recipients:;

Hello
"""

TRACEROUTE = """\
traceroute to example.org (192.0.2.9), 30 hops max, 60 byte packets
 1  gate.home (192.0.2.1)  1.5 ms  1.2 ms  1.1 ms
 2  * * *
 3  * 192.0.2.3  9.0 ms !H 192.0.2.4  9.5 ms
    [AS64500] far.example (2001:db8::5)  9.9 ms
 4  192.0.2.9 (192.0.2.9) [AS64501]  12 ms
 5  * * *
"""

TRACERT = """\

Tracing route to example.org [192.0.2.9]
over a maximum of 30 hops:

  1    <1 ms    <1 ms    <1 ms  gate.home [192.0.2.1]
  2     *        *        *     Request timed out.
  3     9 ms     *       10 ms  192.0.2.3
  4    12 ms    12 ms    12 ms  192.0.2.9

Trace complete.
"""

ATLAS = """\
{"prb_id":1,"timestamp":1700000000,"dst_addr":"8.8.8.8","result":[{"hop":1,"result":[{"from":"192.168.1.1",\
"rtt":1.0}]},{"hop":2,"result":[{"x":"*"},{"from":"9.9.9.9","late":1}]},{"hop":255,"result":[{"from":"8.8.8.8"}]}]}
{"prb_id":2,"timestamp":1700000100,"dst_addr":"8.8.8.8","result":[{"hop":1,"result":[{"from":"192.168.1.1",\
"rtt":2.0}]},{"hop":3,"result":[{"from":"8.8.8.8","rtt":3}]},{"error":"no route"}]}
"""

HIF = """\
{"network-type": "directed", "metadata": {"name": "x"},
 "nodes": [{"node": "c", "weight": 2, "attrs": {"tags": ["x"], "place": {"x": 1}}}],
 "edges": [{"edge": 1, "attrs": {"time": "2024-03-01"}}, {"edge": "none", "attrs": {"k": 1}}],
 "incidences": [{"edge": 1, "node": "a", "direction": "head", "weight": 0.5},
                {"edge": 1, "node": 2, "direction": "tail"}]}
"""

XGI = """\
{"hypergraph-data": {"name": "x"}, "node-data": {"1": {"label": "a"}, "3": {}},
 "edge-data": {"e": {"timestamp": 5}, "f": {"timestamp": 4}}, "edge-dict": {"e": ["1", "2"], "f": [2]}}
"""

PAJEK = """\
% Two vertices share a label.
*Vertices 4
1 "Ann Lee" 0.1 0.2 0.5
2 "Bo"
3 "Bo"
*Arcs
1 2 2.5
*Edges
2 3
*Arcslist
4 1 2
*Matrix
0 0 0 1
"""

GML = """\
graph [
  directed 1
  node [ id 1 label "Zoë" ]
  node [ id 2 label "Bo" size 2 ]
  edge [ source 1 target 2 value 1.5 ]
  edge [ source 1 target 2 value 2 ]
]
"""

GRAPHML = """\
<?xml version="1.0" encoding="UTF-8"?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="c" for="node" attr.name="colour" attr.type="string"><default>red</default></key>
<key id="w" for="edge" attr.name="weight" attr.type="int"/>
<graph edgedefault="undirected">
<node id="a"/><node id="b"><data key="c">blue</data></node><node id="c"/>
<edge source="b" target="a"><data key="w">3</data></edge>
</graph>
</graphml>
"""

GEXF = """\
<gexf xmlns="http://gexf.net/1.3" version="1.3">
<graph defaultedgetype="directed" mode="dynamic" timeformat="double">
<attributes class="node"><attribute id="0" title="age" type="integer"/></attributes>
<nodes><node id="0" label="a"><attvalues><attvalue for="0" value="30"/></attvalues></node>
<node id="1" label="b"/></nodes>
<edges><edge source="0" target="1">
<spells><spell start="1" end="2"/><spell start="4"/></spells></edge></edges>
</graph>
</gexf>
"""

MATRIX_MARKET = "%%MatrixMarket matrix coordinate real symmetric\n% made up\n4 4 2\n2 1 2.5\n3 1 1\n"

KONECT = "% bip positive\n% 2 1 2\n1 1 3 100\n1 2\t1 50\n"

#: Samples for each parser, by file name.
BY_PARSER = {
    "delimited": {
        "edges.csv": 'Report 1\n\nFrom,To,Cc,count,x\na,"b;c",d,2,1.5\n# note\n"b ""x""",a,,1e+01,NA\n',
        "printed.txt": "('a', 'b')\n[1, np.int64(2)]\n",
        "sets.csv": 'members,type\n"frozenset({1.0, 1e+05})",directed\n[1 2],directed\n',
        "edges.txt": "# FromNodeId\tToNodeId\n1 2\n2  3\n",
        "members.csv": "members;date\n['a', 'b'];1.3.2024\nb|c;13.3.2024\n",
        "long.csv": "interaction,vertex,position,time,role\n1,a,2,5,x\n1,b,1,4,y\n2,a,1,3,x\n",
        "spells.csv": "source,target,start,end\na,b,1,3\na,b,2,\nb,c,0.5,1\n",
        "waves.tsv": "wave\tsource\ttarget\tx\nw1\ta\tb\t1\nw2\ta\tb\t2\n",
        "paths.ngram": "a,b,c\nb\nc,a\n",
        "seen.csv": "frequency,species\n1,3\n2,1\n",
        "papers.csv": 'title,author,Year,Month\nx,"Lee, A. and Ng, B.",2024,3\ny,"Ng, B.",2023,May\n',
        "mail.csv": 'from_email,to_email\n"Lee, Ann <a@x.org>","b@x.org, Cy <c@x.org>"\n',
        "data.edgelist": "a b {}\nb c {'weight': 0.5}\n",
        "matrix.csv": ",a,b\na,0,1\nb,1,0\n",
    },
    "times": {
        "log.csv": 'source,target,time\na,b,2024-03-01T09:30:00.5+01:00\nb,c,"Fri, 1 Mar 2024 9:30 PM GMT"\n',
        "local.csv": "source;target;date;time\na;b;13/03/24;9:30\nb;c;March 2nd, 2024;23:59:59,5\n",
        "numbers.csv": "source;target;time;count\na;b;1.234,5;1 000\nb;c;2e3;2\n",
    },
    "konect": {"out.made-up": KONECT, "out.changes": "% sym dynamic\n1 2 +1 5\n1 2 -1 6\n"},
    "benson": {
        "x-nverts.txt": "2\n1\n",
        "x-simplices.txt": "1\n2\n1\n",
        "x-times.txt": "5\n4\n",
        "x-node-labels.txt": "1 a b\n2 c\n3 d\n",
    },
    "json": {
        "rows.jsonl": '{"source":"a","target":["b",1],"time":1.5,"x":{"y":2}}\n'
        '{"source":1,"target":["a"],"time":2}\n',
        "rows.json": '[{"members": ["a", "b"], "count": 2}, {"members": [3], "count": 1}]',
        "links.json": '{"nodes": [{"id": "a"}, {"id": 2}], "links": [{"source": "a", "target": 2, "w": 1}]}',
    },
    "hif": {"x.hif.json": HIF, "xgi.json": XGI},
    "traceroute": {"unix.txt": TRACEROUTE, "windows.txt": TRACERT},
    "atlas": {"atlas.jsonl": ATLAS},
    "mbox": {"mail.mbox": MESSAGES},
    "graph-text": {"x.net": PAJEK, "x.gml": GML, "x.mtx": MATRIX_MARKET},
    "graph-xml": {"x.graphml": GRAPHML, "x.gexf": GEXF},
}
