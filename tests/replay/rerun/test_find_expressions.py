"""The value and width of expressions in `find`, against Icarus evaluating the same text in every cycle."""

import random

import pytest
from campaigns.expressions import Expressions, Memory, Vector
from harness.program import Replay, run

CYCLES = 24
OPERATORS = "+ - * << >> <<< >>> < <= > >= == != & ^ ~^ | && ||"
VECTORS = [
    Vector("a", 8),
    Vector("b", 8, signed=True),
    Vector("c", 3),
    Vector("d", 4, signed=True),
    Vector("e", 1),
    Vector("up", 12, low=3, ascending=True),
    Vector("off", 40, low=5),
    Vector("neg", 9, signed=True, low=-4),
    Vector("w", 130),
    Vector("sw", 70, signed=True),
]
MEMORIES = [Memory(Vector("mem", 16), 4, 12), Memory(Vector("smem", 7, signed=True), 0, 8)]
SOURCE = f"""\
module leaf #(parameter K = 1) (input clk, input [7:0] in);
  reg [7:0] q = 0;
  always @(posedge clk) q <= in * K;
endmodule

module top(input clk);
  reg [7:0] n = 0;
  reg [319:0] noise = 320'h{random.Random(0).getrandbits(320):x};
  always @(posedge clk) begin
    n <= n + 1;
    noise <= noise * 320'h{random.Random(1).getrandbits(320) | 1:x} + (noise >> 161);
  end
  {" ".join(f"wire {vector.declaration()} = noise >> {19 * i};" for i, vector in enumerate(VECTORS))}
  reg [15:0] mem [4:15];
  reg signed [6:0] smem [0:7];
  reg [7:0] rom [0:3];
  reg signed [5:0] grid [1:2][0:2];
  reg [2:9] odd [0:1];
  wire [4:1][0:5] bytes = noise[40:17];
  wire signed [4:0] taps [-1:2];
  integer count = -7;
  reg [3:0] \\odd+name = 1;
  initial begin
    for (int i = 4; i < 16; i++) mem[i] = i * 4099;
    for (int i = 0; i < 8; i++) smem[i] = i * 37;
    for (int i = 0; i < 2; i++) odd[i] = 7;
    for (int i = 0; i < 4; i++) rom[i] = i * 71 + 3;
    for (int i = 1; i < 3; i++) for (int j = 0; j < 3; j++) grid[i][j] = i * 9 + j;
  end
  always @(posedge clk) begin
    mem[4 + c] <= off[20:5];
    smem[c] <= a;
    grid[1 + e][a % 3] <= b;
    odd[e] <= a;
    count <= count + 1;
    \\odd+name <= \\odd+name + c;
  end
  for (genvar g = -1; g < 3; g++) begin : lane
    assign taps[g] = a >> g + 1;
    leaf #(g + 4) unit(clk, a);
  end
  leaf \\my.unit (clk, b);
  // DISPLAYS
endmodule
"""

# Where Icarus gives x, replay gives 0. So those that may are never operands of anything else.
WRITTEN = r"""
a + b * c - d; a - c - 1'b1; a << c + 1; a < b == e; a & b == c; a | b ^ c & d; e || a && !c; -c ** 2; 2 ** c ** e
e ? a : c ? b : d; a ~^ b ^~ c; ~&c | ~|c ^ ~^a; a / 3 * 3 % 7; b / 3; b % -3; b / d; a % c; w / off
b < 0; b < 8'd0; b < a; d > b; neg >>> 2; a >>> 2; (b >>> 1) + a; b >> 1; b <<< c; 1 << a; sw >>> a; a << d; count < 0
(a + a) >> 1; (a + a + 0) >> 1; {a + a} >> 1; a * a == 16'd0; ~a == 0; ~a == 8'd0; -a > 0; b + d; b + c; b[7:0] + d
$signed(c) + b; $unsigned(b) + d; $signed(a) < 0; $signed({e, c}) * b; e ? b : d; e ? b : c; 4'(a); 12'(a + a); 12'(b)
d ** d; b ** c; 3 ** a; (-1) ** d; 1 ** d; a ** 0; c ** off; 2 ** 10
a ==? 8'b1???_??x0; c !=? 3'b?z1; a ==? 8'hx3; {a, c} ==? {4'hz, 4'b1???, 3'o?}; a ==? {4{2'b?1}}; a ==? 8'b?1
w ==? 'hx1; b ==? 4'sb?1?0; c === 3'd2; c !== 2; a ==? b; c ==? 3'dx
'hff; 'd12; 'sd12 - 13; 4'sd9 + b; 8 'h 1F; 1_000; 12'o7_7; 8'SB1000_0000 < b
w + 130'd680564733841876926926749214863536422912
a == '1; (a | '1) + 9'd1; c == '0; "A" + a; "hi\n"; -2147483647 - 1; 'hffffffff + 1
128'hdeadbeef_00000000_00000000_00000001 ^ w
{a, b}; {3{c}}; {2{a, {2{e}}}}; {1 + 1{d}}; &c; |c; ^w; &w[1:0]
a[0]; a[7:4]; a[2 * 2 - 1:1]; up[3]; up[4:9]; off[44:37]; neg[-1:-4]; neg[-4]; a[1 +: 3]; a[5 -: 3]
up[5 +: 3]; up[9 -: 4]
a[c]; a[d]; up[a[3:0]]; off[a[5:0]]; neg[d]; w[a]; a[c +: 3]; a[c -: 3]; a[d +: 4]; up[a[3:0] +: 5]; up[a[3:0] -: 5]
neg[d +: 3]; neg[d -: 3]; w[a +: 40]; off[a[5:0] -: 33]
mem[4]; mem[15][3]; mem[c + 4]; mem[a[3:0]]; mem[d]; mem[c + 4][a[3:0]]; mem[6][c +: 4]; mem[mem[5][2:0] + 8][15:8]
smem[c] < 0; smem[c] + b; smem[d]; smem[2][6:0] < 0; rom[c]; rom[1]
grid[1][2]; grid[c][1]; grid[2][e][3:1]
grid[1][e] < 0; odd[e][2]; odd[1][3:6]; odd[0][c + 2]; bytes[1]; bytes[3:2]; bytes[c]; bytes[2][1:2]
taps[-1]; taps[d]; taps[c]; taps[e] < 0; taps[e][c]; lane[-1].unit.q; lane[1 + 1].unit.q[3:0]; lane[0] . unit . in
\odd+name ; \odd+name [1] + \a ; \my.unit .q; a /* note */ + 1
$countones(w); $countones(c) - 2 < 0; $onehot(c); $onehot0(c)
"""
# Icarus gets what these mean. It lacks most, takes an unsigned base of all ones for -1, and lets an inner index that is
# out of range reach into the next element.
DEFINED = {
    "c ** d": "3'($signed({1'b0, c}) ** d)",
    "- -b": "-(-b)",
    "bytes[c[0] + 1 +: 2]": "c[0] ? bytes[3:2] : bytes[2:1]",
    "grid[1 + e][c]": "c < 3 ? grid[1 + e][c] : 6'd0",
    "bytes[2][c]": "c < 6 && bytes[2][c]",
    "!!a": "!(!a)",
    "5000000000 > sw": "64'sd5000000000 > sw",
    "c inside {1, 3, [5:6]}": "c == 1 || c == 3 || c >= 5 && c <= 6",
    "a inside {8'b1???_???0, b}": "a ==? 8'b1???_???0 || a == b",
    "b inside {[-40:d]} == e": "(b >= -40 && b <= d) == e",
    "off ^ 0xfeedfacecafe": "off ^ 48'hfeedfacecafe",
}


def random_expressions(seed, count):
    """Half are fully bracketed, and half are chains whose meaning hangs on precedence."""
    rng = random.Random(seed)
    # Icarus takes an unsigned index that has wrapped as a negative one.
    builder = Expressions(rng, [vector for vector in VECTORS if vector.low >= 0], MEMORIES)
    operators = OPERATORS.split()

    def chain():
        terms = [rng.choice(["", "", "", "-", "~", "!", "&", "^"]) + rng.choice(VECTORS).name for _ in range(5)]
        return " ".join(f"{term} {rng.choice(operators)}" for term in terms[1:]) + " " + terms[0]

    return [builder.any(3) if i % 2 else chain() for i in range(count)]


def record(folder):
    (folder / "top.sv").write_text(SOURCE)
    flags = ("--top", "top", "--clock", "clk", "--cycles", CYCLES - 1, "--every", 2, "--backend", "interp")
    Replay(folder)("run", "top.sv", *flags, "-o", "run.ckpt")
    return folder


def claims(folder, expressions):
    """For each expression, another that holds in a cycle only if its bits are then those that Icarus gives."""
    displays = "".join(f'$display("%b", {DEFINED.get(text, text)} );\n' for text in expressions)
    (folder / "icarus.sv").write_text(
        SOURCE.replace("// DISPLAYS", f"always @(posedge clk) begin\n{displays}end")
        + f"module bench; reg clk = 0; top top(clk); initial repeat ({2 * CYCLES}) #1 clk = !clk; endmodule\n"
    )
    run("iverilog", "-g2012", "-gstrict-expr-width", "-o", "icarus.vvp", "icarus.sv", cwd=folder)
    lines = run("vvp", "-n", "icarus.vvp", cwd=folder).stdout.replace("x", "0").split()
    assert len(lines) == CYCLES * len(expressions)
    tables = [
        "".join(f"n == {n} ? 'h{int('1' + bits, 2):x} : " for n, bits in enumerate(lines[i :: len(expressions)]))
        for i in range(len(expressions))
    ]
    return {
        text: f"{{1'b1, $unsigned({text} )}} == ({table}0)" for text, table in zip(expressions, tables, strict=True)
    }


def failures(folder, expressions, backend="interp", together=12):
    def always_holds(claim):
        result = Replay(folder)("find", "run.ckpt", claim, "--all", "--backend", backend, status=None)
        return result.stdout == f"cycles 0 to {CYCLES - 1}\n"

    pairs = list(claims(folder, expressions).items())
    wrong = []
    for group in (pairs[i : i + together] for i in range(0, len(pairs), together)):
        if not always_holds(" && ".join(claim for _, claim in group)):
            wrong += [text for text, claim in group if not always_holds(claim)] or [[text for text, _ in group]]
    return wrong


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return record(tmp_path_factory.mktemp("expressions"))


def test_each_form_means_what_it_does_in_icarus(folder):
    written = [text.strip() for line in WRITTEN.strip().splitlines() for text in line.split(";")]
    assert failures(folder, [*written, *DEFINED]) == []


def test_random_expressions_mean_what_they_do_in_icarus(folder):
    assert failures(folder, random_expressions(0, 240)) == []


def test_every_backend_computes_them(folder, backend):
    assert failures(folder, ["mem[a[3:0]]", "taps[d]", "up[c -: 5]", *random_expressions(1, 5)], backend) == []


def test_a_claim_about_another_expression_fails(folder):
    claim = claims(folder, ["b >>> 1"])["b >>> 1"].replace(">>>", ">>")
    assert Replay(folder)("find", "run.ckpt", f"!({claim})").stdout.startswith("cycle ")


@pytest.mark.parametrize(
    ("expression", "column", "message"),
    [
        ("a +", 4, "expected a value, and the expression ends"),
        ("a = 1", 3, "to compare, write '=='"),
        ("(a", 3, "expected ')'"),
        ("a b", 3, "expected an operator, not 'b'"),
        ("e && cuont", 6, "no signal is named 'cuont'; did you mean 'count'?"),
        ("top.lane[0].unit.q", 1, "did you mean 'lane[0].unit.q'?"),
        ("a[8]", 3, "a has no bit 8, only 0 to 7"),
        ("up[9:4]", 4, "numbered the other way; write [4:9]"),
        ("a[c:0]", 3, "must be a constant"),
        ("a[1][0]", 6, "too many indices"),
        ("mem", 1, "mem is a memory; give an address, as in mem[4]"),
        ("mem[3]", 5, "mem has no address 3, only 4 to 15"),
        ("taps[3]", 6, "only -1 to 2"),
        ("lane[c].unit.q", 6, "must be one constant"),
        ("a == 8'b1x", 6, "compare with ==? or !=?"),
        ("a == 4'd16", 6, "this number needs 5 bits, and its size is 4"),
        ("a == 8'b12", 10, "'2' is not a digit"),
        ("{a, 1}", 5, "needs a size"),
        ("$clog2(a)", 1, "the functions are"),
        ("{65537{e}}", 1, "at most 65536 bits"),
        ("{500{w}} * {500{w}}", 10, "over 262144 operations"),
        ("(" * 501 + "a" + ")" * 501, 502, "at most 500 levels"),
        ("a" + "+a" * 500, 1000, "at most 500 levels"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_an_error_points_at_its_cause(folder, expression, column, message):
    first, quoted, pointer = Replay(folder)("find", "run.ckpt", expression, status=2).stderr.splitlines()
    assert first.startswith(f"error: column {column} of the expression: ")
    assert message in first
    assert quoted[pointer.index("^") :][:5] == expression[column - 1 :][:5]
