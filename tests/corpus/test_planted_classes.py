from vsr_htk.pipeline.train import train


def test_phoneme_confusions_recover_planted_classes(tmp_path):
    overrides = {"corpus.synthetic.speakers": 2, "corpus.synthetic.clips": 32, "split.test": 0.4}
    trained = train("demo", tmp_path / "run", overrides, engine="builtin", jobs=1)
    planted = trained.analysis.findings.maps["planted"]
    assert trained.results["skipped"] == []
    assert trained.results["scores"]["test"]["words"]["accuracy"] > 80
    assert planted.agreement == 1
