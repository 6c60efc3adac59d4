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
    text: str  # What follows the kind in its heading.
    types: list[str]

    @property
    def fortran_name(self) -> str:
        return f"mpi_{self.name.lower()}"

    @property
    def makes_request(self) -> bool:
        return self.types[-1].endswith("_Request*") and self.name != "Cancel"

    @property
    def hook_only_traces(self) -> bool:
        return self.kind == "tells" and not self.makes_request

    @property
    def collective(self) -> str:
        """The enumerator of format::Collective, if it is one."""
        words = re.sub(r"^I|(_init)?(_c)?$", "", self.name).split("_")
        name = "Neighbor" if words[0].capitalize() == "Neighbor" else "".join(map(str.capitalize, words))
        return f"format::Collective::k{name}"

    def expressions(self) -> list[str]:
        """The transfer or call of its heading, and then the operations, in C++."""
        text = self.text.replace("$LAST", f"${len(self.types) - 1}").replace("$", "a")
        return [part.strip() for part in text.replace("COLLECTIVE", self.collective).split("|")]


def read_table(text: str) -> Iterator[tuple[str, str, str]]:
    kind = rest = ""
    for line in text.splitlines():
        if line.startswith("["):
            kind, _, rest = line[1:-1].partition(" ")
        elif not line.startswith("#"):
            yield from ((name, kind, rest) for name in line.split())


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
        Function(form, kind, text, [parameter_type(p.strip()) for p in prototypes[form].split(",")])
        for name, kind, text in read_table(table)
        for form in (name, f"{name}_c")
        if form in prototypes
    ]
    return sorted(functions, key=lambda function: function.fortran_name)


def booking(index: int, function: Function, last: str) -> str:
    """What a hook does with `transfer` and the operations, once MPI has succeeded."""
    _, *operations = function.expressions()
    arrival = f"Arrival::{'kInStatus' if function.kind == 'awaits' else 'kAsPosted'}"
    if function.makes_request:
        is_persistent = re.search(r"_init(_c)?$", function.name)
        book = f"{'DefineRequest(' if is_persistent else 'PostRequest(call, '}*{last}, transfer, {arrival});"
        trace = f"Trace{'Defined' if is_persistent else 'Posted'}(call, {{}}, transfer, *{last}, {arrival});"
    elif function.kind == "awaits":
        book = f"if (Recording()) Book({index}, Arrived(transfer, *{last}));"
        trace = f"TraceBlocking(call, {{}}, transfer, {last});"
    else:
        book = f"if (Recording()) Book({index}, transfer);"
        trace = "TraceBlocking(call, {}, transfer);"
    if function.kind == "requests":
        book = ""
    if not operations:
        return book
    # Only one operation can have the request or status.
    traces = [f"TraceBlocking(call, {operation}, transfer);" for operation in operations[:-1]]
    traces.append(trace.format(operations[-1]))
    return f"{book}\n  if (tracer != nullptr) [[unlikely]] {{ {' '.join(traces)} }}"


def hook(index: int, function: Function) -> str:
    """The C++ function that stands between a wrapper and MPI."""
    names = [f"a{i}" for i in range(len(function.types))]
    last = names[-1]
    expression, *operations = function.expressions()
    before = f"[[maybe_unused]] const Call call({index});"
    after = ""
    if function.kind in ("awaits", "tells") and function.types[-1] == "MPI_Status*":
        before += f"MPI_Status own{{}}; if ({last} == MPI_STATUS_IGNORE) {last} = &own;"
    if "Matched(message)" in operations:
        before += "const Key message = a3 != nullptr ? KeyOf(*a3) : 0;"
    if function.kind in ("requests", "tells") and function.makes_request:
        after = f"if (result == MPI_SUCCESS) NoteRequest(*{last});\n  "
    if function.kind == "frees":
        before = "const Freeing freeing(a0);"
        if function.types[0] == "MPI_Comm*":
            before += "const Retiring retiring(a0);"
    elif function.kind == "tells":
        after += f"if (tracer != nullptr && call.Succeeded(result)) {{ {expression}; }}"
    elif expression or operations:
        transfer = f"const Transfer transfer = {expression or '{}'};"
        after += f"if (call.Succeeded(result)) {{ {transfer} {booking(index, function, last)} }}"
    parameters = ", ".join(f"{type_} {name}" for type_, name in zip(function.types, names, strict=True))
    return (
        f"static int {function.name}({parameters}) {{\n  {before}\n"
        f"  const int result = PMPI_{function.name}({', '.join(names)});\n  {after}\n  return result;\n}}\n"
    )


def hooks_source(functions: list[Function]) -> str:
    headers = ("communicators", "objects", "operations", "requests", "special_calls", "traffic", "transfers")
    lines = [
        *(f'#include "runtime/services/mpi/wrappers/{header}.h"' for header in headers),
        "namespace flip::mpi {",
    ]
    lines += [hook(i, f) for i, f in enumerate(functions) if f.kind not in ("plain", "special")]
    lines.append('extern "C" [[gnu::visibility("hidden")]] Route flip_mpi_routes[][kBindings];')
    lines.append("static const Function kFunctions[] = {")
    for i, function in enumerate(functions):
        address = "nullptr" if function.kind == "plain" else f"reinterpret_cast<void*>(&{function.name})"
        hook_fields = f"{address}, {str(function.hook_only_traces).lower()}"
        lines.append(
            f'  {{"MPI_{function.name}", "{function.fortran_name}", {hook_fields}, flip_mpi_routes[{i}]}},'
        )
    lines += ["};", "std::span<const Function> Functions() { return kFunctions; }", "}"]
    return "\n".join(lines) + "\n"


def wrappers_source(functions: list[Function]) -> str:
    lines = ['#include "runtime/services/mpi/wrappers/wrapper_x86_64.inc"']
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
