#include "host/python/scales.hpp"

namespace gemmsteps::python {

ConstView view_of_scales(Array& scales, Side side, Sizes batch, const Framework& framework) {
  if (scales.type() != Type::f32) scales.refuse_dtype("float32");
  const Sizes shape = scales.shape();
  if (!broadcasts_to(batch_axes(shape, 2), batch)) {
    refuse(scales.with_shape() + ", whose batch dimensions do not broadcast to the product's, " + text_of(batch));
  }
  Form form{.batch = batch};
  if (shape.size() == 1) (side == Side::a ? form.rows : form.cols) = shape.back();
  if (shape.size() > 1) form = {batch, shape[shape.size() - 2], shape.back()};
  return input_view(scales, form, framework);
}

}  // namespace gemmsteps::python
