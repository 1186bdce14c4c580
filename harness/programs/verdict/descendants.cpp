#include "harness/programs/verdict/descendants.hpp"

#include <unistd.h>

#include <csignal>
#include <fstream>
#include <sstream>
#include <utility>
#include <vector>

namespace samebits {
namespace {

std::multimap<pid_t, std::pair<pid_t, std::string>> processes_by_parent() {
  std::multimap<pid_t, std::pair<pid_t, std::string>> all;
  std::error_code error;
  for (std::filesystem::directory_iterator entry("/proc", error);
       entry != std::filesystem::directory_iterator(); entry.increment(error)) {
    pid_t id = 0;
    if (!(std::istringstream(entry->path().filename().native()) >> id)) continue;
    // "ID (NAME) STATE PARENT ...", where the name may hold any letter.
    std::string line;
    std::getline(std::ifstream(entry->path() / "stat"), line, '\0');
    const std::size_t name = line.find('(') + 1;
    const std::size_t name_end = line.rfind(')');
    if (name_end == std::string::npos) continue;
    char state = 0;
    pid_t parent = 0;
    if (std::istringstream(line.substr(name_end + 1)) >> state >> parent)
      all.emplace(parent, std::pair(id, line.substr(name, name_end - name)));
  }
  return all;
}

}  // namespace

ProcessNames descendants_of(pid_t ancestor) {
  auto by_parent = processes_by_parent();
  ProcessNames found;
  for (std::vector parents{ancestor}; !parents.empty();) {
    if (const auto child = by_parent.extract(parents.back())) {
      parents.push_back(child.mapped().first);
      found.insert(child.mapped());
    } else {
      parents.pop_back();
    }
  }
  return found;
}

void kill_descendants_of(pid_t ancestor) {
  constexpr int max_rounds = 100;  // another user's process cannot be killed
  for (int round = 0; round < max_rounds; ++round) {
    const ProcessNames left = descendants_of(ancestor);
    if (left.empty()) return;
    for (const auto& [id, name] : left) kill(id, SIGKILL);
    usleep(1000);
  }
}

}  // namespace samebits
