"""Makes the stand-in's entry points from the vendors' declarations. stand_in/interpose.hpp says how hooks are written.

generate.py hip-header OUTPUT              AMD's API as C++, from the bindings that AMD generates from its headers
generate.py hooks HOOKS HEADER OUTPUT CXX  the functions that the folder HOOKS asks for, as HEADER declares them
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

# No header that AMD's bindings cover declares these: the first four are the compiler's, and the others are C++.
UNLISTED = """
void** __hipRegisterFatBinary(const void* image);
void __hipRegisterFunction(void**, const void*, char*, const char*, unsigned, void*, void*, void*, void*, int*);
void __hipRegisterVar(void**, void*, char*, char*, int, size_t, int, int);
void __hipRegisterManagedVar(void*, void**, void*, const char*, size_t, unsigned);
"""
THREAD_LAUNCH = (
    "hipFunction_t f, unsigned x, unsigned y, unsigned z, unsigned width, unsigned height, unsigned depth, "
    "size_t shared, hipStream_t stream, void** parameters, void** extra, hipEvent_t start, hipEvent_t stop"
)
PER_THREAD = ("_ptds", "_ptsz", "_spt")


def hip_header() -> str:
    """The declarations are Cython's, which lack only the values of enumerations. The compiled module has those."""
    bindings = import_module("rocm.bindings.hip")
    text = re.sub(r" *#.*", "", Path(str(bindings.__file__)).with_name("cyhip.pxd").read_text())
    values = {
        name: int(value)
        for one in vars(bindings).values()
        if isinstance(one, type)
        for name, value in getattr(one, "__members__", {}).items()
    }
    lines = ["#pragma once", "#include <stddef.h>", "#include <stdint.h>", "typedef bool bint;", 'extern "C" {']
    for _, head, body in re.findall(r"^( *)(c(?:def|typedef) (?!extern).*)\n((?:\1    .*\n)*)", text, re.M):
        members = [line.strip() for line in body.splitlines() if line.strip() != "pass"]
        if found := re.fullmatch(r'\w+ (struct|union|enum) (\w+)(?: "\w+")?:?', head):
            kind, name = found.groups()
            if kind == "enum":
                content = ", ".join(f"{one} = {values[one]}" for one in members)
                lines.append(f"enum {name} {{{content}}};")
            else:
                lines.append(f"{kind} {name} {{{'; '.join(members)};}};" if members else f"{kind} {name};")
        elif head.startswith("ctypedef"):
            lines.append(head[1:].replace(" noexcept", "").replace(" nogil", "") + ";")
    lines.append("#ifndef REPLAY_TYPES_ONLY")
    lines += [f"{one};" for one in re.findall(r"^cdef (.*?\)) (?:except|noexcept)", text, re.M)]
    lines += [UNLISTED, f"hipError_t hipHccModuleLaunchKernel({THREAD_LAUNCH});"]
    lines += [f"hipError_t hipExtModuleLaunchKernel({THREAD_LAUNCH}, unsigned flags);", "#endif", "}"]
    return "\n".join(lines) + "\n"


def split(parameters: str) -> list[str]:
    """At the commas that are outside all brackets."""
    parts, depth = [""], 0
    for letter in parameters:
        depth += (letter in "(<") - (letter in ")>")
        if letter == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += letter
    return [" ".join(part.split()) for part in parts if part.strip() not in ("", "void")]


def asked_for(hooks: str) -> Iterator[tuple[str, str, int]]:
    """Each symbol, with the start of the call that serves it and the most arguments which that takes."""
    for names, parameters in re.findall(r"^HOOK\(([^)]*)\)\s*\(([^{]*)\)\s*\{", hooks, re.M):
        hook, *symbols = split(names)
        yield from ((symbol, f"{hook}(call", len(split(parameters)) - 1) for symbol in symbols)
    for reason, names in re.findall(r'^LIMIT\(\s*("[^"]*"),([^)]*)\)', hooks, re.M):
        yield from ((symbol, f"(agent().limit({reason}), call()", 0) for symbol in split(names))


def version_of(symbol: str, typedefs: str) -> int:
    """CUDA's table knows a function by its plain name, and by the release that brought each version of it."""
    base, _, number = symbol.partition("_v")
    releases = sorted({int(one) for one in re.findall(rf"PFN_{base}_v(\d+)\)", typedefs)})
    return max(7000, releases[min(int(number or 1), len(releases)) - 1]) if releases else 0


def entry_points(hooks: Path, header: Path, compiler: str) -> str:
    vendor = hooks.stem
    command = [compiler, "-E", "-P", "-xc++", "-D__CUDA_API_VERSION_INTERNAL", str(header)]
    text = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    declared = {
        name: (result, split(parameters))
        for result, name, parameters in re.findall(r"\b(CUresult|hipError_t)\s+(\w+)\s*\(([^;{]*)\)\s*;", text)
    }
    typedefs = header.with_name("cudaTypedefs.h").read_text() if vendor == "cuda" else ""
    functions, table = [], []
    for plain, call, most in asked_for("".join(file.read_text() for file in sorted(hooks.iterdir()))):
        for symbol in [plain, *(plain + suffix for suffix in PER_THREAD if plain + suffix in declared)]:
            result, parameters = declared[symbol]
            names = [re.findall(r"\w+", one)[-1] for one in parameters]
            is_per_thread = str(symbol != plain).lower()
            for name, exported in exported_names(symbol):
                functions.append(f"""
{result} replay_{name}({", ".join(parameters)}) asm("{exported}");
{result} replay_{name}({", ".join(parameters)}) {{
    using namespace replay::program;
    using namespace replay::program::{vendor};
    static const auto function_ = reinterpret_cast<decltype(&replay_{name})>({vendor}::real_symbol("{exported}"));
    const auto real_ = [&] {{ return function_({", ".join(names)}); }};
    const Interception inside_({vendor}::vendor());
    if (!inside_) return real_();
    try {{
        return static_cast<{result}>(Interception::call_deep([&] {{
            const RealCall call(real_, {is_per_thread});
            return {qualified(call, vendor)}{"".join(", " + one for one in names[:most])});
        }}));
    }} catch (const std::exception& error) {{
        fail(error);
    }}
}}""")
                base = plain.partition("_v")[0]
                hook = f"reinterpret_cast<void*>(&replay_{name})"
                table.append(f'{{"{exported}", "{base}", {version_of(plain, typedefs)}, {is_per_thread}, {hook}}},')
    return f"""#pragma GCC visibility push(default)
{"".join(functions)}
#pragma GCC visibility pop
std::span<const replay::program::Hooked> replay::program::{vendor}::hooked() {{
    static const Hooked all[] = {{{chr(10).join(table)}}};
    return all;
}}
"""


def qualified(call: str, vendor: str) -> str:
    return call if call.startswith("(") else f"{vendor}::{call}"


def exported_names(symbol: str) -> Iterator[tuple[str, str]]:
    """ROCm exports its two launches that count threads under C++ names too, and older libraries call those."""
    yield symbol, symbol
    if symbol in ("hipExtModuleLaunchKernel", "hipHccModuleLaunchKernel"):
        flags = "j" if "Ext" in symbol else ""
        yield (
            f"{symbol}_mangled",
            f"_Z24{symbol}P18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_{flags}",
        )


def main() -> None:
    match sys.argv[1:]:
        case ["hip-header", output]:
            Path(output).write_text(hip_header())
        case ["hooks", hooks, header, output, compiler]:
            Path(output).write_text(entry_points(Path(hooks), Path(header), compiler))
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main()
