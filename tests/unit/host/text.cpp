#include <cutec/format.h>

#include <catch2/catch_test_macros.hpp>

#include "codegen/host/cpp_text.h"

using namespace cutec;
using namespace cutec::codegen;
using namespace std::string_literals;

TEST_CASE("names become distinct identifiers") {
  CHECK(NameScope().claimAll({"register", "register_", "errno", "a-b", "a b", "é", "0", "__LINE__",
                              ""}) == std::vector<std::string>{"register_2", "register_", "errno_",
                                                               "a_b", "a_b_", "u00e9", "_0",
                                                               "LINE_", "unnamed"});
  CHECK(namespaceName("2-my kernel") == "_2_my_kernel");
  CHECK(namespaceName("exp") == "exp_");
  CHECK(namespaceName("softmax") == "softmax");
}

TEST_CASE("strings and comments stay text") {
  CHECK(stringLiteral("a\0001\0\"?\?/\xff"s) == R"("a\0001\0\"?\?/\377")");
  CHECK(comment("//", "a\\ \nb\r*/") == "// a\\ //\n// b<U+000D>*/\n");
  CHECK(trimDocstring("One.\n\n    Two\n      three\n    ") == "One.\n\nTwo\n  three");
}

TEST_CASE("messages and printf format their numbers") {
  CHECK(
      rt::fail(Status::InvalidArgument, {}, "{{{}}} {} {} {} {", {-1, true, 0.5, rt::Address{255}})
          .message() == "{-1} True 0.5 0xff {");
  const rt::Printable numbers[] = {-1, int64_t{-1}, 5, 2, 1.0};
  CHECK(rt::formatPrintf("%x %llx %*.*f%%\0%s%n%"s, {numbers, std::size(numbers)}) ==
        "ffffffff ffffffffffffffff  1.00%\0%s%n%"s);
}
