"""Access to the SQL and data files that are installed with the package."""

from importlib.resources import files
from pathlib import Path


def get_data_path(name: str) -> Path:
    """Return the installed path of the file or directory ``data/{name}``."""
    return Path(str(files("hbindex._data"))) / name


def get_sql_path(name: str) -> Path:
    """Return the installed path of the file or directory ``sql/{name}``."""
    return Path(str(files("hbindex._sql"))) / name


def read_sql_file(name: str) -> str:
    """Return the text of ``sql/{name}.sql``."""
    return get_sql_path(f"{name}.sql").read_text(encoding="utf-8")
