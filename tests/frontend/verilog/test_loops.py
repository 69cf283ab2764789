import operator
import random

from harness.player import write_config

BITWISE = {"&": operator.and_, "|": operator.or_, "^": operator.xor}
ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul}


def self_feeding(draw, name, width):
    """An expression of a vector's own bits on one side only, as Verilog and as a function of (vector, inputs)."""
    mask, step = 2**width - 1, draw.randint(1, 5)
    upward = draw.random() < 0.5
    if upward:
        text, value = f"({name} << {step})", lambda v, _: v << step
    else:
        text, value = f"({name} >> {step})", lambda v, _: v >> step

    def wrap(text, inner):
        def signed(x):
            return x - (x >> width - 1 << width)

        port = draw.choice("ab")
        operators = BITWISE | (ARITHMETIC if upward else {})
        choices = [
            (f"({text} {symbol} {port}[{width - 1}:0])", lambda x, i, apply=apply: apply(x, i[port]))
            for symbol, apply in operators.items()
        ]
        choices += [
            (f"(~{text})", lambda x, _: ~x),
            (f"(s[0] ? {text} : ~{text})", lambda x, i: x if i["s"] & 1 else ~x),
        ]
        if upward:
            choices.append((f"({text} << s)", lambda x, i: x << i["s"]))
        else:
            choices.append((f"({text} >> s)", lambda x, i: x >> i["s"]))
            choices.append((f"{{$signed({text}) >>> s}}", lambda x, i: signed(x) >> i["s"]))
            choices.append((f"{{$signed({text}) >>> 2}}", lambda x, _: signed(x) >> 2))
        outer_text, outer = draw.choice(choices)
        return outer_text, lambda v, i: outer(inner(v, i) & mask, i) & mask

    for _ in range(draw.randint(1, 4)):
        text, value = wrap(text, value)
    return text, value


def test_a_vector_that_feeds_its_other_bits_is_split_and_gains_no_state(replay, tmp_path):
    draw = random.Random(7)
    widths = [draw.choice([6, 9, 33, 40]) for _ in range(40)]
    vectors = [self_feeding(draw, f"v{n}", width) for n, width in enumerate(widths)]
    lines = [f"wire [{widths[n] - 1}:0] v{n}; assign v{n} = {text};" for n, (text, _) in enumerate(vectors)]
    shown = ["a", "b", "s", *(f"v{n}" for n in range(len(vectors)))]
    lines.append(f'always @(posedge clk) $display("{"%h " * len(shown)}", {", ".join(shown)});')
    design = "module top(input clk, input [39:0] a, b, input [1:0] s);\n" + "\n".join(lines) + "\nendmodule"
    config = write_config(tmp_path, design, '[inputs]\na = "random"\nb = "random"\ns = "random"\n')
    printed = replay("run", config, "--cycles", 20, "--backend", "interp", "-o", "run.ckpt").stdout.splitlines()
    assert len(printed) == 20
    for line in printed:
        a, b, s, *values = (int(word, 16) for word in line.split())
        for (text, step), value in zip(vectors, values, strict=True):
            assert step(value, {"a": a, "b": b, "s": s}) == value, text  # With no true loop, one value fits.
    replay("show", "run.ckpt", "$loop*", status=2)


COUNTER = "module top(input clk); reg [3:0] n = 0; always @(posedge clk) n <= n + 1;"


def test_a_true_loop_holds_its_value(replay, tmp_path):
    latch = "wire q, q_n; assign q = !(n == 0 || n == 5 || q_n); assign q_n = !(n == 2 || q);"
    config = write_config(tmp_path, f'{COUNTER} {latch} always @(posedge clk) $write("%b", q); endmodule')
    assert replay("run", config, "--cycles", 8, "--backend", "interp", "-o", "run.ckpt").stdout == "00111000"
    assert list(replay.show("run.ckpt", 3, "$loop*")) == ["$loop.q"]


def test_a_loop_that_does_not_settle_is_reported_with_its_signals(replay, tmp_path):
    ring = "wire ping, pong; assign ping = !pong && n == 3; assign pong = ping ^ n[3];"
    config = write_config(tmp_path, f'{COUNTER} {ring} always @(posedge clk) $write("%b", ping); endmodule')
    error = replay("run", config, "--cycles", 8, "--backend", "interp", status=2).stderr
    assert "settle" in error
    assert "ping" in error
    assert "pong" in error
