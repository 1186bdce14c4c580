// The parts of `samebits run` that follow bytes, each against a model that goes byte by byte.
#include <algorithm>
#include <random>
#include <sstream>

#include "harness/core/launch_report.hpp"
#include "harness/core/text.hpp"
#include "harness/files/traces/trace_reader.hpp"
#include "harness/programs/kernel_profile.hpp"
#include "harness/programs/writers.hpp"
#include "suites/tests/emulator/ptx_runner.hpp"
#include "suites/tests/support.hpp"

namespace samebits {
namespace {

std::vector<ByteRange> ranges_where(const std::vector<bool>& marked) {
  std::vector<ByteRange> ranges;
  for (std::uint64_t at = 0; at < marked.size(); ++at) {
    if (!marked[at]) continue;
    if (at == 0 || !marked[at - 1]) ranges.push_back({at, at});
    ++ranges.back().end;
  }
  return ranges;
}

}  // namespace

TEST_CASE("an access map has what a launch wrote, and what it read before it wrote") {
  constexpr std::size_t size = 3000;
  for (unsigned seed = 0; seed < 30; ++seed) {
    std::mt19937 random(seed);
    Bytes memory(size);
    for (std::byte& byte : memory) byte = static_cast<std::byte>(random());
    const Bytes before = memory;
    std::vector<bool> read(size);
    std::vector<bool> written(size);
    AccessMap map;
    for (int access = 0; access < 60; ++access) {
      const std::size_t count = 1 + (random() % (access % 2 == 0 ? 8 : 200));
      const std::size_t first = random() % (size - count);
      const bool is_store = random() % 2 == 0;
      if (is_store) map.write(first, std::span(memory).subspan(first, count), 0);
      if (!is_store) map.read(first, count);
      for (std::size_t at = first; at < first + count; ++at) {
        if (is_store) memory[at] = static_cast<std::byte>(random());
        if (is_store) written[at] = true;
        if (!written[at]) read[at] = true;
      }
    }
    REQUIRE(map.writes() == ranges_where(written));
    REQUIRE(map.reads() == ranges_where(read));
    for (const ByteRange range : map.reads()) {
      const std::span bytes = std::span(memory).subspan(range.first, range.size());
      map.restore(range.first, bytes);
      REQUIRE(std::ranges::equal(bytes, std::span(before).subspan(range.first, range.size())));
    }
  }
}

TEST_CASE("every kind of access to global memory is mapped, and none to shared memory") {
  emulator::GlobalMemory memory;
  emulator::Module module(emulator::Ptx::parse(emulator::module_with(R"(
      ld.global.u32 %r1, [%rd1];
      st.u32 [%rd1+256], %r1;
      ld.global.u32 %r1, [%rd1+256];
      ld.global.v2.u32 {%r2, %r3}, [%rd0+512];
      red.global.add.u32 [%rd0+640], 1;
      mov.u32 %r4, scratch;
      mad.lo.u32 %r4, %r0, 4, %r4;
      cp.async.ca.shared.global [%r4], [%rd1+768], 4;
      cp.async.wait_all;
      ld.shared.u32 %r1, [%r4];
      setp.eq.u32 %p0, %r0, 5;
      @%p0 st.global.u8 [%rd1+1024], %r1;)")),
                          memory);
  const std::uint64_t out = memory.allocate(2048);
  for (const bool detects_races : {false, true}) {
    AccessMap map;
    LaunchReport report{.accesses = &map};
    module.launch("test",
                  {.block = {32},
                   .schedule = Schedule::forwards,
                   .detects_races = detects_races,
                   .report = &report},
                  emulator::pointer_argument(out));
    const auto at = [&](std::uint64_t first, std::uint64_t count) {
      return ByteRange{out + first, out + first + count};
    };
    CHECK(map.reads() == std::vector{at(0, 128), at(512, 8), at(640, 4), at(768, 128)});
    CHECK(map.writes() == std::vector{at(256, 128), at(640, 4), at(1044, 1)});
  }
}

TEST_CASE("each byte has its last writer") {
  constexpr std::uint64_t size = 200;
  std::mt19937 random(1);
  Writers writers;
  std::vector<std::optional<std::uint64_t>> model(size);
  const auto some_range = [&] {
    const std::uint64_t first = random() % size;
    return ByteRange{first, std::min(size, first + (random() % 40))};
  };
  for (std::uint64_t step = 0; step < 500; ++step) {
    const ByteRange changed = some_range();
    const std::optional<std::uint64_t> writer = step % 5 == 0 ? std::nullopt : std::optional(step);
    if (writer) writers.set(changed, {.step = step});
    if (!writer) writers.erase(changed);
    std::ranges::fill(std::span(model).subspan(changed.first, changed.size()), writer);

    const ByteRange asked = some_range();
    std::vector<std::optional<std::uint64_t>> got;
    writers.visit(asked, [&](ByteRange piece, const Writer& one) {
      got.insert(got.end(), piece.size(), one.step);
    });
    REQUIRE(std::ranges::equal(got, std::span(model).subspan(asked.first, asked.size())));
  }
}

TEST_CASE("a kernel's signature says what its pointers point to") {
  using Types = std::vector<std::optional<DType>>;
  CHECK(pointee_types("_Z3sumPKfiPd") == Types{DType::f32, std::nullopt, DType::f64});
  // void f<float>(Pair<int, float*>, float*)
  CHECK(pointee_types("_Z1fIfEv4PairIiPT_ES2_") == Types{std::nullopt, DType::f32});
  CHECK(pointee_types("plain").empty());
}

TEST_CASE("a step keeps its texts, whatever is in them") {
  const std::string name = "a \"name\" \\ with\nlines";
  const std::string line =
      trace_step_line({.kind = "op", .name = name, .facts = {{"bad", "\x1b\xff"}}});
  CHECK(std::ranges::count(line, '\n') == 1);
  const TraceStep step = parse_trace_step(line, 0).value_or(TraceStep());
  CHECK(step.name == name);
  CHECK(fact(step.facts, "bad") == printable("\x1b\xff"));
}

TEST_CASE("the steps of a long trace can be read in any order", "[slow]") {
  constexpr std::uint64_t count = 70'000;
  std::string text = trace_header_line({});
  for (std::uint64_t i = 0; i < count; ++i)
    text += trace_step_line({.number = i, .kind = "op", .name = std::to_string(i)});
  TraceReader reader(std::make_unique<std::istringstream>(text + trace_end_line(count)), "a trace",
                     [](const TraceStep&) {});
  REQUIRE(reader.size() == count);
  std::mt19937 random(1);
  for (std::uint64_t turn = 0, i = count - 1; turn < 1000; ++turn) {
    REQUIRE(reader.at(i).name == std::to_string(i));
    i = (turn % 2 == 0 ? random() : i + (random() % 20)) % count;
  }
}

}  // namespace samebits
