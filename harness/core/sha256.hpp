// SHA-256, the digest of every golden and recording.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>

struct SHA256state_st;

namespace samebits {

/// Digests are lower-case hexadecimal, as sha256sum and hashlib print them.
class Sha256 {
 public:
  Sha256();
  ~Sha256();

  void add(std::span<const std::byte> bytes);
  std::string finish();

 private:
  std::unique_ptr<SHA256state_st> state_;
};

std::string sha256(std::span<const std::byte> bytes);

}  // namespace samebits
