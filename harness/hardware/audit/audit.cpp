#include "harness/hardware/audit/audit.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>

#include "harness/core/children.hpp"
#include "harness/core/machine.hpp"
#include "harness/core/quantities.hpp"
#include "harness/core/text.hpp"
#include "harness/hardware/audit/audited_gpu.hpp"
#include "harness/hardware/audit/record_file.hpp"
#include "harness/hardware/audit/state_transfer.hpp"

namespace samebits {
namespace {

std::string replay_command(const AuditRequest& request, const AuditRecord& record,
                           const Discrepancy& found) {
  std::string devices = record.device.uuid;
  if (found.name.starts_with(state_transfer_op) && record.resumed_from != devices)
    devices += "," + record.resumed_from;
  std::vector<std::string> words{request.program, "audit", found.name, "--devices", devices};
  const auto add = [&](const char* flag, const std::string& value) {
    words.insert(words.end(), {flag, value});
  };
  for (const Path& suite : request.suites) add("--suite", absolute(suite));
  if (!request.emulate.empty()) {
    add("--emulate", join(request.emulate, ","));
    add("--host", request.host);
  }
  if (record.injected) add("--inject", std::string(name_of(*record.injected)));
  add("--streams", std::to_string(request.streams));
  add("--repeat", "20");
  add("--out", "replay");
  return join(words, " ", shell_word);
}

class Audit {
 public:
  Audit(const AuditRequest& request, const AuditListener& listener)
      : request_(request),
        listener_(listener),
        workload_(request.suites, request.filters),
        gpus_(request.emulate.empty()
                  ? visible_gpus(request.devices, request.timeout_seconds)
                  : emulated_gpus(request.emulate, request.devices, request.host)) {}

  std::vector<AuditRecord> run() {
    for (const AuditedGpu& gpu : gpus_) {
      if (gpu.device.cap) prepare(*gpu.device.cap);
      records_.push_back({.host = request_.host,
                          .device = gpu.device,
                          .build = request_.build,
                          .suite = workload_.digest(),
                          .injected = request_.settings.injection,
                          .started = started_,
                          .streams = request_.streams});
    }
    for (std::size_t i = 0; i < gpus_.size(); ++i) {
      if (!gpus_[i].problem.empty()) conclude(i, gpus_[i].problem);
    }
    std::vector<AuditRecord> pending;
    for (const std::size_t index : without_error()) pending.push_back(records_[index]);
    listener_.on_start(pending);
    run_cases(save_states());
    return records_;
  }

 private:
  [[nodiscard]] std::uint64_t memory_at(std::int64_t cap) const {
    return request_.streams * std::ranges::max(cases_.at(cap), {}, &AuditCase::memory).memory();
  }

  /// The answers are computed once for all the GPUs that share a cap.
  void prepare(std::int64_t cap) {
    if (cases_.contains(cap)) return;
    cases_[cap] = workload_.cases_for(cap);
    if (memory_at(cap) <= request_.memory) return;
    throw BadInput("at cap {}, {} need {} of GPU memory, and --memory allows {}", cap,
                   counted(request_.streams, "stream"), bytes_text(memory_at(cap)),
                   bytes_text(request_.memory));
  }

  [[nodiscard]] std::vector<std::size_t> without_error() const {
    std::vector<std::size_t> indices;
    for (std::size_t i = 0; i < records_.size(); ++i) {
      if (records_[i].error.empty()) indices.push_back(i);
    }
    return indices;
  }

  [[nodiscard]] std::int64_t cap_of_gpu(std::size_t index) const {
    return gpus_[index].device.cap.value_or(0);
  }

  void conclude(std::size_t index, const std::string& error) {
    AuditRecord& record = records_[index];
    record.error = error;
    record.seconds = stopwatch_.seconds();
    for (Discrepancy& found : record.discrepancies)
      found.replay = replay_command(request_, record, found);
    listener_.on_record(record);
  }

  /// Opens the streams only if the audit needs at most half of the GPU's free memory, so that a job
  /// that is already running there is not starved.
  [[nodiscard]] std::vector<std::unique_ptr<Backend>> open_sparingly(std::size_t index,
                                                                     std::size_t count) const {
    std::vector<std::unique_ptr<Backend>> streams = gpus_[index].open_streams(count);
    const std::uint64_t needed = memory_at(cap_of_gpu(index));
    if (const auto free = streams[0]->device()->free_memory(); free && *free / 2 < needed) {
      throw CannotRun("not audited, to spare a running job: it needs {}, and only {} is free",
                      bytes_text(needed), bytes_text(*free));
    }
    return streams;
  }

  std::map<std::size_t, StateTransfer> save_states() {
    const std::vector<std::size_t> indices = without_error();
    std::map<std::size_t, StateTransfer> transfers;
    const auto save = [&](std::size_t child, Parent& parent) {
      const auto streams = open_sparingly(indices[child], 1);
      parent.report(draw_and_save(*streams[0], cap_of_gpu(indices[child])));
      parent.finish();
    };
    run_in_children(indices.size(), request_.timeout_seconds, save,
                    [&](std::size_t child, const ChildEnding& ending) {
                      const std::size_t index = indices[child];
                      if (!ending.failure.empty()) return conclude(index, ending.failure);
                      transfers[index] = {gpus_[index].device.uuid, cap_of_gpu(index),
                                          ending.report};
                    });
    return transfers;
  }

  /// The GPUs form a ring, in which each resumes the state that the next one saved.
  void run_cases(const std::map<std::size_t, StateTransfer>& transfers) {
    const std::vector<std::size_t> indices = without_error();
    const auto work = [&](std::size_t child, Parent& parent) {
      const std::size_t index = indices[child];
      const StateTransfer& transfer = transfers.at(indices[(child + 1) % indices.size()]);
      std::vector<AuditCase>& audit_cases = cases_.at(cap_of_gpu(index));
      resume(audit_cases, transfer);
      records_[index].resumed_from = transfer.uuid;
      const auto streams = open_sparingly(index, request_.streams);
      run_audit_cases(
          streams, audit_cases, request_.settings, records_[index],
          {.on_run = [&] { parent.still_working(); },
           .on_news =
               [&](const AuditRecord& record) { parent.report(record_json(record).one_line()); }});
      parent.finish();
    };
    run_in_children(indices.size(), request_.timeout_seconds, work,
                    [&](std::size_t child, const ChildEnding& ending) {
                      if (!ending.report.empty())
                        records_[indices[child]] =
                            read_record(JsonNode::parse(ending.report, "a GPU's report"));
                      conclude(indices[child], ending.failure);
                    });
  }

  const AuditRequest& request_;
  const AuditListener& listener_;
  std::time_t started_ = std::time(nullptr);
  Stopwatch stopwatch_;
  Workload workload_;
  std::vector<AuditedGpu> gpus_;
  std::vector<AuditRecord> records_;                      ///< one for each gpu
  std::map<std::int64_t, std::vector<AuditCase>> cases_;  ///< by native cap
};

}  // namespace

bool AuditRequest::covers_whole_host() const {
  return emulate.empty() && devices.empty() && std::getenv("CUDA_VISIBLE_DEVICES") == nullptr;
}

std::vector<AuditRecord> run_audit(const AuditRequest& request, const AuditListener& listener) {
  return Audit(request, listener).run();
}

}  // namespace samebits
