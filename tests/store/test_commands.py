import netstore


def test_a_network_is_imported_queried_exported_and_dropped(store, network_name, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "log").write_text(
        "source,target,time\nann,bo,2024-01-01T10:00Z\nbo,[red]cy,2024-01-02T10:00Z\n"
    )
    assert cli("import", "log", "--name", network_name, "--json")["interactions"] == 2
    assert "already a stored network" in cli("import", "log", "--name", network_name, fails=True)
    appended = cli("import", "log", "--name", network_name, "--append", "--again", "--json")
    assert (appended.pop("added"), appended.pop("skipped")) == (["log"], [])
    assert (appended["interactions"], appended["vertices"], appended["total_degree"]) == (4, 3, 8)
    assert cli("describe", network_name, "--json") == appended
    assert appended in cli("list", "--json")
    assert network_name in cli("list")

    cypher = (
        "MATCH (:Vertex {network: $n, name: 'bo'})-[e]->(v) RETURN DISTINCT v.name AS name, e.time AS time"
    )
    query = ("query", cypher, "--param", f"n={network_name}")
    assert cli(*query, "--json") == [{"name": "[red]cy", "time": "2024-01-02T10:00:00+00:00"}]
    assert "[red]cy" in cli(*query)
    assert "1 row" in cli(*query, "-o", "rows.csv")
    assert "[red]cy" in (tmp_path / "rows.csv").read_text()

    cli("export", network_name, "out.txt", "--format", "csv")
    assert netstore.read("out.txt") == store.load(network_name)

    assert cli("drop", network_name, "--json") == {"name": network_name, "dropped": True}
    assert network_name not in store


def test_a_stored_network_is_copied_by_importing_it(store, network_name, cli):
    store.save(network_name, log := netstore.Interactions.from_lists(["ab", "bc", "ab"]))
    cli("import", network_name, "--name", copy := f"{network_name}-copy")
    assert store.load(copy) == log
    store.drop(copy)


def test_a_mistyped_name_gets_a_suggestion(store, network_name, cli):
    store.save(network_name, netstore.Interactions.from_lists(["ab"]))
    assert f"Did you mean {network_name!r}" in cli("drop", network_name[:-1], fails=True)
    assert "\udcff" not in store


def test_looking_at_an_unused_home_starts_nothing(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("NETSTORE_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("NETSTORE_URI", "")
    assert "./edges" in cli("describe", "edges", fails=True)
    assert "No network is stored yet" in cli("list")
    assert cli("list", "--json") == cli("stream", "list", "--json") == []
    assert "edges" not in netstore.Store()
    assert "nothing to back up" in cli("server", "backup", tmp_path / "all.dump", fails=True)
    for word in ("status", "stop"):
        assert cli("server", word, "--json").items() >= {"running": False, "uri": None, "pid": None}.items()
    assert not (tmp_path / "home").exists()
