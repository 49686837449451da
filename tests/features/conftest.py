import numpy as np
import pytest

from vsr_htk.corpus.settings import SyntheticSettings
from vsr_htk.corpus.synthetic.clips import plan_clips
from vsr_htk.corpus.synthetic.generate import write_clip
from vsr_htk.corpus.utterance import Utterance
from vsr_htk.features.extract import extract_features
from vsr_htk.features.feature_set import VisualFeatures
from vsr_htk.features.settings import FeatureSettings
from vsr_htk.runtime.cache import Cache
from vsr_htk.runtime.process_setup import use_one_library_thread
from vsr_htk.runtime.workers import Workers


@pytest.fixture(autouse=True)
def _single_blas_thread():
    """On some processors, the last bit of a product depends on the number of BLAS threads."""
    with use_one_library_thread():
        yield


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def synthetic_clips(tmp_path_factory):
    settings = SyntheticSettings(speakers=2, clips=4)
    clips = plan_clips(settings, tmp_path_factory.mktemp("synthetic"))
    for clip in clips:
        write_clip(clip)
    return clips


@pytest.fixture(scope="session")
def utterances(synthetic_clips):
    return [
        Utterance(c.id, c.speaker, c.video, c.video, c.generate_words()) for c in synthetic_clips
    ]


@pytest.fixture(scope="session")
def cache(tmp_path_factory):
    return Cache(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def extract(utterances, cache):
    """A function that extracts features. All utterances but the last are the training set."""

    def run_extraction(utterances=utterances, cache=cache, jobs=1, **settings) -> VisualFeatures:
        train_ids = [utterance.id for utterance in utterances[:-1]]
        feature_settings = FeatureSettings(**settings)
        with use_one_library_thread(), Workers(jobs) as workers:
            return extract_features(utterances, train_ids, feature_settings, cache, workers)

    return run_extraction
