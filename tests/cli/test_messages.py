"""A message names a keyword in Python, and the corresponding flag on the command line."""

import re
from pathlib import Path

import pytest
from typer.main import get_command

import hbindex
from hbindex.cli.main import make_app
from hbindex.cli.messages import replace_keywords_with_flags
from tests.helpers.samples import THIOREDOXIN


@pytest.mark.parametrize(
    ("command", "keywords", "options", "expected_in_python", "expected_in_cli"),
    [
        (
            "query",
            {"gap": -1},
            ["--gap", -1],
            '`gap=` applies only to `method="align"`',
            "--gap applies only to --method align",
        ),
        (
            "query",
            {"method": "x"},
            ["-m", "x"],
            "`method=` takes 'match', 'align' or",
            "--method takes 'match', 'align' or",
        ),
        ("bonds", {"model": "x"}, ["--model", "x"], "`model=` takes", "--model takes"),
        ("build", {"index": "x", "prune": True}, ["-i", "x", "--prune"], "`inputs=` and `source=`", "INPUT and --from"),
    ],
)
def test_error_names_the_keyword_or_the_flag(command, keywords, options, expected_in_python, expected_in_cli, run_cli):
    with pytest.raises(hbindex.UsageError) as raised:
        getattr(hbindex, command)(THIOREDOXIN, **keywords)
    assert expected_in_python in str(raised.value)
    assert expected_in_cli in run_cli(command, THIOREDOXIN, *options, code=2).err


def test_every_keyword_in_a_message_has_its_flag():
    def iter_flags(command):
        yield from (option for parameter in command.params for option in parameter.opts)
        for subcommand in getattr(command, "commands", {}).values():
            yield from iter_flags(subcommand)

    python_only_modules = {"backbone_arrays.py", "structures.py"}
    sources = [path for path in Path(hbindex.__file__).parent.rglob("*.py") if path.name not in python_only_modules]
    source_text = "\n".join(path.read_text(encoding="utf-8") for path in sources)
    keywords = set(re.findall(r"(?<!`)`([a-z_]+)=", source_text))
    assert len(keywords) > 30
    actual_flags = {replace_keywords_with_flags(f"`{keyword}=`") for keyword in keywords}
    assert actual_flags - {*iter_flags(get_command(make_app())), "INPUT"} == set()
