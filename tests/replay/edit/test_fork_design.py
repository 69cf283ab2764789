"""`fork --design` carries a checkpoint into an edited design."""

from designs.sweep import INPUTS, SOURCE
from harness.player import write_config

INTERP = ("--backend", "interp")
BEFORE = """module top(input clk);
    reg [7:0] count = 0;
    reg [7:0] gone = 0;
    reg [7:0] grows = 0;
    reg [39:0] shrinks = 0;
    reg [7:2] pc = 0;
    reg [7:0] mem [0:3];
    reg [7:0] array [0:1];
    always @(posedge clk) begin
        count <= count + 1;
        {gone, grows, shrinks, pc} <= {count, count, {5{count}}, count[5:0]};
        mem[count[1:0]] <= count;
        array[count[0]] <= count;
        if (count == 3) $display("booted");
    end
endmodule"""
AFTER = """module top(input clk, input resetn, input [7:0] level);
    reg [7:0] count = 0;
    reg [7:0] fresh = 8'h5a;
    reg [7:0] loose;
    reg [35:0] grows = '1;
    reg [11:0] shrinks = 0;
    reg [7:0] pc = 0;
    reg [19:0] mem [2:5];
    reg [7:0] array [0:1];
    reg [7:0] through;
    always_latch if (!clk) through = count + level;
    always @(posedge clk or negedge resetn)
        if (!resetn) {count, array[0], array[1]} <= 0;
        else {count, array[0], array[1]} <= {count + 8'd2, array[1], array[0]};
    always @(posedge clk) begin
        {fresh, loose, grows, shrinks, pc} <= {fresh, loose, grows, shrinks, pc};
        mem[count[1:0] + 3'd2] <= count;
        if (count == 34) $display("fixed");
    end
endmodule"""
AFTER_INPUTS = '[[reset]]\nport = "resetn"\nactive = "low"\ncycles = 4\n[inputs]\nlevel = 100\n'


def test_state_goes_by_name_and_the_changes_are_listed(replay, tmp_path, backend):
    flips = ("--inject", "gone[0]@35", "--inject", "mem[3][7]@31")
    replay("run", write_config(tmp_path, BEFORE), "--cycles", 32, "--init", "ones", "-o", "run.ckpt", *flips, *INTERP)
    config = write_config(tmp_path, AFTER, AFTER_INPUTS)
    notes = replay("fork", "run.ckpt", "--at", 30, "--design", config, "-o", "new.ckpt").stderr.splitlines()
    assert [line for line in notes if line.startswith(("added", "dropped", "resized"))] == [
        *(f"added {name}: 8 bits" for name in ("fresh", "level", "loose")),
        "added resetn: 1 bit",
        "added through: 8 bits",
        "dropped gone: 8 bits",
        "resized array: 2 registers of 8 bits, was entries 0 to 1 of 8 bits",
        "resized grows: 36 bits, was 8 bits",
        "resized mem: entries 2 to 5 of 20 bits, was entries 0 to 3 of 8 bits",
        "resized pc: 8 bits, was 6 bits",
        "resized shrinks: 12 bits, was 40 bits; bits that were set are lost",
        "dropped injection gone[0]@35",
    ]
    assert replay.show("new.ckpt", 30, "*") == {
        **{"clk": 0, "resetn": 1, "level": 100, "through": 130, "count": 30, "fresh": 0x5A, "loose": 0xFF},
        **{"grows": 29, "shrinks": 0x1D1D & 0xFFF, "pc": 29 << 2, "array[0]": 28, "array[1]": 29},
        **{"mem[2]": 26, "mem[3]": 27, "mem[4]": 0xFFFFF, "mem[5]": 0xFFFFF},
    }
    assert replay("resume", "new.ckpt", "--cycles", 40, "--backend", backend).stdout == "fixed\n"
    assert replay.show("new.ckpt", 40, "count", "mem[3]") == {"count": 50, "mem[3]": 27 + 128}
    assert replay.json("verify", "new.ckpt", *INTERP)["ok"]
    assert replay.json("info", "new.ckpt")["forks"][0]["edited"]

    replay("fork", "new.ckpt", "--at", 31, "--design", write_config(tmp_path, BEFORE), "-o", "back.ckpt")
    assert replay.show("back.ckpt", 31, "array", "pc") == {"array[0]": 29, "array[1]": 28, "pc": 29}


def test_an_edit_that_changes_nothing_changes_no_digest_and_endings_keep_their_cause(replay, sweep, tmp_path):
    replay("run", sweep, "--cycles", 70, "--instances", 4, "--init", "random", "-o", "run.ckpt", *INTERP, status=1)
    config = write_config(tmp_path, "\n" + SOURCE, INPUTS)
    assert "all state was carried" in replay("fork", "run.ckpt", "--design", config, "-o", "same.ckpt").stderr
    assert replay.digests("same.ckpt") == replay.digests("run.ckpt")

    more = SOURCE.replace("    status <=", '    if (count == 500) $fatal(0, "other");\n    status <=')
    replay("fork", "run.ckpt", "--design", write_config(tmp_path, more, INPUTS), "-o", "more.ckpt")
    before, now = (replay.json("info", name) for name in ("run.ckpt", "more.ckpt"))
    assert now["history"] == before["history"]
    for old, new in zip(before["endings"], now["endings"], strict=True):
        assert (new["reason"], int(new["source"][-2:])) == (old["reason"], int(old["source"][-2:]) + 1)

    fixed = write_config(tmp_path, SOURCE.replace("$fatal(0, ", "$display("), INPUTS)
    refused = replay("fork", "run.ckpt", "--design", fixed, "-o", "fixed.ckpt", status=2)
    assert "instance 3 ended in cycle 57, by $fatal" in refused.stderr
    replay("fork", "run.ckpt", "--at", 57, "--design", fixed, "-o", "fixed.ckpt")
    assert "3: gave up" in replay("resume", "fixed.ckpt", "--cycles", 70, *INTERP).stdout


def test_hdl_files_serve_as_the_design_and_a_fork_may_fan_out_too(replay, sample, tmp_path):
    replay("run", sample, "--cycles", 10, "-o", "run.ckpt", *INTERP)
    (tmp_path / "a.sv").write_text("module step(output [31:0] by); assign by = `BY; endmodule")
    (tmp_path / "b.sv").write_text("""module top(input clk);
        reg [31:0] count = 0;
        wire [31:0] by;
        wire [63:0] id;
        step step(by);
        replay_identity me(.instance_number(id), .cycle(), .seed());
        always @(posedge clk) count <= count + by + id;
    endmodule""")
    hdl = ("a.sv", "b.sv", "--top", "top", "--clock", "clk", "-D", "BY=5")
    notes = replay("fork", "run.ckpt", "--instances", 3, "-o", "new.ckpt", "--design", *hdl).stderr
    assert "dropped ring display" in notes
    replay("resume", "new.ckpt", "--cycles", 12, *INTERP)
    assert [replay.show("new.ckpt", 12, "count", instance=i)["count"] for i in range(3)] == [20, 22, 24]


def test_a_dump_and_a_script_go_on_from_the_right_place(replay, tmp_path):
    def configure(values, text):
        changes = "".join(f"#{10 * cycle}\nb{value:b} !\n" for cycle, value in values.items())
        header = "$timescale 1ns $end $scope module tb $end $var wire 8 ! a $end $upscope $end $enddefinitions $end"
        (tmp_path / "in.vcd").write_text(f"{header}\n{changes}")
        (tmp_path / "text").write_text(text)
        uart = '[[uart]]\nname = "console"\nrx = "rx"\ntx = "tx"\ncycles_per_bit = 4\ninput = "text"\n'
        source = "module top(input clk, input [7:0] a, input rx, output tx); assign tx = rx; endmodule"
        return write_config(tmp_path, source, f'{uart}[stimulus]\nvcd = "in.vcd"\n')

    replay("run", configure({0: 1, 40: 2, 300: 3}, "abc"), "--cycles", 70, "-o", "run.ckpt", *INTERP)
    edited = configure({**{cycle: cycle + 1 for cycle in range(72)}, 300: 9}, "abXYZ")
    assert "changed input ring $stimulus" in replay("fork", "run.ckpt", "--design", edited, "-o", "new.ckpt").stderr
    assert replay("resume", "new.ckpt", "--cycles", 400, *INTERP).stdout == "abXYZ"  # "a" takes cycles 40 to 80.
    assert [replay.show("new.ckpt", at, "a")["a"] for at in (70, 71, 72, 300, 301)] == [70, 71, 72, 72, 9]
