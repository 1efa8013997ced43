#include "runtime/primitive.h"

#include <algorithm>
#include <map>

namespace stoker {
namespace {

std::map<std::string, Primitive>& get_registry() {
  static std::map<std::string, Primitive> primitives;
  return primitives;
}

}  // namespace

std::vector<Field> name_fields(std::vector<Field> fields, std::string_view declarations) {
  auto field = fields.begin();
  int depth = 0;  // a comma between template arguments ends no declaration
  for (size_t end = 0; end <= declarations.size(); ++end) {
    const char character = end < declarations.size() ? declarations[end] : ',';
    depth += (character == '<') - (character == '>');
    if (character != ',' || depth > 0) continue;
    expect(field != fields.end(), "a field for each declaration");
    const std::string_view head = declarations.substr(0, end);
    field++->name = head.substr(head.find_last_of(" ,&*>") + 1);
  }
  return fields;
}

std::vector<Field> make_enumerators(std::string_view names) {
  return name_fields(std::vector(std::ranges::count(names, ',') + 1, Field{"enumerator"}), names);
}

bool register_primitive(const char* name, Primitive primitive) {
  return get_registry().emplace(name, primitive).second;
}

const Primitive& find_primitive(const std::string& name) {
  const auto found = get_registry().find(name);
  if (found == get_registry().end()) throw std::invalid_argument("the CPU back end has no primitive " + name);
  return found->second;
}

std::vector<std::string> list_primitives() {
  std::vector<std::string> names;
  for (const auto& entry : get_registry()) names.push_back(entry.first);
  return names;
}

}  // namespace stoker
