// One batch's loss and gradient: the forward pass, then the backward pass over its traces.
#pragma once

#include "layout.h"

namespace polder {

// Returns the loss, overwrites `gradient` and updates `statistics`. `staging` is host memory that steps reuse.
double training_step(Session&, const Layout&, const float* parameters, float* statistics, const polder_batch&,
                     const polder_target&, float* gradient, std::vector<float>& staging);

}  // namespace polder
