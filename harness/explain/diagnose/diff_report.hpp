#pragma once

#include <string>
#include <string_view>

#include "harness/core/output/report.hpp"
#include "harness/explain/diagnose/file_diff.hpp"

namespace samebits {

std::string diff_summary(const FileDiff& found);

/// In lines. Keys are made printable.
std::string tensor_diff_text(const TensorDiff& diff);
std::string unmatched_text(const FileDiff& found);

Report diff_report(const FileDiff& found);

/// A self-contained page. The differences must have their maps.
std::string diff_html(const FileDiff& found, std::string_view left, std::string_view right);

}  // namespace samebits
