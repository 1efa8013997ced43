#pragma once

// An enum that mirrors one of Python's. Its members' names are available as text, so that a test can compare the two.
#define STOKER_ENUM(Name, ...)     \
  enum class Name { __VA_ARGS__ }; \
  [[maybe_unused]] constexpr const char* list_enumerators(Name) { return #__VA_ARGS__; }
