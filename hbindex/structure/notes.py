"""Compose the notes on a file: log messages on what was omitted from it, repaired in it, or is doubtful about it.

Snapshots store these texts, and they are classified by their prefixes, which therefore must not change.
"""

import logging
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

from hbindex.structure.chain_tracing.model import TracedModel
from hbindex.structure.formats.parsed_file import ParsedFile
from hbindex.structure.formats.simulation import GROMACS_REMARK
from hbindex.structure.residues import MIN_PLACEHOLDER_RUN, is_placeholder_sequence, mask_placeholders
from hbindex.support.errors import format_count, format_truncated_list, log

WARNING_PREFIXES = ("obsolete", "perhaps cut off")  # notes with these prefixes are shown even among thousands of files
# Notes with these prefixes report a repair that loses no row. Any other note changes which rows the caller gets.
_INFORMATIONAL_PREFIXES = ("joined the chains", "placed ")

# For each note on a count: the function that gets a model's counts by chain, the noun counted, and the template.
_COUNT_NOTES: list[tuple[Callable[[TracedModel], dict[str, int]], str, str]] = [
    (lambda model: model.incomplete_residue_counts, "residue", "left out {} without N, CA or C in chain {}"),
    (
        lambda model: model.dropped_atom_counts,
        "atom",
        "left out {} with placeholder or impossible coordinates in chain {}",
    ),
    (lambda model: model.placed_oxygen_counts, "missing O atom", "placed {} in the peptide plane in chain {}"),
    (
        lambda model: model.missing_oxygen_counts,
        "residue",
        "no O atom, and so no bonds of the peptide unit, at {} in chain {}",
    ),
    (lambda model: model.hidden_break_counts, "break", "{} between consecutively numbered residues in chain {}"),
]


def get_log_level(notes: Iterable[str]) -> int:
    """Return WARNING if any of a file's ``notes`` changes which rows the caller gets, and otherwise INFO."""
    return logging.INFO if all(note.startswith(_INFORMATIONAL_PREFIXES) for note in notes) else logging.WARNING


def compose_file_notes(parsed_file: ParsedFile, models: Sequence[TracedModel]) -> list[str]:
    """Return the notes that concern ``parsed_file`` as a whole. ``models`` are its selected models, traced."""
    notes = []
    successors = parsed_file.header.replaced_by
    if successors is not None:
        notes.append(f"obsolete: replaced by {', '.join(successors) or 'no other entry'}")
    truncation_note = _describe_truncation(parsed_file, models)
    if truncation_note:
        notes.append(truncation_note)
    if parsed_file.syntax_errors:
        notes.append(
            f"skipped invalid mmCIF syntax outside the atoms: {format_truncated_list(list(parsed_file.syntax_errors))}"
        )
    if any(model.has_periodic_contacts for model in models):
        notes.append(
            "some chains touch only through the P 1 cell, so any bonds between them are left out; if this is a "
            f'simulation frame, make its molecules whole or add the remark or comment "{GROMACS_REMARK}"'
        )
    return notes


def _describe_truncation(parsed_file: ParsedFile, models: Sequence[TracedModel]) -> str | None:
    """Return a note if the last model of ``parsed_file`` is among ``models`` and seems to be truncated."""
    last_number = next(reversed(parsed_file.atom_counts))
    if last_number not in parsed_file.models:
        return None
    *earlier_counts, last_count = parsed_file.atom_counts.values()
    if earlier_counts and not parsed_file.is_collection:
        expected_count = min(earlier_counts)
        lacks_residues = _count_residues(models[-1]) < _count_residues(models[0])
        if last_count < expected_count and (parsed_file.ends_with_atom or lacks_residues):
            return (
                f"perhaps cut off: the last model, {last_number}, is partial, "
                f"with {last_count:,} of {expected_count:,} atoms"
            )
    if parsed_file.is_truncated:
        return "perhaps cut off: the file ends among its atoms, without the records that should follow"
    if parsed_file.ends_with_atom and models[-1].ends_in_mid_residue:
        return "perhaps cut off: the file ends in the middle of a residue"
    return None


def _count_residues(model: TracedModel) -> int:
    return sum(len(chain.sequence) for chain in model.chains)


def compose_chain_notes(models: Sequence[TracedModel], chain_names: Collection[str]) -> list[str]:
    """Return the notes on the chains ``chain_names`` of ``models``, or on all chains if that is empty.

    Each chain's count is its maximum over the models.
    """

    def select_requested(names: Collection[str]) -> list[str]:
        """Return those of the chain ``names`` that the user chose, or all if there was no choice."""
        return [name for name in names if not chain_names or name in chain_names]

    omission_reasons = models[0].omission_reasons
    names_by_reason: dict[str, list[str]] = {}
    for name in select_requested(omission_reasons):
        names_by_reason.setdefault(omission_reasons[name], []).append(name)
    notes = [f"left out chain {format_truncated_list(names)}: {reason}" for reason, names in names_by_reason.items()]

    for get_counts, noun, template in _COUNT_NOTES:
        max_counts = Counter[str]()
        for counts in filter(None, map(get_counts, models)):
            max_counts |= Counter(counts)
        names = select_requested(max_counts)
        if names:
            total = sum(max_counts[name] for name in names)
            notes.append(template.format(format_count(total, noun), format_truncated_list(names)))
    if any(model.is_unwrapped for model in models):
        notes.append("joined the chains through the periodic box")
    return notes


def log_placeholder_sequences[Batch](
    batches: Iterable[Batch], get_sequences: Callable[[Batch], Iterable[str]]
) -> Iterator[Batch]:
    """Yield ``batches``, and then log how many of their chains have a placeholder for all or part of their sequence.

    ``get_sequences`` returns the sequences of one batch.
    """
    chain_count = 0
    for batch in batches:
        chain_count += sum(
            is_placeholder_sequence(sequence) or mask_placeholders(sequence) != sequence
            for sequence in get_sequences(batch)
        )
        yield batch
    if chain_count:
        definition = f"all Gly, Ala or UNK, or {MIN_PLACEHOLDER_RUN} or more Gly or Ala in a row"
        log.info("took a placeholder (%s) as unknown sequence in %s", definition, format_count(chain_count, "chain"))
