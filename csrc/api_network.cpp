// polder.h: whole networks.
#include "api.h"
#include "forward.h"
#include "training_step.h"

using namespace polder;

struct polder_network {
  polder_network(Backend& backend, const polder_architecture& shape) : layout(shape), weights(backend) {}
  Layout layout;
  DeviceMemory weights;
};

int64_t polder_network_bytes(polder_status* status, const polder_architecture* shape) {
  return guarded(status, [&] { return int64_t(Layout(*shape).floats * sizeof(float)); });
}

polder_network* polder_new_network(polder_status* status, polder_device* device, const polder_architecture* shape,
                                   const float* parameters, const float* statistics) {
  return guarded(status, [&] {
    auto network = std::make_unique<polder_network>(*device->backend, *shape);
    const std::vector<float> packed = network->layout.fold(parameters, statistics);
    network->weights.resize(packed.size() * sizeof(float));
    Session session(*device->backend, 1);
    session.perform(
        false, [&] { session.upload(static_cast<float*>(network->weights.data()), packed.data(), packed.size()); });
    return network.release();
  });
}

void polder_close_network(polder_network* network) { delete network; }

int64_t polder_predict(polder_status* status, polder_session* session, int32_t dry, const polder_network* network,
                       polder_batch batch, float* logits) {
  return perform(status, session, dry, [&] {
    const Layout& layout = network->layout;
    const BlockList blocks(*session, batch.sizes, batch.blocks);
    Forward forward(*session, layout.layers, static_cast<float*>(network->weights.data()), blocks);
    session->download_rows(logits, forward.run(layout, batch, blocks), layout.classes());
    session->lap("copy");
  });
}

int64_t polder_gradient(polder_status* status, polder_session* session, int32_t dry, const polder_architecture* shape,
                        const float* parameters, float* statistics, polder_batch batch, polder_target target,
                        float* gradient, double* loss) {
  return perform(status, session, dry, [&] {
    *loss = training_step(*session, Layout(*shape), parameters, statistics, batch, target, gradient, session->staging);
  });
}
