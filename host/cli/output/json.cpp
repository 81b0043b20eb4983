#include "host/cli/output/json.hpp"

#include <algorithm>
#include <istream>
#include <nlohmann/json.hpp>

#include "host/cli/output/table.hpp"

namespace gemmsteps {

std::string dump(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

std::string printable(std::string_view text) {
  std::string clean(text);
  std::ranges::replace_if(clean, [](unsigned char byte) { return byte < ' ' || byte == 0x7f; }, ' ');
  return Json::parse(dump(clean)).get<std::string>();
}

bool is_json(std::istream& text) {
  const int first = (text >> std::ws).peek();
  return (first == '[' || first == '{') && Json::accept(text);
}

}  // namespace gemmsteps
