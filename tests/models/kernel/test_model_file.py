"""model.toml, and the .npy files that go in and come out."""

import io

import numpy as np
import pytest
from small_model import COUNTER, COUNTER_MODEL, CPU, MODEL, refusal, region, write

SECOND = '\n[[region]]\nname = "y"\ntype = "i32"\nshape = 1\n'
MISTAKES = [
    ("shape =", "shap =", "model.toml:7: unknown key 'shap' in [region]; did you mean 'shape'?"),
    ("[[launch]]", "[[launches]]", "unknown key 'launches'; did you mean 'launch'?"),
    ('"k.cu"', '"k.cu"\nfloat = "quick"', 'model.toml:3: \'float\' must be "strict", "contract" or "fast"'),
    ('"k.cu"', '"absent.cu"', "model.toml:2: cannot read absent.cu"),
    ('"f32"', '"flaot"', "did you mean 'float'?"),
    ("[2, 3]", "[2, 0]", "model.toml:7: 'shape' must be a whole number from 1"),
    ("[2, 3]", "[65536, 65536]", "a region holds at most 8 GiB"),
    ("[2, 3]", '["n"]', "there is no parameter 'n'"),
    ("[2, 3]", '["4 / (2 - 2)"]', "divides by zero"),
    ("[2, 3]", '["2 3"]', "is neither a number nor arithmetic"),
    ("[2, 3]", "6\nscratch = true", "a model needs a [[region]] that is not scratch"),
    ("[2, 3]", '6\n[parameters]\na = "b"\nb = "a + 1"', "depends on itself"),
    ('name = "x"', 'name = "seed"', "'seed' is the name of an argument that the run gives"),
    ('name = "x"', 'name = "x y"', "the name 'x y' must be letters, digits and underscores"),
    ('"count"', '"cuont"', "model.toml:10: k.cu has no kernel 'cuont'; did you mean 'count'?"),
    ('"count"', '"count); int x = (1"', "is not the name of a kernel"),
    ("block = 8", "block = [64, 32]", "a block has at most 1024 threads, not 2048"),
    ("block = 8", 'block = 8\nclear = "x"', "needs one of the keys 'kernel', 'clear', 'copy' and 'swap'"),
    ('"x", 6', '"xx", 6', "model.toml:13: there is no region or parameter 'xx'; did you mean 'x'?"),
    ('"x", 6', '"x", "cycle + 1"', "'cycle' must stand alone"),
    ('"x", 6', '"x"', "count does not take as many arguments as the 1 in"),
    ('"x", 6', '6, "x"', "model.toml:9: argument 1 of count is a number, but a pointer is wanted"),
    ('"x", 6', '"x", 6.5', "argument 2 of count is 6.5, but i32 is wanted"),
    ('"x", 6', '"x", 3000000000', "argument 2 of count is 3000000000, but i32 is wanted"),
    ('"f32"', '"f64"', "argument 1 of count is the region x of f64, but the pointer is to f32"),
    ('"f32"', '"i32"', "argument 1 of count is the region x of i32, but the pointer is to f32"),
    ("6]\n", f'6]\n[[launch]]\nswap = ["x", "y"]{SECOND}', "x is f32[2,3] and y is i32[1]"),
    ("6]\n", '6]\n[[ring]]\nname = "r"\nregion = "x"\nfields = ["a"]', "an entry has 6 numbers, and there are 1"),
    ("6]\n", '6]\n[[ring]]\nname = "r"\nregion = "x"\ncount = "x"', "the count must be one integer"),
    ("6]\n", "6]\n[constants]\ng = 9.8", "k.cu has no __constant__ variable 'g'"),
]


@pytest.mark.parametrize(("old", "new", "message"), MISTAKES)
def test_a_mistake_is_named(replay, old, new, message):
    assert old in COUNTER_MODEL
    write(replay, model=COUNTER_MODEL.replace(old, new))
    assert message in refusal(replay)


def test_files_as_windows_saves_them_are_the_same_model(replay, tmp_path):
    write(replay)
    replay("run", "model.toml", "--cycles", 2, *CPU, "-o", "r")
    model = COUNTER_MODEL.replace("f32", "Float32").replace("[model]", '[model]\nfloat = "STRICT"')
    for name, text in (("k.cu", COUNTER), ("model.toml", "# A remark\n" + model)):
        (tmp_path / name).write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    replay("resume", "r", *MODEL, "--cycles", 3)
    assert region(replay, "r", "x").tolist() == [[0, 3, 6], [9, 12, 15]]


FROM_FILE = COUNTER_MODEL.replace("shape = [2, 3]", 'shape = [2, 3]\nfile = "x.npy"')
START = np.array([[1.5, -2, 3], [4, 5e-9, 6]], np.float32)


def saved(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


@pytest.mark.parametrize(
    "data",
    [saved(START), saved(np.asfortranarray(START)), saved(START.astype(">f4")), saved(START, (2, 0))],
    ids=range(4),
)
def test_an_array_is_read_in_any_order(replay, tmp_path, data):
    write(replay, model=FROM_FILE)
    (tmp_path / "x.npy").write_bytes(data)
    replay("run", "model.toml", "--cycles", 1, *CPU, "-o", "r")
    assert (region(replay, "r", "x") == START + np.arange(6, dtype=np.float32).reshape(2, 3)).all()
    np.save(tmp_path / "x.npy", START + 1)
    assert "they differ in x.npy" in replay("resume", "r", *MODEL, "--cycles", 2, status=2).stderr


BAD_ARRAYS = {
    "holds f64[2,3], and the region is f32[2,3]; save it with .astype('float32')": saved(START.astype(float)),
    "holds f32[3,2], and the region is f32[2,3]": saved(START.T),
    "its dtype is '<c8'": saved(START.astype(np.complex64)),
    "its dtype is '|O'": saved(START.astype(object)),
    "it is a structured array": saved(np.zeros(2, "f4,i4")),
    "its array is empty": saved(START[:0]),
    "it is cut short": saved(START)[:-1],
    "it has more bytes than its one array needs": saved(START) * 2,
    "it is not a .npy file": b"1.5,2,3\n4,5,6\n",
    "it is an .npz archive": b"PK\3\4",
}


@pytest.mark.parametrize("message", BAD_ARRAYS)
def test_a_wrong_array_is_refused(replay, tmp_path, message):
    write(replay, model=FROM_FILE)
    (tmp_path / "x.npy").write_bytes(BAD_ARRAYS[message])
    text = refusal(replay)
    assert "model.toml:8: " in text
    assert message in text


def test_every_type_goes_in_and_comes_out(replay, tmp_path):
    arrays = {
        kind: (np.arange(105).reshape(3, 5, 7) - 9).astype(kind) for kind in ("f2", "f8", "i1", "i2", "i8", "u1", "u4")
    }
    regions = "".join(f'[[region]]\nname = "{kind}"\nfile = "{kind}.npy"\n' for kind in arrays)
    write(replay, model=COUNTER_MODEL + regions)
    for kind, array in arrays.items():
        np.save(tmp_path / f"{kind}.npy", np.asfortranarray(array))
    replay("run", "model.toml", "--cycles", 1, *CPU, "-o", "r")
    for kind, array in arrays.items():
        exported = region(replay, "r", kind)
        assert exported.dtype == array.dtype
        assert exported.tolist() == array.tolist()
        assert replay("show", "r", f"{kind}[0, 1, 1]").stdout.split()[-1] == str(int(array[0, 1, 1]))
