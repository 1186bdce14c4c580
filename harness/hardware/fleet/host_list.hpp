// Reads and writes lists of hosts.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace samebits {

inline constexpr std::size_t max_hosts = 200'000;
inline constexpr std::size_t longest_host_name = 253;

/// Reads names and Slurm's ranges, such as "login1,rack[1-2]gpu[01-04,07]", separated by commas,
/// semicolons or blanks. Throws BadInput.
std::vector<std::string> expand_hosts(std::string_view list);

/// Each source is such a list, or a file of them. A file may have # comments, and may be an MPI
/// host file, Slurm's NodeName lines, or the output of `kubectl get nodes -o name`.
std::vector<std::string> read_hosts(std::span<const std::string> sources);

/// Names each of the sorted hosts once. Only consecutive numbers become a range, as in "gpu01 to
/// gpu16, gpu51".
std::string hosts_text(std::vector<std::string> hosts);

}  // namespace samebits
