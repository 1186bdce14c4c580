// What the grammar needs of CLI11. That header is slow to compile, so only command_line.cpp has it.
#pragma once

#include <functional>
#include <initializer_list>
#include <string>

#include "harness/frontends/cli/command_line.hpp"

namespace CLI {
class App;
class Option;
}  // namespace CLI

namespace samebits::cli {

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
  explicit Command(CLI::App& app) : app_(app) {}
  Command(Command& parent, const char* name, const char* summary, const char* example);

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

  template <class Options>
  void runs(Result (*command)(const Options&), const Options& options, Invocation& invocation) {
    option("--threads", "N", invocation.threads, "How many to use (default: one per core)");
    flag("--json", invocation.json, "Print one JSON document instead of text");
    when_chosen([command, &options, &invocation] {
      invocation.run = [command, options] { return command(options); };
    });
  }

 private:
  Option stored(const char* name, const char* value,
                const std::function<void(const std::string&)>& store, const char* help);
  void when_chosen(std::function<void()> action);

  CLI::App& app_;
};

/// Where the words of every command go.
struct AllOptions {
  CheckOptions check;
  ExportOptions cases;
  ListOptions list;
  GenOptions gen;
  ReplayOptions replay;
  GoldenOptions golden;
  StateOptions state;
  DiffOptions diff;
  IdentifyOptions identify;
  AuditOptions audit;
  FleetOptions fleet;
  LintOptions lint;
  SfuOptions sfu;
  IsaOptions isa;
  std::string shell;
};

void declare_commands(Command& program, AllOptions& options, Invocation& invocation);

}  // namespace samebits::cli
