#include "harness/files/traces/trace_reader.hpp"

#include <fstream>

#include "harness/core/error.hpp"
#include "harness/core/interrupt.hpp"
#include "harness/core/text.hpp"

namespace samebits {
namespace {

constexpr std::size_t max_checkpoints = 1 << 14;

std::unique_ptr<std::istream> open_trace_file(const Path& path) {
  auto file = std::make_unique<std::ifstream>(path, std::ios::binary);
  if (!*file) throw BadInput("cannot read the trace {}", quote_path(path));
  return file;
}

}  // namespace

bool is_trace_file(const Path& path) {
  std::error_code unknown;
  if (!is_regular_file(path, unknown)) return false;
  std::string start(64, '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  return begins_like_a_trace(start);
}

TraceReader::TraceReader(const Path& path, const OnStep& on_step)
    : TraceReader(open_trace_file(path), quote_path(path), on_step) {}

TraceReader::TraceReader(std::unique_ptr<std::istream> stream, std::string name,
                         const OnStep& on_step)
    : stream_(std::move(stream)), name_(std::move(name)), line_(max_trace_line_bytes + 1, '\0') {
  std::uint64_t lines_before = 0;
  try {
    const std::optional<std::string_view> header = next_line();
    if (!header) throw BadInput("the trace is cut within its header");
    about_ = parse_trace_header(*header);
    lines_before = 1;
    scan(on_step);
  } catch (const BadInput& error) {
    throw BadInput("{}, line {}: {}", name_, lines_before + size_ + 1, error.what());
  }
  next_ = size_;
}

std::optional<std::string_view> TraceReader::next_line() {
  stream_->getline(line_.data(), std::ssize(line_));
  if (stream_->bad()) throw BadInput("it cannot be read");
  if (stream_->eof()) return std::nullopt;
  if (stream_->fail()) throw BadInput("a line has at most {} bytes", grouped(max_trace_line_bytes));
  return std::string_view(line_.data(), static_cast<std::size_t>(stream_->gcount()) - 1);
}

void TraceReader::add_checkpoint() {
  if (checkpoints_.size() == max_checkpoints) {
    for (std::size_t i = 0; i < max_checkpoints / 2; ++i) checkpoints_[i] = checkpoints_[2 * i];
    checkpoints_.resize(max_checkpoints / 2);
    stride_ *= 2;
  }
  checkpoints_.push_back(stream_->tellg());
}

void TraceReader::scan(const OnStep& on_step) {
  for (;; ++size_) {
    throw_if_interrupted();
    if (size_ % stride_ == 0) add_checkpoint();
    const std::optional<std::string_view> line = next_line();
    if (!line) return;
    const std::optional<TraceStep> step = parse_trace_step(*line, size_);
    if (!step) break;
    on_step(*step);
  }
  if (stream_->peek() != std::istream::traits_type::eof())
    throw BadInput("something follows the end");
  is_cut_ = false;
}

TraceStep TraceReader::at(std::uint64_t number) {
  throw_if_interrupted();
  if (number < next_ || number - next_ > stride_) {
    stream_->clear();
    stream_->seekg(checkpoints_.at(number / stride_));
    next_ = number / stride_ * stride_;
  }
  std::optional<std::string_view> line;
  for (; next_ <= number; ++next_) line = next_line();
  std::optional<TraceStep> step = line ? parse_trace_step(*line, number) : std::nullopt;
  if (!step) throw BadInput("{} changed while it was read", name_);
  return *std::move(step);
}

}  // namespace samebits
