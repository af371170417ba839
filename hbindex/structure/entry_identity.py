"""What makes two inputs the same model, two versions of one model, or different structures with one name.

Commands and builds share these rules. A model is compared by the fingerprints of all of its chains, selected or not,
because each chain's bonds depend on the others. A command uses ``Chain.compute_fingerprint``. A build uses the
stored ``Chain.hash_trace``, which suffices because it indexes only one chain of each sequence.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple

type ChainKey = tuple[int, str]  # model number and chain name
type ModelFingerprint = frozenset[tuple[str, str]]  # each chain's name and fingerprint


@dataclass(frozen=True)
class EntryModel:
    """One model of a file whose header states a PDB id."""

    fingerprint: ModelFingerprint
    sequences: Counter[str]
    is_experimental: bool

    def supersedes(self, old: EntryModel) -> bool:
        """Return whether this is a new version of ``old``, which has the same PDB id and model number.

        It is not if the two files hold different chains of the entry, or if ``old`` alone is from an experiment.
        """
        if old.is_experimental and not self.is_experimental:
            return False
        new_chains = dict(self.fingerprint)
        old_chains = dict(old.fingerprint)
        shares_name = not new_chains.keys().isdisjoint(old_chains)
        has_renamed_chain = not set(new_chains.values()).isdisjoint(old_chains.values())
        is_renamed_complex = len(new_chains) > 1 and self.sequences == old.sequences
        return shares_name or has_renamed_chain or is_renamed_complex


def group_by_model(fingerprints: Mapping[ChainKey, str]) -> dict[int, ModelFingerprint]:
    """Group chain ``fingerprints`` into one fingerprint for each model number."""
    chains_by_model = defaultdict(list)
    for (model, chain), fingerprint in fingerprints.items():
        chains_by_model[model].append((chain, fingerprint))
    return {model: frozenset(chains) for model, chains in chains_by_model.items()}


class EntryName(NamedTuple):
    """The entry name allocated to an input, and which of its chains an earlier input already supplied."""

    name: str
    duplicates: dict[ChainKey, str]  # for each selected chain of a duplicate model, the input that supplied it first


class EntryNameAllocator:
    """Gives each input its stated name, or that name with ``#2``, ``#3``, … if a different structure has it.

    Inputs share a name only if each of their models is identical, or has no chain name in common.
    """

    def __init__(self) -> None:
        self._chain_keys: dict[str, set[ChainKey]] = {}  # by allocated name
        self._names_by_model: dict[tuple[str, int, ModelFingerprint], list[str]] = defaultdict(list)
        self._suppliers: dict[tuple[str, ChainKey], str] = {}
        self._last_suffixes: dict[str, int] = {}

    def allocate(
        self, stated_name: str, fingerprints: Mapping[ChainKey, str], selected: Collection[ChainKey], input_name: str
    ) -> EntryName:
        """Name the input ``input_name``, given the ``fingerprints`` of all its chains and which are ``selected``."""
        models = group_by_model(fingerprints)
        names_by_model = {number: self._names_by_model[stated_name, number, model] for number, model in models.items()}
        candidates = dict.fromkeys([stated_name, *(name for names in names_by_model.values() for name in names)])
        for name in candidates:
            new_keys = (key for key in fingerprints if name not in names_by_model[key[0]])
            if self._chain_keys.get(name, set()).isdisjoint(new_keys):
                break
        else:
            name = self._create_suffixed_name(stated_name)

        self._chain_keys.setdefault(name, set()).update(fingerprints)
        for names in names_by_model.values():
            if name not in names:
                names.append(name)
        duplicates = {key: self._suppliers[name, key] for key in selected if (name, key) in self._suppliers}
        for key in selected:
            self._suppliers.setdefault((name, key), input_name)
        return EntryName(name, duplicates)

    def _create_suffixed_name(self, stated_name: str) -> str:
        """Return ``stated_name`` with the next unused suffix: ``#2``, ``#3``, …"""
        while True:
            suffix = self._last_suffixes.get(stated_name, 1) + 1
            self._last_suffixes[stated_name] = suffix
            name = f"{stated_name}#{suffix}"
            if name not in self._chain_keys:
                return name
