@0x962f6c5cc52a1b85;
using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("replay::schema::run");

# The metadata of a run file. state/file/records.hpp gives the framing, and docs/reference/run-file.md the whole format.
# Add fields only with higher ordinals: the files of every release must stay readable.

# What one commit adds to the run. The run is the sum of its catalogs.
struct Catalog {
  setup @0 :Setup;  # In the first catalog and no other.
  stretches @1 :List(Stretch);
  injections @2 :List(Injection);
  liveInput @3 :List(LiveInput);
  checkpoints @4 :List(Checkpoint);
  assignments @5 :List(Assignment);
}

struct Setup {
  modelKind @0 :Text;
  modelStart @1 :UInt64;  # Where the heap has the model's stored form.
  modelSize @2 :UInt64;
  fingerprintHigh @3 :UInt64;
  fingerprintLow @4 :UInt64;
  seed @5 :UInt64;
  init @6 :Text;  # "zero", "ones" or "random".
  firstInstance @7 :UInt64;  # The global number of the first instance in this file.
  instances @8 :UInt32;
  forks @9 :List(Fork);  # Those that led to this run, the oldest first.
  shard @10 :UInt32;  # The file holds this one of the shards of a sweep, counted from 0.
  shards @11 :UInt32;  # 0 if it is no shard.
  allInstances @12 :UInt32;  # Of all shards together.
}

# A run was started from another's images. The first checkpoint of the new run includes what the fork changed.
struct Fork {
  parent @0 :Data;  # The other file's path, as it was given.
  cycle @1 :UInt64;
  hasInstance @2 :Bool;  # Whether it took one instance, and not all.
  instance @3 :UInt64;
  parentSeed @4 :UInt64;
  redrawn @5 :Bool;  # Whether the images got a new seed or new numbers, and drew their inputs again.
  edited @6 :Bool;  # Whether the images were carried into another model.
}

# What produced the run from a checkpoint on, up to the next stretch.
struct Stretch {
  from @0 :UInt64;
  interval @1 :UInt64;  # Checkpoints fall on its multiples.
  backend @2 :Text;
  device @3 :Text;
  schedule @4 :Text;
  build @5 :Text;
  maxSize @6 :UInt64;  # The bytes within which the writer keeps the file, or 0.
  isDefault @7 :Bool;  # Whether nobody chose the interval, so that it may grow with the state in use.
}

# A bit that is flipped in every instance that still runs at this cycle. The image at the cycle includes the flip.
struct Injection {
  cycle @0 :UInt64;
  element @1 :Text;
  entry @2 :UInt64;  # Of a memory, counted from 0.
  bit @3 :UInt32;  # From the least significant.
}

# An entry of an input ring, which every instance can receive from this cycle on.
struct LiveInput {
  cycle @0 :UInt64;
  ring @1 :UInt32;
  width @2 :UInt32;
  words @3 :List(UInt32);
}

# Bits that a testbench has set, in those of some instances that still run. They change as this cycle starts, so the image
# at the cycle does not include them. Those of one cycle take effect in their order.
struct Assignment {
  cycle @0 :UInt64;
  element @1 :Text;
  entry @2 :UInt64;  # The first, counted from 0.
  entries @3 :UInt32;
  offset @4 :UInt32;  # In each entry, from its least significant bit.
  width @5 :UInt32;
  firstInstance @6 :UInt64;  # Its global number.
  instances @7 :UInt32;
  values @8 :Data;  # 32-bit words, whole ones for each entry. There is one set for all instances, or one for each.
}

struct Checkpoint {
  cycle @0 :UInt64;  # Of the instances that still run; if none does, of the last to end.
  pageTable @1 :UInt64;  # Where the heap has one 64-bit heap address for each page of each instance.
  entriesStart @2 :UInt64;  # Where the heap has the ring entries since the checkpoint before.
  entriesSize @3 :UInt64;
  running @4 :UInt32;
  failed @5 :UInt32;
  imageHigh @6 :UInt64;  # The three digests of state/image/pages.hpp.
  imageLow @7 :UInt64;
  stateHigh @8 :UInt64;
  stateLow @9 :UInt64;
  historyHigh @10 :UInt64;
  historyLow @11 :UInt64;
  tablesStart @12 :UInt64;  # Where the heap has what the trace tables gained since the checkpoint before.
  tablesSize @13 :UInt64;
}
