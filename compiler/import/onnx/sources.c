// The graph's inputs and initialisers.
#include <stdlib.h>
#include <string.h>

#include "compiler/import/onnx/importer.h"

// An input of the graph if there is no data.
static weft_status define_tensor(builder *b, onnx_name *name, const weft_type *type, const void *data) {
  name->value = lazy_of(b, data ? builder_constant(b, *type, data) : builder_input(b, name->text, *type));
  name->defined = true;
  builder_name(b, name->value.tensor, name->text);
  return b->status;
}

// With the last error as the cause.
static weft_status refuse_readers(onnx_importer *im, onnx_name *name) {
  name->refusal = name->initializer ? pool_format(&im->context.memory, "%s", weft_last_error())
                                    : pool_format(&im->context.memory, "input '%s': %s", name->text, weft_last_error());
  name->varies = !name->initializer;
  return name->refusal ? WEFT_OK : WEFT_NO_MEMORY;
}

static weft_status load_initializer(onnx_importer *im, onnx_name *name) {
  weft_tensor tensor;
  weft_status status = onnx_read_tensor(name->initializer, im->options->path, &tensor);
  if (status == WEFT_UNSUPPORTED && !name->is_output) return refuse_readers(im, name);
  if (status == WEFT_OK) status = define_tensor(im->b, name, &tensor.type, tensor.data);
  free(tensor.data);
  name->half = name->initializer->data_type == ONNX__TENSOR_PROTO__DATA_TYPE__FLOAT16;
  return weft_error_at(status, "initialiser '%s'", name->text);
}

// The size of a named dimension.
typedef struct {
  const char *name;
  int64_t size;
} dimension;

typedef struct {
  int count;
  dimension *items;
} dimensions;

static const Onnx__TensorShapeProto *declared_shape(const onnx_name *name) {
  const Onnx__TypeProto *type = name->input->type;
  return type && type->value_case == ONNX__TYPE_PROTO__VALUE_TENSOR_TYPE ? type->tensor_type->shape : NULL;
}

static const char *dimension_name(const Onnx__TensorShapeProto__Dimension *declared) {
  return declared->value_case == ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_PARAM ? declared->dim_param : "";
}

static int64_t dimension_size(onnx_importer *im, const dimensions *known, const onnx_name *name, int axis) {
  const Onnx__TensorShapeProto *shape = declared_shape(name);
  const Onnx__TensorShapeProto__Dimension *declared = shape->dim[axis];
  if (declared->value_case == ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_VALUE && declared->dim_value >= 0)
    return declared->dim_value;
  for (int i = 0; i < known->count; i++)
    if (strcmp(known->items[i].name, dimension_name(declared)) == 0) return known->items[i].size;
  if (axis == 0) return 1;
  if (name->offer && (size_t)name->offer->type.rank == shape->n_dim) return name->offer->type.shape[axis];
  im->guessed = name->text;
  return 1;
}

static weft_status declared_type(onnx_importer *im, const dimensions *known, onnx_name *name, weft_type *type) {
  const Onnx__TypeProto *proto = name->input->type;
  OP_SUPPORTS(proto && proto->value_case == ONNX__TYPE_PROTO__VALUE_TENSOR_TYPE, "it is not a tensor");
  const Onnx__TensorShapeProto *shape = declared_shape(name);
  OP_SUPPORTS(shape || name->offer, "the model does not give its shape");
  OP_SUPPORTS(!shape || shape->n_dim <= WEFT_MAX_RANK, "it has more than %d axes", WEFT_MAX_RANK);
  *type = shape ? (weft_type){.rank = (int)shape->n_dim} : name->offer->type;
  type->dtype = WEFT_FLOAT32;
  for (int i = 0; shape && i < type->rank; i++) type->shape[i] = dimension_size(im, known, name, i);
  name->half = proto->tensor_type->elem_type == ONNX__TENSOR_PROTO__DATA_TYPE__FLOAT16;
  return name->half ? WEFT_OK : onnx_dtype(proto->tensor_type->elem_type, &type->dtype);
}

static weft_status load_input(onnx_importer *im, const dimensions *known, onnx_name *name) {
  const weft_tensor *bound = name->is_parameter && !im->options->part ? name->offer : NULL;
  if (name->initializer) return WEFT_OK;
  weft_type type;
  weft_status status = declared_type(im, known, name, &type);
  if (status == WEFT_UNSUPPORTED && name->consumer_count && !im->options->part) return refuse_readers(im, name);
  WEFT_TRY(status);
  if (bound) {
    OP_REQUIRE(bound->type.dtype == type.dtype, "expected %s, got %s", weft_dtype_name(type.dtype),
               weft_dtype_name(bound->type.dtype));
    WEFT_TRY(define_tensor(im->b, name, &bound->type, bound->data));
    im->b->notes[name->value.tensor].bound = true;
    return WEFT_OK;
  }
  WEFT_TRY(define_tensor(im->b, name, &type, NULL));
  name->varies = true;
  im->last_public = name->value.tensor;
  return WEFT_OK;
}

// Not for int64, which is mostly a shape that its readers would have had as a constant.
void onnx_stand_in(onnx_importer *im, onnx_name *name) {
  onnx_importer guesser = *im;
  onnx_name input = {.input = name->declared};
  weft_type type;
  name->defined = false, name->doubtful = true;
  if (!name->varies || !name->declared || im->options->part) return;
  if (declared_type(&guesser, &(dimensions){0}, &input, &type) != WEFT_OK || type.dtype == WEFT_INT64) return;
  name->half = input.half;
  name->defined = define_tensor(im->b, name, &type, NULL) == WEFT_OK;
  im->b->status = WEFT_OK;
}

static void match_offers(onnx_importer *im, const Onnx__GraphProto *proto) {
  const import_options *options = im->options;
  for (int i = 0; i < options->offered_count; i++) {
    const import_constant *offer = &options->offered[i];
    onnx_name *name = offer->name ? onnx_find_name(im, offer->name) : NULL;
    for (size_t k = 0, position = 0; !offer->name && !name && k < proto->n_input; k++) {
      onnx_name *input = onnx_find_name(im, onnx_text(proto->input[k]->name));
      if (!input->initializer && position++ == (size_t)i) name = input;
    }
    if (name && name->input && !name->initializer) name->offer = &offer->value;
  }
}

// Sizes each name of a dimension that an offered input has past axis 0. Axis 0 of an offer may be a stack of samples.
static weft_status collect_dimensions(onnx_importer *im, const Onnx__GraphProto *proto, dimensions *known) {
  const import_options *options = im->options;
  known->items = pool_alloc(&im->context.memory, (size_t)options->offered_count * WEFT_MAX_RANK, sizeof *known->items);
  if (!known->items) return WEFT_NO_MEMORY;
  for (size_t i = 0; i < proto->n_input; i++) {
    const onnx_name *name = onnx_find_name(im, onnx_text(proto->input[i]->name));
    const Onnx__TensorShapeProto *shape = declared_shape(name);
    if (!shape || !name->offer || shape->n_dim != (size_t)name->offer->type.rank) continue;
    for (size_t axis = 1; axis < shape->n_dim; axis++)
      if (*dimension_name(shape->dim[axis]))
        known->items[known->count++] = (dimension){shape->dim[axis]->dim_param, name->offer->type.shape[axis]};
  }
  return WEFT_OK;
}

weft_status onnx_load_sources(onnx_importer *im, const Onnx__GraphProto *proto) {
  dimensions known = {0};
  match_offers(im, proto);
  WEFT_TRY(collect_dimensions(im, proto, &known));
  for (size_t i = 0; i < proto->n_input; i++) {
    onnx_name *name = onnx_find_name(im, onnx_text(proto->input[i]->name));
    WEFT_TRY(weft_error_at(load_input(im, &known, name), "input '%s'", name->text));
  }
  for (int i = 0; i < im->name_count; i++)
    if (im->names[i].initializer && !im->names[i].defined) WEFT_TRY(load_initializer(im, &im->names[i]));
  return WEFT_OK;
}
