#include "harness/explain/diagnose/printed.hpp"

#include <algorithm>
#include <iterator>
#include <set>
#include <span>
#include <utility>

#include "harness/core/error.hpp"
#include "harness/core/numbers.hpp"
#include "harness/core/printout.hpp"
#include "harness/core/text.hpp"

namespace samebits {
namespace {

std::vector<std::string> notes_on_skipped(const Printout& printout) {
  constexpr std::size_t max_quoted = 5;
  std::vector<std::string> distinct;
  std::set<std::string_view> seen;
  for (const std::string& text : printout.skipped) {
    if (seen.insert(text).second) distinct.push_back(text);
  }
  if (distinct.empty()) return {};
  const std::size_t quoted = std::min(distinct.size(), max_quoted);
  return {formatted("Skipped as text around the values: {}{}.",
                    join(std::span(distinct).first(quoted), ", ", quote),
                    quoted < distinct.size()
                        ? formatted(" and {} more", grouped(distinct.size() - quoted))
                        : "")};
}

/// Joins the lists inside `list` end to end, which removes one level of brackets.
Printed concatenated(Printed list) {
  Printed joined;
  for (Printed& item : list.items) {
    if (item.is_list()) {
      std::ranges::move(item.items, std::back_inserter(joined.items));
    } else {
      joined.items.push_back(std::move(item));
    }
  }
  return joined;
}

std::uint64_t product_of(std::span<const std::uint64_t> sizes) {
  std::uint64_t product = 1;
  for (const std::uint64_t size : sizes) product *= size;
  return product;
}

/// Gives each value of a nested list its flat index.
struct ValuePlacer {
  Shape sizes;    ///< of the tensor's axes that the levels of brackets stand for
  Shape extents;  ///< how much of each axis a list with "..." spans
  Anchor anchor;
  std::map<std::uint64_t, std::string>& values;

  void place(const Printed& list, std::size_t axis, std::uint64_t start) const {
    const auto gaps =
        static_cast<std::uint64_t>(std::ranges::count_if(list.items, &Printed::is_ellipsis));
    if (gaps > 1) {
      throw BadInput(
          "a printed list may have only one \"...\": paste one tensor, and give its own shape");
    }
    const std::uint64_t shown = list.items.size() - gaps;
    if (shown > extents[axis])
      throw BadInput("{} are printed where the shape has {}", counted(shown, "item"),
                     extents[axis]);
    const std::uint64_t extent = gaps == 0 ? shown : extents[axis];
    const std::uint64_t stride = product_of(std::span(sizes).subspan(axis + 1));

    std::uint64_t index = anchor == Anchor::tail ? sizes[axis] - extent : 0;
    for (const Printed& item : list.items) {
      if (item.is_ellipsis()) {
        index += extent - shown;
      } else if (item.is_list() != (axis + 1 < sizes.size())) {
        throw BadInput("the brackets of the printed tensor do not fit its shape");
      } else if (item.is_list()) {
        place(item, axis + 1, start + (index++ * stride));
      } else {
        values[start + index++] = item.word;
      }
    }
  }
};

std::optional<OpenAxis> open_axis_of(const Printed& list, const Shape& sizes, std::uint64_t start,
                                     Anchor anchor) {
  const auto gap = std::ranges::find_if(list.items, &Printed::is_ellipsis);
  if (gap == list.items.end()) return std::nullopt;
  const std::uint64_t stride = product_of(std::span(sizes).subspan(1));
  const auto before = static_cast<std::uint64_t>(gap - list.items.begin());
  const std::uint64_t after = list.items.size() - before - 1;
  return OpenAxis{.anchor = anchor,
                  .size = sizes[0],
                  .shown = before + after,
                  .stride = stride,
                  .far_side = anchor == Anchor::head
                                  ? Window{start + ((sizes[0] - after) * stride), after * stride}
                                  : Window{start, before * stride}};
}

}  // namespace

PlacedValues parse_printed(std::string_view text, const Shape& shape, Anchor anchor) {
  Printout printout = read_printout(text);
  PlacedValues placed{.notes = notes_on_skipped(printout)};
  if (const auto lists = std::ranges::count_if(printout.items, &Printed::is_list); lists > 1)
    placed.notes.push_back(
        formatted("The {} printed lists are taken to follow one another.", grouped(lists)));

  Printed list{.items = std::move(printout.items)};
  // A lone list needs no brackets around it, and lists beside bare numbers cannot be rows.
  const bool has_bare_number = std::ranges::any_of(
      list.items, [](const Printed& item) { return !item.is_list() && !item.is_ellipsis(); });
  if (list.items.size() == 1 || has_bare_number) list = concatenated(std::move(list));
  while (list.depth() > std::max<std::size_t>(shape.size(), 1))
    list = concatenated(std::move(list));

  // With fewer levels of brackets than the tensor has axes, the printout is of x[0] or of x[-1].
  const std::uint64_t elements = element_count(shape, DType::u8);
  const auto depth = static_cast<std::ptrdiff_t>(list.depth());
  const Shape sizes =
      depth == 1 || elements == 0 ? Shape{elements} : Shape(shape.end() - depth, shape.end());
  const std::uint64_t start = anchor == Anchor::tail ? elements - product_of(sizes) : 0;

  // Paddle, and NumPy from 2.2, print the shape of what they summarise.
  const Shape own = printout.shape.value_or(Shape{});
  const bool has_own_shape = std::ranges::equal(own, sizes, std::less_equal());
  ValuePlacer{sizes, has_own_shape ? own : sizes, anchor, placed.values}.place(list, 0, start);
  if (placed.values.empty()) throw BadInput("there is no value in {}", quote(text));
  if (!has_own_shape) {
    placed.open_axis = open_axis_of(list, sizes, start, anchor);
  } else if (own != sizes && placed.values.size() < product_of(own)) {
    placed.notes.push_back(
        formatted("The printout has shape {}, so it is taken as a slice from the {}.", to_text(own),
                  anchor == Anchor::head ? "start" : "end"));
  }
  return placed;
}

PlacedValues parse_printed_at(std::string_view text, const std::string& indices,
                              std::uint64_t elements) {
  const std::vector<std::int64_t> places = parse_integer_lists("an index", {indices});
  Printout printout = read_printout(text);
  PlacedValues placed{.notes = notes_on_skipped(printout)};
  const std::vector<std::string> words = Printed{.items = std::move(printout.items)}.words();
  if (std::ranges::count(words, ellipsis) > 0)
    throw BadInput("with --indices, --values may not have \"...\"");
  if (words.size() != places.size()) {
    throw BadInput("--values needs one value for each of --indices, but it has {} for {}",
                   grouped(words.size()), grouped(places.size()));
  }
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::uint64_t flat =
        static_cast<std::uint64_t>(places[i]) + (places[i] < 0 ? elements : 0);
    if (flat >= elements)
      throw BadInput("index {} is outside a tensor of {}", places[i], counted(elements, "element"));
    if (!placed.values.emplace(flat, words[i]).second)
      throw BadInput("index {} is given twice", places[i]);
  }
  return placed;
}

std::optional<DType> printed_dtype(std::string_view text) {
  for (const std::string_view label : {"dtype=", "np."}) {
    const std::size_t at = text.find(label);
    if (at == std::string_view::npos) continue;
    const std::string_view rest = text.substr(at + label.size());
    if (const auto dtype = find_dtype(rest.substr(0, rest.find_first_of(",() \r\n")))) return dtype;
  }
  return std::nullopt;
}

}  // namespace samebits
