// Turns a scalar function into an instruction that applies it to every lane of a warp.
#pragma once

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>
#include <utility>

#include "harness/emulator/isa/forms.hpp"

namespace samebits::emulator {

template <class T>
using Storage = std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>;

template <class T>
inline constexpr OperandType type_of{std::same_as<T, bool> ? 1 : 8 * unsigned{sizeof(T)},
                                     std::signed_integral<T>};

/// PTX's name for a type, with its dot.
template <class T>
std::string suffix(char kind = std::floating_point<T> ? 'f' : (std::is_signed_v<T> ? 's' : 'u')) {
  return std::string{'.', kind} + std::to_string(8 * sizeof(T));
}

template <class T>
Storage<T>* lanes_of(Warp& warp, std::uint32_t index) {
  if constexpr (sizeof(T) == 8) {
    return warp.wide[index].data();
  } else {
    return warp.narrow[index].data();
  }
}

template <class T>
T unpack(Storage<T> bits) {
  if constexpr (std::floating_point<T>) {
    return std::bit_cast<T>(bits);
  } else {
    return static_cast<T>(bits);
  }
}

template <class T>
Storage<T> pack(T value) {
  if constexpr (std::floating_point<T>) {
    return std::bit_cast<Storage<T>>(value);
  } else {
    return static_cast<Storage<T>>(value);
  }
}

/// `Loop::run`, compiled for the widest vectors that this CPU has.
template <class Loop>
Handler fastest() {
#ifdef SAMEBITS_EMULATOR_AVX2
  struct Clones {
    [[gnu::flatten, gnu::target("avx2,fma")]] static void avx2(Warp& warp,
                                                               const Instruction& instruction) {
      Loop::run(warp, instruction);
    }
    [[gnu::flatten, gnu::target("avx512f,avx512dq,avx512bw,avx512vl,fma,prefer-vector-width=512")]]
    static void avx512(Warp& warp, const Instruction& instruction) {
      Loop::run(warp, instruction);
    }
  };
  if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq"))
    return Clones::avx512;
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return Clones::avx2;
#endif
  return Loop::run;
}

namespace detail {

template <class Function, class Signature = decltype(&Function::operator())>
struct Lanewise;

template <class Function, class Result, class... Sources>
struct Lanewise<Function, Result (Function::*)(Sources...) const> {
  static std::vector<OperandType> types() { return {type_of<Result>, type_of<Sources>...}; }

  /// Calls body(result lanes, source lanes...).
  template <class Body>
  static void with_lanes(Warp& warp, const Instruction& instruction, Body body) {
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      body(lanes_of<Result>(warp, instruction.result.index),
           lanes_of<Sources>(warp, instruction.sources[I])...);
    }(std::index_sequence_for<Sources...>{});
  }

  static void run(Warp& warp, const Instruction& instruction) {
    with_lanes(warp, instruction, [](Storage<Result>* result, const Storage<Sources>*... sources) {
    // The result may be one of the sources, but a lane only ever reads its own index.
#ifndef __clang__
#pragma GCC ivdep
#endif
      for (unsigned lane = 0; lane < warp_size; ++lane) {
        result[lane] = pack(Function{}(unpack<Sources>(sources[lane])...));
      }
    });
  }

  template <class Domain>
  static void partial(Warp& warp, const Instruction& instruction) {
    with_lanes(warp, instruction, [&](Storage<Result>* result, const Storage<Sources>*... sources) {
      for_each_lane(warp.active, [&](unsigned lane) {
        if (Domain{}(unpack<Sources>(sources[lane])...)) {
          result[lane] = pack(Function{}(unpack<Sources>(sources[lane])...));
        } else {
          result[lane] = static_cast<Storage<Result>>(unspecified_result(warp, lane));
        }
      });
    });
  }
};

}  // namespace detail

/// `Function` is a lambda without captures, whose signature gives the operand types. It also runs
/// on the garbage in inactive lanes, so it must be defined for all inputs.
template <class Function>
void define(Forms& forms, const std::string& opcode, Function /*unused*/) {
  using Lanewise = detail::Lanewise<Function>;
  forms.emplace(opcode, Form{fastest<Lanewise>(), Lanewise::types()});
}

/// An instruction that faults when an active lane's operands are outside `Domain`.
template <class Domain, class Function>
void define_partial(Forms& forms, const std::string& opcode, Domain /*unused*/,
                    Function /*unused*/) {
  using Lanewise = detail::Lanewise<Function>;
  forms.emplace(opcode, Form{.run = Lanewise::template partial<Domain>,
                             .types = Lanewise::types(),
                             .is_partial = true});
}

inline void alias(Forms& forms, const std::string& opcode, const std::string& same_as) {
  forms.emplace(opcode, forms.at(same_as));
}

}  // namespace samebits::emulator
