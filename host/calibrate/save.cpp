#include "host/calibrate/save.hpp"

#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>
#include <memory>
#include <stdexcept>

namespace gemmsteps {
namespace {

using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

[[noreturn]] void refuse_to_save(const std::string& path, const std::string& reason) {
  throw std::invalid_argument(fmt::format("cannot write {}: {}", path, reason));
}

void require_done(bool done, const std::string& path) {
  if (!done) refuse_to_save(path, std::generic_category().message(errno));
}

Tuning earlier_tuning(const std::string& path, const Device& device) try {
  return read_tuning(path, device);
} catch (const std::invalid_argument& error) {
  refuse_to_save(path, fmt::format("{}. Move it away or remove it", error.what()));
}

}  // namespace

void prepare_to_save(const Device& device) {
  const std::filesystem::path path = tuning_path(device);
  if (path.empty()) throw std::invalid_argument("tuning is turned off; set GEMMSTEPS_TUNING to a folder");
  std::error_code failure;
  create_directories(path.parent_path(), failure);
  if (failure) refuse_to_save(path, failure.message());
  require_done(access(path.parent_path().c_str(), W_OK) == 0, path);
  earlier_tuning(path, device);
}

std::string save_tuning(const Device& device, const std::function<void(Tuning&)>& change) {
  prepare_to_save(device);
  std::string path = tuning_path(device);
  const std::string partial = path + ".partial";
  const File lock(std::fopen((path + ".lock").c_str(), "ae"), std::fclose);
  require_done(lock && flock(fileno(lock.get()), LOCK_EX) == 0, path);

  Tuning tuning = earlier_tuning(path, device);
  change(tuning);
  const File file(std::fopen(partial.c_str(), "we"), std::fclose);
  require_done(file && std::fputs(text_of(tuning, device).c_str(), file.get()) >= 0 && std::fflush(file.get()) == 0 &&
                   fsync(fileno(file.get())) == 0 && std::rename(partial.c_str(), path.c_str()) == 0,
               path);
  return path;
}

}  // namespace gemmsteps
