// audit, and fleet, which merges what it writes.
#include "harness/hardware/audit/audit.hpp"

#include <algorithm>

#include "harness/core/machine.hpp"
#include "harness/core/quantities.hpp"
#include "harness/core/sha256.hpp"
#include "harness/core/text.hpp"
#include "harness/frontends/cli/commands.hpp"
#include "harness/frontends/cli/console.hpp"
#include "harness/hardware/audit/audit_report.hpp"
#include "harness/hardware/audit/record_file.hpp"
#include "harness/hardware/audit/record_folder.hpp"
#include "harness/hardware/fleet/fleet_report.hpp"
#include "harness/hardware/fleet/host_list.hpp"

namespace samebits::cli {
namespace {

/// The release, and enough of the executable's SHA-256 to tell two builds of it apart.
std::string build_name() {
  constexpr std::size_t most_bytes = std::size_t{1} << 30;
  try {
    return SAMEBITS_VERSION "+" +
           sha256(bytes_of(read_file("/proc/self/exe", most_bytes))).substr(0, 12);
  } catch (const BadInput&) {
    return SAMEBITS_VERSION;
  }
}

AuditRequest parse_request(const AuditOptions& options) {
  AuditRequest request{.host = std::string(trimmed(options.host.value_or(host_name()))),
                       .build = build_name(),
                       .program = options.program,
                       .emulate = comma_separated(options.emulate),
                       .devices = comma_separated(options.devices),
                       .suites = {options.suites.begin(), options.suites.end()},
                       .filters = options.filters,
                       .streams = parse_count("--streams", options.streams, 64),
                       .memory = parse_bytes("--memory", options.memory),
                       .patience = parse_duration("--timeout", options.timeout)};
  if (request.host.empty() || request.host.size() > longest_host_name)
    throw BadInput("--host must have from 1 to {} bytes", longest_host_name);
  if (request.patience == 0) throw BadInput("--timeout must be more than 0");
  if (options.inject) request.regimen.injection = parse_injection(*options.inject);
  request.regimen.rounds =
      options.duration ? 1 : parse_count("--repeat", options.repeat, 1'000'000'000);
  if (options.duration) request.regimen.seconds = parse_duration("--duration", *options.duration);
  return request;
}

std::string parse_suite_digest(std::string_view text) {
  constexpr std::size_t fewest_digits = 8;
  std::string digits = lowercase(trimmed(text));
  if (digits.size() < fewest_digits ||
      digits.find_first_not_of("0123456789abcdef") != std::string::npos) {
    throw BadInput("--suite-digest takes at least {} hexadecimal digits, not {}", fewest_digits,
                   quote(text));
  }
  return digits;
}

FleetPolicy parse_policy(const FleetOptions& options) {
  const std::vector<Path> suites(options.suites.begin(), options.suites.end());
  FleetPolicy policy{.suite = options.suite_digest ? parse_suite_digest(*options.suite_digest)
                                                   : Workload(suites).digest(),
                     .now = std::time(nullptr),
                     .allow_emulated = options.allow_emulated,
                     .expected_hosts = read_hosts(options.expect),
                     .gpus_per_host = parse_count("--gpus-per-host", options.gpus_per_host, 1024)};
  if (lowercase(options.max_age) != "none")
    policy.max_age = parse_duration("--max-age", options.max_age);
  return policy;
}

}  // namespace

Result audit(const AuditOptions& options) {
  const AuditRequest request = parse_request(options);
  std::optional<RecordFolder> folder;
  if (options.out != standard_output) folder.emplace(options.out, request.host);

  const std::vector<AuditRecord> records = run_audit(request, [&](const AuditRecord& record) {
    if (folder) return folder->write(record);
    print(bytes_of(record_json(record).one_line()));
  });
  if (folder && request.covers_whole_host()) folder->retire_others();

  Result result;
  if (folder) result.report = audit_report(records, Palette::for_standard_output());
  const AuditRecord& worst = *std::ranges::min_element(records, {}, &AuditRecord::health);
  if (worst.health() != Health::ok)
    result.exit = worst.health() == Health::error ? Exit::cannot_run : Exit::differs;
  const auto failed =
      std::ranges::find_if(records, [](const auto& record) { return !record.error.empty(); });
  if (failed != records.end()) result.error = failed->error;
  return result;
}

Result fleet(const FleetOptions& options) {
  const FleetPolicy policy = parse_policy(options);
  for (const Word& report : {options.junit, options.html}) {
    if (report) AtomicFile::require_writable(*report);
  }
  const std::vector<Path> paths(options.paths.begin(), options.paths.end());
  FleetFindings findings{.fleet = merge_fleet(collect_records(paths), policy)};
  const Fleet& merged = findings.fleet;
  if (options.baseline)
    findings.changes = changes_since(*options.baseline, merged, policy.allow_emulated);
  if (options.junit) write_file(*options.junit, junit_xml(fleet_junit(merged)));
  if (options.html) write_file(*options.html, fleet_html(findings));

  Result result{.report = fleet_report(findings, Palette::for_standard_output())};
  if (!merged.checked_something()) {
    result.exit = Exit::cannot_run;
    result.error = merged.devices.size() == merged.count(Health::missing)
                       ? "found no audit record"
                       : "no record has results that count";
  } else if (!merged.is_healthy()) {
    result.exit = Exit::differs;
  }
  return result;
}

}  // namespace samebits::cli
