#include "harness/gate/compare/mismatch_report.hpp"

#include "harness/core/format.hpp"
#include "harness/core/text.hpp"
#include "harness/gate/compare/origin_json.hpp"

namespace samebits {
namespace {

std::string counter_text(const Origin& origin) {
  return join(origin.counter, " ", [](std::uint32_t word) { return formatted("{:08X}", word); });
}

Json element_json(const WrongElement& element, DType dtype, std::string_view got_from,
                  std::string_view wanted_from) {
  const auto side = [&](std::uint64_t bits) {
    return Json::object({{"bits", hex_text(bits, dtype)}, {"value", value_text(bits, dtype)}});
  };
  Json json = Json::object({{"index", element.index},
                            {got_from, side(element.got)},
                            {wanted_from, side(element.wanted)},
                            {"ulp", ulp_distance(element.got, element.wanted, dtype)}});
  add_origin(json, element.origin);
  return json;
}

}  // namespace

std::string describe(const WrongElement& element, DType dtype, std::string_view got_from,
                     std::string_view wanted_from) {
  const auto side = [&](std::string_view who, std::uint64_t bits) {
    return formatted("{} {} ({})", who, hex_text(bits, dtype), value_text(bits, dtype));
  };
  std::string text = formatted("element {}: {}, {}", element.index, side(got_from, element.got),
                               side(wanted_from, element.wanted));
  if (const auto distance = ulp_distance(element.got, element.wanted, dtype)) {
    text += formatted(", {} ulp", grouped(*distance));
  }
  if (got_from == "kernel" && is_poison(element.got, dtype)) text += ", looks unwritten";
  if (const std::optional<Origin>& origin = element.origin) {
    text += formatted("; block {}, thread {}, Philox counter {}, lane {}", origin->block,
                      origin->thread, counter_text(*origin), origin->lane);
    if (origin->first_word != 0) text += formatted(", drawn from word {}", origin->first_word);
  }
  return text;
}

void add_mismatch(Json& object, const Mismatch& mismatch, std::string_view got_from,
                  std::string_view wanted_from) {
  object.set("mismatches", mismatch.count);
  object.set("first_index", mismatch.first.empty() ? Json() : Json(mismatch.first[0].index));
  object.set("elements", Json::list(mismatch.first, [&](const WrongElement& element) {
               return element_json(element, mismatch.dtype, got_from, wanted_from);
             }));
}

}  // namespace samebits
