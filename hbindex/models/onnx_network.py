"""Inference with ONNX Runtime, which needs no PyTorch."""

from hbindex.models.training_set import decode_training_hashes, decode_training_set
from hbindex.structure.sequence_identity import TrainingChains
from hbindex.support.arrays import Array, Floats
from hbindex.support.errors import InputError

_LOG_LEVEL_FATAL = 4


class OnnxNetwork:
    """A trained network in an ONNX Runtime session. ``metadata`` holds the key-value pairs stored with it."""

    def __init__(self, model_bytes: bytes, display_name: object = "the model") -> None:
        """Load the serialised ONNX model ``model_bytes``. Error messages refer to it as ``display_name``."""
        import onnxruntime

        onnxruntime.disable_telemetry_events()  # in case the caller had imported it before hbindex
        options = onnxruntime.SessionOptions()
        options.log_severity_level = _LOG_LEVEL_FATAL
        # Callers run one chunk per thread, which is faster, and gives the same result on any number of cores.
        options.intra_op_num_threads = 1
        try:
            self._session = onnxruntime.InferenceSession(model_bytes, options, ["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise InputError(f"{display_name} is not a usable model: {error}") from None
        self._display_name = display_name
        self._input_names = {model_input.name for model_input in self._session.get_inputs()}
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map

    def get_training_hashes(self) -> set[int]:
        """Return the sequence hashes of the chains that the network was trained on."""
        return decode_training_hashes(self.metadata)

    def load_training_chains(self) -> TrainingChains:
        """Load the chains that the network was trained on, with their sequences. This opens the built-in snapshot."""
        return decode_training_set(self.metadata)

    def __call__(self, **inputs: Array) -> Floats:
        """Run the network on ``inputs``, keyed by ONNX input name, and return its first output."""
        if inputs.keys() != self._input_names:
            raise InputError(
                f"{self._display_name} holds another type of model than its file name says: "
                f"its inputs are {sorted(self._input_names)}, not {sorted(inputs)}"
            )
        output: Floats = self._session.run(None, inputs)[0]
        return output
