"""The checksum of HTK parameter files with the _K qualifier."""

import struct
import subprocess

import numpy as np
import pytest

from vsr_htk.htk.parameters import read_parameters, write_parameters
from vsr_htk.utils.errors import InputError


def assert_corruption_is_detected(path):
    content = bytearray(path.read_bytes())
    content[-3] ^= 1
    path.write_bytes(content)
    with pytest.raises(InputError, match="_K checksum"):
        read_parameters(path)


def test_checksum_is_verified(tmp_path):
    header = struct.pack(">iihH", 1, 100_000, 4, 9 | 0o10000)
    (tmp_path / "a.fea").write_bytes(header + struct.pack(">fH", 1, 0x3F800000 % 36897))
    assert read_parameters(tmp_path / "a.fea").vectors.tolist() == [[1]]
    assert_corruption_is_detected(tmp_path / "a.fea")


@pytest.mark.parametrize("compressed", "TF")
def test_checksum_agrees_with_hcopy(tmp_path, htk_bin, compressed):
    vectors = np.random.default_rng(0).normal(size=(50, 7))
    write_parameters(tmp_path / "a.fea", vectors, 0.01)
    (tmp_path / "config").write_text(f"SAVEWITHCRC = T\nSAVECOMPRESSED = {compressed}\n")
    subprocess.run([htk_bin / "HCopy", "-C", "config", "a.fea", "b.fea"], cwd=tmp_path, check=True)
    assert read_parameters(tmp_path / "b.fea").vectors == pytest.approx(vectors, abs=1e-3)
    assert_corruption_is_detected(tmp_path / "b.fea")
