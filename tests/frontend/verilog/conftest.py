import pytest


@pytest.fixture
def simulate(replay, tmp_path):
    """Runs a source text, which it saves as top.sv, on the interpreter."""

    def run(source, *options, cycles=8, status=0):
        (tmp_path / "top.sv").write_text(source)
        flags = ("--top", "top", "--clock", "clk", "--cycles", cycles, "--backend", "interp")
        return replay("run", "top.sv", *flags, *options, status=status)

    return run


@pytest.fixture
def simulate_body(simulate):
    """The same for the body of a top module. It starts on line 3, and `t` counts the cycles."""

    def run(body, *options, **settings):
        head = "module top(input clk);\nreg [7:0] t = 0; always @(posedge clk) t <= t + 1;\n"
        return simulate(f"{head}{body}\nendmodule\n", *options, **settings)

    return run


@pytest.fixture
def bench(replay, tmp_path):
    """Runs the body of a module that has no ports."""

    def run_body(body, *options, engine="interp", status=0):
        (tmp_path / "tb.sv").write_text(f"module tb;\n{body}\nendmodule\n")
        return replay("run", "tb.sv", "--backend", engine, *options, status=status)

    return run_body
