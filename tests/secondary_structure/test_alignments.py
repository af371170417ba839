"""Reading multiple sequence alignments, and computing profiles from them."""

import re
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from hbindex import InputError, sequence
from hbindex.secondary_structure.alignments import read_alignments
from hbindex.secondary_structure.profiles import compute_profile

FIRST_ROWS = ["MQIFVKTLTG", "MPIF-KSLPG", "LQVFVRT--G"]
SECOND_ROWS = ["EDGRTLSD", "EPGKT-AD"]
FIRST_A3M = ">101\nMQIFVKTLTG\n>a\nMPIF-KSLPG\n>b\nLQVFaaVRT--G\n"
SECOND_A3M = ">102\nEDGRTLSD\n>c\nEPGKT-AD\n"
STOCKHOLM = """# STOCKHOLM 1.0
#=GF CC
#=GS a/3-11 DE a hit

q       MQIFV
a/3-11  MPIF.
#=GR a/3-11 PP 899*.
b\tlqVFV

q       KTLTG
a/3-11  KSLPG
b\tRT--G
//
"""
CLUSTAL = """CLUSTAL O(1.2.4) multiple sequence alignment


q      MQIFVKTLTG\t10
a      MPIF-KSLPG\t9
b      LQVFVRT--G\t8
       : :* ::  *
"""
MSF = """!!AA_MULTIPLE_ALIGNMENT 1.0

  x.msf MSF: 10 Type: P 01/01/20 Check: 0 ..

  Name: q Len: 10 Check: 0 Weight: 1.00
  Name: a Len: 10 Check: 0 Weight: 1.00
  Name: b Len: 10 Check: 0 Weight: 1.00

//

q MQIFVKTLTG
a MPIF.KSLPG
b LQVFVRT~~G
"""
COLABFOLD_COMPLEX = """#10,8\t1,2
>101\t102
MQIFVKTLTGEDGRTLSD
>a\tc
MPIF-KSLPGEPGKT-AD
>101
MQIFVKTLTG--------
>b
LQVFaaVRT--G--------
>102
----------EDGRTLSD
"""


def read_alignment_text(text):
    Path("alignment").write_bytes(text.encode())
    return read_alignments(Path("alignment"))


def test_profile_downweights_duplicate_rows():
    (a3m_rows,) = read_alignment_text(">ss_pred\nCCC\n>q\nMKV\n>copy\nMKaaV\n>other\nLR-\n")
    (fasta_rows,) = read_alignment_text(">q\nMK--V\n>copy\nmkaav\n>other\nLR---\n")
    frequencies = compute_profile(a3m_rows, "MKV")
    assert np.allclose(frequencies, compute_profile(fasta_rows, "MKV"))
    assert np.allclose(np.sort(frequencies)[:, -2:], [[1 / 3, 2 / 3], [1 / 3, 2 / 3], [0, 1]])


@pytest.mark.parametrize(
    "text",
    [
        STOCKHOLM,
        STOCKHOLM.replace("\n", "\r\n"),
        STOCKHOLM.replace("a/3-11", "q"),
        CLUSTAL,
        CLUSTAL.replace("CLUSTAL O(1.2.4)", "MUSCLE (3.8)"),
        MSF,
        f"#10\t2\n{FIRST_A3M}\0",
    ],
    ids=["stockholm", "crlf", "repeated-name", "clustal", "muscle", "msf", "homodimer"],
)
def test_formats_give_the_same_rows(text):
    assert read_alignment_text(text) == [FIRST_ROWS]


@pytest.mark.parametrize(
    "text",
    [
        f"{FIRST_A3M}\0{SECOND_A3M}\0",
        f"{STOCKHOLM}# STOCKHOLM 1.0\nr EDGRTLSD\nc EPGKT-AD\n//\n",
        COLABFOLD_COMPLEX,
    ],
    ids=["nul", "stockholm", "colabfold"],
)
def test_each_chain_gets_a_separate_alignment(text):
    assert read_alignment_text(text) == [FIRST_ROWS, SECOND_ROWS]
    Path("first.a3m").write_text(FIRST_A3M)
    Path("second.a3m").write_text(SECOND_A3M)
    expected = sequence.predict({"x:1": SECOND_ROWS[0], "x:2": FIRST_ROWS[0]}, msa=["first.a3m", "second.a3m"])
    assert sequence.predict({"x": f"{SECOND_ROWS[0]}:{FIRST_ROWS[0]}"}, msa="alignment") == expected


def test_alignments_of_equal_width_are_merged_only_for_one_query():
    text = ">1\nMKV\n>a\nMRV\n\0>2\nGGS\n>b\nGAS\n\0>1\nMKV\n>c\nLKV\n\0"
    assert read_alignment_text(text) == [["MKV", "MRV", "MKV", "LKV"], ["GGS", "GAS"]]


def test_rows_with_chain_separators_are_split():
    assert read_alignment_text(">a\nMKV/GGSA\n>b\nM-V/GASA\n") == [["MKV", "M-V"], ["GGSA", "GASA"]]


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        (STOCKHOLM.removesuffix("//\n"), "Stockholm alignment does not end with a //"),
        (STOCKHOLM.replace("KSLPG", "KS"), "not a valid Stockholm"),
        ("CLUSTAL W\n", "Clustal alignment ends after its header"),
        (MSF[:150], "not a valid MSF"),
        (" 2 3\nq         MKV\na         MRV\n", "PHYLIP is not supported"),
        ("#NEXUS\nbegin data;\n", "NEXUS is not supported"),
        ("key,sequence\n-1,MKV\n", "Boltz CSV is not supported"),
        (COLABFOLD_COMPLEX.replace("#10,8", "#10,9"), "sum to 19"),
        (f"{FIRST_A3M}\0>q\nMKV\n>a\nMK\n", "from line 7: a has 2 columns"),
        (">a\nMKV:GGS\n>b\nMKV\n", "b has 1 chain but"),
        ("\0", "no aligned sequences"),
    ],
    ids=lambda value: re.sub(r"\W", "", value)[:12],
)
def test_invalid_alignment_names_the_cause(text, expected_message):
    with pytest.raises(InputError, match=expected_message):
        read_alignment_text(text)


@pytest.mark.parametrize("text", [STOCKHOLM, CLUSTAL, MSF, COLABFOLD_COMPLEX], ids=["sto", "aln", "msf", "a3m"])
def test_truncated_file_gives_rows_or_an_input_error(text):
    for length in range(0, 2 * len(text), 3):
        with suppress(InputError):
            for rows in read_alignment_text((text * 2)[:length]):
                assert len(set(map(len, rows))) == 1


@pytest.mark.slow
def test_reference_cases_match_their_controls(case_directory, monkeypatch):
    monkeypatch.chdir(case_directory)
    expected = sequence.predict("control.fa", msa=["control.a3m", "control-second.a3m"])
    assert sequence.predict("control.fa", msa="two-queries.a3m") == expected
    assert sequence.predict("first.fa", msa="first.sto") == sequence.predict("first.fa", msa="control.a3m")
