// Reads the command line with CLI11, and words its errors.
#include "harness/frontends/cli/command_line.hpp"

#include <CLI/CLI.hpp>

#include <algorithm>

#include "harness/core/error.hpp"
#include "harness/core/text.hpp"
#include "harness/frontends/cli/commands.hpp"
#include "harness/frontends/cli/completion.hpp"
#include "harness/frontends/cli/console.hpp"
#include "harness/frontends/cli/version.hpp"

namespace samebits::cli {
namespace {

/// In CLI11's order, which is backwards. It would take a positional "[1,2]" apart, even among
/// another program's words, so those get a NUL at the end, which no word has of its own.
Words guarded_words(std::span<const char* const> arguments) {
  Words words(arguments.begin() + 1, arguments.end());
  for (auto word = std::ranges::find(words, "--"); word != words.end(); ++word) {
    if (word->starts_with('[')) *word += '\0';
  }
  std::ranges::reverse(words);
  return words;
}

std::string unguarded(const std::string& word) { return word.substr(0, word.find('\0')); }

/// CLI11's own lists would take "[1,2]" apart.
CLI::Option* add_words(CLI::App& app, const char* name, Words& target, const char* help) {
  const auto store = [&target](const Words& words) {
    target.resize(words.size());
    std::ranges::transform(words, target.begin(), unguarded);
    return true;
  };
  return app.add_option(name, store, help)
      ->type_name("")
      ->expected(1, -1)
      ->allow_extra_args()
      ->take_all();
}

CommandNames names_in(const CLI::App& app) {
  CommandNames names{.name = app.get_name()};
  for (const CLI::Option* option : app.get_options()) {
    for (const std::string& name : option->get_lnames()) names.options.push_back("--" + name);
  }
  for (const CLI::App* subcommand : app.get_subcommands({}))
    names.subcommands.push_back(names_in(*subcommand));
  return names;
}

/// The innermost command that the words got as far as.
const CLI::App& reached(const CLI::App& app) {
  const std::vector<CLI::App*> chosen = app.get_subcommands();
  return chosen.empty() ? app : reached(*chosen[0]);
}

std::string full_name(const CLI::App& app) {
  return (app.get_parent() != nullptr ? full_name(*app.get_parent()) + " " : "") + app.get_name();
}

Words subcommand_names(const CLI::App& app) {
  Words names;
  for (const CLI::App* subcommand : app.get_subcommands({}))
    names.push_back(subcommand->get_name());
  return names;
}

[[noreturn]] void refuse_extra_word(const CLI::App& app, const std::string& word) {
  const Words choices = word.starts_with('-') ? names_in(app).options : subcommand_names(app);
  if (choices.empty()) throw BadInput("`{}` did not expect {}", full_name(app), quote(word));
  unknown_word(word.starts_with('-') ? "option" : "command", word,
               {choices.begin(), choices.end()});
}

Invocation printing(const std::string& text) {
  return {.run = [text] { return Result{.report = {.text = text}}; }};
}

}  // namespace

Option Option::required() const { return Option(option_->required()); }
Option Option::only_once() const { return Option(option_->expected(1)); }
Option Option::needs(Option other) const { return Option(option_->needs(other.option_)); }
Option Option::excludes(Option other) const { return Option(option_->excludes(other.option_)); }

Command::Command(Command& parent, const char* name, const char* summary, const char* example)
    : app_(*parent.app_.add_subcommand(name, summary)), invocation_(parent.invocation_) {
  app_.footer(formatted("Example: samebits {}", example));
}

Option Command::stored(const char* name, const char* value,
                       const std::function<void(const std::string&)>& store, const char* help) {
  const auto store_word = [store](const std::string& word) { store(unguarded(word)); };
  return Option(app_.add_option_function<std::string>(name, store_word, help)->type_name(value));
}

Option Command::repeatable(const char* name, const char* value, Words& target, const char* help) {
  return Option(add_words(app_, name, target, help)->type_name(value)->allow_extra_args(false));
}

Option Command::rest(const char* name, Words& target, const char* help) {
  return Option(add_words(app_, name, target, help));
}

void Command::flag(const char* name, bool& target, const char* help) {
  app_.add_flag(name, target, help);
}

void Command::excludes(const char* name, std::initializer_list<const char*> others) {
  for (const char* other : others) app_.get_option(name)->excludes(app_.get_option(other));
}

void Command::may_write_standard_output(const char* name) {
  app_.get_option(name)->each([name, &invocation = invocation_](const std::string& value) {
    if (value == standard_output) invocation.standard_output_flag = name;
  });
}

void Command::runs(std::function<Result()> action) {
  option("--threads", "N", invocation_.threads, "How many to use (default: one per core)");
  flag("--json", invocation_.json, "Print one JSON document instead of text");
  app_.callback(
      [action = std::move(action), &invocation = invocation_] { invocation.run = action; });
}

void Command::tell_of_json(bool& target) {
  app_.get_option("--json")->each([&target](const std::string& /*value*/) { target = true; });
}

Invocation parse_command_line(std::span<const char* const> arguments) {
  CLI::App app("The one right answer of seeded GPU kernels, bit for bit.", "samebits");
  app.set_version_flag("--version", version_text(), "Print the version and exit");
  app.footer(
      "Example: samebits gen randn --shape 4 --seed 42\nExit status: 0 agrees or done, 1 differs, "
      "2 bad usage or input, 3 could not run.");
  app.require_subcommand(0, 1);

  Invocation invocation{.program = arguments[0]};
  Command program(app, invocation);
  for (DeclareCommand* const declare : all_commands) declare(program);

  if (arguments.size() > 1 && std::string_view(arguments[1]) == "--complete") {
    const Words found = completions(names_in(app), {arguments.begin() + 2, arguments.end()});
    return printing(join(found, "", [](const std::string& word) { return word + '\n'; }));
  }

  try {
    Words words = guarded_words(arguments);
    app.parse(words);
  } catch (const CLI::CallForHelp&) {
    const CLI::App* const parent = reached(app).get_parent();
    return printing(reached(app).help(parent != nullptr ? full_name(*parent) : ""));
  } catch (const CLI::CallForVersion& version) {
    return printing(formatted("{}\n", version.what()));
  } catch (const CLI::ExtrasError&) {
    refuse_extra_word(reached(app), app.remaining(true).at(0));
  } catch (const CLI::ParseError& error) {
    throw BadInput("{}; see `{} --help`", error.what(), full_name(reached(app)));
  }

  if (!invocation.run) {
    throw BadInput("`{0}` needs a command: {1}. See `{0} --help`", full_name(reached(app)),
                   join(subcommand_names(reached(app)), ", "));
  }
  if (invocation.json && invocation.standard_output_flag != nullptr)
    throw BadInput("--json and {} - cannot share standard output", invocation.standard_output_flag);
  return invocation;
}

}  // namespace samebits::cli
