"""generate.py HEADER DIRECTORY: writes the wrappers of calls.txt. HEADER is a preprocessed mpi.h."""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

PROTOTYPE = re.compile(r"\bint\s+PMPI_(\w+)\s*\(([^()]*)\)")
PARAMETER = re.compile(r"((?:const )?\w+[ *]*)\w*\s*(\[\])?")
# What a library may refer to: the profiling interface, and the objects behind Open MPI's constants.
SYMBOL = re.compile(r"\b(PMPI_\w+)\s*\(|\bextern struct ompi_predefined_\w+ (\w+);")
REGISTER_ARGUMENTS = 6


@dataclass(frozen=True)
class Function:
    name: str  # Without "MPI_".
    kind: str
    transfer: str
    types: list[str]

    @property
    def fortran_name(self) -> str:
        return f"mpi_{self.name.lower()}"


def read_table(text: str) -> Iterator[tuple[str, str, str]]:
    kind = transfer = ""
    for line in text.splitlines():
        if line.startswith("["):
            kind, _, transfer = line[1:-1].partition(" ")
        elif not line.startswith("#"):
            yield from ((name, kind, transfer.replace("$", "a")) for name in line.split())


def parameter_type(parameter: str) -> str:
    if parameter == "...":
        return parameter
    match = PARAMETER.fullmatch(parameter)
    if match is None:
        sys.exit(f"mpi.h has a parameter that is not understood: {parameter}")
    return match[1].replace(" *", "*").strip() + ("*" if match[2] else "")


def read_functions(table: str, header: str) -> list[Function]:
    prototypes = dict(PROTOTYPE.findall(" ".join(header.split())))
    functions = [
        Function(form, kind, transfer, [parameter_type(p.strip()) for p in prototypes[form].split(",")])
        for name, kind, transfer in read_table(table)
        for form in (name, f"{name}_c")
        if form in prototypes
    ]
    return sorted(functions, key=lambda function: function.fortran_name)


def hook(index: int, function: Function) -> str:
    """The C++ function that stands between a wrapper and MPI."""
    names = [f"a{i}" for i in range(len(function.types))]
    last = names[-1]
    arrival = f"Arrival::{'kInStatus' if function.kind == 'awaits' else 'kAsPosted'}"
    before = ""
    if function.kind == "frees":
        before, after = "const Freeing freeing(a0);", ""
    elif function.kind == "requests":
        after = f"if (result == MPI_SUCCESS) NoteRequest(*{last});"
    elif re.search(r"_init(_c)?$", function.name):
        after = f"if (call.Succeeded(result)) DefineRequest(*{last}, {function.transfer}, {arrival});"
    elif function.types[-1].endswith("_Request*"):
        after = f"if (call.Succeeded(result)) PostRequest(call, *{last}, {function.transfer}, {arrival});"
    elif function.kind == "awaits":
        before = f"MPI_Status own{{}}; if ({last} == MPI_STATUS_IGNORE) {last} = &own;"
        after = f"if (call.Counts(result)) Book({index}, Arrived({function.transfer}, *{last}));"
    else:
        after = f"if (call.Counts(result)) Book({index}, {function.transfer});"
    if function.transfer:
        before += f"const Call call({index});"
    parameters = ", ".join(f"{type_} {name}" for type_, name in zip(function.types, names, strict=True))
    return (
        f"static int {function.name}({parameters}) {{\n  {before}\n"
        f"  const int result = PMPI_{function.name}({', '.join(names)});\n  {after}\n  return result;\n}}\n"
    )


def hooks_source(functions: list[Function]) -> str:
    headers = ("objects", "requests", "special_calls", "traffic", "transfers")
    lines = [*(f'#include "mpi/{header}.h"' for header in headers), "namespace flip::mpi {"]
    lines += [hook(i, f) for i, f in enumerate(functions) if f.kind not in ("plain", "special")]
    lines.append('extern "C" [[gnu::visibility("hidden")]] Route flip_mpi_routes[][kBindings];')
    lines.append("static const Function kFunctions[] = {")
    for i, function in enumerate(functions):
        address = "nullptr" if function.kind == "plain" else f"reinterpret_cast<void*>(&{function.name})"
        lines.append(
            f'  {{"MPI_{function.name}", "{function.fortran_name}", {address}, flip_mpi_routes[{i}]}},'
        )
    lines += ["};", "std::span<const Function> Functions() { return kFunctions; }", "}"]
    return "\n".join(lines) + "\n"


def wrappers_source(functions: list[Function]) -> str:
    lines = ['#include "mpi/wrapper_x86_64.inc"']
    for function in functions:
        c_words = len(function.types)
        # Fortran adds ierror, and the length of each string.
        fortran_words = c_words + 1 + sum("char" in type_ for type_ in function.types)
        for symbol, words in (
            (f"MPI_{function.name}", c_words),
            (f"{function.fortran_name}_", fortran_words),
            (f"{function.fortran_name}_f08_", fortran_words),
        ):
            lines.append(f"wrapper {symbol}, {max(words - REGISTER_ARGUMENTS, 0)}")
    return "\n".join(lines) + "\n"


def symbols_header(functions: list[Function], header: str) -> str:
    symbols = sorted({function or data for function, data in SYMBOL.findall(header)})
    names = [function.name for function in functions]
    lines = ["#pragma once", "#include <mpi.h>", *(f"#pragma weak {symbol}" for symbol in symbols)]
    lines += ["namespace flip::mpi {", f"inline constexpr int kFunctionCount = {len(names)};"]
    lines += [f"inline constexpr int k{name} = {names.index(name)};" for name in ("Start", "Startall")]
    return "\n".join([*lines, "}"]) + "\n"


def main(header_path: str, directory: str) -> None:
    header = Path(header_path).read_text()
    functions = read_functions(Path(__file__).with_name("calls.txt").read_text(), header)
    for name, text in (
        ("hooks.cc", hooks_source(functions)),
        ("wrappers.S", wrappers_source(functions)),
        ("mpi_symbols.h", symbols_header(functions, header)),
    ):
        path = Path(directory, name)
        if not path.exists() or path.read_text() != text:
            path.write_text(text)


if __name__ == "__main__":
    main(*sys.argv[1:])
