"""Clocked blocks that are logic on some paths and threads on others, against Icarus."""

import random

import pytest
from harness.program import run

BLOCKS = 8


def statement(rng, block, depth):
    def value():
        names = ("noise", f"own{block}", f"a{rng.randrange(BLOCKS)}", f"b{rng.randrange(BLOCKS)}")
        return f"({rng.choice(names)} {rng.choice('+^')} 8'd{rng.randrange(256)} + (noise >> {rng.randrange(8)}))"

    def inner():
        return statement(rng, block, depth - 1)

    def rare():
        pause = rng.choice(("#10;", "#100;", "#130;", "#200;", "@(posedge clk);", "@(negedge clk);", ""))
        after = f'$display("%0t {block} %0d", $time, own{block}); a{block} <= own{block} + b{block};'
        return (
            f"if ({value()} % 11 == 0) begin {inner()} {pause} {after} {rng.choice(('', f'disable turn{block};'))} end"
        )

    plain = (
        lambda: f"a{block} <= {value()};",
        lambda: f"b{block}[{rng.randrange(5)}+:4] <= {value()};",
        lambda: f"own{block} = {value()};",
    )
    nested = (
        rare,
        rare,
        lambda: f"begin {inner()} {inner()} {inner()} end",
        lambda: f"if ({value()} % 4 == 1) begin {inner()} end else begin {inner()} end",
        lambda: f"case (noise[5:4]) 0: begin {inner()} end 1: begin {inner()} end default: begin {inner()} end endcase",
        lambda: f"repeat (2) begin {inner()} end",
    )
    return rng.choice(nested if depth else plain)()


def bench(seed):
    rng = random.Random(seed)
    lines = [
        "module tb; reg clk = 0, rst = 0; always #50 clk = !clk;",
        "reg [15:0] noise = 1; always @(posedge clk) noise <= noise * 16'd25173 + 16'd13849;",
        "initial begin #3007 rst = 1; #200 rst = 0; #6000 $finish(0); end",
        *(f"reg [7:0] a{block} = 0, b{block} = 0, own{block} = 0;" for block in range(BLOCKS)),
    ]
    for block in range(BLOCKS):
        start = rng.choice((")", f" or posedge rst) if (rst) a{block} <= 0; else"))
        lines.append(f"always @(posedge clk{start} begin : turn{block} {statement(rng, block, 3)} end")
        lines.append(f'always @(negedge clk) $display("%0t {block}: %0d %0d", $time, a{block}, b{block});')
    return "\n".join([*lines, "endmodule"])


@pytest.mark.parametrize(("seed", "backend"), [*((seed, "interp") for seed in range(6)), (6, "cpu")])
def test_random_blocks_give_what_icarus_gives(replay, tmp_path, seed, backend):
    (tmp_path / "tb.sv").write_text(bench(seed))
    run("iverilog", "-g2012", "tb.sv", cwd=tmp_path)
    expected = run("vvp", "-n", "a.out", cwd=tmp_path).stdout
    assert sorted(replay("run", "tb.sv", "--backend", backend).stdout.splitlines()) == sorted(expected.splitlines())


def test_a_thread_is_busy_only_on_its_rare_path(replay, tmp_path):
    (tmp_path / "tb.sv").write_text("""module tb; reg clk = 0; always #5 clk = !clk; int count;
        always @(posedge clk) if (count == 6) begin #22 count <= 0; end else count <= count + 1;
        endmodule""")
    replay("run", "tb.sv", "--cycles", 12, "--backend", "interp", "-o", "run.ckpt")
    states = [replay.show("run.ckpt", cycle, "count", "$busy()") for cycle in (6, 7, 8, 9, 10)]
    assert [(state["count"], state["$busy()"]) for state in states] == [(6, 0), (6, 1), (6, 1), (0, 0), (1, 0)]


def test_a_block_sees_once_what_another_assigns_at_its_edge(replay, tmp_path):
    (tmp_path / "tb.sv").write_text("""module tb; reg clk = 0, ask = 0; always #5 clk = !clk; int idle;
        always begin repeat (3) @(posedge clk); ask = 1; @(posedge clk) ask = 0; end
        always @(posedge clk) if (ask) #1 $display("asked"); else idle <= idle + 1;
        initial #98 begin $display("%0d", idle); $finish(0); end
        endmodule""")
    assert replay("run", "tb.sv", "--backend", "interp").stdout == "asked\nasked\n8\n"
