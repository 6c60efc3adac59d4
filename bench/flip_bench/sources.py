"""Fetches the upstream source that Debian or Ubuntu holds for a package. Needs no root."""

import getpass
import re
import tempfile
from pathlib import Path

from .places import CACHE
from .tools import BenchError, call, progress

# The distribution's own sources only: other repositories often have no source index.
_SYSTEM_SOURCES = ["sources.list", "sources.list.d/debian.sources", "sources.list.d/ubuntu.sources"]


def _as_source_entries(text: str) -> str:
    """Turns apt's entries for binaries into entries for sources, in either of its two syntaxes."""
    text = re.sub(r"(?m)^[ \t]*deb(?=[ \t])", "deb-src", text)
    return re.sub(r"(?mi)^Types:.*$", "Types: deb-src", text)


def _private_apt(state: Path) -> list[str]:
    """An apt-get command with source lists of its own, so that the system's set-up stays as it is."""
    for folder in ["sources", "lists/partial", "cache/archives/partial"]:
        (state / folder).mkdir(parents=True)
    files = [path for name in _SYSTEM_SOURCES if (path := Path("/etc/apt", name)).exists()]
    if not files:
        raise BenchError(
            f"no Debian or Ubuntu sources in /etc/apt; unpack the program in {CACHE}/src/PACKAGE"
        )
    for file in files:
        (state / "sources" / file.name).write_text(_as_source_entries(file.read_text()))
    options = {
        "Dir::Etc::SourceList": "/dev/null",
        "Dir::Etc::SourceParts": state / "sources",
        "Dir::State::Lists": state / "lists",
        "Dir::Cache": state / "cache",
        "APT::Sandbox::User": getpass.getuser(),
    }
    return ["apt-get", "-qq", *(f"--option={name}={value}" for name, value in options.items())]


def source_tree(package: str) -> Path:
    tree = CACHE / "src" / package
    if tree.exists():
        return tree
    progress(f"Fetching the source of {package} into {tree}")
    tree.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=tree.parent) as name:
        work = Path(name)
        apt_get = _private_apt(work / "apt")
        call(*apt_get, "update")
        call(*apt_get, "source", "--download-only", "--tar-only", package, cwd=work)
        (archive,) = (path for path in work.glob("*.orig.tar.*") if path.suffix != ".asc")
        (work / "tree").mkdir()
        call("tar", "--extract", "--file", archive, "--directory", work / "tree", "--strip-components=1")
        (work / "tree").rename(tree)
    return tree
