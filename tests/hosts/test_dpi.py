"""Testbenches that call C. The output of each case in dpi/ is Verilator's, unless its source says otherwise."""

import shutil
import signal
from pathlib import Path

import pytest
import replay_sim
from harness.program import run
from harness.rtl import EXAMPLES

CASES = Path(__file__).parent / "dpi"
MAC = ("tb_dpi.sv", "mac.sv", "model.c")


@pytest.fixture
def mac(tmp_path):
    shutil.copytree(EXAMPLES / "mac", tmp_path, dirs_exist_ok=True)


def bench(folder, declarations, statements, code):
    """A clock, and an initial block. Returns the files to run."""
    test = f"bit clk; always #5 clk = !clk;\ninitial begin\n{statements}\n$finish; end"
    (folder / "tb.sv").write_text(f"module tb;\n{declarations}\n{test}\nendmodule\n")
    includes = "".join(f"#include <{name}>\n" for name in ("svdpi.h", "stdio.h", "stdlib.h", "string.h", "unistd.h"))
    (folder / "code.c").write_text(includes + code)
    return "tb.sv", "code.c"


@pytest.mark.parametrize("case", sorted(path.stem for path in CASES.glob("*.sv")))
def test_a_run_in_pieces_equals_a_straight_one_and_needs_no_code_afterwards(replay, tmp_path, backends, case):
    design, code = (shutil.copy(next(CASES.glob(f"{case}.{end}")), tmp_path) for end in ("sv", "c*"))
    expected = (CASES / f"{case}.out").read_text()
    for name in ("interp", "cpu"):
        assert replay("run", design, code, "--top", "tb", "--backend", name, "-o", name).stdout == expected
    assert replay.digests("interp") == replay.digests("cpu")

    end = replay.digests("cpu")[0]
    printed = replay("run", design, code, "--top", "tb", "--cycles", 0, "-o", "run.ckpt").stdout
    Path(design).unlink()
    for stop, name in ((1, "cpu"), (end // 2, "interp"), (end - 1, "cpu"), (end + 1, "cpu")):
        printed += replay("resume", "run.ckpt", "--dpi", code, "--cycles", stop, "--backend", name).stdout
    assert printed == expected
    assert replay.digests("run.ckpt") == replay.digests("cpu")

    Path(code).unlink()
    for name in (name for name, backend in backends.items() if backend["available"] and name != "webgpu"):
        assert replay.json("verify", "run.ckpt", "--backend", name)["ok"]


@pytest.mark.usefixtures("mac")
def test_the_log_drives_an_edited_design_to_its_first_wrong_sum(replay, tmp_path):
    replay("run", *MAC, "-o", "run.ckpt", "--every", 8192)
    (tmp_path / "model.c").unlink()
    source = (tmp_path / "mac.sv").read_text()
    (tmp_path / "mac.sv").write_text(source.replace("acc + product;", "acc + product + (product[31:18] == 'h2345);"))
    state, sums = 1, [0]
    while True:
        state = (state * 6364136223846793005 + 1) % 2**64
        if (product := (state >> 48) * (state >> 32 & 0xFFFF)) >> 18 == 0x2345:
            break
        sums.append((sums[-1] + product) % 2**32)
    assert 5000 < len(sums) < 50_000

    report = replay.json("bisect", "run.ckpt", "tb_dpi.sv", "mac.sv", status=1)
    assert "because of mac.sv:11" in replay("bisect", "run.ckpt", "tb_dpi.sv", "mac.sv", status=1).stdout
    assert replay.show("run.ckpt", report["cycle"], "dut.acc")["dut.acc"] == (sums[-1] + product) % 2**32
    found = replay.json("find", "run.ckpt", f"dut.acc == {sums[-1]}", "--backend", "cpu")
    assert found["cycle"] == report["cycle"] - 1


@pytest.mark.usefixtures("mac")
def test_bisect_tells_that_c_has_answered_otherwise(replay, tmp_path):
    code = (tmp_path / "model.c").read_text()
    (tmp_path / "other.c").write_text(code.replace("    ++model->products;", "    *a += ++model->products == 70;"))
    for name in ("model", "other"):
        replay("run", *MAC[:2], f"{name}.c", "--cycles", 200, "-o", name)
    report = replay("bisect", "model", "other", status=1).stdout
    assert "host code" in report
    assert replay.json("bisect", "model", "other", status=1)["cycle"] == 71


@pytest.mark.usefixtures("mac")
def test_a_fork_makes_calls_of_its_own(replay):
    straight = replay("run", *MAC, "-o", "run.ckpt").stdout
    replay("fork", "run.ckpt", "--at", 70_001, "-o", "fork.ckpt")
    assert replay("resume", "fork.ckpt", "--dpi", "model.c").stdout == straight.split("\n", 1)[1]
    assert replay.digests("fork.ckpt") == replay.digests("run.ckpt")
    assert replay.json("verify", "fork.ckpt")["ok"]


@pytest.mark.usefixtures("mac")
def test_resume_leaves_the_file_alone_without_the_same_code(replay, tmp_path):
    replay("run", *MAC, "--cycles", 100, "-o", "run.ckpt")
    before = (tmp_path / "run.ckpt").read_bytes()
    (tmp_path / "other.c").write_text((tmp_path / "model.c").read_text().replace("U + 1;", "U + 3;"))
    assert "'model_new', which needs its C or C++ file" in replay("resume", "run.ckpt", status=2).stderr
    assert "'model_draw' does not answer as it did" in replay("resume", "run.ckpt", "--dpi", "other.c", status=2).stderr
    assert (tmp_path / "run.ckpt").read_bytes() == before


@pytest.mark.usefixtures("mac")
def test_code_comes_from_lists_objects_and_libraries(replay, tmp_path):
    expected = replay("run", *MAC).stdout
    (tmp_path / "all.f").write_text("\n".join(MAC))
    include = Path(__file__).parents[2] / "hosts/include"
    run("gcc", "-I", include, "-fPIC", "-c", "model.c", cwd=tmp_path)
    run("gcc", "-shared", "model.o", "-o", "model.so", cwd=tmp_path)
    run("ar", "rc", "model.a", "model.o", cwd=tmp_path)
    for words in (
        ("-f", "all.f"),
        ("-f", "all.f", "model.c"),
        *((*MAC[:2], f"model.{end}") for end in ("o", "so", "a")),
    ):
        assert replay("run", *words).stdout == expected


@pytest.mark.usefixtures("mac")
def test_what_cannot_have_its_own_c_state_is_refused(replay, tmp_path):
    assert (
        "whose variables 3 instances would share" in replay("run", *MAC, "--instances", 3, "-o", "a", status=2).stderr
    )
    assert not (tmp_path / "a").exists()
    replay("compile", *MAC, "-o", "tb.design")
    with pytest.raises(replay_sim.Error, match="needs host code"):
        replay_sim.Simulator(replay_sim.load(tmp_path / "tb.design"))


def test_a_stored_design_calls_only_what_is_given(replay, tmp_path):
    imports = 'import "DPI-C" function int mkdir(string name, int mode); import "DPI-C" function real hypot(real x, y);'
    bench(tmp_path, imports, '$display("%0.1f", hypot(3, 4)); #20 void\'(mkdir("made", 511));', "")
    replay("compile", "tb.sv", "-o", "tb.design")
    assert replay("run", "tb.design", "--cycles", 1, "-o", "run.ckpt").stdout == "5.0\n"
    for words in (("run", "tb.design"), ("run", "tb.design", "code.c"), ("resume", "run.ckpt")):
        assert "reaches only the code that is given" in replay(*words, status=2).stderr
    assert not (tmp_path / "made").exists()
    replay("run", "tb.sv")
    assert (tmp_path / "made").is_dir()


def test_no_address_enters_a_digest(replay, tmp_path):
    """One allocator gives a freed block again, and the other does not."""
    imports = 'import "DPI-C" function chandle make(); import "DPI-C" function void drop(chandle h);'
    imports += 'import "DPI-C" function chandle same(chandle h); chandle h;'
    statements = "repeat (3) #10 begin h = make(); $write(same(h) == h, h == null, same(null) == null); drop(h); end"
    code = "void* make() { void* volatile spare = SPARE; return malloc(24); }\n"
    code += "void drop(void* h) { free(h); }\nvoid* same(void* h) { return h; }"
    files = bench(tmp_path, imports, statements, code)
    for name, spare in (("a", "0"), ("b", "malloc(24)")):
        assert replay("run", *files, f"--dpi-flags=-DSPARE={spare}", "-o", name).stdout == "101" * 3
    assert replay.digests("a") == replay.digests("b")


@pytest.mark.parametrize(("argument", "status"), [(0, 0), (3, 1)])
def test_exit_ends_the_instance_where_it_is_called(replay, tmp_path, argument, status):
    code = f'void step(int n) {{ printf("%d ", n); if (n == 4) exit({argument}); }}'
    files = bench(
        tmp_path, 'import "DPI-C" function void step(int n);', "for (int n = 0; n < 9; n++) #10 step(n);", code
    )
    result = replay("run", *files, "-o", "run.ckpt", status=status)
    assert result.stdout == "0 1 2 3 4 "
    assert "at cycle 4 in instance 0: exit() in DPI code" in result.stderr
    assert replay.json("verify", "run.ckpt")["ok"]


def test_a_crash_names_its_function_and_leaves_a_run_to_resume(replay, tmp_path, monkeypatch):
    code = 'int step(int n) { static int sum; if (n == 900000 && access("mended", F_OK)) *(volatile int*)0 = 1;'
    code += "return sum += n & 7; }"
    statements = "int sum; for (int n = 0; n < 1000000; n++) #10 sum = step(n); $display(sum);"
    files = bench(tmp_path, 'import "DPI-C" function int step(int n);', statements, code)
    monkeypatch.setenv("REPLAY_UNSAVED_SECONDS", "0")
    crashed = replay("run", *files, "-o", "run.ckpt", status=-signal.SIGSEGV)
    assert "the DPI function 'step' has crashed" in crashed.stderr
    assert 0 < replay.digests("run.ckpt")[0] <= 900_000
    (tmp_path / "mended").touch()
    assert int(replay("resume", "run.ckpt", "--dpi", "code.c").stdout) == sum(range(8)) * 1_000_000 // 8


@pytest.mark.parametrize(
    ("declarations", "code", "message"),
    [
        ('import "DPI-C" function void f();', "void f() { oops }", "code.c does not compile"),
        ('import "DPI-C" function void f();', "void g() {}", "'f', which none of the given files defines"),
        ('import "DPI-C" function void f();', 'extern "C" void f() { throw 1; }', "'f' has thrown an exception"),
        (
            'import "DPI-C" function void f(); export "DPI-C" function g; function void g(); endfunction',
            "void g(); void f() { g(); }",
            "calls the export 'g' in no scope",
        ),
        ('import "DPI-C" function bit [40:0] f();', "", "tb.sv:2: DPI cannot pass the result"),
    ],
)
def test_mistakes_are_named(replay, tmp_path, declarations, code, message):
    files = bench(tmp_path, declarations, "#20 f();", code)
    for name in ("interp", "cpu"):
        assert message in replay("run", *files, "--backend", name, status=2).stderr


def test_values_larger_than_a_window_of_the_log_are_played(replay, tmp_path):
    imports = 'import "DPI-C" function string grow(string text); string text = "x";'
    code = "const char* grow(const char* text) { static char* own; free(own); own = malloc(2 * strlen(text) + 1);"
    code += "return strcat(strcpy(own, text), text); }"
    files = bench(tmp_path, imports, "repeat (21) #10 text = grow(text); $display(text.len());", code)
    assert int(replay("run", *files, "--backend", "cpu", "--every", 3, "-o", "run.ckpt").stdout) == 2**21
    assert replay.json("verify", "run.ckpt", "--backend", "cpu")["ok"]
