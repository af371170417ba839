"""Coverage-guided fuzzing of one parser: python -m benchmarks.fuzz PARSER -max_total_time=600

PARSER is pattern, topology, list or fasta. The only failure allowed is an error with a message.
"""

import logging
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["hbindex"]):
    from hbindex import InputError
    from hbindex.patterns.parsing import parse_pattern
    from hbindex.patterns.templates import build_templates
    from hbindex.patterns.topology_file import parse_topology
    from hbindex.prediction.graph import build_graph
    from hbindex.report.diagram import draw_text_diagram
    from hbindex.secondary_structure.fasta import parse_fasta
    from hbindex.sources.id_lists import parse_id_list


def fuzz_pattern(text):
    draw_text_diagram(parse_pattern(text))


def fuzz_topology(text):
    topology = parse_topology(text).topology
    _, templates_by_window = build_templates(topology)
    list(templates_by_window)
    build_graph(topology)
    topology.get_flanking_letters()


def fuzz_id_list(text):
    try:
        parse_id_list(text)
    except ValueError as error:
        assert str(error).startswith(("line ", "no PDB ids"))


# Each parser's fuzz target, with its seed inputs.
FUZZ_TARGETS = {
    "pattern": (
        fuzz_pattern,
        ["3bIXaIXIbXIaXII_-3_4LAEP", "3IIXaIXb:IXIaXIb_L", "10XbRXcRXdRXzbXvcXIdXIvXRzXRRXRRXRRX_-5"],
    ),
    "topology": (
        fuzz_topology,
        ['{"sequence": "MQIFVKTL-GA", "bonds": [{"donor": 5, "acceptor": 1, "twisted": false}], "contacts": [[1, 8]]}'],
    ),
    "list": (fuzz_id_list, ["PDBchain len method\n1ABCA 100 XRAY", "pdb,chain\n1abc,A", "pdb_00001abc; P69905 # x"]),
    "fasta": (parse_fasta, [">a b\nMKV*\n;c\n>a\nacgt"]),
}

if __name__ == "__main__":
    logging.disable()
    fuzz_target, seed_inputs = FUZZ_TARGETS[sys.argv[1]]

    def run_fuzz_target(data):
        try:
            fuzz_target(data.decode(errors="replace"))
        except InputError as error:
            assert str(error)

    with tempfile.TemporaryDirectory() as corpus_directory:
        for index, seed_input in enumerate(seed_inputs):
            Path(corpus_directory, str(index)).write_text(seed_input)
        atheris.Setup([sys.argv[0], corpus_directory, "-timeout=5", "-seed=1", *sys.argv[2:]], run_fuzz_target)
        atheris.Fuzz()
