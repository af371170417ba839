"""The accumulation of validation results."""

import numpy as np

import hbindex
from hbindex.validation.findings import Finding
from tests.helpers.samples import CHEMOKINE


def test_grouping_findings_by_model_is_linear_in_frames(monkeypatch):
    (chain,) = hbindex.read(CHEMOKINE, model=1).chains
    get_chain = Finding.chain.fget
    accesses = []

    def get_chain_and_record_access(finding):
        accesses.append(None)
        return get_chain(finding)

    monkeypatch.setattr(Finding, "chain", property(get_chain_and_record_access))

    def count_accesses(frame_count):
        accesses.clear()
        frames = hbindex.Structure.from_backbone(np.stack([chain.backbone[:12]] * frame_count), chain.sequence[:12])
        hbindex.validate(frames, model="all", script="show.pml")
        return len(accesses)

    assert count_accesses(40) == 10 * count_accesses(4) > 0
