@0x962f6c5cc52a1b85;
using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("replay::schema::run");
