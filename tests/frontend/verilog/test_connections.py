"""Arrays of instances, and open ports."""

import itertools

import pytest


def indices(left, right):
    return range(left, right + 1) if left < right else range(left, right - 1, -1)


@pytest.mark.parametrize(
    ("ranges", "declaration"),
    [
        ([(1, 0), (2, 0)], "[23:0] a, y"),
        ([(0, 2), (5, 4)], "[0:2][1:0][3:0] a, y"),
        ([(1, 0), (-1, 1), (3, 4)], "[5:0][0:7] a, y"),
        ([(0, 1), (2, 0), (0, 1)], "[23:0] a [1:0], y [1:0]"),
        ([(2, 1), (0, 2)], "[3:0] a [0:1][2:0], y [0:1][2:0]"),
    ],
)
def test_an_array_of_instances_shares_out_a_connection_from_the_left(simulate, ranges, declaration):
    """IEEE 1800, 23.3.3.5."""
    names = ["".join(f"[{i}]" for i in each) for each in itertools.product(*(indices(*pair) for pair in ranges))]
    digits = "123456789abc"[: len(names)]
    source = f"""module leaf(input clk, input [3:0] a, output [3:0] y);
      assign y = ~a; always @(posedge clk) $display("%m %h", a);
    endmodule
    module top(input clk);
      logic {declaration}; logic [{4 * len(names) - 1}:0] all;
      assign {{>>{{a}}}} = {4 * len(names)}'h{digits}, all = {{>>{{y}}}};
      leaf u{"".join(f"[{left}:{right}]" for left, right in ranges)} (clk, a, y);
      always @(posedge clk) $display("%h", ~all);
    endmodule"""
    expected = {digits, *(f"top.u{name} {digit}" for name, digit in zip(names, digits, strict=True))}
    assert set(simulate(source, cycles=1).stdout.splitlines()) == expected


def test_an_array_of_gates_in_two_dimensions(simulate_body):
    body = """logic [1:0][2:0] y; not g[1:0][2:0] (y, 6'b000101); always @(posedge clk) $display("%b", y);"""
    assert simulate_body(body, cycles=1).stdout == "111010\n"


def test_an_open_input_floats(simulate):
    source = """module leaf(input logic a, wire b, bit c); initial $display(a === 'z, b === 'z, c === 'z); endmodule
    module top(input clk); leaf u(); endmodule"""
    assert simulate(source).stdout == "110\n"
