"""Every JSON output keeps the keys that a release wrote. Keys may be added."""

from support.json_outputs import collect_json_outputs, list_key_paths


def test_key_paths_merge_list_items_and_data_keys():
    value = {"speakers": {"s1": {"N": 1}, "s2": {"H": 1}}, "pairs": [{"a": 1}, {"b": None}]}
    expected = "speakers speakers.* speakers.*.N speakers.*.H pairs pairs[].a pairs[].b"
    assert list_key_paths(value) == set(expected.split())


def test_outputs_have_every_released_key(release_directory, cli, tmp_path, monkeypatch):
    def run_cli(*arguments):
        result = cli(*arguments)
        assert result.status == 0, result.err
        return result.out

    monkeypatch.chdir(tmp_path)
    outputs = collect_json_outputs(run_cli, release_directory / "drawn1_001.mov")
    snapshots = {
        path.stem: set(path.read_text().splitlines())
        for path in release_directory.glob("json_keys/*.txt")
    }
    assert snapshots
    missing_keys = [
        f"{name}: {key_path}"
        for name, key_paths in snapshots.items()
        for key_path in sorted(key_paths - list_key_paths(outputs[name]))
    ]
    assert missing_keys == []
