import pytest

SOURCE = """
module tb;
  bit clk;
  int n;
  always #5 clk = !clk;
  always @(posedge clk) begin
    n <= n + 1;
    assert (n < 2) else $display("immediate");
    unique case (n) 0, 1, 2, 3: ; endcase
    if (n == 5) $finish;
  end
  assert property (@(posedge clk) n < 3) else $display("concurrent");
  assert #0 (n < 4) else $display("deferred");
  initial expect (@(posedge clk) ##1 n == 1) $display("expected");
endmodule
"""


@pytest.mark.parametrize("words", [("--no-assert",), ("-D", "REPLAY_NO_ASSERT"), ("-f", "list.f")])
def test_assertions_and_unique_checks_can_be_left_out(replay, tmp_path, words):
    (tmp_path / "tb.sv").write_text(SOURCE)
    (tmp_path / "list.f").write_text("--no-assert\n")
    checked = replay("run", "tb.sv")
    assert set(checked.stdout.split()) == {"immediate", "concurrent", "deferred", "expected"}
    assert "unique" in checked.stderr
    result = replay("run", "tb.sv", *words)
    assert result.stdout == "expected\n"
    assert "unique" not in result.stderr
