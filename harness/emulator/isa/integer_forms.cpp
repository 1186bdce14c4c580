// Integer, bit and predicate instructions. Arithmetic wraps, so it is done unsigned.
#include <algorithm>
#include <limits>

#include "harness/emulator/isa/lanewise.hpp"

namespace samebits::emulator {
namespace {

using std::uint16_t, std::uint32_t, std::uint64_t;

template <class T>
constexpr unsigned width = 8 * sizeof(T);

/// Twice as wide as T, and as signed.
template <class T>
using Doubled = std::conditional_t<
    std::is_signed_v<T>,
    std::conditional_t<sizeof(T) == 2, std::int32_t,
                       std::conditional_t<sizeof(T) == 4, std::int64_t, __int128_t>>,
    std::conditional_t<sizeof(T) == 2, uint32_t,
                       std::conditional_t<sizeof(T) == 4, uint64_t, __uint128_t>>>;

template <class T>
constexpr T low_bits(unsigned count) {
  return count >= width<T> ? ~T{0} : (T{1} << count) - 1;
}

/// Instructions for which the sign makes no difference.
template <class T>
void add_unsigned_or_signed(Forms& forms) {
  using U = Storage<T>;  // uint16_t would be promoted to int, which can overflow
  const std::string bits = suffix<T>('b');
  define(forms, "mov" + bits, [](T a) { return a; });
  define(forms, "selp" + bits, [](T a, T b, bool first) { return first ? a : b; });
  define(forms, "setp.eq" + bits, [](T a, T b) { return a == b; });
  define(forms, "setp.ne" + bits, [](T a, T b) { return a != b; });
  define(forms, "and" + bits, [](T a, T b) -> T { return a & b; });
  define(forms, "or" + bits, [](T a, T b) -> T { return a | b; });
  define(forms, "xor" + bits, [](T a, T b) -> T { return a ^ b; });
  define(forms, "not" + bits, [](T a) { return static_cast<T>(~a); });
  define(forms, "shl" + bits,
         [](T a, uint32_t count) { return static_cast<T>(count < width<T> ? U{a} << count : 0); });

  const std::string type = suffix<T>();
  define(forms, "add" + type, [](T a, T b) { return static_cast<T>(a + b); });
  define(forms, "sub" + type, [](T a, T b) { return static_cast<T>(a - b); });
  define(forms, "mul.lo" + type, [](T a, T b) { return static_cast<T>(U{a} * b); });
  define(forms, "mad.lo" + type, [](T a, T b, T c) { return static_cast<T>((U{a} * b) + c); });
  define(forms, "neg" + suffix<T>('s'), [](T a) { return static_cast<T>(0 - U{a}); });

  for (const char* name : {"add", "sub", "mul.lo", "mad.lo"}) {
    alias(forms, name + suffix<T>('s'), name + type);
  }
  for (const char* name : {"mov", "selp", "setp.eq", "setp.ne"}) {
    for (const char kind : {'u', 's'}) alias(forms, name + suffix<T>(kind), name + bits);
  }
}

template <class T>
void add_sign_aware(Forms& forms) {
  const std::string type = suffix<T>();
  define(forms, "setp.lt" + type, [](T a, T b) { return a < b; });
  define(forms, "setp.le" + type, [](T a, T b) { return a <= b; });
  define(forms, "setp.gt" + type, [](T a, T b) { return a > b; });
  define(forms, "setp.ge" + type, [](T a, T b) { return a >= b; });
  define(forms, "min" + type, [](T a, T b) -> T { return std::min(a, b); });
  define(forms, "max" + type, [](T a, T b) -> T { return std::max(a, b); });
  define(forms, "mul.hi" + type,
         [](T a, T b) { return static_cast<T>((Doubled<T>{a} * b) >> width<T>); });
  // Shifting in two steps lets a count beyond the width leave only the sign.
  define(forms, "shr" + type, [](T a, uint32_t count) {
    return static_cast<T>(count < width<T> ? a >> count : a >> (width<T> - 1) >> 1);
  });

  const auto divisible = [](T a, T b) {
    return b != 0 && (std::is_unsigned_v<T> || a != std::numeric_limits<T>::min() || b != T(-1));
  };
  define_partial(forms, "div" + type, divisible, [](T a, T b) { return static_cast<T>(a / b); });
  define_partial(forms, "rem" + type, divisible, [](T a, T b) { return static_cast<T>(a % b); });

  if constexpr (sizeof(T) < 8) {
    using Sum = std::make_unsigned_t<Doubled<T>>;
    define(forms, "mul.wide" + type, [](T a, T b) { return Doubled<T>{a} * b; });
    define(forms, "mad.wide" + type,
           [](T a, T b, Sum c) { return static_cast<Sum>(Doubled<T>{a} * b) + c; });
  }
}

/// Only the low eight bits of a field's position and length count.
template <class T>
void add_bit_fields(Forms& forms) {
  define(forms, "bfe" + suffix<T>(), [](T a, uint32_t position, uint32_t length) -> T {
    position %= 256;
    return position < width<T> ? (a >> position) & low_bits<T>(length % 256) : 0;
  });
  define(forms, "bfi" + suffix<T>('b'), [](T field, T a, uint32_t position, uint32_t length) -> T {
    position %= 256;
    if (position >= width<T>) return a;
    const T mask = low_bits<T>(length % 256) << position;
    return (a & ~mask) | ((field << position) & mask);
  });
}

/// expose_carry() makes the flag an operand, and asks for the new flag as "OPCODE carry". `Sum`
/// gives the exact result, whose upper half is not zero if there is a carry or a borrow.
template <class T, class... Sources, class Sum>
void define_with_carry(Forms& forms, const std::string& name, Sum /*unused*/) {
  define(forms, name + suffix<T>(),
         [](Sources... sources, bool flag) { return static_cast<T>(Sum{}(sources..., flag)); });
  define(forms, name + suffix<T>() + " carry",
         [](Sources... sources, bool flag) { return Sum{}(sources..., flag) >> width<T> != 0; });
}

template <class T>
void add_carrying(Forms& forms) {
  using Wide = Doubled<T>;
  define_with_carry<T, T, T>(forms, "addc", [](Wide a, Wide b, Wide flag) { return a + b + flag; });
  define_with_carry<T, T, T>(forms, "subc", [](Wide a, Wide b, Wide flag) { return a - b - flag; });
  define_with_carry<T, T, T, T>(forms, "madc.lo", [](Wide a, Wide b, Wide c, Wide flag) {
    return static_cast<T>(a * b) + c + flag;
  });
  define_with_carry<T, T, T, T>(forms, "madc.hi", [](Wide a, Wide b, Wide c, Wide flag) {
    return ((a * b) >> width<T>)+c + flag;
  });
  for (const char* name : {"addc", "subc", "madc.lo"}) {
    for (const char* part : {"", " carry"})
      alias(forms, name + suffix<T>('s') + part, name + suffix<T>() + part);
  }
  define(forms, "clz" + suffix<T>('b'),
         [](T a) { return static_cast<uint32_t>(std::countl_zero(a)); });
}

/// The decoder lowers `mov` with a {low, high} operand to these.
template <class Whole, class Part>
void add_packing(Forms& forms) {
  const std::string mov = "mov" + suffix<Whole>('b');
  define(forms, mov + " pack 2",
         [](Part low, Part high) { return static_cast<Whole>(Whole{high} << width<Part> | low); });
  define(forms, mov + " part 0 of 2", [](Whole a) { return static_cast<Part>(a); });
  define(forms, mov + " part 1 of 2", [](Whole a) { return static_cast<Part>(a >> width<Part>); });
}

template <class T>
void add_width(Forms& forms) {
  add_unsigned_or_signed<T>(forms);
  add_sign_aware<T>(forms);
  add_sign_aware<std::make_signed_t<T>>(forms);
  alias(forms, "shr" + suffix<T>('b'), "shr" + suffix<T>());
  for (const auto& [name, same_as] :
       {std::pair{"lo", "lt"}, {"ls", "le"}, {"hi", "gt"}, {"hs", "ge"}})
    alias(forms, "setp." + (name + suffix<T>()), "setp." + (same_as + suffix<T>()));
}

}  // namespace

void add_integer_forms(Forms& forms) {
  add_width<uint16_t>(forms);
  add_width<uint32_t>(forms);
  add_width<uint64_t>(forms);
  add_bit_fields<uint32_t>(forms);
  add_bit_fields<uint64_t>(forms);
  add_carrying<uint32_t>(forms);
  add_carrying<uint64_t>(forms);
  add_packing<uint16_t, std::uint8_t>(forms);
  add_packing<uint32_t, uint16_t>(forms);
  add_packing<uint64_t, uint32_t>(forms);

  // A predicate is 0 or 1, so the loops of words serve.
  define(forms, "not.pred", [](bool a) { return !a; });
  for (const std::string name : {"mov", "and", "or", "xor"}) {
    const Form& on_words = forms.at(name + ".b32");
    forms.emplace(name + ".pred",
                  Form{on_words.run, std::vector(on_words.types.size(), predicate)});
  }

  for (const char* name : {"mov", "selp"}) {
    alias(forms, name + suffix<float>(), name + suffix<float>('b'));
    alias(forms, name + suffix<double>(), name + suffix<double>('b'));
  }
}

}  // namespace samebits::emulator
