"""Parsing FASTA and PIR input."""

import gzip
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import hbindex
from hbindex import InputError
from hbindex.secondary_structure import fasta

UBIQUITIN = "MQIFVKTLTGKTITLEVEPSDTIENVKAKIQDKEGIPPDQQRLIFAGKQLEDGRTLSDYNIQKESTLHLVLRLRGG"
FIRST_CHAIN = UBIQUITIN[:40]
SECOND_CHAIN = UBIQUITIN[40:]


@pytest.mark.parametrize(
    "text",
    [
        ">u x\nMQIFVKTLXG\n",
        "\ufeff>u\r\nmqif\r\n\r\nvktlbg*\r\n",
        "MQIFVKTLXG",
        ">P1;u\nProtein G\nMQIF--VKTLXG*",
        "C; by a modeller\n>P1;u\nstructureX:1ubq:1:A:10:A::::\nMQIFVKTLXG*",
        ">P1;u\n\nMQIFVKTLXG*",
        ">u\nMet-Gln-Ile-Phe-Val-\nLys-Thr-Leu-Xaa-Gly",
        ">u\nMET GLN ILE PHE VAL LYS THR LEU UNK GLY",
        "MetGlnIlePheValLysThrLeuXaaGly",
        ">u\nM Q I F V K T L X G",
        '">u"\n"MQIFVKTLXG",\n',
        "; note\n> u\n1 MQIFV-KTL?G 10",
    ],
)
def test_format_variants_give_the_same_record(text):
    Path("u.fasta").write_bytes(text.encode())
    assert fasta.read_fasta(Path("u.fasta")) == [fasta.SequenceRecord("u", "MQIFVKTLXG")]


@given(st.text('>AcgXz*- \n\r;"1é:/|', max_size=30))
def test_any_text_gives_normalised_sequences_or_an_input_error(text):
    try:
        records = fasta.parse_fasta(text)
    except InputError as error:
        assert str(error)
    else:
        assert all(record.sequence and set(record.sequence) <= set("ACGX") for record in records)


def test_wrapped_compressed_file_without_header_is_one_record():
    Path("u.fa.gz").write_bytes(gzip.compress(f"{UBIQUITIN[:60]}\n{UBIQUITIN[60:]}\n".encode()))
    assert fasta.read_fasta(Path("u.fa.gz")) == [fasta.SequenceRecord("u", UBIQUITIN)]


def test_wrapped_mapping_value_is_one_sequence():
    assert len(hbindex.sequence.predict({"u": f"{UBIQUITIN[:20]}\n{UBIQUITIN[20:]}"})) == len(UBIQUITIN)


def test_mapping_value_with_two_headers_is_rejected():
    with pytest.raises(InputError, match="2 > headers"):
        hbindex.sequence.predict({"u": ">a\nMKV\n>b\nMKV"})


def test_one_letter_codes_that_resemble_three_letter_names_are_not_converted():
    assert fasta.parse_fasta(">a\nALAALAVALGLY")[0].sequence == "ALAALAVALGLY"


def get_sequences_by_id(table):
    sequences = {}
    for row in table.to_pylist():
        sequences[row["id"]] = sequences.get(row["id"], "") + row["residue"]
        assert row["position"] == len(sequences[row["id"]])
    return sequences


@pytest.mark.parametrize(
    ("header", "body", "expected_type"),
    [
        ("C|ccd", "NAD", "ligand"),
        ("C|CCD|", "SO4", "ligand"),
        ("C|smiles", "C/C=C/C(=O)[O-]", "ligand"),
        ("C|smiles", "CCO", "ligand"),
        ("ligand|name=hexanol", "CCCCCCO", "ligand"),
        ("ligand|caffeine", "Cn1cnc2c1c(=O)n(C)c(=O)n2C", "ligand"),
        ("glycan|name=g", "NAG(4-1 NAG)", "ligand"),
        ("C|dna", "AT", "nucleic acid"),
        ("rna|name=r", "AAA(PSU)AA", "nucleic acid"),
        ("1ABC_2|Chain B|DNA (5'-D(*CP*GP*CP*G)-3')|synthetic construct (32630)", "CGCG", "nucleic acid"),
        ("1ABC_2|Chains B, C|5'-D(*TP*TP*TP*TP*TP*TP*TP*TP*T)-3'|", "TTTTTTTTT", "nucleic acid"),
        ("1ABC_2|Chain B|mRNA|Escherichia coli (562)", "AAAXAA", "nucleic acid"),
        ("1abc_B mol:na length:4  aptamer", "GGFG", "nucleic acid"),
        ("operator", "tatacaagaaagtttgtact", "nucleic acid"),
        ("codon", "AUG", "nucleic acid"),
    ],
)
def test_non_protein_record_is_excluded_with_warning(header, body, expected_type, caplog):
    records = fasta.parse_fasta(f">a\n{FIRST_CHAIN}\n>{header}\n{body}\n>b\n{SECOND_CHAIN}\n")
    assert records == [fasta.SequenceRecord("a", FIRST_CHAIN), fasta.SequenceRecord("b", SECOND_CHAIN)]
    (warning,) = caplog.records
    assert warning.levelname == "WARNING"
    assert f"{header.split()[0]}: {expected_type}" in warning.message
    assert fasta.parse_mapping({"a": FIRST_CHAIN, header: body, "b": SECOND_CHAIN}) == records
    with pytest.raises(InputError, match="no protein"):
        fasta.parse_fasta(f">{header}\n{body}\n")


@pytest.mark.parametrize(
    ("header", "sequence"),
    [
        ("C|protein|empty", "NAD"),
        ("C|protein", "GATTACAGATTACA"),
        ("protein|name=dna", "GATTACAGATTACA"),
        ("1abc_C mol:protein length:14", "GATTACAGATTACA"),
        ("1ABC_1|Chain A|DNA polymerase|Homo sapiens (9606)", UBIQUITIN),
        ("1ABC_2|Chain B|RNA-binding peptide|", "GAGAGA"),
        ("1ABC_2|Chain B|Ligand|", "GRGDS"),
        ("ligand|PDL1", UBIQUITIN),
        ("RNA|polymerase", UBIQUITIN),
        ("ligand", "RGD"),
        ("silk", "GAGAGAGAGAGA"),
    ],
)
def test_protein_is_not_mistaken_for_another_molecule(header, sequence, caplog):
    assert [record.sequence for record in fasta.parse_fasta(f">{header}\n{sequence}\n")] == [sequence]
    assert not caplog.records


def test_declared_protein_may_have_modified_residues_but_not_be_a_gene():
    assert fasta.parse_fasta(">protein|name=p\nRK(SEP)ES(MSE)")[0].sequence == "RKSESM"
    with pytest.raises(InputError, match="DNA or RNA"):
        fasta.parse_fasta(f">A|protein\n{'ATGGCC' * 20}")


@pytest.mark.parametrize(
    "body",
    [
        f"{FIRST_CHAIN}:{SECOND_CHAIN}",
        f"{FIRST_CHAIN}/{SECOND_CHAIN}*",
        f"{FIRST_CHAIN}* : {SECOND_CHAIN}:",
        f"{FIRST_CHAIN}:\n{SECOND_CHAIN}",
        f"{FIRST_CHAIN[:38]}\n{FIRST_CHAIN[38:]}/{SECOND_CHAIN[:30]}\n{SECOND_CHAIN[30:]}".lower(),
        f"{FIRST_CHAIN}:{SECOND_CHAIN}:ccd|ATP|2:smiles|C/C=C/C:dna|AT",
        f"{FIRST_CHAIN}:{SECOND_CHAIN}:TATACAAGAAAGTTTGTACT",
    ],
)
def test_complex_is_split_into_chains(body):
    Path("pair.fa").write_text(f">pair\n{body}\n")
    table = hbindex.sequence.predict("pair.fa", method="gor")
    assert get_sequences_by_id(table) == {"pair:1": FIRST_CHAIN, "pair:2": SECOND_CHAIN}
    assert table == hbindex.sequence.predict({"pair": body}, method="gor")
    assert table == hbindex.sequence.predict({"pair:1": FIRST_CHAIN, "pair:2": SECOND_CHAIN}, method="gor")


def test_chain_ids_are_unique():
    records = fasta.parse_fasta(">a\nMKV/MKV\n>a\nMKV/MKV\n>a:1\nMKV\n>a:1#2\nMKV")
    assert [record.id for record in records] == ["a:1", "a:2", "a#2:1", "a#2:2", "a:1#2", "a:1#2#2"]


@pytest.mark.parametrize(
    "line", [f"ubq:{UBIQUITIN}", f"VH:{UBIQUITIN}", f"GB1:{UBIQUITIN}", f"GFP: {UBIQUITIN}", "Organism:Human", "N/A"]
)
def test_label_is_not_read_as_a_chain(line):
    with pytest.raises(InputError, match=r"line 2: .* is not a sequence alone"):
        fasta.parse_fasta(f">a\n{line}\n")


@pytest.mark.parametrize(
    "name", ["ligand-code.fa", "ligand-smiles.fa", "with-dna.fa", "complex-colon.fa", "complex-slash.fa"]
)
def test_reference_cases_match_their_control(name, case_directory):
    expected = hbindex.sequence.predict(case_directory / "control.fa", method="gor")
    table = hbindex.sequence.predict(case_directory / name, method="gor")
    assert table.drop_columns("id") == expected.drop_columns("id")
