#include "host/python/array.hpp"

#include <functional>
#include <numeric>

#include "kernels/core/arithmetic.hpp"
#include "kernels/core/views.hpp"

namespace gemmsteps::python {

namespace {

nb::str full_name(nb::handle type) { return nb::str("{}.{}").format(type.attr("__module__"), type.attr("__name__")); }

}  // namespace

nb::tuple tuple_of(Sizes sizes) {
  nb::list list;
  for (const Index size : sizes) list.append(size);
  return nb::tuple(list);
}

std::optional<Type> type_of(DLDataType dtype) {
  const auto is = [&](DLDataTypeCode code, int bits) {
    return dtype.code == code && dtype.bits == bits && dtype.lanes == 1;
  };
  if (is(kDLFloat, 64)) return Type::f64;
  if (is(kDLFloat, 32)) return Type::f32;
  if (is(kDLFloat, 16)) return Type::f16;
  if (is(kDLBfloat, 16)) return Type::bf16;
  if (is(kDLInt, 8)) return Type::i8;
  if (is(kDLInt, 32)) return Type::i32;
  if (is(kDLFloat8_e4m3fn, 8)) return Type::e4m3;
  if (is(kDLFloat8_e5m2, 8)) return Type::e5m2;
  return std::nullopt;
}

std::string text_of(Sizes sizes) { return nb::str(nb::handle(tuple_of(sizes))).c_str(); }

Framework::Framework(const nb::tuple& parts) : parts_(parts) {
  constexpr const char* kName = "dlpack_exchange_api";
  if (PyCapsule_IsValid(part(kExchangeApi).ptr(), kName) == 0) return;
  const auto* api = static_cast<const DLPackExchangeAPI*>(PyCapsule_GetPointer(part(kExchangeApi).ptr(), kName));
  if (api->header.version.major == DLPACK_MAJOR_VERSION && api->dltensor_from_py_object_no_sync != nullptr)
    exchange_ = api;
}

CUstream_st* Framework::current_stream(int device) const {
  void* stream = nullptr;
  if (exchange_ == nullptr) {
    stream = PyLong_AsVoidPtr(part(kCurrentStream)(device).ptr());
  } else if (exchange_->current_work_stream(kDLCUDA, device, &stream) != 0) {
    throw nb::python_error();
  }
  return static_cast<CUstream_st*>(stream);
}

nb::object Framework::empty(nb::handle like, Sizes shape) const { return part(kEmpty)(like, tuple_of(shape)); }
nb::object Framework::empty_as(nb::handle like, Sizes shape, nb::handle dtype) const {
  return part(kEmptyAs)(like, tuple_of(shape), dtype);
}
nb::object Framework::dense(nb::handle array, Sizes shape) const { return part(kDense)(array, tuple_of(shape)); }
nb::object Framework::widened(nb::handle array, Sizes shape) const { return part(kWidened)(array, tuple_of(shape)); }

std::shared_ptr<void> Framework::scratch(const Array& like, std::size_t bytes) const {
  auto size = static_cast<Index>(bytes);
  if (exchange_ != nullptr) {
    DLTensor wanted{.device = {kDLCUDA, like.device()}, .ndim = 1, .dtype = {kDLUInt, 8, 1}, .shape = &size};
    DLManagedTensorVersioned* made = nullptr;
    if (exchange_->managed_tensor_allocator(&wanted, &made, nullptr, [](void*, const char*, const char*) {}) == 0) {
      return {made->dl_tensor.data, [made](void*) { made->deleter(made); }};
    }
  }
  // The slower way, through Python, is also the one that raises the framework's own exception.
  size = ceil_div(size, size_of(like.type()));
  const auto array = std::make_shared<Array>("workspace", empty(like.object(), {&size, 1}), *this);
  return {array, array->data()};
}

nb::object Framework::describe(nb::handle array, DLTensor& tensor) const {
  if (exchange_ != nullptr) {
    if (exchange_->dltensor_from_py_object_no_sync(array.ptr(), &tensor) != 0) throw nb::python_error();
    return {};
  }
  // The capsule stays unconsumed, so it frees its own contents, which start with the tensor.
  nb::object capsule = part(kToDlpack)(array);
  const void* contents = PyCapsule_GetPointer(capsule.ptr(), "dltensor");
  if (contents == nullptr) throw nb::python_error();
  tensor = *static_cast<const DLTensor*>(contents);
  return capsule;
}

Array::Array(const char* name, nb::handle object, const Framework& framework)
    : name_(name), object_(nb::borrow(object)) {
  if (!framework.is_array(object)) {
    nb::raise_type_error("%s is a %s; like a, it must be a %s, on the GPU and not in host memory", name,
                         full_name(object.type()).c_str(), full_name(framework.array_type()).c_str());
  }
  keeper_ = framework.describe(object, tensor_);
  const DLDeviceType place = tensor_.device.device_type;
  if (place != kDLCUDA && place != kDLCUDAManaged) {
    const bool on_host = place == kDLCPU || place == kDLCUDAHost;
    refuse(std::string(name) + (on_host ? " is in host memory" : " is on another kind of device") +
           "; move it to a CUDA GPU first");
  }
  const std::optional<Type> type = type_of(tensor_.dtype);
  if (!type) refuse_dtype(kInputDtypes);
  type_ = *type;
}

void Array::refuse_dtype(const char* wanted) const {
  nb::raise_type_error("%s has dtype %s; it must be %s", name_, nb::str(nb::handle(object_.attr("dtype"))).c_str(),
                       wanted);
}

Index Array::stride_from_end(std::size_t axis) const {
  const Sizes sizes = shape();
  if (axis > sizes.size() || sizes[sizes.size() - axis] == 1) return 0;
  if (tensor_.strides != nullptr) {
    // CuPy divides a negative stride by the element's size as if it had no sign. Going back to bytes restores it.
    const auto bytes = static_cast<std::uint64_t>(tensor_.strides[sizes.size() - axis]) * size_of(type_);
    return static_cast<Index>(bytes) / size_of(type_);
  }
  const Sizes inner = sizes.last(axis - 1);  // no strides means contiguous
  return std::accumulate(inner.begin(), inner.end(), Index{1}, std::multiplies{});
}

}  // namespace gemmsteps::python
