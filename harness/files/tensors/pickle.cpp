#include "harness/files/tensors/pickle.hpp"

#include <algorithm>
#include <unordered_map>

#include "harness/core/error.hpp"
#include "harness/core/text.hpp"

namespace samebits {

/// The opcodes are those of Python's pickletools, for protocols 2 to 5.
class PickleMachine {
 public:
  PickleMachine(Pickle& pickle, const Region& file, std::uint64_t start)
      : pickle_(pickle), file_(file), position_(start) {}

  void run() {
    for (char opcode = next_opcode(); opcode != '.'; opcode = next_opcode()) {
      if (!push_scalar(opcode) && !build_collection(opcode) && !build_object(opcode) &&
          !manage_stack(opcode)) {
        fail(formatted("0x{:02X} is no opcode that it reads",
                       unsigned{static_cast<unsigned char>(opcode)}));
      }
    }
    pickle_.root_ = pop();
    pickle_.end_ = position_;
  }

 private:
  using Kind = PickleValue::Kind;
  static constexpr std::uint64_t longest_kept_text = 4096;

  [[noreturn]] void fail(std::string_view problem) const {
    throw BadInput("its pickle is damaged at byte {}: {}", grouped(instruction_), problem);
  }

  char next_byte() {
    if (position_ - buffer_start_ >= buffer_.size()) {
      // The buffer starts small, since a file may hold a great many tiny pickles.
      const std::uint64_t wanted = std::clamp<std::uint64_t>(2 * buffer_.size(), 256, 1 << 16);
      buffer_start_ = position_;
      buffer_ = file_.text(
          position_,
          std::clamp<std::uint64_t>(file_.size() - std::min(position_, file_.size()), 1, wanted));
    }
    return buffer_[position_++ - buffer_start_];
  }

  char next_opcode() {
    instruction_ = position_;
    if (++instructions_ > 4 * Pickle::max_values || pickle_.values_.size() > Pickle::max_values) {
      throw BadInput("its pickle is too large: the limit is {} values",
                     grouped(Pickle::max_values));
    }
    return next_byte();
  }

  std::uint64_t number(std::uint64_t bytes) {
    std::uint64_t value = 0;
    for (std::uint64_t i = 0; i < bytes; ++i)
      value |= std::uint64_t{static_cast<unsigned char>(next_byte())} << (8 * i);
    return value;
  }

  Window skip(std::uint64_t bytes) {
    const Window place{position_, file_.part(position_, bytes).size()};
    position_ += bytes;
    return place;
  }

  std::string line() {
    std::string text;
    for (char letter = next_byte(); letter != '\n'; letter = next_byte()) {
      if (text.size() == longest_kept_text) fail("a name is too long");
      text += letter;
    }
    return text;
  }

  PickleValue& push(Kind kind) {
    return *stack_.emplace_back(&pickle_.values_.emplace_back(PickleValue{kind}));
  }

  PickleValue& top() {
    if (stack_.size() <= (marks_.empty() ? 0 : marks_.back())) fail("the stack is empty");
    return *stack_.back();
  }

  PickleValue* pop() {
    PickleValue* const value = &top();
    stack_.pop_back();
    return value;
  }

  std::vector<const PickleValue*> pop_last(std::size_t count) {
    std::vector<const PickleValue*> values(count);
    while (count-- > 0) values[count] = pop();
    return values;
  }

  std::vector<const PickleValue*> pop_to_mark() {
    if (marks_.empty()) fail("there is no mark");
    std::vector<const PickleValue*> values = pop_last(stack_.size() - marks_.back());
    marks_.pop_back();
    return values;
  }

  bool push_integer(std::uint64_t bytes, bool is_signed) {
    const std::uint64_t kept = std::min<std::uint64_t>(bytes, 8);
    std::uint64_t value = number(kept);
    if (is_signed && kept > 0 && kept < 8 && (value >> ((8 * kept) - 1)) != 0)
      value |= ~std::uint64_t{0} << (8 * kept);
    skip(bytes - kept);
    PickleValue& integer = push(bytes > 8 ? Kind::long_integer : Kind::integer);
    integer.integer = static_cast<std::int64_t>(value);
    const std::uint64_t start = bytes > 8 ? position_ - bytes : instruction_;
    integer.place = {start, position_ - start};
    return true;
  }

  bool push_string(Kind kind, std::uint64_t length_bytes) {
    const std::uint64_t length = number(length_bytes);
    PickleValue& value = push(kind);
    value.place = {position_, length};
    while (kind == Kind::text && value.text.size() < std::min(length, longest_kept_text))
      value.text += next_byte();
    skip(length - value.text.size());
    return true;
  }

  bool push_scalar(char opcode) {
    switch (opcode) {
      case 'K':
        return push_integer(1, false);
      case 'M':
        return push_integer(2, false);
      case 'J':
        return push_integer(4, true);
      case '\x8A':
        return push_integer(number(1), true);
      case '\x8B':
        return push_integer(number(4), true);
      case '\x88':
      case '\x89':
        push(Kind::boolean).integer = opcode == '\x88' ? 1 : 0;
        return true;
      case 'U':
      case '\x8C':
        return push_string(Kind::text, 1);
      case 'T':
      case 'X':
        return push_string(Kind::text, 4);
      case '\x8D':
        return push_string(Kind::text, 8);
      case 'C':
        return push_string(Kind::bytes, 1);
      case 'B':
        return push_string(Kind::bytes, 4);
      case '\x8E':
      case '\x96':
        return push_string(Kind::bytes, 8);
      case 'G':
        push(Kind::real).integer = static_cast<std::int64_t>(__builtin_bswap64(number(8)));
        return true;
      case 'N':
        push(Kind::none);
        return true;
      case '\x97':
        throw BadInput("its arrays were pickled out of band, so they are not in the file");
      default:
        return false;
    }
  }

  bool push_sequence(std::vector<const PickleValue*> items, Kind kind = Kind::sequence) {
    push(kind).items = std::move(items);
    return true;
  }

  bool extend(std::vector<const PickleValue*> PickleValue::* member,
              const std::vector<const PickleValue*>& values) {
    if (member == &PickleValue::entries && values.size() % 2 != 0) fail("a key has no value");
    std::vector<const PickleValue*>& existing = top().*member;
    existing.insert(existing.end(), values.begin(), values.end());
    return true;
  }

  bool build_collection(char opcode) {
    switch (opcode) {
      case ')':
      case ']':
        return push_sequence({});
      case '\x8F':
        return push_sequence({}, Kind::set);
      case '\x85':
        return push_sequence(pop_last(1));
      case '\x86':
        return push_sequence(pop_last(2));
      case '\x87':
        return push_sequence(pop_last(3));
      case 't':
      case 'l':
        return push_sequence(pop_to_mark());
      case '\x91':
        return push_sequence(pop_to_mark(), Kind::set);
      case '}':
        push(Kind::dictionary);
        return true;
      case 'a':
        return extend(&PickleValue::items, pop_last(1));
      case 'e':
      case '\x90':
        return extend(&PickleValue::items, pop_to_mark());
      case 's':
        return extend(&PickleValue::entries, pop_last(2));
      case 'u':
        return extend(&PickleValue::entries, pop_to_mark());
      default:
        return false;
    }
  }

  bool push_call(const std::vector<const PickleValue*>& parts) {
    PickleValue& call = push(Kind::call);
    call.callee = parts[0];
    call.arguments = parts[1];
    if (parts.size() > 2) call.items = {parts[2]};  // keyword arguments
    return true;
  }

  bool build_object(char opcode) {
    switch (opcode) {
      case 'c': {
        const std::string module = line();
        push(Kind::global).text = module + '.' + line();
        return true;
      }
      case '\x93': {
        const std::vector<const PickleValue*> names = pop_last(2);
        push(Kind::global).text =
            names[0]->text.substr(0, 256) + '.' + names[1]->text.substr(0, 256);
        return true;
      }
      case 'R':
      case '\x81':
        return push_call(pop_last(2));
      case '\x92':
        return push_call(pop_last(3));
      case 'b': {
        const PickleValue* const state = pop();
        if (top().state != nullptr) top().items.push_back(top().state);
        top().state = state;
        return true;
      }
      case 'Q': {
        const PickleValue* const id = pop();
        push(Kind::persistent).arguments = id;
        return true;
      }
      default:
        return false;
    }
  }

  bool remember(std::uint64_t slot) {
    memo_[slot] = &top();
    return true;
  }

  bool recall(std::uint64_t slot) {
    const auto found = memo_.find(slot);
    if (found == memo_.end()) fail("it recalls a value that it has not stored");
    stack_.push_back(found->second);
    return true;
  }

  bool manage_stack(char opcode) {
    switch (opcode) {
      case '\x80':
        skip(1);
        return true;
      case '\x95':
        skip(8);
        pickle_.frames_.push_back({instruction_, position_ - instruction_});
        return true;
      case '(':
        marks_.push_back(stack_.size());
        return true;
      case '0':
        if (top().kind == Kind::call) pickle_.discarded_calls_.push_back(&top());
        pop();
        return true;
      case '1':
        pop_to_mark();
        return true;
      case '2':
        stack_.push_back(&top());
        return true;
      case 'q':
        return remember(number(1));
      case 'r':
        return remember(number(4));
      case '\x94':
        return remember(memo_.size());
      case 'h':
        return recall(number(1));
      case 'j':
        return recall(number(4));
      default:
        return false;
    }
  }

  Pickle& pickle_;
  const Region& file_;
  std::uint64_t position_;
  std::uint64_t instruction_ = 0;
  std::uint64_t instructions_ = 0;
  std::string buffer_;
  std::uint64_t buffer_start_ = 0;
  std::vector<PickleValue*> stack_;
  std::vector<std::size_t> marks_;
  std::unordered_map<std::uint64_t, PickleValue*> memo_;
};

Pickle::Pickle(const Region& file, std::uint64_t start) : start_(start) {
  PickleMachine(*this, file, start).run();
}

}  // namespace samebits
