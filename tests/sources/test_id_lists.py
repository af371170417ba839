from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hbindex import InputError
from hbindex.sources.id_lists import IdListItem, parse_id_list, read_id_list

CHAINS_OF_TWO_ENTRIES = [IdListItem("1ABC", "A"), IdListItem("2XYZ", "bb")]
CHAINS_OF_ONE_ENTRY = [IdListItem("1ABC", "A"), IdListItem("1ABC", "B")]
WHOLE_ENTRIES = [IdListItem("1ABC"), IdListItem("2XYZ")]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1abc\n2XYZ\n1ABC", WHOLE_ENTRIES),
        ("1abc, 2xyz,\n\n", WHOLE_ENTRIES),
        ("1abc 2xyz", WHOLE_ENTRIES),
        ('\ufeffPDB ID\r\n"1abc"\r\n"pdb_00002xyz" # new\r\n', WHOLE_ENTRIES),
        ("My training set\n\nEntry ID;Resolution;Title\n1ABC;1,5;A protein\n2XYZ;2,0;Another\n;;\n", WHOLE_ENTRIES),
        ("1abcA\n2xyz_bb", CHAINS_OF_TWO_ENTRIES),
        ("1abc A\n2xyz\tbb", CHAINS_OF_TWO_ENTRIES),
        ("chain,pdb,year\nA,1abc,1999\nbb,2xyz,2001", CHAINS_OF_TWO_ENTRIES),
        ("pdb chain\n1abc A\n2xyz bb", CHAINS_OF_TWO_ENTRIES),
        (
            "PDBchain len method resol rfac freerfac\n1ABCA 100 XRAY 1.5 0.2 NA\n2XYZbb 1200 XRAY 2 0.1 0.2",
            CHAINS_OF_TWO_ENTRIES,
        ),
        (
            "IDs length Exptl. resolution R-factor FreeRvalue\n1ABCA 100 XRAY 1.5 0.2 1.0\n2XYZbb 1200 NMR NA NA NA",
            CHAINS_OF_TWO_ENTRIES,
        ),
        ("1ABCA,100,XRAY,1.5,0.2,NA\n2XYZbb,1200,XRAY,2,0.1,0.2", CHAINS_OF_TWO_ENTRIES),
        ("PDBchain\tlen\tmethod\n1ABCA\t1000\tXRAY\n2XYZbb\t1200\tXRAY", CHAINS_OF_TWO_ENTRIES),
        ("PDB ID  Chain\n1abc  A\n2xyz  bb", CHAINS_OF_TWO_ENTRIES),
        ("PDB ID Auth Chain ID Resolution\n1abc A 1.5\n2xyz bb 2.0 # new", CHAINS_OF_TWO_ENTRIES),
        ("PDB ID,Chain Name\n1ABC,A\n2XYZ,bb", CHAINS_OF_TWO_ENTRIES),
        ("Entry ID,Asym ID,Auth Asym ID\n1ABC,C,A\n2XYZ,D,bb", CHAINS_OF_TWO_ENTRIES),
        ("Entry ID,Auth Chain ID,Chain Length,Number of chains\n1ABC,A,100,2\n2XYZ,bb,99,1", CHAINS_OF_TWO_ENTRIES),
        ("#pdb\tchain\tresolution\n1abc\tA\t2.1\n# a comment\n2xyz\tbb\t1.0", CHAINS_OF_TWO_ENTRIES),
        ("# pdb chain resolution\n1abc A 2.1\n2xyz bb 1.0", CHAINS_OF_TWO_ENTRIES),
        ("# PDB ids, with chain\n1abcA\n2xyzbb", CHAINS_OF_TWO_ENTRIES),
        ("My PDB entries\n1abc 2xyz", WHOLE_ENTRIES),
        ("PDB ID,Method,# residues,Chain\n1ABC,X-ray,217,A\n2XYZ,NMR,9,bb", CHAINS_OF_TWO_ENTRIES),
        ("PDB ID,Method,# chains\n1ABC,X-ray,2\n2XYZ,NMR,1", WHOLE_ENTRIES),
        ("#,PDB,Chain\n1,1abc,A\n2,2xyz,bb", CHAINS_OF_TWO_ENTRIES),
        ('pdb,title,chain\n1abc,"Fab #1, with\nits antigen",A\n2xyz,,C [auth bb]', CHAINS_OF_TWO_ENTRIES),
        ('pdb,chains\n1abc,"A,B"', CHAINS_OF_ONE_ENTRY),
        ('pdb,chains\n1abc, "A, B"', CHAINS_OF_ONE_ENTRY),
        ("pdb;chains;year\n1abc;A,B;1999", CHAINS_OF_ONE_ENTRY),
        ("pdb,chains\n1abc,A,B", CHAINS_OF_ONE_ENTRY),
        ("pdb,chains\n1abc,A\n,B", CHAINS_OF_ONE_ENTRY),
        ("pdb\tHchain\tLchain\n1abc\tA\tB\n1abc\tA\tNA", CHAINS_OF_ONE_ENTRY),
        ('1abc,"A, B"', CHAINS_OF_ONE_ENTRY),
        ("1abc_A,B", CHAINS_OF_ONE_ENTRY),
        ("pdb,year\n1abc,1999\n2xyz,2001", WHOLE_ENTRIES),
        ("P69905\nAF-Q8W3K0-F2", [IdListItem("AF-P69905-F1"), IdListItem("AF-Q8W3K0-F2")]),
        ("AF-P69905-F1-v6\nAF-Q8W3K0-F2-model_v4.pdb", [IdListItem("AF-P69905-F1"), IdListItem("AF-Q8W3K0-F2")]),
        ("1abc.pdb\n2xyz.cif.gz", WHOLE_ENTRIES),
        ("1abc_A.pdb\n2xyz_bb.cif", CHAINS_OF_TWO_ENTRIES),
        ("Entity,PDB ID,Chain\n1,1abc_1,A\n2,2xyz_2,bb", CHAINS_OF_TWO_ENTRIES),
        ("1abc:1\n1abc.2\n1abc3\n1abc 4", [IdListItem("1ABC", chain) for chain in "1234"]),
        ("1abc_1\n2xyz_A", [IdListItem("1ABC", "1"), IdListItem("2XYZ", "A")]),
        ("1abc_0", [IdListItem("1ABC", "0")]),
        ("pdb_chain\n1abc_1", [IdListItem("1ABC", "1")]),
        ("pdb,chain\n1abc,1", [IdListItem("1ABC", "1")]),
    ],
)
def test_valid_list_gives_its_entries_and_chains(text, expected):
    Path("list").write_bytes(text.encode())
    assert read_id_list(Path("list")) == expected


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("", "no PDB ids"),
        ("1abc\n1.00E+10", "line 2: a spreadsheet"),
        ("01-Mar\n1abc", "line 1: a spreadsheet"),
        ("1abc\n../x", "line 2"),
        ("pdb,chain,year\n1abc,A,B,1999", "line 2: more cells"),
        ("pdb,chain\n1abc,heavy chain", "line 2: 'heavy chain' is not a chain"),
        ("pdb title chain\n1abc my protein A", "line 2: more cells"),
        ('pdb,title\n1abc,"5 inch\n2xyz,other', "quotation mark"),
        ("Entry ID,Asym ID\n1abc,C", "label ids"),
        ("1ab\n2xyz", "line 1"),
        ("pdb,chain\nabc1,A\n2xyz,B", "line 2"),
        ("4HHB_1", "line 1: 4HHB_1 is ambiguous: RCSB's id of entity 1, or chain 1.*4HHB:A.*4HHB:1"),
        ("1abcA\n4HHB_2,1PGA_1", "line 2: 4HHB_2 is ambiguous"),
        ("pdb_00004hhb_12", "entity 12"),
        ("Identifier,Score\n4HHB_1,1.0", "line 2: 4HHB_1 is ambiguous"),
        ("4HHB-1", "assembly 1"),
    ],
)
def test_invalid_list_raises_input_error(text, expected_message):
    Path("list").write_text(text)
    with pytest.raises(InputError, match=expected_message):
        read_id_list(Path("list"))


@pytest.mark.slow
@given(
    st.lists(st.from_regex(r"[1-9][a-z][a-z0-9]{2}", fullmatch=True), min_size=1, max_size=6, unique=True),
    st.sampled_from([",", ", ", ";", "\t", " ", "\n", "\r\n", "\n\n"]),
)
def test_ids_are_parsed_with_any_separator(ids, separator):
    assert parse_id_list(separator.join(ids)) == [IdListItem(entry.upper()) for entry in ids]


@given(st.text('1aAP_9,;\t \n"#E+./id', max_size=40))
def test_arbitrary_text_gives_valid_ids_or_value_error(text):
    try:
        items = parse_id_list(text)
    except ValueError as error:
        assert str(error).startswith(("line", "no PDB"))
    else:
        assert all(item.entry.replace("-", "").replace("_", "").isalnum() for item in items)


def test_unrecognised_single_letter_column_logs_a_warning(caplog):
    assert parse_id_list("pdb,subunit\n1abc,A\n2xyz,B") == WHOLE_ENTRIES
    assert "'subunit' holds chains" in caplog.text
