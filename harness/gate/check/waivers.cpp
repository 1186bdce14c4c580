#include "harness/gate/check/waivers.hpp"

#include "harness/core/json/json_reader.hpp"
#include "harness/core/text.hpp"

namespace samebits {
namespace {

constexpr int waiver_format_version = 1;

std::string parse_implementation_name(std::string_view name) {
  const std::string word = lowercase(trimmed(name));
  return word == "plugin" || word == "results" || word == "adapter" ? word
                                                                    : parse_backend_name(name);
}

bool concerns(const JsonNode& waiver, const ImplementationInfo& implementation) {
  const std::optional<JsonNode> name = waiver.find("backend");
  const std::optional<JsonNode> device = waiver.find("device");
  if (!name && !device) waiver.fail("a waiver needs a 'backend' or a 'device'");
  if (name && name->parsed(parse_implementation_name) != implementation.name) return false;
  if (!device) return true;

  const std::string pattern = lowercase(trimmed(device->text()));
  if (pattern.empty()) device->fail("give part of the device's name, or its UUID");
  if (implementation.device == nullptr) return false;
  const DeviceInfo& info = implementation.device->info();
  return matches_glob("*" + pattern + "*", lowercase(info.name)) || pattern == lowercase(info.uuid);
}

}  // namespace

std::vector<Waiver> read_waivers(const Path& path, const ImplementationInfo& implementation) {
  const JsonNode file = JsonNode::read(path);
  file.check_version("waiver", waiver_format_version);
  file.allow_only({"version", "waivers"});

  std::vector<Waiver> waivers;
  for (const JsonNode& node : file.at("waivers").items()) {
    node.allow_only({"cases", "backend", "device", "reason"});
    const Waiver waiver{
        .cases = node.at("cases").parsed([](const std::string& text) { return Filter(text); }),
        .cases_text = node.at("cases").text(),
        .reason = std::string(trimmed(node.at("reason").text()))};
    if (waiver.reason.empty()) node.at("reason").fail("a waiver needs a reason");
    if (concerns(node, implementation)) waivers.push_back(waiver);
  }
  return waivers;
}

void apply_waiver(Verdict& verdict, const Waiver& waiver) {
  if (verdict.status == Status::skipped) return;
  if (verdict.failure && !verdict.failure->is_waivable) return;
  verdict.reason = waiver.reason;
  if (verdict.failure) verdict.status = Status::waived;
}

}  // namespace samebits
