#include "harness/programs/recorder.hpp"

#include <cstdio>

#include "harness/core/launch_report.hpp"

namespace samebits {

struct Recorder::State {
  RunSettings settings;
};

Recorder::Recorder(RunSettings settings, emulator::GlobalMemory& /*memory*/)
    : state_(new State{std::move(settings)}) {}
Recorder::~Recorder() = default;

const RunSettings& Recorder::settings() const { return state_->settings; }

void Recorder::allocated(std::uint64_t, std::uint64_t, Memory) {}
void Recorder::releasing(std::uint64_t) {}
void Recorder::uploaded(const DeviceRows&) {}
void Recorder::downloaded(const DeviceRows&) {}
void Recorder::copied(const DeviceRows&, const DeviceRows&) {}
void Recorder::filled(const DeviceRows&) {}
void Recorder::synchronized() {}

std::string Recorder::launch(emulator::Module& module, const emulator::Ptx& /*ptx*/,
                             std::string_view entry, LaunchConfig config,
                             std::span<const Bytes> arguments) {
  LaunchReport report;
  config.schedule = state_->settings.schedule;
  config.detects_races = state_->settings.detects_races;
  config.report = &report;
  try {
    module.launch(entry, config, arguments);
  } catch (const Error& error) {
    fault(entry, error.what());
    throw;
  }
  return report.printed;
}

void Recorder::fault(std::string_view call, std::string_view problem) {
  note(formatted("{}: {}", call, problem));
}

void Recorder::refuse(std::string_view name, std::string_view reason) { fault(name, reason); }

void Recorder::note(std::string_view text) {
  std::fputs(formatted("samebits: {}\n", text).c_str(), stderr);
}

}  // namespace samebits
