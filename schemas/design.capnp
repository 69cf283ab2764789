# The body of a design file: a finished netlist. design/netlist/netlist.hpp says what each part means, and
# design/passes/validate.cpp what a reader requires of it. A net is an index into Design.cells.
# Fields are only ever added, with higher ordinals.
@0xba0834ddfe7ec5d6;

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("replay::design_schema");

struct Bits {
  width @0 :UInt32;
  words @1 :List(UInt32);  # The least significant first, and as many as the width needs.
}

struct Origin {
  scope @0 :UInt32;
  file @1 :UInt32;
  line @2 :UInt32;
}

struct Numbering {
  lowest @0 :Int32;
  ascending @1 :Bool;
}

struct Scope {
  path @0 :Text;
  module @1 :Text;
  origin @2 :Origin;
}

struct Cell {
  op @0 :UInt8;  # replay::Op
  width @1 :UInt32;
  index @2 :UInt32;
  args @3 :List(UInt32);
  origin @4 :Origin;
}

struct Dimension {
  left @0 :Int32;
  right @1 :Int32;
  packed @2 :Bool;
}

# A `type` is 0 for plain bits, and otherwise counts from 1 in Design.types. That of a member comes before its owner.
struct Member {
  name @0 :Text;
  offset @1 :UInt32;
  width @2 :UInt32;
  isSigned @3 :Bool;
  dimensions @4 :List(Dimension);
  type @5 :UInt32;
}

struct Enumerator {
  name @0 :Text;
  value @1 :Bits;
}

struct DataType {
  members @0 :List(Member);
  enumerators @1 :List(Enumerator);
  kind @2 :UInt8;  # replay::DataType::Kind
  contents @3 :List(Member);
}

struct Signal {
  name @0 :Text;
  net @1 :UInt32;
  numbering @2 :Numbering;
  origin @3 :Origin;
  isSigned @4 :Bool;
  dimensions @5 :List(Dimension);
  type @6 :UInt32;
}

struct Register {
  name @0 :Text;
  initial @1 :Bits;
  defined @2 :Bits;
  numbering @3 :Numbering;
  origin @4 :Origin;
}

struct Target {
  reg @0 :UInt32;
  offset @1 :UInt32;
}

struct Trigger {
  net @0 :UInt32;
  rising @1 :Bool;
}

struct AsyncLoad {
  active @0 :UInt32;
  value @1 :UInt32;
}

struct Flop {
  target @0 :Target;
  trigger @1 :Trigger;
  data @2 :UInt32;
  loads @3 :List(AsyncLoad);
}

struct Latch {
  target @0 :Target;
  enable @1 :UInt32;
  data @2 :UInt32;
}

struct WritePort {
  trigger @0 :Trigger;
  entry @1 :UInt32;
  data @2 :UInt32;
  mask @3 :UInt32;
}

struct Memory {
  name @0 :Text;
  width @1 :UInt32;
  depth @2 :UInt64;
  base @3 :Int64;
  initial @4 :List(UInt32);
  defined @5 :List(UInt32);
  writes @6 :List(WritePort);
  origin @7 :Origin;
  isSigned @8 :Bool;
  dimensions @9 :List(Dimension);
  type @10 :UInt32;
  isSparse @11 :Bool;  # This and the next three need version 2 of the format.
  isCleared @12 :Bool;
  pieces @13 :List(MemoryPiece);
  isVariable @14 :Bool;
}

struct MemoryPiece {
  firstWord @0 :UInt64;
  initial @1 :List(UInt32);
  defined @2 :List(UInt32);
}

struct Ring {
  name @0 :Text;
  kind @1 :UInt8;  # replay::RingKind
  printed @2 :Bool;
}

struct Field {
  name @0 :Text;
  width @1 :UInt32;
  isSigned @2 :Bool;
}

struct Emit {
  ring @0 :UInt32;
  trigger @1 :Trigger;
  enable @2 :UInt32;
  hasPayload @3 :Bool;
  payload @4 :UInt32;
  fields @5 :List(Field);
  format @6 :Text;
  ending @7 :UInt8;  # replay::Ending
  reason @8 :Text;
  origin @9 :Origin;
  whenSettled @10 :Bool;
  isVerbatim @11 :Bool;  # Needs version 2.
}

struct InputRing {
  name @0 :Text;
  width @1 :UInt32;
  cycles @2 :List(UInt64);    # Of the preset entries.
  payloads @3 :List(UInt32);  # End to end, each in whole words.
}

struct Input {
  reg @0 :UInt32;
  value @1 :UInt32;
}

struct Clock {
  reg @0 :UInt32;
  halfPeriod @1 :UInt64;
  phase @2 :UInt64;
}

struct Loop {
  registers @0 :List(UInt32);
  signals @1 :List(UInt32);
}

struct CoverPoint {
  name @0 :Text;
  unused @1 :UInt32;
  origin @2 :Origin;
  inTable @3 :Bool;  # Always true.
}

struct TableColumn {
  name @0 :Text;
  width @1 :UInt32;
  labels @2 :List(Text);
}

struct TableHeading {
  name @0 :Text;
  columns @1 :List(TableColumn);
}

struct Tally {
  table @0 :UInt32;
  trigger @1 :Trigger;
  enable @2 :UInt32;
  key @3 :UInt32;
}

struct LiveLink {
  kind @0 :UInt8;  # replay::LiveLink::Kind
  name @1 :Text;
  inputRing @2 :UInt32;
  hasReplyRing @3 :Bool;
  replyRing @4 :UInt32;
  port @5 :UInt16;
}

struct SourceLine {
  file @0 :UInt32;
  line @1 :UInt32;
  text @2 :Text;
}

struct ScriptWait {
  reg @0 :UInt32;
  count @1 :UInt32;
  text @2 :Text;
}

struct Variable {
  name @0 :Text;
  home @1 :UInt8;  # replay::Processes::Variable::Home
  index @2 :UInt32;
  width @3 :UInt32;
  count @4 :UInt32;
  watch @5 :UInt32;
  isReversed @6 :Bool;
  hasHandles @7 :Bool;
}

struct Reason {
  instruction @0 :UInt32;
  text @1 :Text;
}

# A list of words holds rows end to end, each with the members of its struct in their order.
struct Processes {
  code @0 :List(UInt32);       # machine::Instruction
  origins @1 :List(UInt32);    # Origin
  reasons @2 :List(Reason);
  functions @3 :List(UInt32);  # machine::Function
  operands @4 :List(UInt32);   # machine::Operand
  constants @5 :List(UInt32);
  scopes @6 :List(UInt32);     # machine::Scope
  variables @7 :List(Variable);
  starts @8 :List(UInt32);     # Processes::Start
  inputs @9 :List(UInt32);     # Processes::Input
  senses @10 :List(UInt32);    # Processes::Sense
  samples @11 :List(UInt32);   # Processes::Sample
  memory @12 :UInt32;
  heap @13 :UInt32;
  watches @14 :UInt32;
  watchCount @15 :UInt32;
  arena @16 :UInt32;
  displaySite @17 :UInt32;
  warningSite @18 :UInt32;
  fileSite @19 :UInt32;
  precision @20 :UInt32;
  runsDry @21 :Bool;
  watchesBoxes @22 :Bool;
  lasts @23 :Bool;
  isBusy @24 :Bool;
  clocksAreLate @25 :Bool;
  time @26 :UInt32 = 0xffffffff;  # A net, unless it is that.
}

# design/netlist/boundary.hpp says what each part of these means.
struct DpiArgument {
  type @0 :List(UInt32);  # DpiType
  isRead @1 :Bool;
  isWritten @2 :Bool;
}

struct DpiRoutine {
  name @0 :Text;
  isExport @1 :Bool;
  isTask @2 :Bool;
  isContext @3 :Bool;
  resultKind @4 :UInt32;
  resultSize @5 :UInt32;
  arguments @6 :List(DpiArgument);
}

struct DpiExport {
  routine @0 :UInt32;
  scope @1 :Text;
}

struct HarnessPin {
  name @0 :Text;
  width @1 :UInt32;
  offset @2 :UInt32;
}

struct VpiSlot {
  name @0 :Text;
  access @1 :UInt8;
  offset @2 :UInt64;
  width @3 :UInt32;
  count @4 :UInt32;
}

struct NamedText {
  name @0 :Text;
  text @1 :Text;
}

struct HostSetup {
  driver @0 :UInt8;
  inputs @1 :List(HarnessPin);
  reach @2 :List(VpiSlot);
  timescale @3 :Text;
  top @4 :Text;
  defines @5 :List(NamedText);
  parameters @6 :List(NamedText);
  folders @7 :List(Text);
}

struct Boundary {
  setup @0 :HostSetup;
  routines @1 :List(DpiRoutine);
  scopes @2 :List(Text);
  exports @3 :List(DpiExport);
  outputs @4 :List(HarnessPin);
  precision @5 :UInt32;
  unit @6 :UInt32;
}

struct StoredFile {
  name @0 :Text;
  contents @1 :List(Data);  # In pieces, since one holds less than 512 MiB.
  isMissing @2 :Bool;
}

struct FileUse {
  target @0 :Text;
  given @1 :UInt32;
}

struct Test {
  name @0 :Text;
  plusargs @1 :List(Text);
  loads @2 :List(FileUse);
  files @3 :List(FileUse);
}

struct FileRead {
  pattern @0 :Text;
  source @1 :Text;
}

# state/image/invocation.hpp says what each part means.
struct Invocation {
  plusargs @0 :List(Text);
  files @1 :List(StoredFile);
  given @2 :List(StoredFile);
  loads @3 :List(FileUse);
  tests @4 :List(Test);
  reads @5 :List(FileRead);
  folders @6 :List(Text);
}

struct Design {
  top @0 :Text;
  tickFemtoseconds @1 :UInt64;
  files @2 :List(Text);
  scopes @3 :List(Scope);
  cells @4 :List(Cell);
  constants @5 :List(Bits);
  signals @6 :List(Signal);
  registers @7 :List(Register);
  flops @8 :List(Flop);
  latches @9 :List(Latch);
  memories @10 :List(Memory);
  loops @11 :List(Loop);
  covers @12 :List(CoverPoint);
  clocks @13 :List(Clock);
  inputs @14 :List(Input);
  outputs @15 :List(UInt32);
  rings @16 :List(Ring);
  emits @17 :List(Emit);
  inputRings @18 :List(InputRing);
  liveLinks @19 :List(LiveLink);
  lines @20 :List(SourceLine);
  tables @21 :List(TableHeading);
  tallies @22 :List(Tally);
  stimulusStamp @23 :Text;  # A digest by which to know the VCD stimulus again, so that no output replaces it.
  warnings @24 :List(Text);
  scriptWaits @25 :List(ScriptWait);
  endOfDump @26 :UInt64 = 0xffffffffffffffff;
  types @27 :List(DataType);
  processes @28 :Processes;  # This and the rest are absent from version 1.
  invocation @29 :Invocation;
  split @30 :Split;
  boundary @31 :Boundary;
}

# If the first Design of a file has this, more follow, which hold only the next piece of each of these lists.
struct Split {
  pieceItems @0 :UInt32;  # A piece has so many items of each list, or all that are left.
  scopes @1 :UInt32;  # This and the rest are the lengths of the whole lists.
  cells @2 :UInt32;
  constants @3 :UInt32;
  signals @4 :UInt32;
  registers @5 :UInt32;
  flops @6 :UInt32;
  lines @7 :UInt32;
}
