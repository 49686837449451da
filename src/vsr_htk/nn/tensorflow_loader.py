"""Deferred imports of TensorFlow and Keras, which only training needs."""

import contextlib
import os
from collections.abc import Iterator
from typing import Any


def load_tensorflow() -> Any:
    """Import TensorFlow silently, on one thread so that sums do not depend on the core count."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    # oneDNN's convolutions train up to twice as fast, but are the default only on some processors.
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    os.environ.setdefault("TF_MKL_OPTIMIZE_PRIMITIVE_MEMUSE", "0")  # reuses oneDNN's kernels
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")  # so that workers can share a GPU
    os.environ["KERAS_BACKEND"] = "tensorflow"  # importing TensorFlow can import Keras
    with _suppress_stderr():  # no setting disables the first log lines
        import tensorflow as tf

    with contextlib.suppress(RuntimeError):  # the calling program has already initialised it
        tf.config.threading.set_intra_op_parallelism_threads(1)
        tf.config.threading.set_inter_op_parallelism_threads(1)
    return tf


def load_keras() -> Any:
    """Import Keras with the TensorFlow backend, configured by `load_tensorflow`."""
    load_tensorflow()
    import keras

    return keras


@contextlib.contextmanager
def _suppress_stderr() -> Iterator[None]:
    stderr_descriptor, null_descriptor = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    os.dup2(null_descriptor, 2)
    try:
        yield
    finally:
        os.dup2(stderr_descriptor, 2)
        os.close(stderr_descriptor)
        os.close(null_descriptor)
