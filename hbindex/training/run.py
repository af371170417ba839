"""The settings that all networks of one ``hbindex train`` call share."""

from dataclasses import dataclass
from pathlib import Path

from torch import nn

from hbindex.support.progress import Progress
from hbindex.training.trainer import TrainingConfig, TrainingTask, train_network

# Without validation structures, a chain is held out for calibration if its sequence hash is divisible by this.
HOLD_OUT_MODULUS = 50


@dataclass(frozen=True)
class TrainingRun:
    """Where a run writes its models and checkpoints, its seed, its PyTorch device, and its progress callback."""

    output_directory: Path
    seed: int
    device: str
    progress: Progress

    def get_checkpoint_path(self, model_name: str) -> Path:
        return self.output_directory / f"{model_name}.checkpoint"

    def get_model_path(self, model_name: str) -> Path:
        return self.output_directory / f"{model_name}.onnx"

    def train_model(self, model_name: str, network: nn.Module, task: TrainingTask, config: TrainingConfig) -> Path:
        """Train ``network`` on ``task`` in place, report progress as ``model_name``, and return the checkpoint path."""

        def report_step(step: int, step_count: int) -> None:
            """Report that training has done ``step`` of its ``step_count`` steps."""
            self.progress(model_name, step / step_count)

        checkpoint_path = self.get_checkpoint_path(model_name)
        train_network(network, task, config, checkpoint_path, self.device, report_step)
        return checkpoint_path
