// Judges the records of many machines together.
#pragma once

#include <cstddef>
#include <cstdint>
#include <ctime>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/hardware/fleet/collect.hpp"

namespace samebits {

/// What makes a record count, and who should have sent one.
struct FleetPolicy {
  std::string suite;  ///< a digest, or the beginning of one
  std::time_t now = 0;
  std::optional<double> max_age;  ///< seconds since the audit ended
  bool allow_emulated = false;
  std::vector<std::string> expected_hosts;
  std::size_t gpus_per_host = 1;
};

/// A GPU, a record that names none, or the place of a GPU that did not report.
struct FleetDevice {
  AuditRecord record;
  std::string source;  ///< empty if it is missing
  Health health = Health::missing;
  std::vector<std::string> doubts;  ///< why the record does not count, or why one is missed

  [[nodiscard]] bool counts() const { return doubts.empty(); }
};

/// GPUs with one cap draw the same tensors at every size.
struct StreamGroup {
  std::map<std::string, std::size_t> models;  ///< with their numbers of GPUs
  std::size_t devices = 0;
  std::size_t ok = 0;
};

struct Fleet {
  std::vector<FleetDevice> devices;            ///< the worst first, and then by host and UUID
  std::map<std::int64_t, StreamGroup> groups;  ///< by cap, of the records that count
  std::string suite;
  std::time_t merged = 0;
  std::size_t expected_hosts = 0;
  std::vector<std::string> unexpected_hosts;  ///< none unless some are expected

  [[nodiscard]] std::size_t count(Health health) const;

  /// Whether some record that counts has results.
  [[nodiscard]] bool checked_something() const;
  [[nodiscard]] bool is_healthy() const {
    return checked_something() && count(Health::ok) == devices.size();
  }
};

Fleet merge_fleet(std::vector<Collected> records, const FleetPolicy& policy);

}  // namespace samebits
