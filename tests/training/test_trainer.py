"""The training loop, its checkpoints, and the custom gradient of the graph layers."""

from pathlib import Path

import numpy as np
import pytest

import hbindex
from hbindex.patterns.topology import Topology
from hbindex.prediction.graph import build_graph
from hbindex.store import lookups
from tests.helpers import reference_implementation

torch = pytest.importorskip("torch")

from hbindex.training import trainer, trunk
from hbindex.training.corpus import Corpus
from hbindex.training.rotations.network import RotationNetwork
from hbindex.training.rotations.task import AUXILIARY_OUTPUT_COUNT, RotationTask
from hbindex.training.secondary_structure import tandem_network
from hbindex.training.trainer import TrainingConfig, TrainingJob

pytestmark = pytest.mark.external


@pytest.fixture(scope="module")
def corpus(example_snapshot):
    with hbindex.Snapshot(example_snapshot) as snapshot:
        return Corpus.from_rows(*lookups.fetch_training_rows(snapshot, None, False))


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr("hbindex.training.rotations.task._BASE_BATCH_SIZE", 1536)  # holds all of the examples
    monkeypatch.setattr(tandem_network, "_SEGMENTS_PER_BATCH", 2)


def ignore_progress(*_):
    pass


def train_tandem_network(checkpoint_name, interrupt_at_step=None, seed=0, uses_profiles=False):
    """Train a tandem network for five steps, and return one of its weight matrices."""

    def on_step(step, _):
        if step == interrupt_at_step:
            raise KeyboardInterrupt

    codes = np.random.default_rng(0).integers(0, 20, 500)
    task = tandem_network.TandemNetworkTask(codes, codes % 3, frequencies=None, seed=0)
    config = TrainingConfig(epochs=5, seed=seed, learning_rate=0.01, weight_decay=0.1, data_id="codes")
    torch.manual_seed(0)
    network = tandem_network.TandemNetwork(uses_profiles)
    trainer.train_network(network, task, config, Path(checkpoint_name), "cpu", on_step)
    return network.first.hidden.weight


def test_symmetric_gather_matches_autograd():
    topology = Topology.concatenate([reference_implementation.generate_topology(seed) for seed in (0, 1)])
    neighbours = torch.from_numpy(build_graph(topology).neighbours)
    neighbourhoods = torch.cat([torch.arange(len(neighbours))[:, None], neighbours], dim=1)
    states = torch.randn(len(neighbours), 4, requires_grad=True)
    weights = torch.randn(len(neighbours), 20)
    weights[0] = 0  # nothing depends on the padding node

    def compute_gradient(gather):
        return torch.autograd.grad((gather(states, neighbourhoods) * weights).sum(), states)[0]

    actual = compute_gradient(trunk._SymmetricGather.apply)
    expected = compute_gradient(trunk._gather_neighbourhoods)
    assert torch.allclose(actual[1:], expected[1:], atol=1e-5)
    assert torch.equal(
        trunk._SymmetricGather.apply(states.bfloat16(), neighbourhoods),
        trunk._gather_neighbourhoods(states.bfloat16(), neighbourhoods),
    )


@pytest.mark.parametrize(("has_native_bfloat16", "expected_dtype"), [(True, torch.bfloat16), (False, torch.float32)])
def test_training_uses_bfloat16_only_with_native_support(corpus, monkeypatch, has_native_bfloat16, expected_dtype):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": has_native_bfloat16})
    dtypes = []
    original_addmm = torch.addmm

    def record_addmm(*args, **kwargs):  # Muon's matrix product
        dtypes.append(args[0].dtype)
        return original_addmm(*args, **kwargs)

    monkeypatch.setattr(torch, "addmm", record_addmm)
    network = RotationNetwork(8, 1, AUXILIARY_OUTPUT_COUNT)
    network.pair.register_forward_hook(lambda module, inputs, output: dtypes.append(output.dtype))
    config = TrainingConfig(epochs=1, seed=0, learning_rate=0.01, weight_decay=0, data_id="")
    trainer.train_network(network, RotationTask(corpus, 0), config, Path("checkpoint"), "cpu", ignore_progress)
    assert len(dtypes) > 5
    assert set(dtypes) == {expected_dtype}


@pytest.mark.slow
def test_worker_process_makes_the_same_batches(corpus):
    task = RotationTask(corpus, 0)
    worker_batches = trainer._load_batches(task, range(2, 5), loader_count=1)
    local_batches = trainer._load_batches(task, range(2, 5), loader_count=0)
    for actual, expected in zip(worker_batches, local_batches, strict=True):
        assert all(map(torch.equal, actual, expected, strict=True))


@pytest.mark.slow
def test_concurrent_networks_resume_after_an_interruption(corpus, monkeypatch):
    monkeypatch.setattr(trainer, "_CHECKPOINT_INTERVAL_STEPS", 1)

    def create_jobs(checkpoint_prefix):
        torch.manual_seed(0)
        return {
            Path(f"{checkpoint_prefix}{seed}"): TrainingJob(
                RotationNetwork(16, 3, AUXILIARY_OUTPUT_COUNT),
                RotationTask(corpus, seed),
                TrainingConfig(epochs=3, seed=seed, learning_rate=0.01, weight_decay=0, data_id=""),
            )
            for seed in range(2)
        }

    def interrupt_training(fraction):
        if fraction > 0.2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        trainer.train_networks(create_jobs("resumed"), "cpu", interrupt_training)
    resumed_jobs = create_jobs("resumed")
    uninterrupted_jobs = create_jobs("uninterrupted")
    trainer.train_networks(resumed_jobs, "cpu", ignore_progress)
    trainer.train_networks(uninterrupted_jobs, "cpu", ignore_progress)
    for actual, expected in zip(resumed_jobs.values(), uninterrupted_jobs.values(), strict=True):
        assert torch.equal(actual.network.pair.weight, expected.network.pair.weight)


@pytest.mark.slow
def test_resumed_run_ends_with_the_weights_of_an_uninterrupted_one(monkeypatch):
    monkeypatch.setattr(trainer, "_CHECKPOINT_INTERVAL_STEPS", 2)
    with pytest.raises(KeyboardInterrupt):
        train_tandem_network("resumed", interrupt_at_step=3)
    assert torch.equal(train_tandem_network("resumed"), train_tandem_network("uninterrupted"))


def test_checkpoint_keeps_its_stored_keys_and_rejects_other_options(monkeypatch):
    monkeypatch.setattr(trainer, "_CHECKPOINT_INTERVAL_STEPS", 1)
    with pytest.raises(KeyboardInterrupt):
        train_tandem_network("checkpoint", interrupt_at_step=1)
    checkpoint = torch.load("checkpoint")
    assert checkpoint.keys() == {"recipe", "step", "states"}
    assert checkpoint["recipe"] == {"epochs": 5, "seed": 0, "rate": 0.01, "weight_decay": 0.1, "data": "codes"}
    for options in ({"seed": 1}, {"uses_profiles": True}):
        with pytest.raises(hbindex.InputError, match="other data or options"):
            train_tandem_network("checkpoint", **options)
