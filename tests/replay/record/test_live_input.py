"""What arrives live is logged, so that the run replays with no terminal and no socket."""

import os
import pty
import re
import signal
import socket
import termios

import pytest

FOREVER = 10**15
LOOP = """\
module top(input clk, input rx, output tx, input tck, input tms, input tdi, output reg tdo = 0);
  reg [7:0] edges = 0;
  assign tx = rx;
  always @(posedge tck) {tdo, edges} <= {tdi, edges + 8'd1};
endmodule
"""
UART = '[[uart]]\nname = "console"\nrx = "rx"\ntx = "tx"\ncycles_per_bit = 4\nlive = true\n'
JTAG = '[[jtag]]\nname = "debug"\ntck = "tck"\ntms = "tms"\ntdi = "tdi"\ntdo = "tdo"\nport = {port}\n'


@pytest.fixture
def configure(tmp_path):
    def write(peripheral, **inputs):
        held = "".join(f"{name} = {value}\n" for name, value in inputs.items())
        (tmp_path / "top.sv").write_text(LOOP)
        design = '[design]\ntop = "top"\nsources = ["top.sv"]\n[[clock]]\nport = "clk"\n'
        (tmp_path / "sim.toml").write_text(f"{design}[inputs]\n{held}{peripheral}")
        return "sim.toml"

    return write


def stop(process):
    process.send_signal(signal.SIGTERM)
    assert process.wait() == 2


def test_typed_bytes_are_echoed_and_replayed(replay, configure, start, backend):
    source = configure(UART, tck=0, tms=0, tdi=0)
    keyboard, terminal = pty.openpty()
    modes = termios.tcgetattr(terminal)
    process = start("run", source, "--cycles", FOREVER, "--backend", backend, "-o", "run.ckpt", stdin=terminal)
    assert b"what you type" in process.stderr.readline()
    for keys in (b"a", b"\r\x13\xff"):
        os.write(keyboard, keys)
        assert process.stdout.read(len(keys)) == keys
    stop(process)
    assert termios.tcgetattr(terminal) == modes
    os.close(keyboard)
    os.close(terminal)

    cycle = replay.digests("run.ckpt")[0]
    assert replay("resume", "run.ckpt", "--cycles", cycle + 5000, stdin=b"more").stdout == "more"
    assert os.fsencode(replay("log", "run.ckpt", "console").stdout) == b"a\r\x13\xffmore"
    assert replay.json("verify", "run.ckpt")["ok"]


def test_sources_that_are_bisected_get_the_logged_bytes(replay, configure):
    source = configure(UART, tck=0, tms=0, tdi=0)
    assert replay("run", source, "--cycles", 5000, "--backend", "interp", "-o", "run.ckpt", stdin=b"hi").stdout == "hi"
    assert replay.json("bisect", "run.ckpt", source, "--backend", "interp")["setup"] == []


def connect(process):
    port = int(re.search(rb"debug: listening on 127\.0\.0\.1:(\d+)", process.stderr.readline())[1])
    return socket.create_connection(("127.0.0.1", port), timeout=60)


def test_a_socket_is_answered_and_replayed(replay, configure, start):
    source = configure(JTAG.format(port=0), rx=1)
    process = start("run", source, "--cycles", FOREVER, "--backend", "interp", "--every", 1000, "-o", "run.ckpt")
    with connect(process) as client:
        for commands, reply in ((b"R", b"0"), (b"15R", b"1"), (b"04R", b"0")):
            client.sendall(commands)
            assert client.recv(1) == reply
    stop(process)

    process = start("resume", "run.ckpt", "--cycles", FOREVER, "--backend", "interp")
    with connect(process) as client:
        client.sendall(b"15R")
        client.shutdown(socket.SHUT_WR)
        assert client.recv(1) == b"1"
    stop(process)

    assert replay("log", "run.ckpt", "debug").stdout == "0101"
    assert replay.show("run.ckpt", replay.digests("run.ckpt")[0] - 1, "edges") == {"edges": 3}
    assert not replay.json("bisect", "run.ckpt")["diverged"]


def test_a_port_in_use_replaces_nothing(replay, configure, tmp_path):
    replay("run", configure(""), "--cycles", 3, "-o", "run.ckpt")
    precious = (tmp_path / "run.ckpt").read_bytes()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        source = configure(JTAG.format(port=taken.getsockname()[1]), rx=1)
        result = replay("run", source, "--cycles", 10, "-o", "run.ckpt", "--force", status=2)
    assert "cannot listen on 127.0.0.1" in result.stderr
    assert (tmp_path / "run.ckpt").read_bytes() == precious
