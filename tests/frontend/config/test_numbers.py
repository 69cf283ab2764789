"""A number reads alike wherever it is typed."""

import pytest
from harness.player import write_config

INTERP = ("--backend", "interp")


def test_whole_numbers_in_flags_toml_and_csv(replay, tmp_path):
    spellings = ["2300", "2_300", "+2300", "2300.0", "2.3e3", "23E2", "0x8fc", "0o4374", "0b100011111100"]
    names = [f"in{i}" for i in range(len(spellings))]
    source = f"module top(input clk, input [63:0] row, {', '.join(names)}); endmodule"
    inputs = "".join(f"{name} = {text}\n" for name, text in zip(names, spellings, strict=True))
    (tmp_path / "rows.csv").write_text("row\n" + "\n".join(spellings))
    replay(
        "compile", write_config(tmp_path, source, f'[sweep]\ntable = "rows.csv"\n[inputs]\n{inputs}'), "-o", "a.design"
    )
    for instance, text in enumerate(spellings):
        replay("run", "a.design", "--cycles", 1, "--seed", text, "-o", "run.ckpt", "--force", *INTERP)
        assert replay.json("info", "run.ckpt")["seed"] == 2300
        assert set(replay.show("run.ckpt", 1, "row", *names, instance=instance).values()) == {2300}


@pytest.mark.parametrize("text", ["2.35e1", "1.000", "1,000", "1e20", "-1", "1e", "e3", "1e999999999999999999999"])
def test_a_flag_that_is_no_sure_count_is_refused(replay, sample, text):
    assert "--cycles takes a whole number" in replay("run", sample, f"--cycles={text}", status=2).stderr


def test_round_reals_in_toml(replay, tmp_path):
    source = """module top #(parameter real HZ = 1, STEP = 1) (input clk, input rst);
        localparam int A = int'(HZ / 1000), B = int'(STEP * 1e12), C = int'(`GAIN / 1e5);
        always @(posedge clk) if (!rst) $display("%0d %0d %0d %0d", A, B, C, $time);
    endmodule"""
    tables = (
        'parameters = {HZ = 50e6, STEP = 1e-9}\ndefines = {GAIN = 2e6}\n[[clock]]\nport = "clk"\nperiod = 100000.0\n'
    )
    config = write_config(tmp_path, source, '[[reset]]\nport = "rst"\nactive = "high"\ncycles = 1e1\n', tables)
    assert replay("run", config, "--cycles", 11, *INTERP).stdout == "50000 1000 20 1050000\n"


def test_a_real_that_toml_has_rounded_is_no_input(replay, tmp_path):
    config = write_config(
        tmp_path, "module top(input clk, input [63:0] a); endmodule", "[inputs]\na = 9007199254740993.0"
    )
    assert "more digits than a real number keeps" in replay("compile", config, "-o", "a.design", status=2).stderr


def test_parameters_in_flags_are_as_wide_as_their_values(replay, tmp_path):
    (tmp_path / "top.sv").write_text("""module top #(parameter A = 0, B = 0, C = 0, D = 0) (input clk);
        always @(posedge clk) $display("%0d %0d %0d %0d", A, B, C, D);
    endmodule""")
    values = ("-GA=5_000_000_000", "-GB=0xfe", "-GC=-5000000000", f"-GD={2**70}")
    result = replay("run", "top.sv", "--top", "top", "--clock", "clk", "--cycles", 1, *values, *INTERP)
    assert result.stdout == f"5000000000 254 -5000000000 {2**70}\n"


def test_a_missing_second_run_is_named(replay, sample):
    replay("run", sample, "--cycles", 20, "-o", "a.ckpt", *INTERP)
    assert "cannot open absent.ckpt" in replay("bisect", "a.ckpt", "absent.ckpt", "--from", 10, status=2).stderr
