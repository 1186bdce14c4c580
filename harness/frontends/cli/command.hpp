// How a command declares its flags and returns its result. This is a thin layer over CLI11, whose
// header is slow to compile, so only command_line.cpp includes that.
#pragma once

#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "harness/core/output/report.hpp"

namespace CLI {
class App;
class Option;
}  // namespace CLI

namespace samebits::cli {

enum class Exit { done = 0, differs = 1, bad_input = 2, cannot_run = 3 };

struct Result {
  Report report;
  Exit exit = Exit::done;
  std::string error;  ///< for standard error, if the report is of a run that broke off
};

using Words = std::vector<std::string>;
using Word = std::optional<std::string>;

/// What the words of one command line ask for.
struct Invocation {
  std::function<Result()> run;
  bool json = false;
  Word threads;
  std::string program;  ///< as it was typed, for commands that reports suggest
  const char* standard_output_flag = nullptr;  ///< the flag that was given `-`, if any
  std::vector<std::shared_ptr<void>> options;  ///< of every command
};

/// One flag or positional argument, for stating how it goes with the others.
class Option {
 public:
  explicit Option(CLI::Option* option) : option_(option) {}

  Option required() const;
  Option only_once() const;
  Option needs(Option other) const;
  Option excludes(Option other) const;

 private:
  CLI::Option* option_;
};

/// Declares the options of one command. All are kept as text, for the library's own parsers.
class Command {
 public:
  Command(CLI::App& app, Invocation& invocation) : app_(app), invocation_(invocation) {}
  Command(Command& parent, const char* name, const char* summary, const char* example);

  /// Makes the struct that a command's flags are stored in. It lives as long as the invocation.
  template <class Options>
  Options& new_options() {
    const auto options = std::make_shared<Options>();
    invocation_.options.push_back(options);
    return *options;
  }

  [[nodiscard]] const std::string& program() const { return invocation_.program; }

  template <class Text>
  Option option(const char* name, const char* value, Text& target, const char* help) {
    return stored(name, value, [&target](const std::string& text) { target = text; }, help);
  }

  Option repeatable(const char* name, const char* value, Words& target, const char* help);

  /// Takes every word that follows.
  Option rest(const char* name, Words& target, const char* help);

  void flag(const char* name, bool& target, const char* help);

  /// The first option cannot go with any of the others.
  void excludes(const char* name, std::initializer_list<const char*> others);

  /// The option takes `-` for standard output, which --json then cannot use.
  void may_write_standard_output(const char* name);

  /// Comes last. It adds the flags that every command has.
  template <class Options>
  void runs(Result (*action)(const Options&), const Options& options) {
    runs([action, &options] { return action(options); });
  }

  /// Follows runs(), for an action that must know whether --json was given.
  void tell_of_json(bool& target);

 private:
  Option stored(const char* name, const char* value,
                const std::function<void(const std::string&)>& store, const char* help);
  void runs(std::function<Result()> action);

  CLI::App& app_;
  Invocation& invocation_;
};

}  // namespace samebits::cli
