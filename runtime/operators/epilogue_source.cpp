#include "runtime/operators/epilogue_source.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <regex>
#include <sstream>

#include "runtime/operators/compiler.h"

namespace cutec::ops {
namespace {

// Nothing that is pasted into the file may end its word or its string.
std::string plain(std::string text) {
  const auto isOdd = [](unsigned char c) {
    return c < 128 && !std::isalnum(c) && c != '_' && c != '.';
  };
  std::ranges::replace_if(text, isOdd, '?');
  return text;
}

std::string binding(const std::string& name, const Closure::mapped_type& meaning) {
  if (const auto* path = std::get_if<std::string>(&meaning))
    return name + " = __meaning('" + name + "', '" + plain(*path) + "')\n";
  char digits[32];
  char* const end = std::to_chars(digits, std::end(digits), std::get<double>(meaning)).ptr;
  return name + " = __float('" + std::string(digits, end) + "')\n";
}

EpilogueFunction::Parameter readParameter(const std::string& line) {
  EpilogueFunction::Parameter parameter;
  std::istringstream words(line);
  words >> parameter.name;
  for (std::string role; !parameter.isReduction && words >> role;) {
    parameter.isInput |= role == "input";
    parameter.isOutput |= role == "output";
    parameter.isHalf |= role == "half";
    parameter.isBesideHalf |= role == "beside_half";
    if (role.starts_with("of:")) parameter.sources.push_back(role.substr(3));
    parameter.isReduction = role == "reduction";
  }
  for (int dim = 0; words >> dim;) parameter.dims.push_back(dim);
  return parameter;
}

// Keeps the first diagnostic, in the user's own lines, since the others lead to those around them.
std::string inUsersLines(const std::string& message, std::string_view source) {
  const std::string first = message.substr(0, message.find("\nepilogue.py:"));
  std::smatch place;
  if (!std::regex_search(first, place, std::regex(R"(epilogue\.py:(\d+)(:\d+: )(.*)\n *\d+( \|))")))
    return first;
  const int line = std::stoi(place[1]) - 1;
  const std::string before = place.prefix().str() + "epilogue.py";
  if (line > std::ranges::count(source, '\n') + 1) return before + ": " + place.str(3);
  const std::string number = std::to_string(line);
  return before + ":" + number + place.str(2) + place.str(3) + "\n" +
         std::string(place.length(1) - number.size(), ' ') + number + place.str(4) +
         place.suffix().str();
}

}  // namespace

Status readEpilogue(std::string_view source, const Closure& closure, EpilogueFunction& function) {
  std::string names, name;
  CUTEC_TRY(checkEpilogueText(source, names));
  std::istringstream words(names);
  words >> name;
  // The free names are bound after the function, whose own name may be one of them.
  std::string text = "from __future__ import annotations\n" + std::string(source) +
                     "\n\n__epilogue = " + name + "\ndel " + name + "\n__outputs = (";
  while (words >> name) text += "'" + name + "', ";
  text +=
      ")\nfrom builtins import float as __float\n"
      "from cutec.kernels.functions import *\n"
      "from cutec.kernels.scope import F, math, numpy, torch, meaning as __meaning\n";
  for (const auto& [free, meaning] : closure) {
    if (free != plain(free) || free.find('.') != std::string::npos || free.starts_with("__"))
      return refuse("an epilogue cannot read a name such as '", free, "'");
    text += binding(free, meaning);
  }

  std::string roles;
  const Status status = evaluateText(text +
                                         "from cutec.kernels.scope import describe as __describe\n"
                                         "__describe(__epilogue, __outputs)\n",
                                     roles);
  if (!status) return {status.code(), inUsersLines(status.message(), source)};
  function = {.definition = std::move(text)};
  std::istringstream lines(roles);
  for (std::string line; std::getline(lines, line);)
    function.parameters.push_back(readParameter(line));
  return {};
}

}  // namespace cutec::ops
