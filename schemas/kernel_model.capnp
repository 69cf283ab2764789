@0xd3a1c6f05b7e4982;
using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("replay::schema::kernel_model");

# What a run file keeps of a simulation with its own kernels: enough to read its checkpoints and rings, and to know its
# source again. It has no source, since that is native code. The eight bytes "RPLYKRNL" come before the message.
# Add fields only with higher ordinals.

struct Model {
  regions @0 :List(Region);
  rings @1 :List(Ring);
  parts @2 :List(Part);  # The model's digest is that of theirs.
  arithmetic @3 :UInt8;  # 0 for strict, 1 with contraction, 2 with fast maths.
  poisons @4 :Bool;  # Whether scratch regions are poisoned before each cycle.
  cycleWords @5 :UInt64;  # The sizes of the regions that each launch takes, summed over a cycle.
}

struct Region {
  name @0 :Text;
  numeric @1 :UInt8;  # 1 for unsigned integers, 2 for signed ones, 3 for real numbers.
  width @2 :UInt32;
  shape @3 :List(UInt64);
  scratch @4 :Bool;
  source @5 :Text;
}

struct Ring {
  name @0 :Text;
  region @1 :UInt32;
  fields @2 :List(Text);  # One for each number of an entry.
  printed @3 :Bool;
}

# The description itself, a source file, a header or an array.
struct Part {
  name @0 :Text;
  digestHigh @1 :UInt64;
  digestLow @2 :UInt64;
}
