"""The training loop that every network uses. It is seeded and resumable, and runs on a CPU or a GPU."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from threading import Event, Lock
from typing import Any, NamedTuple, Protocol

import torch
from loky.backend import get_context
from torch import Tensor, nn
from torch.optim import Optimizer
from torch.overrides import TorchFunctionMode
from torch.utils.data import DataLoader, Dataset

from hbindex.support.errors import InputError, UsageError
from hbindex.support.files import open_atomic_writer

_CHECKPOINT_INTERVAL_STEPS = 200
_MAX_LOADER_PROCESSES = 8  # that make batches for a GPU
_MAX_WARMUP_STEPS = 100  # or a fifth of the run, if that is fewer
_MAX_GRADIENT_NORM = 2.0


class TrainingTask(Protocol):
    """A network's training data and loss function."""

    steps_per_epoch: int

    def make_batch(self, step: int) -> list[Tensor]:
        """Return the batch for ``step``, including all its randomness. It depends only on ``step`` and a seed."""

    def compute_loss(self, network: Any, batch: list[Tensor]) -> Tensor:
        """Run ``network`` on ``batch``, and return the scalar loss."""


@dataclass(frozen=True)
class TrainingConfig:
    """The hyperparameters of one network's training. A checkpoint is resumed only under an equal config."""

    epochs: float
    seed: int
    learning_rate: float
    weight_decay: float
    data_id: str  # identifies the training data

    def to_checkpoint_entry(self) -> dict[str, object]:
        """Return the fields under the keys that checkpoint files store."""
        return {
            "epochs": self.epochs,
            "seed": self.seed,
            "rate": self.learning_rate,
            "weight_decay": self.weight_decay,
            "data": self.data_id,
        }


class TrainingJob(NamedTuple):
    """A network, with the task and the config to train it on."""

    network: nn.Module
    task: TrainingTask
    config: TrainingConfig


def select_device(requested_device: str | None) -> str:
    """Return ``requested_device``, or by default a GPU if there is one. Raise ``UsageError`` if it is unusable."""
    device = requested_device or ("cuda" if torch.cuda.is_available() else "cpu")
    try:
        torch.zeros(1, device=device)
    except (RuntimeError, AssertionError) as error:
        raise UsageError(f"cannot use `device=` {device}: {str(error).splitlines()[0]}") from None
    return device


def train_network(
    network: nn.Module,
    task: TrainingTask,
    config: TrainingConfig,
    checkpoint_path: Path,
    device: str,
    on_step: Callable[[int, int], None],
) -> None:
    """Train ``network`` on ``task`` in place, resuming from ``checkpoint_path`` if it exists.

    A resumed run ends with the same weights as an uninterrupted one. The learning rate warms up, and then falls
    linearly to zero. ``on_step`` is called with the number of completed steps and the total.
    """
    network.to(device).train()
    optimisers = _create_optimisers(network, config)
    step_count = max(1, round(config.epochs * task.steps_per_epoch))
    first_step = 0
    if checkpoint_path.exists():
        first_step = _restore_checkpoint(checkpoint_path, network, optimisers, config, device)
    warmup_steps = min(_MAX_WARMUP_STEPS, step_count / 5)
    use_bfloat16 = _supports_bfloat16(device)
    loader_count = 0 if _is_cpu(device) else min(torch.get_num_threads(), _MAX_LOADER_PROCESSES)

    for step, batch in enumerate(_load_batches(task, range(first_step, step_count), loader_count), first_step):
        # A scalar is a seed. It stays on the CPU, since reading it back would wait for the device.
        device_batch = [tensor.to(device, non_blocking=True) if tensor.ndim else tensor for tensor in batch]
        with torch.autocast(torch.device(device).type, torch.bfloat16, enabled=use_bfloat16):
            loss = task.compute_loss(network, device_batch)
        torch.autograd.backward(loss)
        # Leave the choice of kernel to PyTorch: it refuses foreach=True on Apple's GPUs.
        nn.utils.clip_grad_norm_(network.parameters(), _MAX_GRADIENT_NORM)
        completed_steps = step + 1
        learning_rate = config.learning_rate * min(completed_steps / warmup_steps, 1 - step / step_count)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = learning_rate
            with nullcontext() if use_bfloat16 else _Float32Mode():
                optimiser.step()
            optimiser.zero_grad()
        if completed_steps % _CHECKPOINT_INTERVAL_STEPS == 0 or completed_steps == step_count:
            _save_checkpoint(checkpoint_path, network, optimisers, config, completed_steps)
        on_step(completed_steps, step_count)
    network.cpu().eval()


def train_networks(jobs: Mapping[Path, TrainingJob], device: str, on_progress: Callable[[float], None]) -> None:
    """Train ``jobs``, keyed by checkpoint path, and report their mean progress from 0 to 1 to ``on_progress``.

    On a GPU they run in turn. On a CPU they run concurrently and divide the cores, which is faster than each using all.
    """
    concurrency = len(jobs) if _is_cpu(device) else 1
    thread_count = torch.get_num_threads()
    progress_by_job = dict.fromkeys(jobs, 0.0)
    progress_lock = Lock()
    stop_event = Event()

    def run_job(checkpoint_path: Path) -> None:
        """Train the network that is saved at ``checkpoint_path``, on its share of the threads."""

        def on_step(step: int, step_count: int) -> None:
            """Report the mean progress of all jobs, or stop this job if the run was cancelled."""
            if stop_event.is_set():
                raise CancelledError
            with progress_lock:
                progress_by_job[checkpoint_path] = step / step_count
                on_progress(fmean(progress_by_job.values()))

        torch.set_num_threads(max(1, thread_count // concurrency))
        train_network(*jobs[checkpoint_path], checkpoint_path, device, on_step)

    with ThreadPoolExecutor(concurrency) as pool:
        try:
            for future in as_completed([pool.submit(run_job, checkpoint_path) for checkpoint_path in jobs]):
                future.result()
        finally:
            stop_event.set()
            torch.set_num_threads(thread_count)


def _create_optimisers(network: nn.Module, config: TrainingConfig) -> list[Optimizer]:
    """Create a Muon optimiser for the hidden matrices of ``network``, and an AdamW one for its other parameters.

    A matrix is hidden unless its name contains ``embedding`` or ``head``.
    """
    hidden_matrices = []
    other_parameters = []
    for name, parameter in network.named_parameters():
        if parameter.ndim == 2 and "embedding" not in name and "head" not in name:
            hidden_matrices.append(parameter)
        else:
            other_parameters.append(parameter)
    return [
        torch.optim.Muon(hidden_matrices, config.learning_rate, config.weight_decay, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(other_parameters, config.learning_rate, betas=(0.9, 0.98), weight_decay=0.01, fused=True),
    ]


def _save_checkpoint(
    path: Path, network: nn.Module, optimisers: Sequence[Optimizer], config: TrainingConfig, completed_steps: int
) -> None:
    """Write the states of ``network`` and ``optimisers`` to ``path`` atomically."""
    states = [network.state_dict(), *(optimiser.state_dict() for optimiser in optimisers)]
    with open_atomic_writer(path) as stream:
        torch.save({"recipe": config.to_checkpoint_entry(), "step": completed_steps, "states": states}, stream)


def _restore_checkpoint(
    path: Path, network: nn.Module, optimisers: Sequence[Optimizer], config: TrainingConfig, device: str
) -> int:
    """Load the checkpoint at ``path`` into ``network`` and ``optimisers``, and return its number of completed steps."""
    checkpoint = torch.load(path, map_location=device, weights_only=True)
    network_state, *optimiser_states = checkpoint["states"]
    stored_shapes = {name: tensor.shape for name, tensor in network_state.items()}
    expected_shapes = {name: tensor.shape for name, tensor in network.state_dict().items()}
    if checkpoint["recipe"] != config.to_checkpoint_entry() or stored_shapes != expected_shapes:
        raise InputError(f"{path} is from a run with other data or options; delete it to restart training")
    network.load_state_dict(network_state)
    for optimiser, state in zip(optimisers, optimiser_states, strict=True):
        optimiser.load_state_dict(state)
    return int(checkpoint["step"])


@dataclass(frozen=True)
class _BatchDataset(Dataset[list[Tensor]]):
    """The batches of ``task``, indexed by step."""

    task: TrainingTask

    def __getitem__(self, step: int) -> list[Tensor]:
        return self.task.make_batch(step)


def _load_batches(task: TrainingTask, steps: range, loader_count: int) -> Iterable[list[Tensor]]:
    """Return the batches of ``task`` for ``steps``, made by ``loader_count`` worker processes, or here if that is 0."""
    if not loader_count:
        return map(task.make_batch, steps)
    return DataLoader(
        _BatchDataset(task),
        batch_size=None,
        sampler=steps,
        num_workers=loader_count,
        pin_memory=torch.cuda.is_available(),
        multiprocessing_context=get_context("loky"),  # its workers do not run the caller's script again
    )


class _Float32Mode(TorchFunctionMode):
    """Substitutes float32 wherever a keyword argument requests bfloat16, as Muon always does."""

    def __torch_function__(self, function: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = {name: torch.float32 if value is torch.bfloat16 else value for name, value in (kwargs or {}).items()}
        return function(*args, **kwargs)


def _supports_bfloat16(device: str) -> bool:
    """Return whether ``device`` has native bfloat16. On a CPU, emulating it is tens of times slower than float32."""
    return not _is_cpu(device) or any(map(torch.cpu.get_capabilities().get, ("avx512_bf16", "amx_bf16")))


def _is_cpu(device: str) -> bool:
    return torch.device(device).type == "cpu"
