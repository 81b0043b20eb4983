// A framework's array, seen through DLPack.
#pragma once

#include <dlpack.h>
#include <nanobind/nanobind.h>

#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "host/api/include/gemmsteps/gemm.hpp"

namespace gemmsteps::python {

namespace nb = nanobind;

using Sizes = std::span<const Index>;

nb::tuple tuple_of(Sizes sizes);
std::string text_of(Sizes sizes);
std::optional<Type> type_of(DLDataType dtype);

[[noreturn]] inline void refuse(const std::string& message) { throw std::invalid_argument(message); }

class Array;

// The Framework tuple of gemmsteps/_framework.py, which says what each part does.
class Framework {
 public:
  explicit Framework(const nb::tuple& parts);

  [[nodiscard]] bool is_array(nb::handle object) const { return nb::isinstance(object, array_type()); }
  [[nodiscard]] nb::handle array_type() const { return part(kArrayType); }
  [[nodiscard]] CUstream_st* current_stream(int device) const;
  [[nodiscard]] bool keeps_captured_memory() const { return part(kKeepsCapturedMemory).ptr() == Py_True; }
  [[nodiscard]] nb::object empty(nb::handle like, Sizes shape) const;
  [[nodiscard]] nb::object empty_as(nb::handle like, Sizes shape, nb::handle dtype) const;
  [[nodiscard]] nb::object dense(nb::handle array, Sizes shape) const;
  [[nodiscard]] nb::object widened(nb::handle array, Sizes shape) const;

  // Memory on that array's device, which is freed in the order of the current stream.
  [[nodiscard]] std::shared_ptr<void> scratch(const Array& like, std::size_t bytes) const;

  // Fills `tensor`, which is valid as long as the array and the returned object.
  nb::object describe(nb::handle array, DLTensor& tensor) const;

 private:
  enum Part : std::uint8_t {
    kArrayType,
    kExchangeApi,
    kToDlpack,
    kCurrentStream,
    kEmpty,
    kEmptyAs,
    kDense,
    kWidened,
    kKeepsCapturedMemory
  };
  [[nodiscard]] nb::handle part(Part index) const { return PyTuple_GetItem(parts_.ptr(), index); }

  nb::handle parts_;
  const DLPackExchangeAPI* exchange_ = nullptr;
};

inline constexpr const char* kInputDtypes = "float64, float32, float16, bfloat16, int8, float8_e4m3fn or float8_e5m2";

// An array of one of the library's types on a GPU. Anything else raises an exception that names the argument.
class Array {
 public:
  Array(const char* name, nb::handle object, const Framework& framework);

  [[nodiscard]] const char* name() const { return name_; }
  [[nodiscard]] nb::handle object() const { return object_; }
  [[nodiscard]] void* data() const { return static_cast<char*>(tensor_.data) + tensor_.byte_offset; }
  [[nodiscard]] Type type() const { return type_; }
  [[nodiscard]] int device() const { return tensor_.device.device_id; }
  [[nodiscard]] Sizes shape() const { return {tensor_.shape, static_cast<std::size_t>(tensor_.ndim)}; }

  // In elements, for axis 1 (the last), 2 and so on. It is 0 where broadcasting would repeat the array.
  [[nodiscard]] Index stride_from_end(std::size_t axis) const;

  [[noreturn]] void refuse_dtype(const char* wanted) const;

  // "a has shape (2, 3)", for messages.
  [[nodiscard]] std::string with_shape() const { return name_ + (" has shape " + text_of(shape())); }

 private:
  const char* name_;
  nb::object object_, keeper_;
  DLTensor tensor_{};
  Type type_;
};

}  // namespace gemmsteps::python
