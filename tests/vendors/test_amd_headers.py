"""Our declarations of HIP against AMD's own, from a release before ROCm 6 and from one after ROCm 7.0.

No package here has the newer headers, so the second are those that AMD generates from them for its Python bindings.
"""

import ctypes
import re
from pathlib import Path

import pytest
from harness.program import run
from harness.rtl import ROOT

OURS = {
    "DriverApi": "runtime/drivers/native/driver.hpp",
    "RtcApi": "runtime/drivers/native/rtc.hpp",
    "rocm::HipApi": "runtime/drivers/hip/rocm.hpp",
}
TEXTS = {struct: (ROOT / path).read_text() for struct, path in OURS.items()}
CALLS = {
    symbol: f"replay::{struct}::{member}"
    for struct, text in TEXTS.items()
    for member, symbol in re.findall(r'(\w+)(?:\)\(int\))? =\s+(?:find\("\w+",\s+|library\[)"(hip\w+)"', text)
}
NUMBERS = {
    name: int(value) for text in TEXTS.values() for value, name in re.findall(r"= (\d+); +// (hip\w+)$", text, re.M)
}
SINCE_ROCM_6 = {"hipGetDevicePropertiesR0600", "hipModuleLaunchCooperativeKernel"}

# How a type is passed: an enum as an int, and a pointer to a struct as any pointer.
SHAPES = """
#include "runtime/drivers/hip/rocm.hpp"
template <typename T> struct Shape
    : std::conditional<std::is_enum_v<T>, int, std::conditional_t<std::is_class_v<T>, void, std::remove_cv_t<T>>> {};
template <typename T> using Of = typename Shape<T>::type;
template <typename T> struct Shape<T* const> : Shape<T*> {};
template <typename T> struct Shape<T*> { using type = Of<T>*; };
template <typename R, typename... A> struct Shape<R(A...)> { using type = Of<R>(Of<A>...); };
template <typename A, typename B> constexpr bool same = std::is_same_v<Of<A>, Of<B>>;
"""


def check(header, symbols, more="", *flags):
    text = header + SHAPES + more
    text += "".join(f"static_assert(same<decltype({CALLS[name]}), decltype(&{name})>);\n" for name in symbols)
    run("g++", "-std=c++20", "-fsyntax-only", "-w", f"-I{ROOT}", *flags, "-xc++", "-", stdin=text.encode())


def test_every_declaration_is_found():
    quoted = {name for text in TEXTS.values() for name in re.findall(r'"(hip\w+)"', text)} - {"hipRTC", "hiprtc"}
    assert CALLS.keys() == quoted > SINCE_ROCM_6
    assert len(NUMBERS) == sum(text.count("inline constexpr") for text in TEXTS.values())


def test_against_the_headers():
    folders = [Path("/opt/rocm/include"), Path("/usr/include"), ROOT / "build/hip-headers/usr/include"]
    found = next((folder for folder in folders if (folder / "hip/hiprtc.h").exists()), None)
    if found is None:
        pytest.skip("AMD's headers are not installed; .ci/run unpacks them")
    header = "#include <hip/hip_runtime_api.h>\n#include <hip/hiprtc.h>\n"
    numbers = "".join(f"static_assert({name} == {value});\n" for name, value in NUMBERS.items())
    flags = ("-D__HIP_PLATFORM_AMD__", "-D__HIP_DISABLE_CPP_FUNCTIONS__", "-idirafter", found)
    check(header, CALLS.keys() - SINCE_ROCM_6, numbers, *flags)


def test_against_the_bindings():
    hip = pytest.importorskip("rocm.bindings.hip")
    folder = Path(hip.__file__).parent
    text = (folder / "cyhip.pxd").read_text() + (folder / "cyhiprtc.pxd").read_text()
    text = text.replace(" hipGetDeviceProperties(", " hipGetDevicePropertiesR0600(")
    header = "#include <stddef.h>\nenum hipError_t {}; enum hiprtcResult {}; enum hipDeviceAttribute_t {};\n"
    header += (
        "struct hipDeviceProp_t;\nstruct hipMemAllocationProp;\nstruct hipMemAccessDesc;\ntypedef int hipDevice_t;\n"
    )
    for name in ("hipStream_t", "hipModule_t", "hipFunction_t", "hiprtcProgram", "hipMemGenericAllocationHandle_t"):
        header += "typedef struct " + re.search(rf"ctypedef (\w+ \* {name})\n", text)[1] + ";\n"
    header += "".join(re.search(rf"^cdef (.* {name}\(.*\)) ", text, re.M)[1] + ";\n" for name in CALLS)

    # Each eight bytes of this struct hold their own offset.
    properties = ctypes.create_string_buffer(b"".join(b"%7d " % offset for offset in range(0, 4096, 8)))
    seen = hip.hipDeviceProp_t.fromObj(ctypes.c_void_p(ctypes.addressof(properties)))
    name = seen.gcnArchName
    layout = f"""using replay::rocm::Properties;
        static_assert(sizeof(Properties) == {seen.c_sizeof()});
        static_assert(offsetof(Properties, architecture) == {int(name[:7])});"""
    access = hip.hipMemAccessDesc().c_sizeof()
    layout += f"""static_assert(sizeof(replay::PhysicalProperties) == {hip.hipMemAllocationProp().c_sizeof()});
        static_assert(sizeof(replay::DeviceAccess) == {access});
        constexpr replay::PhysicalProperties physical;
        static_assert(physical.type == {int(hip.hipMemAllocationType.hipMemAllocationTypePinned)});
        static_assert(physical.location_type == {int(hip.hipMemLocationType.hipMemLocationTypeDevice)});
        static_assert(replay::DeviceAccess().flags == {int(hip.hipMemAccessFlags.hipMemAccessFlagsProtReadWrite)});"""
    check(header, CALLS, layout)

    known = {**hip.hipError_t.__members__, **hip.hipDeviceAttribute_t.__members__}
    assert {name: int(known[name] if name in known else getattr(hip, name)) for name in NUMBERS} == NUMBERS
