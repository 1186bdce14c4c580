#include "harness/core/output/terminal.hpp"

#include <unistd.h>

#include <cstdio>

#include "harness/core/format.hpp"
#include "harness/core/machine.hpp"
#include "harness/core/text.hpp"

namespace samebits {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr const char* wipe_line = "\r\x1b[K";

bool is_terminal(int stream) {
  return isatty(stream) == 1 && environment_variable("TERM") != "dumb";
}

}  // namespace

Palette Palette::for_standard_output() {
  return {.enabled = is_terminal(STDOUT_FILENO) && environment_variable("NO_COLOR").empty()};
}

std::string Palette::paint(int colour, std::string_view text) const {
  return enabled ? formatted("\x1b[1;{}m{}\x1b[0m", colour, text) : std::string(text);
}

ProgressBar::ProgressBar(std::string_view unit) : unit_(unit), next_draw_(Clock::now() + 1s) {}

ProgressBar::~ProgressBar() {
  if (is_drawn_) std::fputs(wipe_line, stderr);
}

OnProgress ProgressBar::callback() {
  if (!is_terminal(STDERR_FILENO)) return {};
  return [this](std::uint64_t done, std::uint64_t total) { draw(done, total); };
}

void ProgressBar::draw(std::uint64_t done, std::uint64_t total) {
  if (Clock::now() < next_draw_) return;
  next_draw_ = Clock::now() + 100ms;
  is_drawn_ = true;
  constexpr std::uint64_t width = 30;
  const std::string bar(width * done / total, '#');
  const std::string line = formatted("{}[{:{}}] {} of {} {}", wipe_line, bar, width, grouped(done),
                                     grouped(total), unit_);
  std::fputs(line.c_str(), stderr);
}

}  // namespace samebits
