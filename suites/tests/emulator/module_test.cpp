// Parsing a module, its variables, and the memory that it is loaded into.
#include "harness/emulator/exec/memory.hpp"
#include "suites/tests/emulator/ptx_runner.hpp"
#include "suites/tests/support.hpp"

namespace samebits::emulator {
namespace {

constexpr std::string_view store_seven = "st.global.u32 [%rd1], 7;";

TEST_CASE("Variables last from launch to launch and each load has its own") {
  const auto ptx =
      Ptx::parse(module_with("atom.global.add.u32 %r1, [count], 1; st.global.u32 [%rd1], %r1;",
                             ".global .u32 count = 5;"));
  GlobalMemory memory;
  Module first(ptx, memory);
  CHECK(run_test(first, memory) == Words{5});
  std::uint64_t address = 0;
  {
    Module second(ptx, memory);
    CHECK(run_test(first, memory) == Words{6});
    CHECK(run_test(second, memory) == Words{5});
    address = second.variable("count").address;
    CHECK(words_at(memory, address, 1) == Words{6});
  }
  CHECK(memory.find(address, 4) == nullptr);
  CHECK(ptx->global_names() == std::vector<std::string>{"count"});
  CHECK_FAILS(NotModelled, first.variable("absent"), "'absent'");
}

TEST_CASE("A variable may hold the address of another") {
  const std::string variables = R"(
      .const .u32 values[3] = {10, 20, 30};
      .global .u64 table[3] = {generic(values)+4, values, generic(table)};
      .global .align 8 .u8 packed[9] = {0xFF(generic(values)+8), 0xFF00(generic(values)+8),
          0xFF0000(generic(values)+8), 0xFF000000(generic(values)+8),
          0xFF00000000(generic(values)+8), 0xFF0000000000(generic(values)+8),
          0xFF000000000000(generic(values)+8), 0xFF00000000000000(generic(values)+8), 1};
      .func method() { ret; }
      .global .u64 methods[1] = {method};
      .global .u64 object = generic(methods);)";
  const auto through = [&](const std::string& load) {
    return run_body(load + "ld.u32 %r1, [%rd2]; st.global.u32 [%rd1], %r1;", 1, variables);
  };
  CHECK(through("ld.global.u64 %rd2, [table];") == Words{20});
  CHECK(through("ld.global.u64 %rd3, [table+16]; ld.u64 %rd2, [%rd3+8];") == Words{10});
  CHECK(through("ld.global.u64 %rd2, [packed];") == Words{30});
  CHECK_FAILS(NotModelled, through("ld.global.u64 %rd2, [object];"), "does not model 'method'");
}

TEST_CASE("An unknown declaration or attribute refuses only the kernels that need it") {
  const auto ptx = Ptx::parse(module_with(store_seven, R"(
      .entry vectors(.param .u32 n) .pragma "nounroll"; { .reg .v4 .f32 %v; { ret; } }
      .entry clusters() .reqnctapercluster 2, 1, 1 { ret; }
      .entry textures(.param .texref image) { ret; }
      .func helper() { .reg .v2 .f32 %v; ret; }
      .entry caller() { call helper; }
      .global .attribute(.unified(1, 2)) .u32 odd;
      .entry reader() { .reg .b32 %r; ld.global.u32 %r, [odd]; }
      .entry advised() .maxnreg 32 .minnctapersm 2 { ret; })"));
  GlobalMemory memory;
  Module module(ptx, memory);
  CHECK(run_test(module, memory) == Words{7});
  CHECK(module.kernel("advised").parameters.empty());
  CHECK_FAILS(NotModelled, module.kernel("vectors"), "kernel 'vectors': PTX line 4");
  CHECK_FAILS(NotModelled, module.kernel("clusters"), "'.reqnctapercluster'");
  CHECK_FAILS(NotModelled, module.launch("caller", {}, {}), "'.v2'");
  CHECK_FAILS(NotModelled, module.launch("reader", {}, {}), "'odd'");
  CHECK(ptx->unsupported("test").empty());
  CHECK(ptx->unsupported("clusters").at(0).ptx_line == 5);
  CHECK(ptx->unsupported("reader").at(0).instruction == "ld.global.u32");

  // A GPU needs only the signature.
  CHECK(ptx->kernel("vectors").parameters.at(0).size == 4);
  CHECK_FAILS(NotModelled, ptx->kernel("textures"), "'.texref'");
  CHECK_FALSE(ptx->global_names().has_value());
  CHECK_FAILS(NotModelled, ptx->lint_sites(), "'.v4'");
}

TEST_CASE("An instruction that is newer than the target is refused") {
  const auto for_target = [](std::string_view target) {
    return Ptx::parse(formatted(
        ".target {}\n.entry k() {{ .reg .b32 %r; redux.sync.add.u32 %r, %r, -1; }}", target));
  };
  CHECK(for_target("sm_90a, debug")->target() == 90);
  GlobalMemory memory;
  CHECK(Module(for_target("sm_80"), memory).kernel("k").entry == "k");
  CHECK_FAILS(NotModelled, Module(for_target("sm_75"), memory).kernel("k"),
              "it needs sm_80, and the module's .target is sm_75");
}

TEST_CASE("Kernels reach host memory only while it is admitted") {
  Words host(64);
  const std::span bytes = std::as_writable_bytes(std::span(host));
  GlobalMemory memory;
  Module module(Ptx::parse(module_with("st.u32 [%rd1], %r0;")), memory);
  const std::uint64_t address = memory.admit(bytes.first(160));
  const auto launch = [&](std::uint32_t threads) {
    module.launch("test", {.block = {threads}}, pointer_argument(address));
  };
  launch(40);
  CHECK(Words(host.begin() + 38, host.begin() + 41) == Words{38, 39, 0});
  CHECK_FAILS(KernelFault, launch(41), "thread 40");
  CHECK_FAILS(CannotRun, memory.admit(bytes.subspan(159)), "taken");
  memory.admit(bytes.subspan(160));
  memory.release(address);
  CHECK_FAILS(KernelFault, launch(1), "in no global allocation");
  CHECK(memory.find(address + 160, 96) == &bytes[160]);
}

TEST_CASE("Views share one table and keep the allocations of their moment") {
  GlobalMemory memory;
  const std::uint64_t address = memory.allocate(4);
  const GlobalMemory::View view(memory);
  CHECK(&GlobalMemory::View(memory).space() == &view.space());
  memory.release(address);
  memory.release(address);
  CHECK(memory.find(address, 4) == nullptr);
  CHECK(*view.space().find(address, 4) == poison);
  const std::uint64_t next = memory.allocate(4);
  CHECK(memory.allocate(4) != next);
}

}  // namespace
}  // namespace samebits::emulator
