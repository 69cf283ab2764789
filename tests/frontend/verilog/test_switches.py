"""Random networks of switches show the same strengths as in Icarus Verilog, for as long as that has no x."""

import random
import re

import pytest
from harness.program import run

STRENGTHS = ("weak", "pull", "strong", "supply")
TWO_WAY = ("tran", "rtran", "tranif0", "tranif1", "rtranif0", "rtranif1")
ONE_WAY = ("nmos", "pmos")  # Icarus 13 does not weaken what rnmos passes.


def network(draw: random.Random, name: str) -> tuple[list[str], list[str]]:
    """Its lines and its nets. One-way switches lead only out of it, to nets of their own."""
    nets = [f"{name}_{index}" for index in range(draw.randint(2, 6))]
    outputs = [f"{name}_out{index}" for index in range(2)]
    lines = [f"wire {', '.join(nets + outputs)};"]

    def control() -> str:
        return f"c[{draw.randrange(32)}]"

    for net in draw.sample(nets + outputs, 3):
        strength = draw.choice(STRENGTHS)
        lines.append(f"bufif1 ({strength}0, {strength}1) ({net}, {control()}, {control()});")
    for _ in nets:
        kind, (a, b) = draw.choice(TWO_WAY), draw.sample(nets, 2)
        lines.append(f"{kind} ({a}, {b}{', ' + control() if 'if' in kind else ''});")
    lines += [f"{draw.choice(ONE_WAY)} ({net}, {draw.choice(nets)}, {control()});" for net in outputs]
    return lines, nets + outputs


@pytest.mark.parametrize("seed", range(2))
def test_networks_agree_with_icarus(replay, tmp_path, seed):
    draw = random.Random(seed)
    networks = [network(draw, f"n{index}") for index in range(15)]
    shows = [f'$display("{"%v " * len(nets)}", {", ".join(nets)});' for _, nets in networks]
    steps = [f"c = {draw.getrandbits(32)}; #1 show;" for _ in range(30)]
    lines = ["module top; reg [31:0] c;", *(line for own, _ in networks for line in own)]
    lines += ["task show;", *shows, "endtask initial begin", *steps, "end endmodule"]
    (tmp_path / "top.sv").write_text("\n".join(lines))
    run("iverilog", "-g2012", "top.sv", cwd=tmp_path)
    expected = run("vvp", "-n", "a.out", cwd=tmp_path).stdout.splitlines()
    printed = replay("run", "top.sv", "--backend", "interp").stdout.splitlines()
    pairs = [pair for pair in zip(printed, expected, strict=True) if re.fullmatch(r"(([A-Z][a-z][01]|HiZ) )+", pair[1])]
    assert len(pairs) > 300
    assert [own for own, _ in pairs] == [theirs for _, theirs in pairs]


def test_resistive_switches_weaken_as_the_standard_says(simulate_body):
    """IEEE 1800, table 28-8."""
    body = """supply1 su; wire st = 1; tri1 pu; wire (weak0, weak1) we = 1; trireg (large) la; bufif1 (la, 1, t == 0);
        wire [4:0] once, twice; rnmos first[4:0] (once, {su, st, pu, we, la}, 1'b1), second[4:0] (twice, once, 1'b1);
        always @(posedge clk) if (t == 3) $display("%v %v %v", la, once, twice);"""
    assert simulate_body(body).stdout == "La1 Pu1_Pu1_We1_Me1_Me1 We1_We1_Me1_Sm1_Sm1\n"


def test_each_switch_of_an_array_has_its_own_control(simulate_body):
    body = """wire [3:0] a = 4'b0110, b; tranif1 each[3:0] (a, b, t[3:0]);
        always @(posedge clk) if (t == 3) $display("%v", b);"""
    assert simulate_body(body).stdout == "HiZ_HiZ_St1_St0\n"


def test_a_computed_format_cannot_show_a_strength(simulate_body):
    body = 'tri1 w; string f; initial begin f = "%v"; $display($sformatf(f, w)); end'
    assert "%v needs a format that is a literal" in simulate_body(body, status=1).stderr
