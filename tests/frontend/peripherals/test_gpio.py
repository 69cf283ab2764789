from harness.player import write_config


def test_changes_arrive_in_their_cycles_and_edges_are_logged(replay, tmp_path):
    design = "module top(input clk, input [11:4] pins, output reg [3:0] late = 0);"
    design += "always @(posedge clk) late <= pins[11:8]; endmodule"
    tables = """
        [inputs]
        "pins[7:4]" = 3
        [[gpio]]
        name = "in"
        watch = "pins"
        drive = "pins[11:8]"
        changes = [{cycle = 0, value = 1}, {cycle = 5, value = 6}, {cycle = 6, value = "4'hc"}, {cycle = 9, value = 12}]
        [[gpio]]
        name = "out"
        watch = "late"
    """
    replay("run", write_config(tmp_path, design, tables), "--cycles", 20, "--backend", "interp", "-o", "run.ckpt")
    heading = "cycle,value,rose,fell\n"
    assert replay("log", "run.ckpt", "in").stdout == heading + "0,0x13,0x13,0x00\n5,0x63,0x60,0x10\n6,0xc3,0x80,0x20\n"
    assert replay("log", "run.ckpt", "out").stdout == heading + "1,0x1,0x1,0x0\n6,0x6,0x6,0x1\n7,0xc,0x8,0x2\n"
